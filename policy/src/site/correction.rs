//! What the operator corrects by hand. A pause stands beside the host's other waits, so that to end
//! it ends none of those.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::Timestamp;
use crate::reason::{Code, Reason};

/// The operator's word on one hostname.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Correction {
    /// No request to the host starts. It replaces an earlier pause.
    Pause {
        /// When it ends by itself, if it does.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        until: Option<Timestamp>,
    },
    /// The operator's pause ends. Every other wait stays.
    Resume,
    /// Pages may be requested once before their revisit is due.
    Recrawl {
        /// The one page. Without it, all of the host.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        url: Option<Url>,
    },
}

impl Correction {
    /// The wait that it imposes, if any.
    pub fn reason(&self) -> Option<Reason> {
        let (Self::Pause { until }, reason) = (self, Reason::new(Code::Paused)) else {
            return None;
        };
        Some(until.iter().copied().fold(reason, Reason::lasting))
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        if let Self::Recrawl { url } = self { url.as_ref() } else { None }
    }
}

/// A host that the operator has paused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Paused {
    /// Its name.
    pub host: String,
    /// When the pause was set.
    pub since: Timestamp,
    /// When it ends by itself, if it does.
    pub until: Option<Timestamp>,
}

/// The last word on one host. That of a resume ends when it is given, and is kept so that a
/// recovery can tell which of two states has the later one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Word {
    given: Timestamp,
    until: Timestamp,
}

impl Word {
    fn end(self) -> Option<Timestamp> {
        (self.until < Timestamp::MAX).then_some(self.until)
    }
}

/// The operator's pauses in one site. Like their records, they outlast an erasure.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pauses(BTreeMap<String, Word>);

impl Pauses {
    pub fn apply(&mut self, hostname: &str, correction: &Correction, now: Timestamp) {
        let until = match correction {
            Correction::Pause { until } => until.unwrap_or(Timestamp::MAX),
            Correction::Resume => now,
            Correction::Recrawl { .. } => return,
        };
        self.0.insert(hostname.into(), Word { given: now, until });
    }

    pub fn wait(&self, hostname: &str, now: Timestamp) -> Option<Reason> {
        let word = self.0.get(hostname).filter(|word| now < word.until)?;
        Some(Reason::new(Code::Paused).lasting(word.until))
    }

    pub fn running(&self, now: Timestamp) -> impl Iterator<Item = Paused> {
        let running = self.0.iter().filter(move |(_, word)| now < word.until);
        running.map(|(host, it)| Paused { host: host.clone(), since: it.given, until: it.end() })
    }

    /// Dates at `now` each that a wrong clock has dated later, with its whole length.
    pub fn rewind(&mut self, now: Timestamp) {
        for word in self.0.values_mut() {
            let ahead = word.given.since(now);
            word.until = word.end().map_or(Timestamp::MAX, |end| end.earlier_by(ahead));
            word.given = word.given.min(now);
        }
    }

    /// What must be said again in `ours`, because these have a later word that still matters.
    pub fn owed(&self, ours: &Self, now: Timestamp) -> Vec<(&str, Correction)> {
        let is_later = |(hostname, word): &(&String, &Word)| {
            ours.0.get(*hostname).is_none_or(|our| our.given <= word.given && our != *word)
        };
        let later = self.0.iter().filter(is_later);
        let owed = later.filter_map(|(hostname, word)| match now < word.until {
            true => Some((hostname.as_str(), Correction::Pause { until: word.end() })),
            false => ours.wait(hostname, now).map(|_| (hostname.as_str(), Correction::Resume)),
        });
        owed.collect()
    }
}
