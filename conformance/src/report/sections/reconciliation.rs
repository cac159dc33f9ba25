//! Our log beside a publisher's: the requests in both, and those that only one has.

use std::io;

pub use crate::reconcile::Comparison as Reconciliation;
use crate::reconcile::{Both, OnlyTheirs};
use crate::report::section::{End, Fact, Page, Request, Section, Sheet, entry, row, template};
use crate::wording::{Label, Lang};

impl Section for Reconciliation {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        if let Some(offset) = self.summary.clock_offset {
            row! { sheet, "clock_offset",
                observed = offset.seconds.abs(), limit = offset.uncertainty, unit = "seconds",
                result = if offset.seconds < 0.0 { "behind" } else { "ahead" },
                count = offset.requests,
            }
        }
        for OnlyTheirs { line, sender } in sheet.listed("only_in_theirs", &self.only_in_theirs)? {
            row! { sheet, "only_in_theirs",
                result = sender, time_utc = line.time, url = line.url, status = line.status,
                entry = entry(Some(&line.file), line.line), local_address = line.from_logged_address,
            }
        }
        for ours in sheet.listed("only_in_ours", &self.only_in_ours)? {
            row! { sheet, "only_in_ours",
                time_utc = ours.time, url = ours.url, status = ours.status, entry = ours.entry,
                key_id = ours.key_id; ours.connection
            }
        }
        for Both { ours, theirs } in sheet.listed("in_both", &self.in_both)? {
            row! { sheet, "in_both",
                name = ours.entry, time_utc = ours.time, until_utc = theirs.time, url = ours.url,
                status = theirs.status, entry = entry(Some(&theirs.file), theirs.line),
                key_id = ours.key_id; ours.connection
            }
        }
        Ok(())
    }

    template!(Template for Reconciliation, "report/sections/reconciliation.html");

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        let theirs = page.first_lines(&self.only_in_theirs, |OnlyTheirs { line, sender }| {
            let (time, url) = (page.time(&line.time), page.text(&line.url));
            let place = page.entry(&line.file, &line.line);
            format!("{time}  {url}  {} ({place})", sender.label(page.lang))
        });
        let ours = page.first_lines(&self.only_in_ours, |ours| {
            let label = page.t("Only in the crawler's log", "Nur im Protokoll des Crawlers");
            format!("{}  {}  {label} ({})", page.time(&ours.time), page.text(&ours.url), ours.entry)
        });
        [theirs, ours].concat()
    }

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("requests", lang.pick("The requests", "Anfragen")))
    }
}
