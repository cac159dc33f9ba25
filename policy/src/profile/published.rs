//! A published profile, as the standard for a log that names others.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Profile, site_of_pattern, weaker};
use crate::base::host;

/// A profile by which to judge a log, in place of those that the log names.
#[derive(Debug, Clone)]
pub struct Published {
    /// Without its hosts, so that it is cheap to copy.
    general: Profile,
    whole: Profile,
    patterns_by_site: BTreeMap<String, Vec<String>>,
}

impl Published {
    /// From a preset, or from the file that the operator has published.
    pub fn new(profile: Profile) -> Self {
        let mut patterns_by_site = BTreeMap::<_, Vec<_>>::new();
        for pattern in profile.hosts.keys() {
            patterns_by_site
                .entry(site_of_pattern(pattern).into())
                .or_default()
                .push(pattern.clone());
        }
        let general = Profile { hosts: BTreeMap::new(), ..profile.clone() };
        Self { general, whole: profile, patterns_by_site }
    }

    /// The profile as it was given.
    pub fn profile(&self) -> &Profile {
        &self.whole
    }

    /// What binds a site whose entries name `logged`.
    ///
    /// A public page need not name the partners, and a preset has no identity, so the log's word
    /// counts for both. It also counts for the bot's version.
    pub fn for_site(&self, site: &str, logged: &Profile) -> Profile {
        let mut profile = self.general.clone();
        profile.identity = self.whole.identity.filled_from(&logged.identity);
        let own = self.patterns_by_site.get(site).into_iter().flatten().cloned();
        for pattern in own.chain(host::parents(site).map(|parent| format!("*.{parent}"))) {
            let conduct = self.whole.hosts.get(&pattern).cloned();
            profile.hosts.extend(conduct.map(|conduct| (pattern, conduct)));
        }
        let mut partner = profile.general.clone();
        partner.make_partner();
        if weaker::limit(partner.pages_per_visit())
            > weaker::limit(profile.general.pages_per_visit())
        {
            let partner = Arc::new(partner);
            let is_unlisted =
                |pattern| std::ptr::eq(self.whole.conduct(pattern), &self.whole.general);
            let partners = logged.hosts().filter(|it| logged.is_partner(it.1) && is_unlisted(it.0));
            profile.hosts.extend(partners.map(|(pattern, _)| (pattern.into(), partner.clone())));
        }
        profile
    }
}
