//! What a running crawl owes besides its requests.

use std::time::Duration;

use knigge_policy::Timestamp;

use crate::commit::State;
use crate::error::Result;
use crate::{erasure, evidence, upgrade};

/// How often a running crawl purges, and signs a checkpoint.
const INTERVAL: Duration = Duration::from_secs(3600);

/// Does all that is owed before the first request.
pub(crate) fn prepare(state: &mut State) -> Result<()> {
    state.check_clock()?;
    state.unlock()?;
    upgrade::catch_up(state)
}

pub(crate) fn is_due(last: Option<Timestamp>, now: Timestamp) -> bool {
    last.is_none_or(|last| now.since(last) >= INTERVAL || now < last)
}

pub(crate) fn run(state: &mut State) -> Result<()> {
    // A process that changed the profile may have been killed before it was through.
    upgrade::catch_up(state)?;
    erasure::purge_due(state)?;
    evidence::sign(state)
}
