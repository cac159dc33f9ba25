//! Replacing a state's profile: `knigge reload`, and what `crawl --change-profile` shares with it.

use std::process::ExitCode;

use crate::gate::{Gate, Preview};
use crate::{ErrorKind, Options};
use anyhow::{Result, ensure};

use super::report::{self, count};
use super::{ProfileArgs, StateArgs, input};

/// Give the state a new or edited profile, which running crawls take up
///
/// It says which stored pages the change deletes, logs the change, and judges refusals and stored
/// pages again. It sends no request. A bad file changes nothing. A state that does not exist yet is
/// started.
#[derive(clap::Args)]
#[command(mut_arg("profile", |arg| arg.required(true).help("A preset or a profile file")))]
pub struct Args {
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    state: StateArgs,
    /// Do not ask before stored pages are deleted
    #[arg(long, short)]
    yes: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

enum Change {
    NewState,
    Same,
    Replaces(Preview),
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = self.profile.options()?;
        options.change_profile = true;
        let change = announce(&self.state, &options, self.yes)?;
        self.state.open_to_write(options)?;
        let (result, sentence, pages) = match change {
            Change::NewState => ("started", "Started a new state under this profile.\n", None),
            Change::Same => ("unchanged", "The state has this profile already.\n", None),
            Change::Replaces(preview) => {
                ("changed", "Changed the profile. Running crawls take it up.\n", Some(preview))
            }
        };
        match self.json {
            true => report::print_json(&serde_json::json!({"result": result, "pages": pages})),
            false => report::print(sentence),
        }
    }
}

/// Says what the change would delete, and on a terminal asks before a page goes.
pub(super) fn approve(state: &StateArgs, options: &Options, is_approved: bool) -> Result<()> {
    announce(state, options, is_approved).map(drop)
}

fn announce(state: &StateArgs, options: &Options, is_approved: bool) -> Result<Change> {
    let mut as_it_is = Options::default();
    (as_it_is.key_file, as_it_is.needs_clock) = (state.key_file.clone(), true);
    let gate = match Gate::open_with(&state.state, &as_it_is) {
        Err(error) if error.kind() == ErrorKind::NoState => return Ok(Change::NewState),
        gate => gate?,
    };
    let Some(preview) = gate.preview(options)? else { return Ok(Change::Same) };
    tracing::warn!("{}", describe(&preview));
    let delists = !preview.deleted.is_empty() || preview.reduced > 0;
    if delists && !is_approved {
        ensure!(!input::is_declined("Change the profile?")?, "the profile is not changed");
    }
    Ok(Change::Replaces(preview))
}

fn describe(preview: &Preview) -> String {
    let pages = |number: u64| count(number, "stored page");
    let reasons = preview.deleted.iter().map(|(code, pages)| format!("{pages} {}", code.as_str()));
    let mut text = match preview.deleted.values().sum() {
        0 => "the new profile deletes no stored page".to_owned(),
        all => format!(
            "the new profile deletes and delists {} ({})",
            pages(all),
            Vec::from_iter(reasons).join(", ")
        ),
    };
    if preview.reduced > 0 {
        text += &format!("; it cuts {} down to title and description", pages(preview.reduced));
    }
    if preview.trimmed > 0 {
        text += &format!("; it takes fields or contact details out of {}", pages(preview.trimmed));
    }
    text
}
