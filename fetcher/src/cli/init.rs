//! `knigge init`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::policy::Profile;
use anyhow::Result;

use super::{ProfileArgs, report};

/// Print a commented profile to start from: `knigge init > bot.toml`
#[derive(clap::Args)]
pub struct Args {
    /// search-index (the default), single-visit, ai-search, ai-train or rfc9309
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// The bot's product token, as robots.txt addresses it
    #[arg(long, value_name = "TOKEN")]
    agent: Option<String>,
    /// The URL of the page that explains the bot
    #[arg(long, value_name = "URL")]
    contact: Option<String>,
    /// Start from the profile of this state, unless --preset is given
    #[arg(long, value_name = "S")]
    state: Option<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.preset.as_deref().map(Profile::preset).transpose()?;
        let profile =
            ProfileArgs { profile: self.preset, agent: self.agent, contact: self.contact }
                .standalone(self.state.as_ref())?;
        report::print(&profile.to_commented())
    }
}
