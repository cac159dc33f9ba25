//! One site's hash chain.

use super::Record;
use crate::base::Digest;

/// The head of one site's chain: how many entries it has, and the hash of the last.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chain {
    site: String,
    entries: u64,
    head: Digest,
}

/// One entry as a store keeps it. Erasing it means dropping the payload and the salt; the two
/// digests stay.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "a chain does not verify without each of its links"]
pub struct Link {
    pub(super) seq: u64,
    pub(super) commitment: Digest,
    pub(super) hash: Digest,
    pub(super) content: Option<([u8; 16], String)>,
}

impl Link {
    /// An entry that was stored earlier. `content` is its salt and payload, unless it was erased.
    pub fn new(
        seq: u64,
        commitment: Digest,
        hash: Digest,
        content: Option<([u8; 16], String)>,
    ) -> Self {
        Self { seq, commitment, hash, content }
    }

    /// Its number in the chain, from 1.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The digest of the salt and the payload. Without the salt, it tells nothing of an erased
    /// payload.
    pub fn commitment(&self) -> Digest {
        self.commitment
    }

    /// The head of the chain after this entry.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The salt, and the record as JSON.
    pub fn content(&self) -> Option<(&[u8; 16], &str)> {
        self.content.as_ref().map(|(salt, payload)| (salt, payload.as_str()))
    }
}

impl Chain {
    /// A chain without entries.
    pub fn new(site: &str) -> Self {
        Self::resume(site, 0, Digest::of_parts(&[b"knigge-chain-1\0", site.as_bytes()]))
    }

    /// A chain that was stored earlier.
    pub fn resume(site: &str, entries: u64, head: Digest) -> Self {
        Self { site: site.into(), entries, head }
    }

    /// The name of the site.
    pub fn site(&self) -> &str {
        &self.site
    }

    /// How many entries it has.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The hash of the last entry.
    pub fn head(&self) -> Digest {
        self.head
    }

    /// Adds a record. `salt` must be fresh random bytes. One that can be guessed would let anyone
    /// confirm what an erased entry said.
    pub fn append(&mut self, record: &Record, salt: [u8; 16]) -> Link {
        self.append_json(crate::base::json::write(record), salt)
    }

    /// Adds a record that is already JSON, on one line. Tests forge logs with it.
    #[doc(hidden)]
    pub fn append_json(&mut self, payload: String, salt: [u8; 16]) -> Link {
        let commitment = commit(&salt, &payload);
        self.extend(commitment);
        Link { seq: self.entries, commitment, hash: self.head, content: Some((salt, payload)) }
    }

    pub(super) fn extend(&mut self, commitment: Digest) {
        self.entries = self.entries.saturating_add(1);
        self.head = Digest::of_parts(&[
            self.head.as_bytes(),
            &self.entries.to_be_bytes(),
            commitment.as_bytes(),
        ]);
    }

    /// This head as a leaf of a checkpoint's tree.
    #[doc(hidden)]
    pub fn leaf(&self) -> Digest {
        Digest::of_parts(&[
            &[0],
            self.head.as_bytes(),
            &self.entries.to_be_bytes(),
            self.site.as_bytes(),
        ])
    }
}

pub(super) fn commit(salt: &[u8; 16], payload: &str) -> Digest {
    Digest::of_parts(&[salt, payload.as_bytes()])
}
