//! The part of a crawl that is asked about.

use knigge_policy::profile::Conduct;
use knigge_policy::{OptOut, Profile, Timestamp, host};

/// A host and a period. The default takes everything.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// A hostname, which includes the hosts under it.
    pub host: Option<String>,
    /// The first instant.
    pub since: Option<Timestamp>,
    /// The last instant.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// Whether something that concerns this hostname at this time lies within.
    pub fn takes(&self, hostname: &str, at: Timestamp) -> bool {
        self.host.as_ref().is_none_or(|parent| host::is_within(hostname, parent))
            && self.overlaps(at, at)
    }

    pub(crate) fn overlaps(&self, from: Timestamp, to: Timestamp) -> bool {
        self.since.is_none_or(|since| to >= since) && self.until.is_none_or(|until| from <= until)
    }

    /// What a profile promises to the selected host, or else to all.
    pub(crate) fn conduct<'p>(&self, profile: &'p Profile) -> &'p Conduct {
        self.host.as_ref().map_or(profile.general(), |hostname| profile.conduct(hostname))
    }

    /// Whether an opt-out covers any host of the selection.
    pub(crate) fn concerns(&self, opt_out: &OptOut) -> bool {
        self.host.as_ref().is_none_or(|selected| {
            opt_out.covers(selected) || host::is_within(opt_out.hostname(), selected)
        })
    }
}
