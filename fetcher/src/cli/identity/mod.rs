//! `knigge identity`.

mod check;
mod directory;

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Result, anyhow};

use super::{StateArgs, report};
use crate::identity::address_list::List;
use crate::policy::Profile;
use crate::read_profile;

/// Publish what lets sites verify the bot, and check what is published
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Directory(directory::Args),
    /// Print `identity.addresses` as a list of IP ranges, in the JAFAR format
    ///
    /// Publish it daily at `identity.addresses_url`, as application/jafar+json.
    Addresses {
        #[command(flatten)]
        bot: Bot,
        /// Ignored, since the output is JSON anyway
        #[arg(long = "json")]
        _json: bool,
    },
    Check(check::Args),
}

#[derive(clap::Args)]
struct Bot {
    /// A profile file, which does not replace the state's [default: the state's]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    #[command(flatten)]
    state: StateArgs,
}

impl Bot {
    fn profile(&self) -> Result<Profile> {
        match &self.profile {
            Some(name) => Ok(read_profile(name)?),
            None => Ok(self.state.open()?.profile().clone()),
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Directory(args) => args.run(),
            Command::Addresses { bot, .. } => {
                let list = List::new(bot.profile()?.identity(), SystemTime::now().into());
                let list = list.map_err(|why| anyhow!(why))?;
                report::print(&(serde_json::to_string_pretty(&list)? + "\n"))
            }
            Command::Check(args) => args.run(),
        }
    }
}
