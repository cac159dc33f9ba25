//! What a chain takes over from another, or from entries that a restore has lost. The entry's word
//! is taken for it.

use knigge_policy::log::{Carry, Digest};
use knigge_policy::{Kind, Reason, Timestamp, Url};
use serde::Deserialize;

/// The checker's own reading of a `carried_over` record.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Carried {
    pub requests: Vec<Timestamp>,
    pub pace: Option<Pace>,
    pub visit: Option<super::budget::Visit>,
    pub file: Option<File>,
}

#[derive(Deserialize)]
pub(super) struct Pace {
    pub last_end: Option<Timestamp>,
    pub pause: Option<Reason>,
}

#[derive(Deserialize)]
pub(super) struct File {
    pub origin: Url,
    pub kind: Kind,
    pub copy: Copy,
}

#[derive(Deserialize)]
pub(super) struct Copy {
    pub fetched: Fetched,
    #[serde(default)]
    pub uses: u32,
}

#[derive(Deserialize)]
pub(super) struct Fetched {
    pub at: Timestamp,
    pub status: Option<u16>,
    pub finding: Finding,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Finding {
    File(Digest),
    Absent,
    Forbidden,
    Private,
    Unreachable(serde::de::IgnoredAny),
}

impl Carried {
    pub fn read(carry: &Carry) -> Self {
        serde_json::to_value(carry).and_then(serde_json::from_value).unwrap_or_default()
    }
}
