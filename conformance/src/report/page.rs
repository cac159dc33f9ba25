//! What every template can call. The templates escape every value; these helpers also disarm
//! control characters.

use std::borrow::{Borrow, Cow};

use knigge_policy::profile::Terms;
use knigge_policy::{Basis, Code, Connection, Reason, Source, Timestamp, printable};

use super::calendar::Calendar;
use crate::output::Table;
use crate::wording::{self, Label, Lang, pieces, say};

/// The most characters of an address or a quote that a page shows.
const MAX_SHOWN: usize = 400;
const MAX_PATH: usize = 40;
const MAX_LINES: usize = 10;

pub struct Page<'a> {
    pub lang: Lang,
    pub calendar: &'a Calendar,
    /// Whether the facts come from the crawler's own log.
    pub is_own: bool,
}

impl Page<'_> {
    pub fn t(&self, english: &'static str, german: &'static str) -> &'static str {
        self.lang.pick(english, german)
    }

    /// A variant's name in the JSON, which is its class in the style sheet.
    pub fn key(&self, value: impl serde::Serialize) -> String {
        crate::output::cell(&value)
    }

    pub fn n(&self, number: impl Borrow<u64>) -> String {
        self.lang.number(*number.borrow())
    }

    /// Text that comes from a log.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match text.char_indices().nth(MAX_SHOWN) {
            Some((end, _)) => format!("{}…", printable(&text[..end])).into(),
            None => printable(text),
        }
    }

    pub fn prose<'t>(&self, text: &'t str) -> Vec<(bool, Cow<'t, str>)> {
        pieces(text).map(|(is_code, piece)| (is_code, printable(piece))).collect()
    }

    /// The addresses of a request, and the start of the id of the key that signed it.
    pub fn sent(
        &self,
        connection: impl Borrow<Option<Connection>>,
        key_id: Option<&str>,
    ) -> Option<String> {
        let ends = connection.borrow().map(|it| match (it.local(), it.peer(), it.is_proxied()) {
            (local, peer, false) => {
                say!(self.lang, "from {local} to {peer}", "von {local} an {peer}")
            }
            (local, peer, true) => {
                say!(
                    self.lang,
                    "from {local} through proxy {peer}",
                    "von {local} über Proxy {peer}"
                )
            }
        });
        let key = key_id.map(|id| format!("{:.8}…", printable(id)));
        let key =
            key.map(|id| say!(self.lang, "signed with key {id}", "signiert mit Schlüssel {id}"));
        Some(Vec::from_iter(ends.into_iter().chain(key)).join(" · ")).filter(|it| !it.is_empty())
    }

    pub fn day(&self, time: &Timestamp) -> String {
        self.calendar.day(*time)
    }

    pub fn clock(&self, time: &Timestamp) -> String {
        self.calendar.clock(*time)
    }

    pub fn time(&self, time: &Timestamp) -> String {
        self.calendar.time(*time)
    }

    pub fn reason(&self, code: impl Borrow<Code>) -> &'static str {
        wording::reason(self.lang, *code.borrow())
    }

    /// Without the profile's key, which CSV and JSON give.
    pub fn basis(&self, basis: impl Borrow<Basis>) -> String {
        match *basis.borrow() {
            Basis::Promise(_) => say!(self.lang, "Operator's promise", "Zusage des Betreibers"),
            basis => wording::basis(self.lang, basis),
        }
    }

    /// What a reason quotes, unless that is only the name of a profile's key.
    pub fn quote<'r>(&self, reason: &'r Reason) -> Option<&'r str> {
        let is_key = |quote: &str| Terms::keys().any(|key| key == quote);
        reason.quote().filter(|quote| reason.source() != Some(Source::Profile) || !is_key(quote))
    }

    /// "robots.txt, line 3".
    pub fn place(&self, reason: &Reason) -> String {
        let (lang, source) =
            (self.lang, reason.source().map_or("", |source| source.label(self.lang)));
        reason.line().map_or(source.into(), |line| {
            say!(lang, "{source}, line {line}", "{source}, Zeile {line}")
        })
    }

    /// "access.log:12". A long path stands in full only in the list of files.
    pub fn entry(&self, file: &str, entry: &u64) -> String {
        let name = file.rsplit(['/', '\\']).next().filter(|_| file.len() > MAX_PATH);
        format!("{}:{entry}", self.text(name.unwrap_or(file)))
    }

    /// As much of a table as a terminal should show.
    pub fn first_lines<T>(&self, table: &Table<T>, line: impl Fn(&T) -> String) -> Vec<String> {
        let mut lines = Vec::from_iter(table.listed.iter().take(MAX_LINES).map(line));
        let more = Some(table.count - lines.len() as u64).filter(|more| *more > 0);
        let more = more.map(|more| self.n(more));
        lines.extend(more.map(|more| say!(self.lang, "… and {more} more", "… und {more} weitere")));
        lines
    }

    /// What to say under a table that is not complete.
    pub fn omitted<T>(&self, table: &Table<T>) -> Option<String> {
        let (lang, listed, count) =
            (self.lang, self.n(table.listed.len() as u64), self.n(table.count));
        (table.count > table.listed.len() as u64).then(|| {
            if !self.is_own {
                return say!(
                    lang,
                    "Listed here: {listed} of {count}. CSV or JSON with --all lists more.",
                    "Hier aufgeführt: {listed} von {count}. Mehr zeigt CSV oder JSON mit --all."
                );
            }
            say!(
                lang,
                "Listed here: {listed} of {count}. A report on one site (--site) or a shorter \
                 period lists more, and so does CSV with --all.",
                "Hier aufgeführt: {listed} von {count}. Mehr zeigt ein Bericht zu einer Website \
                 (--site) oder einem kürzeren Zeitraum oder die CSV-Fassung mit --all."
            )
        })
    }
}
