//! `knigge pause`, `knigge resume` and `knigge recrawl`.
//!
//! A recrawl lifts no budget, so under `single-visit` it waits for the next visit. A URL that
//! robots.txt refuses is judged again only by the next copy of that file.

use std::process::ExitCode;
use std::time::Duration;

use crate::gate::Corrected;
use crate::policy::{Code, Reason, Timestamp, units};
use crate::{Options, State};
use anyhow::Result;
use serde_json::json;

use super::case::CaseArgs;
use super::check::reason_json;
use super::report::{self, count};
use super::{StateArgs, why};

/// Start no request to a host, for a time or until it is resumed
///
/// A running crawl heeds it at once. Stored pages stay. It is logged, and reports show it.
#[derive(clap::Args)]
pub struct Pause {
    /// A hostname, known or not. Hosts under it are not paused
    host: String,
    /// How long, such as 12h or 7d [default: until `knigge resume`]
    #[arg(long = "for", value_name = "DURATION", value_parser = units::parse_duration)]
    length: Option<Duration>,
    #[command(flatten)]
    shared: Shared,
}

/// End the pause of a host, and say what else holds it back
///
/// It ends no wait that the site asked for or the profile promises.
#[derive(clap::Args)]
pub struct Resume {
    /// A hostname
    host: String,
    #[command(flatten)]
    shared: Shared,
}

/// Have a page, or all pages of a host, fetched again in full before their revisit
///
/// The crawl does so as soon as every gap, rest, budget and rule allows. An unknown URL is queued
/// as a seed. It is logged, and reports show it. This serves a request for rectification.
#[derive(clap::Args)]
pub struct Recrawl {
    /// One address if it has a scheme, a path or a query, and else a whole hostname
    #[arg(value_name = "URL|HOST")]
    target: String,
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    case: CaseArgs,
}

#[derive(clap::Args)]
struct Shared {
    #[command(flatten)]
    state: StateArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Shared {
    fn open(&self) -> Result<State> {
        self.state.open_to_write(Options::default())
    }

    fn print(&self, done: &Corrected, text: &str) -> Result<ExitCode> {
        if !self.json {
            return report::print(text);
        }
        let until = match done.waits.first() {
            Some(longest) => longest.until().filter(|until| *until < Timestamp::MAX),
            None => Some(done.now),
        };
        report::print_json(&json!({
            "host": done.host,
            "now": done.now,
            "logged": done.is_logged,
            "paused": done.waits.iter().any(is_pause),
            "urls": done.urls,
            "until": until,
            "waits": Vec::from_iter(done.waits.iter().map(reason_json)),
        }))
    }
}

impl Pause {
    pub fn run(self) -> Result<ExitCode> {
        let mut state = self.shared.open()?;
        let done = state.gate().pause(&self.host, self.length)?;
        let host = &done.host;
        if self.host.split("://").last().is_some_and(|it| it.trim_end_matches('/').contains('/')) {
            tracing::warn!("a pause covers all of {host}, and not just that page");
        }
        let paused = state.status(Some(host.trim_start_matches("www.")))?.paused;
        let mut related = state.related_hosts(host)?;
        related.retain(|other| paused.iter().all(|it| it.host != *other));
        if let Some(example) = related.first() {
            let others = count(related.len() as u64, "related host");
            tracing::warn!("{host} is paused, but not {others} such as {example}");
        }
        let until = match self.length {
            Some(length) => format!("{:.0}", done.now + length),
            None => format!("`knigge resume {host}`"),
        };
        let others = Vec::from_iter(done.waits.iter().filter(|it| !is_pause(it)).cloned());
        let others = listed("It is also held back:", &others).unwrap_or_default();
        self.shared.print(&done, &format!("{host} is paused until {until}.\n{others}"))
    }
}

impl Resume {
    pub fn run(self) -> Result<ExitCode> {
        let done = self.shared.open()?.gate().resume(&self.host)?;
        let first = match done.is_logged {
            true => format!("The pause of {} has ended.", done.host),
            false => format!("{} is not paused, so nothing has changed.", done.host),
        };
        let rest = listed("It is still held back:", &done.waits);
        let rest = rest.unwrap_or_else(|| "Nothing holds it back.\n".into());
        self.shared.print(&done, &format!("{first}\n{rest}"))
    }
}

impl Recrawl {
    pub fn run(self) -> Result<ExitCode> {
        let gate = self.case.gate(&self.shared.open()?)?;
        if !self.target.contains(['/', '?']) {
            let done = gate.recrawl_host(&self.target)?;
            let rest = listed("No request can go yet:", &done.waits);
            let rest = rest.unwrap_or_else(|| "A crawl can start on them now.\n".into());
            let first = format!("Brought forward {} of {}.", count(done.urls, "URL"), done.host);
            let rest = if done.urls == 0 && done.waits.is_empty() { "" } else { &rest };
            return self.shared.print(&done, &format!("{first}\n{rest}"));
        }
        let before = why::ask(&gate, &self.target)?;
        let after = gate.recrawl(&before.url)?;
        if let Some(similar) = before.similar.first() {
            tracing::warn!("{} was unknown, and is another address than {similar}", before.url);
        }
        if self.shared.json {
            return report::print_json(&why::json(&after));
        }
        let first = match (after.outlook.is_allowed, before.is_known) {
            (Some(false), _) => "The recrawl is logged, but it does not override a refusal.",
            (_, true) => "Brought forward, to be fetched in full.",
            (_, false) => "It was unknown, and is now queued.",
        };
        report::print(&format!("{first}\n{}", why::text(&after)))
    }
}

fn is_pause(wait: &Reason) -> bool {
    wait.code() == Code::Paused
}

fn listed(heading: &str, waits: &[Reason]) -> Option<String> {
    let lines = waits.iter().map(|wait| format!("  {wait}\n"));
    (!waits.is_empty()).then(|| format!("{heading}\n") + &lines.collect::<String>())
}
