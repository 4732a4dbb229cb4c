//! The most files that a root may have. One with more was most likely named by mistake, and would fill the memory.

use super::Disk;
use crate::model::{Error, ErrorCode, Result};

const VARIABLE: &str = "TCTX_FILE_LIMIT";
const DEFAULT: usize = 1_000_000;

pub fn files() -> Result<usize> {
    let Some(text) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else { return Ok(DEFAULT) };
    text.to_str().and_then(|text| text.parse().ok()).ok_or_else(|| {
        Error::new(ErrorCode::InvalidConfig, format!("{VARIABLE} is {text:?}. Set it to a number, such as {DEFAULT}"))
    })
}

impl Disk {
    pub fn refuse_if_overfull(&self) -> Result<()> {
        if !self.is_overfull {
            return Ok(());
        }
        let (root, limit) = (self.root.path().display(), self.scanner.limit);
        let advice =
            format!("Ignore some in .gitignore, name a smaller --root, or raise {VARIABLE} and stop the daemon");
        Err(Error::new(ErrorCode::InvalidConfig, format!("{root} has more than {limit} files. {advice}")))
    }
}
