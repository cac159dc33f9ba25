//! What verifying a log comes to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use knigge_policy::log::{Digest, Expiry, Record};
use knigge_policy::{Profile, Timestamp};
use serde::Serialize;

use super::integrity::Integrity;
use super::upkeep::Upkeep;
use super::weaker::Settings;
use crate::output::{Findings, MAX_LISTED};
use crate::promises::Conduct;
use crate::source::{Place, widen};

/// The three results, and what the log holds.
#[derive(Debug, Default)]
pub struct Audit {
    /// 1: whether the chains and signatures are intact.
    pub integrity: Integrity,
    /// 2: whether the logged inputs give the logged decisions.
    pub replay: Replays,
    /// 3: whether the promises were kept, within the filter.
    pub conduct: Conduct,
    /// The changes of the profile, and its weaker settings.
    pub settings: Settings,
    /// How many sites have a chain.
    pub sites: u64,
    /// How many entries there are, erased ones included.
    pub entries: u64,
    /// How many of them are erased.
    pub erased: u64,
    /// The chains whose oldest entries have expired. Those count in no figure.
    pub expired: Vec<Expired>,
    /// How many of them a later release wrote, or follow one that it did. Only check 1 covers
    /// those. A record that cannot be read counts as such, as does a snapshot that is nested more
    /// than 128 levels deep.
    pub later: u64,
    /// Upgrades, recoveries and settings of the clock, in the order of the log.
    pub upkeep: Vec<Upkeep>,
    /// The revisions of the rules that decided the entries.
    pub revisions: BTreeSet<u32>,
    /// The times of the earliest and the latest entry.
    pub period: Option<(Timestamp, Timestamp)>,
    /// The profiles that entries name. A site with listed hosts has one of its own.
    pub profiles: Vec<Used>,
    /// The versions of the engine that wrote the entries.
    pub engines: BTreeSet<String>,
    profile_index: HashMap<Digest, usize>,
}

impl Audit {
    /// Whether the three checks cover the whole log, and none has a finding.
    pub fn passed(&self) -> bool {
        !self.has_finding() && self.later == 0
    }

    /// Whether any of the three checks has a finding.
    pub fn has_finding(&self) -> bool {
        !(self.integrity.passed() && self.replay.passed() && self.conduct.passed())
    }

    pub(super) fn note(&mut self, record: &Record, profile: Option<&Arc<Profile>>) {
        let (at, digest) = (record.at(), record.profile());
        widen(&mut self.period, at);
        if self.engines.len() < MAX_LISTED && !self.engines.contains(record.engine()) {
            self.engines.insert(record.engine().into());
        }
        self.revisions.insert(record.revision().number());
        let Some(profile) = profile else { return };
        let index = *self.profile_index.entry(digest).or_insert_with(|| {
            self.profiles.push(Used::new(digest, profile, at));
            self.profiles.len() - 1
        });
        self.profiles[index].extend_to(at);
    }
}

/// A chain whose oldest entries were dropped under `erasure.log`.
#[derive(Debug, Clone)]
pub struct Expired {
    /// Its name.
    pub site: String,
    /// What stands for them.
    pub expiry: Expiry,
}

/// A profile, and when entries name it.
#[derive(Debug, Clone)]
pub struct Used {
    /// The digest of its text.
    pub digest: Digest,
    /// The profile.
    pub profile: Arc<Profile>,
    /// The time of the earliest entry under it.
    pub first: Timestamp,
    /// The time of the latest.
    pub last: Timestamp,
}

impl Used {
    pub(crate) fn new(digest: Digest, profile: &Arc<Profile>, at: Timestamp) -> Self {
        Self { digest, profile: profile.clone(), first: at, last: at }
    }

    pub(crate) fn extend_to(&mut self, at: Timestamp) {
        (self.first, self.last) = (self.first.min(at), self.last.max(at));
    }
}

/// Whether the engine, given the logged inputs, decides as the log says.
#[derive(Debug, Default, Serialize)]
pub struct Replays {
    /// How many entries came out the same.
    pub same: u64,
    /// How many cannot be replayed, since entries before them in their chain were erased.
    pub unknown: u64,
    /// Those that came out otherwise. Only the first of each chain is listed.
    pub differences: Findings<Difference>,
    /// Those that older rules decided differently, or that follow from such. Only the first of each
    /// chain is listed. A false entry that names an older revision looks the same, and only
    /// `strict` or that release's own audit finds it.
    pub older_rules: Findings<Difference>,
    /// Whether those count as findings.
    pub strict: bool,
}

impl Replays {
    /// Whether no entry came out otherwise.
    pub fn passed(&self) -> bool {
        self.differences.count == 0 && !(self.strict && self.older_rules.count > 0)
    }
}

/// An entry that the engine does not reproduce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// The entry.
    #[serde(flatten)]
    pub place: Place,
    /// How the two differ, in English.
    pub message: String,
}
