//! The table `checkpoints`.

use knigge_policy::log::Checkpoint;

use super::{Db, Json, json, params};
use crate::error::Result;

pub(crate) fn add(db: &mut Db, checkpoint: &Checkpoint) -> Result<()> {
    let sql = "INSERT INTO checkpoints (number, checkpoint) VALUES ($1, $2)";
    db.execute(sql, params![checkpoint.number(), json(checkpoint)?]).map(drop)
}

pub(crate) fn last(db: &mut Db) -> Result<Option<Checkpoint>> {
    at_end(db, "DESC")
}

pub(crate) fn first(db: &mut Db) -> Result<Option<Checkpoint>> {
    at_end(db, "ASC")
}

fn at_end(db: &mut Db, direction: &str) -> Result<Option<Checkpoint>> {
    let sql = format!("SELECT checkpoint FROM checkpoints ORDER BY number {direction} LIMIT 1");
    Ok(db.value::<Json<Checkpoint>>(&sql, &[])?.map(|checkpoint| checkpoint.0))
}

/// Their stamps go with them.
pub(crate) fn delete_before(db: &mut Db, number: u64) -> Result<()> {
    super::stamps::delete_before(db, number)?;
    db.execute("DELETE FROM checkpoints WHERE number < $1", params![number]).map(drop)
}

/// Oldest first, up to the one with this number.
pub(crate) fn each(
    db: &mut Db,
    last: u64,
    mut visit: impl FnMut(Checkpoint) -> Result<()>,
) -> Result<()> {
    let sql = "SELECT checkpoint FROM checkpoints WHERE number <= $1 ORDER BY number";
    db.each_value(sql, params![last], |Json(checkpoint)| visit(checkpoint))
}
