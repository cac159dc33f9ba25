//! Writing out what a state holds.

mod log;
mod warc;

use std::collections::hash_map::{Entry, HashMap};
use std::io::Write;

use knigge_policy::{Timestamp, host};

use crate::State;
use crate::error::{Error, Result};
use crate::step::{host_cipher, read_page};
use crate::store::{Mode, Row, params};

/// Which part of a state to export. The default is all of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// A hostname, typed as [`host::parse_hostname`] reads it, with the hosts under it.
    pub host: Option<String>,
    /// The first instant to include.
    pub since: Option<Timestamp>,
    /// The last instant to include.
    pub until: Option<Timestamp>,
}

/// A [`Filter`] that has been checked.
struct Selection {
    hostname: Option<String>,
    since: Timestamp,
    until: Timestamp,
}

impl Selection {
    fn new(filter: &Filter) -> Result<Self> {
        let (since, until) = (filter.since.unwrap_or(Timestamp::MIN), filter.until.unwrap_or(Timestamp::MAX));
        if since > until {
            return Err(Error::new(format!("the period ends ({until:.0}) before it starts ({since:.0})")));
        }
        Ok(Self { hostname: filter.host.as_deref().map(host::parse_hostname).transpose()?, since, until })
    }

    fn site(&self) -> Option<&str> {
        self.hostname.as_deref().map(host::site)
    }

    fn has(&self, hostname: &str) -> bool {
        self.hostname.as_deref().is_none_or(|parent| host::is_within(hostname, parent))
    }
}

fn write_line(out: &mut impl Write, line: &str) -> Result<()> {
    writeln!(out, "{line}").map_err(Error::output)
}

impl State {
    /// Writes a JSON line for each stored page, site by site in the order of fetching. Returns how many.
    ///
    /// A page that was confirmed or put under new refusals since `filter.since` counts, whenever it was fetched.
    ///
    /// # Errors
    /// If the master key is wrong or missing, or `out` fails.
    pub fn export_pages(&mut self, filter: &Filter, mut out: impl Write) -> Result<u64> {
        self.each_page(filter, |saved| write_line(&mut out, saved))
    }

    /// Writes a JSON line for each URL of which a search index must drop all or part, oldest first. Returns how many.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn export_removals(&mut self, filter: &Filter, mut out: impl Write) -> Result<u64> {
        let (selection, mut count) = (Selection::new(filter)?, 0);
        let sql = "SELECT host, line FROM removals
            WHERE site = COALESCE($1, site) AND at BETWEEN $2 AND $3 ORDER BY at, line";
        self.db.transaction(Mode::Read, |db| {
            db.each(sql, params![selection.site(), selection.since, selection.until], |row| {
                if selection.has(row.get(0)?) {
                    write_line(&mut out, row.get(1)?)?;
                    count += 1;
                }
                Ok(())
            })
        })?;
        Ok(count)
    }

    /// Visits each selected page as `Page::save` wrote it.
    fn each_page(&mut self, filter: &Filter, mut visit: impl FnMut(&str) -> Result<()>) -> Result<u64> {
        let (selection, mut count) = (Selection::new(filter)?, 0);
        let (db, vault) = self.unlock()?;
        db.transaction(Mode::Read, |db| {
            let sql = "SELECT DISTINCT site FROM host_keys WHERE site = COALESCE($1, site) ORDER BY site";
            for site in db.column::<String>(sql, params![selection.site()])? {
                let sql =
                    "SELECT host, id FROM pages WHERE site = $1 AND changed >= $2 AND fetched <= $3 ORDER BY fetched";
                let read = |row: Row<'_>| Ok((row.get::<String>(0)?, row.get(1)?));
                let pages = db.query(sql, params![site, selection.since, selection.until], read)?;
                let mut ciphers = HashMap::new();
                for (hostname, id) in pages.iter().filter(|(hostname, _)| selection.has(hostname)) {
                    let cipher = match ciphers.entry(hostname) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => new.insert(
                            host_cipher(db, vault, &site, hostname)?
                                .ok_or_else(|| Error::damaged(format!("the key of {hostname} is missing")))?,
                        ),
                    };
                    if let Some(saved) = read_page(db, cipher, &site, id)? {
                        visit(&saved)?;
                        count += 1;
                    }
                }
            }
            Ok(count)
        })
    }
}
