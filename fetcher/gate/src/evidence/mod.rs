//! Signing checkpoints over the heads of all chains.

mod stamp;
mod tree;

use std::collections::HashMap;

use knigge_policy::clock::Marks;
use knigge_policy::log::{Chain, Checkpoint, Digest, Heads, is_site};
pub(crate) use stamp::until_stamp;
pub use stamp::{StampRequest, Stamped};
use tree::Change;

use crate::commit::{OnDoubt, State};
use crate::error::{Error, ErrorKind, Result};
use crate::store::signed::{self, Written};
use crate::store::{self, Db, Mode, checkpoints};
use crate::upgrade;

/// How many sites are locked at once to mark them as signed.
const BATCH: usize = 1000;

/// A checkpoint and the chains that it covers, in the order of its heads.
pub(crate) struct Signed {
    pub checkpoint: Checkpoint,
    pub chains: Vec<Chain>,
    pub heads: Heads,
}

/// Signs the log as it stands. It reads only the chains that have been written since the last
/// checkpoint, and refuses if one no longer has the head that was signed. The others keep theirs, so
/// no rewritten chain is ever signed, but one is noticed only when it grows or the log is exported.
pub(crate) fn sign(state: &mut State) -> Result<()> {
    sign_and(state, |_, _| Ok(()))
}

/// The same, but it reads every chain, and refuses if any does not have its signed head.
pub(crate) fn sign_all(state: &mut State) -> Result<Signed> {
    sign_and(state, |db, checkpoint| {
        let chains = signed::chains(db)?;
        let heads = Heads::from_iter(&chains);
        match checkpoint.covers(&heads) {
            true => Ok(Signed { checkpoint, chains, heads }),
            false => Err(rewritten(checkpoint.number() - 1)),
        }
    })
}

/// `then` sees the new checkpoint before it is committed.
fn sign_and<T>(
    state: &mut State,
    then: impl FnOnce(&mut Db, Checkpoint) -> Result<T>,
) -> Result<T> {
    upgrade::take_over(state, OnDoubt::Stop)?;
    state.unlock()?;
    let (value, written) = state.write(Mode::Global, |tx| {
        let key = &tx
            .keyring
            .ok_or_else(|| Error::new(ErrorKind::MasterKey, "signing needs the master key"))?
            .signing_key;
        let last = checkpoints::last(tx.db)?;
        if let Some(last) = last.as_ref().filter(|last| !last.is_signed_by(&key.public_key())) {
            return Err(rewritten(last.number()));
        }
        // Before the chains are taken, so that it lacks no entry that was committed by its
        // date.
        tx.tick()?;
        let written = signed::written(tx.db)?;
        let (root, sites) = match extend(tx.db, last.as_ref(), &written)? {
            Some(extended) => extended,
            None => rebuild(tx.db, last.as_ref(), &written)?,
        };
        let checkpoint = Checkpoint::sign_root(root, sites, last.as_ref(), key, tx.now);
        checkpoints::add(tx.db, &checkpoint)?;
        tx.set_marks(Marks::new(tx.vitals.marks.last_step(), tx.now))?;
        Ok((then(tx.db, checkpoint)?, written))
    })?;
    for chains in written.chunks(BATCH) {
        state.write(Mode::Write, |tx| signed::mark(tx.db, chains))?;
    }
    Ok(value)
}

/// Changes the last checkpoint's tree, in which a new chain goes to the end. Returns the root and the
/// number of chains, unless the tree has to be built anew.
fn extend(
    db: &mut Db,
    last: Option<&Checkpoint>,
    written: &[Written],
) -> Result<Option<(Digest, u64)>> {
    let Some(last) = last else { return Ok(None) };
    let (mut sites, mut grown) = (last.sites(), Vec::new());
    for Written { chain, signed, earlier } in written {
        match earlier {
            Some((_, earlier)) if earlier == chain => {}
            Some((place, earlier)) if *signed < chain.entries() => {
                grown.push((*place, Some(earlier), chain))
            }
            None if *signed == 0 && chain.entries() == 0 => {}
            None if *signed == 0 && is_site(chain.site()) => {
                grown.push((sites, None, chain));
                sites += 1;
            }
            _ => return Ok(None),
        }
    }
    let root = store_heads(db, &grown, last.root(), last.number() + 1)?;
    Ok(root.map(|root| (root, sites)))
}

/// For a state that was upgraded or recovered, and for the first entry of a chain that concerns all
/// sites. Those stand first, since a reader needs them to judge the others.
fn rebuild(db: &mut Db, last: Option<&Checkpoint>, written: &[Written]) -> Result<(Digest, u64)> {
    let (mut chains, number) = (signed::chains(db)?, last.map_or(0, Checkpoint::number));
    if last.is_some_and(|last| !last.covers(&Heads::from_iter(&chains))) {
        return Err(rewritten(number));
    }
    let places = chains.iter().enumerate().map(|(place, chain)| (chain.site().to_owned(), place));
    let places = HashMap::<_, _>::from_iter(places);
    for Written { chain, .. } in written.iter().filter(|it| it.chain.entries() > it.signed) {
        match places.get(chain.site()) {
            Some(place) => chains[*place] = chain.clone(),
            None => chains.push(chain.clone()),
        }
    }
    chains.sort_by_cached_key(|it| {
        (is_site(it.site()), (!is_site(it.site())).then(|| it.site().to_owned()))
    });
    store::tree::clear(db)?;
    let all = Vec::from_iter((0..).zip(&chains).map(|(place, chain)| (place, None, chain)));
    let root = store_heads(db, &all, Heads::root_of(&[]), number + 1)?;
    Ok((root.ok_or_else(|| rewritten(number))?, chains.len() as u64))
}

/// Puts each head in place of its earlier one, for the checkpoint with this number. Returns the new
/// root, or `None` if the stored tree does not have those under the root `before`.
fn store_heads(
    db: &mut Db,
    heads: &[(u64, Option<&Chain>, &Chain)],
    before: Digest,
    number: u64,
) -> Result<Option<Digest>> {
    let changes = Vec::from_iter(heads.iter().map(|&(place, earlier, chain)| Change {
        place,
        before: earlier.map(Chain::leaf),
        after: chain.leaf(),
    }));
    let mut blocks = tree::blocks_of(&changes);
    store::tree::fill(db, &mut blocks)?;
    let Some([_, root]) = tree::apply(&mut blocks, changes).filter(|roots| roots[0] == before)
    else {
        return Ok(None);
    };
    store::tree::save(db, &blocks)?;
    for (place, _, chain) in heads {
        signed::set(db, chain.site(), chain.entries(), *place, number)?;
    }
    Ok(Some(root))
}

fn rewritten(number: u64) -> Error {
    Error::damaged(format!(
        "the log no longer matches checkpoint {number}, so it is not signed again"
    ))
}
