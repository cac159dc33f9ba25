//! Each site's share of `scope.exclude`, so that no chain names another site's entries.
//!
//! A list may name a hundred thousand sites, of which a crawl meets a few. So the profile that a
//! site's records name is written out only when it gets its first.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::base::host;
use crate::log::Context;
use crate::profile::{ALL_HOSTS, Bounds};

/// By site, or by `*.parent` for all further sites under that.
#[derive(Debug, Default)]
pub(super) struct Shares(BTreeMap<String, Share>);

#[derive(Debug, Default)]
pub(super) struct Share {
    /// The listed names that belong to the site itself.
    names: Vec<String>,
    pub context: OnceLock<Arc<Context>>,
}

impl Shares {
    /// `listed` are the sites and suffixes whose profile differs by `[[hosts]]` already.
    pub fn new<'a>(bounds: &Bounds, listed: impl Iterator<Item = &'a String>) -> Self {
        let mut shares: BTreeMap<String, Share> = BTreeMap::new();
        for name in bounds.excluded.keys().filter(|name| *name != ALL_HOSTS) {
            let parent = name.strip_prefix("*.");
            let site = host::site(parent.unwrap_or(name));
            shares.entry(site.into()).or_default().names.push(name.clone());
            if parent.is_some() {
                shares.entry(name.clone()).or_default();
            }
        }
        for name in listed.flat_map(|site| [site.clone(), format!("*.{site}")]) {
            if wildcards_over(&name).any(|wildcard| bounds.excluded.contains_key(&wildcard)) {
                shares.entry(name).or_default();
            }
        }
        Self(shares)
    }

    /// The share of a site that any entry is about, with its name.
    pub fn of(&self, site: &str) -> Option<(&String, &Share)> {
        if self.0.is_empty() {
            return None;
        }
        let inherited = || wildcards_over(site).find_map(|name| self.0.get_key_value(&name));
        self.0.get_key_value(site).or_else(inherited)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Share)> {
        self.0.iter()
    }
}

impl Share {
    /// All of `bounds` that bears on the share with this name.
    pub fn cut(&self, name: &str, bounds: &Bounds) -> Bounds {
        let wildcards = Vec::from_iter(wildcards_over(name));
        bounds.only(self.names.iter().chain(&wildcards).map(String::as_str))
    }
}

fn wildcards_over(name: &str) -> impl Iterator<Item = String> {
    host::parents(name).map(|parent| format!("*.{parent}"))
}
