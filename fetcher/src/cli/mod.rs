//! The subcommands of `knigge`, and the options that they share.

mod case;
pub mod change;
pub mod check;
pub mod correct;
pub mod crawl;
pub mod erase;
pub mod export;
pub mod find;
pub mod gate;
mod gauges;
pub mod help;
pub mod identity;
pub mod init;
mod input;
mod list;
mod metrics;
pub mod migrate;
pub mod program;
pub mod recover;
pub mod report;
pub mod rights;
pub mod stamp;
pub mod status;
pub mod why;

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;

use crate::policy::Profile;
use crate::{ErrorKind, Network, Options, State, read_profile};
use anyhow::{Context, Result};

const DEFAULT_STATE: &str = "knigge-state";

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// A preset (search-index, single-visit, ai-search, ai-train, rfc9309) or a profile file
    /// [default: the state's, else search-index]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// The bot's product token, as robots.txt addresses it
    #[arg(long, value_name = "TOKEN")]
    agent: Option<String>,
    /// The URL of the page that explains the bot
    #[arg(long, value_name = "URL")]
    contact: Option<String>,
}

impl ProfileArgs {
    /// The profile for a command that needs no state, and takes no more than that from one.
    fn standalone(&self, state: Option<&OsString>) -> Result<Profile> {
        let state = state.filter(|_| self.profile.is_none());
        let mut profile = match state.map(remembered_profile).transpose()?.flatten() {
            Some(profile) => profile,
            None => read_profile(
                self.profile.as_deref().or(Profile::presets().next()).unwrap_or_default(),
            )?,
        };
        if let Some(token) = &self.agent {
            profile = profile.with_token(token).context("--agent")?;
        }
        if let Some(url) = &self.contact {
            profile = profile.with_url(url).context("--contact")?;
        }
        Ok(profile)
    }

    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.profile = self.profile.as_deref().map(read_profile).transpose()?;
        (options.token, options.contact) = (self.agent.clone(), self.contact.clone());
        Ok(options)
    }
}

/// A script may give every command its `--state`, before the first crawl too.
fn remembered_profile(location: &OsString) -> Result<Option<Profile>> {
    match State::open(location, &Options::default()) {
        Err(error) if error.kind() == ErrorKind::NoState => {
            tracing::warn!("--state names no state yet, so no profile is taken from it");
            Ok(None)
        }
        opened => Ok(Some(opened?.profile().clone())),
    }
}

#[derive(clap::Args)]
pub struct StateArgs {
    /// The state's folder, or a postgres:// URL
    #[arg(long, value_name = "S", default_value = DEFAULT_STATE)]
    state: OsString,
    /// The file with the master key, as 64 hex digits [default: master.key in the state folder]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl StateArgs {
    fn open(&self) -> Result<State> {
        self.open_with(Options::default())
    }

    /// For a command that a clock in doubt stops.
    fn open_to_write(&self, mut options: Options) -> Result<State> {
        options.needs_clock = true;
        self.open_with(options)
    }

    fn open_with(&self, mut options: Options) -> Result<State> {
        options.key_file.clone_from(&self.key_file);
        Ok(State::open(&self.state, &options)?)
    }
}

#[derive(clap::Args)]
pub struct NetworkArgs {
    /// Connect to private, loopback and link-local addresses too
    #[arg(long)]
    allow_private: bool,
    /// Send every request through this http:// or https:// proxy. Proxy variables in the
    /// environment are ignored
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Trust the certificates in this PEM file, in place of Mozilla's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Send from this IP address, and over its family only. Give it twice for IPv4 and IPv6
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    bind: Vec<IpAddr>,
}

impl NetworkArgs {
    fn network(&self) -> Network {
        let mut network = Network::default();
        (network.dangerous_allow_private, network.proxy, network.ca_file) =
            (self.allow_private, self.proxy.clone(), self.ca_file.clone());
        network.bind.clone_from(&self.bind);
        network
    }
}
