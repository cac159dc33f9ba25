//! Comparing a log with an earlier export, which is what binds the holder of the key.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use knigge_policy::log::{
    Checkpoint, Digest, Entry, Event, Item, PROFILE_CHAIN, PublicKey, Reader,
};
use knigge_policy::{OptOut, Timestamp};

use super::{EarlierExport, Integrity};
use crate::source::{self, Place, is_before};

/// Whose opt-out may erase an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// It was erased already.
    Anyone,
    /// It proves an erasure, so it stays.
    Nobody,
    /// An index into [`Earlier::hostnames`].
    Host(u32),
}

/// What the earlier export showed of one chain.
#[derive(Default)]
struct Shown {
    last: Option<(u64, Digest)>,
    /// The first entry of each run with one owner.
    owners: Vec<(u64, Owner)>,
}

/// The later chain that is being compared.
struct Open {
    site: String,
    shown: Shown,
    is_continued: bool,
    /// The first entry of each owner that has lost its payload since.
    blanked: BTreeMap<Owner, u64>,
    /// Those that stand.
    opt_outs: Vec<OptOut>,
    /// Those that stood when their entries were erased.
    purged: Vec<OptOut>,
    /// Whether a later release has written to it, which may erase on other grounds.
    is_later: bool,
}

#[derive(Default)]
pub(super) struct Earlier {
    key: Option<PublicKey>,
    checkpoint: Option<Checkpoint>,
    hostnames: Vec<String>,
    chains: BTreeMap<String, Shown>,
    is_complete: bool,
    open: Option<Open>,
    /// The open chain, and how long it was in the earlier export if that shows it.
    known: Option<(String, u64)>,
    /// Of each chain, the earliest entry that was added since and is dated before, with the time of
    /// the earlier export.
    added: Vec<(Place, Timestamp)>,
    compared: u64,
    faults: Vec<String>,
}

impl Earlier {
    pub fn read(log: impl Read) -> anyhow::Result<Self> {
        let mut earlier = Self::default();
        let (mut indexes, mut damage) = (HashMap::<String, u32>::new(), None);
        let mut chains: Vec<(String, Shown)> = Vec::new();
        let mut reader = source::read(log, |item, reader| {
            match (item, chains.last_mut()) {
                (Item::Site(name), _) => chains.push((name, Shown::default())),
                (Item::Entry(entry) | Item::Later(entry), Some((_, shown))) => {
                    let owner = match entry.record().map(|record| record.erased_with()) {
                        None => Owner::Anyone,
                        Some(None) => Owner::Nobody,
                        Some(Some(hostname)) => {
                            Owner::Host(*indexes.entry(hostname.into()).or_insert_with(|| {
                                earlier.hostnames.push(hostname.into());
                                earlier.hostnames.len() as u32 - 1
                            }))
                        }
                    };
                    if shown.owners.last().is_none_or(|run| run.1 != owner) {
                        shown.owners.push((entry.seq(), owner));
                    }
                    shown.last = Some((entry.seq(), entry.hash()));
                }
                _ => {}
            }
            damage = damage.take().or(reader.take_faults().into_iter().next());
            Ok(())
        })?;
        if let Some(fault) = damage.or(reader.take_faults().into_iter().next()) {
            anyhow::bail!("it is damaged, so nothing can be compared with it: {fault}");
        }
        let (key, checkpoint) = (reader.public_key(), reader.checkpoints().last().cloned());
        Ok(Self {
            key,
            checkpoint,
            is_complete: reader.is_complete(),
            chains: chains.into_iter().collect(),
            ..earlier
        })
    }

    pub fn open(&mut self, site: &str) {
        self.close();
        let length = self.chains.get(site).map(|shown| shown.last.map_or(0, |last| last.0));
        self.known = length.or(self.is_complete.then_some(0)).map(|length| (site.into(), length));
        self.open = self.chains.remove_entry(site).map(|(site, shown)| {
            let (blanked, opt_outs, purged) = Default::default();
            Open {
                site,
                is_continued: shown.last.is_none(),
                shown,
                blanked,
                opt_outs,
                purged,
                is_later: false,
            }
        });
    }

    /// Takes an entry of a later release.
    pub fn compare_bytes(&mut self, entry: &Entry) {
        self.compare(entry);
        self.open.iter_mut().for_each(|open| open.is_later = true);
    }

    pub fn compare(&mut self, entry: &Entry) {
        self.compare_date(entry);
        let Some(open) = &mut self.open else { return };
        open.is_continued |= open.shown.last == Some((entry.seq(), entry.hash()));
        match entry.record().map(|record| (record.hostname(), record.event())) {
            Some((_, Event::OptOut(opt_out))) => open.opt_outs.push(opt_out.clone()),
            Some((_, Event::Revoked(it))) => open.opt_outs.retain(|opt_out| !it.lifts(opt_out)),
            Some((hostname, Event::LogErased { .. })) => {
                let own = open.opt_outs.iter().filter(|opt_out| opt_out.hostname() == hostname);
                open.purged.extend(own.cloned());
            }
            None if open.shown.last.is_some_and(|(last, _)| entry.seq() <= last) => {
                let owners = &open.shown.owners;
                if let Some((_, owner)) =
                    owners[..owners.partition_point(|run| run.0 <= entry.seq())].last()
                {
                    open.blanked.entry(*owner).or_insert(entry.seq());
                }
            }
            _ => {}
        }
    }

    fn compare_date(&mut self, entry: &Entry) {
        let (Some((site, length)), Some(earlier), Some(record)) =
            (&self.known, &self.checkpoint, entry.record())
        else {
            return;
        };
        if entry.seq() > *length && is_before(record.at(), earlier.at()) {
            let place = Place::of(site, entry.seq(), record);
            match self.added.last_mut().filter(|(known, _)| known.site == place.site) {
                Some((known, _)) if known.at > place.at => *known = place,
                Some(_) => {}
                None => self.added.push((place, earlier.at())),
            }
        }
    }

    /// Returns the entries that may be back-dated.
    pub fn finish(mut self, later: &Reader, integrity: &mut Integrity) -> Vec<(Place, Timestamp)> {
        self.close();
        integrity.compared = Some(self.compared);
        if later.public_key() != self.key {
            integrity.fault("the earlier export is signed with another key");
        }
        if let Some(earlier) = &self.checkpoint {
            integrity.earlier =
                Some(EarlierExport { signed: earlier.at(), complete: self.is_complete });
            let number = earlier.number();
            match later.checkpoints().iter().find(|checkpoint| checkpoint.number() == number) {
                Some(same) if same.digest() == earlier.digest() => {}
                Some(_) => integrity
                    .fault(format!("checkpoint {number} is not that of the earlier export")),
                None => integrity.fault(format!(
                    "checkpoint {number} of the earlier export is missing: it was dropped, or this \
                     log is the older one"
                )),
            }
        }
        self.faults.iter().for_each(|fault| integrity.fault(fault));
        if later.is_complete() {
            for site in self.chains.keys() {
                integrity.fault(format!(
                    "the chain of {site} is in the earlier export, and missing here"
                ));
            }
        } else if self.compared == 0 && self.chains.keys().any(|site| site != PROFILE_CHAIN) {
            integrity
                .fault("the two exports have no chain in common, so nothing could be compared");
        }
        self.added
    }

    fn close(&mut self) {
        let Some(Open { site, shown, is_continued, blanked, purged, is_later, .. }) =
            self.open.take()
        else {
            return;
        };
        self.compared += u64::from(site != PROFILE_CHAIN);
        if !is_continued {
            let count = shown.last.map_or(0, |last| last.0);
            self.faults.push(format!(
                "the chain of {site} does not start with the {count} entries of the earlier export"
            ));
        }
        for (owner, seq) in blanked.into_iter().filter(|_| !is_later) {
            let may_erase = |hostname: &str| purged.iter().any(|opt_out| opt_out.erases(hostname));
            match owner {
                Owner::Anyone => {}
                Owner::Host(index) if may_erase(&self.hostnames[index as usize]) => {}
                _ => self.faults.push(format!(
                    "entry {seq} of {site} is erased, but the earlier export shows that no opt-out \
                     covers it"
                )),
            }
        }
    }
}
