//! The report for legal: what a log shows of a crawl, or of one site in one period.
//!
//! `gather` and its helpers collect facts while [`verify::audit`] reads the log, `finding` puts
//! them into words, and `html`, `csv` and `json` write the same [`Report`] in three forms.

mod activity;
mod calendar;
mod chart;
mod csv;
mod erased;
mod event;
mod files;
mod finding;
mod gather;
mod html;
mod reservations;
mod summary;
#[cfg(test)]
mod tests;
mod upkeep;

use std::io::{Read, Write};

use knigge_policy::log::PublicKey;
use knigge_policy::{Code, Timestamp, host};
use serde::Serialize;

pub(crate) use calendar::Calendar;

use crate::output::json;
use crate::verify::{self, Filter};
use crate::wording::Lang;

/// The version of the JSON and the CSV.
const FORMAT: u32 = 1;

/// The most rows of a table in an overview. It lists events only if it can list them all.
const OVERVIEW_ROWS: usize = 200;
const OVERVIEW_EVENTS: usize = 200;
/// The most rows of a table in any HTML report, so that a browser can still open and print it.
const HTML_ROWS: usize = 5000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// One file to read and print
    Html,
    /// One table for a spreadsheet
    Csv,
    /// For programs
    Json,
}

/// What to report on, and how.
pub(crate) struct Request {
    pub filter: Filter,
    pub key: Option<PublicKey>,
    pub calendar: Calendar,
    pub format: Format,
    /// Whether to list everything although nothing is selected.
    pub all: bool,
}

impl Request {
    fn is_overview(&self) -> bool {
        let Filter { host, since, until } = &self.filter;
        !self.all && host.is_none() && since.is_none() && until.is_none()
    }

    /// Whether the chain of this site is for a selected host. Under another suffix list others may
    /// have been.
    fn takes_site(&self, site: &str) -> bool {
        self.filter
            .host
            .as_ref()
            .is_none_or(|selected| host::site(selected) == site || host::is_within(site, selected))
    }

    fn max_rows(&self) -> usize {
        match self.format {
            _ if self.is_overview() => OVERVIEW_ROWS,
            Format::Html => HTML_ROWS,
            Format::Csv | Format::Json => usize::MAX,
        }
    }
}

/// The first rows of a table, and how many it has in all.
#[derive(Debug, Serialize)]
struct Table<T> {
    count: u64,
    listed: Vec<T>,
}

impl<T> Table<T> {
    fn new(mut listed: Vec<T>, max_rows: usize) -> Self {
        let count = listed.len() as u64;
        listed.truncate(max_rows);
        Self { count, listed }
    }
}

/// Every fact of a report. Its fields are those of the JSON.
#[derive(Debug, Serialize)]
pub(crate) struct Report {
    format: u32,
    language: Lang,
    timezone: String,
    site: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    finding: finding::Finding,
    attention: Vec<finding::Note>,
    /// The first and the last entry within the selection.
    period: Option<(Timestamp, Timestamp)>,
    log: summary::Log,
    /// The latest comes first.
    profiles: Table<summary::InForce>,
    totals: event::Totals,
    promises: Vec<summary::PromiseResult>,
    breaches: Table<summary::Breach>,
    reservations: Table<reservations::Reservation>,
    /// How many of them the crawler knew of at some time in the period.
    reservations_in_period: u64,
    refusals: Vec<Refusals>,
    pauses: Table<activity::Pause>,
    opt_outs: Table<summary::OptOut>,
    hosts: Table<gather::Host>,
    signals: Vec<gather::SignalCount>,
    events: Table<event::Event>,
    files: Table<files::Version>,
    /// Each code that the report uses, in words.
    reasons: Vec<summary::Explanation>,
    #[serde(skip)]
    charts: Vec<chart::Chart>,
    #[serde(skip)]
    calendar: Calendar,
}

#[derive(Debug, Serialize)]
struct Refusals {
    code: Code,
    count: u64,
}

impl Report {
    /// Verifies the log and gathers its facts, in one pass.
    pub fn read(log: impl Read, request: &Request) -> anyhow::Result<Self> {
        let mut gatherer = gather::Gatherer::new(request);
        let options = verify::Options {
            key: request.key,
            filter: request.filter.clone(),
            ..Default::default()
        };
        let audit = verify::audit(log, options, |seen| gatherer.see(seen))?;
        Ok(summary::assemble(request, &audit, gatherer.finish()))
    }

    pub fn write(&self, format: Format, out: &mut impl Write) -> std::io::Result<()> {
        match format {
            Format::Html => html::write(self, out),
            Format::Csv => csv::write(self, out),
            Format::Json => json::write(self, out),
        }
    }

    /// The finding in a few words.
    pub fn headline(&self) -> &str {
        self.finding.headline
    }
}
