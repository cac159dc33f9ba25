//! A crawl's counters as a file in Prometheus's text format, for the node exporter's textfile
//! collector.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use knigge::Summary;
use knigge::policy::Code;

const INTERVAL: Duration = Duration::from_secs(5);

pub struct Metrics {
    path: PathBuf,
    /// The file's name without its ending. The collector refuses equal series from two files.
    worker: String,
    started: u64,
    latest: Summary,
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
        let metrics = Self { path, worker, started, latest, written, is_failing: false };
        metrics
            .write(true)
            .with_context(|| format!("cannot write the metrics to {}", metrics.path.display()))?;
        Ok(metrics)
    }

    pub fn update(&mut self, summary: &Summary) {
        self.latest.clone_from(summary);
        if self.written.elapsed() >= INTERVAL {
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
        for (name, help, samples) in [
            (
                "requests_total",
                "Requests that have ended, control files included.",
                one(crawl.requests),
            ),
            (
                "answers_total",
                "Answers for pages and sitemaps, by what they came to.",
                by_reason(&crawl.answers),
            ),
            (
                "refusals_total",
                "URLs that were not requested, by the deciding reason.",
                by_reason(&crawl.refused),
            ),
            ("pages_stored_total", "Pages stored in full or in part.", one(crawl.stored)),
            (
                "log_entries_total",
                "Decisions and outcomes that the crawl has logged.",
                one(crawl.log_entries),
            ),
            (
                "requests_in_flight",
                "Requests under way.",
                one(if is_running { crawl.in_flight } else { 0 }),
            ),
            (
                "state_up",
                "0 while the state is out of reach and nothing is fetched.",
                one((!crawl.is_stalled).into()),
            ),
            ("running", "0 once the crawl has ended.", one(is_running.into())),
            ("start_time_seconds", "When the crawl started, since 1970.", one(self.started)),
            ("update_time_seconds", "When this file was written, since 1970.", one(unix_seconds())),
            ("build_info", "The program's version.", vec![(version.into(), 1)]),
        ] {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            text += &format!("# HELP knigge_{name} {help}\n# TYPE knigge_{name} {kind}\n");
            for (labels, value) in samples {
                text += &format!("knigge_{name}{{worker=\"{}\"{labels}}} {value}\n", self.worker);
            }
        }
        text
    }
}

impl Drop for Metrics {
    /// However the crawl ends, the file says that it has.
    fn drop(&mut self) {
        self.refresh(false);
    }
}

fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
