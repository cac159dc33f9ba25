//! A crawl's counters as a file in Prometheus's text format, for the node exporter's textfile
//! collector.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use crate::Summary;
use crate::gate::{Backlog, Gate};
use crate::policy::Code;
use anyhow::{Context, Result, ensure};

use super::gauges::Gauges;

const INTERVAL: Duration = Duration::from_secs(5);

pub struct Metrics {
    path: PathBuf,
    /// The file's name without its ending. The collector refuses equal series from two files.
    worker: String,
    started: u64,
    latest: Summary,
    gauges: Option<Gauges>,
    /// `None` while it is unknown, since a 0 would say that all is well.
    backlog: Option<Backlog>,
    written: Instant,
    is_failing: bool,
}

impl Metrics {
    /// Writes the file at once, so that a wrong path is refused before the crawl starts.
    pub fn start(path: PathBuf) -> Result<Self> {
        let is_replaceable = path.symlink_metadata().map_or(true, |found| found.is_file());
        ensure!(
            is_replaceable,
            "--metrics replaces its file, and {} is no plain file",
            path.display()
        );
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let worker = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let (started, latest, written) = (unix_seconds(), Summary::default(), Instant::now());
        let (gauges, backlog, is_failing) = Default::default();
        let metrics = Self { path, worker, started, latest, gauges, backlog, written, is_failing };
        metrics
            .write(true)
            .with_context(|| format!("cannot write the metrics to {}", metrics.path.display()))?;
        Ok(metrics)
    }

    /// Adds the state's backlog from now on.
    pub fn watch(&mut self, gate: &Gate) -> Result<()> {
        self.gauges = Some(Gauges::start(gate.clone()).context("cannot start a thread")?);
        Ok(())
    }

    pub fn update(&mut self, summary: &Summary) {
        self.latest.clone_from(summary);
        if let Some(backlog) = self.gauges.as_ref().and_then(Gauges::news) {
            self.backlog = backlog;
            self.refresh(true);
        } else if self.written.elapsed() >= INTERVAL {
            self.refresh(true);
        }
    }

    /// A failure does not end the crawl.
    fn refresh(&mut self, is_running: bool) {
        let result = self.write(is_running);
        if let (Err(error), false) = (&result, self.is_failing) {
            tracing::warn!("cannot write the metrics to {}: {error}", self.path.display());
        }
        (self.written, self.is_failing) = (Instant::now(), result.is_err());
    }

    fn write(&self, is_running: bool) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        // The collector runs as another user.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
        let mut file = builder.tempfile_in(self.path.parent().unwrap_or(&self.path))?;
        file.write_all(self.text(is_running).as_bytes())?;
        file.persist(&self.path).map(drop).map_err(|error| error.error)
    }

    fn text(&self, is_running: bool) -> String {
        let one = |value: u64| vec![(String::new(), value)];
        let by_reason = |counts: &BTreeMap<Code, u64>| -> Vec<(String, u64)> {
            counts
                .iter()
                .map(|(code, count)| (format!(",reason=\"{}\"", code.as_str()), *count))
                .collect()
        };
        let (crawl, version) =
            (&self.latest, concat!(",version=\"", env!("CARGO_PKG_VERSION"), "\""));
        let mut text = String::new();
        let mut add = |name: &str, samples: Vec<(String, u64)>, help: &str| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            text += &format!(
                "# HELP knigge_{name} {help}
# TYPE knigge_{name} {kind}
"
            );
            for (labels, value) in samples {
                text += &format!(
                    "knigge_{name}{{worker=\"{}\"{labels}}} {value}
",
                    self.worker
                );
            }
        };
        let (answers, refused) = (by_reason(&crawl.answers), by_reason(&crawl.refused));
        let [requests, entries, is_up] =
            [crawl.requests, crawl.log_entries, (!crawl.is_stalled).into()].map(one);
        add("requests_total", requests, "Requests that have ended, control files included.");
        add("answers_total", answers, "Answers for pages and sitemaps, by what they came to.");
        add("refusals_total", refused, "URLs that were not requested, by the deciding reason.");
        add("pages_stored_total", one(crawl.stored), "Pages stored in full or in part.");
        add("log_entries_total", entries, "Decisions and outcomes that the crawl has logged.");
        let in_flight = if is_running { crawl.in_flight } else { 0 };
        add("requests_in_flight", one(in_flight), "Requests under way.");
        add("state_up", is_up, "0 while the state is out of reach and nothing is fetched.");
        if let Some(backlog) = &self.backlog {
            let Backlog { queued, resting_hosts, oldest_due, overdue_erasures, .. } = *backlog;
            let oldest_due = oldest_due.as_secs();
            add("queued_urls", one(queued), "URLs that wait for their first request or a retry.");
            add("resting_hosts", one(resting_hosts), "Hosts that rest, as after a 429.");
            add("oldest_due_seconds", one(oldest_due), "How long the oldest task has been due.");
            add(
                "overdue_erasures",
                one(overdue_erasures),
                "Erasures that are past their deadline.",
            );
        }
        let (excused, has_network) = (one(crawl.excused), one(crawl.outage.is_none().into()));
        add("network_up", has_network, "0 while our own network or proxy is down.");
        add("excused_total", excused, "Attempts that are put down to our own network or proxy.");
        add("running", one(is_running.into()), "0 once the crawl has ended.");
        add("start_time_seconds", one(self.started), "When the crawl started, since 1970.");
        add("update_time_seconds", one(unix_seconds()), "When this file was written, since 1970.");
        add("build_info", vec![(version.into(), 1)], "The program's version.");
        text
    }
}

impl Drop for Metrics {
    /// However the crawl ends, the file says that it has.
    fn drop(&mut self) {
        self.backlog = self.gauges.take().and_then(Gauges::finish);
        self.refresh(false);
    }
}

fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
