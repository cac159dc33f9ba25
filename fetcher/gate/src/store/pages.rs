//! The table `pages`: each stored page, encrypted under its host's key and bound to its id.

use knigge_policy::Timestamp;

use super::tasks::Id;
use super::{Db, Write, params, row};
use crate::error::Result;

row! {
    /// `changed` is when it was last stored, confirmed, put under new refusals or given a copy.
    pub(crate) struct Row { id: Id, host: String, fetched: Timestamp, changed: Timestamp, sealed: Vec<u8> }
}

row! {
    pub(crate) struct Listed { id: Id, host: String }
}

pub(crate) fn get(db: &mut Db, site: &str, id: Id) -> Result<Option<Row>> {
    Ok(db.rows("FROM pages WHERE site = $1 AND id = $2", params![site, id])?.pop())
}

pub(crate) fn put(db: &mut Db, site: &str, row: &Row) -> Result<()> {
    let sql = "INSERT INTO pages (site, id, host, fetched, changed, sealed)
        VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (site, id) DO UPDATE
        SET fetched = excluded.fetched, changed = excluded.changed, sealed = excluded.sealed";
    db.defer(
        Write::To("pages", &row.id),
        sql,
        params![site, row.id, row.host, row.fetched, row.changed, row.sealed],
    )
}

/// Has it listed among those that changed.
pub(crate) fn touch(db: &mut Db, site: &str, id: Id, now: Timestamp) -> Result<()> {
    let sql = "UPDATE pages SET changed = $3 WHERE site = $1 AND id = $2";
    db.defer(Write::To("pages", &id), sql, params![site, id, now])
}

pub(crate) fn delete(db: &mut Db, site: &str, id: Id) -> Result<()> {
    db.defer(
        Write::To("pages", &id),
        "DELETE FROM pages WHERE site = $1 AND id = $2",
        params![site, id],
    )
}

/// Deletes what a site has left of a host.
pub(crate) fn delete_host(db: &mut Db, site: &str, hostname: &str) -> Result<()> {
    // The site is no condition for an index, or all of its pages might be read.
    db.execute("DELETE FROM pages WHERE host = $2 AND site || '' = $1", params![site, hostname])
        .map(drop)
}

/// Those that changed since one time and were fetched until another, in the order of fetching.
pub(crate) fn list(
    db: &mut Db,
    site: &str,
    since: Timestamp,
    until: Timestamp,
) -> Result<Vec<Listed>> {
    db.rows(
        "FROM pages WHERE site = $1 AND changed >= $2 AND fetched <= $3 ORDER BY fetched",
        params![site, since, until],
    )
}
