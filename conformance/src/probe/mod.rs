//! Grades any crawler from the servers' side.
//!
//! `scenarios` describes sites, `run` starts the crawler once for each while `server` records a
//! `transcript`, and `grade` turns the transcripts into verdicts. Only `run` and `server` touch the
//! outside world.

mod check;
mod grade;
mod report;
mod run;
mod scenarios;
mod server;
pub(crate) mod signature;
mod site;
#[cfg(test)]
mod tests;
mod timing;
mod transcript;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use knigge_policy::Profile;

use crate::process::{Template, own_sha256};
pub(crate) use report::Report;
pub(crate) use signature::Directory;

/// What to probe, and how.
pub(crate) struct Probe<'a> {
    pub crawler: &'a Template,
    pub agent: &'a str,
    /// The profile, and its name as the user gave it.
    pub profile: Option<(&'a str, &'a Profile)>,
    /// The keys that its requests must be signed with.
    pub directory: Option<Arc<Directory>>,
    /// The scenarios to run. Empty means all.
    pub only: &'a [String],
    /// For each run of the crawler.
    pub time_limit: Duration,
    /// How many runs may be under way at once.
    pub jobs: usize,
}

impl Probe<'_> {
    /// Runs the probe. Once the options have proved valid, `folder` is given the number of sites
    /// and asked where their transcripts go.
    pub fn run<P: AsRef<Path>>(
        &self,
        folder: impl FnOnce(usize) -> anyhow::Result<P>,
    ) -> anyhow::Result<Report> {
        let (agent, time_limit) = (self.agent, self.time_limit);
        let (profile, directory) = (self.profile.map(|it| it.1), self.directory.clone());
        let plan = scenarios::Plan { agent, profile, directory, time_limit };
        let mut scenarios = plan.scenarios();
        if let Some(unknown) =
            self.only.iter().find(|id| scenarios.iter().all(|scenario| scenario.id != *id))
        {
            let ids: Vec<_> = scenarios.iter().map(|scenario| scenario.id).collect();
            ensure!(unknown != "signature", "the scenario `signature` needs --directory");
            let more = if self.profile.is_none() { "; --profile adds more" } else { "" };
            bail!("{unknown:?} is no scenario: choose from {}{more}", ids.join(", "));
        }
        let all = scenarios.len();
        scenarios.retain(|scenario| {
            self.only.is_empty() || self.only.iter().any(|id| id == scenario.id)
        });
        let sites = scenarios::sites(&scenarios);
        let folder = folder(sites.len())?;

        let (started, clock) = (jiff::Timestamp::now(), Instant::now());
        let transcripts = run::all(self, &sites, folder.as_ref())?;
        let runs: Vec<_> = sites.iter().copied().zip(&transcripts).collect();
        Ok(Report {
            version: env!("CARGO_PKG_VERSION"),
            sha256: own_sha256(),
            crawler: self.crawler.to_string(),
            agent: agent.into(),
            profile: self.profile.map(|profile| profile.0.into()),
            time: format!("{started:.0}"),
            duration: clock.elapsed(),
            time_limit,
            folder: folder.as_ref().display().to_string(),
            left_out: all - scenarios.len(),
            scenarios: scenarios
                .iter()
                .map(|scenario| grade::grade(scenario, &runs, plan.settle()))
                .collect(),
            transcripts,
        })
    }
}
