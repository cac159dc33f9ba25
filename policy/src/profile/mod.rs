//! Profiles: one bot's identity, and everything that it promises to site owners.
//!
//! ```
//! use std::time::Duration;
//! use knigge_policy::Profile;
//!
//! let profile = Profile::parse(br#"
//!     extends = "search-index"
//!     identity = { token = "ExampleBot", url = "https://example.org/bot" }
//!
//!     [[hosts]]
//!     names = ["partner.example"]
//!     partner = true
//!     pace.gap = "1s"
//! "#)?;
//! assert_eq!(profile.conduct("example.com").gap(), Duration::from_secs(2));
//! assert_eq!(profile.conduct("partner.example").pages_per_visit(), Some(200));
//! # Ok::<(), knigge_policy::Error>(())
//! ```

mod addresses;
mod bounds;
mod conduct;
mod identity;
mod list;
mod published;
mod read;
mod terms;
mod value;
mod weaker;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use addresses::Addresses;
pub(crate) use bounds::{ALL_HOSTS, Bounds, exclusion_names};
pub use conduct::Conduct;
pub use identity::{Identity, Operator};
#[doc(hidden)]
pub use published::Published;
#[doc(hidden)]
pub use terms::{Terms, Weakening};
pub use value::{ClientError, Field, Forbidden, Groups, Purpose, Reading, Retention, Store, Unit};
#[doc(hidden)]
pub use weaker::Level;

use read::Origin;

use crate::base::{Error, host};

/// The first is the default.
const PRESETS: [(&str, &str); 5] = [
    ("search-index", include_str!("../../presets/search-index.toml")),
    ("single-visit", include_str!("../../presets/single-visit.toml")),
    ("ai-search", include_str!("../../presets/ai-search.toml")),
    ("rfc9309", include_str!("../../presets/rfc9309.toml")),
    ("ai-train", include_str!("../../presets/ai-train.toml")),
];

/// What each key means where a logged profile lacks it.
const UNSTATED: &str = include_str!("../../presets/unstated.toml");

/// The version of the profile format.
const FORMAT: u32 = 1;

/// One bot's identity and promises. It displays as a complete profile file, with every value spelt
/// out.
#[derive(Debug, Clone, Eq)]
pub struct Profile {
    preset: &'static str,
    identity: Identity,
    operator: Operator,
    general: Conduct,
    /// By hostname, or by `*.` and a parent.
    hosts: BTreeMap<String, Arc<Conduct>>,
    bounds: Arc<Bounds>,
    /// A log's profile was cut down to one site by the suffix list of its day, so ours has no say
    /// in it.
    is_logged: bool,
    /// The keys that a log's profile lacks, since they came later.
    unstated: Vec<&'static str>,
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        let Self { preset, identity, operator, general, hosts, bounds, is_logged: _, unstated: _ } =
            self;
        (preset, identity, operator, general, hosts)
            == (&other.preset, &other.identity, &other.operator, &other.general, &other.hosts)
            && *bounds == other.bounds
    }
}

impl Profile {
    /// The names of the presets. The first is the default.
    pub fn presets() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|preset| preset.0)
    }

    /// A preset, which has conduct but no identity yet.
    ///
    /// # Errors
    /// If no preset has this name.
    pub fn preset(name: &str) -> Result<Self, Error> {
        let (preset, text) = find_preset(name)?;
        Self::starting_from(preset, text)
    }

    fn starting_from(preset: &'static str, text: &str) -> Result<Self, Error> {
        let (identity, operator, hosts, bounds, is_logged, unstated) = Default::default();
        let general = Conduct::blank();
        let mut profile =
            Self { preset, identity, operator, general, hosts, bounds, is_logged, unstated };
        read::apply(&mut profile, text)?;
        Ok(profile)
    }

    /// Reads a profile file of at most 1 MiB: UTF-8, or UTF-16 with a byte order mark.
    ///
    /// # Errors
    /// On an unknown key or an impossible value. The message names the key and its line.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        read::parse(file, Origin::Typed)
    }

    /// Reads a profile that a state remembers, in the form in which it displays. Today's suffix
    /// list cannot make it invalid, and a key that is newer than the text takes its preset's value,
    /// as it does in the operator's file.
    ///
    /// # Errors
    /// If a later release wrote it, or it is damaged.
    pub fn load(text: &str) -> Result<Self, Error> {
        let later = |error: Error| {
            let message = format!("the state's profile was {}: {error}", crate::base::json::LATER);
            // Every release writes TOML.
            let is_toml = toml::de::DeTable::parse(text).is_ok();
            if is_toml { Error::later(message) } else { Error::damaged(message) }
        };
        read::parse(text.as_bytes(), Origin::Remembered).map_err(later)
    }

    /// Reads a profile as it stood when a log named it: a key that is newer than the text promises
    /// nothing.
    pub(crate) fn parse_logged(text: &str) -> Result<Self, Error> {
        read::parse(text.as_bytes(), Origin::Logged)
            .map(|profile| Self { is_logged: true, ..profile })
    }

    /// Sets the product token.
    ///
    /// # Errors
    /// If it is not a valid token, or the User-Agent would not contain it.
    pub fn with_token(self, token: &str) -> Result<Self, Error> {
        read::with_identity(self, "identity.token", token)
    }

    /// Sets the URL of the page that explains the bot.
    ///
    /// # Errors
    /// If it is not an http or https URL.
    pub fn with_url(self, url: &str) -> Result<Self, Error> {
        read::with_identity(self, "identity.url", url)
    }

    /// The value of `scope.exclude_file`, while that file has yet to be
    /// [added](Self::with_exclude_file). Until then, no engine takes the profile.
    pub fn exclude_file(&self) -> Option<&str> {
        self.bounds.unread_file.as_deref()
    }

    /// Adds the entries in the bytes of `scope.exclude_file` to `scope.exclude`. From then on the
    /// profile holds them itself, and names no file.
    ///
    /// # Errors
    /// If a line is no entry, the column is in doubt, or there are too many entries.
    pub fn with_exclude_file(mut self, file: &[u8]) -> Result<Self, Error> {
        let bounds = Arc::make_mut(&mut self.bounds);
        bounds.exclude(list::read(file)?).map_err(|why| Error::new(format!("the list {why}")))?;
        bounds.unread_file = None;
        Ok(self)
    }

    /// The top-level domains that the bot stays within. With none, it goes to all.
    pub fn tlds(&self) -> impl Iterator<Item = &str> {
        self.bounds.tlds.iter().map(String::as_str)
    }

    pub(crate) fn bounds(&self) -> &Arc<Bounds> {
        &self.bounds
    }

    pub(crate) fn with_bounds(&self, bounds: Bounds) -> Self {
        Self { bounds: Arc::new(bounds), ..self.clone() }
    }

    /// Whether it is cut down to one site already.
    pub(crate) fn is_logged(&self) -> bool {
        self.is_logged
    }

    /// The name of the preset that this profile extends.
    pub fn extends(&self) -> &str {
        self.preset
    }

    /// How a site recognises the bot.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Who answers for the bot.
    pub fn operator(&self) -> &Operator {
        &self.operator
    }

    /// What is promised to every host that is not listed.
    pub fn general(&self) -> &Conduct {
        &self.general
    }

    /// The listed hosts, as `name` or `*.parent`, with what is promised to each.
    pub fn hosts(&self) -> impl Iterator<Item = (&str, &Conduct)> {
        self.hosts.iter().map(|(name, conduct)| (name.as_str(), &**conduct))
    }

    /// What is promised to each listed host, and to all others.
    pub(crate) fn conducts(&self) -> impl Iterator<Item = &Conduct> {
        self.hosts().map(|(_, conduct)| conduct).chain([self.general()])
    }

    /// What is promised to a [hostname](host::hostname). Its own entry wins, then that of its
    /// nearest parent.
    pub fn conduct(&self, hostname: &str) -> &Conduct {
        if self.hosts.is_empty() {
            return &self.general;
        }
        let mut pattern = String::new();
        let under = |parent: &str| {
            pattern.clear();
            pattern.reserve(hostname.len() + 1);
            pattern.extend(["*.", parent]);
            self.hosts.get(&pattern).filter(|_| self.is_logged || reaches(parent, hostname))
        };
        let listed = self.hosts.get(hostname).or_else(|| host::parents(hostname).find_map(under));
        listed.map_or(&self.general, |conduct| conduct)
    }

    /// The profile as each site with a listed host sees it, and as every other site does. None
    /// names another site, or any entry of `scope.exclude` that has a host.
    pub(crate) fn by_site(&self) -> (BTreeMap<String, Self>, Self) {
        if self.is_logged {
            return (BTreeMap::new(), self.clone());
        }
        let general = Self { hosts: BTreeMap::new(), ..self.with_bounds(self.bounds.only([])) };
        let mut listed: BTreeMap<String, Self> = BTreeMap::new();
        for (pattern, conduct) in &self.hosts {
            let profile =
                listed.entry(site_of_pattern(pattern).into()).or_insert_with(|| general.clone());
            profile.hosts.insert(pattern.clone(), conduct.clone());
        }
        for (site, profile) in &mut listed {
            let patterns = host::parents(site)
                .filter(|parent| reaches(parent, site))
                .map(|parent| format!("*.{parent}"));
            profile.hosts.extend(
                patterns.filter_map(|pattern| {
                    Some((pattern.clone(), self.hosts.get(&pattern)?.clone()))
                }),
            );
        }
        (listed, general)
    }
}

/// `*.parent` stops at other owners' sites, unless it names nothing else: the list may have made a
/// suffix of it since.
fn reaches(parent: &str, hostname: &str) -> bool {
    host::site(parent) == host::site(hostname) || host::is_public_suffix(parent)
}

fn site_of_pattern(pattern: &str) -> &str {
    host::site(pattern.trim_start_matches("*."))
}

fn find_preset(name: &str) -> Result<(&'static str, &'static str), Error> {
    PRESETS.into_iter().find(|preset| preset.0.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::new(format!(
            "{name:?} is no preset: choose from {}",
            Profile::presets().collect::<Vec<_>>().join(", ")
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_a_value_for_the_logs_that_lack_it() {
        for (key, _) in Conduct::KEYS {
            assert!(UNSTATED.contains(&format!("\n{key} = ")), "presets/unstated.toml lacks {key}");
        }
        Profile::parse_logged("").unwrap();
    }
}
