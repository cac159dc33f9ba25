//! `knigge optout`, `knigge hold` and `knigge purge`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use knigge::policy::{Profile, Url, host};
use knigge::{Options, Receipt};

use super::list::{self, List};
use super::report::{self, BAD_INPUT, count};
use super::{ProfileArgs, StateArgs};

/// No top-level domain is spelt like one of these.
const LIST_ENDINGS: [&str; 6] = [".txt", ".csv", ".tsv", ".lst", ".list", ".xlsx"];

const PENDING: &str = "another process is reading the state, so deleted rows are still in its \
                       files; run `knigge purge` when it has ended";

/// Block hosts for good, erase their pages, and print a receipt for each owner
#[derive(clap::Args)]
pub struct OptOut {
    /// Hostnames or URLs, or files that list them; `-` is stdin
    #[arg(value_name = "HOST", required_unless_present = "file")]
    hosts: Vec<String>,
    /// A list of hostnames or URLs, one a line
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Include every host under each one
    #[arg(long)]
    subdomains: bool,
    #[command(flatten)]
    state: StateArgs,
    /// Print a JSON line for each receipt
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "To start a state with an opt-out")]
    profile: ProfileArgs,
}

impl OptOut {
    pub fn run(self) -> Result<ExitCode> {
        let mut state = self.state.open_with(self.profile.options()?)?;
        let mut has_failed = false;
        let mut hostnames: Vec<String> = Vec::new();
        let is_list = |text: &str| {
            let is_named_so = !text.contains("://")
                && LIST_ENDINGS.iter().any(|end| text.to_lowercase().ends_with(end));
            text == "-" || is_named_so || Path::new(text).is_file()
        };
        let (lists, typed): (Vec<&String>, Vec<&String>) =
            self.hosts.iter().partition(|text| is_list(text));
        let mut take = |urls: Result<Vec<Url>>| match urls {
            Ok(urls) => hostnames.extend(urls.iter().map(|url| host::hostname(url).into())),
            Err(error) => has_failed = complain(&error),
        };
        typed.iter().for_each(|text| {
            take(list::address(text.trim()).map(|url| vec![url]).map_err(anyhow::Error::msg))
        });
        let mut bad_lines = 0;
        for path in lists.iter().map(Path::new).chain(self.file.iter().map(PathBuf::as_path)) {
            take(
                List::read(path).map(|list| list.of_hosts().addresses(|| bad_lines += 1).collect()),
            );
        }
        let mut seen = std::collections::HashSet::new();
        hostnames.retain(|hostname| seen.insert(hostname.clone()));
        ensure!(!hostnames.is_empty(), "no host was blocked");

        for (hostname, receipt) in hostnames.iter().zip(state.opt_out(&hostnames, self.subdomains)?)
        {
            match receipt {
                Ok(receipt) => {
                    let related = state.related_hosts(hostname)?;
                    let _ = match self.json {
                        true => report::print_json(&receipt)?,
                        false => report::print(&letter(&receipt, &related, state.profile()))?,
                    };
                    if let Some(example) = related.first() {
                        let parent = hostname.strip_prefix("www.").unwrap_or(hostname);
                        let others = count(related.len() as u64, "related host");
                        tracing::warn!(
                            "{hostname} is blocked, but not {others} such as {example}; `knigge \
                             optout {parent} --subdomains` covers all"
                        );
                    }
                    if let Some(reading) = receipt.opt_out.doubted_clock() {
                        tracing::warn!(
                            "{hostname} is blocked, but dated at the state's last step, since the \
                             clock read {reading:.0}; if that was right, run `knigge recover \
                             --clock` and repeat this for a receipt with that date"
                        );
                    }
                    if receipt.content_erased.is_none() {
                        tracing::warn!("{hostname} is blocked, but {PENDING}");
                    }
                }
                Err(error) => {
                    has_failed = complain(
                        &anyhow::Error::from(error).context(format!("{hostname} is NOT blocked")),
                    )
                }
            }
        }
        ensure!(
            bad_lines == 0,
            "{} named no host, so the list is not fully blocked",
            count(bad_lines, "line")
        );
        Ok(if has_failed { BAD_INPUT.into() } else { ExitCode::SUCCESS })
    }
}

fn complain(error: &anyhow::Error) -> bool {
    tracing::error!("{error:#}");
    true
}

/// The receipt as a letter to the owner. It claims only what has happened.
fn letter(receipt: &Receipt, related: &[String], profile: &Profile) -> String {
    let (opt_out, identity) = (&receipt.opt_out, profile.identity());
    let reach =
        if opt_out.subdomains() { "and all its subdomains" } else { "(this hostname alone)" };
    // Other hosts under it may have other owners, so only its twin is named.
    let is_twin = |name: &&String| {
        name.trim_start_matches("www.") == opt_out.hostname().trim_start_matches("www.")
    };
    let twin = related
        .iter()
        .find(is_twin)
        .map(|name| format!("  Separate  {name} is another hostname, and is not blocked.\n"));
    let twin = twin.unwrap_or_default();
    let operator =
        profile.operator().name().map(|name| format!(", run by {name}")).unwrap_or_default();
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
         \x20 Crawler   {} ({}){operator}\n\
         \x20 Blocked   For good, since {:.0}. No further request is started.\n\
         \x20 Content   {content}\n\
         \x20 Search    Its addresses are to leave our search results by {:.0}.\n\
         \x20 Log       {log}\n\
         \x20 Kept      The hostname and these dates, so that the block lasts and can be proved.\n{twin}\n",
        opt_out.hostname(),
        identity.token().unwrap_or_default(),
        identity.url().unwrap_or_default(),
        opt_out.received(),
        opt_out.removal().by(),
    )
}

/// Keep a host's log entries past the erasure deadline of its opt-out, as during a dispute
#[derive(clap::Args)]
pub struct Hold {
    /// A hostname or URL
    host: String,
    /// End the hold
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
}

impl Hold {
    pub fn run(self) -> Result<ExitCode> {
        let hostname = host::parse_hostname(&self.host)?;
        let receipt = self.state.open_to_write(Options::default())?.hold(
            &hostname,
            !self.release,
            self.note.as_deref(),
        )?;
        if self.json {
            let hold =
                serde_json::json!({"host": hostname, "held": !self.release, "receipt": receipt});
            return report::print_json(&hold);
        }
        report::print(&match (self.release, receipt) {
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

/// Erase the log entries of opt-outs that near their deadline, pages that have expired, and the
/// last bytes of both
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
        report::print(&format!("Erased the log entries of {opt_outs}, and {pages}.\n"))
    }
}
