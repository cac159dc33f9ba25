//! Whether entries were dropped no sooner than the profile says.
//!
//! That they were dropped at all is not checked.

use knigge_policy::log::{Event, Record};
use knigge_policy::{Profile, Timestamp};

/// Of one chain.
#[derive(Default)]
pub(super) struct Expiries {
    /// The latest time before which an earlier profile has let entries go.
    before: Timestamp,
}

impl Expiries {
    /// What is wrong with a record, if it is one of an expiry.
    pub fn fault(&mut self, record: &Record, profile: &Profile) -> Option<&'static str> {
        let term = || profile.general().keep_log().duration();
        match record.event() {
            Event::LogExpired(expiry) => {
                let listed = profile.hosts().filter_map(|(_, it)| it.keep_log().duration()).max();
                let is_due =
                    term().max(listed).is_some_and(|it| expiry.before() + it <= record.at());
                let is_due = is_due || expiry.before() <= self.before;
                self.before = self.before.max(expiry.before());
                (!is_due).then_some("drops entries sooner than its profile's `erasure.log` allows")
            }
            Event::CheckpointsExpired { .. } => {
                term().is_none().then_some("drops checkpoints, although its profile keeps the log")
            }
            _ => None,
        }
    }
}
