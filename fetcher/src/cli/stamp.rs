//! `knigge stamp`, and the options with which a crawl does the same.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use crate::policy::{Url, host, units};
use crate::{Network, Options, Stamped, Stamping};
use anyhow::Result;

use super::{StateArgs, report};

/// Have an outside authority timestamp the log as it stands (RFC 3161)
///
/// The authority learns only a digest. Its token goes into every later `knigge export log`, where
/// `knigge-audit verify --tsa-ca` checks it.
#[derive(clap::Args)]
pub struct Args {
    /// The timestamp authority. It may have a private address
    #[arg(long, value_name = "URL", value_parser = host::parse_url)]
    tsa: Url,
    #[command(flatten)]
    state: StateArgs,
    /// Go through this http:// or https:// proxy [default: the one that the state remembers]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Go without a proxy this once
    #[arg(long, conflicts_with = "proxy")]
    direct: bool,
    /// For https, trust the certificates in this PEM file, in place of Mozilla's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (proxy, direct, ca_file) = (self.proxy, self.direct, self.ca_file);
        let network = Network { proxy, direct, ca_file, ..Network::default() };
        let stamped = self.state.open_to_write(Options::default())?.stamp(&self.tsa, &network)?;
        if self.json {
            return report::print_json(&stamped);
        }
        let Stamped { checkpoint, digest, time, .. } = stamped;
        report::print(&format!("Checkpoint {checkpoint} was stamped at {time:.0}: {digest}\n"))
    }
}

#[derive(clap::Args)]
pub struct StampingArgs {
    /// Have this RFC 3161 authority timestamp the log, on a schedule and at the end. If it fails,
    /// the crawl warns and goes on
    #[arg(long, value_name = "URL", value_parser = host::parse_url)]
    tsa: Option<Url>,
    /// The time from one timestamp to the next [default: 6h]
    #[arg(long, value_name = "DURATION", requires = "tsa", value_parser = units::parse_duration)]
    stamp_every: Option<Duration>,
}

impl StampingArgs {
    pub fn stamping(self) -> Option<Stamping> {
        let usual = Stamping::new(self.tsa?);
        Some(Stamping { interval: self.stamp_every.unwrap_or(usual.interval), ..usual })
    }
}
