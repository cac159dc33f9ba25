//! Putting a state right after a restore or a wrong clock.

mod clock;
mod erasures;
mod import;

use std::io::Read;

use knigge_policy::Timestamp;
use knigge_policy::log::Recovery;
use serde::Serialize;

use crate::State;
use crate::error::Result;
use crate::step::OnDoubt;
use crate::store::Mode;

/// What to [recover](State::recover) from.
#[derive(Default)]
#[non_exhaustive]
pub struct RecoverOptions<'a> {
    /// An export of the log from after the backup that the state was restored from.
    pub from: Option<Box<dyn Read + 'a>>,
    /// The operator's word that the clock is right, whatever times the state has recorded.
    pub clock: bool,
}

/// What a [recovery](State::recover) did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Recovered {
    /// What was taken from the export. `None` without one, or if the state has been recovered from
    /// it already.
    pub log: Option<Reapplied>,
    /// What was done about the clock. `None` if that was not asked for, or the state agreed with
    /// it.
    pub clock: Option<ClockSet>,
}

/// What a later export held that the restored state lacked.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Reapplied {
    /// Its entries.
    #[serde(flatten)]
    pub entries: Recovery,
    /// Whether the state's log now continues it, so that it passes `verify --against`.
    pub is_continued: bool,
    /// Opt-outs.
    pub opt_outs: u64,
    /// Holds that were set or ended.
    pub holds: u64,
    /// Whether the profile was changed after the backup. The state keeps its own.
    pub profile_differs: bool,
}

/// A clock that the operator has vouched for.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct ClockSet {
    /// What it read.
    pub now: Timestamp,
    /// The latest time that the state had recorded. If that is later, such times were moved back to
    /// `now`.
    pub last_step: Timestamp,
}

impl State {
    /// Reapplies the opt-outs, holds, erasures, rests and spent budgets of a later export, with
    /// their dates, and confirms or corrects the clock. Both are logged.
    ///
    /// A chain that has not been written since the restore gets its missing entries back. So do
    /// this before any other command, and the log goes on as if nothing had happened.
    ///
    /// # Errors
    /// If the export is damaged or a selection, is another state's or a later release's, or the
    /// master key is missing. If the clock is in doubt and not vouched for. Nothing is changed
    /// then.
    pub fn recover(&mut self, options: RecoverOptions<'_>) -> Result<Recovered> {
        self.unlock()?;
        let on_doubt = if options.clock { OnDoubt::Believe } else { OnDoubt::Stop };
        let recovered = self.step_on_doubt(Mode::Exclusive, on_doubt, |step| {
            // The export may show that the clock has not leapt at all, so it is read first.
            let log = options.from.map(|log| import::run(step, log)).transpose()?.flatten();
            Ok(Recovered { log, clock: if options.clock { clock::set(step)? } else { None } })
        })?;
        self.catch_up()?;
        if recovered.log.is_some() {
            self.purge_and_rewrite(Timestamp::MIN)?
                .obstacle
                .inspect(|obstacle| tracing::warn!("{obstacle}"));
        }
        if recovered.log.is_some() || recovered.clock.is_some() {
            self.seal()?;
        }
        Ok(recovered)
    }
}
