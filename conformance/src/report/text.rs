//! The report for a terminal: its first page, and the start of each table behind the finding.

use std::io::{self, Write};

use knigge_policy::printable;

use super::Report;

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let (page, finding) = (report.page(), &report.finding);
    let notes = report.attention.iter().map(|note| format!("! {}", note.text));
    let first_page = [
        [vec![finding.headline.to_uppercase()], finding.grounds.clone()].concat(),
        finding.facts.iter().map(|fact| format!("- {fact}")).chain(notes).collect(),
    ];
    let sections = report.sections.in_html(false).into_iter().map(|section| section.text(&page));
    let left_out = report.left_out.iter().map(|left_out| vec![left_out.text.clone()]);
    let blocks = first_page.into_iter().chain(sections).chain(left_out);
    let blocks = blocks.filter(|lines| !lines.is_empty());
    for (index, lines) in blocks.enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        // A space that does not break is for paper, and would defeat a search of the output.
        let plain = |line: &String| printable(&line.replace('\u{a0}', " ")).into_owned();
        lines.iter().try_for_each(|line| writeln!(out, "{}", plain(line)))?;
    }
    Ok(())
}
