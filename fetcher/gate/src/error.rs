//! The one error type of the crate.

use std::{fmt, io};

/// What went wrong, for a caller that acts on it. After any error nothing may be requested.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, an option or a file that the caller named cannot be used.
    Invalid,
    /// There is no state at that place, and no profile to start one with.
    NoState,
    /// The state runs under another profile. To replace it, set
    /// [`Options::change_profile`](crate::Options::change_profile).
    ProfileDiffers,
    /// The master key is missing, unreadable or another state's. Give it as `Options::key_file`.
    MasterKey,
    /// The clock contradicts the times that the state has recorded. Set it, or vouch for it with
    /// `RecoverOptions::clock`.
    Clock,
    /// The store is locked or out of reach for now. Try again.
    Unavailable,
    /// The store has refused something, as when its disk is full or a login fails.
    Store,
    /// The state has moved to a database, or another build has taken it over. Use that.
    Superseded,
    /// A later release has written the state or the export. Use that release.
    LaterRelease,
    /// The state or the export is not as it was written. Restore a state from its backup, and call
    /// `Gate::recover`.
    Damaged,
    /// A file, the output or another service of the system has failed.
    Io,
}

impl ErrorKind {
    /// Its spelling in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::NoState => "no_state",
            Self::ProfileDiffers => "profile_differs",
            Self::MasterKey => "master_key",
            Self::Clock => "clock",
            Self::Unavailable => "unavailable",
            Self::Store => "store",
            Self::Superseded => "superseded",
            Self::LaterRelease => "later_release",
            Self::Damaged => "damaged",
            Self::Io => "io",
        }
    }
}

/// Why an operation failed. The message names the cause, and never holds a password or a key.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_transient: bool,
    source: Option<io::Error>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of a crawler that is built on the gate, and shares its error type.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let is_transient = kind == ErrorKind::Unavailable;
        Self { kind, message: message.into(), is_transient, source: None }
    }

    /// The same, of the kind [`Io`](ErrorKind::Io).
    pub fn io(message: impl Into<String>, source: io::Error) -> Self {
        Self { source: Some(source), ..Self::new(ErrorKind::Io, message) }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn store(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Store, message)
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn output(source: io::Error) -> Self {
        Self::io("cannot write the output", source)
    }

    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("the state is damaged: {what}"))
    }

    pub(crate) fn later(sign: impl fmt::Display) -> Self {
        let fact = "the state was written by a later release of knigge, so this one stops";
        Self::new(ErrorKind::LaterRelease, format!("{fact}: {sign}"))
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether trying again later may succeed, as when the database is busy or down, or the clock
    /// is a few seconds behind.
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
        let kind = match error.kind() {
            knigge_policy::ErrorKind::Damaged => ErrorKind::Damaged,
            knigge_policy::ErrorKind::LaterRelease => ErrorKind::LaterRelease,
            _ => ErrorKind::Invalid,
        };
        Self::new(kind, error.to_string())
    }
}
