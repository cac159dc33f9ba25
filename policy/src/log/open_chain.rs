//! The checks on one chain while it is read: its links, its control files and its erasures.

use std::collections::{BTreeMap, BTreeSet};

use super::expiry::{add_kept, none_kept};
use super::{Chain, Event, Expiry, Record};
use crate::base::{Digest, host};
use crate::erasure::{Bar, OptOut};

#[derive(Debug)]
pub(super) struct OpenChain {
    claimed: Chain,
    chain: Chain,
    /// Each control file, and whether an entry has named it. Only that makes it signed.
    files: BTreeMap<Digest, bool>,
    /// Runs of entries without a payload, and runs that a record says were erased. They must be the
    /// same.
    blank: Vec<(u64, u64)>,
    erased: Vec<(u64, u64)>,
    /// The opt-outs that stand, by hostname.
    opted_out: BTreeMap<String, Vec<OptOut>>,
    /// The first entry of each host that its opt-out would erase.
    shown: BTreeMap<String, u64>,
    has_erasure_order: bool,
    /// The hosts under a hold.
    held: BTreeSet<String>,
    /// What stands for its start, with the digest of the entries so far that stay within that.
    start: Option<(Expiry, Digest)>,
    /// The start that its last record of one names.
    expired: Option<Expiry>,
    /// Whether a later release has written to it. From there on only its bytes can be judged.
    pub is_later: bool,
}

impl OpenChain {
    pub fn new(claimed: Chain) -> Self {
        let (files, blank, erased, opted_out, shown, is_later) = Default::default();
        Self {
            chain: Chain::new(claimed.site()),
            claimed,
            files,
            blank,
            erased,
            opted_out,
            shown,
            has_erasure_order: false,
            held: BTreeSet::new(),
            start: None,
            expired: None,
            is_later,
        }
    }

    pub fn expire(&mut self, expiry: Expiry) -> Result<(), String> {
        let site = self.claimed.site();
        if self.chain.entries() > 0 {
            return Err(format!("the expired start of {site} does not stand before its entries"));
        }
        self.chain = Chain::resume(site, expiry.through(), expiry.hash);
        self.start = Some((expiry, none_kept()));
        Ok(())
    }

    /// Goes on from what the line claims, so that one changed entry is one fault.
    pub fn link(&mut self, seq: u64, commitment: Digest, hash: Digest) -> Result<(), String> {
        if let Some((start, kept)) = &mut self.start
            && seq <= start.through()
            && self.chain.entries() == start.through()
        {
            *kept = add_kept(*kept, seq, commitment, hash);
            return Ok(());
        }
        self.chain.extend(commitment);
        let (site, expected) = (self.claimed.site(), self.chain.entries());
        if (seq, hash) == (expected, self.chain.head()) {
            return Ok(());
        }
        self.chain = Chain::resume(site, seq, hash);
        Err(if seq == expected {
            format!("entry {seq} of {site} was changed")
        } else {
            format!(
                "entry {seq} of {site} stands where entry {expected} belongs: entries were \
                 removed or reordered"
            )
        })
    }

    /// As far as it has been read.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The same, unless an anchor names a head that has expired, for which its word is taken.
    pub fn at(&self, entries: u64, head: Option<Digest>) -> Chain {
        let head = head.filter(|_| self.start.is_some_and(|(start, _)| entries < start.through()));
        head.map_or_else(|| self.chain.clone(), |it| Chain::resume(self.chain.site(), entries, it))
    }

    pub fn add_file(&mut self, digest: Digest) -> Result<(), String> {
        if self.files.contains_key(&digest) {
            return Err(format!(
                "the control file {digest} stands twice, or after an entry that names it"
            ));
        }
        self.files.insert(digest, false);
        Ok(())
    }

    pub fn add_blank(&mut self, seq: u64) {
        match self.blank.last_mut() {
            Some(run) if run.1.checked_add(1) == Some(seq) => run.1 = seq,
            _ => self.blank.push((seq, seq)),
        }
    }

    pub fn add_record(&mut self, seq: u64, record: &Record) -> Result<(), String> {
        let (site, hostname) = (self.claimed.site(), record.hostname());
        if record.erased_with().is_some() && !self.shown.contains_key(hostname) {
            self.shown.insert(hostname.into(), seq);
        }
        self.erased.extend(record.erased_entries().iter().filter(|run| run.1 < seq));
        match record.event() {
            Event::OptOut(opt_out) => {
                self.opted_out.entry(hostname.into()).or_default().push(opt_out.clone());
            }
            Event::Revoked(revocation) => {
                let standing = self.opted_out.entry(hostname.into()).or_default();
                standing.retain(|opt_out| !revocation.lifts(opt_out));
            }
            Event::Order(order) => self.has_erasure_order |= order.bar == Bar::Erase,
            Event::EntriesErased { .. } if !self.has_erasure_order => {
                return Err(format!("entry {seq} of {site} erases entries without an order to"));
            }
            Event::Hold { held: true, .. } => drop(self.held.insert(hostname.into())),
            Event::Hold { held: false, .. } => drop(self.held.remove(hostname)),
            Event::LogExpired(expiry) => {
                self.expired = Some(**expiry);
                if let Some(held) = self.held.iter().find(|held| host::is_within(held, site)) {
                    return Err(format!(
                        "entry {seq} of {site} drops old entries, although {held} is under a hold"
                    ));
                }
            }
            Event::LogErased { .. } => {
                if self.opted_out.get(hostname).is_none_or(Vec::is_empty) {
                    return Err(format!(
                        "entry {seq} of {site} erases entries for {hostname}, which has not opted \
                         out"
                    ));
                }
                if let Some(spared) = self.shown.get(hostname) {
                    return Err(format!(
                        "entry {seq} of {site} erases only some entries of {hostname}: {spared} \
                         stays"
                    ));
                }
            }
            _ => {}
        }
        let missing =
            record.files_named().filter(|digest| self.files.insert(*digest, true).is_none()).last();
        missing.map_or(Ok(()), |digest| {
            Err(format!("the control file {digest} of entry {seq} of {site} is missing"))
        })
    }

    /// Those that were named may have expired since.
    fn blanks_are_named(&self) -> bool {
        let through = self.start.map_or(0, |(start, _)| start.through());
        let linked = |runs: &[(u64, u64)]| {
            let runs = runs.iter().filter(|run| run.1 > through);
            Vec::from_iter(runs.map(|run| (run.0.max(through.saturating_add(1)), run.1)))
        };
        let is_named = |blank: &(u64, u64)| {
            let earlier = &self.erased[..self.erased.partition_point(|run| run.0 <= blank.0)];
            earlier.last().is_some_and(|run| run.1 >= blank.1)
        };
        linked(&self.blank) == linked(&self.erased) && self.blank.iter().all(is_named)
    }

    /// The faults that only the end of a chain shows.
    pub fn close(mut self) -> Vec<String> {
        let (site, mut faults) = (self.claimed.site(), Vec::new());
        if self.chain != self.claimed {
            let (found, signed) = (self.chain.entries(), self.claimed.entries());
            faults.push(format!(
                "the chain of {site} ends at entry {found}, but not in the signed head of its \
                 {signed} entries"
            ));
        }
        if self.is_later {
            return faults;
        }
        self.erased.sort_unstable();
        self.erased.dedup_by(|next, run| {
            let touches = next.0 <= run.1.saturating_add(1);
            run.1 = if touches { run.1.max(next.1) } else { run.1 };
            touches
        });
        if self.start != self.expired.map(|expiry| (expiry, expiry.kept)) {
            faults.push(format!("the start of {site} is not what its record of an expiry names"));
        }
        if !self.blanks_are_named() {
            faults.push(format!(
                "the blank entries of {site} are not those that its erasure records name"
            ));
        }
        if let Some((digest, _)) = self.files.iter().find(|(_, is_named)| !**is_named) {
            faults.push(format!(
                "no entry of {site} names the control file {digest}, so nothing signs it"
            ));
        }
        faults
    }
}
