//! Opt-outs, and whether their deadlines were met.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use knigge_policy::clock::Marks;
use knigge_policy::log::{Event, Record};
use knigge_policy::{Code, OptOut, Profile, Timestamp};

use super::{Measure, Promise};
use crate::promises::Erasure;
use crate::source::{Place, has_reason, is_before};

/// How long after a hold has ended the entries may stay, so that a daily purge is in time.
const AFTER_HOLD: Duration = Duration::from_secs(2 * 86_400);

struct Duty {
    erasure: Erasure,
    /// When its deadlines began to run.
    start: Timestamp,
    /// What was measured before the end of the chain.
    measures: Vec<Measure>,
    /// The held hosts under it.
    holds: BTreeSet<String>,
    /// Whether it was entered again when its content was gone, as after a restore.
    is_reapplied: bool,
}

impl Duty {
    fn restart(&mut self, start: Timestamp) {
        let (erasure, earlier) = (&mut self.erasure, std::mem::replace(&mut self.start, start));
        erasure.content_due = start + erasure.content_due.since(earlier);
        erasure.log_due = start + erasure.log_due.since(earlier);
    }

    fn measure(&self, now: Timestamp, is_shown: bool) -> impl Iterator<Item = Measure> + use<> {
        let erasure = &self.erasure;
        let measure = |promise, due: Timestamp, done: Option<Timestamp>, is_owed: bool| {
            let end = done.or((is_owed && now > due).then_some(now))?;
            Some(Measure::new(promise, due.since(self.start), end.since(self.start)))
        };
        let content =
            measure(Promise::ContentErasure, erasure.content_due, erasure.content_done(now), true);
        let is_log_owed = is_shown && self.holds.is_empty();
        content.into_iter().chain(measure(
            Promise::LogErasure,
            erasure.log_due,
            erasure.log_erased,
            is_log_owed,
        ))
    }

    fn set_clock(&mut self, marks: Marks, now: Timestamp) {
        // What a signed log has shown to be overdue stays so, or to set the clock back would undo
        // the breach.
        if marks.last_checkpoint() > now {
            let missed =
                self.measure(marks.last_checkpoint(), true).filter(|measure| !measure.is_kept());
            self.measures.extend(missed);
        }
        let Erasure { opt_out, place, content_erased, bytes_erased, log_erased, .. } =
            &mut self.erasure;
        if place.at > now {
            [content_erased, bytes_erased, log_erased]
                .into_iter()
                .for_each(|done| *done = (*done).min(Some(now)));
        }
        let confirmed =
            opt_out.doubted_clock().filter(|read| *read <= now && place.at >= marks.last_step());
        self.restart(confirmed.unwrap_or(self.start.min(now)));
    }
}

/// What the log as a whole says of when an opt-out's deadlines began to run.
#[derive(Clone, Default)]
pub(crate) struct Timeline {
    /// When the first rules were replaced. Under them an opt-out reached no other site.
    pub first_rules_until: Timestamp,
    /// The time of each checkpoint, which only a clock that was believed can have signed.
    pub signed: Rc<[Timestamp]>,
}

impl Timeline {
    fn start(&self, opt_out: &OptOut, at: Timestamp, is_recovered: bool) -> Timestamp {
        let received = opt_out.received();
        if opt_out.doubted_clock() > Some(received) {
            // Its date is the earliest at which it can have come in, and a breach needs the latest.
            return self
                .signed
                .iter()
                .copied()
                .find(|signed| *signed > received)
                .unwrap_or(received);
        }
        if is_recovered { received } else { received.max(self.first_rules_until) }.min(at)
    }
}

#[derive(Default)]
pub(super) struct Erasures {
    duties: Vec<Duty>,
    /// The duties by the hostname that opted out. It has two if it added its subdomains later.
    by_host: HashMap<String, Vec<usize>>,
    held: BTreeSet<String>,
    /// The hosts of which the log still shows more than that they are blocked.
    shown: BTreeSet<String>,
    timeline: Timeline,
}

impl Erasures {
    pub fn new(timeline: Timeline) -> Self {
        Self { timeline, ..Self::default() }
    }

    pub fn blocks(&self, hostname: &str) -> bool {
        !self.covering(hostname).is_empty()
    }

    /// The hostnames that have opted out.
    pub fn hostnames(&self) -> Vec<String> {
        self.by_host.keys().cloned().collect()
    }

    /// For an opt-out that reaches the chain late, returns since when it should have bound it.
    pub fn step(
        &mut self,
        site: &str,
        seq: u64,
        record: &Record,
        profile: &Profile,
        is_recovered: bool,
    ) -> Option<Timestamp> {
        let (hostname, at) = (record.hostname(), record.at());
        match record.event() {
            Event::OptOut(opt_out) => {
                let start = self.timeline.start(opt_out, at, is_recovered);
                self.opt_out(opt_out, start, Place::of(site, seq, record), profile);
                // One that was dated at the last step came in after it.
                let is_late =
                    opt_out.doubted_clock().is_none() && (is_recovered || is_before(start, at));
                return is_late.then_some(start);
            }
            Event::Hold { held, since, .. } => {
                self.hold(hostname, *held, since.filter(|_| is_recovered).unwrap_or(at))
            }
            Event::ContentErased { pages, awaits_rewrite, .. } => {
                if *pages > 0 {
                    self.erase_again(hostname, at);
                }
                let awaits = |erasure: &Erasure| {
                    erasure.content_erased.is_some() && erasure.bytes_erased.is_none()
                };
                let is_rewrite = !awaits_rewrite && self.of(hostname).any(awaits);
                if !is_rewrite {
                    self.complete(hostname, at, |erasure| &mut erasure.content_erased);
                }
                if !awaits_rewrite {
                    self.complete(hostname, at, |erasure| &mut erasure.bytes_erased);
                }
            }
            Event::LogErased { .. } => {
                self.complete(hostname, at, |erasure| &mut erasure.log_erased)
            }
            Event::ClockSet(marks) => {
                self.duties.iter_mut().for_each(|duty| duty.set_clock(*marks, at))
            }
            _ if has_reason(record, Code::OptedOut) => {}
            _ if record.erased_with().is_some() && !self.shown.contains(hostname) => {
                self.shown.insert(hostname.into());
            }
            _ => {}
        }
        None
    }

    pub fn finish(mut self, now: Timestamp) -> Vec<(Erasure, Vec<Measure>)> {
        // A record of erasure does not count while the log itself shows otherwise.
        let unerased: BTreeSet<usize> =
            self.shown.iter().flat_map(|hostname| self.covering(hostname)).collect();
        let judge = |(index, mut duty): (usize, Duty)| {
            let (is_shown, erasure) = (unerased.contains(&index), &mut duty.erasure);
            // A site that was blocked before it knew any of the hosts has nothing to erase.
            if !is_shown
                && erasure.content_erased.is_none()
                && erasure.opt_out.received() < erasure.place.at
            {
                return None;
            }
            erasure.log_erased.take_if(|_| is_shown);
            erasure.held = !duty.holds.is_empty() && erasure.log_erased.is_none();
            let is_new =
                |new: &Measure| !duty.measures.iter().any(|known| known.promise == new.promise);
            let last: Vec<Measure> = duty.measure(now, is_shown).filter(is_new).collect();
            Some((duty.erasure, [duty.measures, last].concat()))
        };
        std::mem::take(&mut self.duties).into_iter().enumerate().filter_map(judge).collect()
    }

    fn opt_out(&mut self, opt_out: &OptOut, start: Timestamp, place: Place, profile: &Profile) {
        // To repeat an opt-out moves no deadline, unless it shows that the first came earlier.
        let is_as_wide = |index: &usize| {
            self.duties[*index].erasure.opt_out.subdomains() >= opt_out.subdomains()
        };
        if let Some(index) = self.covering(opt_out.hostname()).into_iter().find(is_as_wide) {
            let duty = &mut self.duties[index];
            let known = &duty.erasure.opt_out;
            duty.is_reapplied |=
                known.received() == opt_out.received() && duty.erasure.bytes_erased.is_some();
            if start < duty.start
                && (known.hostname(), known.subdomains())
                    == (opt_out.hostname(), opt_out.subdomains())
            {
                duty.restart(start);
                duty.erasure.opt_out = opt_out.clone();
            }
            return;
        }
        let conduct = profile.conduct(opt_out.hostname());
        let due = start + conduct.erase_within();
        self.by_host.entry(opt_out.hostname().into()).or_default().push(self.duties.len());
        self.duties.push(Duty {
            start,
            is_reapplied: false,
            measures: vec![Measure::new(
                Promise::Delisting,
                conduct.delist_within(),
                opt_out.removal().by().since(start),
            )],
            holds: self.held.iter().filter(|held| opt_out.covers(held)).cloned().collect(),
            erasure: Erasure {
                place,
                opt_out: opt_out.clone(),
                content_due: due,
                content_erased: None,
                bytes_erased: None,
                log_due: due,
                log_erased: None,
                held: false,
            },
        });
    }

    /// Pages that a restore has brought back were not gone in time, unless they went again by the
    /// deadline.
    fn erase_again(&mut self, hostname: &str, at: Timestamp) {
        for &index in self.by_host.get(hostname).into_iter().flatten() {
            let duty = &mut self.duties[index];
            if std::mem::take(&mut duty.is_reapplied) && at > duty.erasure.content_due {
                (duty.erasure.content_erased, duty.erasure.bytes_erased) = (None, None);
            }
        }
    }

    fn of(&self, hostname: &str) -> impl Iterator<Item = &Erasure> {
        self.by_host.get(hostname).into_iter().flatten().map(|index| &self.duties[*index].erasure)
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
    fn complete(
        &mut self,
        hostname: &str,
        at: Timestamp,
        part: fn(&mut Erasure) -> &mut Option<Timestamp>,
    ) {
        for &index in self.by_host.get(hostname).into_iter().flatten() {
            if let open @ None = part(&mut self.duties[index].erasure) {
                *open = Some(at);
                break;
            }
        }
    }

    fn covering(&self, hostname: &str) -> Vec<usize> {
        let names = [hostname]
            .into_iter()
            .chain(hostname.match_indices('.').map(|(dot, _)| &hostname[dot + 1..]));
        let indexes = names.filter_map(|name| self.by_host.get(name)).flatten().copied();
        indexes.filter(|index| self.duties[*index].erasure.opt_out.covers(hostname)).collect()
    }
}
