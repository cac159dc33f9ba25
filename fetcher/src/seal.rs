//! Signing checkpoints over the heads of all chains.

use knigge_policy::clock::Marks;
use knigge_policy::log::{Chain, Checkpoint, Heads};

use crate::State;
use crate::error::{Error, Result};
use crate::step::OnDoubt;
use crate::store::{Mode, checkpoints, sealed};

/// A checkpoint and the chains that it covers, in the order of their names.
pub(crate) struct Seal {
    pub checkpoint: Checkpoint,
    pub chains: Vec<Chain>,
    pub heads: Heads,
}

impl State {
    /// Signs the log as it stands, unless what the last checkpoint covered has been rewritten
    /// since.
    pub(crate) fn seal(&mut self) -> Result<Seal> {
        self.take_over(OnDoubt::Stop)?;
        self.unlock()?;
        self.step(Mode::Global, |step| {
            let key =
                &step.vault.ok_or_else(|| Error::new("signing needs the master key"))?.signing_key;
            let last = checkpoints::last(step.db)?;
            if let Some(last) = &last {
                let then = Heads::from_iter(sealed::chains(step.db)?);
                if !last.covers(&then) || !last.is_signed_by(&key.public_key()) {
                    let number = last.number();
                    return Err(Error::damaged(format!(
                        "the log no longer matches checkpoint {number}, so it is not signed again"
                    )));
                }
            }
            // Before the chains are taken, so that it lacks no entry that was committed by its
            // date.
            step.tick()?;
            sealed::catch_up(step.db)?;
            let chains = sealed::chains(step.db)?;
            let heads = Heads::from_iter(&chains);
            let checkpoint = Checkpoint::sign(&heads, last.as_ref(), key, step.now);
            checkpoints::add(step.db, &checkpoint)?;
            step.set_marks(Marks::new(step.vitals.marks.last_step(), step.now))?;
            Ok(Seal { checkpoint, chains, heads })
        })
    }
}
