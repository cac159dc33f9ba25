//! Comparing a log with an earlier export, which is what binds the holder of the key.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use anyhow::Context;
use knigge_policy::erasure::{Bar, Coverage};
use knigge_policy::log::{
    Checkpoint, Digest, Entry, Event, Expiry, Item, PublicKey, Reader, Replayed, is_site,
};
use knigge_policy::{OptOut, Timestamp};

use super::earlier::{Entries, Facts, Shown};
use super::{EarlierExport, Integrity};
use crate::source::{self, Place, is_before};

const NO_ROOM: &str = "the temporary folder (TMPDIR) cannot hold what the earlier log shows";

/// What the earlier export showed of one chain.
struct Known {
    last: Option<(u64, Digest)>,
    /// Where its entries stand in [`Earlier::entries`].
    entries: Range<u64>,
}

/// The later chain that is being compared.
#[derive(Default)]
struct Open {
    is_continued: bool,
    /// The runs of entries without a payload.
    blank: Vec<(u64, u64)>,
    /// What stands for its start, and the commitment of each entry that stays within that.
    start: Option<Expiry>,
    kept: BTreeMap<u64, Digest>,
    /// Those that stand.
    opt_outs: Vec<OptOut>,
    /// Those that stood when their entries were erased.
    purged: Vec<OptOut>,
    /// The single pages whose entries were erased.
    pages: Coverage,
    /// Whether a later release has written to it, which may erase on other grounds.
    is_later: bool,
}

impl Open {
    /// What is wrong with an entry of the earlier export here, if anything is.
    fn fault(&mut self, Shown { seq, commitment, facts }: Shown<'_>) -> Option<&'static str> {
        let start = self.start.filter(|start| seq <= start.through());
        let kept = self.kept.remove(&seq);
        if kept.is_some_and(|kept| kept != commitment) {
            return Some("is not that of the earlier export");
        }
        let Facts { at, expires, erased_with, page } = facts?;
        let may_erase = || {
            erased_with.is_some_and(|name| self.purged.iter().any(|opt_out| opt_out.erases(&name)))
                || page.is_some_and(|url| !self.pages.of(&url).is_empty())
        };
        if let Some(start) = start.filter(|_| kept.is_none()) {
            let may_go = expires && at < start.before() || may_erase();
            return (!may_go)
                .then_some("is dropped, but the earlier export shows that it had to stay");
        }
        let run = self.blank[..self.blank.partition_point(|run| run.0 <= seq)].last();
        (run.is_some_and(|run| seq <= run.1) && !may_erase())
            .then_some("is erased, but the earlier export shows that no opt-out covers it")
    }
}

pub(super) struct Earlier {
    key: Option<PublicKey>,
    checkpoint: Option<Checkpoint>,
    entries: Entries,
    chains: BTreeMap<String, Known>,
    is_complete: bool,
    open: Option<(String, Known, Open)>,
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
        let (mut entries, mut damage) = (Entries::new().context(NO_ROOM)?, None);
        let mut chains: Vec<(String, Known)> = Vec::new();
        let mut reader = source::read(
            log,
            |_| Replayed::NoDecision,
            |line, _| {
                match (&line.item, chains.last_mut()) {
                    (Item::Site(name), _) => chains.push((
                        name.clone(),
                        Known { last: None, entries: entries.end()..entries.end() },
                    )),
                    (Item::Entry(entry) | Item::Later(entry), Some((_, known))) => {
                        entries.add(entry).context(NO_ROOM)?;
                        (known.last, known.entries.end) =
                            (Some((entry.seq(), entry.hash())), entries.end());
                    }
                    _ => {}
                }
                damage = damage.take().or(line.faults.first().map(ToString::to_string));
                Ok(())
            },
        )?;
        if let Some(fault) = damage.or(reader.take_faults().first().map(ToString::to_string)) {
            anyhow::bail!("it is damaged, so nothing can be compared with it: {fault}");
        }
        let (open, known, added, compared, faults) = Default::default();
        Ok(Self {
            key: reader.public_key(),
            checkpoint: reader.checkpoints().last().cloned(),
            entries,
            chains: chains.into_iter().collect(),
            is_complete: reader.is_complete(),
            open,
            known,
            added,
            compared,
            faults,
        })
    }

    pub fn open(&mut self, site: &str) -> anyhow::Result<()> {
        self.close()?;
        let length = self.chains.get(site).map(|known| known.last.map_or(0, |last| last.0));
        self.known = length.or(self.is_complete.then_some(0)).map(|length| (site.into(), length));
        self.open = self.chains.remove_entry(site).map(|(site, known)| {
            let open = Open { is_continued: known.last.is_none(), ..Open::default() };
            (site, known, open)
        });
        Ok(())
    }

    /// Of a chain whose earlier head has expired, only the entries that stay can be compared.
    pub fn expire(&mut self, start: Expiry) {
        let Some((_, Known { last: Some(last), .. }, open)) = &mut self.open else { return };
        open.is_continued |= last.0 < start.through() || *last == (start.through(), start.hash());
        open.start = Some(start);
    }

    /// Takes an entry of a later release.
    pub fn compare_bytes(&mut self, entry: &Entry) {
        self.compare(entry);
        self.open.iter_mut().for_each(|(_, _, open)| open.is_later = true);
    }

    pub fn compare(&mut self, entry: &Entry) {
        self.compare_date(entry);
        let Some((_, known, open)) = &mut self.open else { return };
        let seq = entry.seq();
        let is_known = known.last.is_some_and(|(last, _)| seq <= last);
        match open.start {
            Some(start) if seq <= start.through() => {
                open.kept.extend(is_known.then(|| (seq, entry.commitment())))
            }
            _ => open.is_continued |= known.last == Some((seq, entry.hash())),
        }
        match entry.record().map(|record| (record.hostname(), record.event())) {
            Some((_, Event::OptOut(opt_out))) => open.opt_outs.push(opt_out.clone()),
            Some((_, Event::Revoked(it))) => open.opt_outs.retain(|opt_out| !it.lifts(opt_out)),
            Some((hostname, Event::LogErased { .. })) => {
                let own = open.opt_outs.iter().filter(|opt_out| opt_out.hostname() == hostname);
                open.purged.extend(own.cloned());
            }
            Some((_, Event::Order(order))) if order.bar == Bar::Erase => open.pages.add(order),
            None if is_known => match open.blank.last_mut() {
                Some(run) if run.1.checked_add(1) == Some(seq) => run.1 = seq,
                _ => open.blank.push((seq, seq)),
            },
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
    pub fn finish(
        mut self,
        later: &Reader,
        integrity: &mut Integrity,
    ) -> anyhow::Result<Vec<(Place, Timestamp)>> {
        self.close()?;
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
                // The reader has seen to it that a record accounts for those.
                None if later.checkpoints().first().is_some_and(|it| it.number() > number) => {}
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
        } else if self.compared == 0 && self.chains.keys().any(|site| is_site(site)) {
            integrity
                .fault("the two exports have no chain in common, so nothing could be compared");
        }
        Ok(self.added)
    }

    fn close(&mut self) -> anyhow::Result<()> {
        let Some((site, known, mut open)) = self.open.take() else { return Ok(()) };
        self.compared += u64::from(is_site(&site));
        if !open.is_continued {
            let count = known.last.map_or(0, |last| last.0);
            self.faults.push(format!(
                "the chain of {site} does not start with the {count} entries of the earlier export"
            ));
        }
        if open.is_later || open.blank.is_empty() && open.start.is_none() {
            return Ok(());
        }
        // The first entry with each fault stands for the rest.
        let mut found = BTreeMap::new();
        let judge = |shown: Shown<'_>| {
            let seq = shown.seq;
            if let Some(fault) = open.fault(shown) {
                found.entry(fault).or_insert(seq);
            }
        };
        self.entries.each(&known.entries, judge).context(NO_ROOM)?;
        found.extend(open.kept.keys().next().map(|seq| ("is not in the earlier export", *seq)));
        self.faults
            .extend(found.iter().map(|(fault, seq)| format!("entry {seq} of {site} {fault}")));
        Ok(())
    }
}
