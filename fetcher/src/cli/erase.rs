//! `knigge optout`, `knigge hold` and `knigge purge`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::gate::Gate;
use crate::policy::{Profile, Url, host};
use crate::{Options, Receipt};
use anyhow::{Result, ensure};

use super::case::CaseArgs;
use super::list::{self, ColumnArg, List};
use super::report::{self, BAD_INPUT, count};
use super::{ProfileArgs, StateArgs, input};

/// No top-level domain is spelt like one of these.
const LIST_ENDINGS: [&str; 6] = [".txt", ".csv", ".tsv", ".lst", ".list", ".xlsx"];

pub(super) const PENDING: &str = "another process is reading the state, so deleted rows are still in its \
                       files; run `knigge purge` when it has ended";

/// Block hosts for good, erase their pages, and print a receipt for each owner
#[derive(clap::Args)]
pub struct OptOut {
    /// Hostnames, URLs for their whole hosts, or files that list them; `-` is stdin
    #[arg(value_name = "HOST", required_unless_present = "file")]
    hosts: Vec<String>,
    /// A list of hostnames or URLs, one a line
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    #[command(flatten)]
    column: ColumnArg,
    /// Include every host under each one
    #[arg(long)]
    subdomains: bool,
    /// Take back each host's opt-outs, which were a mistake; with --subdomains, only the one that
    /// includes those. What was erased stays erased, and no wait is shortened
    #[arg(long)]
    revoke: bool,
    /// Do not ask before the whole host of a single page's URL is blocked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    state: StateArgs,
    /// Print a JSON line for each receipt
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    case: CaseArgs,
    #[command(flatten, next_help_heading = "To start a state with an opt-out")]
    profile: ProfileArgs,
}

/// The hosts that the arguments name.
#[derive(Default)]
struct Named {
    hostnames: Vec<String>,
    /// For each that was named by single pages alone, one of those.
    pages: Vec<Url>,
    bad_lines: u64,
    has_failed: bool,
}

impl OptOut {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = self.profile.options()?;
        options.needs_clock = self.revoke;
        let state = self.case.gate(&self.state.open_with(options)?)?;
        let (named, done) = (self.named(), if self.revoke { "unblocked" } else { "blocked" });
        ensure!(!named.hostnames.is_empty(), "no host was {done}");
        let has_failed = match self.revoke {
            true => self.revoke(&state, &named.hostnames)?,
            false => {
                self.confirm(&named.pages)?;
                self.block(&state, &named.hostnames)?
            }
        };
        let lines = count(named.bad_lines, "line");
        ensure!(named.bad_lines == 0, "{lines} named no host, so the list is not fully {done}");
        Ok(if has_failed || named.has_failed { BAD_INPUT.into() } else { ExitCode::SUCCESS })
    }

    fn named(&self) -> Named {
        let (mut named, mut urls) = (Named::default(), Vec::new());
        let is_list = |text: &str| {
            let is_named_so = !text.contains("://")
                && LIST_ENDINGS.iter().any(|end| text.to_lowercase().ends_with(end));
            text == "-" || is_named_so || Path::new(text).is_file()
        };
        let (lists, typed): (Vec<&String>, Vec<&String>) =
            self.hosts.iter().partition(|text| is_list(text));
        for text in typed {
            match list::address(text.trim()) {
                Ok(url) => urls.push(url),
                Err(message) => named.has_failed = complain(&anyhow::Error::msg(message)),
            }
        }
        for path in lists.iter().map(Path::new).chain(self.file.iter().map(PathBuf::as_path)) {
            match List::read(path).map(|list| list.column(&self.column).of_hosts()) {
                Ok(list) => urls.extend(list.addresses(|| named.bad_lines += 1)),
                Err(error) => named.has_failed = complain(&error),
            }
        }
        let is_root = |url: &&Url| url.path() == "/" && url.query().is_none();
        let whole: HashSet<&str> = urls.iter().filter(is_root).map(host::hostname).collect();
        let mut seen = HashSet::new();
        for url in urls.iter().filter(|url| seen.insert(host::hostname(url))) {
            named.hostnames.push(host::hostname(url).into());
            named.pages.extend((!whole.contains(host::hostname(url))).then(|| url.clone()));
        }
        named
    }

    /// Someone who names a page may not mean its whole host, and what is erased cannot come back.
    fn confirm(&self, pages: &[Url]) -> Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        for url in pages {
            let (hostname, path) = (host::hostname(url), url.path());
            tracing::warn!(
                "{hostname}{path} is one page, but an opt-out blocks the whole host {hostname} \
                 and erases all its pages"
            );
        }
        tracing::warn!(
            "for single pages use `knigge erase`, or the profile's `scope.exclude`, which leaves \
             pages out without an opt-out; `knigge optout HOST --revoke` \
             lifts a block, but brings back nothing that was erased"
        );
        let question = format!("Block and erase {}?", count(pages.len() as u64, "whole host"));
        ensure!(self.yes || !input::is_declined(&question)?, "no host was blocked");
        Ok(())
    }

    /// Returns whether any has failed.
    fn block(&self, state: &Gate, hostnames: &[String]) -> Result<bool> {
        let mut has_failed = false;
        for (hostname, receipt) in
            hostnames.iter().zip(state.opt_out_all(hostnames, self.subdomains)?)
        {
            let receipt = match receipt {
                Ok(receipt) => receipt,
                Err(error) => {
                    let context = format!("{hostname} is NOT blocked");
                    has_failed = complain(&anyhow::Error::from(error).context(context));
                    continue;
                }
            };
            let (mut related, twin) = (state.related_hosts(hostname)?, open_twin(state, hostname)?);
            let _ = match self.json {
                true => report::print_json(&receipt)?,
                false => {
                    report::print(&letter(&receipt, twin.as_deref(), state.profile(), &self.case))?
                }
            };
            related.retain(|name| Some(name) != twin.as_ref());
            related.splice(..0, twin);
            if let Some(example) = related.first() {
                let parent = hostname.strip_prefix("www.").unwrap_or(hostname);
                let others = match related.len() {
                    1 => example.clone(),
                    number => format!("{number} related hosts such as {example}"),
                };
                tracing::warn!(
                    "{hostname} is blocked, but not {others}; `knigge optout {parent} \
                     --subdomains` covers all"
                );
            }
            if let Some(reading) = receipt.opt_out.doubted_clock() {
                tracing::warn!(
                    "{hostname} is blocked, but dated at the state's last step, since the clock \
                     read {reading:.0}; if that was right, run `knigge recover --clock` and \
                     repeat this for a receipt with that date"
                );
            }
            if receipt.opt_out.entered() > receipt.opt_out.removal().by() {
                let by = receipt.opt_out.removal().by();
                tracing::warn!(
                    "{hostname} was to leave the search results by {by:.0}, which reports will show"
                );
            }
            if receipt.content_erased.is_none() {
                tracing::warn!("{hostname} is blocked, but {PENDING}");
            }
        }
        Ok(has_failed)
    }

    /// Returns whether any has failed.
    fn revoke(&self, state: &Gate, hostnames: &[String]) -> Result<bool> {
        let mut has_failed = false;
        for hostname in hostnames {
            let receipts = match state.revoke_opt_out(hostname, self.subdomains) {
                Ok(receipts) => receipts,
                Err(error) => {
                    has_failed = complain(&error.into());
                    continue;
                }
            };
            for receipt in &receipts {
                let _ = match self.json {
                    true => report::print_json(receipt)?,
                    false => report::print(&revocation(receipt))?,
                };
            }
            let was_wide = receipts.iter().any(|receipt| receipt.opt_out.subdomains());
            for left in state.status(Some(hostname))?.opt_outs.iter().filter(|_| was_wide) {
                let name = left.opt_out.hostname();
                tracing::warn!("{name} stays blocked, by an opt-out of its own");
            }
        }
        Ok(has_failed)
    }
}

/// The same name with or without `www.`, unless it is blocked too. It counts even if it is unknown,
/// since a link may lead there any day.
fn open_twin(state: &Gate, hostname: &str) -> Result<Option<String>> {
    let twin = match hostname.strip_prefix("www.") {
        Some(parent) if host::site(hostname) != hostname => parent.into(),
        Some(_) => return Ok(None),
        None => format!("www.{hostname}"),
    };
    // An IP address has none.
    let is_name = hostname.contains('.') && host::parse_hostname(&twin).is_ok();
    Ok((is_name && !state.is_opted_out(&twin)?).then_some(twin))
}

fn revocation(receipt: &Receipt) -> String {
    let (opt_out, pages) = (&receipt.opt_out, count(receipt.pages, "page"));
    let reach = if opt_out.subdomains() { " and its subdomains" } else { "" };
    let content = match receipt.pages {
        0 => "The crawler held no page of it.".into(),
        _ => format!("{pages} erased, and on the removals feed until stored anew."),
    };
    let log = match receipt.log_erased {
        Some(_) => "Its earlier entries stay erased",
        None => "The entries that are left are kept",
    };
    format!(
        "Revoked the opt-out of {}{reach}, of {:.0}.\n\n\
         \x20 Crawl     Again once it is seeded or linked, and when its waits have ended.\n\
         \x20 Content   {content}\n\
         \x20 Log       {log}. Reports show the opt-out and this revocation.\n\n",
        opt_out.hostname(),
        opt_out.received(),
    )
}

fn complain(error: &anyhow::Error) -> bool {
    tracing::error!("{error:#}");
    true
}

/// The receipt as a letter to the owner. It claims only what has happened.
fn letter(receipt: &Receipt, twin: Option<&str>, profile: &Profile, case: &CaseArgs) -> String {
    let (opt_out, identity) = (&receipt.opt_out, profile.identity());
    let reach =
        if opt_out.subdomains() { "and all its subdomains" } else { "(this hostname alone)" };
    // Other hosts under it may have other owners, so only its twin is named.
    let twin =
        twin.map(|name| format!("  Separate  {name} is another hostname, and is not blocked.\n"));
    let twin = twin.unwrap_or_default();
    let operator =
        profile.operator().name().map(|name| format!(", run by {name}")).unwrap_or_default();
    let mut case = case.line();
    if opt_out.entered() > opt_out.received() {
        case += &format!("  Received  {:.0}. The deadlines run from then.\n", opt_out.received());
    }
    let pages = count(receipt.pages, "page");
    let content = match receipt.content_erased {
        _ if receipt.pages == 0 => "The crawler held no page of it.".into(),
        Some(erased) if receipt.bytes_erased.is_none() => format!(
            "{pages} erased from the crawler's storage at {erased:.0}. Any traces in its files \
             are gone by {:.0}.",
            opt_out.erase_by()
        ),
        Some(erased) => format!("{pages} erased from the crawler's storage at {erased:.0}."),
        None => {
            format!("{pages} withdrawn, and erased by {:.0} at the latest.", opt_out.erase_by())
        }
    };
    let log = match receipt.log_erased {
        Some(erased) => format!("The record of our visits was erased at {erased:.0}."),
        None if receipt.is_held => {
            "The record of our visits is kept for as long as a hold on it lasts.".into()
        }
        None => format!(
            "The record of our visits, which has no page text, is erased by {:.0}.",
            opt_out.erase_by()
        ),
    };
    format!(
        "Opt-out receipt for {} {reach}\n\n\
         \x20 Crawler   {} ({}){operator}\n{case}\
         \x20 Blocked   For good, since {:.0}. No further request is started.\n\
         \x20 Content   {content}\n\
         \x20 Search    Its addresses are to leave our search results by {:.0}.\n\
         \x20 Log       {log}\n\
         \x20 Kept      The hostname and these dates, so that the block lasts and can be proved.\n{twin}\n",
        opt_out.hostname(),
        identity.token().unwrap_or_default(),
        identity.url().unwrap_or_default(),
        opt_out.entered(),
        opt_out.removal().by().max(opt_out.entered()),
    )
}

/// Keep a host's log entries past any erasure or expiry, as during a dispute
#[derive(clap::Args)]
pub struct Hold {
    /// A hostname or URL
    host: String,
    /// End the hold. That of another case stays
    #[arg(long)]
    release: bool,
    /// A reference for the log, where it stays for good
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    state: StateArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    case: CaseArgs,
}

impl Hold {
    pub fn run(self) -> Result<ExitCode> {
        let hostname = host::parse_hostname(&self.host)?;
        let gate = self.case.gate(&self.state.open_to_write(Options::default())?)?;
        let receipt = gate.hold(&hostname, !self.release, self.note.as_deref())?;
        let is_held = !self.release || gate.status(Some(&hostname))?.holds.contains(&hostname);
        if self.json {
            let hold = serde_json::json!({"host": hostname, "held": is_held, "receipt": receipt});
            return report::print_json(&hold);
        }
        report::print(&match (self.release, receipt) {
            (true, _) if is_held => {
                format!("This hold on {hostname} has ended, but another one stays.\n")
            }
            (true, _) => format!("The hold on {hostname} has ended.\n"),
            (false, Some(_)) => {
                format!("The log entries of {hostname} are kept until `knigge hold --release`.\n")
            }
            (false, None) => format!(
                "{hostname} is under a hold. It has not opted out, so no erasure is pending.\n"
            ),
        })
    }
}

/// Erase the log entries of opt-outs that near their deadline, pages and entries that have expired,
/// and the last bytes of each erasure
#[derive(clap::Args)]
pub struct Purge {
    #[command(flatten)]
    state: StateArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Purge {
    pub fn run(self) -> Result<ExitCode> {
        let purged = self.state.open_to_write(Options::default())?.purge()?;
        if let Some(obstacle) = &purged.obstacle {
            ensure!(purged.pending == 0, "{obstacle}");
            tracing::warn!("{obstacle} before the next deadline");
        }
        if self.json {
            return report::print_json(&purged);
        }
        let (opt_outs, pages) =
            (count(purged.opt_outs, "opt-out"), count(purged.pages, "expired page"));
        let entries = match purged.entries {
            0 => String::new(),
            number => format!("Log entries that had expired: {number}.\n"),
        };
        report::print(&format!("Erased the log entries of {opt_outs}, and {pages}.\n{entries}"))
    }
}
