//! `knigge-audit report`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use knigge_policy::erasure::Case;
use knigge_policy::{Timestamp, host};

use super::verify::{open, read_authority, read_key};
use crate::report::{Calendar, Format, Outside, Report, Request, Subject};
use crate::source::Filter;
use crate::wording::Lang;

/// Write a report that a lawyer can use alone, on a whole crawl, on one site and period, or on a case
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
    /// How to write the report
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Html)]
    format: Format,
    /// The operator's public key, as `knigge export key` writes it. Without it, anyone could have
    /// signed the log
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// An earlier export, of which nothing may have been rewritten
    #[arg(long, value_name = "EARLIER_LOG")]
    against: Option<PathBuf>,
    /// The CA certificate of a timestamp authority, under which the log must be stamped
    #[arg(long, value_name = "FILE")]
    tsa_ca: Option<PathBuf>,
    /// Tell of one case: when it came in, what was done, and the proof
    #[arg(long, value_name = "ID", conflicts_with_all = ["site", "since", "until", "promised", "brief"])]
    case: Option<String>,
    /// Judge conduct by this published profile, and not by those in the log
    #[arg(long, value_name = "PRESET|FILE")]
    promised: Option<String>,
    /// Only the finding and what it rests on: at most two pages in print
    #[arg(long, conflicts_with = "all")]
    brief: bool,
    #[command(flatten)]
    form: Form,
}

/// The options of every command that writes a report.
#[derive(clap::Args)]
pub(super) struct Form {
    /// The zone in which dates are read and shown, such as Europe/Berlin
    #[arg(long, visible_alias = "tz", value_name = "ZONE", default_value = "UTC")]
    timezone: String,
    /// The language of the report
    #[arg(long, ignore_case = true, default_value = "en", value_parser = super::lang())]
    lang: Lang,
    /// List every request of a large crawl, instead of the first or none
    #[arg(long)]
    all: bool,
}

impl Form {
    pub fn request(
        &self,
        subject: Subject,
        format: Format,
        host: Option<String>,
    ) -> anyhow::Result<Request> {
        let calendar = Calendar::new(self.lang, &self.timezone).context("--timezone")?;
        let filter = Filter { host, ..Filter::default() };
        let (key, promised, case, brief) = Default::default();
        Ok(Request { subject, filter, key, promised, case, calendar, format, all: self.all, brief })
    }
}

/// Reads the values of `--since` and `--until`.
pub(super) fn read_period(
    calendar: &Calendar,
    since: Option<&str>,
    until: Option<&str>,
) -> anyhow::Result<(Option<Timestamp>, Option<Timestamp>)> {
    let period = |text: Option<&str>| text.map(|text| calendar.period(text)).transpose();
    let since = period(since).context("--since")?.map(|period| period.0);
    let until = period(until).context("--until")?.map(|period| period.1);
    ensure!(until.is_none() || since <= until, "--since is later than --until");
    Ok((since, until))
}

/// Prints a report, and gives the exit status of its finding, even if the pipe is closed.
pub(super) fn conclude(report: &Report, format: Format) -> anyhow::Result<ExitCode> {
    let mut out = BufWriter::new(io::stdout().lock());
    match report.write(format, &mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
        _ if format == Format::Text => {}
        _ => drop(writeln!(io::stderr(), "{}", report.headline())),
    }
    Ok(ExitCode::from(u8::from(!report.passed())))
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
    let host = args.site.as_deref().map(host::parse_hostname).transpose().context("--site")?;
    let subject = if args.case.is_some() { Subject::Case } else { Subject::OwnLog };
    let mut request = args.form.request(subject, args.format, host)?;
    let case = args.case.as_deref().map(|id| Case::new(Some(id), None));
    request.case = case.transpose().context("--case")?;
    (request.filter.since, request.filter.until) =
        read_period(&request.calendar, args.since.as_deref(), args.until.as_deref())?;
    request.key = args.key.as_deref().map(read_key).transpose()?;
    request.promised = args.promised.as_deref().map(super::promised::read).transpose()?;
    request.brief = args.brief;
    let earlier = args.against.as_deref().map(open).transpose()?;
    let authority = args.tsa_ca.as_deref().map(read_authority).transpose()?;
    let report = Report::read(open(&args.log)?, Outside { earlier, authority }, &request)
        .with_context(|| format!("no report can be made from {}", args.log.display()))?;
    let mut out = BufWriter::new(out);
    report.write(args.format, &mut out)?;
    out.flush()?;
    Ok(report.headline().into())
}
