//! The table `sealed`: how long each chain was at the last checkpoint.

use knigge_policy::log::{Chain, Digest};

use super::{Db, params, row};
use crate::error::Result;

row! {
    struct Head { site: String, entries: u64, hash: Digest }
}

/// In the order of their names.
pub(crate) fn chains(db: &mut Db) -> Result<Vec<Chain>> {
    let from = "FROM (SELECT sealed.site, entries, COALESCE(hash, head) AS hash
        FROM sealed LEFT JOIN log ON log.site = sealed.site AND seq = entries) heads
        WHERE hash IS NOT NULL";
    let mut chains = Vec::new();
    db.each(from, &[], |head: Head| {
        chains.push(Chain::resume(&head.site, head.entries, head.hash));
        Ok(())
    })?;
    chains.sort_unstable_by(|a, b| a.site().cmp(b.site()));
    Ok(chains)
}

/// Takes each chain as it now stands.
pub(crate) fn catch_up(db: &mut Db) -> Result<()> {
    let sql = "INSERT INTO sealed (site, entries) SELECT site, entries FROM sites
        WHERE entries > 0 ON CONFLICT (site) DO UPDATE SET entries = excluded.entries
        WHERE sealed.entries < excluded.entries";
    db.execute(sql, &[]).map(drop)
}

pub(crate) fn set(db: &mut Db, site: &str, entries: u64) -> Result<()> {
    let sql = "INSERT INTO sealed (site, entries) VALUES ($1, $2)
        ON CONFLICT (site) DO UPDATE SET entries = excluded.entries";
    db.execute(sql, params![site, entries]).map(drop)
}

/// Comes before the entries through this one are deleted.
pub(crate) fn remember_head(db: &mut Db, site: &str, through: u64) -> Result<()> {
    let sql = "UPDATE sealed
        SET head = COALESCE((SELECT hash FROM log WHERE site = $1 AND seq = entries), head)
        WHERE site = $1 AND entries <= $2";
    db.execute(sql, params![site, through]).map(drop)
}
