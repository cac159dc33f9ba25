//! `knigge-audit summary`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::report::read_period;
use super::verify::{open, read_key};
use crate::report::Calendar;
use crate::source::Filter;
use crate::summary::{Format, Request, Summary};
use crate::wording::Lang;

/// Write the crawler's part of the AI Act's summary of training content
///
/// The log is verified first. Exits 0 whenever a summary is written; whatever limits it is stated
/// at its top and on stderr.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  knigge-audit summary log.jsonl --key key.txt --until 31.3.2026 > \
        summary.html"
)]
pub struct Args {
    /// The file that `knigge export log` wrote, or - for stdin
    log: PathBuf,
    /// Only pages fetched or confirmed from this day or time on, as in 2026-01-01 or 1.1.2026
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// The pages as they were stored at this time, or at the end of this day
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// List 5% of the domains and at most 1,000, as a small or medium-sized enterprise may,
    /// instead of 10%
    #[arg(long)]
    sme: bool,
    /// How to write the summary
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Html)]
    format: Format,
    /// The operator's public key, as `knigge export key` writes it. Without it, anyone could have
    /// signed the log
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The zone in which dates are read and shown, such as Europe/Berlin
    #[arg(long, visible_alias = "tz", value_name = "ZONE", default_value = "UTC")]
    timezone: String,
    /// The language of the summary
    #[arg(long, ignore_case = true, default_value = "en", value_parser = super::lang())]
    lang: Lang,
}

/// Prints the summary.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    for caveat in write(args, io::stdout().lock())? {
        // The summary states them too, so a closed stderr does not matter.
        let _ = writeln!(io::stderr(), "{caveat}");
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes the summary, and returns its caveats. Nothing is written before the whole log has been
/// read.
pub fn write(args: Args, mut out: impl Write) -> anyhow::Result<Vec<String>> {
    let calendar = Calendar::new(args.lang, &args.timezone).context("--timezone")?;
    let (since, until) = read_period(&calendar, args.since.as_deref(), args.until.as_deref())?;
    let key = args.key.as_deref().map(read_key).transpose()?;
    let filter = Filter { since, until, ..Filter::default() };
    let request = Request { filter, key, calendar, is_sme: args.sme, format: args.format };
    let summary = Summary::read(open(&args.log)?, &request)
        .with_context(|| format!("no summary can be made from {}", args.log.display()))?;
    out.write_all(&summary.to_bytes(args.format)?)?;
    out.flush()?;
    Ok(summary.caveats.into_iter().map(|caveat| caveat.text).collect())
}
