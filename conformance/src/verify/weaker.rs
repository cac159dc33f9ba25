//! The settings that were weaker than a preset, an earlier profile or the published one.

use std::collections::BTreeMap;

use knigge_policy::Timestamp;
use knigge_policy::profile::{Level, Terms, Weakening};
use serde::Serialize;

use super::Promised;
use crate::output::Findings;

/// What the log shows of the profile itself. None of it is a finding of the three checks.
#[derive(Debug, Default, Serialize)]
pub struct Settings {
    /// The profile by which conduct was judged, unless that is the logged one.
    pub promised: Option<Promised>,
    /// When the operator changed the profile, in the whole log.
    pub changes: Vec<Timestamp>,
    /// Within the filter. Each key has a row among the first, before any has a second.
    pub weaker: Findings<Weaker>,
}

/// One value of one key, and what it is weaker than.
#[derive(Debug, Clone, Serialize)]
pub struct Weaker {
    /// The profile's key.
    pub key: &'static str,
    /// Its value.
    pub value: Level,
    /// The preset that the profile extends.
    pub extends: String,
    /// That preset's value, if it is stricter.
    pub preset: Option<Level>,
    /// The strictest value of earlier profiles, if it is stricter.
    pub earlier: Option<Level>,
    /// The published profile's value, if one was given and is stricter.
    pub promised: Option<Level>,
    /// The hosts that had this value as their own. None if it was the general one.
    pub hosts: Findings<String>,
    /// When it was in force.
    pub periods: Findings<InForce>,
    #[serde(skip)]
    last_host: String,
}

/// From a change of the profile to the next. Where there is none, the first or the last entry
/// under that profile stands for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct InForce {
    /// The start.
    pub from: Timestamp,
    /// The end.
    pub until: Timestamp,
}

/// What one profile, for one host or for all, is weaker than.
pub(super) struct Comparison<'a> {
    pub extends: &'a str,
    pub preset: Vec<Weakening>,
    pub earlier: Vec<Weakening>,
    pub promised: Vec<Weakening>,
}

/// The latest end of the periods that have each start.
type Periods = BTreeMap<Timestamp, Timestamp>;

/// By key, value, and whether that is a host's own.
#[derive(Default)]
pub(super) struct Rows(BTreeMap<(&'static str, Level, bool), (Weaker, Periods)>);

impl Rows {
    /// `host` names the host whose own value a weakening is, if any. One host's calls come in a row.
    pub fn add<'h>(
        &mut self,
        found: &Comparison<'_>,
        period: InForce,
        host: impl Fn(&Weakening) -> Option<&'h str>,
    ) {
        for (index, list) in [&found.preset, &found.earlier, &found.promised].iter().enumerate() {
            for weakening in list.iter() {
                let (Weakening { key, value, than, .. }, host) = (weakening, host(weakening));
                let new = || (Weaker::new(weakening, found.extends), BTreeMap::new());
                let (row, periods) =
                    self.0.entry((key, value.clone(), host.is_some())).or_insert_with(new);
                if index == 0 && row.preset.is_none() {
                    row.extends = found.extends.into();
                }
                [&mut row.preset, &mut row.earlier, &mut row.promised][index]
                    .get_or_insert_with(|| than.clone());
                let until = periods.entry(period.from).or_insert(period.until);
                *until = period.until.max(*until);
                if let Some(host) = host.filter(|host| row.last_host != *host) {
                    row.hosts.add(|| host.into());
                    row.last_host = host.into();
                }
            }
        }
    }

    pub fn finish(self) -> Findings<Weaker> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (mut row, periods) in self.0.into_values() {
            let mut joined: Vec<InForce> = Vec::new();
            for (from, until) in periods {
                match joined.last_mut().filter(|last| from <= last.until) {
                    Some(last) => last.until = last.until.max(until),
                    None => joined.push(InForce { from, until }),
                }
            }
            joined.into_iter().for_each(|period| row.periods.add(|| period));
            by_key.entry(row.key).or_default().push(row);
        }
        let mut ranked = Vec::new();
        for mut rows in Terms::keys().filter_map(|key| by_key.remove(key)) {
            rows.sort_by_key(|row| (row.promised.is_none(), row.hosts.count > 0));
            ranked.extend(rows.into_iter().enumerate());
        }
        ranked.sort_by_key(|(rank, row)| (*rank, row.promised.is_none()));
        let mut weaker = Findings::default();
        ranked.into_iter().for_each(|(_, row)| weaker.add(|| row));
        weaker
    }
}

impl Weaker {
    fn new(weakening: &Weakening, extends: &str) -> Self {
        let (preset, earlier, promised, hosts, periods, last_host) = Default::default();
        let (key, value, extends) = (weakening.key, weakening.value.clone(), extends.into());
        Self { key, value, extends, preset, earlier, promised, hosts, periods, last_host }
    }
}
