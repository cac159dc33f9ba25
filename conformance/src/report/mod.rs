//! The report for legal: what a log, archives or access logs show of a crawl.
//!
//! `facts` turns what the source holds into events. Each of the `sections` gathers what it needs of
//! them, and `finding` weighs the sections for the first page. The same [`Report`] is then written
//! as HTML, CSV, JSON or text.

mod brief;
mod calendar;
mod clues;
mod csv;
mod duty;
mod facts;
mod finding;
mod html;
mod page;
mod request;
mod section;
mod sections;
mod sheet;
#[cfg(test)]
mod tests;
mod text;

use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::ensure;
use knigge_policy::erasure::Case;
use knigge_policy::{Timestamp, printable};
use serde::Serialize;

use crate::output::json;
use crate::promises::Promise;
use crate::reconcile::{self, Ours};
use crate::source::{Form, Period};
use crate::verify::{self, Audit, Authority, Seen};
use crate::wording::Lang;
pub(crate) use calendar::Calendar;
pub(crate) use facts::Inspection;
pub(crate) use request::{Format, Request, Subject};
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
    /// Only in a brief report.
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<brief::LeftOut>,
    /// The first and the last entry within the selection.
    period: Period,
    #[serde(flatten)]
    sections: Sections,
    #[serde(skip)]
    calendar: Calendar,
    #[serde(skip)]
    subject: Subject,
}

/// What a log is checked against that is not the operator's word.
#[derive(Default)]
pub(crate) struct Outside {
    /// An export that it must continue.
    pub earlier: Option<Box<dyn Read>>,
    pub authority: Option<Authority>,
}

impl Report {
    /// Verifies the log and gathers its facts, in one pass.
    pub fn read(log: impl Read, outside: Outside, request: &Request) -> anyhow::Result<Self> {
        let (mut sections, clues, period) = from_log(log, outside, request, |_| {})?;
        if let Some(id) = request.case.as_ref().and_then(Case::id) {
            ensure!(sections.case.steps.count > 0, unknown_case(id, &sections));
            let first_page = finding::case::judge(&request.calendar, &sections);
            return Ok(Self::new(request, first_page, period, sections));
        }
        sections.orders.is_on = sections.orders.0.count > 0;
        sections.revocations.is_on = !sections.revocations.is_empty();
        let first_page = finding::log::judge(request, &sections, &clues);
        let mut report = Self::new(request, first_page, period, sections);
        if request.brief {
            brief::shorten(&mut report);
        }
        Ok(report)
    }

    /// Judges archives or access logs. Every page with a refusal is written to `list`.
    pub fn inspect(
        inspection: &Inspection,
        request: &Request,
        list: Option<&mut dyn Write>,
    ) -> anyhow::Result<Self> {
        let mut sections = Sections::new(request.subject);
        *sections.totals = sections::totals::Totals::new(request);
        let mut tell = |fact: facts::Fact<'_>| {
            sections.each_mut().for_each(|section| section.gather(fact, request))
        };
        let (audit, inventory, period) = inspection.run(&mut tell, list)?;
        let has_archive = inventory.forms().contains(&Form::Warc);
        (sections.pages.is_on, sections.signals.is_on) = (has_archive, has_archive);
        sections.files.is_on = has_archive;
        sections.evidence.of_inspection(inspection, inventory, request);
        finish(&mut sections, request, &audit, inspection.standard.promises(), period);
        let first_page = finding::inspection::judge(request.calendar.lang, &sections);
        Ok(Self::new(request, first_page, period, sections))
    }

    /// Verifies the log, and lays the access logs of `ours`' host beside it.
    pub fn reconcile(
        log: impl Read,
        mut ours: Ours,
        theirs: &[PathBuf],
        request: &Request,
    ) -> anyhow::Result<Self> {
        let (mut sections, ..) = from_log(log, Outside::default(), request, |seen| ours.see(seen))?;
        let agent = ours.name();
        let covered = sections.log.covered();
        let (compared, inventory) = reconcile::compare(ours, theirs, covered, request.max_rows())?;
        let period = inventory.period;
        *sections.reconciliation = compared;
        sections.evidence.of_files(agent, inventory, request);
        let first_page = finding::reconciliation::judge(&request.calendar, &sections);
        Ok(Self::new(request, first_page, period, sections))
    }

    fn new(
        request: &Request,
        (finding, attention): (finding::Finding, Vec<finding::Note>),
        period: Period,
        sections: Sections,
    ) -> Self {
        let Request { subject, filter, calendar, .. } = request;
        Self {
            format: FORMAT,
            language: calendar.lang,
            timezone: calendar.zone_name().into(),
            site: filter.host.clone(),
            since: filter.since,
            until: filter.until,
            finding,
            attention,
            left_out: None,
            period,
            sections,
            calendar: calendar.clone(),
            subject: *subject,
        }
    }

    fn page(&self) -> page::Page<'_> {
        let is_own = self.subject.is_own();
        page::Page { lang: self.language, calendar: &self.calendar, is_own }
    }

    pub fn write(&self, format: Format, out: &mut impl Write) -> std::io::Result<()> {
        match format {
            Format::Html => html::write(self, out),
            Format::Csv => csv::write(self, out),
            Format::Json => json::write(self, out),
            Format::Text => text::write(self, out),
        }
    }

    /// The finding in a few words.
    pub fn headline(&self) -> &str {
        self.finding.headline
    }

    /// Whether the source holds pages.
    pub fn has_pages(&self) -> bool {
        self.sections.pages.is_on
    }

    /// Whether there is neither a finding nor too little evidence.
    pub fn passed(&self) -> bool {
        matches!(self.finding.result, finding::Verdict::NoBreach | finding::Verdict::Agree)
    }
}

fn from_log(
    log: impl Read,
    Outside { earlier: against, authority }: Outside,
    request: &Request,
    mut visit: impl FnMut(&Seen<'_>) + Send,
) -> anyhow::Result<(Sections, clues::Clues, Period)> {
    let filter = &request.filter;
    let (mut sections, mut clues) = (Sections::new(request.subject), clues::Clues::default());
    let mut tell = |fact: facts::Fact<'_>| {
        sections.each_mut().for_each(|section| section.gather(fact, request));
        clues.gather(fact, filter);
    };
    let mut gatherer = facts::Gatherer::new(request, &mut tell);
    let (key, promised) = (request.key, request.promised.clone());
    let options = verify::Options {
        key,
        against,
        authority,
        promised,
        filter: filter.clone(),
        strict: false,
    };
    let audit = verify::audit(log, options, |seen| {
        gatherer.see(seen);
        visit(seen);
    })?;
    let period = gatherer.finish();
    finish(&mut sections, request, &audit, Promise::ALL, period);
    Ok((sections, clues, period))
}

fn unknown_case(id: &str, sections: &Sections) -> String {
    let others = Vec::from_iter(sections.case.others.iter().map(|it| printable(it))).join(", ");
    let hint = match (sections.log.complete, others.is_empty()) {
        (false, _) => "an export of single sites has none, so export the whole log".into(),
        (true, true) => "it has none at all, so export it again if that is a new one".into(),
        (true, false) => format!("among its cases are {others}"),
    };
    format!("it has no case {id}; {hint}")
}

fn finish(
    sections: &mut Sections,
    request: &Request,
    audit: &Audit,
    promises: &[Promise],
    period: Period,
) {
    let end = section::End { request, lang: request.calendar.lang, audit, promises, period };
    sections.each_mut().for_each(|section| section.finish(&end));
}
