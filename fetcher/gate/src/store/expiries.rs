//! The table `expiries`: what stands for the start of each chain that has been cut.

use knigge_policy::Timestamp;
use knigge_policy::log::Expiry;

use super::{Db, Json, Write, json, params, row};
use crate::error::Result;

pub(crate) fn get(db: &mut Db, site: &str) -> Result<Option<Expiry>> {
    let sql = "SELECT expiry FROM expiries WHERE site = $1";
    Ok(db.value::<Json<Expiry>>(sql, params![site])?.map(|expiry| expiry.0))
}

/// `next` is the entry whose age calls for the next cut. Its time is looked up when that is next asked.
pub(crate) fn set(db: &mut Db, site: &str, expiry: Option<&Expiry>, next: u64) -> Result<()> {
    let sql = "INSERT INTO expiries (site, next, expiry, since) VALUES ($1, $2, $3, $4)
        ON CONFLICT (site) DO UPDATE
        SET next = excluded.next, expiry = excluded.expiry, since = excluded.since";
    let expiry = expiry.map(json).transpose()?;
    db.defer(
        Write::To("expiries", site.as_bytes()),
        sql,
        params![site, next, expiry, Timestamp::MIN],
    )
}

/// The chains in which that entry is older than `before`. Of the others that it has to look at, it
/// notes the entry's time, or for one that is yet to be written `now`.
pub(crate) fn due(db: &mut Db, before: Timestamp, now: Timestamp) -> Result<Vec<String>> {
    row! {
        struct Next { site: String, at: Option<Timestamp> }
    }
    let mut due = Vec::new();
    // A time that lies ahead was noted by a clock that has been set back since.
    for (condition, time) in [("<", before), (">", now)] {
        let sql = format!(
            "SELECT site, (SELECT at FROM log WHERE log.site = expiries.site AND seq = next)
                FROM expiries WHERE since {condition} $1 FOR UPDATE SKIP LOCKED"
        );
        for Next { site, at } in db.returning(&sql, params![time])? {
            match at.unwrap_or(now) {
                at if at < before => due.push(site),
                at => {
                    let sql = "UPDATE expiries SET since = $2 WHERE site = $1";
                    db.defer(
                        Write::Update("expiries", site.as_bytes()),
                        sql,
                        params![site, at.min(now)],
                    )?
                }
            }
        }
    }
    Ok(due)
}
