//! Upgrades, recoveries and settings of the clock.

use knigge_policy::Timestamp;
use knigge_policy::clock::Marks;
use knigge_policy::log::{Event, Record, Recovery};
use serde::Serialize;

/// Something that was done to the crawler's state as a whole.
#[derive(Debug, Clone, Serialize)]
pub struct Upkeep {
    /// When.
    pub at: Timestamp,
    /// What.
    #[serde(flatten)]
    pub change: Change,
}

/// What an [`Upkeep`] was.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    /// A release with other rules took over.
    Upgraded {
        /// The earlier revision.
        from: u32,
        /// The new one.
        to: u32,
    },
    /// The operator confirmed or corrected the clock, against these times.
    ClockSet(Marks),
    /// A restored state was brought up to date.
    Recovered(Recovery),
}

impl Upkeep {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let change = match record.event() {
            Event::Upgraded { from, .. } => {
                Change::Upgraded { from: from.number(), to: record.revision().number() }
            }
            Event::ClockSet(marks) => Change::ClockSet(*marks),
            Event::Recovered(recovery) => Change::Recovered(recovery.clone()),
            _ => return None,
        };
        Some(Self { at: record.at(), change })
    }
}
