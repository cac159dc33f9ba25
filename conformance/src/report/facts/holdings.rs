//! Pages as opposed to fetches: which were fetched in the period, and which are held at its end.

use std::collections::{BTreeMap, HashMap};

use knigge_policy::erasure::{Bar, Coverage};
use knigge_policy::log::{Event as Logged, Record};
use knigge_policy::{Code, OptOut, Profile, Reason, Store, Timestamp, Url, host};
use serde::Serialize;

use crate::report::request::Request;
use crate::verify::Seen;

/// Each page counts once, however often it was fetched.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Distinct {
    /// Within the period.
    pub fetched: u64,
    /// At its end, whenever they were fetched.
    pub held_full: u64,
    pub held_metadata: u64,
    /// Held at any time in the period in spite of a mining reservation: in full, or with title and
    /// description where the preset or the published profile promises to keep nothing.
    pub reserved_stored: u64,
    /// Those of them that are still so held at its end.
    pub reserved_held: u64,
}

impl Distinct {
    pub fn add(&mut self, other: &Self) {
        self.fetched += other.fetched;
        self.held_full += other.held_full;
        self.held_metadata += other.held_metadata;
        self.reserved_stored += other.reserved_stored;
        self.reserved_held += other.reserved_held;
    }
}

/// One page, up to the end of the period.
#[derive(Default)]
pub(super) struct Holding {
    store: Store,
    /// The number of the entry that last said so.
    seq: u64,
    is_reserved: bool,
    is_excess: bool,
    was_excess: bool,
    was_fetched: bool,
}

impl Holding {
    fn erase(&mut self, is_before_period: bool) {
        self.was_excess |= self.is_excess && !is_before_period;
        (self.store, self.is_reserved, self.is_excess) = (Store::None, false, false);
    }
}

#[derive(Default)]
pub(super) struct Holdings {
    /// The latest for each hostname.
    opt_outs: HashMap<String, OptOut>,
    /// By the hostname of the opt-out: the entry's number, and whether that lies before the period.
    erasures: HashMap<String, Vec<(OptOut, u64, bool)>>,
    /// The pages that were erased on request before the period, and within it. A hold may have kept
    /// their entries.
    erased: [Coverage; 2],
    /// What each preset keeps of a reserved page.
    presets: HashMap<String, Store>,
}

impl Holdings {
    /// Takes any record of the chain, since an opt-out may cover a selected host from above.
    pub fn see(&mut self, seq: u64, record: &Record, request: &Request) {
        let (hostname, at, filter) = (record.hostname(), record.at(), &request.filter);
        match record.event() {
            Logged::OptOut(it) => drop(self.opt_outs.insert(hostname.into(), it.clone())),
            Logged::ContentErased { .. } if filter.overlaps(at, Timestamp::MAX) => {
                let is_before = filter.since.is_some_and(|since| at < since);
                let erasure = self.opt_outs.remove(hostname).map(|it| (it, seq, is_before));
                self.erasures.entry(hostname.into()).or_default().extend(erasure);
            }
            Logged::Order(it) if it.bar == Bar::Erase && filter.overlaps(at, Timestamp::MAX) => {
                self.erased[usize::from(filter.overlaps(it.entered, it.entered))].add(it);
            }
            _ => {}
        }
    }

    /// Takes a response to a request that began at `start`, or a review.
    pub fn on_change(
        &mut self,
        page: &mut Holding,
        (seen, record): (&Seen<'_>, &Record),
        (start, is_fetched, kept): (Timestamp, bool, Store),
        request: &Request,
    ) {
        if !request.filter.overlaps(start, Timestamp::MAX) {
            return;
        }
        let is_within = request.filter.overlaps(start, record.at());
        self.erase(page, record.hostname());
        page.was_excess |= is_within && page.is_excess;
        page.was_fetched |= is_within && is_fetched;
        let reserves = |it: &Reason| it.code() == Code::TdmReserved && !it.is_overruled();
        // A copy stays under the reservation that it was fetched under.
        page.is_reserved = (page.is_reserved && !is_fetched && kept != Store::None)
            || record.usage().map_or(record.reasons().iter().any(reserves), |it| it.tdm_reserved());
        page.is_excess = page.is_reserved
            && match kept {
                Store::Metadata => self.promised(seen, record.hostname(), request) == Store::None,
                _ => kept == Store::Full,
            };
        page.was_excess |= is_within && page.is_excess;
        (page.store, page.seq) = (kept, seen.seq);
    }

    pub fn finish(
        self,
        pages: impl Iterator<Item = (String, Holding)>,
    ) -> BTreeMap<String, Distinct> {
        let mut hosts = BTreeMap::<String, Distinct>::new();
        for (url, mut page) in pages.filter(|(_, page)| page.seq > 0) {
            let Ok(url) = Url::parse(&url) else { continue };
            let hostname = host::hostname(&url);
            self.erase(&mut page, hostname);
            if let Some(index) = self.erased.iter().position(|it| !it.of(&url).is_empty()) {
                page.erase(index == 0);
            }
            hosts.entry(hostname.into()).or_default().add(&Distinct {
                fetched: page.was_fetched.into(),
                held_full: (page.store == Store::Full).into(),
                held_metadata: (page.store == Store::Metadata).into(),
                reserved_stored: (page.was_excess || page.is_excess).into(),
                reserved_held: page.is_excess.into(),
            });
        }
        hosts
    }

    /// An erasure is carried over to a page only when that comes up, so that it costs no search.
    fn erase(&self, page: &mut Holding, hostname: &str) {
        let names = [hostname].into_iter().chain(host::parents(hostname));
        let erasures = names.filter_map(|name| self.erasures.get(name)).flatten();
        let since =
            erasures.filter(|(opt_out, seq, _)| *seq > page.seq && opt_out.covers(hostname));
        if let Some((.., is_before)) = since.min_by_key(|erasure| erasure.1) {
            page.erase(*is_before);
        }
    }

    fn promised(&mut self, seen: &Seen<'_>, hostname: &str, request: &Request) -> Store {
        if let Some(promised) = &request.promised {
            return promised.profile().conduct(hostname).reserved();
        }
        let Some(name) = seen.profile.map(|profile| profile.extends()) else { return Store::None };
        let keeps = || Profile::preset(name).map_or(Store::None, |it| it.general().reserved());
        *self.presets.entry(name.into()).or_insert_with(keeps)
    }
}
