//! Which profile was in force when, and for which hosts.
//!
//! Chains come in no order of time, so versions are compared only when the log has been read. Until
//! then, all hosts that no profile singles out share one record.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use knigge_policy::log::{Digest, Event, PROFILE_CHAIN, Record};
use knigge_policy::profile::{Terms, Weakening};
use knigge_policy::{Profile, Timestamp};

use super::weaker::{Comparison, InForce, Rows, Settings};
use super::{Filter, Promised};
use crate::source::hostname_or;

/// A profile, and how many changes came before it. The operator may return to an earlier one.
type Version = (usize, Digest);

/// The first and the last entry under each version.
type Spans = BTreeMap<Version, (Timestamp, Timestamp)>;

fn widen(spans: &mut Spans, version: Version, (first, last): (Timestamp, Timestamp)) {
    let span = spans.entry(version).or_insert((first, last));
    *span = (span.0.min(first), span.1.max(last));
}

fn in_order(spans: &Spans) -> Vec<Version> {
    let mut versions = Vec::from_iter(spans.keys().copied());
    versions.sort_by_key(|version| spans[version].0);
    versions
}

/// A selected host that may have terms of its own.
struct Host {
    site: String,
    name: String,
    selected: Spans,
    /// Those of its whole chain, in the order of time.
    versions: Arc<[Version]>,
}

#[derive(Default)]
pub(super) struct Versions {
    profiles: HashMap<Digest, Arc<Profile>>,
    changes: Vec<Timestamp>,
    all: Spans,
    /// The selected entries of hosts that have the general terms.
    selected: Spans,
    singled_out: Vec<Host>,
    chain: Spans,
    hosts: BTreeMap<String, Spans>,
}

/// A version's general terms, beside the strictest that came before.
struct General {
    terms: Terms,
    before: Terms,
}

impl Versions {
    /// Returns whether it is the first selected entry of its host under its profile.
    pub fn see(
        &mut self,
        site: &str,
        record: &Record,
        profile: &Arc<Profile>,
        filter: &Filter,
    ) -> bool {
        let (at, hostname) = (record.at(), hostname_or(site, record));
        if site == PROFILE_CHAIN && matches!(record.event(), Event::ProfileChanged { .. }) {
            self.changes.insert(self.changes.partition_point(|change| *change <= at), at);
        }
        let version = (self.changes.partition_point(|change| *change < at), record.profile());
        self.profiles.entry(version.1).or_insert_with(|| profile.clone());
        widen(&mut self.chain, version, (at, at));
        if !filter.takes(hostname, at) {
            return false;
        }
        let spans = match self.hosts.get_mut(hostname) {
            Some(spans) => spans,
            None => self.hosts.entry(hostname.into()).or_default(),
        };
        let is_new = !spans.contains_key(&version);
        widen(spans, version, (at, at));
        is_new
    }

    pub fn close_chain(&mut self, site: &str, promised: Option<&Promised>) {
        let chain = std::mem::take(&mut self.chain);
        let versions = Arc::<[Version]>::from(in_order(&chain));
        for (name, selected) in std::mem::take(&mut self.hosts) {
            let logged = versions.iter().map(|version| &*self.profiles[&version.1]);
            if logged.chain(promised.map(Promised::profile)).any(|it| it.singles_out(&name)) {
                let (site, versions) = (site.into(), versions.clone());
                self.singled_out.push(Host { site, name, selected, versions });
            } else {
                selected.into_iter().for_each(|(it, span)| widen(&mut self.selected, it, span));
            }
        }
        chain.into_iter().for_each(|(version, span)| widen(&mut self.all, version, span));
    }

    pub fn finish(self, promised: Option<Promised>) -> Settings {
        let (generals, mut rows) = (self.generals(), Rows::default());
        let mut presets = HashMap::new();
        let mut compare =
            |version: &Version, (site, hostname): (&str, &str), terms: &Terms, earlier| {
                let profile = &self.profiles[&version.1];
                let preset = presets.entry(version.1).or_insert_with(|| profile.preset_terms());
                let promised =
                    promised.as_ref().map(|it| it.for_site(site, profile).terms(hostname));
                let promised = promised.map(|it| terms.weaker_than(&it)).unwrap_or_default();
                let preset = terms.weaker_than(preset);
                Comparison { extends: profile.extends(), preset, earlier, promised }
            };
        for (version, span) in &self.selected {
            let General { terms, before } = &*generals[version];
            let found = compare(version, ("", ""), terms, terms.weaker_than(before));
            rows.add(&found, self.in_force(*span), |_| None);
        }
        for Host { site, name, selected, versions } in &self.singled_out {
            let mut own_before = Terms::default();
            for version in versions.iter() {
                let terms = self.profiles[&version.1].terms(name);
                if let Some(span) = selected.get(version) {
                    let general = &generals[version];
                    let earlier = general.with_changes(&terms, terms.weaker_than(&own_before));
                    let found = compare(version, (site, name), &terms, earlier);
                    // What differs from the general value in neither direction is that value.
                    let own =
                        [terms.weaker_than(&general.terms), general.terms.weaker_than(&terms)];
                    let is_own = |it: &Weakening| {
                        it.key == "scope.exclude"
                            || own.iter().flatten().any(|own| own.key == it.key)
                    };
                    rows.add(&found, self.in_force(*span), |it| is_own(it).then_some(name));
                }
                own_before.tighten(&terms);
            }
        }
        Settings { weaker: rows.finish(), promised, changes: self.changes }
    }

    fn generals(&self) -> HashMap<Version, Arc<General>> {
        let (mut generals, mut before) = (HashMap::new(), Terms::default());
        let mut last: Option<Arc<General>> = None;
        for version in in_order(&self.all) {
            // Each site with a listed host has a profile of its own, with the same general terms.
            let terms = self.profiles[&version.1].terms("");
            let general = last.take().filter(|last| last.terms == terms).unwrap_or_else(|| {
                let general = General { terms, before: before.clone() };
                before.tighten(&general.terms);
                general.into()
            });
            generals.insert(version, last.insert(general).clone());
        }
        generals
    }

    fn in_force(&self, (first, last): (Timestamp, Timestamp)) -> InForce {
        let before = self.changes.partition_point(|change| *change <= first);
        let next = self.changes.partition_point(|change| *change < last).max(before);
        InForce {
            from: self.changes[..before].last().copied().unwrap_or(first),
            until: self.changes.get(next).copied().unwrap_or(last),
        }
    }
}

impl General {
    /// Adds what a change of the general terms took from a host before its chain began. An entry
    /// for the host that has always been there is no change.
    fn with_changes(&self, terms: &Terms, mut found: Vec<Weakening>) -> Vec<Weakening> {
        let changed = self.terms.weaker_than(&self.before);
        for weakening in terms.weaker_than(&self.before) {
            let has_key = |list: &[Weakening]| list.iter().any(|it| it.key == weakening.key);
            if has_key(&changed) && !has_key(&found) {
                found.push(weakening);
            }
        }
        found
    }
}
