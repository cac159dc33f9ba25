//! The published profile, by which an auditor may have conduct judged.
//!
//! What the checker cannot measure, such as a purpose or the scope, shows only as a weaker setting.

use std::collections::HashMap;
use std::sync::Arc;

use knigge_policy::Profile;
use knigge_policy::log::Digest;
use knigge_policy::profile::Published;
use serde::Serialize;

/// A profile by which conduct is judged in place of the logged ones. The replay still uses those.
#[derive(Debug, Clone, Serialize)]
pub struct Promised {
    /// What the auditor calls it: the name of a preset or a file.
    pub name: String,
    /// The digest of the profile with every value spelt out.
    pub sha256: Digest,
    #[serde(skip)]
    published: Arc<Published>,
}

impl Promised {
    /// Gives a profile its name.
    pub fn new(name: &str, profile: Profile) -> Self {
        let sha256 = Digest::of(profile.to_string().as_bytes());
        Self { name: name.into(), sha256, published: Published::new(profile).into() }
    }

    pub(crate) fn profile(&self) -> &Profile {
        self.published.profile()
    }

    pub(crate) fn for_site(&self, site: &str, logged: &Profile) -> Profile {
        self.published.for_site(site, logged)
    }
}

/// The profile that the checker is given for each logged one.
#[derive(Default)]
pub(super) struct Standards {
    pub promised: Option<Promised>,
    site: String,
    of_site: HashMap<Digest, Profile>,
}

impl Standards {
    pub fn of<'a>(&'a mut self, site: &str, digest: Digest, logged: &'a Profile) -> &'a Profile {
        let Some(promised) = &self.promised else { return logged };
        if self.site != site {
            (self.site, self.of_site) = (site.into(), HashMap::new());
        }
        self.of_site.entry(digest).or_insert_with(|| promised.for_site(site, logged))
    }
}
