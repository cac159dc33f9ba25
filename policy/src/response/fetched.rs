//! What a request for a control file came to.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::control_file;
use super::observation::Observation;
use crate::base::json::is_default;
use crate::base::{Digest, Timestamp};
use crate::reason::{Code, Reason, status_reason};
use crate::request::Kind;

/// What fetching a control file came to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finding {
    File(Digest),
    Absent,
    /// 401 or 403. The profile says what follows.
    Forbidden,
    /// The client refused to connect to a private address.
    Private,
    /// No rules were read. The reason says why, and its end is when to ask again.
    Unreachable(Reason),
}

impl Finding {
    /// RFC 9309 2.3.1. `cause` says why no rules were read. A status counts only in a whole head,
    /// so a 404 that broke off opens nothing.
    pub fn of(seen: &Observation, kind: Kind, cause: impl FnOnce() -> Reason) -> Self {
        match seen.status().filter(|_| seen.problem().is_none()) {
            _ if seen.has(Code::PrivateAddress) => Self::Private,
            Some(200..300) => seen.file().map_or(Self::Absent, Self::File),
            Some(_) if super::retry_after::is_throttled(seen) => Self::Unreachable(cause()),
            Some(401 | 403) if kind == Kind::Robots => Self::Forbidden,
            Some(400..=428 | 430..=499) => Self::Absent,
            _ => Self::Unreachable(cause()),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub(crate) struct Fetched {
    pub at: Timestamp,
    pub status: Option<u16>,
    pub finding: Finding,
    /// Plain serde keeps them. Saved forms and the log leave them out, since there a file is stored
    /// once, by digest.
    pub bytes: Option<Arc<[u8]>>,
}

/// [`Fetched`] in serde.
#[derive(Serialize, Deserialize)]
struct Written {
    at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    status: Option<u16>,
    finding: Finding,
    /// In Base64.
    #[serde(default, skip_serializing_if = "is_default")]
    bytes: Option<String>,
}

impl From<Fetched> for Written {
    fn from(Fetched { at, status, finding, bytes }: Fetched) -> Self {
        Self { at, status, finding, bytes: bytes.map(|bytes| BASE64_STANDARD.encode(bytes)) }
    }
}

impl From<Written> for Fetched {
    /// Bytes that do not fit their digest count as lost, so the file is fetched again.
    fn from(Written { at, status, finding, bytes }: Written) -> Self {
        let bytes = bytes.and_then(|text| BASE64_STANDARD.decode(text).ok());
        let bytes = bytes.filter(|bytes| finding == Finding::File(Digest::of(bytes)));
        Self { at, status, finding, bytes: bytes.map(Into::into) }
    }
}

impl Fetched {
    pub fn digest(&self) -> Option<Digest> {
        match self.finding {
            Finding::File(digest) => Some(digest),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<(Digest, Arc<[u8]>)> {
        self.digest().zip(self.bytes.clone())
    }

    /// Whether the bytes of the file were left behind, as when a saved site is read by serde
    /// instead of [`Site::load`](crate::Site::load).
    pub fn lacks_bytes(&self) -> bool {
        self.digest().is_some() && self.bytes.is_none()
    }

    pub fn rewind(&mut self, now: Timestamp) {
        if self.at <= now {
            return;
        }
        if let Finding::Unreachable(cause) = &mut self.finding {
            *cause = cause.clone().earlier_by(self.at.since(now));
        }
        // Its true age is unknown, and no profile uses a copy of this one.
        self.at = now.earlier_by(Duration::from_secs(86_400));
    }

    /// A reason that quotes the status which the file answered with.
    pub fn reason(&self, code: Code) -> Reason {
        self.status.map_or_else(|| Reason::new(code), |status| status_reason(code, status))
    }

    /// A file that the caller had at hand, as if it had been fetched at `now`.
    pub fn supplied(kind: Kind, bytes: &[u8], now: Timestamp) -> Self {
        let (finding, bytes) = match control_file::supplied(kind, bytes) {
            Ok(text) => (Finding::File(Digest::of(&text)), Some(text.into())),
            Err(cause) => (Finding::Unreachable(cause), None),
        };
        Self { at: now, status: None, finding, bytes }
    }
}
