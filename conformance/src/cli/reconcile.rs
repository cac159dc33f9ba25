//! `knigge-audit reconcile`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use knigge_policy::host;
use knigge_policy::profile::Addresses;

use super::report::{Form, conclude};
use super::verify::{open, read_key};
use crate::reconcile::Ours;
use crate::report::{Format, Report, Request, Subject};

/// Lay a publisher's access log beside ours, and write a page that legal can send
///
/// Lists the requests in both logs, those only in theirs (an impostor, or a request past the
/// engine) and those only in ours. It finds the offset between the two clocks by itself.
///
/// Exits 0 if the logs agree, and 1 if they differ or there is too little evidence.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    knigge-audit reconcile log.jsonl access.log --host example.com --lang de > comparison.html")]
pub struct Args {
    /// The file that `knigge export log` wrote, or - for stdin
    log: PathBuf,
    /// The publisher's files or folders, in a format that `inspect` reads
    #[arg(required = true, value_name = "ACCESS_LOG")]
    access_logs: Vec<PathBuf>,
    /// The publisher's host; a URL stands for its host
    #[arg(long, value_name = "HOST")]
    host: String,
    /// Our IP addresses and ranges, beside those that the log records for its requests [default:
    /// `identity.addresses` of the profiles in the log]
    #[arg(long, value_name = "RANGES")]
    addresses: Option<String>,
    /// The operator's public key, as `knigge export key` writes it. Without it, anyone could have
    /// signed the log
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// How to write the result
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Html)]
    format: Format,
    #[command(flatten)]
    form: Form,
}

/// Prints the comparison.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let origin = host::parse_url(&args.host).context("--host")?;
    let hostname = Some(host::hostname(&origin).into());
    let request = Request {
        key: args.key.as_deref().map(read_key).transpose()?,
        ..args.form.request(Subject::Reconciliation, args.format, hostname)?
    };
    let addresses = args.addresses.as_deref().map(addresses).transpose()?;
    let ours = Ours::new(origin, addresses);
    let report = Report::reconcile(open(&args.log)?, ours, &args.access_logs, &request)
        .with_context(|| format!("{} cannot be compared", args.log.display()))?;
    conclude(&report, args.format)
}

fn addresses(text: &str) -> anyhow::Result<Addresses> {
    let addresses = Addresses::read(text);
    if let Some(doubt) = addresses.doubt() {
        anyhow::bail!("--addresses: {doubt}");
    }
    ensure!(
        addresses.ranges().next().is_some(),
        "--addresses: {text:?} holds no IP address or range, such as 192.0.2.0/24"
    );
    Ok(addresses)
}
