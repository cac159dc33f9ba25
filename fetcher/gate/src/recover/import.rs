//! Reading a later export into a restored state, in one pass and one transaction.
//!
//! A chain that is still a beginning of the export's gets the rest of its entries, and its site the
//! state that they replay to. One that has been written since cannot, so its site takes over from
//! that state what is owed.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::Arc;

use knigge_policy::clock::Marks;
use knigge_policy::log::{
    Anchor, Checkpoint, Digest, Entry, Event, Expiry, Item, Lines, PROFILE_CHAIN, Reader, Record,
    Recovery, Replay, is_site,
};
use knigge_policy::{Revision, Timestamp};

use super::erasures::Missed;
use super::orders::Orders;
use super::recrawls::Recrawls;
use super::{Reapplied, clock, stamps};
use crate::commit::{LockedSite, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::store::meta::{self, Key};
use crate::store::{checkpoints, expiries, files, hosts, log, profiles, signed, sites};

/// The export's chain that is being read.
#[derive(Default)]
struct Reading {
    name: String,
    /// The hash of each entry of the state's chain, and through which entry that has expired.
    ours: BTreeMap<u64, Digest>,
    our_start: u64,
    /// What stands for the start of the export's chain, and the entries that stay within it.
    start: Option<(Expiry, Vec<u64>)>,
    files: HashMap<Digest, Arc<[u8]>>,
    /// Locked from the first entry on that the state lacks.
    site: Option<LockedSite>,
    length: u64,
    /// The time of the last entry that both have, and of the last one read.
    common: Timestamp,
    latest: Timestamp,
    lost: u64,
}

struct Import {
    found: Recovery,
    replay: Replay,
    chain: Reading,
    missed: Missed,
    recrawls: Recrawls,
    orders: Orders,
    lengths: Vec<(String, u64)>,
    /// The digest of the profile that the missing entries last changed to.
    profile: Option<Digest>,
    /// Each time that the operator vouched for the clock after the backup.
    clock_sets: Vec<(Marks, Timestamp)>,
    anchors: Vec<Anchor>,
}

/// Returns `None` if the state has been recovered from this export already.
pub(super) fn run(tx: &mut Transaction<'_>, log: impl Read) -> Result<Option<Reapplied>> {
    let (mut lines, mut reader) = (Lines::new(log), Reader::keeping_links());
    let mut item = next(&mut lines, &mut reader)?;
    // All checkpoints stand before the first chain.
    while item.as_ref().is_some_and(|item| matches!(item, Item::Other)) {
        item = next(&mut lines, &mut reader)?;
    }
    let last =
        reader.checkpoints().last().cloned().ok_or_else(|| unusable("it has no checkpoint"))?;
    if reader.public_key().map(|key| key.to_string()) != meta::get(tx.db, Key::Signer)? {
        return Err(unusable("it is signed with another state's key"));
    }
    if meta::get(tx.db, Key::RecoveredFrom)? == Some(last.digest().to_string()) {
        return Ok(None);
    }
    if !reader.is_complete() {
        return Err(unusable(
            "it is a selection, which may lack opt-outs; give one without --site, --since or \
             --until",
        ));
    }
    // An export that has signed on from the state's checkpoints knows better, as of a clock that
    // was corrected since.
    let marks = match unknown_checkpoints(tx, &reader)? {
        Some([_, ..]) => Marks::default(),
        _ => tx.vitals.marks,
    };
    tx.set_marks(Marks::new(marks.last_step(), marks.last_checkpoint().max(last.at())))?;
    tx.tick().map_err(|doubt| {
        unusable(format_args!(
            "with its checkpoint of {:.0} counted in, {doubt}, given together with --from",
            last.at()
        ))
        .of_kind(doubt.kind())
    })?;

    // A backup from before an upgrade has its rows where the export's records would not find them.
    if tx.vitals.revision != Revision::current() || meta::get(tx.db, Key::Relocate)?.is_some() {
        for name in sites::names(tx.db)? {
            let mut site = tx.lock(&name)?;
            tx.move_rows(&mut site)?;
            tx.respell(&mut site)?;
            tx.save(site)?;
        }
    }

    let (replay, chain, missed, lengths, profile, clock_sets, anchors) = Default::default();
    let (found, (recrawls, orders)) = (Recovery::new(&last), Default::default());
    let mut import = Import {
        found,
        replay,
        chain,
        missed,
        recrawls,
        orders,
        lengths,
        profile,
        clock_sets,
        anchors,
    };
    while let Some(read) = item {
        import.take(tx, read)?;
        item = next(&mut lines, &mut reader)?;
    }
    import.close_chain(tx)?;
    import.finish(tx, &reader).map(Some)
}

fn next(lines: &mut Lines<impl Read>, reader: &mut Reader) -> Result<Option<Item>> {
    let item = match lines.read().map_err(|error| Error::io("cannot read the export", error))? {
        Some(line) => reader.read(&line).map(Some),
        None => reader.finish().map(|()| None),
    };
    match (item.map_err(unusable)?, reader.take_faults().first()) {
        (_, Some(fault)) => {
            Err(unusable(format_args!("it is damaged: {fault}")).of_kind(ErrorKind::Damaged))
        }
        (Some(Item::Later(_)), _) => {
            Err(unusable("it was written by a later release").of_kind(ErrorKind::LaterRelease))
        }
        (item, _) => Ok(item),
    }
}

/// The export's checkpoints that follow the state's. `None` if the state has signed one that the
/// export lacks.
fn unknown_checkpoints<'r>(
    tx: &mut Transaction<'_>,
    reader: &'r Reader,
) -> Result<Option<&'r [Checkpoint]>> {
    let first = reader.checkpoints().first().map_or(1, Checkpoint::number);
    // The state's own may all have expired in the export.
    let Some(ours) = checkpoints::last(tx.db)?.filter(|ours| ours.number() >= first) else {
        return Ok(Some(reader.checkpoints()));
    };
    Ok(reader
        .checkpoints()
        .iter()
        .position(|theirs| *theirs == ours)
        .map(|index| &reader.checkpoints()[index + 1..]))
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("nothing is recovered from this export: {cause}"))
}

impl Import {
    fn take(&mut self, tx: &mut Transaction<'_>, item: Item) -> Result<()> {
        if let Item::Site(name) = &item {
            self.close_chain(tx)?;
            self.chain = Reading {
                name: name.clone(),
                ours: log::hashes(tx.db, name)?,
                our_start: expiries::get(tx.db, name)?.map_or(0, |start| start.through()),
                ..Reading::default()
            };
        }
        self.replay.step(&item);
        match item {
            Item::File(digest, bytes) => drop(self.chain.files.insert(digest, bytes)),
            Item::Expired(expiry) => self.chain.start = Some((expiry, Vec::new())),
            Item::Entry(entry) => self.take_entry(tx, &entry)?,
            Item::Anchor(anchor) => self.anchors.push(*anchor),
            _ => {}
        }
        Ok(())
    }

    fn take_entry(&mut self, tx: &mut Transaction<'_>, entry: &Entry) -> Result<()> {
        let (chain, record) = (&mut self.chain, entry.record());
        let (seq, ours) = (entry.seq(), chain.ours.get(&entry.seq()));
        let their_start = chain.start.as_ref().map_or(0, |(start, _)| start.through());
        chain.start.iter_mut().filter(|_| seq <= their_start).for_each(|(_, kept)| kept.push(seq));
        (chain.length, chain.latest) = (entry.seq(), record.map_or(chain.latest, Record::at));
        if ours == Some(&entry.hash()) || ours.is_none() && seq <= chain.our_start {
            chain.common = chain.latest;
            return Ok(());
        }
        // Nothing links the export to a backup whose last entry has expired since.
        let is_linked = chain.ours.last_key_value().map_or(0, |(last, _)| *last) >= their_start;
        let is_restored = ours.is_none() && chain.lost == 0 && is_linked;
        let site = match &mut chain.site {
            Some(site) => site,
            unlocked => unlocked.insert(tx.lock(&chain.name)?),
        };
        match entry.link().filter(|_| is_restored) {
            Some(link) => {
                tx.restore(site, link, chain.latest, record)?;
                self.found.restored += 1;
            }
            None => chain.lost += 1,
        }
        let Some(record) = record else { return Ok(()) };
        if is_restored {
            if let Some((digest, bytes)) =
                record.file_digest().and_then(|digest| chain.files.get_key_value(&digest))
            {
                files::add(tx.db, &chain.name, *digest, bytes)?;
            }
            if let Some(hostname) =
                record.erased_with().filter(|name| !name.is_empty() && !site.schedule.knows(name))
            {
                hosts::add(tx.db, hostname, &chain.name)?;
            }
            tx.erase_named(&chain.name, record)?;
        }
        match record.event() {
            Event::ProfileChanged { to, .. } => self.profile = Some(*to),
            Event::ClockSet(marks) if chain.name == PROFILE_CHAIN => {
                self.clock_sets.push((*marks, record.at()))
            }
            _ => {}
        }
        self.missed.add(tx, site, record, is_restored)?;
        self.recrawls.add(record);
        self.orders.add(&chain.name, record, is_restored);
        tx.recall(site, record)
    }

    fn close_chain(&mut self, tx: &mut Transaction<'_>) -> Result<()> {
        let Reading { name, site, length, common, lost, start, our_start, .. } =
            std::mem::take(&mut self.chain);
        self.lengths.extend((length > 0).then(|| (name.clone(), length)));
        self.missed.close_chain(&name);
        let Some(mut site) = site else { return Ok(()) };
        let theirs = self
            .replay
            .site()
            .ok_or_else(|| unusable(format_args!("the chain of {name} ends in no known state")))?;
        if lost == 0 {
            site.state = theirs;
            if let Some((expiry, kept)) = start.filter(|(start, _)| start.through() > our_start) {
                tx.drop_start(&site, &expiry, &kept, expiry.through() + 1)?;
            }
        } else {
            self.found.lost += lost;
            self.found.lost_since =
                Some(self.found.lost_since.map_or(common, |since| since.min(common)));
        }
        tx.adopt(&mut site)?;
        if let Some(theirs) = self.replay.site().filter(|_| lost > 0 && is_site(&name)) {
            let mut here = self.found.clone();
            (here.restored, here.lost, here.lost_since) = (0, lost, Some(common));
            let mut records = vec![tx.engine.recovered(&site.state, here, tx.now)];
            records.extend(tx.engine.carry_over(&theirs, &mut site.state, common, tx.now));
            records.iter().try_for_each(|record| tx.log(&mut site, record))?;
        }
        site.schedule.reopen();
        tx.save(site)
    }

    fn finish(self, tx: &mut Transaction<'_>, reader: &Reader) -> Result<Reapplied> {
        reader.profile_texts().iter().try_for_each(|text| profiles::add(tx.db, text))?;
        if let Some(unknown @ [_, ..]) =
            unknown_checkpoints(tx, reader)?.filter(|_| self.found.lost == 0)
        {
            checkpoints::delete_before(tx.db, reader.checkpoints()[0].number())?;
            unknown.iter().try_for_each(|checkpoint| checkpoints::add(tx.db, checkpoint))?;
            for (place, (name, length)) in (0..).zip(&self.lengths) {
                signed::set(tx.db, name, *length, place, unknown[unknown.len() - 1].number())?;
            }
        }
        stamps::restore(tx.db, reader, &self.anchors)?;
        let theirs = reader.checkpoints();
        let mut has_last = false;
        checkpoints::each(tx.db, theirs.last().map_or(0, Checkpoint::number), |checkpoint| {
            has_last = Some(&checkpoint) == theirs.last();
            Ok(())
        })?;

        tx.on_site(PROFILE_CHAIN, |tx, chain| {
            tx.log(chain, &tx.engine.recovered(&chain.state, self.found.clone(), tx.now))
        })?;
        self.clock_sets
            .iter()
            .try_for_each(|(marks, at)| clock::set_rows(tx, *marks, *at).map(drop))?;
        let (opt_outs, revocations, holds) = self.missed.reapply(tx)?;
        let orders = self.orders.reapply(tx)?;
        self.recrawls.repeat(tx)?;
        meta::set(tx.db, Key::RecoveredFrom, &self.found.checkpoint.to_string())?;
        meta::set(tx.db, Key::Reconsider, "yes")?;
        let profile_differs =
            self.profile.is_some_and(|to| Some(to.to_string()) != tx.vitals.profile_digest);
        let is_continued = has_last && self.found.lost == 0;
        let entries = self.found;
        Ok(Reapplied {
            entries,
            is_continued,
            opt_outs,
            revocations,
            holds,
            orders,
            profile_differs,
        })
    }
}
