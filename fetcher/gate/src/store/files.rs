//! The table `files`: each control file of a site, once.

use std::collections::HashMap;

use knigge_policy::Site;
use knigge_policy::log::Digest;

use super::{Batch, Db, Write, params, row};
use crate::error::Result;

pub(crate) fn add(db: &mut Db, site: &str, digest: Digest, bytes: &[u8]) -> Result<()> {
    let sql = "INSERT INTO files (site, digest, bytes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    db.defer(Write::Alone, sql, params![site, digest, bytes])
}

/// Gives sites as they were saved their control files. Returns each with the size of its largest.
pub(crate) fn restore(db: &mut Db, states: &[&str]) -> Result<Vec<(Site, usize)>> {
    row! {
        struct File { digest: Digest, bytes: Vec<u8> }
    }
    let bare = states.iter().map(|state| Ok(Site::load_bare(state)?));
    let bare = bare.collect::<Result<Vec<_>>>()?;
    let mut batch = Batch::select::<File>("FROM files WHERE site = $1 AND digest = $2");
    for (site, digests) in &bare {
        digests.iter().for_each(|digest| batch.add(params![site.name(), digest]));
    }
    let sent = db.send(batch);
    let mut found = db.receive_each::<File>(sent)?.into_iter();
    let complete = |(site, digests): (Site, Vec<Digest>)| {
        let files = found.by_ref().take(digests.len()).flatten();
        let mut files = HashMap::<_, _>::from_iter(files.map(|file| (file.digest, file.bytes)));
        let largest = files.values().map(Vec::len).max().unwrap_or(0);
        Ok((site.with_files(|digest| files.remove(&digest))?, largest))
    };
    bare.into_iter().map(complete).collect()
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
