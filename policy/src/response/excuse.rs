//! Requests that failed for an outage of our own, and are not charged to their site.

use serde::{Deserialize, Serialize};

use super::Observation;
use crate::profile::Conduct;
use crate::reason::Code;

/// How far a request got that is put down to an [outage of our own](Code::OwnOutage).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Excuse {
    /// It never left, and the client knew the fault to be ours.
    Unsent,
    /// No connection came about, and the fault is presumed to be ours.
    Unreached,
    /// It was cut off. The site may have seen it, so it counts against the domain's budget.
    InFlight,
}

impl Observation {
    /// Why the request is not charged to its site, if it is not.
    pub fn excuse(&self) -> Option<Excuse> {
        self.excuse.filter(|_| self.status.is_none() && self.has(Code::OwnOutage))
    }

    /// What the client said of a request that brought no status. It excuses nothing yet.
    pub(crate) fn plea(&self) -> Option<Excuse> {
        self.excuse.filter(|_| self.network_error().is_some())
    }

    /// The client's words, if no status arrived.
    pub(crate) fn network_error(&self) -> Option<&str> {
        let is_failure = self.has(Code::NoAnswer) || self.has(Code::OwnOutage);
        let problem = self.problem().filter(|_| is_failure && self.status.is_none())?;
        Some(problem.quote().unwrap_or_default())
    }

    /// The excuse that needs no further evidence: the client's certainty, or a ruling on record.
    pub(crate) fn standing_excuse(&self) -> Option<Excuse> {
        self.excuse().or(self.plea().filter(|plea| *plea != Excuse::Unreached))
    }

    /// The same as the log shows it: with this excuse if the profile knows any, else as a failure.
    pub(crate) fn ruled(&self, excuse: Option<Excuse>, conduct: &Conduct) -> Self {
        let excuse = excuse.filter(|_| conduct.own_outage().is_some());
        let mut seen = Self { excuse, ..self.clone() };
        if excuse.is_some() || self.has(Code::OwnOutage) {
            let code = if excuse.is_some() { Code::OwnOutage } else { Code::NoAnswer };
            seen.problem = self.problem().map(|problem| problem.recoded(code));
        }
        seen
    }
}
