//! `knigge erase` and `knigge restrict`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::json;

use super::case::CaseArgs;
use super::list::{self, ColumnArg, List};
use super::report::{self, count};
use super::{StateArgs, input};
use crate::Options;
use crate::gate::{Gate, Order};
use crate::policy::{Url, host};

/// Erase single pages with their copies and log entries, and never fetch them again
///
/// They go on the removals feed. The rest of the site goes on. This cannot be taken back.
#[derive(clap::Args)]
pub struct Erase {
    /// Do not ask before all pages under a prefix are erased
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    pages: Pages,
}

/// Keep single pages as they are, but neither fetch nor export them until that is lifted
///
/// They go on the removals feed, and are not fetched meanwhile. `knigge find` still finds them.
#[derive(clap::Args)]
pub struct Restrict {
    /// End the restriction that was entered just so. Another case's stays
    #[arg(long)]
    lift: bool,
    #[command(flatten)]
    pages: Pages,
}

#[derive(clap::Args)]
struct Pages {
    /// The pages. Each counts with http and https, and with and without www. and a final slash
    #[arg(value_name = "URL", required_unless_present = "file")]
    urls: Vec<String>,
    /// A list of URLs, one a line; `-` is stdin
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    #[command(flatten)]
    column: ColumnArg,
    /// Include every address that starts with one of them
    #[arg(long)]
    prefix: bool,
    #[command(flatten)]
    state: StateArgs,
    /// Print a JSON line for each receipt
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    case: CaseArgs,
}

impl Pages {
    /// One bad line stops all, so that nobody takes a part of the list for the whole.
    fn open(&self) -> Result<(Gate, Vec<Url>)> {
        let typed = self.urls.iter().map(|text| list::address(text.trim()));
        let mut urls = typed.collect::<Result<Vec<_>, _>>().map_err(anyhow::Error::msg)?;
        let mut bad_lines = 0;
        for path in &self.file {
            let list = List::read(path)?.column(&self.column).unambiguous()?;
            urls.extend(list.addresses(|| bad_lines += 1));
        }
        ensure!(bad_lines == 0, "{} named no page, so nothing is done", count(bad_lines, "line"));
        ensure!(!urls.is_empty(), "the list names no page");
        Ok((self.case.gate(&self.state.open_to_write(Options::default())?)?, urls))
    }

    fn print(
        &self,
        urls: &[Url],
        orders: &[Order],
        text: fn(&Order) -> String,
    ) -> Result<ExitCode> {
        for (url, order) in urls.iter().zip(orders) {
            let reach = if self.prefix { " and all that starts so" } else { "" };
            let _ = match self.json {
                true => report::print_json(&json!({"url": url, "order": order}))?,
                false => report::print(&format!(
                    "Receipt for {url}{reach}\n\n{}  Received  {:.0}, and due by {:.0}.\n{}\n",
                    self.case.line(),
                    order.received,
                    order.due,
                    text(order)
                ))?,
            };
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Erase {
    pub fn run(self) -> Result<ExitCode> {
        let (gate, urls) = self.pages.open()?;
        if self.pages.prefix && !self.yes {
            let prefixes = Vec::from_iter(urls.iter().map(Url::as_str)).join(" or ");
            let question =
                format!("Erase for good every page whose address starts with {prefixes}?");
            ensure!(!input::is_declined(&question)?, "nothing was erased");
        }
        let orders = gate.erase(&urls, self.pages.prefix)?;
        for (url, order) in urls.iter().zip(&orders) {
            warn(url, order);
            if order.content_erased.is_none() {
                tracing::warn!("{url} is deleted, but {}", super::erase::PENDING);
            }
        }
        self.pages.print(&urls, &orders, erasure)
    }
}

impl Restrict {
    pub fn run(self) -> Result<ExitCode> {
        let (gate, urls) = self.pages.open()?;
        if self.lift {
            let orders = gate.lift(&urls, self.pages.prefix)?;
            for url in gate.restricted(if self.pages.prefix { &[] } else { &urls })? {
                tracing::warn!("{url} stays restricted, by another case or a prefix");
            }
            return self.pages.print(&urls, &orders, lifting);
        }
        let orders = gate.restrict(&urls, self.pages.prefix)?;
        urls.iter().zip(&orders).for_each(|(url, order)| warn(url, order));
        self.pages.print(&urls, &orders, restriction)
    }
}

fn warn(url: &Url, order: &Order) {
    if url.path() == "/" && url.query().is_none() && !order.address.is_prefix() {
        let hostname = host::hostname(url);
        tracing::warn!("{url} is the home page alone; `knigge optout {hostname}` erases the host");
    }
    if order.pages == 0 {
        tracing::warn!(
            "no page was stored under {url}; if it redirects, name its target, and `knigge find` \
             gives the addresses of a person's pages"
        );
    }
    if order.entered > order.removal.by() {
        let by = order.removal.by();
        tracing::warn!("{url} was to leave the search results by {by:.0}, which reports will show");
    }
}

/// It claims only what has happened.
fn erasure(order: &Order) -> String {
    let pages = count(order.pages, "page");
    let content = match (order.content_erased, order.bytes_erased) {
        _ if order.pages == 0 => "The crawler held no such page.".into(),
        (Some(erased), Some(_)) => {
            format!("{pages} erased from the crawler's storage at {erased:.0}.")
        }
        (Some(erased), None) => format!(
            "{pages} erased from the crawler's storage at {erased:.0}. Any traces in its files are \
             gone by the deadline."
        ),
        (None, _) => format!("{pages} withdrawn, and erased by the deadline."),
    };
    let log = match order.log_erased {
        Some(erased) if order.pages == 0 => {
            format!("Any record of a visit was erased at {erased:.0}.")
        }
        Some(erased) => format!("The record of our visits was erased at {erased:.0}."),
        None => "The record of our visits is kept for as long as a hold on the host lasts.".into(),
    };
    let feed = match order.on_feed_until().filter(|_| order.pages > 0) {
        Some(until) => format!(" The address is on the removals feed until {until:.0}."),
        None => String::new(),
    };
    format!(
        "  Content   {content}\n{}  Log       {log}\n  \
         Kept      A digest of the address, so that it is never requested again.{feed}\n",
        copies_and_search(order)
    )
}

fn restriction(order: &Order) -> String {
    format!(
        "  Content   {} kept, but neither fetched nor exported since {:.0}.\n{}",
        count(order.pages, "page"),
        order.entered,
        copies_and_search(order)
    )
}

fn lifting(order: &Order) -> String {
    format!(
        "  Lifted    The restriction of {:.0} has ended. Unless another covers them, its pages are \
         in the next export.\n",
        order.entered
    )
}

fn copies_and_search(order: &Order) -> String {
    let copies = match order.copies.len() {
        0 => String::new(),
        1 => "  Copies    1 other address of the same content is included.\n".into(),
        more => format!("  Copies    {more} other addresses of the same content are included.\n"),
    };
    let by = order.removal.by().max(order.entered);
    format!("{copies}  Search    To leave our search results by {by:.0}.\n")
}
