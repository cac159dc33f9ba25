//! What only all chains together show of an opt-out, which goes by hostname and so may span sites.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use knigge_policy::erasure::Revocation;
use knigge_policy::{Timestamp, host};

use super::{Conduct, Erasure, Measure, Ordered, Promise};
use crate::source::{Filter, Place};

/// How far apart the permissions lie that are kept of a chain. All would not fit into memory.
const SAMPLED_EVERY: Duration = Duration::from_secs(3600);

/// A chain's last permission, and the number and time of some before it.
#[derive(Default)]
pub(crate) struct Permissions {
    last: Option<Place>,
    sample: Vec<(u64, Timestamp)>,
}

impl Permissions {
    pub fn add(&mut self, place: Place) {
        if self.sample.last().is_none_or(|(_, at)| place.at.since(*at) >= SAMPLED_EVERY) {
            self.sample.push((place.seq, place.at));
        }
        self.last = Some(place);
    }

    /// The last one that is known to have come while an opt-out stood.
    fn during(&self, erasure: &Erasure) -> Option<Place> {
        let last = self.last.as_ref()?;
        let is_within =
            |at: Timestamp| erasure.place.at < at && erasure.revoked.is_none_or(|end| at < end);
        if is_within(last.at) {
            return Some(last.clone());
        }
        let &(seq, at) = self.sample.iter().rfind(|(_, at)| is_within(*at))?;
        Some(Place { site: last.site.clone(), seq, at, hostname: last.site.clone(), url: None })
    }
}

/// An opt-out's hostname and, since a host may opt out again, when it was revoked.
type Name = (String, Option<Timestamp>);

#[derive(Default)]
pub(crate) struct OptOuts {
    /// Each once, as the chain shows it in which it fares worst.
    worst: Vec<(Erasure, Vec<Measure>)>,
    /// By hostname and breadth.
    indexes: HashMap<(String, bool), Vec<usize>>,
    /// The permissions of each chain that may lie under another owner's name, and the opt-outs that
    /// the chain has.
    nested: Vec<(Permissions, Vec<Name>)>,
    revocations: BTreeMap<(Timestamp, String, bool), Revocation>,
    pub orders: Vec<(Ordered, Vec<Measure>)>,
}

impl OptOuts {
    pub fn add(&mut self, erasure: Erasure, measures: Vec<Measure>) {
        let badness = |(erasure, measures): &(Erasure, Vec<Measure>)| {
            let is_broken = measures.iter().any(|measure| !measure.is_kept());
            (
                is_broken,
                [erasure.content_erased, erasure.bytes_erased, erasure.log_erased]
                    .map(|done| done.is_none()),
            )
        };
        let key = (erasure.opt_out.hostname().to_owned(), erasure.opt_out.subdomains());
        let (indexes, new) = (self.indexes.entry(key).or_default(), (erasure, measures));
        match indexes.iter().find(|index| self.worst[**index].0.revoked == new.0.revoked) {
            Some(&index) if badness(&new) > badness(&self.worst[index]) => self.worst[index] = new,
            Some(_) => {}
            None => {
                indexes.push(self.worst.len());
                self.worst.push(new);
            }
        }
    }

    pub fn revoke(&mut self, it: &Revocation) {
        let key = (it.revoked(), it.hostname().into(), it.subdomains());
        self.revocations.entry(key).or_insert_with(|| it.clone());
    }

    /// Takes the end of a chain: its permissions, and the opt-outs that it has recorded.
    pub fn close(&mut self, permissions: Permissions, recorded: Vec<Name>) {
        // A name of two labels lies under nothing but a top-level domain.
        if permissions.last.as_ref().is_some_and(|place| host::parents(&place.site).count() > 1) {
            self.nested.push((permissions, recorded));
        }
    }

    pub fn judge(self, filter: &Filter, conduct: &mut Conduct) {
        for (permissions, recorded) in &self.nested {
            let parents = permissions.last.iter().flat_map(|last| host::parents(&last.site));
            let above = parents.filter_map(|parent| self.indexes.get(&(parent.into(), true)));
            // A chain that has the opt-out has been judged by it already.
            let mut unheard = above.flatten().map(|index| &self.worst[*index].0).filter(|it| {
                let (hostname, revoked) = (it.opt_out.hostname(), it.revoked);
                !recorded.iter().any(|name| name.0 == hostname && name.1 == revoked)
            });
            let breach = unheard.find_map(|erasure| {
                permissions.during(erasure).filter(|place| filter.takes(&place.hostname, place.at))
            });
            if let Some(place) = breach {
                conduct.add(Measure::rule(Promise::OptOut, false), || place.clone());
            }
        }
        conduct.revocations.extend(self.revocations.into_values().filter(|it| {
            let concerns = |name: &String| it.covers(name) || host::is_within(it.hostname(), name);
            filter.host.as_ref().is_none_or(concerns)
                && filter.overlaps(it.received(), Timestamp::MAX)
        }));
        for (ordered, measures) in self.orders {
            let Place { hostname, at, .. } = &ordered.place;
            // Its pages may have been on the same host with or without `www.`.
            let concerns =
                |name: &String| host::is_within(hostname, name) || ordered.order.is_held_by(name);
            if filter.host.as_ref().is_none_or(concerns) && filter.overlaps(*at, Timestamp::MAX) {
                measures.into_iter().for_each(|it| conduct.add(it, || ordered.place.clone()));
                conduct.orders.push(ordered);
            }
        }
        for (erasure, measures) in self.worst {
            // What an opt-out erases stays gone, so it bears on every period that ends after it.
            if filter.concerns(&erasure.opt_out)
                && filter.overlaps(erasure.place.at, Timestamp::MAX)
            {
                measures
                    .into_iter()
                    .for_each(|measure| conduct.add(measure, || erasure.place.clone()));
                conduct.erasures.push(erasure);
            }
        }
    }
}
