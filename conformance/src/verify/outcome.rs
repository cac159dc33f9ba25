//! What verifying a log comes to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use knigge_policy::clock::Marks;
use knigge_policy::log::{Digest, Event, PublicKey, Record, Recovery};
use knigge_policy::{OptOut, Profile, Timestamp, printable};
use serde::Serialize;

use super::{Amount, Measure, Promise};
use crate::output::{Findings, MAX_LISTED};

/// The three results, and what the log holds.
#[derive(Debug, Default)]
pub struct Audit {
    /// 1: whether the chains and signatures are intact.
    pub integrity: Integrity,
    /// 2: whether the logged inputs give the logged decisions.
    pub replay: Replays,
    /// 3: whether the promises were kept, within the filter.
    pub conduct: Conduct,
    /// How many sites have a chain.
    pub sites: u64,
    /// How many entries there are, erased ones included.
    pub entries: u64,
    /// How many of them are erased.
    pub erased: u64,
    /// How many of them a later release wrote, or follow one that it did. Only check 1 covers
    /// those.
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
        self.period =
            Some(self.period.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        if self.engines.len() < MAX_LISTED && !self.engines.contains(record.engine()) {
            self.engines.insert(record.engine().into());
        }
        self.revisions.insert(record.revision().number());
        let Some(profile) = profile else { return };
        let index = *self.profile_index.entry(digest).or_insert_with(|| {
            self.profiles.push(Used { digest, profile: profile.clone(), first: at, last: at });
            self.profiles.len() - 1
        });
        let used = &mut self.profiles[index];
        (used.first, used.last) = (used.first.min(at), used.last.max(at));
    }
}

/// Something that was done to the crawler's state as a whole.
#[derive(Debug, Clone, Serialize)]
pub struct Upkeep {
    /// When.
    pub at: Timestamp,
    /// What.
    #[serde(flatten)]
    pub change: Change,
}

/// What an [`Upkeep`] was.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    /// A release with other rules took over.
    Upgraded {
        /// The earlier revision.
        from: u32,
        /// The new one.
        to: u32,
    },
    /// The operator confirmed or corrected the clock, against these times.
    ClockSet(Marks),
    /// A restored state was brought up to date.
    Recovered(Recovery),
}

impl Upkeep {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let change = match record.event() {
            Event::Upgraded { from, .. } => {
                Change::Upgraded { from: from.number(), to: record.revision().number() }
            }
            Event::ClockSet(marks) => Change::ClockSet(*marks),
            Event::Recovered(recovery) => Change::Recovered(recovery.clone()),
            _ => return None,
        };
        Some(Self { at: record.at(), change })
    }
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

/// The entry that a finding is about. Its texts come from the log, so escape them before you show
/// them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The name of the chain.
    pub site: String,
    /// The entry's number in it.
    pub seq: u64,
    /// The entry's time.
    pub at: Timestamp,
    /// The host that it concerns.
    pub hostname: String,
    /// The address that it concerns, if any.
    pub url: Option<String>,
}

impl Place {
    pub(super) fn of(site: &str, seq: u64, record: &Record) -> Self {
        let url = record.task().map(|task| shortened(task.url().as_str()));
        Self {
            site: shortened(site),
            seq,
            at: record.at(),
            hostname: shortened(hostname_or(site, record)),
            url,
        }
    }
}

/// A record without a hostname concerns its whole site.
pub(super) fn hostname_or<'a>(site: &'a str, record: &'a Record) -> &'a str {
    Some(record.hostname()).filter(|hostname| !hostname.is_empty()).unwrap_or(site)
}

/// No URL that a profile admits is longer, but a hostile log's may be.
pub(super) fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(8192)].into()
}

/// Whether the log is what its signer exported.
#[derive(Debug, Default, Serialize)]
pub struct Integrity {
    /// The key that the log names as its signer.
    pub key: Option<PublicKey>,
    /// Whether that is a key which the auditor supplied. If not, anyone could have written the log.
    pub pinned: bool,
    /// Whether the log holds every chain, and not a selection.
    pub complete: bool,
    /// How many checkpoints it has.
    pub checkpoints: u64,
    /// The digest of the last one.
    pub checkpoint: Option<Digest>,
    /// When the last one was signed. Deadlines are judged as of then.
    pub signed: Option<Timestamp>,
    /// How many chains were compared with an earlier export, if one was given.
    pub compared: Option<u64>,
    /// The damage.
    pub faults: Findings<Fault>,
    /// Entries that are dated before a checkpoint which lacks them.
    pub back_dated: Findings<Fault>,
}

impl Integrity {
    /// Whether there is no damage, and nothing is back-dated.
    pub fn passed(&self) -> bool {
        self.is_intact() && self.back_dated.count == 0
    }

    /// Whether there is no damage.
    pub fn is_intact(&self) -> bool {
        self.faults.count == 0
    }

    pub(super) fn fault(&mut self, message: impl AsRef<str>) {
        self.faults.add(|| Fault::new(message.as_ref()));
    }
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
    /// chain is listed.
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

/// Whether the promises were kept, by a checker that never calls the engine.
#[derive(Debug, Serialize)]
pub struct Conduct {
    /// How many requests were permitted.
    pub requests: u64,
    /// One for each of [`Promise::ALL`], in that order.
    pub promises: Vec<Tally>,
    /// Each opt-out, with its deadlines and their completion.
    pub erasures: Vec<Erasure>,
}

impl Default for Conduct {
    fn default() -> Self {
        let tally = |&promise| Tally {
            promise,
            limit: None,
            checked: 0,
            worst: None,
            breaches: Findings::default(),
        };
        Self {
            requests: 0,
            promises: Promise::ALL.iter().map(tally).collect(),
            erasures: Vec::new(),
        }
    }
}

impl Conduct {
    /// Whether no promise was broken.
    pub fn passed(&self) -> bool {
        self.promises.iter().all(Tally::is_kept)
    }

    /// The tally of one promise.
    pub fn of(&self, promise: Promise) -> &Tally {
        &self.promises[promise as usize]
    }

    /// The promises that were broken.
    pub fn broken(&self) -> impl Iterator<Item = &Tally> {
        self.promises.iter().filter(|tally| !tally.is_kept())
    }

    pub(super) fn add(&mut self, measure: Measure, place: impl Fn() -> Place) {
        let tally = &mut self.promises[measure.promise as usize];
        tally.checked += 1;
        if tally.worst.as_ref().is_none_or(|worst| measure.is_worse_than(&worst.measure)) {
            tally.limit = Some(measure.limit);
            tally.worst = Some(Case { measure, place: place() });
        }
        if !measure.is_kept() {
            tally.breaches.add(|| Case { measure, place: place() });
        }
    }

    pub(super) fn state_limits(&mut self, conduct: &knigge_policy::profile::Conduct) {
        for tally in &mut self.promises {
            tally.limit = tally.limit.or(tally.promise.stated(conduct));
        }
    }
}

/// All that was measured of one promise.
#[derive(Debug, Clone, Serialize)]
pub struct Tally {
    /// The promise.
    pub promise: Promise,
    /// The limit of the worst case. If there was no case, the one that the latest profile states,
    /// if any.
    pub limit: Option<Amount>,
    /// How often it was put to the test. 0 means that the occasion never arose.
    pub checked: u64,
    /// The case with the least room for its limit.
    pub worst: Option<Case>,
    /// The cases that broke it.
    pub breaches: Findings<Case>,
}

impl Tally {
    /// Whether no case broke it.
    pub fn is_kept(&self) -> bool {
        self.breaches.count == 0
    }
}

/// A measurement, and the entry at which it was taken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Case {
    /// The value and its limit.
    #[serde(flatten)]
    pub measure: Measure,
    /// The entry.
    #[serde(flatten)]
    pub place: Place,
}

/// An opt-out, and how far its erasure has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Erasure {
    /// Its entry.
    #[serde(flatten)]
    pub place: Place,
    /// What that entry says.
    pub opt_out: OptOut,
    /// When the content must be gone, by the profile.
    pub content_due: Timestamp,
    /// When it was.
    pub content_erased: Option<Timestamp>,
    /// When no byte of it was left in any file. That is due at the same time.
    pub bytes_erased: Option<Timestamp>,
    /// When the log entries must be gone: with the content, or two days after a hold has ended.
    pub log_due: Timestamp,
    /// When they were.
    pub log_erased: Option<Timestamp>,
    /// Whether a hold keeps them, so that `log_due` does not apply.
    pub held: bool,
}

impl Erasure {
    /// When the content counts as gone, as of `now`. Its first erasure counts until its last bytes
    /// are late.
    pub fn content_done(&self, now: Timestamp) -> Option<Timestamp> {
        if self.bytes_erased.unwrap_or(now) > self.content_due {
            self.bytes_erased
        } else {
            self.content_erased
        }
    }
}
