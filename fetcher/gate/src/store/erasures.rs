//! The table `erasures`: each opt-out in each site, and how far it has come.

use knigge_policy::erasure::Erasure;
use knigge_policy::host;

use super::{Db, Value, params};
use crate::error::Result;

pub(crate) fn save(db: &mut Db, erasure: &Erasure) -> Result<()> {
    let sql = "INSERT INTO erasures (host, subdomains, site, number, is_finished, erasure)
        VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (host, subdomains, site, number) DO UPDATE
        SET is_finished = excluded.is_finished, erasure = excluded.erasure";
    let (hostname, subdomains) = (erasure.opt_out().hostname(), erasure.opt_out().subdomains());
    let (site, number, is_finished) = (erasure.site(), erasure.number(), erasure.is_finished());
    db.execute(sql, params![hostname, subdomains, site, number, is_finished, erasure.save()])
        .map(drop)
}

/// The stored state of the same opt-out in the same site.
pub(crate) fn get(db: &mut Db, like: &Erasure) -> Result<Option<Erasure>> {
    let sql = "SELECT erasure FROM erasures
        WHERE host = $1 AND subdomains = $2 AND site = $3 AND number = $4";
    let (hostname, subdomains) = (like.opt_out().hostname(), like.opt_out().subdomains());
    db.value(sql, params![hostname, subdomains, like.site(), like.number()])
}

pub(crate) fn all(db: &mut Db) -> Result<Vec<Erasure>> {
    db.column("SELECT erasure FROM erasures", &[])
}

pub(crate) fn unfinished(db: &mut Db) -> Result<Vec<Erasure>> {
    db.column("SELECT erasure FROM erasures WHERE is_finished = 0", &[])
}

/// Those of a hostname, and of the names that it lies under.
pub(crate) fn above(db: &mut Db, hostname: &str) -> Result<Vec<Erasure>> {
    let names: Vec<Value<'_>> =
        [hostname].into_iter().chain(host::parents(hostname)).map(Value::Text).collect();
    db.column(
        &format!("SELECT erasure FROM erasures WHERE host IN ({})", super::places(1..=names.len())),
        &names,
    )
}
