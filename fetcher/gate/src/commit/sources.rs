//! Warns the operator of requests that leave from another address than the profile publishes.

use std::collections::BTreeSet;
use std::net::IpAddr;

use knigge_policy::log::{Event, Record};
use knigge_policy::profile::{Addresses, Identity};

/// A client may take a new address for each request.
const MAX_WARNINGS: usize = 10;

#[derive(Default)]
pub(super) struct SourceWatch {
    /// `identity.addresses` as it was last read. A new profile starts the warnings over.
    text: String,
    published: Addresses,
    warned: BTreeSet<IpAddr>,
}

impl SourceWatch {
    pub fn see(&mut self, identity: &Identity, record: &Record) {
        let Event::Response { observed, .. } = record.event() else { return };
        let text = identity.addresses().unwrap_or_default();
        if text != self.text {
            let (published, warned) = (Addresses::read(text), BTreeSet::new());
            *self = Self { text: text.into(), published, warned };
            if let Some(doubt) = self.published.doubt() {
                tracing::warn!("no request is held against `identity.addresses`: {doubt}");
            }
        }
        if let Some(source) = observed.connection().and_then(|connection| connection.source())
            && self.published.cover(source) == Some(false)
            && self.warned.len() < MAX_WARNINGS
            && self.warned.insert(source)
        {
            tracing::warn!(
                "requests leave from {source}, which is not in `identity.addresses`, and the audit \
                 will say so"
            );
        }
    }
}
