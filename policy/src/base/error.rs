//! The one error type of the crate.

use std::fmt;

/// What a caller can do about an [`Error`].
///
/// ```
/// use knigge_policy::{ErrorKind, Task};
///
/// assert_eq!(Task::load("{").unwrap_err().kind(), ErrorKind::Damaged);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input cannot be used: correct it.
    Invalid,
    /// Stored data or a log is damaged: restore it.
    Damaged,
    /// A later release wrote it: upgrade. A field or a name that this release does not know counts
    /// as that.
    LaterRelease,
}

/// Something that cannot be used. The message names the cause and, for a file, the line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    line: Option<u32>,
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, line: None, message: message.into() }
    }

    pub(crate) fn at_line(line: u32, message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, line: Some(line), message: message.into() }
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(message).with_kind(ErrorKind::Damaged)
    }

    pub(crate) fn later(message: impl Into<String>) -> Self {
        Self::new(message).with_kind(ErrorKind::LaterRelease)
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Its kind, which stays the same when the wording of the message changes.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of the input at fault, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
