//! The story of one case: what came in, what was done, and which entries show it.

mod proofs;
mod trail;

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use knigge_policy::log::Event;
use knigge_policy::{Timestamp, host};
use serde::Serialize;

use crate::report::duty::Duty;
use crate::report::section::{End, Fact, Page, Request, Section, Sheet, Table, row, template};
use crate::wording::{Label, Lang, labelled, say};
use proofs::Proofs;
use trail::Trails;

/// How many other references the error for an unknown one names.
const MAX_OTHERS: usize = 10;
/// How far apart the entries of one command may be dated, since each reads the clock anew.
const ONE_COMMAND: Duration = Duration::from_secs(600);

labelled! {
    Act {
        Access "access" "Access (Article 15 GDPR)" "Auskunft (Art. 15 DSGVO)";
        Recrawl "recrawl" "Rectification (Article 16 GDPR)" "Berichtigung (Art. 16 DSGVO)";
        Erase "erase" "Erasure (Article 17 GDPR)" "Löschung (Art. 17 DSGVO)";
        Restrict "restrict" "Restriction (Article 18 GDPR)" "Einschränkung (Art. 18 DSGVO)";
        Lift "lift" "Restriction lifted" "Einschränkung aufgehoben";
        OptOut "opt_out" "Opt-out of a site" "Widerspruch einer Website";
        Revoke "revoke" "Opt-out revoked" "Widerspruch zurückgenommen";
        Hold "hold" "Legal hold set" "Löschsperre gesetzt";
        Release "release" "Legal hold lifted" "Löschsperre aufgehoben";
        Other "other" "Another step" "Sonstiger Schritt";
    }
}

labelled! {
    Work {
        Search "search" "search of the stored pages" "Durchsuchung der gespeicherten Seiten";
        Fetch "fetch" "new fetch" "erneuter Abruf";
        Block "block" "block on further requests" "Sperre weiterer Abrufe";
        Delist "delist" "notice to the search index" "Meldung an den Suchindex";
        Withhold "withhold" "withholding from exports" "Ausschluss von der Weitergabe";
        Content "erase_content" "erasure of the content" "Löschung der Inhalte";
        Log "erase_log" "erasure of the log entries" "Löschung der Protokolleinträge";
        Feed "leave_feed" "erasure of the address from the list for the search index"
            "Löschung der Adresse aus der Liste für den Suchindex";
    }
}

#[derive(Default, Serialize)]
pub struct Story {
    /// The operator's reference, as it was first spelt.
    pub id: String,
    pub operator: Option<String>,
    pub received: Option<Timestamp>,
    /// The earliest deadline.
    pub due: Option<Timestamp>,
    pub steps: Table<Step>,
    /// Some of the log's other references.
    #[serde(skip)]
    pub others: BTreeSet<String>,
    #[serde(skip)]
    trails: Trails,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub time: Timestamp,
    pub act: Act,
    /// Empty for a search of all.
    pub host: String,
    /// Whether it covers the hosts under that one, or all addresses that start alike.
    pub wide: bool,
    pub received: Timestamp,
    /// The stored pages that were found, erased, withheld or fetched anew.
    pub pages: Option<u64>,
    /// The requests to the site between the receipt and its block, as far as the log still has them.
    pub requests_before: Option<u64>,
    /// Those in breach of the block.
    pub requests_since: Option<u64>,
    pub tasks: Vec<Task>,
    /// Its number in the chain of the cases.
    pub entry: u64,
    /// The number of the entry in the site's chain that carries it out.
    pub site_entry: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Task {
    pub name: Work,
    #[serde(flatten)]
    pub duty: Duty,
}

impl Step {
    /// Takes in the next step, if the two tell the same: a list of addresses gets one line.
    fn absorb(&mut self, next: &Self) -> bool {
        // An address under which nothing was stored has fewer tasks.
        let within = |some: &[Task], all: &[Task]| {
            let is_like = |a: &Task, b: &Task| (a.name, a.duty.state) == (b.name, b.duty.state);
            some.iter().all(|task| all.iter().any(|other| is_like(task, other)))
        };
        let is_near = |a: Timestamp, b: Timestamp| a.max(b).since(a.min(b)) < ONE_COMMAND;
        let has_more = within(&self.tasks, &next.tasks);
        let is_same = (self.act, &self.host, self.wide) == (next.act, &next.host, next.wide)
            && matches!(self.act, Act::Erase | Act::Restrict | Act::Lift)
            && is_near(self.time, next.time)
            && is_near(self.received, next.received)
            && (has_more || within(&next.tasks, &self.tasks));
        if is_same && has_more {
            self.tasks.clone_from(&next.tasks);
        }
        if is_same {
            let sums =
                [(&mut self.pages, next.pages), (&mut self.requests_since, next.requests_since)];
            for (sum, more) in sums {
                *sum = sum.map(|sum| sum.saturating_add(more.unwrap_or(0)));
            }
        }
        is_same
    }

    #[rustfmt::skip]
    fn details(&self, lang: Lang) -> Vec<String> {
        let mut details = Vec::new();
        details.extend(self.wide.then(|| match self.act {
            Act::OptOut => say!(lang, "With its subdomains.", "Samt Subdomains."),
            _ => say!(lang, "A whole part of the site.", "Ein ganzer Bereich der Website."),
        }));
        details.extend(self.pages.map(|pages| lang.number(pages)).map(|pages| match self.act {
            Act::Access => say!(lang, "Pages found: {pages}.", "Gefundene Seiten: {pages}."),
            Act::Recrawl => say!(lang,
                "Pages fetched anew or deleted: {pages}.", "Neu abgerufene oder gelöschte Seiten: {pages}."),
            _ => say!(lang,
                "Stored pages concerned: {pages}.", "Betroffene gespeicherte Seiten: {pages}."),
        }));
        details.extend(self.requests_before.filter(|count| *count > 0).map(|count| say!(lang,
            "Requests between receipt and block: {count}.",
            "Anfragen zwischen Eingang und Sperre: {count}.")));
        details.extend(self.requests_since.map(|count| say!(lang,
            "Requests in spite of the block: {count}.", "Anfragen trotz der Sperre: {count}.")));
        details
    }

    fn proof(&self, lang: Lang) -> String {
        let (entry, site) = (self.entry, host::site(&self.host));
        let mut proof = say!(lang, "Entry {entry} of the cases", "Eintrag {entry} der Vorgänge");
        if let Some(entry) = self.site_entry {
            proof += &say!(lang, "; entry {entry} of {site}", "; Eintrag {entry} zu {site}");
        }
        proof
    }
}

impl Story {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.steps.all().flat_map(|step| &step.tasks)
    }
}

impl Section for Story {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        let (Fact::Entry(seen), Some(case)) = (fact, &request.case) else { return };
        match seen.record.map(|record| (record.event(), record.at())) {
            Some((Event::Case(step), at)) if case.has(step) => {
                self.id = step.case.clone().unwrap_or_default();
                self.operator = seen.profile.and_then(|it| it.operator().name()).map(Into::into);
                self.trails.add(step, at, seen.seq);
            }
            Some((Event::Case(step), _)) if self.others.len() < MAX_OTHERS => {
                self.others.extend(step.case.clone())
            }
            _ => self.trails.see(seen),
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        let (audit, mut steps) = (end.audit, Vec::<Step>::new());
        let proofs = Proofs::new(&audit.conduct, end.now());
        self.received = self.trails.all.iter().map(|it| it.step.received).min();
        self.due = self.trails.all.iter().map(|it| it.step.due).min();
        for step in std::mem::take(&mut self.trails).all.into_iter().map(|it| proofs.step(it)) {
            if !steps.last_mut().is_some_and(|last| last.absorb(&step)) {
                steps.push(step);
            }
        }
        self.steps = Table::new(steps, end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        row!(sheet, "case", name = self.id, time_utc = self.received, due_utc = self.due);
        for it in sheet.listed("steps", &self.steps)? {
            row! { sheet, "step",
                name = it.act, time_utc = it.time, host = it.host, count = it.pages,
                text = it.details(sheet.lang).join(" "), quotes = it.proof(sheet.lang),
                entry = it.entry,
            }
            for Task { name, duty } in &it.tasks {
                row! { sheet, "task",
                    name = name, host = it.host, time_utc = it.received, result = duty.state,
                    due_utc = duty.due, done_utc = duty.done, entry = it.entry,
                }
            }
        }
        Ok(())
    }

    template!(Template for Story, "report/sections/case/steps.html");

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        page.first_lines(&self.steps, |it| {
            let (time, act) = (page.time(&it.time), it.act.label(page.lang));
            format!("{time}  {act}  {}  {}", it.host, it.details(page.lang).join(" "))
        })
    }
}
