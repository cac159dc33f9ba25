//! Putting a state right after a restore or a wrong clock.

mod clock;
mod erasures;
mod import;
mod orders;
mod recrawls;
mod revocations;
mod stamps;

use std::io::Read;

use knigge_policy::Timestamp;
use knigge_policy::log::Recovery;
use serde::Serialize;

use crate::commit::OnDoubt;
use crate::commit::State;
use crate::error::Result;
use crate::store::Mode;
use crate::{evidence, upgrade};

/// What to [recover](crate::Gate::recover) from.
#[derive(Default)]
#[non_exhaustive]
pub struct RecoverOptions<'a> {
    /// An export of the log from after the backup that the state was restored from.
    pub from: Option<Box<dyn Read + 'a>>,
    /// The operator's word that the clock is right, whatever times the state has recorded.
    pub clock: bool,
}

/// What a [recovery](crate::Gate::recover) did.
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
    /// Revocations of opt-outs.
    pub revocations: u64,
    /// Holds that were set or ended.
    pub holds: u64,
    /// Erasures and restrictions of single pages.
    pub orders: u64,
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

pub(crate) fn run(state: &mut State, options: RecoverOptions<'_>) -> Result<Recovered> {
    state.unlock()?;
    let on_doubt = if options.clock { OnDoubt::Believe } else { OnDoubt::Stop };
    let recovered = state.write_on_doubt(Mode::Exclusive, on_doubt, |tx| {
        // The export may show that the clock has not leapt at all, so it is read first.
        let log = options.from.map(|log| import::run(tx, log)).transpose()?.flatten();
        Ok(Recovered { log, clock: if options.clock { clock::set(tx)? } else { None } })
    })?;
    upgrade::catch_up(state)?;
    if recovered.log.is_some() {
        crate::erasure::purge_due(state)?;
    }
    if recovered.log.is_some() || recovered.clock.is_some() {
        evidence::sign(state)?;
    }
    Ok(recovered)
}
