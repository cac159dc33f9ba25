//! The results as text, JSON, JUnit XML and one HTML page.

use std::fmt::{self, Write};

use askama::Template;

use super::results::{ClassResult, ClauseResult, Results, Status};
use crate::output::{Format, json, printable_lines};

/// Where the expected results come from, and how far a pass goes.
const CAVEAT: &str = "The suite's cases are model-labelled: a language model took each expected \
    result from the text of the source. A pass covers these cases only and is no certification.";

#[derive(Template)]
#[template(path = "suite.html")]
struct Page<'a> {
    results: &'a Results,
}

#[derive(Template)]
#[template(path = "suite.xml")]
struct Junit<'a> {
    results: &'a Results,
}

pub fn render(results: &Results, format: Format) -> anyhow::Result<String> {
    let output = match format {
        Format::Json => return Ok(json::pretty(results)?),
        Format::Text => text(results)?,
        Format::Junit => Junit { results }.render()?,
        Format::Html => Page { results }.render()?,
    };
    Ok(printable_lines(&output))
}

fn text(results: &Results) -> Result<String, fmt::Error> {
    let mut out = format!("Subject: {}\n", results.subject.name);
    for (clause, case) in results.failures() {
        writeln!(out, "\nFAIL {} ({} {})", case.id, case.level, clause.requirement.id)?;
        for finding in &case.findings {
            writeln!(out, "  {}", finding.text)?;
            finding.stderr.lines().try_for_each(|line| writeln!(out, "    stderr: {line}"))?;
        }
        case.input
            .lines()
            .try_for_each(|line| writeln!(out, "{}", format!("  | {line}").trim_end()))?;
    }
    if results.other_choices().next().is_some() {
        writeln!(out, "\nOther choices than the suite lists (MAY, never a failure)")?;
    }
    for (_, case) in results.other_choices() {
        writeln!(out, "  {}: {}", case.id, case.findings[0].text)?;
    }
    for class in results.classes.iter().filter(|class| class.status != Status::Untested) {
        writeln!(out, "\n{:38} {:>7} {:>7} {:>7}", class.class, "MUST", "SHOULD", "MAY")?;
        for ClauseResult { requirement, status, score, .. } in &class.clauses {
            let (id, status) =
                (&requirement.id, if *status == Status::Fail { "FAIL" } else { status.into() });
            writeln!(
                out,
                "  {status:8} {id:27} {:>7} {:>7} {:>7}  {}",
                score.must, score.should, score.may, requirement.text
            )?;
        }
    }
    if !results.untested.is_empty() {
        writeln!(out, "\nNot tested")?;
    }
    for omission in &results.untested {
        writeln!(out, "  {}: {}", omission.extent(), omission.reason)?;
    }
    writeln!(out, "\n{CAVEAT}")?;
    writeln!(out, "\nSHA-256, at {}", results.time)?;
    for (_, name, sha256) in results.provenance() {
        writeln!(out, "  {sha256}  {name}")?;
    }
    writeln!(out, "\n{:22} {:>8} {:>8} {:>8} {:>9}", "Score", "MUST", "SHOULD", "MAY", "untested")?;
    for ClassResult { class, score, .. } in &results.classes {
        writeln!(
            out,
            "{:22} {:>8} {:>8} {:>8} {:>9}",
            class, score.must, score.should, score.may, score.untested
        )?;
    }
    writeln!(out, "\n{}", results.verdict())?;
    Ok(out)
}
