//! The table `inbox`: tasks that a step on one site found for another. Adding one never waits for a
//! lock.

use knigge_policy::{Task, Timestamp};

use super::{Batch, Db, Write, params, row};
use crate::error::Result;

row! {
    struct Letter { task: Task, place: Timestamp }
}

row! {
    pub(crate) struct Addressee { site: String, host: String }
}

pub(crate) fn add(db: &mut Db, site: &str, task: &Task, place: Timestamp) -> Result<()> {
    let sql = "INSERT INTO inbox (site, host, place, task) VALUES ($1, $2, $3, $4)";
    db.defer(Write::Alone, sql, params![site, task.hostname(), place, task.save()])
}

/// Some of the sites that have mail.
pub(crate) fn sites(db: &mut Db, count: u64) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT site FROM inbox LIMIT $1", params![count])
}

pub(crate) fn read(db: &mut Db, site: &str) -> Result<Vec<Task>> {
    db.column("SELECT task FROM inbox WHERE site = $1", params![site])
}

/// Deletes a site's tasks, and returns them in the order in which they were found.
pub(crate) fn take(db: &mut Db, site: &str) -> Result<Vec<Task>> {
    take_all(db, &[site.into()]).map(|mut one| one.remove(0))
}

/// The same for each of these sites.
pub(crate) fn take_all(db: &mut Db, sites: &[String]) -> Result<Vec<Vec<Task>>> {
    let mut batch = Batch::new("DELETE FROM inbox WHERE site = $1 RETURNING task, place");
    sites.iter().for_each(|site| batch.add(params![site]));
    let sent = db.send(batch);
    let in_order = |mut letters: Vec<Letter>| {
        letters.sort_by_key(|letter| letter.place);
        letters.into_iter().map(|letter| letter.task).collect()
    };
    Ok(db.receive(sent)?.into_iter().map(in_order).collect())
}

/// Of one site or of all.
pub(crate) fn addressees(db: &mut Db, site: Option<&str>) -> Result<Vec<Addressee>> {
    db.rows(
        &format!("FROM inbox WHERE {} GROUP BY site, host", super::site_or_all(site)),
        params![site],
    )
}

pub(crate) fn delete(db: &mut Db, addressee: &Addressee) -> Result<()> {
    db.execute(
        "DELETE FROM inbox WHERE site = $1 AND host = $2",
        params![addressee.site, addressee.host],
    )
    .map(drop)
}
