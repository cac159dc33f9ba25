//! The table `log`: the entries of each site's chain. An erased one keeps only `seq`, `at`,
//! `commitment` and `hash`.
//!
//! A record's JSON is `packed`, followed by the text in `authors` that its `author` names. In rows of
//! the first format it is `payload`, beside its `profile`.

mod packing;

use std::collections::BTreeMap;

use knigge_policy::log::{Digest, Link, Record};
use knigge_policy::{Task, Timestamp};
use packing::Beside;

use super::{Db, Write, json, params, row};
use crate::error::{Error, Result};

/// Starts a record's last field, which names the program and its profile, and nothing of a site.
const AUTHOR: &str = r#","by":{"#;

/// The rows of one site, with the columns of [`Stored`].
const OF_SITE: &str =
    "FROM (SELECT log.*, (SELECT text FROM authors WHERE id = author) AS author_text
    FROM log) log WHERE site = $1";

row! {
    struct Stored {
        seq: u64,
        at: Timestamp,
        commitment: Digest,
        hash: Digest,
        erased_with: Option<String>,
        salt: Option<[u8; 16]>,
        payload: Option<String>,
        packed: Option<Vec<u8>>,
        author_text: Option<String>,
    }
}

impl Stored {
    /// The record's JSON, unless it is erased. One that cannot be unpacked is empty, so that it is
    /// exported, fails its commitment and is named by the audit.
    fn take_payload(&mut self) -> Option<String> {
        let Some(packed) = &self.packed else { return self.payload.take() };
        let beside = Beside { at: self.at, host: self.erased_with.as_deref().unwrap_or_default() };
        let parts = packing::unpack(packed, beside).zip(self.author_text.as_ref());
        Some(parts.map_or_else(|| "{}".into(), |(text, author)| text + author))
    }

    fn link(mut self) -> Link {
        let payload = self.take_payload();
        Link::new(self.seq, self.commitment, self.hash, self.salt.zip(payload))
    }
}

row! {
    struct Head { seq: u64, hash: Digest }
}

row! {
    /// `erased_with` is as [`Record::erased_with`] gives it.
    pub(crate) struct Erasable { seq: u64, erased_with: String }
}

/// `record` is what the link holds, unless it is erased. `known_author` is one that the store is known to
/// have, and becomes the record's.
pub(crate) fn add(
    db: &mut Db,
    site: &str,
    (link, at): (&Link, Timestamp),
    record: Option<&Record>,
    known_author: &mut Option<i64>,
) -> Result<()> {
    let sql = "INSERT INTO log
        (site, seq, at, commitment, hash, erased_with, profile, file, salt, payload, packed, author)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
    let (erased_with, mut profile) =
        (record.and_then(Record::erased_with), record.map(Record::profile));
    let (file, (salt, mut payload)) =
        (record.and_then(Record::file_digest), link.content().unzip());
    let beside = Beside { at, host: erased_with.unwrap_or_default() };
    let (mut packed, mut author) = (None, None);
    if let Some((body, text)) = payload.and_then(|it| Some(it.split_at(it.rfind(AUTHOR)?)))
        && let Some(bytes) = packing::pack(body, beside)
    {
        let digest = Digest::of(text.as_bytes());
        let id = i64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]));
        if known_author.replace(id) != Some(id) {
            let sql = "INSERT INTO authors (id, profile, text) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            db.defer(Write::Alone, sql, params![id, profile, text])?;
        }
        (packed, author, payload, profile) = (Some(bytes), Some(id), None, None);
    }
    let (seq, commitment, hash) = (link.seq(), link.commitment(), link.hash());
    let values = params![
        site,
        seq,
        at,
        commitment,
        hash,
        erased_with,
        profile,
        file,
        salt,
        payload,
        packed,
        author
    ];
    db.defer(Write::Alone, sql, values)
}

/// In order, up to the entry with this number.
pub(crate) fn each(
    db: &mut Db,
    site: &str,
    last: u64,
    mut visit: impl FnMut(Link) -> Result<()>,
) -> Result<()> {
    let from = format!("{OF_SITE} AND seq <= $2 ORDER BY seq");
    db.each(&from, params![site, last], |row: Stored| visit(row.link()))
}

/// Each that is not erased, in order, with its number.
pub(crate) fn each_record(
    db: &mut Db,
    site: &str,
    mut visit: impl FnMut(u64, &Record),
) -> Result<()> {
    each(db, site, u64::MAX, |link| {
        let Some((_, payload)) = link.content() else { return Ok(()) };
        let damaged = |_| Error::damaged(format!("entry {} of {site} cannot be read", link.seq()));
        serde_json::from_str(payload).map(|it| visit(link.seq(), &it)).map_err(damaged)
    })
}

/// The next entries after this one, each with its time.
pub(crate) fn after(
    db: &mut Db,
    site: &str,
    seq: u64,
    count: u64,
) -> Result<Vec<(Timestamp, Link)>> {
    let from = format!("{OF_SITE} AND seq > $2 ORDER BY seq LIMIT $3");
    let rows = db.rows::<Stored>(&from, params![site, seq, count])?;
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
    let (url, mut payloads) = (json(task.url())?, Vec::new());
    let from =
        format!("{OF_SITE} AND seq BETWEEN $2 AND $3 AND erased_with = $4 ORDER BY seq DESC");
    db.each(&from, params![site, first, last, task.hostname()], |mut row: Stored| {
        payloads.extend(row.take_payload().filter(|it| it.contains(&url)));
        Ok(())
    })?;
    Ok(payloads)
}

/// Drops the payloads from one entry to another.
pub(crate) fn erase(db: &mut Db, site: &str, (first, last): (u64, u64)) -> Result<()> {
    let sql = "UPDATE log
        SET erased_with = NULL, profile = NULL, file = NULL, salt = NULL, payload = NULL,
            packed = NULL, author = NULL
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
    let sql = "SELECT DISTINCT COALESCE(profile, (SELECT profile FROM authors WHERE id = author))
        FROM (SELECT DISTINCT profile, author FROM log WHERE site = $1 AND seq <= $2) named
        WHERE profile IS NOT NULL OR author IS NOT NULL ORDER BY 1";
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
