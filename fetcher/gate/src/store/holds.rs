//! The table `holds`.

use knigge_policy::Timestamp;
use knigge_policy::erasure::Hold;

use super::{Db, params, row};
use crate::error::Result;

row! {
    struct Stored { host: String, site: String, since: Timestamp }
}

/// In the order of their hostnames.
pub(crate) fn all(db: &mut Db) -> Result<Vec<Hold>> {
    let rows = db.rows::<Stored>("FROM holds ORDER BY host", &[])?;
    Ok(rows.iter().map(|row| Hold::new(&row.host, &row.site, row.since)).collect())
}

/// A host that is under a hold stays under its first.
pub(crate) fn add(db: &mut Db, hold: &Hold) -> Result<()> {
    let sql = "INSERT INTO holds (site, host, since) SELECT $1, $2, $3
        WHERE NOT EXISTS (SELECT 1 FROM holds WHERE host = $2)";
    db.execute(sql, params![hold.site, hold.hostname, hold.since]).map(drop)
}

pub(crate) fn delete(db: &mut Db, hostname: &str) -> Result<()> {
    db.execute("DELETE FROM holds WHERE host = $1", params![hostname]).map(drop)
}
