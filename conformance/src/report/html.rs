//! The report as one HTML file. The templates escape every value; these helpers also disarm control
//! characters.

use std::borrow::{Borrow, Cow};
use std::collections::BTreeSet;
use std::io::{self, Write};

use askama::Template;
use knigge_policy::{Code, Reason, Source, Store, Timestamp, printable};

use super::activity::Mark;
use super::event::{Action, Event};
use super::reservations::Reservation;
use super::summary::{InForce, PromiseResult, Standing};
use super::{Report, Table};
use crate::wording;
use crate::wording::Label;
use crate::wording::{Lang, Term, pieces, say};

/// The most characters of an address or a quote that a page shows.
const MAX_SHOWN: usize = 400;

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    r: &'a Report,
    lang: Lang,
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    Page { r: report, lang: report.language }.write_into(out)?;
    writeln!(out)
}

impl Page<'_> {
    fn t(&self, english: &'static str, german: &'static str) -> &'static str {
        self.lang.pick(english, german)
    }

    /// A variant's name in the JSON, which is its class in the style sheet.
    fn key(&self, value: impl serde::Serialize) -> String {
        crate::output::cell(&value)
    }

    fn n(&self, number: impl Borrow<u64>) -> String {
        self.lang.number(*number.borrow())
    }

    /// Text that comes from a log.
    fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match text.char_indices().nth(MAX_SHOWN) {
            Some((end, _)) => format!("{}…", printable(&text[..end])).into(),
            None => printable(text),
        }
    }

    fn prose<'t>(&self, text: &'t str) -> Vec<(bool, Cow<'t, str>)> {
        pieces(text).map(|(is_code, piece)| (is_code, printable(piece))).collect()
    }

    fn day(&self, time: &Timestamp) -> String {
        self.r.calendar.day(*time)
    }

    fn clock(&self, time: &Timestamp) -> String {
        self.r.calendar.clock(*time)
    }

    fn time(&self, time: &Timestamp) -> String {
        self.r.calendar.time(*time)
    }

    /// With the date, if that is not the zone's.
    fn utc(&self, event: &Event) -> Option<String> {
        let utc = format!("{:.0}", event.time).replace('T', " ").replace('Z', "\u{a0}UTC");
        let is_same_day = event.local_time.get(..10) == utc.get(..10);
        (!self.r.calendar.is_utc()).then(|| utc[if is_same_day { 11 } else { 0 }..].to_owned())
    }

    fn title(&self) -> String {
        self.r.site.clone().unwrap_or_else(|| self.t("All sites", "Alle Websites").into())
    }

    fn period(&self) -> String {
        let (lang, calendar) = (self.lang, &self.r.calendar);
        let logged =
            self.r.period.map(|(first, last)| [first, last].map(|time| Some(calendar.day(time))));
        let bounds =
            [self.r.since, self.r.until].map(|bound| bound.map(|time| calendar.bound(time)));
        match if bounds == [None, None] { logged.unwrap_or_default() } else { bounds } {
            [Some(first), Some(last)] if first == last => first,
            [Some(first), Some(last)] => say!(lang, "{first} to {last}", "{first} bis {last}"),
            [Some(first), None] => say!(lang, "From {first}", "Ab {first}"),
            [None, Some(last)] => say!(lang, "Up to {last}", "Bis {last}"),
            [None, None] => say!(lang, "The whole log", "Gesamtes Protokoll"),
        }
    }

    fn figures(&self) -> Vec<(String, String)> {
        let Report { totals, reservations_in_period, opt_outs, .. } = self.r;
        let figures = [
            (totals.requests, "request sent|requests sent", "Anfrage gesendet|Anfragen gesendet"),
            (
                totals.pages.fetched,
                "page fetched|pages fetched",
                "Seite abgerufen|Seiten abgerufen",
            ),
            (
                totals.refusals,
                "request withheld|requests withheld",
                "Abruf unterlassen|Abrufe unterlassen",
            ),
            (
                *reservations_in_period,
                "reservation known|reservations known",
                "Vorbehalt bekannt|Vorbehalte bekannt",
            ),
            (opt_outs.count, "opt-out|opt-outs", "Widerspruch|Widersprüche"),
        ];
        let split = |text: String| {
            text.split_once(' ').map(|(number, label)| (number.into(), label.into()))
        };
        figures
            .into_iter()
            .filter_map(|(count, english, german)| split(self.lang.count(count, english, german)))
            .collect()
    }

    fn purposes(&self, profile: &InForce) -> String {
        match &*profile.purposes {
            [] => self.t("none declared", "keine angegeben").into(),
            purposes => self.lang.list(purposes.iter().map(|&purpose| purpose.label(self.lang))),
        }
    }

    /// All terms of the latest profile, and of an earlier one those that differ from it.
    fn terms<'p>(&self, profile: &'p InForce) -> Vec<&'p Term> {
        let latest =
            self.r.profiles.listed.first().filter(|latest| latest.sha256 != profile.sha256);
        profile
            .terms
            .iter()
            .filter(|term| latest.is_none_or(|latest| !latest.terms.contains(term)))
            .collect()
    }

    /// Broken promises come first.
    fn tested(&self) -> Vec<&PromiseResult> {
        let mut tested: Vec<_> =
            self.r.promises.iter().filter(|row| row.result != Standing::NoOccasion).collect();
        tested.sort_by_key(|row| row.result);
        tested
    }

    fn untested(&self) -> Vec<&PromiseResult> {
        self.r.promises.iter().filter(|row| row.result == Standing::NoOccasion).collect()
    }

    fn limit(&self, row: &PromiseResult) -> String {
        row.limit.map(|limit| row.promise.limit_text(self.lang, limit)).unwrap_or_default()
    }

    fn worst(&self, row: &PromiseResult) -> String {
        match row.worst.filter(|_| !row.promise.is_rule()) {
            Some(worst) => row.promise.observed_text(self.lang, worst, row.limit),
            None if row.breaches == 0 => self.t("no exception", "keine Ausnahme").into(),
            None => self.lang.count(row.breaches, "exception|exceptions", "Ausnahme|Ausnahmen"),
        }
    }

    fn marks(&self) -> BTreeSet<Mark> {
        self.r.charts.iter().flat_map(|chart| &chart.marks).map(|mark| mark.0).collect()
    }

    fn uses(&self, row: &Reservation) -> String {
        self.lang.list(row.uses.iter().map(|reserved| reserved.label(self.lang)))
    }

    fn reason(&self, code: impl Borrow<Code>) -> &'static str {
        wording::reason(self.lang, *code.borrow())
    }

    /// "robots.txt, line 3".
    fn place(&self, reason: &Reason) -> String {
        let (lang, source) =
            (self.lang, reason.source().map_or("", |source| source.label(self.lang)));
        reason.line().map_or(source.into(), |line| {
            say!(lang, "{source}, line {line}", "{source}, Zeile {line}")
        })
    }

    /// The bar of a count among the refusals, out of 100.
    fn share(&self, count: &u64) -> u64 {
        (count * 100).div_ceil(self.r.refusals.first().map_or(1, |most| most.count))
    }

    /// The reasons that say more than the other columns do, and whether the quote of each adds
    /// anything.
    fn telling<'e>(&self, event: &'e Event) -> Vec<(&'e Reason, bool)> {
        let is_implied =
            |reason: &&Reason| matches!(reason.code(), Code::ControlFile | Code::Fetched);
        let mut telling: Vec<_> =
            event.reasons.iter().filter(|reason| !is_implied(reason)).collect();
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

    /// Whether a reservation's quote needs its sentence to be understood.
    fn is_obscure(&self, reason: &Reason) -> bool {
        !matches!(
            reason.code(),
            Code::TdmReserved | Code::ContentSignalNo | Code::ContentUsageNo | Code::Noai
        )
    }

    /// How old our copies were, and what was not checked.
    fn footnote(&self, event: &Event) -> String {
        let lang = self.lang;
        let age = |file: &str, copy: Option<Timestamp>| {
            let age = lang.span(std::time::Duration::from_secs(event.time.since(copy?).as_secs()));
            Some(say!(lang, "{file} checked {age} earlier", "{file} {age} zuvor geprüft"))
        };
        let name = |source: &Source| match source {
            Source::Header => self.t("headers", "Header"),
            Source::Html => self.t("tags in the page", "Tags in der Seite"),
            other => other.label(lang),
        };
        let unchecked = lang.list(event.not_checked.iter().map(name));
        let unchecked = (!unchecked.is_empty())
            .then(|| say!(lang, "not checked: {unchecked}", "nicht geprüft: {unchecked}"));
        let entry = event.entry;
        let entry = say!(lang, "log entry {entry}", "Eintrag {entry}");
        let parts = [
            age("robots.txt", event.robots_copy),
            age("tdmrep.json", event.tdmrep_copy),
            unchecked,
            Some(entry),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn is_ordinary(&self, event: &Event) -> bool {
        event.action == Action::Request
    }

    fn stored(&self, store: &Store) -> &'static str {
        store.label(self.lang)
    }

    fn lines<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        // As in robots.txt, a CR alone ends a line too.
        let lines = text.lines().flat_map(|line| line.split('\r'));
        lines.map(|line| printable(&line.replace('\t', "    ")).into_owned().into()).collect()
    }

    /// What to say under a table that is not complete.
    fn omitted<T>(&self, table: &Table<T>) -> Option<String> {
        let (lang, listed, count) =
            (self.lang, self.n(table.listed.len() as u64), self.n(table.count));
        (table.count > table.listed.len() as u64).then(|| {
            say!(
                lang,
                "Listed here: {listed} of {count}. A report on one site (--site) or a shorter period lists more, and so does CSV with --all.",
                "Hier aufgeführt: {listed} von {count}. Mehr zeigt ein Bericht zu einer Website (--site) oder einem kürzeren Zeitraum oder die CSV-Fassung mit --all."
            )
        })
    }
}
