//! What only all chains together show of an opt-out, which goes by hostname and so may span sites.

use std::collections::HashMap;

use knigge_policy::host;

use super::{Conduct, Erasure, Measure, Promise};
use crate::source::{Filter, Place};

#[derive(Default)]
pub(crate) struct OptOuts {
    /// Each once, as the chain shows it in which it fares worst.
    worst: Vec<(Erasure, Vec<Measure>)>,
    indexes: HashMap<(String, bool), usize>,
    /// The last permission of each chain that may lie under another owner's name, and the opt-outs
    /// that the chain has.
    nested: Vec<(Place, Vec<String>)>,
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
        let (index, new) =
            (*self.indexes.entry(key).or_insert(self.worst.len()), (erasure, measures));
        match self.worst.get_mut(index) {
            None => self.worst.push(new),
            Some(known) if badness(&new) > badness(known) => *known = new,
            Some(_) => {}
        }
    }

    /// Takes the end of a chain: its last permission, and the hostnames whose opt-outs it has
    /// recorded.
    pub fn close(&mut self, last_permission: Option<Place>, recorded: Vec<String>) {
        // A name of two labels lies under nothing but a top-level domain.
        let nested = last_permission.filter(|place| host::parents(&place.site).count() > 1);
        self.nested.extend(nested.map(|place| (place, recorded)));
    }

    pub fn judge(self, filter: &Filter, conduct: &mut Conduct) {
        for (place, recorded) in
            self.nested.iter().filter(|(place, _)| filter.takes(&place.hostname, place.at))
        {
            // A chain that has the opt-out has been judged by it already.
            let unheard = host::parents(&place.site)
                .filter(|parent| !recorded.iter().any(|name| name == parent));
            let mut above = unheard.filter_map(|parent| self.indexes.get(&(parent.into(), true)));
            if above.any(|index| self.worst[*index].0.place.at < place.at) {
                conduct.add(Measure::rule(Promise::OptOut, false), || place.clone());
            }
        }
        for (erasure, measures) in self.worst {
            // An opt-out holds for good, so it bears on every period that ends after it.
            if filter.concerns(&erasure.opt_out)
                && filter.overlaps(erasure.place.at, knigge_policy::Timestamp::MAX)
            {
                measures
                    .into_iter()
                    .for_each(|measure| conduct.add(measure, || erasure.place.clone()));
                conduct.erasures.push(erasure);
            }
        }
    }
}
