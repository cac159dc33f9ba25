//! What the measurements of a whole log add up to.

use knigge_policy::erasure::Revocation;
use serde::Serialize;

use super::{Amount, Erasure, Measure, Needs, Ordered, Promise};
use crate::output::Findings;
use crate::source::Place;

/// Whether the promises were kept, by a checker that never calls the engine.
#[derive(Debug, Serialize)]
pub struct Conduct {
    /// How many requests were permitted.
    pub requests: u64,
    /// One for each of [`Promise::ALL`], in that order.
    pub promises: Vec<Counters>,
    /// Each opt-out, with its deadlines and their completion.
    pub erasures: Vec<Erasure>,
    /// Each opt-out that the operator took back, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revocations: Vec<Revocation>,
    /// Each erasure or restriction of single pages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<Ordered>,
}

impl Default for Conduct {
    fn default() -> Self {
        let counters = |&promise| Counters {
            promise,
            limit: None,
            checked: 0,
            unpromised: false,
            undecided: 0,
            needs: None,
            worst: None,
            breaches: Findings::default(),
        };
        Self {
            requests: 0,
            promises: Promise::ALL.iter().map(counters).collect(),
            erasures: Vec::new(),
            revocations: Vec::new(),
            orders: Vec::new(),
        }
    }
}

impl Conduct {
    /// Whether no promise was broken.
    pub fn passed(&self) -> bool {
        self.promises.iter().all(Counters::is_kept)
    }

    /// The counters of one promise.
    pub fn of(&self, promise: Promise) -> &Counters {
        &self.promises[promise as usize]
    }

    /// How many cases broke a promise.
    pub fn breaches(&self) -> u64 {
        self.promises.iter().map(|counters| counters.breaches.count).sum()
    }

    /// The promises that were broken.
    pub fn broken(&self) -> impl Iterator<Item = &Counters> {
        self.promises.iter().filter(|counters| !counters.is_kept())
    }

    pub(crate) fn add(&mut self, measure: Measure, place: impl Fn() -> Place) {
        let counters = &mut self.promises[measure.promise as usize];
        counters.checked += 1;
        if counters.worst.as_ref().is_none_or(|worst| measure.is_worse_than(&worst.measure)) {
            counters.limit = Some(measure.limit);
            counters.worst = Some(Case { measure, place: place() });
        }
        if !measure.is_kept() {
            counters.breaches.add(|| Case { measure, place: place() });
        }
    }

    pub(crate) fn leave_open(&mut self, promise: Promise, needs: Needs) {
        let counters = &mut self.promises[promise as usize];
        counters.undecided += 1;
        counters.needs.get_or_insert(needs);
    }

    /// Takes what a profile promised to a host that the log has entries for.
    pub(crate) fn note_promises(&mut self, profile: &knigge_policy::Profile, hostname: &str) {
        let (identity, conduct) = (profile.identity(), profile.conduct(hostname));
        for counters in &mut self.promises {
            counters.unpromised |= !counters.promise.is_made(identity, conduct);
        }
    }

    pub(crate) fn state_limits(&mut self, conduct: &knigge_policy::profile::Conduct) {
        for counters in &mut self.promises {
            counters.limit = counters.limit.or(counters.promise.stated(conduct));
        }
    }
}

/// All that was measured of one promise.
#[derive(Debug, Clone, Serialize)]
pub struct Counters {
    /// The promise.
    pub promise: Promise,
    /// The limit of the worst case. If there was no case, the one that the latest profile states,
    /// if any.
    pub limit: Option<Amount>,
    /// How often it was put to the test. 0 means that the occasion never arose while it was made.
    pub checked: u64,
    /// Whether a profile did not make it, at some time or to some host.
    pub unpromised: bool,
    /// For how many requests the source cannot tell. Knigge's own log can for all but
    /// the address.
    #[serde(skip)]
    pub undecided: u64,
    /// What it lacks for the first of them.
    #[serde(skip)]
    pub(crate) needs: Option<Needs>,
    /// The case with the least room for its limit.
    pub worst: Option<Case>,
    /// The cases that broke it.
    pub breaches: Findings<Case>,
}

impl Counters {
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
