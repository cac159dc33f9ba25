//! `knigge crawl`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::policy::{self, Code, Url, host, printable, units};
use crate::{CrawlOptions, Network, Status, Summary};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::list::{ColumnArg, List};
use super::metrics::Metrics;
use super::report::{self, count};
use super::stamp::StampingArgs;
use super::{NetworkArgs, ProfileArgs, StateArgs, change, status};

/// What a shell reports for a program that Ctrl-C has killed.
const INTERRUPTED: i32 = 130;

/// The exit status of a crawl that ends while our own network or proxy is down.
const IN_OUTAGE: u8 = 1;

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

/// Crawl from the seeds, or resume the state's crawl
///
/// It ends when nothing is due within --max-wait, and says what is waiting. Ctrl-C lets the
/// requests under way finish. Without --follow, it exits with 1 if it ends while our own network or
/// proxy is down.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    profile: ProfileArgs,
    /// Replace the profile that the state remembers, and log the change
    #[arg(long)]
    change_profile: bool,
    /// Do not ask before that deletes stored pages
    #[arg(long, short, requires = "change_profile")]
    yes: bool,
    #[command(flatten)]
    state: StateArgs,
    /// A list of URLs or hostnames, one a line; `-` is stdin
    #[arg(long, value_name = "FILE")]
    seeds: Vec<PathBuf>,
    #[command(flatten)]
    column: ColumnArg,
    /// How far links may lead from a seed
    #[arg(long, value_enum, ignore_case = true, default_value = "host")]
    scope: Scope,
    /// End when nothing is due within this time
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = parse_wait)]
    max_wait: Duration,
    /// Run until stopped: wait out every pause, revisit, and take up seeds that other processes add
    #[arg(long, conflicts_with = "max_wait")]
    follow: bool,
    /// The most requests under way at once, over all hosts
    #[arg(long, value_name = "N", default_value_t = CrawlOptions::default().workers)]
    workers: usize,
    #[command(flatten)]
    network: NetworkArgs,
    /// Go without a proxy, and drop the one that the state remembers from an earlier --proxy
    #[arg(long, conflicts_with = "proxy")]
    direct: bool,
    #[command(flatten)]
    stamping: StampingArgs,
    /// Keep counters in this file, in Prometheus's text format. It is replaced every five seconds
    /// and at the end
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// Print the closing summary as JSON
    #[arg(long)]
    json: bool,
    /// Seeds
    #[arg(value_name = "URL", value_parser = host::parse_url)]
    urls: Vec<Url>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scope {
    /// The seed's hostname
    Host,
    /// The seed's registrable domain
    Domain,
    /// Anywhere
    Any,
}

fn parse_wait(text: &str) -> Result<Duration, policy::Error> {
    if text == "0" { Ok(Duration::ZERO) } else { units::parse_duration(text) }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let read = |path: &PathBuf| List::read(path)?.column(&self.column).unambiguous();
        let lists: Vec<List> = self.seeds.iter().map(read).collect::<Result<_>>()?;
        let mut listed = lists.into_iter().flat_map(|list| list.addresses(|| ())).peekable();
        ensure!(
            self.seeds.is_empty() || !self.urls.is_empty() || listed.peek().is_some(),
            "--seeds names no URL"
        );

        let mut options = self.profile.options()?;
        options.change_profile = self.change_profile;
        let mut metrics = self.metrics.map(Metrics::start).transpose()?;
        if self.change_profile {
            change::approve(&self.state, &options, self.yes)?;
        }
        let mut state = self.state.open_to_write(options)?;
        metrics.iter_mut().try_for_each(|metrics| metrics.watch(state.gate()))?;
        let scope = match self.scope {
            Scope::Host => policy::Scope::Host,
            Scope::Domain => policy::Scope::Domain,
            Scope::Any => policy::Scope::Any,
        };
        let network = Network { direct: self.direct, ..self.network.network() };
        let max_wait = (!self.follow).then_some(self.max_wait);
        let stamping = self.stamping.stamping();
        let options = CrawlOptions { scope, workers: self.workers, max_wait, network, stamping };

        // For SIGTERM and SIGHUP too, so a hang-up stops the crawl and reloads nothing.
        ctrlc::set_handler(on_signal)?;
        let user_agent = state.profile().identity().user_agent();
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            ?state,
            user_agent,
            workers = self.workers,
            "crawl started"
        );
        let (started, bar) = (Instant::now(), progress_bar()?);
        let result = state.crawl(self.urls.into_iter().chain(listed), &options, |summary| {
            metrics.iter_mut().for_each(|metrics| metrics.update(summary));
            if !bar.is_hidden() {
                bar.set_length(summary.known);
                bar.set_position(summary.done);
                bar.set_message(format!(
                    "{}, {} stored",
                    count(summary.requests, "request"),
                    summary.stored
                ));
            }
            if IS_STOPPING.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        bar.finish_and_clear();
        let (summary, status) = (result?, state.status(None)?);
        tracing::info!(
            requests = summary.requests,
            stored = summary.stored,
            queued = status.queued,
            "crawl ended"
        );
        let printed = match self.json {
            true => report::print_json(&serde_json::json!({"crawl": summary, "status": status}))?,
            false => report::print(&closing_summary(&summary, &status, started.elapsed()))?,
        };
        // A service that is told to stop has not failed.
        let has_failed = summary.outage.is_some() && !self.follow;
        Ok(if has_failed { ExitCode::from(IN_OUTAGE) } else { printed })
    }
}

fn on_signal() {
    if IS_STOPPING.swap(true, Ordering::Relaxed) {
        std::process::exit(INTERRUPTED);
    }
    tracing::warn!(
        "stopping once the requests under way have ended; a second Ctrl-C or SIGTERM stops at once"
    );
}

/// It draws only on a terminal.
fn progress_bar() -> Result<&'static ProgressBar> {
    let style =
        ProgressStyle::with_template("{elapsed_precise} [{bar:24}] {pos}/{len} URLs, {wide_msg}")?;
    Ok(report::BAR.get_or_init(|| ProgressBar::new(0).with_style(style.progress_chars("=> "))))
}

fn closing_summary(summary: &Summary, status: &Status, took: Duration) -> String {
    let (requests, stored) = (count(summary.requests, "request"), count(summary.stored, "page"));
    let mut text = format!("Sent {requests} in {:.1} s and stored {stored}.\n", took.as_secs_f64());
    text += &status::reasons("Answered", &summary.answers);
    text += &status::reasons("Refused", &summary.refused);
    if summary.excused > 0 {
        text += &status::reasons("Excused", &[(Code::OwnOutage, summary.excused)].into());
    }
    text += &status::waiting(status);
    if let Some(outage) = &summary.outage {
        let verb = if outage.is_presumed { "seems to be" } else { "is" };
        let (since, cause) = (outage.since, printable(&outage.cause));
        text +=
            &format!("OUTAGE since {since:.0}: our own network or proxy {verb} down ({cause}).\n");
    }
    if status.queued > 0 {
        text += "Run `knigge crawl` on this state again to resume.\n";
    }
    text
}
