//! Keeps a daemon up for every trusted root, so that saves start background runs with no editor open.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Client;
use crate::model::{Error, Result, Root};
use crate::protocol::command;
use crate::store::Home;

const LOOK_EVERY: Duration = Duration::from_secs(2);
/// For a daemon that could not be started.
const TRY_AGAIN: Duration = Duration::from_secs(300);

enum Kept {
    /// A daemon stays while it has a connection. This one never greets, so it neither replaces the daemon of another
    /// tctx nor gives background runs its variables.
    Held(UnixStream),
    Failed(Instant),
}

/// Returns when the binary has been replaced, for the service manager to start the new one.
pub fn keep_warm(home: &Home) {
    let (build, mut kept) = (super::build(), BTreeMap::<PathBuf, Kept>::new());
    while super::build() == build {
        let mut before = std::mem::take(&mut kept);
        for root in home.roots().iter().filter(|root| home.trusts(root)) {
            let new = || {
                hold(root, home).map(Kept::Held).unwrap_or_else(|error| {
                    eprintln!("{}: {}", root.path().display(), error.message);
                    Kept::Failed(Instant::now())
                })
            };
            kept.insert(root.path().into(), before.remove(root.path()).filter(Kept::lasts).unwrap_or_else(new));
        }
        drop(before);
        std::thread::sleep(LOOK_EVERY);
    }
}

impl Kept {
    fn lasts(&self) -> bool {
        match self {
            Kept::Held(stream) => (&*stream).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
            Kept::Failed(time) => time.elapsed() < TRY_AGAIN,
        }
    }
}

fn hold(root: &Root, home: &Home) -> Result<UnixStream> {
    let socket = home.socket(root)?;
    let connect = || UnixStream::connect(&socket).and_then(|stream| stream.set_nonblocking(true).map(|()| stream));
    if let Ok(stream) = connect() {
        return Ok(stream);
    }
    let mut client = Client::new(root.clone(), home.clone(), false).in_root();
    client.send(command::STATUS, &(), false)?;
    client.answer(|_, _| {})?;
    connect().map_err(Error::cannot("reach the daemon"))
}
