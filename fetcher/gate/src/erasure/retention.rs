//! Dropping the entries and checkpoints that are older than `erasure.log`.

use knigge_policy::Timestamp;
use knigge_policy::log::{PROFILE_CHAIN, is_site};

use crate::commit::State;
use crate::error::Result;
use crate::store::{Mode, checkpoints, expiries, holds, meta};

/// Returns how many entries went.
pub(super) fn expire(state: &mut State, now: Timestamp) -> Result<u64> {
    let Some(before) = state.engine.expires_before(now) else { return Ok(0) };
    let mut due = state.write(Mode::Write, |tx| expiries::due(tx.db, before, now))?;
    due.retain(|name| is_site(name));
    let mut dropped = 0;
    state.on_sites(due, |tx, site| tx.expire(site).map(|entries| dropped += entries))?;
    expire_checkpoints(state).map(|()| dropped)
}

fn expire_checkpoints(state: &mut State) -> Result<()> {
    state.write(Mode::Global, |tx| {
        tx.tick()?;
        // They date the entries that a hold keeps.
        let is_held = !holds::all(tx.db)?.is_empty();
        let oldest = checkpoints::first(tx.db)?.filter(|_| !is_held);
        let before = oldest.as_ref().and_then(|it| tx.engine.checkpoints_expire_before(it, tx.now));
        let (Some(mut first), Some(before)) = (oldest.clone(), before) else { return Ok(()) };
        checkpoints::each(tx.db, u64::MAX >> 1, |checkpoint| {
            // The last one stays whatever its age, since the next must follow it.
            if first.at() < before {
                first = checkpoint;
            }
            Ok(())
        })?;
        if oldest.as_ref() == Some(&first) {
            return Ok(());
        }
        checkpoints::delete_before(tx.db, first.number())?;
        tx.on_site(PROFILE_CHAIN, |tx, chain| {
            tx.log(chain, &tx.engine.checkpoints_expired(&first, tx.now))
        })?;
        meta::note_redaction(tx.db)
    })
}
