//! `--case` and `--received`, and the open cases in `knigge status`.

use anyhow::{Context, Result};

use crate::State;
use crate::gate::{Case, Gate, OpenCase, Pending};
use crate::policy::Timestamp;
use crate::policy::units::parse_period;

#[derive(clap::Args)]
#[command(next_help_heading = "For a case")]
pub struct CaseArgs {
    /// Your reference for the request. It stays in the log for good, so let it name nobody
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// When the request came in, in UTC: 2026-03-03, 3.3.2026 or 2026-03-03T14:05:00+01:00.
    /// Deadlines run from then [default: as said before for this case, else now]
    #[arg(long, value_name = "T", value_parser = parse_period)]
    received: Option<(Timestamp, Timestamp)>,
}

impl CaseArgs {
    /// Of a day its start counts, since a deadline may come too early but never too late.
    pub fn case(&self) -> Result<Case> {
        Case::new(self.case.as_deref(), self.received.map(|period| period.0)).context("--case")
    }

    pub fn gate(&self, state: &State) -> Result<Gate> {
        Ok(state.gate().for_case(self.case()?))
    }

    /// The line of a receipt that names the case, if there is one.
    pub fn line(&self) -> String {
        self.case.as_ref().map(|id| format!("  Case      {}\n", id.trim())).unwrap_or_default()
    }
}

pub fn list(cases: &[OpenCase]) -> String {
    if cases.is_empty() {
        return String::new();
    }
    let mut text = format!("Open cases, by deadline: {}\n", cases.len());
    for OpenCase { case, received, due, is_overdue, open, .. } in cases {
        let late = if *is_overdue { "OVERDUE, " } else { "" };
        text += &format!("  {case}: {late}due by {due:.0}, received {received:.0}\n");
        for same in Vec::from_iter(open).chunk_by(|a, b| a.pending == b.pending) {
            let hosts = match (same[0].host.as_str(), same.len() - 1) {
                ("", _) => "all sites".into(),
                (first, 0) => first.to_owned(),
                (first, more) => format!("{first} and {more} more"),
            };
            text += &format!("      {hosts}: {}\n", describe(same[0].pending));
        }
    }
    text
}

fn describe(pending: Pending) -> &'static str {
    match pending {
        Pending::Answer => "searched; the answer must be sent by the deadline.",
        Pending::Recrawl => "a page waits for the crawl to fetch it anew.",
        Pending::Erasure => "a crawl or `knigge purge` has yet to finish the erasure.",
        Pending::Feed => "erased; on the removals feed until shortly before the deadline.",
        Pending::Held => "content erased; a hold keeps its log entries.",
        Pending::Restriction => "restricted until `knigge restrict --lift`.",
        Pending::Hold => "under its hold until `knigge hold --release`.",
        _ => "open.",
    }
}
