//! The table `orders`: each erasure or restriction of single pages, and how far it has come.

use knigge_policy::erasure::Order;

use super::{Db, params, row};
use crate::error::Result;

row! {
    pub(crate) struct Row { site: String, saved: Order }
}

pub(crate) fn save(db: &mut Db, site: &str, order: &Order) -> Result<()> {
    let sql = "INSERT INTO orders (site, id, is_finished, saved) VALUES ($1, $2, $3, $4)
        ON CONFLICT (site, id) DO UPDATE
        SET is_finished = excluded.is_finished, saved = excluded.saved";
    db.execute(sql, params![site, order.id(), order.is_finished(), order.save()]).map(drop)
}

pub(crate) fn get(db: &mut Db, site: &str, id: &str) -> Result<Option<Order>> {
    db.value("SELECT saved FROM orders WHERE site = $1 AND id = $2", params![site, id])
}

/// Of one site or of all.
pub(crate) fn all(db: &mut Db, site: Option<&str>) -> Result<Vec<Row>> {
    db.rows(&format!("FROM orders WHERE {} ORDER BY site", super::site_or_all(site)), params![site])
}

/// The erasures that are under way, and the restrictions that stand, by site.
pub(crate) fn unfinished(db: &mut Db) -> Result<Vec<Row>> {
    db.rows("FROM orders WHERE is_finished = 0 ORDER BY site", &[])
}
