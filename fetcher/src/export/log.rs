//! The exported decision log.

use std::collections::HashSet;
use std::io::Write;

use knigge_policy::log::{Chain, Digest, Export, Link};

use super::{Filter, Selection, write_line};
use crate::State;
use crate::error::{Error, Result};
use crate::seal::Seal;
use crate::store::{Db, Mode, params};

impl State {
    /// Signs a checkpoint and writes the log as one self-contained file. Returns the number of entries.
    ///
    /// A chain verifies only whole. So a host selects its site's chain, and a period the chains with an entry in it.
    ///
    /// # Errors
    /// If the master key is wrong or missing, the log no longer matches its last checkpoint, or `out` fails.
    pub fn export_log(&mut self, filter: &Filter, mut out: impl Write) -> Result<u64> {
        let selection = Selection::new(filter)?;
        let erasures = |db: &mut Db| db.value::<u64>("SELECT COUNT(log_erased) FROM optouts", &[]);
        loop {
            let before = self.db.transaction(Mode::Read, erasures)?;
            let Seal { checkpoint, chains, heads } = self.seal()?;
            let (db, vault) = self.unlock()?;
            let written = db.transaction(Mode::Read, |db| {
                // After a purge since the checkpoint, entries would be erased without the record that accounts for it.
                if erasures(db)? != before {
                    return Ok(None);
                }
                let selected = select(db, &selection, &chains)?;
                let export = Export::new(&vault.signing_key, &heads, &checkpoint, selected.len() == chains.len());
                let mut writer = Writer { export, out: &mut out, profiles: HashSet::new() };
                write_line(writer.out, &writer.export.header())?;
                let sql = "SELECT checkpoint FROM checkpoints WHERE number <= $1 ORDER BY number";
                db.each(sql, params![checkpoint.number()], |row| {
                    write_line(writer.out, &writer.export.checkpoint(&row.json(0)?))
                })?;
                selected.iter().try_for_each(|&(index, chain)| writer.chain(db, index, chain))?;
                write_line(writer.out, &writer.export.end())?;
                Ok(Some(selected.iter().map(|(_, chain)| chain.entries()).sum()))
            })?;
            if let Some(entries) = written {
                return Ok(entries);
            }
        }
    }
}

/// The chains to show, each with its place among all.
fn select<'a>(db: &mut Db, selection: &Selection, chains: &'a [Chain]) -> Result<Vec<(usize, &'a Chain)>> {
    let mut selected = Vec::new();
    for (index, chain) in chains.iter().enumerate() {
        let sql = "SELECT seq FROM log WHERE site = $1 AND at BETWEEN $2 AND $3 LIMIT 1";
        if selection.site().is_none_or(|site| site == chain.site())
            && db.value::<u64>(sql, params![chain.site(), selection.since, selection.until])?.is_some()
        {
            selected.push((index, chain));
        }
    }
    Ok(selected)
}

struct Writer<'a, W> {
    export: Export<'a>,
    out: &'a mut W,
    profiles: HashSet<Digest>,
}

impl<W: Write> Writer<'_, W> {
    fn chain(&mut self, db: &mut Db, index: usize, chain: &Chain) -> Result<()> {
        let (site, entries) = (chain.site(), chain.entries());
        write_line(self.out, &self.export.site(index, chain))?;
        let sql = "SELECT DISTINCT profile FROM log WHERE site = $1 AND seq <= $2 AND profile IS NOT NULL ORDER BY 1";
        for digest in db.column::<Digest>(sql, params![site, entries])? {
            if self.profiles.insert(digest) {
                let text: Option<String> = db.value("SELECT text FROM profiles WHERE digest = $1", params![digest])?;
                let text = text.ok_or_else(|| Error::damaged(format!("the profile {digest} is missing")))?;
                write_line(self.out, &self.export.profile(&text))?;
            }
        }
        let sql = "SELECT bytes FROM files
            WHERE site = $1 AND digest IN (SELECT file FROM log WHERE site = $1 AND seq <= $2) ORDER BY digest";
        db.each(sql, params![site, entries], |row| write_line(self.out, &self.export.file(&row.get::<Vec<u8>>(0)?)))?;
        let sql = "SELECT seq, commitment, hash, salt, payload FROM log WHERE site = $1 AND seq <= $2 ORDER BY seq";
        db.each(sql, params![site, entries], |row| {
            let content = row.get::<Option<[u8; 16]>>(3)?.zip(row.get(4)?);
            write_line(self.out, &self.export.entry(&Link::new(row.get(0)?, row.get(1)?, row.get(2)?, content)))
        })
    }
}
