//! Collects a report's facts while the entries pass by, one chain at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use knigge_policy::log::{
    Digest, Event as Logged, Observation, PROFILE_CHAIN, Record, Replayed, Ruling,
};
use knigge_policy::usage::{Presence, Signal};
use knigge_policy::{Code, Kind, Profile, Reason, Source, Store, Timestamp, host};
use serde::Serialize;

use super::activity::{Activity, Mark, Pause};
use super::erased::Blanks;
use super::event::{Action, Event, Fetched, Holding, Totals};
use super::files::{Files, Judges, Version};
use super::reservations::{Ledger, Reservation, Watch};
use super::{OVERVIEW_EVENTS, Request};
use crate::verify::Seen;

/// Waits that are worth a line. The ordinary gap is not.
const POSTPONEMENTS: [Code; 4] =
    [Code::VisitBudget, Code::DomainBudget, Code::RobotsUnreachable, Code::TdmrepUnreachable];
const PAUSES: [Code; 3] = [Code::RetryAfter, Code::Backoff, Code::Challenge];

#[derive(Debug, Serialize)]
pub(super) struct Host {
    pub host: String,
    #[serde(flatten)]
    pub totals: Totals,
}

/// For how many addresses a signal was found, missing, out of reach or not looked for.
#[derive(Debug, Serialize)]
pub(super) struct SignalCount {
    pub signal: Signal,
    pub present: u64,
    pub absent: u64,
    pub unreachable: u64,
    pub not_checked: u64,
}

impl SignalCount {
    pub fn counts(&self) -> [u64; 4] {
        [self.present, self.absent, self.unreachable, self.not_checked]
    }
}

/// A profile, and when the selection's entries name it.
pub(super) struct Use {
    pub profile: Arc<Profile>,
    pub first: Timestamp,
    pub last: Timestamp,
}

/// Everything but `reservations` and the neighbours concerns the selection alone.
#[derive(Default)]
pub(super) struct Facts {
    pub period: Option<(Timestamp, Timestamp)>,
    pub profiles: BTreeMap<Digest, Use>,
    pub totals: Totals,
    pub hosts: BTreeMap<String, Totals>,
    pub refusals: BTreeMap<Code, u64>,
    pub codes: BTreeSet<Code>,
    pub signals: Vec<SignalCount>,
    pub hosts_with_terms: BTreeSet<String>,
    pub event_count: u64,
    pub events: Vec<Event>,
    pub pauses: Vec<Pause>,
    pub reservations: Vec<Reservation>,
    pub versions: Vec<Version>,
    pub activity: Activity,
    /// Erased entries that may lie within the selection, and those of other hosts in the same
    /// chains.
    pub erased: u64,
    pub erased_beside: u64,
    pub replay: ReplayCounts,
    /// Entries of the selection that a restore has lost.
    pub lost: u64,
    /// The selected chains in which the replay differs.
    pub differing_sites: BTreeSet<String>,
    /// Stored copies that were reduced or deleted within the period, and after it.
    pub reduced: [u64; 2],
    /// The nearest requests to the selected host before and after the period.
    pub request_before: Option<Timestamp>,
    pub request_after: Option<Timestamp>,
    /// Hosts of the same site that the selection leaves out.
    pub other_hosts: BTreeSet<String>,
}

/// Entries of the selected sites whose replay came out otherwise, at any time.
#[derive(Default)]
pub(super) struct ReplayCounts {
    pub differences: u64,
    pub older_rules: u64,
}

#[derive(Default)]
struct Page {
    holding: Holding,
    watch: Watch,
}

#[derive(Default)]
struct Chain {
    site: String,
    /// Whether it has an entry of a selected host.
    is_selected: bool,
    blanks: Blanks,
    replay: ReplayCounts,
    lost: u64,
    /// Requests without an answer yet, by the number of their permission.
    open: BTreeMap<u64, Event>,
    pages: HashMap<String, Page>,
    /// Each host's last postponement, so that asking again adds no line.
    postponed: HashMap<String, (Code, Timestamp)>,
    files: Files,
    ledger: Ledger,
}

pub(super) struct Gatherer<'a> {
    request: &'a Request,
    max_events: usize,
    judges: Judges,
    chain: Chain,
    facts: Facts,
}

impl<'a> Gatherer<'a> {
    pub fn new(request: &'a Request) -> Self {
        let max_events = if request.is_overview() { OVERVIEW_EVENTS } else { request.max_rows() };
        Self {
            request,
            max_events,
            judges: Judges::default(),
            chain: Chain::default(),
            facts: Facts::default(),
        }
    }

    pub fn see(&mut self, seen: &Seen<'_>) {
        let filter = &self.request.filter;
        if seen.site != self.chain.site {
            self.close_chain();
            self.chain.site = seen.site.into();
        }
        let Some(record) = seen.record else { return self.chain.blanks.add_blank(seen.seq) };
        self.chain.replay.differences += u64::from(matches!(seen.replayed, Replayed::Differs(_)));
        self.chain.replay.older_rules +=
            u64::from(matches!(seen.replayed, Replayed::OlderRules(_)));
        self.chain.blanks.add_record(record, filter);
        if let Logged::Recovered(recovery) = record.event()
            && seen.site != PROFILE_CHAIN
            && filter.overlaps(recovery.lost_since.unwrap_or_default(), recovery.signed)
        {
            self.chain.lost = self.chain.lost.saturating_add(recovery.lost);
        }
        let hostname = record.hostname();
        if let Some(selected) =
            filter.host.as_ref().filter(|selected| !host::is_within(hostname, selected))
        {
            if host::site(selected) == seen.site
                && !hostname.is_empty()
                && self.facts.other_hosts.len() < 5
            {
                self.facts.other_hosts.insert(hostname.into());
            }
            return;
        }
        self.chain.is_selected = true;
        if let Some(profile) = seen.profile {
            self.chain.files.see(record, profile, seen.files);
        }
        if filter.takes(hostname, record.at()) && !hostname.is_empty() {
            self.note(seen, record);
        }
        self.follow(seen, record);
    }

    pub fn finish(mut self) -> Facts {
        self.close_chain();
        self.keep_earliest_events();
        if self.request.is_overview() && self.facts.event_count > self.facts.events.len() as u64 {
            self.facts.events.clear();
        }
        self.facts
            .events
            .iter_mut()
            .for_each(|event| event.local_time = self.request.calendar.local(event.time));
        self.facts
    }

    /// What any entry within the selection adds.
    fn note(&mut self, seen: &Seen<'_>, record: &Record) {
        let (facts, at) = (&mut self.facts, record.at());
        facts.period =
            Some(facts.period.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        if let Some(profile) = seen.profile {
            let new = || Use { profile: profile.clone(), first: at, last: at };
            let used = facts.profiles.entry(record.profile()).or_insert_with(new);
            (used.first, used.last) = (used.first.min(at), used.last.max(at));
        }
        for (index, (signal, presence)) in
            record.usage().into_iter().flat_map(|usage| usage.signals()).enumerate()
        {
            if facts.signals.len() == index {
                facts.signals.push(SignalCount {
                    signal,
                    present: 0,
                    absent: 0,
                    unreachable: 0,
                    not_checked: 0,
                });
            }
            let count = &mut facts.signals[index];
            *match presence {
                Presence::Present => &mut count.present,
                Presence::Absent => &mut count.absent,
                Presence::Unreachable => &mut count.unreachable,
                _ => &mut count.not_checked,
            } += 1;
        }
    }

    fn follow(&mut self, seen: &Seen<'_>, record: &Record) {
        let event = |action| Event::new(action, seen, record);
        let code = record.reasons().first().map(Reason::code);
        let event = match record.event() {
            Logged::Decision { task, verdict, robots, tdmrep, .. } => {
                let event = |action| event(action).with_copies(robots.as_ref(), tdmrep.as_ref());
                match (verdict, code) {
                    (Ruling::Allow { ticket, .. }, _) => {
                        return self.permit(seen, record, *ticket, event(Action::Request));
                    }
                    // Our copy is current or was just delivered, which is no refusal.
                    (Ruling::Deny, _)
                        if task.kind().is_control() && !code.is_some_and(refuses_control_file) =>
                    {
                        return;
                    }
                    (Ruling::Deny, _) => self.unrequested(event(Action::Refusal)),
                    (Ruling::Delay { until, .. }, Some(code)) if POSTPONEMENTS.contains(&code) => {
                        let wait = (code, *until);
                        if self.chain.postponed.insert(record.hostname().into(), wait) == Some(wait)
                        {
                            return;
                        }
                        self.unrequested(event(Action::Postponed))
                    }
                    _ => return,
                }
            }
            Logged::Response { ticket, observed, kept, removal, .. } => {
                self.count_reduction(record, removal.is_some());
                let mut event = self.ended(*ticket, seen, record);
                self.answered(&mut event, record, observed, *kept);
                event
            }
            Logged::Lost { ticket, .. } => self.ended(*ticket, seen, record),
            Logged::Review { task, kept, removal, .. } => {
                self.count_reduction(record, removal.is_some());
                let holding =
                    &mut self.chain.pages.entry(task.url().as_str().into()).or_default().holding;
                *holding = Holding {
                    store: *kept,
                    is_indexed: holding.is_indexed && *kept != Store::None,
                };
                let mut event = event(Action::Review);
                event.hold(*holding, true);
                event
            }
            Logged::OptOut(opt_out) => {
                self.facts.activity.mark(Mark::OptOut, record.at());
                self.facts.codes.extend(
                    self.request
                        .filter
                        .takes(opt_out.hostname(), record.at())
                        .then_some(Code::OptedOut),
                );
                event(Action::OptOut)
            }
            Logged::Hold { held, note, .. } => Event {
                note: note.clone(),
                ..event(if *held { Action::Hold } else { Action::HoldEnded })
            },
            Logged::ContentErased { .. } => event(Action::ContentErased),
            Logged::Moved { to, .. } => Event { note: Some(to.clone()), ..event(Action::Moved) },
            Logged::LogErased { .. } => event(Action::LogErased),
            _ => return,
        };
        self.emit(event, record.at());
    }

    fn permit(&mut self, seen: &Seen<'_>, record: &Record, ticket: u64, mut event: Event) {
        let (filter, facts, at) = (&self.request.filter, &mut self.facts, record.at());
        if filter.since.is_some_and(|since| at < since) {
            facts.request_before = facts.request_before.max(Some(at));
        } else if filter.until.is_some_and(|until| at > until) {
            facts.request_after = Some(facts.request_after.map_or(at, |earliest| earliest.min(at)));
        } else {
            facts.activity.request(seen, record);
        }
        event.fetched = Some(Fetched::Unknown);
        if let Some(unanswered) = self.chain.open.insert(ticket, event) {
            self.emit(unanswered, at);
        }
    }

    fn ended(&mut self, ticket: u64, seen: &Seen<'_>, record: &Record) -> Event {
        match self.chain.open.remove(&ticket) {
            Some(mut event) => {
                event.add(seen, record);
                event
            }
            None => Event::new(Action::Answer, seen, record),
        }
    }

    fn unrequested(&self, mut event: Event) -> Event {
        event.fetched = Some(Fetched::No);
        if event.is_page() {
            let page = event.url.as_ref().and_then(|url| self.chain.pages.get(url));
            event.hold(page.map(|page| page.holding).unwrap_or_default(), false);
            if event.not_checked.is_empty() {
                event.not_checked = vec![Source::Header, Source::Html];
            }
        }
        event
    }

    fn answered(
        &mut self,
        event: &mut Event,
        record: &Record,
        observed: &Observation,
        kept: Store,
    ) {
        event.status = observed.status();
        let fetched = match observed.status().filter(|_| observed.problem().is_none()) {
            Some(200..300) => Fetched::Yes,
            Some(304) => Fetched::Unchanged,
            _ => Fetched::NoContent,
        };
        event.fetched = Some(fetched);
        let is_pause = |reason: &&Reason| PAUSES.contains(&reason.code());
        if let Some(reason) = record.reasons().iter().find(is_pause) {
            // The end of the rest after a challenge stands only in the host's wait.
            let wait = if let Logged::Response { wait, .. } = record.event() {
                wait.as_ref()
            } else {
                None
            };
            let until = reason.until().or(wait.filter(is_pause).and_then(Reason::until));
            if let Some(until) =
                until.filter(|until| self.request.filter.overlaps(record.at(), *until))
            {
                let pause = Pause {
                    host: event.host.clone(),
                    from: record.at(),
                    until,
                    reason: reason.clone(),
                };
                self.facts.codes.insert(reason.code());
                self.facts.activity.pause(&pause);
                self.facts.pauses.push(pause);
            }
        }
        let Some(task) = record.task().filter(|task| task.kind() == Kind::Page) else { return };
        let page = self.chain.pages.entry(task.url().as_str().into()).or_default();
        let usage = record.usage().filter(|_| fetched != Fetched::NoContent);
        let is_indexed = usage.map_or(page.holding.is_indexed, |usage| usage.index());
        page.holding = Holding { store: kept, is_indexed: is_indexed && kept != Store::None };
        event.hold(page.holding, record.usage().is_some() && fetched != Fetched::Unchanged);
        self.chain.ledger.look_at_page(&mut page.watch, task.url(), record, usage.is_some());
    }

    fn count_reduction(&mut self, record: &Record, is_reduced: bool) {
        let filter = &self.request.filter;
        if is_reduced && filter.since.is_none_or(|since| record.at() >= since) {
            self.facts.reduced
                [usize::from(filter.until.is_some_and(|until| record.at() > until))] += 1;
        }
    }

    /// A request counts if any part of it lies within the period.
    fn emit(&mut self, event: Event, end: Timestamp) {
        if !self.request.filter.overlaps(event.time.min(end), event.time.max(end)) {
            return;
        }
        let facts = &mut self.facts;
        facts.totals.add(&event);
        facts.hosts.entry(event.host.clone()).or_default().add(&event);
        facts.codes.extend(event.reasons.iter().map(Reason::code));
        if let (Action::Refusal, Some(reason)) = (event.action, event.reasons.first()) {
            *facts.refusals.entry(reason.code()).or_default() += 1;
        }
        if event.reasons.iter().any(|reason| reason.code() == Code::TermsNotEvaluated) {
            facts.hosts_with_terms.insert(event.host.clone());
        }
        if !event.breaches.is_empty() {
            facts.activity.mark(Mark::Breach, event.time);
        }
        facts.event_count += 1;
        facts.events.push(event);
        if facts.events.len() / 2 > self.max_events {
            self.keep_earliest_events();
        }
    }

    /// The sort is stable, so a chain's events of one instant stay in their order.
    fn keep_earliest_events(&mut self) {
        self.facts.events.sort_by_key(|event| event.time);
        self.facts.events.truncate(self.max_events);
    }

    fn close_chain(&mut self) {
        let Chain { site, is_selected, blanks, replay, lost, open, files, mut ledger, .. } =
            std::mem::take(&mut self.chain);
        if is_selected || self.request.takes_site(&site) {
            let (facts, (erased, beside)) = (&mut self.facts, blanks.finish(&self.request.filter));
            (facts.erased, facts.erased_beside) =
                (facts.erased.saturating_add(erased), facts.erased_beside.saturating_add(beside));
            facts.lost = facts.lost.saturating_add(lost);
            facts.replay.differences += replay.differences;
            facts.replay.older_rules += replay.older_rules;
            facts.differing_sites.extend((replay.differences > 0).then(|| site.clone()));
        }
        for event in open.into_values() {
            let time = event.time;
            self.emit(event, time);
        }
        let (filter, facts) = (&self.request.filter, &mut self.facts);
        for version in files.finish(&mut self.judges, &mut ledger) {
            if version.is_change {
                facts.activity.mark(Mark::File, version.first_read);
            }
            if filter.host.is_some()
                && filter.overlaps(version.first_read, version.replaced.unwrap_or(Timestamp::MAX))
            {
                facts.versions.push(version.with_text());
            }
        }
        for reservation in ledger.finish() {
            facts.activity.mark(Mark::Reservation, reservation.first_present);
            facts.reservations.push(reservation);
        }
        facts.activity.close(site);
    }
}

fn refuses_control_file(code: Code) -> bool {
    use Code::{InvalidUrl, OptedOut, TooManyOrigins, UrlTooLong, Userinfo};
    matches!(code, OptedOut | InvalidUrl | Userinfo | UrlTooLong | TooManyOrigins)
}
