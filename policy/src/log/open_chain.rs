//! The checks on one chain while it is read: its links, its control files and its erasures.

use std::collections::BTreeMap;

use super::{Chain, Event, Record};
use crate::base::Digest;
use crate::erasure::OptOut;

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
            is_later,
        }
    }

    /// Goes on from what the line claims, so that one changed entry is one fault.
    pub fn link(&mut self, seq: u64, commitment: Digest, hash: Digest) -> Result<(), String> {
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
        match record.event() {
            Event::OptOut(opt_out) => {
                self.opted_out.entry(hostname.into()).or_default().push(opt_out.clone());
            }
            Event::Revoked(revocation) => {
                let standing = self.opted_out.entry(hostname.into()).or_default();
                standing.retain(|opt_out| !revocation.lifts(opt_out));
            }
            Event::LogErased { entries } => {
                self.erased.extend(entries.iter().filter(|run| run.1 < seq));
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
            files_named(record).filter(|digest| self.files.insert(*digest, true).is_none()).last();
        missing.map_or(Ok(()), |digest| {
            Err(format!("the control file {digest} of entry {seq} of {site} is missing"))
        })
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
        if self.blank != self.erased {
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

fn files_named(record: &Record) -> impl Iterator<Item = Digest> {
    let copies = match record.event() {
        Event::Decision { robots, tdmrep, .. } => {
            [robots, tdmrep].map(|copy| copy.and_then(|copy| copy.digest()))
        }
        _ => [None; 2],
    };
    copies.into_iter().flatten().chain(record.file_digest())
}
