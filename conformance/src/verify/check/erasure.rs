//! Opt-outs, and whether their deadlines were met.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use knigge_policy::log::{Event, Record};
use knigge_policy::{Code, Profile, Timestamp};

use super::{Erasure, Measure, Promise, has_reason};
use crate::verify::Place;

/// How long after a hold has ended the entries may stay, so that a daily purge is in time.
const AFTER_HOLD: Duration = Duration::from_secs(2 * 86_400);

struct Duty {
    erasure: Erasure,
    delisting: Measure,
    /// The held hosts under it.
    holds: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Erasures {
    duties: Vec<Duty>,
    /// The duties by the hostname that opted out. It has two if it added its subdomains later.
    by_host: HashMap<String, Vec<usize>>,
    held: BTreeSet<String>,
    /// The hosts of which the log still shows more than that they are blocked.
    shown: BTreeSet<String>,
}

impl Erasures {
    pub fn blocks(&self, hostname: &str) -> bool {
        !self.covering(hostname).is_empty()
    }

    pub fn step(&mut self, site: &str, seq: u64, record: &Record, profile: &Profile) {
        let (hostname, at) = (record.hostname(), record.at());
        match record.event() {
            Event::OptOut(opt_out) => {
                // To repeat an opt-out moves no deadline.
                let is_as_wide = |index: usize| self.duties[index].erasure.opt_out.subdomains() >= opt_out.subdomains();
                if self.covering(opt_out.hostname()).into_iter().any(is_as_wide) {
                    return;
                }
                let conduct = profile.conduct(opt_out.hostname());
                let due = at + conduct.erase_within();
                self.by_host.entry(opt_out.hostname().into()).or_default().push(self.duties.len());
                self.duties.push(Duty {
                    delisting: Measure::new(
                        Promise::Delisting,
                        conduct.delist_within(),
                        opt_out.removal().by().since(at),
                    ),
                    holds: self.held.iter().filter(|held| opt_out.covers(held)).cloned().collect(),
                    erasure: Erasure {
                        place: Place::of(site, seq, record),
                        opt_out: opt_out.clone(),
                        content_due: due,
                        content_erased: None,
                        log_due: due,
                        log_erased: None,
                        held: false,
                    },
                });
            }
            Event::Hold { held, .. } => self.hold(hostname, *held, at),
            Event::ContentErased { .. } => self.complete(hostname, at, |erasure| &mut erasure.content_erased),
            Event::LogErased { .. } => self.complete(hostname, at, |erasure| &mut erasure.log_erased),
            _ if has_reason(record, Code::OptedOut) => {}
            _ if record.erased_with().is_some() && !self.shown.contains(hostname) => {
                self.shown.insert(hostname.into());
            }
            _ => {}
        }
    }

    pub fn finish(mut self, now: Timestamp) -> Vec<(Erasure, Vec<Measure>)> {
        // A record of erasure does not count while the log itself shows otherwise.
        let unerased: BTreeSet<usize> = self.shown.iter().flat_map(|hostname| self.covering(hostname)).collect();
        let judge = |(index, Duty { mut erasure, delisting, holds }): (usize, Duty)| {
            let is_shown = unerased.contains(&index);
            erasure.log_erased.take_if(|_| is_shown);
            erasure.held = !holds.is_empty() && erasure.log_erased.is_none();
            let received = erasure.place.at;
            let measure = |promise, due: Timestamp, done: Option<Timestamp>, is_owed: bool| {
                let end = done.or((is_owed && now > due).then_some(now))?;
                Some(Measure::new(promise, due.since(received), end.since(received)))
            };
            let content = measure(Promise::ContentErasure, erasure.content_due, erasure.content_erased, true);
            let log = measure(Promise::LogErasure, erasure.log_due, erasure.log_erased, is_shown && !erasure.held);
            (erasure, [Some(delisting), content, log].into_iter().flatten().collect())
        };
        std::mem::take(&mut self.duties).into_iter().enumerate().map(judge).collect()
    }

    fn hold(&mut self, hostname: &str, is_held: bool, at: Timestamp) {
        if is_held {
            self.held.insert(hostname.into());
        } else {
            self.held.remove(hostname);
        }
        for index in self.covering(hostname) {
            let Duty { erasure, holds, .. } = &mut self.duties[index];
            // A hold that starts after the deadline does not excuse having missed it.
            if is_held && (at <= erasure.log_due || !holds.is_empty()) {
                holds.insert(hostname.into());
            } else if !is_held && holds.remove(hostname) {
                erasure.log_due = erasure.log_due.max(at + AFTER_HOLD);
            }
        }
    }

    /// Each record completes the host's oldest opt-out that still lacks it.
    fn complete(&mut self, hostname: &str, at: Timestamp, part: fn(&mut Erasure) -> &mut Option<Timestamp>) {
        for &index in self.by_host.get(hostname).into_iter().flatten() {
            if let open @ None = part(&mut self.duties[index].erasure) {
                *open = Some(at);
                break;
            }
        }
    }

    fn covering(&self, hostname: &str) -> Vec<usize> {
        let names = [hostname].into_iter().chain(hostname.match_indices('.').map(|(dot, _)| &hostname[dot + 1..]));
        let indexes = names.filter_map(|name| self.by_host.get(name)).flatten().copied();
        indexes.filter(|index| self.duties[*index].erasure.opt_out.covers(hostname)).collect()
    }
}
