//! The exported decision log.

use std::collections::HashSet;
use std::io::Write;

use knigge_policy::log::{Chain, Digest, Export, PROFILE_CHAIN};

use super::anchors::Anchors;
use super::{Filter, Selection, write_line};
use crate::commit::State;
use crate::error::Result;
use crate::evidence::{self, Signed};
use crate::store::meta::{self, Key};
use crate::store::{Db, Mode, checkpoints, expiries, files, log, profiles, stamps};
use crate::upgrade;

pub(crate) fn log(state: &mut State, filter: &Filter, mut out: impl Write) -> Result<u64> {
    let selection = Selection::new(filter)?;
    state.check_clock()?;
    state.unlock()?;
    upgrade::catch_up(state)?;
    let erasures = |db: &mut Db| meta::get(db, Key::Redaction);
    loop {
        let before = state.db.transaction(Mode::Read, erasures)?;
        let Signed { checkpoint, chains, heads } = evidence::sign_all(state)?;
        let (db, keyring) = state.unlock()?;
        let written = db.transaction(Mode::Read, |db| {
            // After a purge since the checkpoint, entries would be erased without the record
            // that accounts for it.
            if erasures(db)? != before {
                return Ok(None);
            }
            let selected = select(db, &selection, &chains)?;
            let export = Export::new(
                &keyring.signing_key,
                &heads,
                &checkpoint,
                selected.len() == chains.len(),
            );
            let mut writer = Writer { export, out: &mut out, profiles: HashSet::new() };
            write_line(writer.out, &writer.export.header())?;
            checkpoints::each(db, checkpoint.number(), |it| {
                write_line(writer.out, &writer.export.checkpoint(&it))
            })?;
            let mut stamped = Vec::new();
            stamps::each(db, checkpoint.number(), |stamp| {
                stamped.push(stamp.checkpoint().number());
                write_line(writer.out, &writer.export.stamp(&stamp))
            })?;
            let shown = (selected.len() < chains.len()).then(|| selected.iter().map(|it| it.1));
            let mut anchors = Anchors::new(stamped, &chains, shown);
            for &(index, chain) in &selected {
                writer.chain(db, index, chain, &mut anchors)?;
            }
            write_line(writer.out, &writer.export.end())?;
            Ok(Some(selected.iter().map(|(_, chain)| chain.entries()).sum()))
        })?;
        if let Some(entries) = written {
            return Ok(entries);
        }
    }
}

/// The chains to show, each with its place among all.
fn select<'a>(
    db: &mut Db,
    selection: &Selection,
    chains: &'a [Chain],
) -> Result<Vec<(usize, &'a Chain)>> {
    let (sites, mut selected) = (selection.sites(db)?, Vec::new());
    for (index, chain) in chains.iter().enumerate() {
        if sites.as_ref().is_none_or(|sites| sites.contains(chain.site()))
            && log::has_entry(db, chain.site(), selection.since, selection.until)?
        {
            selected.push((index, chain));
        }
    }
    // No selection may hide a recovery or a correction of the clock.
    let general = chains.iter().enumerate().find(|(_, chain)| chain.site() == PROFILE_CHAIN);
    selected.extend(general.filter(|_| !selected.is_empty()));
    selected.sort_unstable_by_key(|(index, _)| *index);
    selected.dedup();
    Ok(selected)
}

struct Writer<'a, W> {
    export: Export<'a>,
    out: &'a mut W,
    profiles: HashSet<Digest>,
}

impl<W: Write> Writer<'_, W> {
    fn chain(
        &mut self,
        db: &mut Db,
        index: usize,
        chain: &Chain,
        anchors: &mut Anchors<'_>,
    ) -> Result<()> {
        let (site, entries) = (chain.site(), chain.entries());
        write_line(self.out, &self.export.site(index, chain))?;
        let mut anchors = anchors.of(db, site)?.into_iter().peekable();
        let mut write_anchors = |this: &mut Self, seq: u64| {
            std::iter::from_fn(|| anchors.next_if(|anchor| anchor.chain().entries() <= seq))
                .try_for_each(|anchor| write_line(this.out, &this.export.anchor(&anchor)))
        };
        if let Some(expiry) = expiries::get(db, site)? {
            write_line(self.out, &self.export.expiry(&expiry))?;
            write_anchors(self, expiry.through())?;
        }
        for digest in log::profiles(db, site, entries)? {
            if self.profiles.insert(digest) {
                write_line(self.out, &self.export.profile(&profiles::get(db, digest)?))?;
            }
        }
        files::each(db, site, entries, |bytes| write_line(self.out, &self.export.file(&bytes)))?;
        log::each(db, site, entries, |link| {
            write_line(self.out, &self.export.entry(&link))?;
            write_anchors(self, link.seq())
        })
    }
}
