//! The table `sites`. Whoever changes any row of a site holds the lock on its row here.

use std::collections::HashSet;

use knigge_policy::Timestamp;
use knigge_policy::log::{Chain, Digest};

use super::tasks::Queued;
use super::{Batch, Db, Json, Sent, Write, json, params, row};
use crate::error::{Error, Result};

row! {
    /// `schedule` and `state` are JSON. `queued` is null if no URL is.
    pub(crate) struct Saved {
        entries: u64,
        head: Digest,
        schedule: String,
        state: String,
        queued: Option<Json<Queued>>,
    }
}

/// What finds a site without a pass over all.
pub(crate) struct Marks {
    pub due: Timestamp,
    pub recheck: Timestamp,
    /// Whether a host is paused or rests.
    pub has_stops: bool,
}

row! {
    /// `version` is drawn anew for each write.
    pub(crate) struct Lock { site: String, version: i64 }
}

row! {
    pub(crate) struct Extent { due: Timestamp, recheck: Option<Timestamp>, entries: u64, schedule: String }
}

row! {
    pub(crate) struct Named { site: String, state: String }
}

row! {
    pub(crate) struct Waiting { site: String, due: Timestamp, schedule: String, queued: Json<Queued> }
}

row! {
    /// When the first site is due, and whether any has mail.
    pub(crate) struct Outlook { due: Option<Timestamp>, recheck: Option<Timestamp>, has_mail: bool }
}

/// Locks these rows in this order.
pub(crate) fn send_locks<'a>(db: &mut Db, names: impl IntoIterator<Item = &'a str>) -> Sent {
    let mut batch = Batch::select::<Lock>("FROM sites WHERE site = $1 FOR UPDATE");
    names.into_iter().for_each(|name| batch.add(params![name]));
    db.send(batch)
}

/// Locks those whose control files have been due longest, and those whose tasks have. It passes over
/// any that another process has locked.
pub(crate) fn send_due(db: &mut Db, now: Timestamp, count: u64) -> [Sent; 2] {
    ["recheck", "due"].map(|column| {
        let from = format!(
            "FROM sites WHERE {column} <= $1 ORDER BY {column} LIMIT $2 FOR UPDATE SKIP LOCKED"
        );
        let batch = Batch::select::<Lock>(&from);
        db.send(if count == 0 { batch } else { batch.with(params![now, count]) })
    })
}

pub(crate) fn receive_locks(db: &mut Db, sent: Sent) -> Result<Vec<Lock>> {
    db.receive_all(sent)
}

/// Those of these that have a row.
pub(crate) fn existing(db: &mut Db, names: &[String]) -> Result<HashSet<String>> {
    let mut batch = Batch::select::<Lock>("FROM sites WHERE site = $1");
    names.iter().for_each(|name| batch.add(params![name]));
    let sent = db.send(batch);
    Ok(receive_locks(db, sent)?.into_iter().map(|row| row.site).collect())
}

/// Locks a site's row, if it has one. Returns its version.
pub(crate) fn lock(db: &mut Db, site: &str) -> Result<Option<i64>> {
    let sent = send_locks(db, [site]);
    Ok(receive_locks(db, sent)?.pop().map(|lock| lock.version))
}

/// Makes and locks a row that must be [saved](save) in the same transaction. Returns false if
/// another has made it.
pub(crate) fn create(db: &mut Db, chain: &Chain) -> Result<bool> {
    let sql = "INSERT INTO sites (site, version, due, entries, head, schedule, state)
        VALUES ($1, 0, $2, 0, $3, '', '') ON CONFLICT DO NOTHING";
    let is_new = db.execute(sql, params![chain.site(), Timestamp::MAX, chain.head()])? == 1;
    if is_new { super::expiries::set(db, chain.site(), None, 1).map(|()| true) } else { Ok(false) }
}

pub(crate) fn load(db: &mut Db, site: &str) -> Result<Saved> {
    load_all(db, &[site]).map(|mut one| one.remove(0))
}

pub(crate) fn load_all(db: &mut Db, names: &[&str]) -> Result<Vec<Saved>> {
    let mut batch = Batch::select::<Saved>("FROM sites WHERE site = $1");
    names.iter().for_each(|name| batch.add(params![name]));
    let sent = db.send(batch);
    let found = db.receive_each(sent)?.into_iter().zip(names);
    found
        .map(|(row, name)| row.ok_or_else(|| Error::damaged(format!("the site {name} is missing"))))
        .collect()
}

pub(crate) fn save(
    db: &mut Db,
    version: i64,
    chain: &Chain,
    [schedule, state]: [&str; 2],
    queued: &Queued,
    Marks { due, recheck, has_stops }: Marks,
) -> Result<()> {
    let sql = "UPDATE sites SET version = $2, due = $3, entries = $4, head = $5, schedule = $6,
        state = $7, recheck = $8, queued = $9, has_stops = $10, is_signed = 0 WHERE site = $1";
    let recheck = Some(recheck).filter(|due| *due < Timestamp::MAX);
    let queued = (!queued.is_empty()).then(|| json(queued)).transpose()?;
    let (site, entries, head) = (chain.site(), chain.entries(), chain.head());
    let values =
        params![site, version, due, entries, head, schedule, state, recheck, queued, has_stops];
    db.defer(Write::Update("sites", site.as_bytes()), sql, values)
}

pub(crate) fn schedule(db: &mut Db, site: &str) -> Result<Option<String>> {
    db.value("SELECT schedule FROM sites WHERE site = $1", params![site])
}

/// The next of those, in the order of their names, that had a host paused or at rest when they were
/// last written.
pub(crate) fn with_stops(db: &mut Db, after: &str, count: u64) -> Result<Vec<Named>> {
    db.rows(
        "FROM sites WHERE has_stops = 1 AND site > $1 ORDER BY site LIMIT $2",
        params![after, count],
    )
}

/// The saved state of one site or of all, if it may have a paused host.
pub(crate) fn with_pauses(db: &mut Db, site: Option<&str>) -> Result<Vec<String>> {
    let chosen = super::site_or_all(site);
    // The key comes right after the format, so the rest of a large state is not searched.
    let sql = format!(
        r#"SELECT state FROM sites WHERE has_stops = 1 AND {chosen}
            AND SUBSTR(state, 1, 32) LIKE '%"pauses":%' ORDER BY site"#
    );
    db.column(&sql, params![site])
}

/// The next of those with queued URLs, in the order of their due times and names.
pub(crate) fn waiting(db: &mut Db, after: (Timestamp, &str), count: u64) -> Result<Vec<Waiting>> {
    let from = "FROM sites WHERE queued IS NOT NULL AND (due, site) > ($1, $2)
        ORDER BY due, site LIMIT $3";
    db.rows(from, params![after.0, after.1, count])
}

pub(crate) fn names(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT site FROM sites ORDER BY site", &[])
}

pub(crate) fn send_outlook(db: &mut Db) -> Sent {
    let sql = "SELECT (SELECT MIN(due) FROM sites),
        (SELECT MIN(recheck) FROM sites WHERE recheck IS NOT NULL),
        (SELECT MIN(site) FROM inbox) IS NOT NULL";
    db.send(Batch::new(sql).with(&[]))
}

pub(crate) fn receive_outlook(db: &mut Db, sent: Sent) -> Result<Outlook> {
    db.receive_all(sent)?.pop().ok_or_else(|| Error::store("the database gave no row"))
}

pub(crate) fn outlook(db: &mut Db) -> Result<Outlook> {
    let sent = send_outlook(db);
    receive_outlook(db, sent)
}

/// The first due time but for the redirects that go before all else, and so have none.
pub(crate) fn first_dated_due(db: &mut Db) -> Result<Timestamp> {
    let sql = "SELECT MIN(due) FROM sites WHERE due > $1";
    Ok(db.value(sql, params![Timestamp::MIN])?.unwrap_or(Timestamp::MAX))
}

/// The site whose control files have been due longest.
pub(crate) fn to_recheck(db: &mut Db, now: Timestamp) -> Result<Option<String>> {
    db.value("SELECT site FROM sites WHERE recheck <= $1 ORDER BY recheck LIMIT 1", params![now])
}

pub(crate) fn extent(db: &mut Db, site: &str) -> Result<Option<Extent>> {
    Ok(db.rows("FROM sites WHERE site = $1", params![site])?.pop())
}
