//! The result of check 1: the chains and their signatures.

use knigge_policy::log::{Digest, PublicKey};
use knigge_policy::{Timestamp, printable};
use serde::Serialize;

use super::stamps::Stamps;
use crate::output::Findings;
use crate::source::shortened;

/// Whether the log is what its signer exported.
#[derive(Debug, Default, Serialize)]
pub struct Integrity {
    /// The key that the log names as its signer.
    pub key: Option<PublicKey>,
    /// Whether that is a key which the auditor supplied. If not, anyone could have written the log.
    pub pinned: bool,
    /// Whether the log holds every chain, and not a selection. A selection shows other sites only
    /// as digests, but its sites' `Location` headers and `Sitemap` lines may name them, and a
    /// redirect's mark in `via` can confirm a guessed URL.
    pub complete: bool,
    /// How many checkpoints it has.
    pub checkpoints: u64,
    /// The number of the last one, which is more once some have expired.
    #[serde(skip)]
    pub last_number: u64,
    /// The digest of the last one.
    pub checkpoint: Option<Digest>,
    /// When the last one was signed. Deadlines are judged as of then.
    pub signed: Option<Timestamp>,
    /// How many chains were compared with an earlier export, if one was given.
    pub compared: Option<u64>,
    /// That export.
    pub earlier: Option<EarlierExport>,
    /// The damage.
    pub faults: Findings<Fault>,
    /// Entries that are dated before a checkpoint which lacks them.
    pub back_dated: Findings<Fault>,
    /// The outside timestamps.
    pub stamps: Stamps,
}

impl Integrity {
    /// Whether there is no damage, nothing is back-dated, and the timestamps have no fault.
    pub fn passed(&self) -> bool {
        self.is_intact() && self.back_dated.count == 0 && self.stamps.passed()
    }

    /// Whether there is no damage.
    pub fn is_intact(&self) -> bool {
        self.faults.count == 0
    }

    pub(super) fn fault(&mut self, message: impl AsRef<str>) {
        self.faults.add(|| Fault::new(message.as_ref()));
    }
}

/// The export that a log was compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct EarlierExport {
    /// When it was signed. It binds no later entry.
    pub signed: Timestamp,
    /// Whether it holds every chain. If not, it binds only those that it holds.
    pub complete: bool,
}

/// Damage to a log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fault {
    /// The line at which it shows, if there is one.
    pub line: Option<u32>,
    /// What is wrong, in English, starting with that line.
    pub message: String,
}

impl Fault {
    pub(super) fn new(message: &str) -> Self {
        Self { line: None, message: printable(&shortened(message)).into() }
    }
}
