//! The settings that were weaker than promised elsewhere, which stand on the first page.

use std::collections::BTreeSet;
use std::io;

use knigge_policy::{Timestamp, printable};
use serde::Serialize;

use crate::report::calendar::Calendar;
use crate::report::section::{End, Fact, Page, Request, Section, Sheet, Table, row};
use crate::verify::{InForce, Promised, Weaker};
use crate::wording::{self, Lang, say};

/// How many periods or hosts a row names.
const NAMED: usize = 2;

#[derive(Default, Serialize)]
pub struct Settings {
    pub promised: Option<Promised>,
    /// The changes of the profile within the period.
    pub changes: Table<Timestamp>,
    pub weaker: Table<Row>,
    /// How many keys were weaker.
    #[serde(skip)]
    pub keys: u64,
    /// Those that bear on the finding: with a published profile, only what is weaker than that.
    #[serde(skip)]
    pub lowered: BTreeSet<&'static str>,
    /// Whether any is weaker than its preset.
    #[serde(skip)]
    pub departs_from_preset: bool,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub facts: Weaker,
    pub label: &'static str,
    pub value_text: String,
    /// Each stricter value, with whose it is.
    pub stricter_text: Vec<String>,
    pub when_text: String,
}

impl Row {
    #[rustfmt::skip]
    fn new(facts: &Weaker, calendar: &Calendar) -> Self {
        let (lang, Weaker { key, value, extends, preset, earlier, promised, .. }) =
            (calendar.lang, facts);
        let whose = [
            (promised, say!(lang, "promised", "zugesagt")),
            (preset, say!(lang, "preset {extends}", "Vorlage {extends}")),
            (earlier, say!(lang, "earlier", "früher")),
        ];
        let stricter = Vec::from_iter(whose.iter().filter_map(|it| Some((it.0.as_ref()?, &it.1))));
        let stricter_text = stricter.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let whose = Vec::from_iter(same.iter().map(|it| &**it.1)).join(", ");
            format!("{} ({whose})", wording::level(lang, key, same[0].0, value))
        });
        let period = |InForce { from, until }: &InForce| {
            let [from, until] = [from, until].map(|time| calendar.time(*time));
            say!(lang, "{from} to {until}", "{from} bis {until}")
        };
        let mut when_text = some(lang, facts.periods.listed.iter().map(period), facts.periods.count);
        if facts.hosts.count > 0 {
            let hosts = facts.hosts.listed.iter().map(|host| printable(host).into_owned());
            let hosts = some(lang, hosts, facts.hosts.count);
            when_text += &say!(lang, ", for {hosts}", ", für {hosts}");
        }
        Self {
            label: wording::setting(lang, key),
            value_text: wording::level(lang, key, value, stricter.first().map_or(value, |it| it.0)),
            stricter_text: stricter_text.collect(),
            when_text,
            facts: facts.clone(),
        }
    }

    fn sentence(&self, lang: Lang) -> String {
        let Self { label, value_text: value, when_text: when, .. } = self;
        let stricter = self.stricter_text.join("; ");
        say!(
            lang,
            "{label}: {value}, instead of {stricter}. In force: {when}.",
            "{label}: {value} statt {stricter}. Geltung: {when}."
        )
    }
}

fn some(lang: Lang, items: impl Iterator<Item = String>, count: u64) -> String {
    let mut named = Vec::from_iter(items.take(NAMED));
    if let more @ 1.. = count - named.len() as u64 {
        let more = lang.number(more);
        named.push(say!(lang, "{more} more", "{more} weitere"));
    }
    lang.list(named)
}

impl Section for Settings {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let (settings, request) = (&end.audit.settings, end.request);
        let (rows, changes) = (&settings.weaker.listed, settings.changes.iter().copied());
        let changes = changes.filter(|at| request.filter.overlaps(*at, *at)).collect();
        let listed = rows.iter().map(|row| Row::new(row, &request.calendar)).collect();
        *self = Self {
            promised: settings.promised.clone(),
            changes: Table::new(changes, request.max_rows()),
            weaker: Table::first_of(settings.weaker.count, listed),
            keys: BTreeSet::from_iter(rows.iter().map(|row| row.key)).len() as u64,
            lowered: (rows.iter())
                .filter(|row| settings.promised.is_none() || row.promised.is_some())
                .map(|row| row.key)
                .collect(),
            departs_from_preset: rows.iter().any(|row| row.preset.is_some()),
        };
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        if let Some(promised) = &self.promised {
            row!(sheet, "promised", name = promised.name, quotes = promised.sha256);
        }
        for change in sheet.listed("profile_changes", &self.changes)? {
            row!(sheet, "profile_change", time_utc = change);
        }
        for row in sheet.listed("weaker", &self.weaker)? {
            let (facts, text) = (&row.facts, row.sentence(sheet.lang));
            for period in &facts.periods.listed {
                row! { sheet, "weaker",
                    name = facts.key, observed = facts.value, host = facts.hosts.listed,
                    limit = [&facts.promised, &facts.preset, &facts.earlier].into_iter().flatten().next(),
                    time_utc = period.from, until_utc = period.until, text = text,
                }
            }
        }
        Ok(())
    }

    /// The first page shows them.
    fn html(&self, _: &Page<'_>) -> askama::Result<String> {
        Ok(String::new())
    }

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        let (lang, weaker) = (page.lang, page.t("Weaker", "Schwächer"));
        let mut lines = Vec::from_iter(
            self.weaker.listed.iter().map(|it| format!("{weaker}: {}", it.sentence(lang))),
        );
        if let more @ 1.. = self.weaker.count - lines.len() as u64 {
            lines.push(say!(lang, "… and {more} more", "… und {more} weitere"));
        }
        lines
    }
}
