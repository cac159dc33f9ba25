//! The tables `stamps` and `anchors`: outside timestamps, and what their checkpoints covered.

use std::collections::HashMap;

use knigge_policy::Timestamp;
use knigge_policy::log::{Anchor, Chain, Checkpoint, Digest, Stamp};

use super::{Db, Json, params, row};
use crate::error::{Error, Result};

row! {
    struct Token { checkpoint: Json<Checkpoint>, token: Vec<u8> }
}

row! {
    struct Head { site: String, number: u64, entries: u64, hash: Digest }
}

impl Head {
    fn anchor(self) -> Anchor {
        Anchor::new(self.number, Chain::resume(&self.site, self.entries, self.hash))
    }
}

pub(crate) fn add(db: &mut Db, stamp: &Stamp) -> Result<()> {
    let sql = "INSERT INTO stamps (number, at, token) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    let checkpoint = stamp.checkpoint();
    db.execute(sql, params![checkpoint.number(), checkpoint.at(), stamp.token()]).map(drop)
}

/// When the last stamped checkpoint was signed.
pub(crate) fn last_signed(db: &mut Db) -> Result<Option<Timestamp>> {
    db.value("SELECT at FROM stamps ORDER BY number DESC LIMIT 1", &[])
}

/// Oldest first, up to that of the checkpoint with this number.
pub(crate) fn each(
    db: &mut Db,
    last: u64,
    mut visit: impl FnMut(Stamp) -> Result<()>,
) -> Result<()> {
    let from = "FROM stamps JOIN checkpoints USING (number) WHERE number <= $1 ORDER BY number";
    db.each(from, params![last], |row: Token| {
        visit(Stamp::new(&row.checkpoint.0, row.token).map_err(Error::damaged)?)
    })
}

pub(crate) fn add_anchor(db: &mut Db, number: u64, chain: &Chain) -> Result<()> {
    let sql = "INSERT INTO anchors (site, number, entries, hash) VALUES ($1, $2, $3, $4)
        ON CONFLICT DO NOTHING";
    db.execute(sql, params![chain.site(), number, chain.entries(), chain.head()]).map(drop)
}

/// How long each chain was at the last stamp up to the checkpoint with this number.
pub(crate) fn lengths(db: &mut Db, last: u64) -> Result<HashMap<String, u64>> {
    row! {
        struct Length { site: String, entries: u64 }
    }
    let sql = "SELECT site, MAX(entries) FROM anchors WHERE number <= $1 GROUP BY site";
    let rows = db.returning::<Length>(sql, params![last])?;
    Ok(rows.into_iter().map(|row| (row.site, row.entries)).collect())
}

/// The anchors of one chain up to the checkpoint with this number, oldest first.
pub(crate) fn anchors_of(db: &mut Db, site: &str, last: u64) -> Result<Vec<Anchor>> {
    let from = "FROM anchors WHERE site = $1 AND number <= $2 ORDER BY number";
    Ok(db.rows(from, params![site, last])?.into_iter().map(Head::anchor).collect())
}

/// The anchors of all chains after one checkpoint and up to another, oldest first.
pub(crate) fn anchors_between(db: &mut Db, after: u64, last: u64) -> Result<Vec<Anchor>> {
    let from = "FROM anchors WHERE number > $1 AND number <= $2 ORDER BY number";
    Ok(db.rows(from, params![after, last])?.into_iter().map(Head::anchor).collect())
}

/// Deletes the stamps before the checkpoint with this number, and their anchors that no later stamp
/// needs.
pub(crate) fn delete_before(db: &mut Db, number: u64) -> Result<()> {
    db.execute("DELETE FROM stamps WHERE number < $1", params![number])?;
    let sql = "DELETE FROM anchors WHERE number < $1 AND EXISTS (SELECT 1 FROM anchors later
        WHERE later.site = anchors.site AND later.number > anchors.number AND later.number < $1)";
    db.execute(sql, params![number]).map(drop)
}
