//! From format 1 to format 2.

use knigge_policy::Timestamp;
use knigge_policy::log::Checkpoint;
use serde_json::{Value, json};

use crate::error::Result;
use crate::store::hosts::reversed;
use crate::store::{Db, Dialect, Json, Write, params, row};

/// A worker of format 1 reads the format only when it starts. Each of its steps saves a site, so
/// that is refused.
const SQLITE_FENCE: &str = "CREATE TRIGGER format_1 BEFORE UPDATE OF state ON sites
    WHEN substr(NEW.state, 1, 12) = '{\"format\":1,'
    BEGIN SELECT RAISE(ABORT, 'a later release of knigge has upgraded this state'); END";
#[cfg(feature = "postgres")]
const POSTGRES_FENCE: &str = "CREATE FUNCTION refuse_format_1() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'a later release of knigge has upgraded this state'; END $$;
    CREATE TRIGGER format_1 BEFORE UPDATE OF state ON sites FOR EACH ROW
    WHEN (substr(NEW.state, 1, 12) = '{\"format\":1,') EXECUTE FUNCTION refuse_format_1()";

row! {
    struct Host { site: String, host: String }
}

row! {
    struct Lane { site: String, host: String, lane: u64, urls: u64 }
}

row! {
    /// `content_erased` and `purged` were set after a rewrite, and `log_erased` when the rows were
    /// deleted.
    struct OptOut {
        site: String,
        host: String,
        subdomains: bool,
        optout: Json<Value>,
        pages: u64,
        content_erased: Option<Timestamp>,
        log_erased: Option<Timestamp>,
        purged: Option<Timestamp>,
    }
}

pub(super) fn run(db: &mut Db) -> Result<()> {
    // First, since it waits for the steps under way and keeps out any more: what follows must miss
    // no row.
    db.driver.define(match db.driver.dialect() {
        Dialect::Sqlite => SQLITE_FENCE,
        #[cfg(feature = "postgres")]
        Dialect::Postgres => POSTGRES_FENCE,
    })?;
    db.driver.define(include_str!("2.sql"))?;

    let known = "FROM (SELECT site, host FROM tasks
        UNION SELECT site, erased_with FROM log WHERE erased_with <> '') known";
    for Host { site, host } in db.rows(known, &[])? {
        db.execute(
            "INSERT INTO hosts (reversed, site) VALUES ($1, $2)",
            params![reversed(&host), site],
        )?;
    }

    let lanes = "FROM (SELECT site, host, lane, COUNT(*) AS urls FROM tasks WHERE phase = 'queued'
        GROUP BY site, host, lane) lanes ORDER BY site";
    for lanes in db.rows::<Lane>(lanes, &[])?.chunk_by(|a, b| a.site == b.site) {
        let mut queued = json!({});
        lanes.iter().for_each(|it| queued[&it.host][it.lane.to_string()] = it.urls.into());
        let sql = "UPDATE sites SET queued = $2 WHERE site = $1";
        db.defer(Write::Alone, sql, params![lanes[0].site, queued.to_string()])?;
    }

    for old in db.rows::<OptOut>("FROM optouts", &[])? {
        let erasure = json!({
            "format": 1, "site": old.site, "opt_out": old.optout.0, "pages": old.pages, "content_deleted": true,
            "content_erased": old.content_erased, "bytes_erased": old.content_erased,
            "entries_deleted": old.log_erased.is_some(), "log_erased": old.purged,
        });
        let is_finished = old.content_erased.and(old.purged).is_some();
        db.execute(
            "INSERT INTO erasures (host, subdomains, site, is_finished, erasure)
                VALUES ($1, $2, $3, $4, $5)",
            params![old.host, old.subdomains, old.site, is_finished, erasure.to_string()],
        )?;
    }
    db.driver.define("DROP TABLE optouts")?;

    // The latest and not the last of each, so that a clock which once ran ahead comes to light.
    let checkpoints = db.column::<Json<Checkpoint>>("SELECT checkpoint FROM checkpoints", &[])?;
    let signed = checkpoints.iter().map(|checkpoint| checkpoint.0.at()).max();
    let stepped = db.value::<Timestamp>("SELECT MAX(at) FROM log", &[])?;
    for (name, time) in [("last_checkpoint", signed), ("last_step", stepped)] {
        db.execute(
            "INSERT INTO meta (name, value) VALUES ($1, $2)",
            params![name, time.unwrap_or_default().to_string()],
        )?;
    }
    Ok(())
}
