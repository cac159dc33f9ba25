//! The table `sealed`: how long each chain was at the last checkpoint, and its place among the heads.

use knigge_policy::log::{Chain, Digest};

use super::{Batch, Db, Write, params, row};
use crate::error::Result;

/// The hash of the last signed entry.
const HASH: &str = "COALESCE((SELECT hash FROM log
    WHERE log.site = sealed.site AND seq = sealed.entries), sealed.head)";

/// A chain that has been written since it was last [marked](mark).
pub(crate) struct Written {
    pub chain: Chain,
    /// How many of its entries are signed.
    pub signed: u64,
    /// Its place and its signed head, unless it is new or those are missing.
    pub earlier: Option<(u64, Chain)>,
}

/// In the order of the heads. Under the first format that was the order of their names.
pub(crate) fn chains(db: &mut Db) -> Result<Vec<Chain>> {
    let mut chains = heads(db, "", &[])?;
    chains.sort_unstable_by(|a, b| (a.0, a.1.site()).cmp(&(b.0, b.1.site())));
    Ok(chains.into_iter().map(|(_, chain)| chain).collect())
}

/// Those that have grown since the checkpoint with this number.
pub(crate) fn grown_since(db: &mut Db, number: u64) -> Result<Vec<Chain>> {
    Ok(heads(db, "WHERE number > $1", params![number])?.into_iter().map(|it| it.1).collect())
}

fn heads(
    db: &mut Db,
    chosen: &str,
    params: &[super::Value<'_>],
) -> Result<Vec<(Option<u64>, Chain)>> {
    row! {
        struct Head { site: String, place: Option<u64>, entries: u64, hash: Option<Digest> }
    }
    let sql = format!("SELECT site, place, entries, {HASH} FROM sealed {chosen}");
    let chain = |it: Head| Some((it.place, Chain::resume(&it.site, it.entries, it.hash?)));
    Ok(db.returning(&sql, params)?.into_iter().filter_map(chain).collect())
}

/// In the order of their names.
pub(crate) fn written(db: &mut Db) -> Result<Vec<Written>> {
    row! {
        struct Head { site: String, entries: u64, head: Digest }
    }
    row! {
        struct Signed { place: Option<u64>, entries: u64, hash: Option<Digest> }
    }
    let mut heads = db.rows::<Head>("FROM sites WHERE is_signed = 0", &[])?;
    heads.sort_unstable_by(|a, b| a.site.cmp(&b.site));
    let mut batch =
        Batch::new(format!("SELECT place, entries, {HASH} FROM sealed WHERE site = $1"));
    heads.iter().for_each(|head| batch.add(params![head.site]));
    let sent = db.send(batch);
    let written = |(now, then): (Head, Option<Signed>)| Written {
        chain: Chain::resume(&now.site, now.entries, now.head),
        signed: then.as_ref().map_or(0, |it| it.entries),
        earlier: then
            .and_then(|it| Some((it.place?, Chain::resume(&now.site, it.entries, it.hash?)))),
    };
    Ok(heads.into_iter().zip(db.receive_each(sent)?).map(written).collect())
}

/// Notes how long a chain is in the checkpoint with this number.
pub(crate) fn set(db: &mut Db, site: &str, entries: u64, place: u64, number: u64) -> Result<()> {
    let sql = "INSERT INTO sealed (site, entries, place, number) VALUES ($1, $2, $3, $4)
        ON CONFLICT (site) DO UPDATE
        SET entries = excluded.entries, place = excluded.place, number = excluded.number";
    db.defer(Write::To("sealed", site.as_bytes()), sql, params![site, entries, place, number])
}

/// Spares the next checkpoint a look at these chains, which are signed so far. It waits for no lock,
/// and passes over one that has grown.
pub(crate) fn mark(db: &mut Db, chains: &[Written]) -> Result<()> {
    row! {
        struct Free { site: String }
    }
    let from = "FROM sites WHERE site = $1 AND entries = $2 FOR UPDATE SKIP LOCKED";
    let mut batch = Batch::select::<Free>(from);
    chains.iter().for_each(|it| batch.add(params![it.chain.site(), it.chain.entries()]));
    let sent = db.send(batch);
    db.receive_all(sent)?.into_iter().try_for_each(|Free { site }| {
        let sql = "UPDATE sites SET is_signed = 1 WHERE site = $1";
        db.defer(Write::Update("sites", site.as_bytes()), sql, params![site])
    })
}

/// Comes before the entries through this one are deleted.
pub(crate) fn remember_head(db: &mut Db, site: &str, through: u64) -> Result<()> {
    let sql = format!("UPDATE sealed SET head = {HASH} WHERE site = $1 AND entries <= $2");
    db.execute(&sql, params![site, through]).map(drop)
}
