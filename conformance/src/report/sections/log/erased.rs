//! Whose entries an erasure has taken from a chain: the selection's, or those of the hosts beside
//! it.

use std::collections::BTreeSet;

use knigge_policy::Timestamp;
use knigge_policy::log::{Event, Record};

use crate::source::Filter;

/// The erased entries of one chain that may lie within the period.
#[derive(Default)]
pub(super) struct Blanks {
    /// The first and last number of each run.
    runs: Vec<(u64, u64)>,
    /// The run that no readable entry has followed yet.
    open: Option<(u64, u64)>,
    latest: Timestamp,
    /// The hostnames whose opt-outs cover a selected host.
    concerned: BTreeSet<String>,
    /// How many of them were erased for other hosts.
    beside: u64,
}

impl Blanks {
    pub fn add_blank(&mut self, seq: u64) {
        self.open = Some((self.open.map_or(seq, |run| run.0), seq));
    }

    pub fn add_record(&mut self, record: &Record, filter: &Filter) {
        self.close_run(record.at(), filter);
        self.latest = self.latest.max(record.at());
        match record.event() {
            Event::OptOut(opt_out) if filter.concerns(opt_out) => {
                self.concerned.insert(record.hostname().into());
            }
            Event::LogErased { entries, .. } if !self.concerned.contains(record.hostname()) => {
                for &(first, last) in entries {
                    let from = self.runs.partition_point(|run| run.1 < first);
                    let touched = self.runs[from..].iter().take_while(|run| run.0 <= last);
                    let shared = touched.map(|run| {
                        run.1.min(last).saturating_sub(run.0.max(first)).saturating_add(1)
                    });
                    self.beside = shared.fold(self.beside, u64::saturating_add);
                }
            }
            _ => {}
        }
    }

    /// How many may have been the selection's, and how many were other hosts'.
    pub fn finish(mut self, filter: &Filter) -> (u64, u64) {
        self.close_run(Timestamp::MAX, filter);
        let lengths = self.runs.iter().map(|run| run.1.saturating_sub(run.0).saturating_add(1));
        let all = lengths.fold(0, u64::saturating_add);
        (all.saturating_sub(self.beside), self.beside.min(all))
    }

    /// An erased entry shows neither its host nor its time, only that it lies between its
    /// neighbours.
    fn close_run(&mut self, next: Timestamp, filter: &Filter) {
        self.runs.extend(
            self.open
                .take()
                .filter(|_| filter.overlaps(self.latest.min(next), next.max(self.latest))),
        );
    }
}
