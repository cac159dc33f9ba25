//! The table `host_keys`: the key of each host's pages, encrypted under the master key.

use super::{Batch, Db, Sent, Write, params, row};
use crate::error::Result;

pub(crate) fn get(db: &mut Db, site: &str, hostname: &str) -> Result<Option<Vec<u8>>> {
    db.value("SELECT wrapped FROM host_keys WHERE site = $1 AND host = $2", params![site, hostname])
}

row! {
    pub(crate) struct Key { site: String, host: String, wrapped: Vec<u8> }
}

/// Asks for the keys of hosts, each named after its site.
pub(crate) fn send<'a>(db: &mut Db, hosts: impl Iterator<Item = (&'a str, &'a str)>) -> Sent {
    let mut batch = Batch::select::<Key>("FROM host_keys WHERE site = $1 AND host = $2");
    hosts.for_each(|(site, hostname)| batch.add(params![site, hostname]));
    db.send(batch)
}

pub(crate) fn receive(db: &mut Db, sent: Sent) -> Result<Vec<Key>> {
    db.receive_all(sent)
}

pub(crate) fn add(db: &mut Db, site: &str, hostname: &str, wrapped: &[u8]) -> Result<()> {
    let sql = "INSERT INTO host_keys (site, host, wrapped) VALUES ($1, $2, $3)";
    db.defer(Write::Alone, sql, params![site, hostname, wrapped])
}

pub(crate) fn delete(db: &mut Db, site: &str, hostname: &str) -> Result<()> {
    db.execute("DELETE FROM host_keys WHERE site = $1 AND host = $2", params![site, hostname])
        .map(drop)
}

/// The sites that may have pages, in order.
pub(crate) fn sites(db: &mut Db) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT site FROM host_keys ORDER BY site", &[])
}
