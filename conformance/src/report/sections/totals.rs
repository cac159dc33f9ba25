//! How many requests, pages, refusals and breaches there were.

use std::io;

use knigge_policy::{Code, Store};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::report::Subject;
use crate::report::facts::{Action, Distinct, Event, Fact, Fetched};
use crate::report::section::{End, Page, Request, Section, Sheet, row};
use crate::wording::{Lang, say};

/// Fetches of pages, by how much was stored of each. A page counts each time that it is fetched.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Pages {
    pub fetched: u64,
    pub stored_full: u64,
    pub stored_metadata: u64,
    pub not_stored: u64,
}

impl Pages {
    fn add(&mut self, store: Store) {
        self.fetched += 1;
        *match store {
            Store::Full => &mut self.stored_full,
            Store::Metadata => &mut self.stored_metadata,
            Store::None => &mut self.not_stored,
        } += 1;
    }

    /// "Stored in full: 3; title and description only: 2; not stored: 0."
    pub fn sentence(&self, lang: Lang) -> String {
        let [full, metadata, none] = [self.stored_full, self.stored_metadata, self.not_stored]
            .map(|count| lang.number(count));
        say!(
            lang,
            "Stored in full: {full}; title and description only: {metadata}; not stored: {none}.",
            "Vollständig gespeichert: {full}; nur Titel und Beschreibung: {metadata}; nicht \
             gespeichert: {none}."
        )
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(remote = "Self")]
pub struct Totals {
    pub requests: u64,
    pub pages: Pages,
    /// Those of the pages that were under a mining reservation which the crawler had seen.
    pub reserved_pages: Pages,
    pub distinct_pages: Distinct,
    pub refusals: u64,
    pub unknown_outcomes: u64,
    /// Those of the requests that the crawler put down to an outage of its own.
    pub own_outages: u64,
    pub breaches: u64,
    /// Whether they come from someone else's record, which cannot show what was stored or withheld.
    #[serde(skip)]
    pub is_observed: bool,
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.is_observed {
            return Self::serialize(self, serializer);
        }
        let Self { requests, pages, unknown_outcomes, breaches, .. } = self;
        let totals = json!({
            "requests": requests, "pages": { "fetched": pages.fetched },
            "unknown_outcomes": unknown_outcomes, "breaches": breaches,
        });
        totals.serialize(serializer)
    }
}

impl Totals {
    pub fn new(request: &Request) -> Self {
        Self { is_observed: request.subject == Subject::Inspection, ..Self::default() }
    }

    pub fn add(&mut self, event: &Event) {
        let is_fetched = event.is_page() && event.fetched == Some(Fetched::Yes);
        self.pages.fetched += u64::from(self.is_observed && is_fetched);
        self.requests += u64::from(event.action == Action::Request);
        self.refusals += u64::from(event.action == Action::Refusal);
        self.unknown_outcomes += u64::from(event.fetched == Some(Fetched::Unknown));
        self.own_outages += u64::from(event.reasons.iter().any(|it| it.code() == Code::OwnOutage));
        self.breaches += event.breaches.len() as u64;
        if let (Some(Fetched::Yes), Some(store)) = (event.fetched, event.stored) {
            self.pages.add(store);
            if event.tdm_reserved == Some(true) {
                self.reserved_pages.add(store);
            }
        }
    }

    /// The rows of one host leave out what is 0.
    pub fn write(&self, host: Option<&String>, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let mut counts: Vec<(String, u64)> =
            vec![("requests".into(), self.requests), ("refusals".into(), self.refusals)];
        counts.extend([
            ("unknown_outcomes".into(), self.unknown_outcomes),
            ("own_outages".into(), self.own_outages),
            ("breaches".into(), self.breaches),
        ]);
        for (prefix, pages) in [("pages", self.pages), ("reserved_pages", self.reserved_pages)] {
            let names = ["fetched", "stored_full", "stored_metadata", "not_stored"]
                .map(|name| format!("{prefix}_{name}"));
            counts.extend(names.into_iter().zip([
                pages.fetched,
                pages.stored_full,
                pages.stored_metadata,
                pages.not_stored,
            ]));
        }
        let Distinct { fetched, held_full, held_metadata, reserved_stored, reserved_held } =
            self.distinct_pages;
        let distinct = [
            ("fetched", fetched),
            ("held_full", held_full),
            ("held_metadata", held_metadata),
            ("reserved_stored", reserved_stored),
            ("reserved_held", reserved_held),
        ];
        counts.extend(distinct.map(|(name, count)| (format!("distinct_pages_{name}"), count)));
        let observable = ["requests", "unknown_outcomes", "breaches", "pages_fetched"];
        counts.retain(|count| !self.is_observed || observable.contains(&&*count.0));
        for (name, count) in counts.into_iter().filter(|count| host.is_none() || count.1 > 0) {
            row!(sheet, "total", host = host, name = name, count = count);
        }
        Ok(())
    }
}

impl Section for Totals {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        match fact {
            Fact::Event(event) => self.add(event),
            Fact::Distinct(_, distinct) => self.distinct_pages.add(distinct),
            _ => {}
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        // A missed deadline is a breach too, though it belongs to no event.
        self.breaches = end.audit.conduct.breaches();
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        self.write(None, sheet)
    }

    /// The first page shows them.
    fn html(&self, _: &Page<'_>) -> askama::Result<String> {
        Ok(String::new())
    }
}
