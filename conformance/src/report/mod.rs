//! The report for legal: what a log shows of a crawl, or of one site in one period.
//!
//! `facts` turns the entries into events while [`verify::audit`] reads the log. Each of the
//! `sections` gathers what it needs of them, and `finding` weighs the sections for the first page.
//! The same [`Report`] is then written as HTML, CSV or JSON.

mod calendar;
mod clues;
mod csv;
mod facts;
mod finding;
mod html;
mod page;
mod request;
mod section;
mod sections;
mod sheet;
mod table;
#[cfg(test)]
mod tests;

use std::io::{Read, Write};

use knigge_policy::Timestamp;
use serde::Serialize;

use crate::output::json;
use crate::verify;
use crate::wording::Lang;
pub(crate) use calendar::Calendar;
pub(crate) use request::{Format, Request};
use sections::Sections;

/// The version of the JSON and the CSV.
const FORMAT: u32 = 1;

/// Every fact of a report. Its fields are those of the JSON.
#[derive(Serialize)]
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
    #[serde(flatten)]
    sections: Sections,
    #[serde(skip)]
    calendar: Calendar,
}

impl Report {
    /// Verifies the log and gathers its facts, in one pass.
    pub fn read(log: impl Read, request: &Request) -> anyhow::Result<Self> {
        let Request { filter, calendar, .. } = request;
        let (mut sections, mut clues) = (Sections::default(), clues::Clues::default());
        let mut tell = |fact: facts::Fact<'_>| {
            sections.each_mut().for_each(|section| section.gather(fact, request));
            clues.gather(fact, filter);
        };
        let mut gatherer = facts::Gatherer::new(request, &mut tell);
        let options =
            verify::Options { key: request.key, filter: filter.clone(), ..Default::default() };
        let audit = verify::audit(log, options, |seen| gatherer.see(seen))?;
        let period = gatherer.finish();
        let end = section::End { request, lang: calendar.lang, audit: &audit, period };
        sections.each_mut().for_each(|section| section.finish(&end));
        let (finding, attention) = finding::judge(request, &sections, &clues);
        Ok(Self {
            format: FORMAT,
            language: calendar.lang,
            timezone: calendar.zone_name().into(),
            site: filter.host.clone(),
            since: filter.since,
            until: filter.until,
            finding,
            attention,
            period,
            sections,
            calendar: calendar.clone(),
        })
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
