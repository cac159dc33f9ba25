//! `knigge-audit report`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use knigge_policy::host;

use super::verify::{open, read_key};
use crate::report::{Calendar, Format, Report, Request};
use crate::source::Filter;
use crate::wording::Lang;

/// Write a report that a lawyer can use alone, on a whole crawl or on one site and period
///
/// The log is verified first. Exits 0 whenever a report is written, whatever its finding, which is
/// also named on stderr.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  knigge-audit report log.jsonl --site example.com --since 3.3.2026 \
        --until 3.3.2026 --timezone Europe/Berlin > report.html"
)]
pub struct Args {
    /// The file that `knigge export log` wrote, or - for stdin
    log: PathBuf,
    /// Only this host and the hosts under it; a URL stands for its host
    #[arg(long, value_name = "HOST")]
    site: Option<String>,
    /// From this day or time on, as in 2026-03-03, 3.3.2026 or '3.3.2026 14:05'
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Up to this time, or to the end of this day
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// The zone in which dates are read and shown, such as Europe/Berlin
    #[arg(long, visible_alias = "tz", value_name = "ZONE", default_value = "UTC")]
    timezone: String,
    /// The language of the report
    #[arg(long, value_enum, ignore_case = true, default_value_t = Lang::En)]
    lang: Lang,
    /// How to write the report
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Html)]
    format: Format,
    /// The operator's public key, as `knigge export key` writes it. Without it, anyone could have
    /// signed the log
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// List every event of a large crawl, as a report on a site or a period does
    #[arg(long)]
    all: bool,
}

/// Prints the report.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let finding = write(&args, io::stdout().lock())?;
    // The report states it too, so a closed stderr does not matter.
    let _ = writeln!(io::stderr(), "{finding}");
    Ok(ExitCode::SUCCESS)
}

/// Writes the report, and returns its finding. Nothing is written before the whole log has been
/// read.
pub fn write(args: &Args, out: impl Write) -> anyhow::Result<String> {
    let calendar = Calendar::new(args.lang, &args.timezone).context("--timezone")?;
    let period =
        |text: &Option<String>| text.as_deref().map(|text| calendar.period(text)).transpose();
    let filter = Filter {
        host: args.site.as_deref().map(host::parse_hostname).transpose().context("--site")?,
        since: period(&args.since).context("--since")?.map(|period| period.0),
        until: period(&args.until).context("--until")?.map(|period| period.1),
    };
    ensure!(
        filter.until.is_none() || filter.since <= filter.until,
        "--since is later than --until"
    );
    let key = args.key.as_deref().map(read_key).transpose()?;
    let request = Request { filter, key, calendar, format: args.format, all: args.all };
    let report = Report::read(open(&args.log)?, &request)
        .with_context(|| format!("no report can be made from {}", args.log.display()))?;
    let mut out = BufWriter::new(out);
    report.write(args.format, &mut out)?;
    out.flush()?;
    Ok(report.headline().into())
}
