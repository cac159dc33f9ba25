//! What a stamped checkpoint covered of each chain. A checkpoint holds only a root, so without this
//! the holder of the key could keep old checkpoints with their tokens, and rewrite every chain.

use super::export::Proof;
use super::{Chain, Heads, Stamp};
use crate::base::Digest;

/// A chain as a stamped checkpoint covered it.
///
/// A complete export has one wherever a chain differs from what it was at the stamp before, which
/// is enough to build each root anew. A selection has a [proven](Self::proven) one for every stamp
/// that covers the chain.
#[derive(Debug)]
pub struct Anchor {
    checkpoint: u64,
    chain: Chain,
    pub(super) proof: Option<Proof>,
}

impl Anchor {
    /// `chain` is the head that the checkpoint with this number covers.
    pub fn new(checkpoint: u64, chain: Chain) -> Self {
        Self { checkpoint, chain, proof: None }
    }

    /// With the proof that it has the place `index` among that checkpoint's `heads`.
    #[must_use]
    pub fn proven(self, heads: &Heads, index: usize) -> Self {
        Self { proof: Some(Proof { index: index as u64, path: heads.proof(index) }), ..self }
    }

    /// The number of the checkpoint.
    pub fn checkpoint(&self) -> u64 {
        self.checkpoint
    }

    /// The head that it covers.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }
}

/// The checks on a log's stamps and anchors while it is read.
#[derive(Debug, Default)]
pub(super) struct Anchors {
    pub stamps: Vec<Stamp>,
    /// For each stamp, the chains of a complete log that changed: their places, and their leaves.
    changes: Vec<Vec<(usize, Digest)>>,
    /// The place of the open chain in the file.
    place: usize,
    /// The index after that of the stamp to which the open chain was last anchored.
    next: Option<usize>,
}

impl Anchors {
    pub fn add_stamp(&mut self, stamp: Stamp) -> Result<(), String> {
        let number = stamp.checkpoint().number();
        if self.stamps.last().is_some_and(|last| last.checkpoint().number() >= number) {
            return Err(format!("the stamp of checkpoint {number} is out of order"));
        }
        self.stamps.push(stamp);
        self.changes.push(Vec::new());
        Ok(())
    }

    /// `chain` is the open chain as far as it has been read.
    pub fn add(
        &mut self,
        chain: Chain,
        (checkpoint, entries): (u64, u64),
        proof: Option<Proof>,
        is_complete: bool,
    ) -> Result<Anchor, String> {
        let site = chain.site();
        let index = (self.stamps)
            .binary_search_by_key(&checkpoint, |stamp| stamp.checkpoint().number())
            .map_err(|_| {
                format!("checkpoint {checkpoint} has an anchor of {site}, but no stamp")
            })?;
        let next = self.next.replace(index + 1);
        if entries != chain.entries() || next.is_some_and(|next| index < next) {
            return Err(format!("the anchor of {site} in checkpoint {checkpoint} is out of place"));
        }
        if is_complete {
            self.changes[index].push((self.place, chain.leaf()));
        } else if let Some(skipped) = next.filter(|next| *next < index) {
            return Err(self.unanchored(site, skipped));
        }
        let stamped = self.stamps[index].checkpoint();
        let is_proven = proof.as_ref().map(|it| stamped.includes(chain.leaf(), it.index, &it.path));
        if !is_proven.unwrap_or(is_complete) {
            return Err(format!(
                "the first {entries} entries of {site} are not those that were stamped with \
                 checkpoint {checkpoint}"
            ));
        }
        Ok(Anchor { checkpoint, chain, proof })
    }

    pub fn close_chain(&mut self, site: &str, is_complete: bool) -> Option<String> {
        self.place += 1;
        let next = self.next.take().filter(|next| !is_complete && *next < self.stamps.len())?;
        Some(self.unanchored(site, next))
    }

    /// Builds the root of each stamped checkpoint from the anchors of a complete log.
    pub fn check_roots(&mut self) -> Result<(), String> {
        let (mut leaves, mut heads) = (vec![None; self.place], Heads::from_leaves(Vec::new()));
        for (stamp, changes) in self.stamps.iter().zip(std::mem::take(&mut self.changes)) {
            if !changes.is_empty() {
                changes.into_iter().for_each(|(place, leaf)| leaves[place] = Some(leaf));
                heads = Heads::from_leaves(leaves.iter().flatten().copied().collect());
            }
            if !stamp.checkpoint().covers(&heads) {
                return Err(format!(
                    "the chains do not start with those that were stamped with checkpoint {}: one \
                     was rewritten, cut back or dropped",
                    stamp.checkpoint().number()
                ));
            }
        }
        Ok(())
    }

    fn unanchored(&self, site: &str, index: usize) -> String {
        let number = self.stamps[index].checkpoint().number();
        format!("nothing shows how much of {site} was stamped with checkpoint {number}")
    }
}
