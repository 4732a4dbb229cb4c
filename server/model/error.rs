//! Why a request has no answer. A failing test is an answer, not an error.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub code: ErrorCode,
    /// Names the cause and the next step.
    pub message: String,
    #[serde(default)]
    pub candidates: Vec<String>,
    /// Of a mistake in `tctx.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    RejectedTarget,
    MissingRunner,
    RunnerFailed,
    InvalidConfig,
    UntrustedRoot,
    NoGit,
    InvalidRequest,
    InvalidBundle,
    Internal,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Error {
        Error { code, message: message.into(), candidates: Vec::new(), line: None }
    }

    /// For `map_err`: `doing` completes "cannot …".
    pub fn cannot<E: fmt::Display>(doing: impl fmt::Display) -> impl FnOnce(E) -> Error {
        move |cause| Error::new(ErrorCode::Internal, format!("cannot {doing}: {cause}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
