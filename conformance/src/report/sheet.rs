//! The one table of the CSV. The first column says what a row is about, and a row fills the columns
//! that fit it.

use std::io::{self, Write};

use knigge_policy::Reason;

use super::calendar::Calendar;
use super::page::Page;
use crate::output::{Table, cell, inert};
use crate::promises::Amount;
use crate::wording::Lang;

#[rustfmt::skip]
const COLUMNS: [&str; 37] = [
    "section", "name", "result", "time_utc", "time_local", "host", "url", "status", "fetched",
    "stored", "earlier_copy", "indexed", "tdm_reserved", "uses", "codes", "text", "quotes", "basis",
    "robots_copy_utc", "tdmrep_copy_utc", "not_checked", "breaches", "limit", "observed", "unit",
    "count", "last_absent_utc", "last_present_utc", "until_utc", "due_utc", "done_utc", "entry",
    "law", "local_address", "peer_address", "proxied", "key_id",
];

pub struct Sheet<'a> {
    pub lang: Lang,
    calendar: &'a Calendar,
    out: csv::Writer<&'a mut dyn Write>,
}

/// Writes a row from its section and the columns that it fills. In braces, rustfmt leaves several
/// columns on a line. A request's connection goes last, after a semicolon.
macro_rules! row {
    ($sheet:expr, $section:literal $(, $column:ident = $value:expr)*; $connection:expr) => {
        row!($sheet, $section $(, $column = $value)*,
            local_address = $connection.map(|it| it.local()),
            peer_address = $connection.map(|it| it.peer()),
            proxied = $connection.map(|it| it.is_proxied()))
    };
    ($sheet:expr, $section:literal $(, $column:ident = $value:expr)* $(,)?) => {
        $sheet.row($section, &[$((stringify!($column), $crate::output::cell(&$value))),*])?
    };
}
pub(super) use row;

impl<'a> Sheet<'a> {
    pub fn new(calendar: &'a Calendar, out: &'a mut dyn Write) -> io::Result<Self> {
        // Without a byte order mark, Excel misreads umlauts.
        out.write_all("\u{feff}".as_bytes())?;
        let mut sheet = Self { lang: calendar.lang, calendar, out: csv::Writer::from_writer(out) };
        sheet.record(COLUMNS)?;
        Ok(sheet)
    }

    /// For the texts that the HTML has too.
    pub fn page(&self) -> Page<'a> {
        Page { lang: self.lang, calendar: self.calendar, is_own: false }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn record(&mut self, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
        self.out.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn row(&mut self, section: &str, cells: &[(&str, String)]) -> io::Result<()> {
        debug_assert!(cells.iter().all(|cell| COLUMNS.contains(&cell.0)), "{cells:?}");
        let get = |column: &str| {
            cells.iter().find(|cell| cell.0 == column).map(|cell| &*cell.1).unwrap_or_default()
        };
        let local =
            get("time_utc").parse().map(|time| self.calendar.local(time)).unwrap_or_default();
        self.record(COLUMNS.map(|column| match column {
            "section" => section.into(),
            "time_local" => local.clone(),
            _ => inert(get(column)),
        }))
    }

    /// The rows of a table, after a row that says how many are left out, if any are.
    pub fn listed<'t, T>(&mut self, name: &str, table: &'t Table<T>) -> io::Result<&'t [T]> {
        if let omitted @ 1.. = table.count - table.listed.len() as u64 {
            row!(self, "omitted", name = name, count = omitted);
        }
        Ok(&table.listed)
    }
}

pub fn quote(reason: &Reason) -> Option<String> {
    let line = reason.line().map(|line| format!(":{line}")).unwrap_or_default();
    let overruled = if reason.is_overruled() { " (overruled)" } else { "" };
    Some(format!("{}{line}{overruled}: {}", cell(&reason.source()?), reason.quote()?))
}

/// The number of a log's entry, or "access.log:12".
pub fn entry(file: Option<&str>, entry: u64) -> String {
    file.map_or_else(|| entry.to_string(), |file| format!("{file}:{entry}"))
}

pub fn number(amount: Amount) -> String {
    match amount {
        Amount::Time(time) => time.as_secs_f64().to_string(),
        Amount::Count(number) | Amount::Bytes(number) => number.to_string(),
    }
}

pub fn unit(amount: Amount) -> &'static str {
    match amount {
        Amount::Time(_) => "seconds",
        Amount::Count(_) => "count",
        Amount::Bytes(_) => "bytes",
    }
}
