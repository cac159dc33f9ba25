//! `knigge recover`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::{ClockSet, Reapplied, RecoverOptions};
use anyhow::{Context, Result};

use super::StateArgs;
use super::report::{self, count};

/// Put a state right after a restore from a backup, or after a wrong clock
///
/// Both are logged, and reports show them. After a restore, run it before any other command.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("cause").required(true).multiple(true))]
pub struct Args {
    /// The latest `knigge export log`, whose opt-outs, holds, erasures, rests and spent budgets
    /// apply again; `-` is stdin
    #[arg(long, value_name = "LOG", group = "cause")]
    from: Option<PathBuf>,
    /// Say that the clock is right: after a pause of over 180 days, or after the state ran under a
    /// clock that was ahead
    #[arg(long, group = "cause")]
    clock: bool,
    #[command(flatten)]
    state: StateArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = RecoverOptions::default();
        (options.from, options.clock) = (self.from.as_deref().map(open).transpose()?, self.clock);
        let recovered = self.state.open()?.gate().recover(options)?;
        if self.json {
            return report::print_json(&recovered);
        }
        let log = self.from.map(|_| recovered.log.as_ref().map_or(REPEATED.into(), describe_log));
        let clock = self.clock.then(|| recovered.clock.map_or(AGREED.into(), describe_clock));
        report::print(&log.into_iter().chain(clock).collect::<String>())
    }
}

const REPEATED: &str = "The state has been recovered from this export already.\n";
const AGREED: &str =
    "The state agrees with the clock, so there is nothing to confirm or correct.\n";

fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(std::io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

fn describe_log(log: &Reapplied) -> String {
    let (opt_outs, holds, entries) =
        (count(log.opt_outs, "opt-out"), count(log.holds, "hold"), &log.entries);
    let mut text = format!(
        "Reapplied {opt_outs} and {holds} from the export of {:.0}, with its erasures, rests and \
         spent budgets.\nLog entries put back: {}. Only in the export: {}.\n",
        entries.signed, entries.restored, entries.lost
    );
    if log.revocations > 0 {
        text += &format!("Revoked {} again.\n", count(log.revocations, "opt-out"));
    }
    if log.orders > 0 {
        text += &format!("Erasures and restrictions of pages entered again: {}.\n", log.orders);
    }
    text += match log.is_continued {
        true => "The log continues the export.\n",
        false => {
            "The log does not continue the export, so `verify --against` will say so. Keep the \
             export as evidence.\n"
        }
    };
    if log.profile_differs {
        text += "The profile was changed after the backup: give it again, with --change-profile.\n";
    }
    text + "Repeat any opt-out, hold, erasure or restriction that came in after the export.\n"
}

fn describe_clock(ClockSet { now, last_step, .. }: ClockSet) -> String {
    match now < last_step {
        true => format!(
            "Corrected the state's times, which ran up to {last_step:.0}, to {now:.0}. Each wait \
             keeps its length.\n"
        ),
        false => {
            format!("Confirmed that it is {now:.0}. The state's last step was at {last_step:.0}.\n")
        }
    }
}
