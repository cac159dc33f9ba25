//! The report as one HTML file: its frame and its first page.

use std::io::{self, Write};

use askama::Template;

use super::page::Page;
use super::section::Section;
use super::sections::Sections;
use super::{Report, Subject};
use crate::wording::{Label, Lang, say};

#[derive(Template)]
#[template(path = "report/page.html")]
struct Document<'a> {
    r: &'a Report,
    page: Page<'a>,
    lang: Lang,
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let lang = report.language;
    Document { r: report, page: report.page(), lang }.write_into(out)?;
    writeln!(out)
}

impl Document<'_> {
    fn kicker(&self) -> &'static str {
        match self.r.subject {
            Subject::Reconciliation => {
                self.lang.pick("Comparison of logs", "Abgleich der Protokolle")
            }
            Subject::Case => self.lang.pick("Report on a case", "Bericht zu einem Vorgang"),
            _ => self.lang.pick("Crawl report", "Prüfbericht"),
        }
    }

    /// The attribute that leads to a section. A brief report has none to lead to.
    fn link(&self, id: &'static str) -> String {
        if self.r.left_out.is_some() { String::new() } else { format!(" href=\"#{id}\"") }
    }

    /// As the content of a string in the style sheet, where an entity would not be read.
    fn footer(&self) -> String {
        let text = [self.kicker().into(), self.title(), self.period()].join(" · ");
        let escaped = |it| match it {
            '"' | '\'' | '\\' | '&' | '<' | '>' => format!("\\{:x} ", u32::from(it)),
            _ => it.into(),
        };
        text.chars().map(escaped).collect()
    }

    fn title(&self) -> String {
        if self.r.subject == Subject::Case {
            return self.page.text(&self.r.sections.case.id).into();
        }
        self.r.site.clone().unwrap_or_else(|| self.lang.pick("All sites", "Alle Websites").into())
    }

    fn period(&self) -> String {
        let (lang, calendar) = (self.lang, &self.r.calendar);
        if let Some((received, due)) = self.r.sections.case.received.zip(self.r.sections.case.due) {
            let (received, due) = (calendar.day(received), calendar.day(due));
            return say!(lang, "Received {received}, due {due}", "Eingang {received}, Frist {due}");
        }
        let logged =
            self.r.period.map(|(first, last)| [first, last].map(|time| Some(calendar.day(time))));
        let bounds =
            [self.r.since, self.r.until].map(|bound| bound.map(|time| calendar.bound(time)));
        match if bounds == [None, None] { logged.unwrap_or_default() } else { bounds } {
            [Some(first), Some(last)] if first == last => first,
            [Some(first), Some(last)] => say!(lang, "{first} to {last}", "{first} bis {last}"),
            [Some(first), None] => say!(lang, "From {first}", "Ab {first}"),
            [None, Some(last)] => say!(lang, "Up to {last}", "Bis {last}"),
            [None, None] if !self.page.is_own => say!(lang, "No requests", "Keine Anfragen"),
            [None, None] => say!(lang, "The whole log", "Gesamtes Protokoll"),
        }
    }

    fn figures(&self) -> Vec<(String, String)> {
        let Sections { totals, reservations, opt_outs, hosts, pages, .. } = &self.r.sections;
        let (compared, fetched) = (&self.r.sections.reconciliation, totals.pages.fetched);
        let sent =
            (totals.requests, "request sent|requests sent", "Anfrage gesendet|Anfragen gesendet");
        let fetched =
            (fetched, "fetch of a page|fetches of pages", "Abruf einer Seite|Abrufe von Seiten");
        let (distinct, erased) = (totals.distinct_pages, self.r.sections.log.erased);
        let held = distinct.held_full + distinct.held_metadata;
        #[rustfmt::skip]
        let mut figures = match self.r.subject {
            Subject::OwnLog => vec![
                sent,
                (distinct.fetched, "page fetched|distinct pages fetched",
                    "Seite abgerufen|verschiedene Seiten abgerufen"),
                (held, "page held at the end|pages held at the end",
                    "Seite am Ende gespeichert|Seiten am Ende gespeichert"),
                (totals.refusals, "request withheld|requests withheld",
                    "Abruf unterlassen|Abrufe unterlassen"),
                (reservations.in_period, "reservation known|reservations known",
                    "Vorbehalt bekannt|Vorbehalte bekannt"),
                (opt_outs.0.count, "opt-out|opt-outs", "Widerspruch|Widersprüche"),
            ],
            Subject::Case => Vec::new(),
            Subject::Inspection => vec![
                sent,
                fetched,
                (hosts.table.count, "host|hosts", "Host|Hosts"),
                (totals.breaches, "breach|breaches", "Verstoß|Verstöße"),
            ],
            Subject::Reconciliation => vec![
                (compared.in_both.count, "in both logs", "in beiden Protokollen"),
                (compared.only_in_theirs.count, "only in the site's log",
                    "nur im Protokoll der Website"),
                (compared.only_in_ours.count, "only in the crawler's log",
                    "nur im Protokoll des Crawlers"),
            ],
        };
        figures.extend(pages.is_on.then_some((
            pages.refused,
            "page with a refusal or reservation|pages with a refusal or reservation",
            "Seite mit Vorbehalt oder Verbot|Seiten mit Vorbehalt oder Verbot",
        )));
        let split = |text: String| {
            text.split_once(' ').map(|(number, label)| (number.into(), label.into()))
        };
        let is_partial = self.page.is_own && erased > 0;
        figures.extend(is_partial.then_some((
            erased,
            "log entry erased|log entries erased",
            "Eintrag gelöscht|Einträge gelöscht",
        )));
        let mut figures: Vec<(String, String)> = figures
            .into_iter()
            .filter_map(|(count, english, german)| split(self.lang.count(count, english, german)))
            .collect();
        // Erased entries may have recorded more requests, fetches, refusals and reservations.
        for index in [0, 1, 3, 4].into_iter().filter(|_| is_partial) {
            let number = &mut figures[index].0;
            *number = if number == "0" { "?".into() } else { format!("{number}+") };
        }
        figures
    }
}
