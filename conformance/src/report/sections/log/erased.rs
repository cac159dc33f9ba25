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
    /// How many went with single pages.
    of_pages: u64,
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
                self.beside = self.beside.saturating_add(self.among(entries));
            }
            Event::EntriesErased { entries, .. } => {
                self.of_pages = self.of_pages.saturating_add(self.among(entries));
            }
            _ => {}
        }
    }

    fn among(&self, entries: &[(u64, u64)]) -> u64 {
        let shared = entries.iter().flat_map(|&(first, last)| {
            let from = self.runs.partition_point(|run| run.1 < first);
            let touched = self.runs[from..].iter().take_while(move |run| run.0 <= last);
            touched
                .map(move |run| run.1.min(last).saturating_sub(run.0.max(first)).saturating_add(1))
        });
        shared.fold(0, u64::saturating_add)
    }

    /// How many may have been the selection's, how many of those went with single pages, and how
    /// many were other hosts'.
    pub fn finish(mut self, filter: &Filter) -> [u64; 3] {
        self.close_run(Timestamp::MAX, filter);
        let lengths = self.runs.iter().map(|run| run.1.saturating_sub(run.0).saturating_add(1));
        let all = lengths.fold(0, u64::saturating_add);
        let ours = all.saturating_sub(self.beside);
        [ours, self.of_pages.min(ours), self.beside.min(all)]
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
