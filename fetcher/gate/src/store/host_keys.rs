//! The table `host_keys`: the key of each host's pages, encrypted under the master key.

use super::{Db, params};
use crate::error::Result;

pub(crate) fn get(db: &mut Db, site: &str, hostname: &str) -> Result<Option<Vec<u8>>> {
    db.value("SELECT wrapped FROM host_keys WHERE site = $1 AND host = $2", params![site, hostname])
}

pub(crate) fn add(db: &mut Db, site: &str, hostname: &str, wrapped: &[u8]) -> Result<()> {
    let sql = "INSERT INTO host_keys (site, host, wrapped) VALUES ($1, $2, $3)";
    db.execute(sql, params![site, hostname, wrapped]).map(drop)
}

pub(crate) fn delete(db: &mut Db, site: &str, hostname: &str) -> Result<()> {
    db.execute("DELETE FROM host_keys WHERE site = $1 AND host = $2", params![site, hostname])
        .map(drop)
}

/// The sites that may have pages, in order.
pub(crate) fn sites(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT site FROM host_keys ORDER BY site", &[])
}
