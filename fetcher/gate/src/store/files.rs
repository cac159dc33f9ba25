//! The table `files`: each control file of a site, once.

use knigge_policy::Site;
use knigge_policy::log::Digest;

use super::{Db, params};
use crate::error::Result;

pub(crate) fn add(db: &mut Db, site: &str, digest: Digest, bytes: &[u8]) -> Result<()> {
    let sql = "INSERT INTO files (site, digest, bytes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    db.execute(sql, params![site, digest, bytes]).map(drop)
}

pub(crate) fn get(db: &mut Db, site: &str, digest: Digest) -> Result<Option<Vec<u8>>> {
    db.value("SELECT bytes FROM files WHERE site = $1 AND digest = $2", params![site, digest])
}

/// A site's saved `state` with its control files, and the size of the largest. A file that cannot
/// be read fails as the store's error, not as one that is missing.
pub(crate) fn restore(db: &mut Db, site: &str, state: &str) -> Result<(Site, usize)> {
    let (mut failure, mut largest) = (None, 0);
    let loaded = Site::load(state, |digest| {
        let bytes = get(db, site, digest).map_err(|error| failure = Some(error)).ok().flatten()?;
        largest = largest.max(bytes.len());
        Some(bytes)
    });
    failure.map_or_else(|| Ok((loaded?, largest)), Err)
}

/// Those that came with the entries up to this one.
pub(crate) fn each(
    db: &mut Db,
    site: &str,
    last: u64,
    visit: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let sql = "SELECT bytes FROM files WHERE site = $1
        AND digest IN (SELECT file FROM log WHERE site = $1 AND seq <= $2) ORDER BY digest";
    db.each_value(sql, params![site, last], visit)
}

/// Deletes those whose entries are all erased.
pub(crate) fn prune(db: &mut Db, site: &str) -> Result<()> {
    let sql = "DELETE FROM files WHERE site = $1
        AND digest NOT IN (SELECT file FROM log WHERE site = $1 AND file IS NOT NULL)";
    db.execute(sql, params![site]).map(drop)
}
