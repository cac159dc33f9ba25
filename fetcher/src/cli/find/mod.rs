//! `knigge find`.

mod answer;
#[cfg(test)]
mod tests;

use std::io::{BufWriter, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use askama::Template;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::case::CaseArgs;
use super::{StateArgs, report};
use crate::Filter;
use crate::policy::find::Query;
use crate::policy::host;
use crate::policy::wording::Lang;
use answer::Answer;

/// Search the stored pages for a name or an address, and answer an access request
///
/// Case, accents, punctuation and white space are ignored. Exits 0 whether or not a page is found.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  knigge find 'Erika Mustermann' --format html > answer.html")]
pub struct Args {
    /// A name, a postal address or an email address, in quotes
    text: String,
    #[command(flatten)]
    state: StateArgs,
    /// Only this host and those under it
    #[arg(long, value_name = "HOST")]
    site: Option<String>,
    /// How to write the result
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Jsonl)]
    format: Format,
    /// The language of the answer
    #[arg(long, ignore_case = true, default_value = "en")]
    #[arg(value_parser = PossibleValuesParser::new(["en", "de"]).try_map(|it| it.parse::<Lang>()))]
    lang: Lang,
    /// The same as --format jsonl
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    case: CaseArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Each page that matches, whole, as `knigge export pages` writes it
    Jsonl,
    /// An answer under Article 15 GDPR, with only the passages that match
    Html,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(!self.json || self.format == Format::Jsonl, "--json and --format html differ");
        let query = Query::new(&self.text)?;
        let mut filter = Filter::default();
        filter.host =
            self.site.as_deref().map(host::parse_hostname).transpose().context("--site")?;
        let state = self.state.open()?;
        let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
        let mut hits = Vec::new();
        let searched = self.case.gate(&state)?.find(&query, &filter, |line, hit| {
            match self.format {
                Format::Jsonl => writeln!(out, "{line}")?,
                Format::Html => hits.push(hit),
            }
            Ok(())
        })?;
        if self.format == Format::Html {
            let answer = Answer {
                lang: self.lang,
                profile: state.profile(),
                date: SystemTime::now().into(),
                case: searched.step.as_ref().map(answer::Case::of),
                query: &query,
                site: filter.host.as_deref(),
                searched: searched.pages,
                hits: &hits,
            };
            writeln!(out, "{}", answer.render()?)?;
            let missing = answer.missing().join(", ");
            if !missing.is_empty() {
                tracing::warn!(
                    "the profile lacks these details, and the answer says so: {missing}"
                );
            }
        }
        out.flush()?;
        if let Some(step) = searched.step.filter(|step| step.due < SystemTime::now().into()) {
            tracing::warn!("the answer is overdue: it was due by {:.0}", step.due);
        }
        if searched.found == 0 {
            tracing::warn!("no match in {}", report::count(searched.pages, "stored page"));
        }
        Ok(ExitCode::SUCCESS)
    }
}
