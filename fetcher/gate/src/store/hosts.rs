//! The table `hosts`: which sites hold rows or entries of a hostname, whatever the suffix list says
//! today.

use super::{Db, Write, params, row};
use crate::error::Result;

/// A hostname, and a site that knows it.
#[derive(Debug)]
pub(crate) struct Known {
    pub hostname: String,
    pub site: String,
}

row! {
    struct Stored { reversed: String, site: String }
}

impl Stored {
    fn known(self) -> Known {
        Known {
            hostname: Vec::from_iter(self.reversed.rsplit('.').skip(1)).join("."),
            site: self.site,
        }
    }
}

/// `www.example.com` as `com.example.www.`.
pub(super) fn reversed(hostname: &str) -> String {
    hostname.rsplit('.').flat_map(|label| [label, "."]).collect()
}

pub(crate) fn add(db: &mut Db, hostname: &str, site: &str) -> Result<()> {
    let sql = "INSERT INTO hosts (reversed, site) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    db.defer(Write::Alone, sql, params![reversed(hostname), site])
}

pub(crate) fn remove(db: &mut Db, known: &Known) -> Result<()> {
    let sql = "DELETE FROM hosts WHERE reversed = $1 AND site = $2";
    db.execute(sql, params![reversed(&known.hostname), known.site]).map(drop)
}

/// A hostname, and with `subdomains` those under it too.
pub(crate) fn find(db: &mut Db, hostname: &str, subdomains: bool) -> Result<Vec<Known>> {
    let first = reversed(hostname);
    // No character of a hostname sorts after the tilde.
    let last = format!("{first}{}", if subdomains { "~" } else { "" });
    let rows =
        db.rows::<Stored>("FROM hosts WHERE reversed BETWEEN $1 AND $2", params![first, last])?;
    Ok(rows.into_iter().map(Stored::known).collect())
}

pub(crate) fn each(db: &mut Db, mut visit: impl FnMut(Known)) -> Result<()> {
    db.each("FROM hosts", &[], |row: Stored| {
        visit(row.known());
        Ok(())
    })
}
