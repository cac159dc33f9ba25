//! Where in a log something stands.

use knigge_policy::Timestamp;
use knigge_policy::log::Record;
use serde::Serialize;

/// The entry that a finding is about. Its texts come from the log, so escape them before you show
/// them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The name of the chain.
    pub site: String,
    /// The entry's number in it.
    pub seq: u64,
    /// The entry's time.
    pub at: Timestamp,
    /// The host that it concerns.
    pub hostname: String,
    /// The address that it concerns, if any.
    pub url: Option<String>,
}

impl Place {
    pub(crate) fn of(site: &str, seq: u64, record: &Record) -> Self {
        let url = record.task().map(|task| shortened(task.url().as_str()));
        Self {
            site: shortened(site),
            seq,
            at: record.at(),
            hostname: shortened(hostname_or(site, record)),
            url,
        }
    }
}

/// A record without a hostname concerns its whole site.
pub(crate) fn hostname_or<'a>(site: &'a str, record: &'a Record) -> &'a str {
    Some(record.hostname()).filter(|hostname| !hostname.is_empty()).unwrap_or(site)
}

/// No URL that a profile admits is longer, but a hostile log's may be.
pub(crate) fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(8192)].into()
}
