//! The table `profiles`: the text of each profile that a record names.

use knigge_policy::log::Digest;

use super::{Db, params};
use crate::error::{Error, Result};

pub(crate) fn add(db: &mut Db, text: &str) -> Result<()> {
    let sql = "INSERT INTO profiles (digest, text) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    db.execute(sql, params![Digest::of(text.as_bytes()), text]).map(drop)
}

pub(crate) fn get(db: &mut Db, digest: Digest) -> Result<String> {
    let text = db.value("SELECT text FROM profiles WHERE digest = $1", params![digest])?;
    text.ok_or_else(|| Error::damaged(format!("the profile {digest} is missing")))
}
