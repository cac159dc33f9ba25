//! Turns the entries, as they pass by one chain at a time, into the facts that sections share: a
//! request with its outcome, a pause, a version of a file, a reservation.

mod event;
mod files;
mod holdings;
mod observed;
mod page;
mod pauses;
mod reservations;

use std::collections::{BTreeMap, HashMap, HashSet};

use knigge_policy::erasure::Bar;
use knigge_policy::log::{Correction, Event as Logged, Observation, Record, Ruling};
use knigge_policy::{Code, Kind, Reason, Source, Store, Timestamp, host};
use serde::Serialize;

use super::request::Request;
use crate::source::{first_code, is_permission, widen};
use crate::verify::Seen;
use event::Stored;
pub use event::{Action, Event, Fetched};
use files::{Files, Judges};
pub use files::{Version, excerpt};
pub use holdings::Distinct;
use holdings::{Holding, Holdings};
pub use observed::{Inspection, Sighting};
pub use page::CapturedPage;
use pauses::OperatorPauses;
pub use reservations::Reservation;
use reservations::{Ledger, Watch};

/// Waits that are worth a line. The ordinary gap is not.
const POSTPONEMENTS: [Code; 4] =
    [Code::VisitBudget, Code::DomainBudget, Code::RobotsUnreachable, Code::TdmrepUnreachable];
const PAUSES: [Code; 4] = [Code::RetryAfter, Code::RateLimit, Code::Backoff, Code::Challenge];

#[derive(Clone, Copy)]
pub enum Fact<'a> {
    /// Any entry, erased or not.
    Entry(&'a Seen<'a>),
    /// A record of a selected host, whatever its time.
    OfHost(&'a Record),
    /// A record of a selected host within the period.
    Selected(&'a Seen<'a>, &'a Record),
    /// The start of a request to a selected host within the period.
    Sent(Timestamp),
    /// A request in an archive or an access log.
    Sighting(&'a Sighting<'a>),
    /// An event of a selected host within the period.
    Event(&'a Event),
    /// A pause of a selected host that reaches into the period.
    Pause(&'a Pause),
    /// A version of a selected host's control file, whatever its time.
    Version(&'a Version),
    /// A reservation of a selected host, whatever its time.
    Reservation(&'a Reservation),
    /// The distinct pages of a selected host.
    Distinct(&'a str, &'a Distinct),
    /// The last fact of a chain, and whether that chain is or may have been a selected host's.
    ChainEnd { site: &'a str, is_selected: bool },
}

/// A time in which a host was to be left alone.
#[derive(Debug, Clone, Serialize)]
pub struct Pause {
    pub host: String,
    pub from: Timestamp,
    /// [`Timestamp::MAX`] if the operator has set no end.
    pub until: Timestamp,
    pub reason: Reason,
}

#[derive(Default)]
struct Page {
    stored: Stored,
    holding: Holding,
    watch: Watch,
}

#[derive(Default)]
struct Chain {
    site: String,
    /// Whether it has an entry of a selected host.
    is_selected: bool,
    /// Requests without an answer yet, by the number of their permission.
    open: BTreeMap<u64, Event>,
    pages: HashMap<String, Page>,
    /// Each host's last postponement, so that asking again adds no line.
    postponed: HashMap<String, (Code, Timestamp)>,
    /// The orders that have had their line, and whether they stood then.
    orders: HashSet<(String, bool)>,
    holdings: Holdings,
    pauses: OperatorPauses,
    files: Files,
    ledger: Ledger,
}

pub struct Gatherer<'a> {
    request: &'a Request,
    tell: &'a mut (dyn FnMut(Fact<'_>) + Send),
    judges: Judges,
    chain: Chain,
    period: Option<(Timestamp, Timestamp)>,
}

impl<'a> Gatherer<'a> {
    pub fn new(request: &'a Request, tell: &'a mut (dyn FnMut(Fact<'_>) + Send)) -> Self {
        Self { request, tell, judges: Judges::default(), chain: Chain::default(), period: None }
    }

    pub fn see(&mut self, seen: &Seen<'_>) {
        let filter = &self.request.filter;
        if seen.site != self.chain.site {
            self.close_chain();
            self.chain.site = seen.site.into();
        }
        (self.tell)(Fact::Entry(seen));
        let Some(record) = seen.record else { return };
        self.chain.holdings.see(seen.seq, record, self.request);
        let (hostname, at) = (record.hostname(), record.at());
        if filter.host.as_ref().is_some_and(|selected| !host::is_within(hostname, selected)) {
            return;
        }
        self.chain.is_selected = true;
        (self.tell)(Fact::OfHost(record));
        if let Some(profile) = seen.profile {
            self.chain.files.see(record, profile, seen.files);
        }
        if filter.overlaps(at, at) && !hostname.is_empty() {
            widen(&mut self.period, at);
            (self.tell)(Fact::Selected(seen, record));
        }
        if is_permission(record) && filter.overlaps(at, at) {
            (self.tell)(Fact::Sent(at));
        }
        self.follow(seen, record);
    }

    /// Returns the times of the first and the last entry within the selection.
    pub fn finish(mut self) -> Option<(Timestamp, Timestamp)> {
        self.close_chain();
        self.period
    }

    fn follow(&mut self, seen: &Seen<'_>, record: &Record) {
        let event = |action| Event::new(action, seen, record);
        let code = first_code(record);
        let event = match record.event() {
            Logged::Decision { task, verdict, robots, tdmrep, .. } => {
                let event = |action| event(action).with_copies(robots.as_ref(), tdmrep.as_ref());
                match (verdict, code) {
                    (Ruling::Allow { ticket, .. }, _) => {
                        return self.permit(*ticket, event(Action::Request));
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
            Logged::Response { ticket, observed, kept, .. } => {
                let mut event = self.ended(*ticket, seen, record);
                self.answered(&mut event, seen, record, observed, *kept);
                event
            }
            Logged::Lost { ticket, .. } => self.ended(*ticket, seen, record),
            Logged::Review { task, kept, .. } => {
                let Page { stored, holding, .. } =
                    self.chain.pages.entry(task.url().as_str().into()).or_default();
                let change = (record.at(), false, *kept);
                self.chain.holdings.on_change(holding, (seen, record), change, self.request);
                *stored =
                    Stored { store: *kept, is_indexed: stored.is_indexed && *kept != Store::None };
                let mut event = event(Action::Review);
                event.set_stored(*stored, true);
                event
            }
            Logged::Corrected(correction) => {
                self.chain.pauses.see(record, correction);
                let (action, url) = match correction {
                    Correction::Pause { .. } => (Action::Pause, None),
                    Correction::Resume => (Action::Resume, None),
                    Correction::Recrawl { url } => (Action::Recrawl, url.clone().map(Into::into)),
                    _ => return,
                };
                Event { url, reasons: Vec::from_iter(correction.reason()), ..event(action) }
            }
            Logged::OptOut(_) => event(Action::OptOut),
            Logged::Revoked(revocation) => {
                let is_erased = |url: &str| {
                    host::parse_hostname(url).is_ok_and(|hostname| revocation.covers(&hostname))
                };
                let pages = self.chain.pages.iter_mut().filter(|(url, _)| is_erased(url));
                pages.for_each(|(_, page)| page.stored = Stored::default());
                event(Action::Revoked)
            }
            Logged::Hold { held, note, .. } => Event {
                note: note.clone(),
                ..event(if *held { Action::Hold } else { Action::HoldEnded })
            },
            // The log has an order anew each time that it gets further.
            Logged::Order(order) if self.chain.orders.insert((order.id(), order.stands())) => {
                event(match order.bar {
                    Bar::Erase => Action::PagesErased,
                    Bar::Restrict if order.stands() => Action::PagesRestricted,
                    Bar::Restrict => Action::Lifted,
                })
            }
            Logged::ContentErased { .. } => event(Action::ContentErased),
            Logged::Moved { to, .. } => Event { note: Some(to.clone()), ..event(Action::Moved) },
            Logged::LogErased { .. } => event(Action::LogErased),
            _ => return,
        };
        self.emit(event, record.at());
    }

    fn permit(&mut self, ticket: u64, mut event: Event) {
        let at = event.time;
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
            event.set_stored(page.map(|page| page.stored).unwrap_or_default(), false);
            if event.not_checked.is_empty() {
                event.not_checked = vec![Source::Header, Source::Html];
            }
        }
        event
    }

    fn answered(
        &mut self,
        event: &mut Event,
        seen: &Seen<'_>,
        record: &Record,
        observed: &Observation,
        kept: Store,
    ) {
        event.status = observed.status();
        let status = observed.status().filter(|_| observed.problem().is_none());
        let fetched = status.map_or(Fetched::NoContent, Fetched::of);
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
                (self.tell)(Fact::Pause(&pause));
            }
        }
        let Some(task) = record.task().filter(|task| task.kind() == Kind::Page) else { return };
        let page = self.chain.pages.entry(task.url().as_str().into()).or_default();
        let change = (event.time, fetched == Fetched::Yes, kept);
        self.chain.holdings.on_change(&mut page.holding, (seen, record), change, self.request);
        let usage = record.usage().filter(|_| fetched != Fetched::NoContent);
        let is_indexed = usage.map_or(page.stored.is_indexed, |usage| usage.index());
        page.stored = Stored { store: kept, is_indexed: is_indexed && kept != Store::None };
        event.set_stored(page.stored, record.usage().is_some() && fetched != Fetched::Unchanged);
        self.chain.ledger.look_at_page(&mut page.watch, task.url(), record, usage.is_some());
    }

    /// A request counts if any part of it lies within the period.
    fn emit(&mut self, event: Event, end: Timestamp) {
        if self.request.filter.overlaps(event.time.min(end), event.time.max(end)) {
            (self.tell)(Fact::Event(&event));
        }
    }

    fn close_chain(&mut self) {
        let Chain { site, is_selected, open, pages, holdings, pauses, files, mut ledger, .. } =
            std::mem::take(&mut self.chain);
        for event in open.into_values() {
            let time = event.time;
            self.emit(event, time);
        }
        for (host, distinct) in holdings.finish(pages.into_iter().map(|it| (it.0, it.1.holding))) {
            (self.tell)(Fact::Distinct(&host, &distinct));
        }
        for pause in pauses.finish().filter(|it| self.request.filter.overlaps(it.from, it.until)) {
            (self.tell)(Fact::Pause(&pause));
        }
        for version in files.finish(&mut self.judges, &mut ledger) {
            (self.tell)(Fact::Version(&version));
        }
        ledger.finish().for_each(|reservation| (self.tell)(Fact::Reservation(&reservation)));
        let is_selected = is_selected || self.request.takes_site(&site);
        (self.tell)(Fact::ChainEnd { site: &site, is_selected });
    }
}

fn refuses_control_file(code: Code) -> bool {
    use Code::{InvalidUrl, OptedOut, TooManyOrigins, UrlTooLong, Userinfo};
    matches!(code, OptedOut | InvalidUrl | Userinfo | UrlTooLong | TooManyOrigins)
}
