//! The report as CSV: the first page, and then the rows of each section.

use std::io::{self, Write};

use super::Report;
use super::sheet::{Sheet, row};

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let (mut sheet, finding) = (Sheet::new(&report.calendar, out)?, &report.finding);
    row! { sheet, "finding",
        result = finding.result,
        text = format!("{}. {}", finding.headline, finding.grounds.join(" ")),
    }
    for fact in &finding.facts {
        row!(sheet, "fact", text = fact);
    }
    for note in &report.attention {
        row! { sheet, "attention",
            name = note.see, result = note.urgent.then_some("urgent"), text = note.text,
        }
    }
    if let Some(left_out) = &report.left_out {
        row!(sheet, "left_out", text = left_out.text);
    }
    row!(sheet, "format", count = report.format);
    row! { sheet, "selection",
        name = report.timezone, host = report.site, time_utc = report.since,
        until_utc = report.until,
    }
    let (first, last) = report.period.unzip();
    row!(sheet, "period", time_utc = first, until_utc = last);
    report.sections.in_csv().iter().try_for_each(|section| section.rows(&mut sheet))?;
    sheet.finish()
}
