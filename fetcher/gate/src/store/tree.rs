//! The table `tree`: blocks of hashes from the tree of the last checkpoint.

use std::collections::BTreeMap;

use knigge_policy::log::Digest;

use super::{Batch, Db, Write, params, row};
use crate::error::Result;

/// By level and number.
pub(crate) type Blocks = BTreeMap<(u64, u64), Vec<Digest>>;

/// Fills each of these that has a row.
pub(crate) fn fill(db: &mut Db, blocks: &mut Blocks) -> Result<()> {
    row! {
        struct Block { hashes: Vec<u8> }
    }
    let mut batch = Batch::select::<Block>("FROM tree WHERE level = $1 AND number = $2");
    blocks.keys().for_each(|(level, number)| batch.add(params![level, number]));
    let sent = db.send(batch);
    for (block, row) in blocks.values_mut().zip(db.receive_each::<Block>(sent)?) {
        let hashes = row.iter().flat_map(|row| row.hashes.as_chunks().0);
        block.extend(hashes.copied().map(Digest::from_bytes));
    }
    Ok(())
}

pub(crate) fn save(db: &mut Db, blocks: &Blocks) -> Result<()> {
    let sql = "INSERT INTO tree (level, number, hashes) VALUES ($1, $2, $3)
        ON CONFLICT (level, number) DO UPDATE SET hashes = excluded.hashes";
    blocks.iter().try_for_each(|((level, number), block)| {
        let hashes = Vec::from_iter(block.iter().flat_map(Digest::as_bytes).copied());
        db.defer(Write::Alone, sql, params![level, number, hashes])
    })
}

pub(crate) fn clear(db: &mut Db) -> Result<()> {
    db.execute("DELETE FROM tree", &[]).map(drop)
}
