//! A site's hostnames, kept so that a step searches for its own only once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::budget::Visit;
use super::control::Origin;
use super::pace::Pace;
use crate::base::Digest;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Host {
    pub pace: Pace,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<Visit>,
    pub origins: Vec<Origin>,
    /// The profile under which its control files were parsed.
    #[serde(skip)]
    pub parsed_under: Option<Digest>,
}

/// A map from hostname to [`Host`], and saved as one.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Host>")]
pub(super) struct Hosts {
    /// Sorted by name. A site has few enough for an insertion to be cheap.
    entries: Vec<(String, Host)>,
    /// Where to look first. Any value is correct.
    hint: usize,
}

impl Hosts {
    fn search(&self, hostname: &str) -> Result<usize, usize> {
        match self.entries.get(self.hint) {
            Some((name, _)) if name == hostname => Ok(self.hint),
            _ => self.entries.binary_search_by(|(name, _)| name.as_str().cmp(hostname)),
        }
    }

    pub fn get(&self, hostname: &str) -> Option<&Host> {
        self.search(hostname).ok().map(|index| &self.entries[index].1)
    }

    /// Also makes the next look-ups of this hostname immediate.
    pub fn get_mut(&mut self, hostname: &str) -> Option<&mut Host> {
        self.hint = self.search(hostname).ok()?;
        Some(&mut self.entries[self.hint].1)
    }

    pub fn get_or_insert(&mut self, hostname: &str) -> &mut Host {
        self.hint = self.search(hostname).unwrap_or_else(|index| {
            self.entries.insert(index, (hostname.into(), Host::default()));
            index
        });
        &mut self.entries[self.hint].1
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Host)> {
        self.entries.iter().map(|(hostname, host)| (hostname.as_str(), host))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Host> {
        self.entries.iter_mut().map(|(_, host)| host)
    }

    pub fn remove(&mut self, is_removed: impl Fn(&str) -> bool) {
        self.entries.retain(|(hostname, _)| !is_removed(hostname));
    }
}

impl From<BTreeMap<String, Host>> for Hosts {
    fn from(map: BTreeMap<String, Host>) -> Self {
        Self { entries: map.into_iter().collect(), hint: 0 }
    }
}

impl Serialize for Hosts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
