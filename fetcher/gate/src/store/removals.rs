//! The table `removals`: the lines of the feed that tells a search index what to drop.

use knigge_policy::{Store, Timestamp};

use super::{Db, Write, params, row};
use crate::error::Result;

row! {
    /// `id` is that of the URL's task, or for a whole host the digest of the line. `at` is when it
    /// joined the feed.
    pub(crate) struct Row { id: Vec<u8>, keep: String, host: String, at: Timestamp, line: String }
}

/// The first notice for a URL and an amount stands.
pub(crate) fn add(db: &mut Db, site: &str, row: &Row) -> Result<()> {
    let sql = "INSERT INTO removals (site, id, keep, host, at, line)
        VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
    db.defer(
        Write::To("removals", &row.id),
        sql,
        params![site, row.id, row.keep, row.host, row.at, row.line],
    )
}

pub(crate) fn delete(db: &mut Db, site: &str, row: &Row) -> Result<()> {
    db.execute(
        "DELETE FROM removals WHERE site = $1 AND id = $2 AND keep = $3",
        params![site, row.id, row.keep],
    )
    .map(drop)
}

/// Deletes a URL's notices, and returns them.
pub(crate) fn take(db: &mut Db, site: &str, id: &[u8]) -> Result<Vec<Row>> {
    db.returning(
        "DELETE FROM removals WHERE site = $1 AND id = $2 RETURNING id, keep, host, at, line",
        params![site, id],
    )
}

/// Deletes a URL's notices to keep one of two amounts.
pub(crate) fn withdraw(
    db: &mut Db,
    site: &str,
    id: &[u8],
    [least, most]: [Store; 2],
) -> Result<()> {
    let sql = "DELETE FROM removals WHERE site = $1 AND id = $2 AND keep IN ($3, $4)";
    db.defer(Write::To("removals", id), sql, params![site, id, least.as_str(), most.as_str()])
}

/// Of one site or of all, oldest first.
pub(crate) fn each(
    db: &mut Db,
    site: Option<&str>,
    (since, until): (Timestamp, Timestamp),
    visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let from = format!(
        "FROM removals WHERE {} AND at BETWEEN $2 AND $3 ORDER BY at, line",
        super::site_or_all(site)
    );
    db.each(&from, params![site, since, until], visit)
}

/// Those of a site's period that are chosen.
pub(crate) fn choose(
    db: &mut Db,
    site: &str,
    period: (Timestamp, Timestamp),
    is_chosen: impl Fn(&Row) -> bool,
) -> Result<Vec<Row>> {
    let mut chosen = Vec::new();
    each(db, Some(site), period, |row| {
        chosen.extend(Some(row).filter(&is_chosen));
        Ok(())
    })?;
    Ok(chosen)
}
