//! The limit on background work that all daemons with one home share. A slot is a locked file, which a crash frees.

use std::fs::File;
use std::time::Duration;

use crate::model::{Context, Error, Result};
use crate::store::Home;

const RETRY: Duration = Duration::from_millis(100);

pub async fn take(home: &Home, context: &Context, on_wait: impl Fn()) -> Result<File> {
    let half_the_cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2);
    let count = context.get("TCTX_BACKGROUND_JOBS").and_then(|text| text.parse().ok()).unwrap_or_else(half_the_cores);
    let folder = home.folder("slots")?;
    loop {
        for number in 0..count.max(1) {
            let slot =
                File::create(folder.join(number.to_string())).map_err(Error::cannot("take a background slot"))?;
            if slot.try_lock().is_ok() {
                return Ok(slot);
            }
        }
        on_wait();
        tokio::time::sleep(RETRY).await;
    }
}
