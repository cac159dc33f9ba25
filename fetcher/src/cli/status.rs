//! `knigge status`, and the parts of it that close a crawl.

use std::collections::BTreeMap;
use std::process::ExitCode;

use crate::policy::erasure::Bar;
use crate::policy::{Code, Timestamp, printable};
use crate::{Receipt, Status};
use anyhow::Result;

use super::StateArgs;
use super::report::{self, count};

const SHOWN_HOSTS: usize = 10;

/// Show what is stored, refused and waiting, which erasures are due, and the open cases
#[derive(clap::Args)]
pub struct Args {
    /// Only this host and those under it
    host: Option<String>,
    #[command(flatten)]
    state: StateArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut state = self.state.open()?;
        let status = state.status(self.host.as_deref())?;
        if self.json {
            return report::print_json(&status);
        }
        let (bot, preset) = (
            state.profile().identity().user_agent().unwrap_or_default(),
            state.profile().extends(),
        );
        let mut text = format!("{bot}, under a profile based on {preset}\n");
        let is_empty = status.queued == 0 && status.answers.is_empty() && status.refused.is_empty();
        let has_no_opt_out =
            status.opt_outs.is_empty() && status.revoked.is_empty() && status.orders.is_empty();
        if let Some(host) =
            self.host.filter(|_| is_empty && has_no_opt_out && status.holds.is_empty())
        {
            return report::print(&format!(
                "{text}This state has no URL of {}.\n{}",
                printable(&host),
                pauses(&status)
            ));
        }
        text += &format!(
            "Stored: {}. Log entries: {}.\n",
            count(status.pages, "page"),
            status.log_entries
        );
        text += &reasons("Answered", &status.answers);
        text += &reasons("Refused", &status.refused);
        text += &waiting(&status);
        text += &pauses(&status);
        text += &erasures(&status);
        text += &super::case::list(&status.cases);
        report::print(&text)
    }
}

pub fn reasons(heading: &str, counts: &BTreeMap<Code, u64>) -> String {
    let mut rows: Vec<(&Code, &u64)> = counts.iter().collect();
    rows.sort_by_key(|(_, number)| std::cmp::Reverse(**number));
    let row = |(code, number): (&Code, &u64)| {
        format!("{number:>8}  {:<22} {}.\n", code.as_str(), code.sentence())
    };
    format!("{heading}: {}\n", counts.values().sum::<u64>())
        + &rows.into_iter().map(row).collect::<String>()
}

pub fn waiting(status: &Status) -> String {
    let recheck = |due| format!("Control files are due to be read again at {due:.0}.\n");
    queue(status) + &status.next_recheck.map(recheck).unwrap_or_default()
}

fn queue(status: &Status) -> String {
    if status.queued == 0 {
        let next = status.next_due.map(|due| format!(" The next revisit is due at {due:.0}."));
        return format!("Nothing is waiting.{}\n", next.unwrap_or_default());
    }
    let mut text = format!(
        "Waiting: {} on {}\n",
        count(status.queued, "URL"),
        count(status.waiting_hosts, "host")
    );
    for host in status.waiting.iter().take(SHOWN_HOSTS) {
        let when = if (host.until, host.reason) == (Timestamp::MAX, Some(Code::Paused)) {
            "until resumed".into()
        } else if host.until > status.now {
            format!("until {:.0}", host.until)
        } else {
            "due now".into()
        };
        let why = host
            .reason
            .map(|code| format!(" ({}): {}.", code.as_str(), code.sentence()))
            .unwrap_or_default();
        text += &format!("{:>8}  {} {when}{why}\n", host.urls, host.host);
        if let Some(cause) = &host.cause {
            text += &format!("{:>8}  Last error: {}\n", "", printable(cause));
        }
    }
    if let Some(more @ 1..) = status.waiting_hosts.checked_sub(SHOWN_HOSTS as u64) {
        text +=
            &format!("{:>8}  and {}; see `knigge status HOST`.\n", "", count(more, "more host"));
    }
    text
}

fn pauses(status: &Status) -> String {
    let rows = status.paused.iter().map(|it| {
        let until = it.until.map_or("`knigge resume`".into(), |until| format!("{until:.0}"));
        format!("  {}, paused since {:.0}, until {until}\n", it.host, it.since)
    });
    match status.paused.len() {
        0 => String::new(),
        hosts => format!("Paused: {hosts}\n") + &rows.collect::<String>(),
    }
}

fn erasures(status: &Status) -> String {
    let mut text = String::new();
    if status.expired_pages > 0 {
        text += &format!(
            "OVERDUE: {} expired. Run `knigge purge`.\n",
            count(status.expired_pages, "stored page")
        );
    }
    for (heading, receipts) in [("Opt-outs", &status.opt_outs), ("Revoked", &status.revoked)] {
        if !receipts.is_empty() {
            text += &format!("{heading}: {}\n", receipts.len());
        }
        for receipt in receipts {
            let (opt_out, stage) = (&receipt.opt_out, stage(receipt, status.now));
            let reach = if opt_out.subdomains() { " and its subdomains" } else { "" };
            let time = match receipt.revoked {
                Some(end) => format!("blocked from {:.0} to {end:.0}", opt_out.entered()),
                None => format!("since {:.0}", opt_out.entered()),
            };
            text += &format!("  {}{reach}, {time}: {stage}\n", opt_out.hostname());
        }
    }
    for (bar, heading) in
        [(Bar::Erase, "Erasures of pages under way"), (Bar::Restrict, "Restrictions")]
    {
        let orders = Vec::from_iter(status.orders.iter().filter(|order| order.bar == bar));
        let Some(first) = orders.first() else { continue };
        let pages = count(orders.iter().map(|order| order.pages).sum(), "page");
        let due = format!(" The first is due by {:.0}.", first.due);
        let due = if bar == Bar::Erase { due.as_str() } else { "" };
        text += &format!("{heading}: {}, of {pages}.{due}\n", orders.len());
    }
    if !status.holds.is_empty() {
        text += &format!("Holds: {}\n", status.holds.join(", "));
    }
    text
}

fn stage(receipt: &Receipt, now: Timestamp) -> String {
    let deadline = receipt.opt_out.erase_by();
    match receipt.log_erased {
        _ if receipt.is_overdue(now) => {
            format!("OVERDUE, erasure was due by {deadline:.0}. Run `knigge purge`.")
        }
        _ if receipt.is_due(now) => {
            format!("erasure is due, by {deadline:.0}. Run `knigge purge`.")
        }
        Some(erased) => format!("fully erased at {erased:.0}."),
        None if receipt.revoked.is_some() => "content erased; its log entries are kept.".into(),
        None if receipt.is_held => "content erased; a hold keeps its log entries.".into(),
        None => format!("content erased; its log entries are due to be erased by {deadline:.0}."),
    }
}
