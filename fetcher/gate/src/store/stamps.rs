//! The tables `stamps` and `anchors`: outside timestamps, and what their checkpoints covered.

use knigge_policy::Timestamp;
use knigge_policy::log::{Anchor, Chain, Checkpoint, Digest, Stamp};

use super::{Db, Json, Write, params, row};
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
    db.defer(Write::Alone, sql, params![chain.site(), number, chain.entries(), chain.head()])
}

/// The number of the last stamped checkpoint, or 0.
pub(crate) fn last_number(db: &mut Db) -> Result<u64> {
    Ok(db.value("SELECT MAX(number) FROM stamps", &[])?.unwrap_or(0))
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
