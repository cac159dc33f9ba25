//! Signed checkpoints over the heads of all chains.

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::Signer;
use serde::{Deserialize, Serialize};

use super::Chain;
use crate::base::{Digest, Error, Hex, Timestamp};

/// The operator's Ed25519 key.
#[derive(Debug, Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// From 32 secret random bytes.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    /// The half to give to auditors.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(Hex(self.0.verifying_key().to_bytes()))
    }

    pub(super) fn sign(&self, message: Digest) -> Hex<64> {
        Hex(self.0.sign(message.as_bytes()).to_bytes())
    }
}

/// The public half of a [`SigningKey`]. It prints and parses as 64 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(Hex<32>);

impl PublicKey {
    pub(super) fn has_signed(&self, message: Digest, signature: &Hex<64>) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        ed25519_dalek::VerifyingKey::from_bytes(&self.0.0)
            .is_ok_and(|key| key.verify_strict(message.as_bytes(), &signature).is_ok())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self)
    }
}

/// The heads of all chains, as a Merkle tree. It lets one chain be shown without naming any other.
///
/// Collect it from the chains in the order in which an [`Export`](super::Export) will list them.
#[derive(Debug, Clone)]
pub struct Heads {
    /// The leaves first, and the root last. A node without a sibling moves up as it is.
    levels: Vec<Vec<Digest>>,
}

impl<C: std::borrow::Borrow<Chain>> FromIterator<C> for Heads {
    fn from_iter<I: IntoIterator<Item = C>>(chains: I) -> Self {
        Self::from_leaves(chains.into_iter().map(|chain| chain.borrow().leaf()).collect())
    }
}

impl Heads {
    /// The root over these [leaves](Chain::leaf). It is also the root over the roots of their runs of
    /// any one power of two, so a store can keep those and redo only the runs that change.
    #[doc(hidden)]
    pub fn root_of(leaves: &[Digest]) -> Digest {
        Self::from_leaves(leaves.into()).root()
    }

    pub(super) fn from_leaves(leaves: Vec<Digest>) -> Self {
        let parents = |level: &Vec<Digest>| {
            let parent =
                |pair: &[Digest]| pair.get(1).map_or(pair[0], |right| node(pair[0], *right));
            (level.len() > 1).then(|| level.chunks(2).map(parent).collect())
        };
        Self { levels: std::iter::successors(Some(leaves), parents).collect() }
    }

    pub(super) fn leaves(&self) -> &[Digest] {
        &self.levels[0]
    }

    pub(super) fn proof(&self, index: usize) -> Vec<Digest> {
        self.levels
            .iter()
            .enumerate()
            .filter_map(|(height, level)| level.get((index >> height) ^ 1))
            .copied()
            .collect()
    }

    fn root(&self) -> Digest {
        self.levels.last().and_then(|top| top.first()).copied().unwrap_or_else(|| Digest::of(b""))
    }
}

fn node(left: Digest, right: Digest) -> Digest {
    Digest::of_parts(&[&[1], left.as_bytes(), right.as_bytes()])
}

/// The operator's signature on the state of the whole log at one time. Each checkpoint also signs
/// the one before it.
///
/// Keep every checkpoint, as JSON through serde, since each export lists them all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    number: u64,
    at: Timestamp,
    sites: u64,
    root: Digest,
    previous: Option<Digest>,
    signature: Hex<64>,
}

impl Checkpoint {
    /// Signs the heads.
    pub fn sign(heads: &Heads, previous: Option<&Self>, key: &SigningKey, now: Timestamp) -> Self {
        Self::sign_root(heads.root(), heads.leaves().len() as u64, previous, key, now)
    }

    /// Signs the [root](Heads::root_of) over the heads of this many chains.
    #[doc(hidden)]
    pub fn sign_root(
        root: Digest,
        sites: u64,
        previous: Option<&Self>,
        key: &SigningKey,
        now: Timestamp,
    ) -> Self {
        let unsigned = Self {
            number: previous.map_or(1, |previous| previous.number.saturating_add(1)),
            at: now,
            sites,
            root,
            previous: previous.map(Self::digest),
            signature: Hex([0; 64]),
        };
        Self { signature: key.sign(unsigned.digest()), ..unsigned }
    }

    /// Its number, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// When it was signed.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// How many chains it covers.
    pub fn sites(&self) -> u64 {
        self.sites
    }

    /// The root over their heads.
    #[doc(hidden)]
    pub fn root(&self) -> Digest {
        self.root
    }

    /// What is signed. To publish it is to commit to the whole log so far.
    pub fn digest(&self) -> Digest {
        let previous = self.previous.map_or([0; 32], |previous| *previous.as_bytes());
        let (number, at, sites) = (
            self.number.to_be_bytes(),
            self.at.as_micros().to_be_bytes(),
            self.sites.to_be_bytes(),
        );
        Digest::of_parts(&[
            b"knigge-checkpoint-1\0",
            &number,
            &at,
            &sites,
            self.root.as_bytes(),
            &previous,
        ])
    }

    /// Whether this key signed it.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        key.has_signed(self.digest(), &self.signature)
    }

    /// Whether these are the heads that it signs.
    pub fn covers(&self, heads: &Heads) -> bool {
        self.root == heads.root() && self.sites == heads.leaves().len() as u64
    }

    /// Whether nothing was added to the log between the two.
    #[doc(hidden)]
    pub fn has_heads_of(&self, other: &Self) -> bool {
        (self.root, self.sites) == (other.root, other.sites)
    }

    pub(super) fn follows(&self, previous: Option<&Self>) -> bool {
        self.previous == previous.map(Self::digest)
            && self.number.checked_sub(1) == Some(previous.map_or(0, Self::number))
    }

    pub(super) fn includes(&self, leaf: Digest, mut index: u64, proof: &[Digest]) -> bool {
        let (mut hash, mut width, mut siblings) = (leaf, self.sites, proof.iter());
        let is_in_range = index < width;
        while width > 1 {
            if index ^ 1 < width {
                let Some(&sibling) = siblings.next() else { return false };
                hash =
                    if index.is_multiple_of(2) { node(hash, sibling) } else { node(sibling, hash) };
            }
            (index, width) = (index / 2, width.div_ceil(2));
        }
        is_in_range && siblings.next().is_none() && hash == self.root
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_fits_its_own_leaf_and_place_only() {
        let key = SigningKey::from_seed(&[7; 32]);
        for count in 1..=13 {
            let heads: Heads = (0..count).map(|n| Chain::new(&format!("{n}.example"))).collect();
            let checkpoint = Checkpoint::sign(&heads, None, &key, Timestamp::MIN);
            for (index, other) in
                (0..count).flat_map(|index| (0..count).map(move |other| (index, other)))
            {
                let proof = heads.proof(index);
                assert_eq!(
                    checkpoint.includes(heads.leaves()[other], index as u64, &proof),
                    index == other
                );
                assert_eq!(
                    checkpoint.includes(heads.leaves()[index], other as u64, &proof),
                    index == other
                );
            }
        }
    }
}
