//! The one error type of the crate.

use std::{fmt, io};

/// Why an operation failed. The message names the cause, and never holds a password or a key.
#[derive(Debug)]
pub struct Error {
    message: String,
    is_transient: bool,
    source: Option<io::Error>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_transient: false, source: None }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self { is_transient: true, ..Self::new(message) }
    }

    pub(crate) fn io(message: impl Into<String>, source: io::Error) -> Self {
        Self { source: Some(source), ..Self::new(message) }
    }

    pub(crate) fn output(source: io::Error) -> Self {
        Self::io("cannot write the output", source)
    }

    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        Self::new(format!("the state is damaged: {what}"))
    }

    pub(crate) fn later(sign: impl fmt::Display) -> Self {
        Self::new(format!(
            "the state was written by a later release of knigge, so this one stops: {sign}"
        ))
    }

    /// Whether trying again later may succeed, as when the database is busy or down.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_ref().map(|source| source as _)
    }
}

impl From<knigge_policy::Error> for Error {
    fn from(error: knigge_policy::Error) -> Self {
        Self::new(error.to_string())
    }
}
