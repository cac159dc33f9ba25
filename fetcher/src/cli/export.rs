//! `knigge export`.

use std::io::{BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use crate::policy::Timestamp;
use crate::policy::units::parse_period;
use crate::{Filter, Options};
use anyhow::{Result, ensure};

use super::{StateArgs, report};

/// Write stored pages, removals or the decision log to stdout
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, ignore_case = true)]
    what: What,
    #[command(flatten)]
    state: StateArgs,
    /// Only this host and those under it. For the log, the whole chain of each site that holds one
    #[arg(long, value_name = "HOST")]
    site: Option<String>,
    /// From this day or time on, in UTC: 2026-03-03, 3.3.2026 or 2026-03-03T14:05:00Z
    #[arg(long, value_name = "T", value_parser = parse_period)]
    since: Option<(Timestamp, Timestamp)>,
    /// Up to and including this day or time. For the log, the period selects whole chains
    #[arg(long, value_name = "T", value_parser = parse_period)]
    until: Option<(Timestamp, Timestamp)>,
    /// Print the key as JSON. Pages, removals and the log are JSON Lines anyway
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    /// A JSON line for each stored page
    Pages,
    /// A JSON line for each URL that a search index must drop or reduce, with the deadline
    Removals,
    /// The signed decision log, for knigge-audit
    Log,
    /// The stored pages as WARC 1.1, gzipped record by record
    Warc,
    /// The public key that verifies the log
    Key,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let is_warc = matches!(self.what, What::Warc);
        ensure!(!(is_warc && self.json), "WARC is not JSON; `knigge export pages` is");
        let garbles = is_warc && std::io::stdout().is_terminal();
        ensure!(
            !garbles,
            "a WARC file is binary: redirect it, as in `knigge export warc > pages.warc.gz`"
        );
        let mut filter = Filter::default();
        filter.host = self.site;
        (filter.since, filter.until) =
            (self.since.map(|period| period.0), self.until.map(|period| period.1));
        let signs = matches!(self.what, What::Log);
        let mut state =
            if signs { self.state.open_to_write(Options::default()) } else { self.state.open() }?;
        let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
        let written = match self.what {
            What::Pages => state.export_pages(&filter, &mut out)?,
            What::Removals => state.export_removals(&filter, &mut out)?,
            What::Log => state.export_log(&filter, &mut out)?,
            What::Warc => state.export_warc(&filter, &mut out)?,
            What::Key if self.json => {
                let key = state.public_key()?.to_string();
                return report::print_json(&serde_json::json!({"key": key}));
            }
            What::Key => writeln!(out, "{}", state.public_key()?).map(|()| 1)?,
        };
        out.flush()?;
        if written == 0 {
            tracing::warn!("the state holds nothing that matches");
        }
        Ok(ExitCode::SUCCESS)
    }
}
