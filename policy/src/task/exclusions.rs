//! Addresses that the profile's `scope` leaves out.

use std::collections::BTreeMap;
use std::sync::Arc;

use url::Url;

use super::Task;
use crate::base::{Error, host};
use crate::profile::{ALL_HOSTS, Bounds, Profile, exclusion_names};
use crate::reason::{Code, Reason, Source};
use crate::request::control_address;
use crate::robots::PatternSet;

/// A profile's scope, ready to be asked. A question costs a look-up for each label of the hostname.
#[derive(Debug)]
pub(crate) struct Exclusions {
    bounds: Arc<Bounds>,
    patterns: BTreeMap<String, PatternSet>,
}

impl Exclusions {
    pub fn new(profile: &Profile) -> Result<Self, Error> {
        if let Some(file) = profile.exclude_file() {
            return Err(Error::new(format!(
                "`scope.exclude_file` names {file:?}, which was not read (see \
                 `Profile::with_exclude_file`)"
            )));
        }
        let bounds = profile.bounds().clone();
        let partly = bounds.excluded.iter().filter(|(_, paths)| !paths.contains(""));
        let patterns = partly.map(|(name, paths)| (name.clone(), PatternSet::new(paths))).collect();
        Ok(Self { bounds, patterns })
    }

    /// Why this task is not requested. A pattern is about content, so it keeps no host that is
    /// crawled from stating its rules.
    pub fn of_task(&self, task: &Task) -> Option<Reason> {
        let (url, kind) = (task.url(), task.kind());
        self.find(url, || !kind.is_control() || *url != control_address(url, kind))
    }

    /// Why a page is neither requested nor kept.
    pub fn of_page(&self, url: &Url) -> Option<Reason> {
        self.find(url, || true)
    }

    fn find(&self, url: &Url, heeds_patterns: impl Fn() -> bool) -> Option<Reason> {
        let (hostname, Bounds { tlds, excluded, .. }) = (host::hostname(url), &*self.bounds);
        let mut suffixes = host::parents(hostname).chain([hostname]);
        // An IP address lies under none, since no suffix is a number.
        if !tlds.is_empty() && !suffixes.any(|suffix| tlds.contains(suffix)) {
            let listed = Vec::from_iter(tlds.iter().map(String::as_str)).join(", ");
            return Some(Reason::new(Code::OutsideTlds).quoting(Source::Profile, listed));
        }
        if excluded.is_empty() {
            return None;
        }
        let names = exclusion_names(hostname);
        let mut listed = names.chain([ALL_HOSTS.into()]).filter(|name| excluded.contains_key(name));
        let entry = listed.find_map(|name| match self.patterns.get(&name) {
            Some(set) => set.find(url).filter(|_| heeds_patterns()).map(|path| name + path),
            None => Some(name),
        });
        entry.map(|entry| Reason::new(Code::Excluded).quoting(Source::Profile, entry))
    }
}
