//! The table `log`: the entries of each site's chain. An erased one keeps only `seq`, `at`,
//! `commitment` and `hash`.

use std::collections::BTreeMap;

use knigge_policy::log::{Digest, Link, Record};
use knigge_policy::{Task, Timestamp};

use super::{Db, json, params, row};
use crate::error::{Error, Result};

row! {
    struct Stored { seq: u64, at: Timestamp, commitment: Digest, hash: Digest, salt: Option<[u8; 16]>, payload: Option<String> }
}

impl Stored {
    fn link(self) -> Link {
        Link::new(self.seq, self.commitment, self.hash, self.salt.zip(self.payload))
    }
}

row! {
    struct Head { seq: u64, hash: Digest }
}

row! {
    /// `erased_with` is as [`Record::erased_with`] gives it.
    pub(crate) struct Erasable { seq: u64, erased_with: String }
}

/// `record` is what the link holds, unless it is erased.
pub(crate) fn add(
    db: &mut Db,
    site: &str,
    link: &Link,
    at: Timestamp,
    record: Option<&Record>,
) -> Result<()> {
    let sql = "INSERT INTO log
        (site, seq, at, commitment, hash, erased_with, profile, file, salt, payload)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
    let (erased_with, profile) =
        (record.and_then(Record::erased_with), record.map(Record::profile));
    let (file, (salt, payload)) = (record.and_then(Record::file_digest), link.content().unzip());
    let (seq, commitment, hash) = (link.seq(), link.commitment(), link.hash());
    db.execute(
        sql,
        params![site, seq, at, commitment, hash, erased_with, profile, file, salt, payload],
    )
    .map(drop)
}

/// In order, up to the entry with this number.
pub(crate) fn each(
    db: &mut Db,
    site: &str,
    last: u64,
    mut visit: impl FnMut(Link) -> Result<()>,
) -> Result<()> {
    let from = "FROM log WHERE site = $1 AND seq <= $2 ORDER BY seq";
    db.each(from, params![site, last], |row: Stored| visit(row.link()))
}

/// Each that is not erased, in order, with its number.
pub(crate) fn each_record(
    db: &mut Db,
    site: &str,
    mut visit: impl FnMut(u64, &Record),
) -> Result<()> {
    db.each("FROM log WHERE site = $1 ORDER BY seq", params![site], |row: Stored| {
        let Some(payload) = row.payload else { return Ok(()) };
        serde_json::from_str(&payload).map(|record| visit(row.seq, &record)).map_err(Error::damaged)
    })
}

/// The next entries after this one, each with its time.
pub(crate) fn after(
    db: &mut Db,
    site: &str,
    seq: u64,
    count: u64,
) -> Result<Vec<(Timestamp, Link)>> {
    let from = "FROM log WHERE site = $1 AND seq > $2 ORDER BY seq LIMIT $3";
    let rows = db.rows::<Stored>(from, params![site, seq, count])?;
    Ok(rows.into_iter().map(|row| (row.at, row.link())).collect())
}

/// Deletes the rows from one entry to another, and returns how many there were.
pub(crate) fn delete(db: &mut Db, site: &str, (first, last): (u64, u64)) -> Result<u64> {
    let sql = "DELETE FROM log WHERE site = $1 AND seq BETWEEN $2 AND $3";
    db.execute(sql, params![site, first, last])
}

/// In order.
pub(crate) fn each_erasable(
    db: &mut Db,
    site: &str,
    visit: impl FnMut(Erasable) -> Result<()>,
) -> Result<()> {
    db.each(
        "FROM log WHERE site = $1 AND erased_with IS NOT NULL ORDER BY seq",
        params![site],
        visit,
    )
}

/// The payloads that may be about a task, from one entry to another, the latest first.
pub(crate) fn about(
    db: &mut Db,
    site: &str,
    task: &Task,
    (first, last): (u64, u64),
) -> Result<Vec<String>> {
    let url = json(task.url())?.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    let sql = "SELECT payload FROM log WHERE site = $1 AND seq BETWEEN $2 AND $3
        AND erased_with = $4 AND payload LIKE $5 ESCAPE '!' ORDER BY seq DESC";
    db.column(sql, params![site, first, last, task.hostname(), format!("%{url}%")])
}

/// Drops the payloads from one entry to another.
pub(crate) fn erase(db: &mut Db, site: &str, (first, last): (u64, u64)) -> Result<()> {
    let sql = "UPDATE log
        SET erased_with = NULL, profile = NULL, file = NULL, salt = NULL, payload = NULL
        WHERE site = $1 AND seq BETWEEN $2 AND $3";
    db.execute(sql, params![site, first, last]).map(drop)
}

/// The head of the chain after each entry, by its number.
pub(crate) fn hashes(db: &mut Db, site: &str) -> Result<BTreeMap<u64, Digest>> {
    let heads = db.rows::<Head>("FROM log WHERE site = $1", params![site])?;
    Ok(heads.into_iter().map(|head| (head.seq, head.hash)).collect())
}

/// The profiles that the entries up to this one name.
pub(crate) fn profiles(db: &mut Db, site: &str, last: u64) -> Result<Vec<Digest>> {
    let sql = "SELECT DISTINCT profile FROM log
        WHERE site = $1 AND seq <= $2 AND profile IS NOT NULL ORDER BY 1";
    db.column(sql, params![site, last])
}

pub(crate) fn has_entry(
    db: &mut Db,
    site: &str,
    since: Timestamp,
    until: Timestamp,
) -> Result<bool> {
    let sql = "SELECT seq FROM log WHERE site = $1 AND at BETWEEN $2 AND $3 LIMIT 1";
    Ok(db.value::<u64>(sql, params![site, since, until])?.is_some())
}
