//! The captured pages that carried a refusal or a reservation.

use std::io;

use knigge_policy::Reason;
use serde::Serialize;

use crate::report::facts::{CapturedPage, Sighting};
use crate::report::section::{
    End, Fact, Page, Request, Section, Sheet, Table, entry, quote, row, template,
};
use crate::wording::{Label, Lang};

#[derive(Default, Serialize)]
pub struct Pages {
    /// The successes whose signals were weighed.
    pub judged: u64,
    /// Those of them with a refusal or a reservation.
    pub refused: u64,
    pub tdm_reserved: u64,
    /// Those that could not be searched in full.
    pub unread: u64,
    /// Those with a refusal, and the unread.
    #[serde(flatten)]
    pub table: Table<CapturedPage>,
}

impl Section for Pages {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        let Fact::Sighting(&Sighting { page: Some(page), .. }) = fact else { return };
        self.judged += 1;
        self.refused += u64::from(page.is_refused());
        self.tdm_reserved += u64::from(page.tdm_reserved);
        self.unread += u64::from(page.unread);
        if page.is_listed() {
            self.table.add(request.max_rows(), || page.clone());
        }
    }

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for page in sheet.listed("pages", &self.table)? {
            row! { sheet, "page",
                name = page.record_id, url = page.url, time_utc = page.time,
                result = if page.is_refused() { "refused" } else { "unread" },
                uses = page.refused_uses, tdm_reserved = page.tdm_reserved,
                not_checked = page.unread.then_some("html"),
                codes = Vec::from_iter(page.reasons.iter().map(Reason::code)),
                quotes = Vec::from_iter(page.reasons.iter().map(quote)),
                entry = entry(Some(&page.file), page.entry),
            }
        }
        Ok(())
    }

    template!(Template for Pages, "report/sections/pages.html");

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        let line = |it: &CapturedPage| format!("{}  {}", page.text(&it.url), uses(it, page.lang));
        page.first_lines(&self.table, line)
    }

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("pages", lang.pick("Refusals and reservations", "Verbote und Vorbehalte")))
    }
}

fn uses(page: &CapturedPage, lang: Lang) -> String {
    let mining =
        page.tdm_reserved.then(|| lang.pick("text and data mining", "Text und Data Mining"));
    let refused = mining.into_iter().chain(page.refused_uses.iter().map(|it| it.label(lang)));
    match page.is_refused() {
        true => format!("{}: {}", lang.pick("Refused", "Untersagt"), lang.list(refused)),
        false => lang.pick("Could not be searched in full", "Nicht vollständig prüfbar").into(),
    }
}
