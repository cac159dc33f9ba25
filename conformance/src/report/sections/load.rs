//! "Did you overload us?": the heaviest load that the selected hosts of any one domain have had.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;
use std::time::Duration;

use knigge_policy::log::{Event, Record, Ruling};
use knigge_policy::{Timestamp, host};
use serde::Serialize;

use crate::promises::Amount;
use crate::report::section::{End, Fact, Page, Request, Section, Sheet, number, row, unit};
use crate::source::Filter;
use crate::verify::Seen;
use crate::wording::{Lang, say};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default, Serialize)]
pub struct Load {
    /// How many domains had a request.
    pub domains: u64,
    pub most_in_a_minute: u64,
    pub most_at_once: u64,
    /// From the end of an answer to the next request to its host. 0 if two requests overlap.
    pub shortest_gap: Option<Amount>,
    /// Answers with status 429 or 503.
    pub overloads: u64,
    /// From one of those to the next request to its host, be that after the period.
    pub shortest_wait_after_overload: Option<Amount>,
    #[serde(skip)]
    chain: Chain,
    #[serde(skip)]
    has_counted_domain: bool,
}

#[derive(Default)]
struct Chain {
    last_minute: VecDeque<Timestamp>,
    /// The host and the deadline of each request that is under way.
    open: HashMap<u64, (String, Timestamp)>,
    deadlines: BTreeSet<(Timestamp, u64)>,
    hosts: HashMap<String, Host>,
}

impl Chain {
    fn host(&mut self, hostname: &str) -> &mut Host {
        self.hosts.entry(hostname.into()).or_default()
    }

    fn start(&mut self, ticket: u64, hostname: &str, deadline: Timestamp) {
        self.end(ticket);
        self.open.insert(ticket, (hostname.into(), deadline));
        self.deadlines.insert((deadline, ticket));
        self.host(hostname).under_way += 1;
    }

    fn end(&mut self, ticket: u64) {
        if let Some((hostname, deadline)) = self.open.remove(&ticket) {
            self.deadlines.remove(&(deadline, ticket));
            self.host(&hostname).under_way -= 1;
        }
    }
}

#[derive(Default)]
struct Host {
    under_way: u64,
    last_end: Option<Timestamp>,
    /// An overload within the period that no request has followed yet.
    overload: Option<Timestamp>,
}

fn lower(least: &mut Option<Amount>, time: Option<Duration>) {
    *least = least.iter().copied().chain(time.map(Amount::Time)).min();
}

impl Load {
    fn see(&mut self, record: &Record, filter: &Filter) {
        let (hostname, at) = (record.hostname(), record.at());
        match record.event() {
            // Times from before and after cannot be compared.
            Event::ClockSet(marks) if marks.last_step() > at => self.chain = Chain::default(),
            _ if filter.host.as_ref().is_some_and(|it| !host::is_within(hostname, it)) => {}
            Event::Decision { verdict: Ruling::Allow { ticket, deadline, .. }, .. } => {
                self.on_request(hostname, at, filter.overlaps(at, at));
                self.chain.start(*ticket, hostname, *deadline);
            }
            Event::Response { ticket, observed, .. } => {
                self.chain.end(*ticket);
                let host = self.chain.host(hostname);
                host.last_end = Some(at);
                if matches!(observed.status(), Some(429 | 503)) && filter.overlaps(at, at) {
                    (self.overloads, host.overload) = (self.overloads + 1, Some(at));
                }
            }
            _ => {}
        }
    }

    fn on_request(&mut self, hostname: &str, at: Timestamp, is_within: bool) {
        // A request without an answer may have run until its deadline.
        while let Some(&(_, ticket)) = self.chain.deadlines.first().filter(|it| it.0 <= at) {
            self.chain.end(ticket);
        }
        let Chain { last_minute, open, hosts, .. } = &mut self.chain;
        let host = hosts.entry(hostname.into()).or_default();
        lower(&mut self.shortest_wait_after_overload, host.overload.take().map(|it| at.since(it)));
        if !is_within {
            return;
        }
        self.domains += u64::from(!std::mem::replace(&mut self.has_counted_domain, true));
        self.most_at_once = self.most_at_once.max(open.len() as u64 + 1);
        let overlap = (host.under_way > 0).then_some(Duration::ZERO);
        lower(&mut self.shortest_gap, overlap.or(host.last_end.map(|end| at.since(end))));
        let is_far = |other: &mut Timestamp| at.since(*other).max(other.since(at)) >= MINUTE;
        while last_minute.pop_front_if(is_far).is_some() {}
        last_minute.push_back(at);
        self.most_in_a_minute = self.most_in_a_minute.max(last_minute.len() as u64);
    }

    /// `None` without a request.
    #[rustfmt::skip]
    pub fn sentence(&self, lang: Lang, is_about_one_site: bool) -> Option<String> {
        let most = lang.count(self.most_in_a_minute, "request|requests", "Anfrage|Anfragen");
        let at_once = lang.number(self.most_at_once);
        let mut text = match (self.domains, is_about_one_site) {
            (0, _) => return None,
            (1, true) => say!(lang,
                "Load: the log shows at most {most} to this site in any minute and at most \
                 {at_once} at a time",
                "Serverlast: Laut Protokoll erhielt diese Website höchstens {most} je Minute und \
                 höchstens {at_once} gleichzeitig"),
            _ => say!(lang,
                "Load: the log shows at most {most} to any one domain in any minute and at most \
                 {at_once} at a time",
                "Serverlast: Laut Protokoll erhielt jede Domain höchstens {most} je Minute und \
                 höchstens {at_once} gleichzeitig"),
        };
        let span = |amount| if let Some(Amount::Time(it)) = amount { Some(lang.span(it)) } else { None };
        if let Some(gap) = span(self.shortest_gap) {
            text += &say!(lang,
                "; the shortest wait between two requests to a host was {gap}",
                "; die kürzeste Wartezeit zwischen zwei Anfragen an einen Host betrug {gap}");
        }
        let answers = lang.count(self.overloads, "answer|answers", "Antwort|Antworten");
        text += &match (self.overloads, span(self.shortest_wait_after_overload)) {
            (0, _) => say!(lang,
                "; no answer reported an overload (status 429 or 503).",
                "; keine Antwort meldete eine Überlastung (Status 429 oder 503)."),
            (_, Some(wait)) => say!(lang,
                "; after {answers} that reported an overload (status 429 or 503), the crawler left \
                 that host alone for at least {wait}.",
                "; nach {answers} mit einer Überlastungsmeldung (Status 429 oder 503) wartete der \
                 Crawler bei diesem Host mindestens {wait}."),
            (_, None) => say!(lang,
                "; after {answers} that reported an overload (status 429 or 503), the log shows no \
                 further request to that host.",
                "; nach {answers} mit einer Überlastungsmeldung (Status 429 oder 503) ist keine \
                 weitere Anfrage an diesen Host verzeichnet."),
        };
        Some(text)
    }
}

impl Section for Load {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        match fact {
            Fact::Entry(Seen { record: Some(record), .. }) => self.see(record, &request.filter),
            Fact::ChainEnd { .. } => (self.chain, self.has_counted_domain) = Default::default(),
            _ => {}
        }
    }

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for (name, value) in [
            ("domains", Some(Amount::Count(self.domains))),
            ("most_in_a_minute", Some(Amount::Count(self.most_in_a_minute))),
            ("most_at_once", Some(Amount::Count(self.most_at_once))),
            ("shortest_gap", self.shortest_gap),
            ("overloads", Some(Amount::Count(self.overloads))),
            ("shortest_wait_after_overload", self.shortest_wait_after_overload),
        ] {
            row!(sheet, "load", name = name, observed = value.map(number), unit = value.map(unit));
        }
        Ok(())
    }

    /// The first page has the sentence.
    fn html(&self, _: &Page<'_>) -> askama::Result<String> {
        Ok(String::new())
    }
}
