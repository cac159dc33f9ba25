//! Runs the crawler against all sites side by side, and keeps the transcripts.

use std::fmt::Write;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Context;
use knigge_policy::printable;

use super::Probe;
use super::server::Server;
use super::site::Site;
use super::transcript::Transcript;

/// All runs start within this time, so that with the default time limit a probe ends within two
/// minutes.
const SPREAD: Duration = Duration::from_secs(20);

/// Starting a crawler costs far more than crawling these sites does. So the next run starts when a
/// processor is free of that work, or else when its share of [`SPREAD`] has passed.
pub(super) fn all(
    probe: &Probe<'_>,
    sites: &[&Site],
    folder: &Path,
) -> anyhow::Result<Vec<Transcript>> {
    let servers: Vec<_> = sites
        .iter()
        .map(|site| Server::bind(site))
        .collect::<Result<_, _>>()
        .context("cannot listen on 127.0.0.1")?;
    let processors = thread::available_parallelism().map_or(1, usize::from);
    let (began, spread) = (Instant::now(), SPREAD.min(probe.time_limit / 4));
    thread::scope(|scope| {
        let mut runs: Vec<ScopedJoinHandle<'_, _>> = Vec::new();
        for (site, server) in sites.iter().zip(&servers) {
            let due = spread.mul_f64(runs.len() as f64 / sites.len() as f64);
            loop {
                let running = || runs.iter().zip(&servers).filter(|(run, _)| !run.is_finished());
                let starting = running().filter(|(_, server)| !server.was_visited()).count();
                if running().count() < probe.jobs
                    && (starting < processors || began.elapsed() >= due)
                {
                    break;
                }
                thread::sleep(Duration::from_millis(10));
            }
            runs.push(scope.spawn(move || one(probe, site, server, folder)));
        }
        runs.into_iter()
            .map(|run| run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn one(
    probe: &Probe<'_>,
    site: &Site,
    server: &Server<'_>,
    folder: &Path,
) -> anyhow::Result<Transcript> {
    let dir = tempfile::Builder::new()
        .prefix("knigge-crawler-")
        .tempdir()
        .context("cannot create a folder for %dir%")?;
    let url = server.start_url();
    let values = [("%url%", url.as_str()), ("%dir%", &dir.path().to_string_lossy())];
    let (run, ended) =
        server.serve_during(|| (probe.crawler.run(&values, None, probe.time_limit), server.now()));
    let (run, (exchanges, flooded)) = (run?, server.record());
    let (name, rules) = (site.name.clone(), site.rules());
    let transcript =
        Transcript { site: name, url, rules, exchanges, flooded, ending: run.outcome, ended };

    let mut text = transcript.to_string();
    for (name, output) in [("stdout", &run.stdout), ("stderr", &run.stderr)] {
        if !output.is_empty() {
            writeln!(text, "\nThe end of the crawler's {name}, which is not graded:")?;
            output.lines().try_for_each(|line| writeln!(text, "  {}", printable(line)))?;
        }
    }
    let path = folder.join(format!("{}.txt", site.name));
    std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(transcript)
}
