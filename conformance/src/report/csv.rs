//! The report as one table. The first column says what a row is about, and a row fills the columns
//! that fit it.

use std::io::{self, Write};

use knigge_policy::Reason;

use super::event::{Event, Totals};
use super::{Report, Table};
use crate::output::{cell, inert};
use crate::verify::Amount;
use crate::wording;
use crate::wording::Label;

#[rustfmt::skip]
const COLUMNS: [&str; 33] = [
    "section", "name", "result", "time_utc", "time_local", "host", "url", "status", "fetched", "stored", "earlier_copy",
    "indexed", "tdm_reserved", "uses", "codes", "text", "quotes", "basis", "robots_copy_utc", "tdmrep_copy_utc",
    "not_checked", "breaches", "limit", "observed", "unit", "count", "last_absent_utc", "last_present_utc", "until_utc",
    "due_utc", "done_utc", "entry", "law",
];

struct Sheet<'a, W: Write> {
    report: &'a Report,
    out: csv::Writer<W>,
}

/// Writes a row from its section and the columns that it fills.
macro_rules! row {
    ($sheet:expr, $section:literal $(, $column:ident = $value:expr)* $(,)?) => {
        $sheet.row($section, &[$((stringify!($column), cell(&$value))),*])?
    };
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    // Without a byte order mark, Excel misreads umlauts.
    out.write_all("\u{feff}".as_bytes())?;
    let mut sheet = Sheet { report, out: csv::Writer::from_writer(out) };
    sheet.record(COLUMNS)?;
    sheet.first_page()?;
    sheet.conduct()?;
    sheet.signals()?;
    for event in sheet.listed("events", &report.events)? {
        sheet.event(event)?;
    }
    sheet.out.flush()
}

impl<W: Write> Sheet<'_, W> {
    fn record(&mut self, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
        self.out.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    fn row(&mut self, section: &str, cells: &[(&str, String)]) -> io::Result<()> {
        debug_assert!(cells.iter().all(|cell| COLUMNS.contains(&cell.0)), "{cells:?}");
        let get = |column: &str| {
            cells.iter().find(|cell| cell.0 == column).map(|cell| &*cell.1).unwrap_or_default()
        };
        let local = get("time_utc")
            .parse()
            .map(|time| self.report.calendar.local(time))
            .unwrap_or_default();
        self.record(COLUMNS.map(|column| match column {
            "section" => section.into(),
            "time_local" => local.clone(),
            _ => inert(get(column)),
        }))
    }

    /// The rows of a table, after a row that says how many are left out, if any are.
    fn listed<'t, T>(&mut self, name: &str, table: &'t Table<T>) -> io::Result<&'t [T]> {
        if let omitted @ 1.. = table.count - table.listed.len() as u64 {
            row!(self, "omitted", name = name, count = omitted);
        }
        Ok(&table.listed)
    }

    #[rustfmt::skip]
    fn first_page(&mut self) -> io::Result<()> {
        let Report { finding, log, .. } = self.report;
        let report = self.report;
        row!(self, "finding", result = finding.result, text = format!("{}. {}", finding.headline, finding.grounds.join(" ")));
        for fact in &finding.facts {
            row!(self, "fact", text = fact);
        }
        for note in &report.attention {
            row!(self, "attention", name = note.see, result = note.urgent.then_some("urgent"), text = note.text);
        }
        row!(self, "format", count = report.format);
        row!(self, "selection", name = report.timezone, host = report.site, time_utc = report.since, until_utc = report.until);
        let (first, last) = report.period.unzip();
        row!(self, "period", time_utc = first, until_utc = last);
        row!(self, "log", result = if log.intact { "intact" } else { "damaged" }, count = log.entries,
            name = if log.complete { "complete" } else { "extract" }, time_utc = log.first_entry, until_utc = log.signed,
            quotes = log.checkpoint);
        row!(self, "key", result = if log.key_confirmed { "confirmed" } else { "unconfirmed" }, quotes = log.public_key);
        row!(self, "erased", count = log.erased);
        for fault in self.listed("faults", &log.faults)? {
            row!(self, "fault", text = fault);
        }
        for fault in self.listed("back_dated", &log.back_dated)? {
            row!(self, "back_dated", text = fault);
        }
        for upkeep in self.listed("upkeep", &log.upkeep)? {
            row!(self, "upkeep", time_utc = upkeep.upkeep.at, text = upkeep.text);
        }
        for difference in self.listed("replay_differences", &log.replay_differences)? {
            row!(self, "replay_difference", text = difference);
        }
        for profile in self.listed("profiles", &report.profiles)? {
            row!(self, "profile", name = profile.extends, time_utc = profile.first, until_utc = profile.last,
                uses = profile.purposes, text = [&profile.user_agent, &profile.operator], quotes = profile.sha256);
            for term in &profile.terms {
                row!(self, "term", name = term.label, text = term.text.replace('`', ""), quotes = profile.sha256);
            }
        }
        self.totals(None, &report.totals)
    }

    #[rustfmt::skip]
    fn conduct(&mut self) -> io::Result<()> {
        let (report, lang) = (self.report, self.report.language);
        for row in &report.promises {
            row!(self, "promise", name = row.promise, result = row.result, text = row.title, basis = row.basis,
                limit = row.limit.map(number), observed = row.worst.map(number), unit = row.limit.map(unit),
                count = row.checked, breaches = row.breaches);
        }
        for breach in self.listed("breaches", &report.breaches)? {
            row!(self, "breach", name = breach.promise, text = breach.promise.label(lang), time_utc = breach.time,
                host = breach.host, url = breach.url, limit = number(breach.limit), observed = number(breach.observed),
                unit = unit(breach.limit), entry = breach.entry);
        }
        for refusals in &report.refusals {
            row!(self, "refusals", codes = refusals.code, text = wording::reason(lang, refusals.code), count = refusals.count);
        }
        for pause in self.listed("pauses", &report.pauses)? {
            row!(self, "pause", host = pause.host, time_utc = pause.from, until_utc = pause.until,
                codes = pause.reason.code(), text = wording::reason(lang, pause.reason.code()), quotes = quote(&pause.reason));
        }
        for opt_out in self.listed("opt_outs", &report.opt_outs)? {
            let (host, scope) = (&opt_out.host, opt_out.subdomains.then_some("with subdomains"));
            row!(self, "opt_out", name = "delist", host = host, text = scope, time_utc = opt_out.received, due_utc = opt_out.delist_by);
            for (name, duty) in [("erase_content", &opt_out.content), ("erase_log", &opt_out.log)] {
                row!(self, "opt_out", name = name, host = host, text = scope, time_utc = opt_out.received,
                    result = duty.state, due_utc = duty.due, done_utc = duty.done);
            }
        }
        self.listed("hosts", &report.hosts)?.iter().try_for_each(|host| self.totals(Some(&host.host), &host.totals))
    }

    #[rustfmt::skip]
    fn signals(&mut self) -> io::Result<()> {
        let (report, lang) = (self.report, self.report.language);
        row!(self, "total", name = "reservations_in_period", count = report.reservations_in_period);
        for found in self.listed("reservations", &report.reservations)? {
            row!(self, "reservation", host = found.host, url = found.url, uses = found.uses, count = found.pages,
                time_utc = found.first_present, last_absent_utc = found.last_absent, last_present_utc = found.last_present,
                until_utc = found.withdrawn, codes = Vec::from_iter(found.statements.iter().map(Reason::code)),
                quotes = Vec::from_iter(found.statements.iter().map(quote)));
        }
        for signal in &report.signals {
            for (result, count) in ["present", "absent", "unreachable", "not_checked"].into_iter().zip(signal.counts()) {
                if count > 0 {
                    row!(self, "signal", name = signal.signal, text = signal.signal.label(lang), result = result, count = count);
                }
            }
        }
        row!(self, "signal", name = "terms_in_prose", result = "not_checked");
        for file in self.listed("files", &report.files)? {
            row!(self, "file", url = file.url, name = file.sha256, time_utc = file.first_read, last_present_utc = file.last_read,
                until_utc = file.replaced, result = file.is_cut.then_some("cut"), quotes = file.text);
        }
        for reason in &report.reasons {
            row!(self, "reason", codes = reason.code, text = reason.text, basis = reason.basis, law = reason.law);
        }
        Ok(())
    }

    fn totals(&mut self, host: Option<&String>, totals: &Totals) -> io::Result<()> {
        let mut counts =
            vec![("requests".into(), totals.requests), ("refusals".into(), totals.refusals)];
        counts.extend([
            ("unknown_outcomes".into(), totals.unknown_outcomes),
            ("breaches".into(), totals.breaches),
        ]);
        for (prefix, pages) in [("pages", totals.pages), ("reserved_pages", totals.reserved_pages)]
        {
            let names = ["fetched", "stored_full", "stored_metadata", "not_stored"]
                .map(|name| format!("{prefix}_{name}"));
            counts.extend(names.into_iter().zip([
                pages.fetched,
                pages.stored_full,
                pages.stored_metadata,
                pages.not_stored,
            ]));
        }
        for (name, count) in counts.into_iter().filter(|count| host.is_none() || count.1 > 0) {
            row!(self, "total", host = host, name = name, count = count);
        }
        Ok(())
    }

    #[rustfmt::skip]
    fn event(&mut self, event: &Event) -> io::Result<()> {
        let lang = self.report.language;
        let codes = || event.reasons.iter().map(Reason::code);
        let sentences = codes().map(|code| wording::reason(lang, code)).chain(event.note.as_deref());
        row!(self, "event", name = event.action, time_utc = event.time, host = event.host, url = event.url,
            status = event.status, fetched = event.fetched, stored = event.stored, indexed = event.indexed,
            earlier_copy = event.stored.and(Some(event.earlier_copy)), tdm_reserved = event.tdm_reserved,
            uses = event.refused_uses, codes = Vec::from_iter(codes()), text = Vec::from_iter(sentences),
            quotes = Vec::from_iter(event.reasons.iter().map(quote)), robots_copy_utc = event.robots_copy,
            basis = Vec::from_iter(codes().map(|code| wording::basis(lang, code.basis()))), tdmrep_copy_utc = event.tdmrep_copy,
            law = codes().find_map(|code| wording::law(lang, code)), until_utc = event.reasons.iter().filter_map(Reason::until).max(),
            not_checked = event.not_checked, breaches = event.breaches, entry = event.entry);
        Ok(())
    }
}

fn quote(reason: &Reason) -> Option<String> {
    let line = reason.line().map(|line| format!(":{line}")).unwrap_or_default();
    let overruled = if reason.is_overruled() { " (overruled)" } else { "" };
    Some(format!("{}{line}{overruled}: {}", cell(&reason.source()?), reason.quote()?))
}

fn number(amount: Amount) -> String {
    match amount {
        Amount::Time(time) => time.as_secs_f64().to_string(),
        Amount::Count(number) | Amount::Bytes(number) => number.to_string(),
    }
}

fn unit(amount: Amount) -> &'static str {
    match amount {
        Amount::Time(_) => "seconds",
        Amount::Count(_) => "count",
        Amount::Bytes(_) => "bytes",
    }
}
