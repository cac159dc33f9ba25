//! Removing deleted rows from PostgreSQL's tables.
//!
//! It takes time in proportion to the indexes, and holds up only the worker that runs it. The
//! server's free space cannot be seen from here. A physical replica keeps the rows until it has
//! replayed this, and a logical one keeps the keys until it is vacuumed itself.

use std::time::Duration;

use super::Postgres;
use crate::error::Result;
use crate::store::{Obstacle, params};

/// How often to look whether older transactions have ended, and the pause between.
const LOOKS: u32 = 100;
const PAUSE: Duration = Duration::from_millis(50);

/// Whether anything may still see rows that were deleted before transaction `$1`: a writer anywhere
/// in the cluster, a reader of this database, or a replica. `VACUUM` would keep those rows and
/// report success.
const IS_VISIBLE: &str = "SELECT pg_snapshot_xmin(pg_current_snapshot()) < $1::text::xid8
    OR EXISTS (SELECT FROM (
        SELECT backend_xmin FROM pg_stat_activity WHERE coalesce(datname = current_database(), true)
            AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
        UNION ALL SELECT slot.xmin FROM pg_replication_slots slot
    ) readers WHERE age(backend_xmin) > age($1::text::xid8::xid))";

const IS_OWNER: &str =
    "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'host_keys'::regclass";

impl Postgres {
    /// Rewrites the table of keys, and frees the deleted rows of the others: rewriting those would
    /// stop the fleet.
    pub(super) fn vacuum(&mut self) -> Result<Option<Obstacle>> {
        // No transaction, but a lost connection is made anew as for one.
        self.opening = Some("SELECT".into());
        // For anyone else `VACUUM` skips the table with a mere warning.
        if !self.value::<bool>(IS_OWNER, &[])? {
            return Ok(Some(Obstacle::NotOwner));
        }
        if !self.outwait_readers()? {
            return Ok(Some(Obstacle::Reader));
        }
        let tables: String = self.value(
            "SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables
                WHERE schemaname = 'knigge'",
            &[],
        )?;
        let vacuum = format!("VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {tables}");
        // Workers queue up behind a rewrite that waits for its lock.
        let steps = [
            "SET lock_timeout = '3s'",
            "VACUUM FULL host_keys",
            "SET lock_timeout = '90s'",
            &vacuum,
        ];
        let vacuumed = steps.into_iter().try_for_each(|sql| self.run(sql));
        match vacuumed {
            Err(error) if error.is_transient() => Ok(Some(Obstacle::Reader)),
            result => result.map(|()| None),
        }
    }

    fn outwait_readers(&mut self) -> Result<bool> {
        let horizon: String =
            self.value("SELECT pg_snapshot_xmax(pg_current_snapshot())::text", &[])?;
        for _ in 0..LOOKS {
            if !self.value::<bool>(IS_VISIBLE, params![horizon])? {
                return Ok(true);
            }
            std::thread::sleep(PAUSE);
        }
        Ok(false)
    }
}
