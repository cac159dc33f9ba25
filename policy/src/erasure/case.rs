//! Cases: under which reference the operator did what, and when the request for it came in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::{Digest, Error, Timestamp};
use crate::profile::Conduct;

const MAX_ID: usize = 100;

/// What the operator says of a request. The default has no reference, and came in just now.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Case {
    id: Option<String>,
    received: Option<Timestamp>,
}

impl Case {
    /// `id` is the operator's reference. It stays in the log for good, so it should name nobody.
    /// Its letter case does not matter.
    ///
    /// # Errors
    /// If `id` is empty, has more than 100 characters, or holds one that cannot be printed.
    pub fn new(id: Option<&str>, received: Option<Timestamp>) -> Result<Self, Error> {
        let id = id.map(str::trim);
        let is_valid = |id: &str| {
            (1..=MAX_ID).contains(&id.chars().count()) && crate::base::printable(id) == id
        };
        if !id.is_none_or(is_valid) {
            return Err(Error::new("a case's reference has 1 to 100 printable characters"));
        }
        Ok(Self { id: id.map(Into::into), received })
    }

    /// The reference.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// When the request came in, if that was said.
    pub fn received(&self) -> Option<Timestamp> {
        self.received
    }

    /// Whether a step belongs to it.
    #[doc(hidden)]
    pub fn has(&self, step: &Step) -> bool {
        self.id().map(str::to_lowercase) == step.case.as_deref().map(str::to_lowercase)
    }
}

/// The earlier of the profile's deadline and the month that Article 12(3) GDPR gives.
pub(crate) fn answer_by(received: Timestamp, conduct: &Conduct) -> Timestamp {
    received.a_month_later().min(received + conduct.erase_within())
}

/// One thing that was done for a case. It names no URL and no text that was searched for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The reference. `None` for a hold without one that stands beside a case's.
    pub case: Option<String>,
    /// When the request came in.
    pub received: Timestamp,
    /// When it must be carried out and answered.
    pub due: Timestamp,
    /// The host that it concerns. Empty for a search of all.
    pub hostname: String,
    /// What was done.
    pub act: Act,
}

/// What a [`Step`] did. The proof of it stands in the chain of its host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Act {
    /// The stored pages were searched.
    Access {
        /// How many matched.
        pages: u64,
    },
    /// Pages were to be fetched anew.
    Recrawl {
        /// The digest of the [key](crate::Task::key) of the one page. Without it, all of the host.
        task: Option<Digest>,
    },
    /// Pages were erased or restricted.
    Order {
        /// Its [name](super::Order::id).
        id: String,
    },
    /// A restriction was lifted.
    Lift {
        /// Its [name](super::Order::id).
        id: String,
    },
    /// The host opted out.
    OptOut {
        /// Whether the hosts under it did too.
        subdomains: bool,
    },
    /// Its opt-out was taken back.
    Revoke,
    /// Its log entries were put under a hold.
    Hold,
    /// The case's hold was released.
    Release,
}

/// The steps of all cases, in the order in which they were taken.
#[derive(Debug, Clone, Default)]
pub struct Cases(Vec<Step>);

impl FromIterator<Step> for Cases {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(Vec::from_iter(steps))
    }
}

impl Cases {
    /// The steps.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// A case as its next step has it: in its first spelling, and received when it says, or else
    /// when its last step does.
    ///
    /// # Errors
    /// If it is said to come in after `now`.
    pub fn resume(&self, case: &Case, now: Timestamp) -> Result<Case, Error> {
        if let Some(received) = case.received.filter(|received| *received > now) {
            return Err(Error::new(format!(
                "the request cannot have been received at {received:.0}, since it is only {now:.0}"
            )));
        }
        let mut earlier = self.0.iter().filter(|step| case.id.is_some() && case.has(step));
        let received = earlier.clone().next_back().map(|step| step.received.min(now));
        let id = earlier.next().map_or(&case.id, |step| &step.case).clone();
        Ok(Case { id, received: case.received.or(received) })
    }

    /// The step that has set each hold which stands, by hostname and case.
    pub fn holds(&self) -> BTreeMap<(&str, Option<&str>), &Step> {
        let mut holds = BTreeMap::new();
        for step in &self.0 {
            let key = (step.hostname.as_str(), step.case.as_deref());
            match step.act {
                Act::Hold => drop(holds.entry(key).or_insert(step)),
                Act::Release => drop(holds.remove(&key)),
                _ => {}
            }
        }
        holds
    }

    /// The cases that hold a host, given whether anyone does. `None` stands for a hold without a
    /// case.
    pub fn holders(&self, hostname: &str, is_held: bool) -> BTreeSet<Option<&str>> {
        let own = self.holds().into_keys().filter(|key| is_held && key.0 == hostname);
        let mut holders = BTreeSet::from_iter(own.map(|key| key.1));
        if is_held && holders.is_empty() {
            holders.insert(None);
        }
        holders
    }

    /// The case for which each order was first entered, by the order's name.
    pub fn of_orders(&self) -> BTreeMap<&str, &str> {
        let mut cases = BTreeMap::new();
        for step in &self.0 {
            if let (Act::Order { id }, Some(case)) = (&step.act, &step.case) {
                cases.entry(id.as_str()).or_insert(case.as_str());
            }
        }
        cases
    }
}
