//! The checker: it recomputes each promise from the times, statuses and files of one site's
//! requests. They come from a chain of the log, or through [`Observer`] from someone else's record.

mod budget;
mod carried;
mod control;
mod copies;
mod corrections;
mod earlier_rules;
mod erasure;
mod observer;
mod orders;
mod overload;
mod pace;
mod pages;
mod redirects;
mod retry_after;
mod step;
mod tdmrep_hop;

use std::collections::{BTreeMap, HashMap};

use knigge_policy::host::is_within;
use knigge_policy::log::{Digest, Event, Excuse, Expiry, Observation, Record, Ruling, Snapshot};
use knigge_policy::profile::{Addresses, Unit};
use knigge_policy::{Code, Profile, Revision, Store, Task, Timestamp, Url};

use super::opt_outs::Permissions;
use super::{Measure, Needs, OptOuts, Promise};
use crate::source::{Files, Place};
use carried::Carried;
pub(crate) use erasure::Timeline;
pub(crate) use observer::{Given, Held, Judged, Observer, Standard};
use step::Step;

/// A request from its permission to its end.
struct Request {
    url: Url,
    hostname: String,
    start: Timestamp,
    deadline: Timestamp,
}

#[derive(Default)]
struct Host {
    in_flight: u32,
    last_start: Timestamp,
    pace: pace::Pace,
    visit: budget::Visit,
    /// The same before the last request, which may turn out to be excused.
    earlier_visit: budget::Visit,
    controls: control::Controls,
    /// How many of the chain's gaps it has taken in.
    gaps: usize,
}

/// What is derived from a profile once, and not at each entry.
struct Terms {
    digest: Digest,
    user_agent: Option<String>,
    signs: bool,
    addresses: Addresses,
    window: Option<std::time::Duration>,
}

impl Terms {
    fn of<'a>(known: &'a mut Option<Self>, step: &Step<'_>) -> &'a Self {
        let (digest, identity) = (step.digest, step.profile.identity());
        known.take_if(|terms| terms.digest != digest);
        known.get_or_insert_with(|| Self {
            digest,
            user_agent: identity.user_agent(),
            signs: identity.signature_agent().is_some(),
            addresses: Addresses::of(identity),
            window: budget::longest_window(step.profile),
        })
    }
}

/// Checks one chain.
#[derive(Default)]
pub(crate) struct Checker {
    terms: Option<Terms>,
    hosts: HashMap<String, Host>,
    open: BTreeMap<u64, Request>,
    last_ticket: u64,
    last_end: Option<Timestamp>,
    latest: Timestamp,
    window: budget::Window,
    overload: overload::Overload,
    pages: pages::Pages,
    copies: copies::Copies,
    corrections: corrections::Corrections,
    redirects: redirects::Redirects,
    erasures: erasure::Erasures,
    orders: orders::Orders,
    /// The number of the last entry that it has been shown.
    last_seq: u64,
    /// The times between which entries are erased or have expired.
    gaps: Vec<(Timestamp, Timestamp)>,
    /// What stands for the start of the chain.
    expiry: Option<Expiry>,
    /// Whether no snapshot has said yet what that start had led to.
    is_cold: bool,
    first_ticket: Option<u64>,
    /// Whether entries of the chain were lost in a restore.
    is_recovered: bool,
    /// Whether a later release has gone on with it.
    is_out_of_sight: bool,
    /// Those under rules by which an opt-out reaches across sites.
    permissions: Permissions,
    /// What keeps the last entry from showing whether its request left from a promised address.
    pub hides_source: Option<Needs>,
    /// Whether the entry's own profile names another `identity.signature_agent` than the one that
    /// it is judged by. A log shows that a signature was issued, but not that the client sent it.
    pub names_other_agent: bool,
    measures: Vec<Measure>,
}

fn has_problem(seen: &Observation, code: Code) -> bool {
    seen.problem().is_some_and(|problem| problem.code() == code)
}

impl Checker {
    pub fn new(timeline: Timeline) -> Self {
        Self { erasures: erasure::Erasures::new(timeline), ..Self::default() }
    }

    /// Takes the next entry that is not erased.
    pub fn step(
        &mut self,
        site: &str,
        seq: u64,
        record: &Record,
        profile: &Profile,
        files: &Files,
    ) {
        self.measures.clear();
        self.hides_source = None;
        let is_unlinked = self.expiry.is_some_and(|expiry| seq <= expiry.through());
        let earlier = self.latest;
        self.latest = self.latest.max(record.at());
        if !is_unlinked && std::mem::replace(&mut self.last_seq, seq).saturating_add(1) != seq {
            // An erased entry may have ended the run.
            self.overload.forget_run();
            self.gaps.push((earlier, self.latest));
        }
        let opted_out_since = self.erasures.step(site, seq, record, profile, self.is_recovered);
        self.orders.step(|| Place::of(site, seq, record), record, profile);
        match record.event() {
            // What came before and after it has expired, so only what it shows by itself is measured.
            Event::Response { task, observed, kept, .. } if is_unlinked => {
                let step = Step::logged(record, task, profile, files);
                pages::measure_response(&step, observed, *kept, &mut self.measures);
            }
            _ if is_unlinked && record.expires() => {}
            Event::Snapshot(snapshot) => self.resume(snapshot, site, record, profile, files),
            Event::Lost { ticket, .. } => {
                // The request may have run until the deadline of its permission.
                if let Some(request) = self.close(*ticket) {
                    self.end(&request.hostname, request.deadline, None);
                }
            }
            Event::OptOut(opt_out) => {
                let is_later =
                    |host: &Host| opted_out_since.is_some_and(|since| host.last_start > since);
                let missed =
                    self.hosts.iter().filter(|(name, host)| is_later(host) && opt_out.covers(name));
                self.measures.extend(missed.map(|_| Measure::rule(Promise::OptOut, false)));
            }
            Event::Corrected(it) => self.corrections.take(record, it, self.last_ticket),
            Event::LogErased { .. } | Event::Moved { .. } => self.overload.forget_run(),
            Event::Recovered(_) => self.is_recovered = true,
            Event::ClockSet(_) => self.rewind(record.at()),
            Event::CarriedOver(carry) => {
                self.carry((record.hostname(), &Carried::read(carry)), site, record, profile, files)
            }
            _ => {}
        }
        let Some(task) = record.task().filter(|_| !is_unlinked) else { return };
        let step = Step::logged(record, task, profile, files);
        self.bridge_gaps(&step, record.event());
        match record.event() {
            Event::Decision { verdict: Ruling::Allow { ticket, deadline, .. }, .. } => {
                // Other rules had another suffix list, and the replay counts each host that it
                // placed otherwise.
                let has_moved =
                    || record.revision() != Revision::current() && is_within(task.hostname(), site);
                let is_in_place =
                    (task.site() == site || has_moved()) && task.hostname() == record.hostname();
                if record.revision() != Revision::FIRST {
                    self.permissions.add(Place::of(site, seq, record));
                }
                self.measures.push(Measure::rule(
                    Promise::Permission,
                    is_in_place && *ticket > self.last_ticket,
                ));
                self.measures.extend(self.orders.measure(&step));
                self.start(&step, *ticket, *deadline);
            }
            Event::Decision { verdict: Ruling::Deny, robots, tdmrep, .. }
                if task.kind().is_control() =>
            {
                host(&mut self.hosts, task.hostname()).controls.deliver(
                    &step,
                    robots.as_ref(),
                    tdmrep.as_ref(),
                );
            }
            Event::Response { ticket, observed, kept, .. } => {
                self.answer(&step, *ticket, observed, *kept);
                pages::measure_response(&step, observed, *kept, &mut self.measures);
            }
            _ => {}
        }
    }

    /// What can be measured at the last entry.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Says that the chain's oldest entries have expired.
    pub fn expire(&mut self, expiry: Expiry) {
        (self.expiry, self.is_cold) = (Some(expiry), true);
    }

    /// Lets a host be judged by no more than the entries that are left can show.
    fn bridge_gaps(&mut self, step: &Step<'_>, event: &Event) {
        if self.gaps.is_empty() {
            return;
        }
        let host = host(&mut self.hosts, step.hostname);
        if let unseen @ [_, ..] = &self.gaps[std::mem::replace(&mut host.gaps, self.gaps.len())..] {
            host.pace.forget_runs();
            host.visit.doubt(unseen, step);
        }
        if let (Event::Decision { robots, tdmrep, .. }, Some(expiry)) = (event, self.expiry)
            && self.is_cold
        {
            host.controls.expect_delivery(step.url);
            host.controls.assume(step, [*robots, *tdmrep], expiry.before());
        }
    }

    /// Takes a snapshot's word for what the entries that are gone had led to, and for nothing else.
    fn resume(
        &mut self,
        snapshot: &Snapshot,
        site: &str,
        record: &Record,
        profile: &Profile,
        files: &Files,
    ) {
        let is_cold = std::mem::take(&mut self.is_cold);
        let is_in_doubt = |host: &Host| host.visit.is_in_doubt() || host.gaps < self.gaps.len();
        if !is_cold && !self.hosts.values().any(is_in_doubt) {
            return;
        }
        for (hostname, carry) in snapshot.carried() {
            let mut carried = Carried::read(&carry);
            let known = self.hosts.get_mut(&hostname);
            if let Some(host) = known.filter(|_| carried.pace.is_some()) {
                if std::mem::replace(&mut host.gaps, self.gaps.len()) < self.gaps.len() {
                    host.pace.forget_runs();
                } else if !host.visit.is_in_doubt() {
                    continue;
                }
                host.visit = carried.visit.unwrap_or_default();
                host.earlier_visit = host.visit;
            } else if is_cold {
                // Those since the start are counted already.
                carried.requests.retain(|_| self.first_ticket.is_none());
                self.carry((&hostname, &carried), site, record, profile, files);
                host(&mut self.hosts, &hostname).gaps = self.gaps.len();
            }
        }
    }

    /// Says that the rest of the chain cannot be read, and may hold the erasures that are still
    /// open.
    pub fn lose_sight(&mut self) {
        self.is_out_of_sight = true;
    }

    /// Hands on the chain's opt-outs, each with what can be measured of it as of `signed`.
    pub fn finish(self, signed: Timestamp, opt_outs: &mut OptOuts) {
        opt_outs.close(self.permissions, self.erasures.recorded());
        self.erasures.revocations().for_each(|revocation| opt_outs.revoke(revocation));
        let now = signed.max(self.latest);
        opt_outs.orders.extend(self.orders.finish(now).filter(|_| !self.is_out_of_sight));
        let judged = self.erasures.finish(now);
        for (erasure, measures) in judged.into_iter().filter(|_| !self.is_out_of_sight) {
            opt_outs.add(erasure, measures);
        }
    }

    /// What a wrong clock dated after `now` counts as having happened then.
    fn rewind(&mut self, now: Timestamp) {
        self.overload.rewind(self.last_end.map(|end| end.since(now)).unwrap_or_default());
        (self.latest, self.last_end) = (now, self.last_end.min(Some(now)));
        for request in self.open.values_mut().filter(|request| request.start > now) {
            (request.start, request.deadline) = (now, now + request.deadline.since(request.start));
        }
        for host in self.hosts.values_mut() {
            host.last_start = host.last_start.min(now);
            host.pace.rewind(now);
            host.visit.rewind(now);
            host.controls.rewind(now);
        }
        self.window.rewind(now);
        self.pages.rewind(now);
        self.copies.rewind(now);
        self.corrections.rewind(now);
    }

    fn carry(
        &mut self,
        (hostname, carried): (&str, &Carried),
        site: &str,
        record: &Record,
        profile: &Profile,
        files: &Files,
    ) {
        // Two sites that become one each had a budget of their own, but a restored state and its
        // lost twin had one.
        let together = self.window.carry(&carried.requests, profile.conduct(site));
        self.measures.extend(together.filter(|_| self.is_recovered));
        self.overload.forget_run();
        let host = host(&mut self.hosts, hostname);
        if let Some(pace) = &carried.pace {
            self.last_end = self.last_end.max(pace.last_end);
            host.pace.carry(pace);
            host.visit = carried.visit.unwrap_or(host.visit);
            host.earlier_visit = host.visit;
        }
        if let Some(file) = &carried.file {
            let task = &Task::seed(file.origin.clone(), Default::default());
            let conduct = profile.conduct(hostname);
            host.controls
                .carry(file, &Step { conduct, ..Step::logged(record, task, profile, files) });
        }
    }

    fn start(&mut self, step: &Step<'_>, ticket: u64, deadline: Timestamp) {
        let &Step { url, hostname, at, conduct, .. } = step;
        let terms = Terms::of(&mut self.terms, step);
        let (host, out) = (host(&mut self.hosts, hostname), &mut self.measures);
        let (others, last_end) = match conduct.one_request_per() {
            Unit::Site => (self.open.len() as u32, self.last_end),
            _ => (host.in_flight, host.pace.last_end()),
        };
        out.push(Measure::rule(
            Promise::UserAgent,
            terms.user_agent.as_deref() == step.record.map(Record::user_agent),
        ));
        let is_signed = step.record.and_then(Record::key_id).is_some() && !self.names_other_agent;
        out.extend(terms.signs.then(|| Measure::rule(Promise::Signed, is_signed)));
        out.push(Measure::rule(Promise::OptOut, !self.erasures.blocks(hostname)));
        out.push(Measure::new(Promise::Timeout, conduct.timeout(), deadline.since(at)));
        out.push(Measure::new(Promise::OneAtATime, 1, others + 1));
        let at_once = |most| Measure::new(Promise::DomainAtOnce, most, self.open.len() as u32 + 1);
        out.extend(conduct.domain_at_once().map(at_once));
        out.extend(self.overload.measure(step));
        out.extend(last_end.map(|end| Measure::new(Promise::Gap, conduct.gap(), at.since(end))));
        host.controls.measure(step, out);
        out.extend(tdmrep_hop::measure(step, &mut host.controls));
        host.pace.measure(step, host.controls.crawl_delay(), out);
        host.earlier_visit = host.visit;
        let has_gaps = !self.gaps.is_empty() || self.is_recovered;
        out.extend(host.visit.measure(step, self.redirects.follow(step, has_gaps)));
        out.extend(self.window.measure(step, terms.window));
        let early = self.pages.measure(step, &self.corrections);
        out.extend(early.filter(|it| !self.erasures.excuses(hostname, at, it)));
        out.extend(self.corrections.measure(step));

        (host.in_flight, host.last_start) = (host.in_flight + 1, at);
        self.last_ticket = self.last_ticket.max(ticket);
        self.first_ticket.get_or_insert(ticket);
        self.close(ticket);
        self.open.insert(
            ticket,
            Request { url: url.clone(), hostname: hostname.into(), start: at, deadline },
        );
    }

    fn answer(&mut self, step: &Step<'_>, ticket: u64, seen: &Observation, kept: Store) {
        let request = self.close(ticket);
        // Its permission went while the request was under way.
        let is_erased = step.has_reason(Code::PageErased) && self.orders.has_erasure();
        let has_expired = self.expiry.is_some() && self.first_ticket.is_none_or(|it| ticket < it);
        let is_orphan = (is_erased || has_expired) && !step.has_reason(Code::LateAnswer);
        // An answer may come after its permission has lapsed, or be recorded twice, but then
        // nothing of it is used.
        let is_permitted = match &request {
            Some(request) => request.url == *step.url || is_erased,
            None if self.erasures.blocks(step.hostname) && step.has_reason(Code::OptedOut) => {
                return;
            }
            None if is_erased || has_expired => true,
            None => ticket <= self.last_ticket && step.has_reason(Code::LateAnswer),
        };
        if !is_permitted || has_problem(seen, Code::RedirectFollowed) {
            self.measures.push(Measure::rule(Promise::Permission, false));
        }
        let source = seen.connection().and_then(|it| it.source());
        let addresses = &Terms::of(&mut self.terms, step).addresses;
        let is_published = source.and_then(|source| addresses.cover(source));
        let is_open = is_published.is_none() && seen.status().is_some() && addresses.is_promise();
        let lacks = if addresses.doubt().is_some() { Needs::Addresses } else { Needs::Source };
        self.hides_source = is_open.then_some(lacks);
        self.measures.extend(is_published.map(|is_kept| Measure::rule(Promise::Address, is_kept)));
        self.overload.on_response(step, seen);
        let start = request.map(|request| request.start).or(is_orphan.then_some(step.at));
        if self.excuse(step, seen, start) {
            return;
        }
        let host = self.end(step.hostname, step.at.max(start.unwrap_or_default()), start);
        host.pace.on_response(step, seen, host.controls.crawl_delay());
        if let Some(start) = start {
            host.pace.count_forbidden(step, seen);
            host.controls.on_response(step, seen);
            self.pages.on_response(step, ticket, seen);
            self.redirects.on_response(step, seen);
            self.measures.extend(self.copies.on_response(step, seen, start, kept));
        }
    }

    /// Ends a request if it is excused, and returns whether it is. `start` is unknown for a late
    /// answer, which gets nothing back.
    ///
    /// A log cannot prove an outage of the crawler's own. But the excuse is worth nothing beside a
    /// status, and every gap and pause binds before and after it.
    fn excuse(&mut self, step: &Step<'_>, seen: &Observation, start: Option<Timestamp>) -> bool {
        let is_allowed = step.conduct.own_outage().is_some() && seen.status().is_none();
        let Some(excuse) = seen.excuse().filter(|_| is_allowed) else { return false };
        let host = self.end(step.hostname, step.at.max(start.unwrap_or_default()), start);
        let Some(start) = start else { return true };
        host.visit = host.earlier_visit;
        host.visit.rewind(step.at);
        self.redirects.refund(step);
        if matches!(excuse, Excuse::Unsent | Excuse::Unreached | Excuse::InOutage) {
            self.window.refund(start);
        }
        true
    }

    fn close(&mut self, ticket: u64) -> Option<Request> {
        let request = self.open.remove(&ticket)?;
        host(&mut self.hosts, &request.hostname).in_flight -= 1;
        Some(request)
    }

    fn end(&mut self, hostname: &str, at: Timestamp, start: Option<Timestamp>) -> &mut Host {
        self.last_end = self.last_end.max(Some(at));
        let host = host(&mut self.hosts, hostname);
        host.pace.end(at, start.map(|start| at.since(start)).unwrap_or_default());
        host
    }
}

fn host<'a>(hosts: &'a mut HashMap<String, Host>, hostname: &str) -> &'a mut Host {
    hosts.entry(hostname.into()).or_default()
}
