//! Opt-outs, and whether their deadlines were met.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use knigge_policy::clock::Marks;
use knigge_policy::erasure::Revocation;
use knigge_policy::log::{Event, Record};
use knigge_policy::{Code, OptOut, Profile, Timestamp, host};

use super::{Measure, Promise};
use crate::promises::{Amount, Erasure};
use crate::source::{Place, has_reason, is_before};

/// How long after a hold has ended the entries may stay, so that a daily purge is in time.
pub(super) const AFTER_HOLD: Duration = Duration::from_secs(2 * 86_400);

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
    /// Whether the log shows entries that it would have erased, had it not been revoked.
    was_shown: bool,
}

impl Duty {
    fn restart(&mut self, start: Timestamp) {
        let (erasure, earlier) = (&mut self.erasure, std::mem::replace(&mut self.start, start));
        erasure.content_due = start + erasure.content_due.since(earlier);
        erasure.log_due = start + erasure.log_due.since(earlier);
    }

    fn measure(&self, now: Timestamp, is_shown: bool) -> impl Iterator<Item = Measure> + use<> {
        let erasure = &self.erasure;
        let measure =
            |promise, due: Timestamp, done: Option<Timestamp>, owed: Option<Timestamp>| {
                let end = done.or(owed.filter(|until| *until > due))?;
                Some(Measure::new(promise, due.since(self.start), end.since(self.start)))
            };
        let content = measure(
            Promise::ContentErasure,
            erasure.content_due,
            erasure.content_done(now),
            Some(now),
        );
        let is_log_owed = is_shown && self.holds.is_empty();
        content.into_iter().chain(measure(
            Promise::LogErasure,
            erasure.log_due,
            erasure.log_erased,
            is_log_owed.then_some(erasure.revoked.unwrap_or(now)),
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
        let Erasure { opt_out, place, content_erased, bytes_erased, log_erased, revoked, .. } =
            &mut self.erasure;
        *revoked = (*revoked).min(Some(now));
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
    pub signed: Arc<[Timestamp]>,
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
        if is_recovered || received < opt_out.entered() {
            received
        } else {
            received.max(self.first_rules_until)
        }
        .min(at)
    }
}

#[derive(Default)]
pub(super) struct Erasures {
    duties: Vec<Duty>,
    /// The duties by the hostname that opted out. It has two if it added its subdomains later.
    by_host: HashMap<String, Vec<usize>>,
    /// The opt-outs that came in under a wider one, by hostname. They outlast its revocation.
    covered: HashMap<String, Vec<OptOut>>,
    /// Each revocation, with the time of its entry if it has ended an opt-out of this chain.
    revocations: Vec<(Revocation, Option<Timestamp>)>,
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
        let mut covered = names(hostname).filter_map(|name| self.covered.get(name)).flatten();
        !self.covering(hostname).is_empty() || covered.any(|opt_out| opt_out.covers(hostname))
    }

    /// Whether a page is requested before its revisit time because an opt-out, since revoked, has
    /// erased the copy.
    pub fn excuses(&self, hostname: &str, at: Timestamp, measure: &Measure) -> bool {
        measure.promise == Promise::Revisit
            && self.revocations.iter().filter(|(it, _)| it.covers(hostname)).any(|(_, ended)| {
                ended.is_some_and(|ended| measure.observed >= Amount::Time(at.since(ended)))
            })
    }

    /// The hostname of each opt-out, and when it was revoked.
    pub fn recorded(&self) -> Vec<(String, Option<Timestamp>)> {
        let erasures = self.duties.iter().map(|duty| &duty.erasure);
        erasures.map(|it| (it.opt_out.hostname().into(), it.revoked)).collect()
    }

    pub fn revocations(&self) -> impl Iterator<Item = &Revocation> {
        self.revocations.iter().map(|(revocation, _)| revocation)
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
                let since = start.max(opt_out.entered().min(at));
                let is_late =
                    opt_out.doubted_clock().is_none() && (is_recovered || is_before(since, at));
                return is_late.then_some(since);
            }
            Event::Revoked(revocation) => self.revoke(revocation, at, is_recovered),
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
                let standing = self.covering(hostname);
                let own = self.by_host.get(hostname).into_iter().flatten();
                let mut open = own.filter(|index| standing.contains(index));
                if let Some(&index) =
                    open.find(|index| self.duties[**index].erasure.log_erased.is_none())
                {
                    self.duties[index].erasure.log_erased = Some(at);
                }
            }
            Event::ClockSet(marks) => {
                self.revocations.iter_mut().for_each(|(_, ended)| *ended = (*ended).min(Some(at)));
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
            let (is_shown, erasure) =
                (unerased.contains(&index) || duty.was_shown, &mut duty.erasure);
            // A site that was blocked before it knew any of the hosts has nothing to erase.
            if !is_shown
                && erasure.content_erased.is_none()
                && erasure.opt_out.entered() < erasure.place.at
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

    /// In a chain that has lost entries it is recorded after its time, and its opt-out may be lost.
    fn revoke(&mut self, revocation: &Revocation, at: Timestamp, is_recovered: bool) {
        let (hostname, mut has_ended) = (revocation.hostname(), is_recovered);
        // Else a date of the operator's choice could excuse a missed deadline.
        let is_prompt = !is_before(revocation.revoked(), at);
        let revoked = if is_prompt || is_recovered { revocation.revoked().min(at) } else { at };
        for index in self.covering(hostname) {
            let duty = &mut self.duties[index];
            if revocation.lifts(&duty.erasure.opt_out) {
                duty.was_shown = self.shown.iter().any(|name| duty.erasure.opt_out.covers(name));
                (duty.erasure.revoked, has_ended) = (Some(revoked), true);
            }
        }
        if let Some(covered) = self.covered.get_mut(hostname) {
            has_ended |= covered.extract_if(.., |it| revocation.lifts(it)).count() > 0;
        }
        self.revocations.push((revocation.clone(), has_ended.then_some(at)));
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
            if (known.hostname(), known.subdomains()) != (opt_out.hostname(), opt_out.subdomains())
            {
                self.covered.entry(opt_out.hostname().into()).or_default().push(opt_out.clone());
            } else if start < duty.start {
                duty.restart(start);
                duty.erasure.opt_out = opt_out.clone();
                if opt_out.received() < opt_out.entered() {
                    duty.measures[0] = delisting(opt_out, start, profile);
                }
            }
            return;
        }
        let conduct = profile.conduct(opt_out.hostname());
        let due = start + conduct.erase_within();
        self.by_host.entry(opt_out.hostname().into()).or_default().push(self.duties.len());
        self.duties.push(Duty {
            start,
            is_reapplied: false,
            was_shown: false,
            measures: vec![delisting(opt_out, start, profile)],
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
                revoked: None,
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

    /// The duties whose opt-outs block a hostname at this point of the chain.
    fn covering(&self, hostname: &str) -> Vec<usize> {
        let indexes = names(hostname).filter_map(|name| self.by_host.get(name)).flatten().copied();
        let blocks = |it: &Erasure| it.revoked.is_none() && it.opt_out.covers(hostname);
        indexes.filter(|index| blocks(&self.duties[*index].erasure)).collect()
    }
}

/// An index cannot act before it is told.
fn delisting(opt_out: &OptOut, start: Timestamp, profile: &Profile) -> Measure {
    let given = opt_out.removal().by().max(opt_out.entered()).since(start);
    Measure::new(Promise::Delisting, profile.conduct(opt_out.hostname()).delist_within(), given)
}

/// A hostname, and those that it lies under.
fn names(hostname: &str) -> impl Iterator<Item = &str> {
    [hostname].into_iter().chain(host::parents(hostname))
}
