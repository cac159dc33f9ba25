//! Every request and refusal, in the order of time.

use std::io;

use knigge_policy::{Code, Reason, Source, Timestamp};
use serde::Serialize;

use crate::report::facts::{Action, Event, Fact};
use crate::report::section::{
    End, Page, Request, Section, Sheet, Table, entry, quote, row, template,
};
use crate::wording::{self, Label, Lang, say};

#[derive(Default, Serialize)]
pub struct Events(pub Table<Event>);

impl Events {
    /// The sort is stable, so a chain's events of one instant stay in their order.
    fn keep_earliest(&mut self, request: &Request) {
        self.0.listed.sort_by_key(|event| event.time);
        self.0.listed.truncate(request.max_events());
    }

    /// Whether a line would give the reasons of the line above, word for word.
    fn repeats(&self, index: usize) -> bool {
        let [.., above, event] = &self.0.listed[..=index] else { return false };
        let reasons = telling(event);
        above.host == event.host && !reasons.is_empty() && reasons == telling(above)
    }
}

impl Section for Events {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        let Fact::Event(event) = fact else { return };
        self.0.count += 1;
        self.0.listed.push(event.clone());
        // Cutting only at twice the limit bounds the memory without a sort at every event.
        if self.0.listed.len() / 2 > request.max_events() {
            self.keep_earliest(request);
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        self.keep_earliest(end.request);
        if end.request.is_overview() && self.0.count > self.0.listed.len() as u64 {
            self.0.listed.clear();
        }
        for event in &mut self.0.listed {
            event.local_time = end.request.calendar.local(event.time);
        }
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let lang = sheet.lang;
        for event in sheet.listed("events", &self.0)? {
            let codes = || event.reasons.iter().map(Reason::code);
            let sentences =
                codes().map(|code| wording::reason(lang, code)).chain(event.note.as_deref());
            row! { sheet, "event",
                name = event.action, time_utc = event.time, host = event.host, url = event.url,
                status = event.status, fetched = event.fetched, stored = event.stored,
                indexed = event.indexed, earlier_copy = event.stored.and(Some(event.earlier_copy)),
                tdm_reserved = event.tdm_reserved, uses = event.refused_uses,
                codes = Vec::from_iter(codes()), text = Vec::from_iter(sentences),
                quotes = Vec::from_iter(event.reasons.iter().map(quote)),
                robots_copy_utc = event.robots_copy,
                basis = Vec::from_iter(codes().map(|code| wording::basis(lang, code.basis()))),
                tdmrep_copy_utc = event.tdmrep_copy,
                law = codes().find_map(|code| wording::law(lang, code)),
                until_utc = event.reasons.iter().filter_map(Reason::until).max(),
                not_checked = event.not_checked, breaches = event.breaches,
                entry = entry(event.file.as_deref(), event.entry), key_id = event.key_id;
                event.connection
            }
        }
        Ok(())
    }

    template!(Template for Events, "report/sections/events.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("events", lang.pick("Every request", "Alle Anfragen")))
    }
}

/// With the date, if that is not the zone's.
fn utc(page: &Page<'_>, event: &Event) -> Option<String> {
    let utc = format!("{:.0}", event.time).replace('T', " ").replace('Z', "\u{a0}UTC");
    let is_same_day = event.local_time.get(..10) == utc.get(..10);
    (!page.calendar.is_utc()).then(|| utc[if is_same_day { 11 } else { 0 }..].to_owned())
}

/// The reasons that say more than the other columns do, and whether the quote of each adds
/// anything.
fn telling(event: &Event) -> Vec<(&Reason, bool)> {
    let is_implied = |reason: &&Reason| matches!(reason.code(), Code::ControlFile | Code::Fetched);
    let mut telling: Vec<_> = event.reasons.iter().filter(|reason| !is_implied(reason)).collect();
    if telling.is_empty() {
        telling.extend(&event.reasons);
    }
    let status = event.status.map(|status| format!("status {status}"));
    let is_new = |index: usize, quote| {
        quote != status.as_deref()
            && telling.get(index + 1).is_none_or(|next| next.quote() != quote)
    };
    telling
        .iter()
        .enumerate()
        .map(|(index, reason)| (*reason, is_new(index, reason.quote())))
        .collect()
}

/// How old our copies were, what was not checked, and how the request was sent.
fn footnote(page: &Page<'_>, event: &Event) -> String {
    let lang = page.lang;
    let age = |file: &str, copy: Option<Timestamp>| {
        let age = lang.span(std::time::Duration::from_secs(event.time.since(copy?).as_secs()));
        Some(say!(lang, "{file} checked {age} earlier", "{file} {age} zuvor geprüft"))
    };
    let name = |source: &Source| match source {
        Source::Header => page.t("headers", "Header"),
        Source::Html => page.t("tags in the page", "Tags in der Seite"),
        other => other.label(lang),
    };
    let unchecked = lang.list(event.not_checked.iter().map(name));
    let unchecked = (!unchecked.is_empty())
        .then(|| say!(lang, "not checked: {unchecked}", "nicht geprüft: {unchecked}"));
    let entry = event.entry;
    let entry = match &event.file {
        Some(file) => page.entry(file, &entry),
        None => say!(lang, "log entry {entry}", "Eintrag {entry}"),
    };
    let parts = [
        age("robots.txt", event.robots_copy),
        age("tdmrep.json", event.tdmrep_copy),
        unchecked,
        page.sent(event.connection, event.key_id.as_deref()),
        Some(entry),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
