//! The table `expiries`: what stands for the start of each chain that has been cut.

use knigge_policy::Timestamp;
use knigge_policy::log::Expiry;

use super::{Db, Json, json, params};
use crate::error::Result;

pub(crate) fn get(db: &mut Db, site: &str) -> Result<Option<Expiry>> {
    let sql = "SELECT expiry FROM expiries WHERE site = $1";
    Ok(db.value::<Json<Expiry>>(sql, params![site])?.map(|expiry| expiry.0))
}

/// `next` is the entry whose age calls for the next cut.
pub(crate) fn set(db: &mut Db, site: &str, expiry: Option<&Expiry>, next: u64) -> Result<()> {
    let sql = "INSERT INTO expiries (site, next, expiry) VALUES ($1, $2, $3)
        ON CONFLICT (site) DO UPDATE SET next = excluded.next, expiry = excluded.expiry";
    db.execute(sql, params![site, next, expiry.map(json).transpose()?]).map(drop)
}

/// The chains in which that entry is older than this.
pub(crate) fn due(db: &mut Db, before: Timestamp) -> Result<Vec<String>> {
    let sql = "SELECT sites.site FROM sites LEFT JOIN expiries ON expiries.site = sites.site
        WHERE (SELECT at FROM log WHERE log.site = sites.site AND seq = COALESCE(next, 1)) < $1";
    db.column(sql, params![before])
}
