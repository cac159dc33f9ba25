//! Signing checkpoints over the heads of all chains.

mod stamp;

use knigge_policy::clock::Marks;
use knigge_policy::log::{Chain, Checkpoint, Heads};
pub(crate) use stamp::until_stamp;
pub use stamp::{StampRequest, Stamped};

use crate::commit::OnDoubt;
use crate::commit::State;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Mode, checkpoints, signed};
use crate::upgrade;

/// A checkpoint and the chains that it covers, in the order of their names.
pub(crate) struct Signed {
    pub checkpoint: Checkpoint,
    pub chains: Vec<Chain>,
    pub heads: Heads,
}

/// Signs the log as it stands, unless what the last checkpoint covered has been rewritten
/// since.
pub(crate) fn sign(state: &mut State) -> Result<Signed> {
    upgrade::take_over(state, OnDoubt::Stop)?;
    state.unlock()?;
    state.write(Mode::Global, |tx| {
        let key = &tx
            .keyring
            .ok_or_else(|| Error::new(ErrorKind::MasterKey, "signing needs the master key"))?
            .signing_key;
        let last = checkpoints::last(tx.db)?;
        if let Some(last) = &last {
            let then = Heads::from_iter(signed::chains(tx.db)?);
            if !last.covers(&then) || !last.is_signed_by(&key.public_key()) {
                let number = last.number();
                return Err(Error::damaged(format!(
                    "the log no longer matches checkpoint {number}, so it is not signed again"
                )));
            }
        }
        // Before the chains are taken, so that it lacks no entry that was committed by its
        // date.
        tx.tick()?;
        signed::catch_up(tx.db)?;
        let chains = signed::chains(tx.db)?;
        let heads = Heads::from_iter(&chains);
        let checkpoint = Checkpoint::sign(&heads, last.as_ref(), key, tx.now);
        checkpoints::add(tx.db, &checkpoint)?;
        tx.set_marks(Marks::new(tx.vitals.marks.last_step(), tx.now))?;
        Ok(Signed { checkpoint, chains, heads })
    })
}
