//! `knigge-audit suite`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use knigge_policy::Timestamp;
use knigge_policy::units::parse_duration;

use crate::output::Format;
use crate::process::own_sha256;
use crate::suite::{self, OwnEngine, Parser, Subject, Suite};

/// Test a robots.txt parser, or Knigge's engine, clause by clause
///
/// Exits 0 if every MUST and SHOULD case that ran passes, and 1 otherwise. A MAY case never fails.
/// A parser that does not start is not scored, and the exit status is 2.
#[derive(clap::Args)]
pub struct Args {
    /// The program to test, as in 'my-parser %robots% %user-agent% %url%'. It exits 0 for allowed
    /// and 1 for disallowed. No shell is involved
    #[arg(long, value_name = "COMMAND")]
    parser: Option<String>,
    /// A TOML file of further cases; may be repeated
    #[arg(long, value_name = "FILE")]
    cases: Vec<PathBuf>,
    /// How to write the results
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Run only cases whose id, clause or file starts like this; may be repeated
    #[arg(long, value_name = "START")]
    only: Vec<String>,
    /// How long the parser may take for one answer
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration,
        requires = "parser")]
    timeout: Duration,
    /// How many cases run at a time [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Leave each case's robots.txt in this folder, as ID.txt
    #[arg(long, value_name = "DIR", requires = "parser")]
    keep: Option<PathBuf>,
}

/// Runs the suite and prints its results.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(!args.timeout.is_zero(), "--timeout must be more than 0");
    let suite = Suite::load(&args.cases)?;
    let subject: Box<dyn Subject> = match &args.parser {
        Some(command) => Box::new(Parser::new(command, args.timeout, args.keep.as_deref())?),
        None => Box::new(OwnEngine::default()),
    };
    let jobs = args.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
    let jobs = jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let mut results = suite::run(&suite, &*subject, &args.only, jobs)?;
    results.time = format!("{:.0}", Timestamp::from(SystemTime::now()));
    results.auditor.sha256 = own_sha256();
    super::print(suite::render(&results, args.format)?)?;
    Ok(ExitCode::from(u8::from(!results.passed)))
}
