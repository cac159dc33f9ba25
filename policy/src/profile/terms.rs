//! What a profile promises to one host, in a form that can be compared with another's.

use super::weaker::{self, CONDUCT, ITSELF, Level, PATH, SUFFIX, Weaker};
use super::{ALL_HOSTS, Profile, exclusion_names};

const PAGES: &str = "budget.pages_per_visit";
const PARTNER_PAGES: &str = "budget.partner_pages_per_visit";

/// The keys outside the conduct. The rest of the identity and the operator's details bind nothing.
const BEYOND_CONDUCT: [(&str, Weaker); 3] = [
    // What a site addresses to the old name no longer binds.
    ("identity.token", Weaker::Dropped(ITSELF)),
    ("scope.exclude", Weaker::Dropped(PATH)),
    ("scope.tlds", Weaker::Widened(SUFFIX)),
];

fn keys() -> impl Iterator<Item = (&'static str, Weaker)> {
    CONDUCT.iter().map(|row| (row.0, row.1)).chain(BEYOND_CONDUCT)
}

/// What a profile promises to one host. It names no host. The default promises nothing.
///
/// ```
/// use knigge_policy::Profile;
///
/// let profile = Profile::parse(b"extends = 'search-index'\npace.gap = '1s'\nfetch.retries = 0")?;
/// let weaker = profile.terms("example.com").weaker_than(&profile.preset_terms());
/// assert_eq!(weaker.len(), 1);
/// assert_eq!((weaker[0].key, weaker[0].than.to_string()), ("pace.gap", "2s".into()));
/// # Ok::<(), knigge_policy::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Terms {
    /// In the order of [`keys`]. `None` where another setting leaves the key without effect.
    levels: Vec<Option<Level>>,
    /// Keys that did not exist yet, and so set no standard.
    unstated: Vec<&'static str>,
    is_partner: bool,
    heeded: Vec<String>,
}

/// A setting that asks less of the crawler than another profile's does.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Weakening {
    /// Its key, such as `pace.gap`.
    pub key: &'static str,
    /// Its value. That of `scope.exclude` lists the host's paths, and `/` for the whole host.
    pub value: Level,
    /// The stricter one.
    pub than: Level,
}

impl Terms {
    /// Every key that a [`Weakening`] can have, in the order in which they are given.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        keys().filter(|key| !matches!(key.1, Weaker::Neither)).map(|key| key.0)
    }

    /// The settings in which these ask less than `other`. The budget that `other` has for partners
    /// is open to any listed host.
    pub fn weaker_than(&self, other: &Self) -> Vec<Weakening> {
        let compare = |(index, (key, weaker)): (usize, (&'static str, Weaker))| {
            let (value, than) = (self.levels.get(index)?.as_ref()?, other.standard(index, key)?);
            let is_heeded = |names: &[String]| names.iter().all(|it| self.heeded.contains(it));
            let is_moot = match (key, than) {
                (PARTNER_PAGES, _) => !self.is_partner,
                ("identity.token", Level::List(names)) => is_heeded(names),
                _ => false,
            };
            (!is_moot && weaker.holds(value, than)).then(|| Weakening {
                key,
                value: value.clone(),
                than: than.clone(),
            })
        };
        keys().enumerate().filter_map(compare).collect()
    }

    /// Takes over each setting in which `other` is stricter.
    pub fn tighten(&mut self, other: &Self) {
        let strictest = |(index, (key, weaker)): (usize, (&str, Weaker))| match (
            self.standard(index, key),
            other.standard(index, key),
        ) {
            (Some(known), Some(new)) => Some(weaker.strictest(known, new)),
            (known, new) => known.or(new).cloned(),
        };
        self.levels = keys().enumerate().map(strictest).collect();
        self.unstated.clear();
    }

    fn standard(&self, index: usize, key: &str) -> Option<&Level> {
        self.levels.get(index)?.as_ref().filter(|_| !self.unstated.contains(&key))
    }
}

impl Profile {
    /// What it promises to a hostname. With an empty one, what it promises to all.
    #[doc(hidden)]
    pub fn terms(&self, hostname: &str) -> Terms {
        let conduct = self.conduct(hostname);
        let is_partner = self.is_partner(conduct);
        let mut levels = Vec::from_iter(CONDUCT.iter().map(|(key, _, level, acts)| match *key {
            PAGES if is_partner => None,
            PARTNER_PAGES if is_partner => Some(weaker::limit(conduct.pages_per_visit())),
            _ => acts(conduct).then(|| level(conduct)),
        }));
        let excluded = exclusion_names(hostname).chain([ALL_HOSTS.into()]);
        let paths = excluded.filter_map(|name| self.bounds.excluded.get(&name)).flatten();
        let beyond: [_; BEYOND_CONDUCT.len()] = [
            self.identity.token().map(|token| weaker::list([token.to_ascii_lowercase()])),
            Some(weaker::list(paths.map(|path| if path.is_empty() { "/" } else { path }))),
            Some(weaker::list(self.tlds())),
        ];
        levels.extend(beyond);
        let heeded = conduct.also_heed().iter().map(|it| it.as_str()).chain(self.identity.token());
        let heeded = heeded.map(str::to_ascii_lowercase).collect();
        Terms { levels, unstated: self.unstated.clone(), is_partner, heeded }
    }

    /// What its preset promises. For a profile from a log, that leaves out the keys which came
    /// later.
    #[doc(hidden)]
    pub fn preset_terms(&self) -> Terms {
        let preset = Self::preset(self.preset).map(|preset| preset.terms(""));
        Terms { unstated: self.unstated.clone(), ..preset.unwrap_or_default() }
    }

    /// Whether it lists a hostname or has an exclusion for it, so that its [terms](Self::terms)
    /// may be other than those for all.
    #[doc(hidden)]
    pub fn singles_out(&self, hostname: &str) -> bool {
        let is_excluded = |name: String| self.bounds.excluded.contains_key(&name);
        !std::ptr::eq(self.conduct(hostname), &self.general)
            || (!self.bounds.excluded.is_empty() && exclusion_names(hostname).any(is_excluded))
    }

    /// A log spells out the budget, and not the word `partner`.
    pub(super) fn is_partner(&self, conduct: &super::Conduct) -> bool {
        let [own, general] = [conduct, &self.general].map(|it| weaker::limit(it.pages_per_visit()));
        own > general
            || (own < general && conduct.pages_per_visit() == conduct.partner_pages_per_visit())
    }
}

#[cfg(test)]
#[test]
fn each_key_of_the_scope_is_compared() {
    // The entries of that file join the others.
    for (key, _) in super::read::SCOPE_KEYS.iter().filter(|key| key.0 != "scope.exclude_file") {
        assert!(Terms::keys().any(|it| it == *key), "{key}");
    }
}
