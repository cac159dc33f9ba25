//! The table `sites`. Whoever changes any row of a site holds the lock on its row here.

use knigge_policy::Timestamp;
use knigge_policy::log::{Chain, Digest};

use super::{Db, params, row};
use crate::error::{Error, Result};

row! {
    /// `schedule` and `state` are JSON.
    pub(crate) struct Saved { entries: u64, head: Digest, schedule: String, state: String }
}

row! {
    pub(crate) struct Extent { due: Timestamp, recheck: Option<Timestamp>, entries: u64 }
}

row! {
    pub(crate) struct Named { site: String, state: String }
}

/// Locks a site's row, if it has one. Returns its version, which is drawn anew for each write.
pub(crate) fn lock(db: &mut Db, site: &str) -> Result<Option<i64>> {
    db.value("SELECT version FROM sites WHERE site = $1 FOR UPDATE", params![site])
}

/// Makes and locks a row that must be [saved](save) in the same transaction. Returns false if
/// another has made it.
pub(crate) fn create(db: &mut Db, chain: &Chain) -> Result<bool> {
    let sql = "INSERT INTO sites (site, version, due, entries, head, schedule, state)
        VALUES ($1, 0, $2, 0, $3, '', '') ON CONFLICT DO NOTHING";
    Ok(db.execute(sql, params![chain.site(), Timestamp::MAX, chain.head()])? == 1)
}

pub(crate) fn load(db: &mut Db, site: &str) -> Result<Saved> {
    let saved = db.rows("FROM sites WHERE site = $1", params![site])?.pop();
    saved.ok_or_else(|| Error::damaged(format!("the site {site} is missing")))
}

pub(crate) fn save(
    db: &mut Db,
    site: &str,
    version: i64,
    [due, recheck]: [Timestamp; 2],
    saved: &Saved,
) -> Result<()> {
    let recheck = Some(recheck).filter(|due| *due < Timestamp::MAX);
    db.update(
        "UPDATE sites SET version = $2, due = $3, entries = $4, head = $5, schedule = $6, state = $7,
            recheck = $8 WHERE site = $1",
        params![site, version, due, saved.entries, saved.head, saved.schedule, saved.state, recheck],
    )
}

pub(crate) fn schedule(db: &mut Db, site: &str) -> Result<Option<String>> {
    db.value("SELECT schedule FROM sites WHERE site = $1", params![site])
}

/// The saved state of one site or of all, if the operator has ever paused a host of it.
pub(crate) fn ever_paused(db: &mut Db, site: Option<&str>) -> Result<Vec<String>> {
    let chosen = super::site_or_all(site);
    // The key comes right after the format, so the rest of a large state is not searched.
    let sql = format!(
        r#"SELECT state FROM sites WHERE {chosen} AND SUBSTR(state, 1, 32) LIKE '%"pauses":%'
            ORDER BY site"#
    );
    db.column(&sql, params![site])
}

pub(crate) fn names(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT site FROM sites ORDER BY site", &[])
}

pub(crate) fn first_due(db: &mut Db) -> Result<Timestamp> {
    Ok(db.value("SELECT MIN(due) FROM sites", &[])?.unwrap_or(Timestamp::MAX))
}

/// The same without the redirects that go before all else, and so have no time.
pub(crate) fn first_dated_due(db: &mut Db) -> Result<Timestamp> {
    let sql = "SELECT MIN(due) FROM sites WHERE due > $1";
    Ok(db.value(sql, params![Timestamp::MIN])?.unwrap_or(Timestamp::MAX))
}

/// The next sites in the order of their names.
pub(crate) fn states_after(db: &mut Db, site: &str, count: u64) -> Result<Vec<Named>> {
    db.rows("FROM sites WHERE site > $1 ORDER BY site LIMIT $2", params![site, count])
}

pub(crate) fn first_recheck(db: &mut Db) -> Result<Timestamp> {
    let sql = "SELECT MIN(recheck) FROM sites WHERE recheck IS NOT NULL";
    Ok(db.value(sql, &[])?.unwrap_or(Timestamp::MAX))
}

/// The site whose control files have been due longest.
pub(crate) fn to_recheck(db: &mut Db, now: Timestamp) -> Result<Option<String>> {
    db.value("SELECT site FROM sites WHERE recheck <= $1 ORDER BY recheck LIMIT 1", params![now])
}

/// Locks those that have been due longest, passing over any that another process has locked. With
/// `rechecks`, those come first whose control files are due, since they have a deadline.
pub(crate) fn lock_due(
    db: &mut Db,
    now: Timestamp,
    count: u64,
    rechecks: bool,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for column in ["recheck", "due"].into_iter().skip((!rechecks).into()) {
        let sql = format!(
            "SELECT site FROM sites WHERE {column} <= $1 ORDER BY {column} LIMIT $2
                FOR UPDATE SKIP LOCKED"
        );
        let mut more = db.column::<String>(&sql, params![now, count - names.len() as u64])?;
        more.retain(|name| !names.contains(name));
        names.extend(more);
    }
    Ok(names)
}

/// Of one site or of all.
pub(crate) fn each_extent(
    db: &mut Db,
    site: Option<&str>,
    visit: impl FnMut(Extent) -> Result<()>,
) -> Result<()> {
    db.each(&format!("FROM sites WHERE {}", super::site_or_all(site)), params![site], visit)
}
