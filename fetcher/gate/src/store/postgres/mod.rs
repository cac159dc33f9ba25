//! The shared store: the schema `knigge` in a PostgreSQL database.

mod address;
mod pem;
mod pipeline;
mod revocation;
mod runtime;
mod safeguards;
mod session;
mod tls;
mod vacuum;

use std::time::{Duration, Instant};

pub(crate) use address::Address;
use pipeline::Pipeline;
use session::{Ahead, Session, values_of};
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::{Batch, Column, Dialect, Driver, Mode, Obstacle, Place, Value, Visit, Write};
use crate::error::{Error, Result};

/// An export may stall on a slow pipe, but not for ever: its snapshot keeps erased rows alive.
/// Sites differ so much in size that each gets a plan of its own.
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL idle_in_transaction_session_timeout = '10min';
    SET LOCAL plan_cache_mode = force_custom_plan";

/// The two timeouts drop the locks of a frozen worker, whether the server waits to read or to
/// write. Plans are kept, and one made while a table was small must not scan it once it has grown.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL tcp_user_timeout = '10s';
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
    SELECT pg_advisory_xact_lock_shared(x'6b6e69676766'::bigint)";

/// Signing millions of chains takes longer than a step. The lock's number is "knigge" in ASCII.
const BEGIN_GLOBAL: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '60s'; SET LOCAL tcp_user_timeout = '60s';
    SELECT pg_advisory_xact_lock(x'6b6e69676765'::bigint)";

/// The next number's lock, which every step shares.
const EXCLUDE_STEPS: &str = "SELECT pg_advisory_xact_lock(x'6b6e69676766'::bigint)";

/// A batch that was planned for a table of a few rows may go through all of it, however it has grown.
const PLANS_LAST: Duration = Duration::from_secs(10);

/// The planner's statistics would keep samples of keys, URLs and entries past their erasure. The
/// tables whose rows change at each request are vacuumed early, since the queue's indexes slow down
/// with dead entries.
const TUNING: &str = "DO $$ DECLARE it record; BEGIN
        FOR it IN SELECT table_name AS tab, column_name AS col FROM information_schema.columns
            WHERE table_schema = 'knigge' AND data_type <> 'bigint'
            AND column_name NOT IN ('site', 'host', 'id', 'phase', 'reason', 'erased_with')
        LOOP EXECUTE format('ALTER TABLE %I ALTER %I SET STATISTICS 0', it.tab, it.col); END LOOP;
    END $$;
    ALTER TABLE sites SET (autovacuum_vacuum_scale_factor = 0.02);
    ALTER TABLE tasks SET (autovacuum_vacuum_scale_factor = 0.02);
    ALTER TABLE IF EXISTS tallies SET (fillfactor = 20);
    ALTER TABLE pages ALTER sealed SET STORAGE EXTERNAL";

pub(super) struct Postgres {
    address: Address,
    /// Any failure drops it. So the server rolls back, and no later statement or commit can seem to
    /// succeed.
    session: Option<Session>,
    /// The statements that open the transaction, until they leave with its first other one.
    opening: Option<String>,
    pipeline: Pipeline,
    planned: Instant,
}

impl Postgres {
    /// The first transaction connects.
    pub fn new(address: &Address) -> Self {
        Self {
            address: address.clone(),
            session: None,
            opening: None,
            pipeline: Pipeline::default(),
            planned: Instant::now(),
        }
    }

    /// Makes a call, which takes along what waits.
    ///
    /// The server may have restarted while the connection was idle, so a transaction that could not
    /// even be opened gets a new one.
    fn with<T>(
        &mut self,
        mut call: impl FnMut(&mut Session, &mut Ahead<'_>) -> Result<T>,
    ) -> Result<T> {
        let (opening, waiting) = (self.opening.take(), self.pipeline.take());
        let mut ahead = Ahead {
            opening: opening.as_deref(),
            waiting: &waiting,
            answers: &mut self.pipeline.answers,
        };
        let mut attempt = |session: &mut Option<Session>, ahead: &mut Ahead<'_>| {
            let lost = || Error::transient("the database connection is lost");
            call(session.as_mut().ok_or_else(lost)?, ahead).inspect_err(|_| *session = None)
        };
        match attempt(&mut self.session, &mut ahead) {
            Err(_) if ahead.opening.is_some() => {
                self.session = Some(Session::connect(&self.address)?);
                attempt(&mut self.session, &mut ahead)
            }
            result => result,
        }
    }

    /// Runs statements that have no parameters.
    fn run(&mut self, sql: &str) -> Result<()> {
        self.with(|session, ahead| session.script(ahead, sql))
    }

    fn value<T: Column>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<T> {
        let mut value = None;
        self.each(sql, params, &mut |row| T::read(row[0]).map(|first| value = Some(first)))?;
        value.ok_or_else(|| Error::store("the database gave no row"))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.session.take().into_iter().for_each(Session::close);
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn begin(&mut self, mode: Mode) -> Result<()> {
        let opening = self.opening.insert(match mode {
            Mode::Read => BEGIN_READ.into(),
            Mode::Write => BEGIN_WRITE.into(),
            Mode::Global => BEGIN_GLOBAL.into(),
            Mode::Exclusive => format!("{BEGIN_GLOBAL}; {EXCLUDE_STEPS}"),
        });
        if self.planned.elapsed() > PLANS_LAST {
            *opening += "; DISCARD PLANS";
            self.planned = Instant::now();
        }
        self.pipeline = Pipeline::default();
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        // What is sent with the opening may be sent twice, which a commit must not be.
        if self.opening.is_some() {
            self.run("")?;
        }
        self.run("COMMIT")
    }

    fn rollback(&mut self) {
        self.pipeline = Pipeline::default();
        if self.opening.take().is_none() {
            // Losing the connection rolls back too.
            let _ = self.run("ROLLBACK");
        }
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.with(|session, ahead| session.each(ahead, sql, params, &mut |_| Ok(())))
    }

    fn each(&mut self, sql: &str, params: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
        self.with(|session, ahead| session.each(ahead, sql, params, visit)).map(drop)
    }

    fn defer(&mut self, write: Write<'_>, sql: &str, params: &[Value<'_>]) -> Result<()> {
        if self.pipeline.write(write, sql, params) { self.run("") } else { Ok(()) }
    }

    fn send(&mut self, batch: Batch) -> Place {
        let runs = batch.runs;
        Place::Pipeline(self.pipeline.query(batch), runs)
    }

    fn receive(
        &mut self,
        number: usize,
        visit: &mut dyn FnMut(usize, &[Value<'_>]) -> Result<()>,
    ) -> Result<()> {
        if self.pipeline.answers[number].is_none() {
            self.run("")?;
        }
        let answer = self.pipeline.answers[number].take();
        let (runs, rows) =
            answer.ok_or_else(|| Error::transient("the database connection is lost"))?;
        rows.iter().try_for_each(|row| match &values_of(row)?[..] {
            [run, values @ ..] if runs > 1 => visit(u64::read(*run)? as usize - 1, values),
            values => visit(0, values),
        })
    }

    fn clock(&self) -> Option<&'static str> {
        Some("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")
    }

    fn has_schema(&mut self) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT FROM pg_tables
                WHERE schemaname = 'knigge' AND tablename = 'meta')",
            &[],
        )
    }

    fn size(&mut self) -> Result<u64> {
        let sql = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
            WHERE relnamespace = 'knigge'::regnamespace AND relkind = 'r'";
        self.value(sql, &[])
    }

    fn define(&mut self, sql: &str) -> Result<()> {
        // `IF NOT EXISTS` would need the right to create schemas, even where an administrator has
        // made this one.
        if !self.value::<bool>(
            "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'knigge')",
            &[],
        )? {
            self.run("CREATE SCHEMA knigge")?;
        }
        // Text sorts by its bytes, as in SQLite, and no update of the system's locales can spoil an
        // index.
        let tables = sql.replace(" TEXT", " TEXT COLLATE \"C\"");
        // Where most sites have one task, the planner would else search this index for a task by
        // its id, and so read all of a large site's tasks at each request.
        let tables =
            tables.replace("(site, lane, due)", "(site, lane, due) WHERE lane IS NOT NULL");
        self.run(&tables).and_then(|()| self.run(TUNING))
    }

    /// Autovacuum does what is cheap.
    fn flush(&mut self, _: Duration) -> Result<Option<Obstacle>> {
        Ok(None)
    }

    fn rewrite(&mut self) -> Result<Option<Obstacle>> {
        self.vacuum()
    }
}

type Converted<T> = std::result::Result<T, Box<dyn std::error::Error + Sync + Send>>;

impl ToSql for Value<'_> {
    fn to_sql(&self, column: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match *self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) if *column == Type::INT4 => {
                i32::try_from(number)?.to_sql(column, out)
            }
            Self::Int(number) => number.to_sql_checked(column, out),
            Self::Text(text) => text.to_sql_checked(column, out),
            Self::Blob(bytes) => bytes.to_sql_checked(column, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(column: &Type, raw: &'a [u8]) -> Converted<Self> {
        Ok(match *column {
            Type::BOOL => Self::Int(bool::from_sql(column, raw)?.into()),
            Type::INT4 => Self::Int(i32::from_sql(column, raw)?.into()),
            Type::INT8 => Self::Int(i64::from_sql(column, raw)?),
            Type::TEXT => Self::Text(str::from_utf8(raw)?),
            _ => Self::Blob(raw),
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self::Null)
    }

    fn accepts(column: &Type) -> bool {
        matches!(*column, Type::BOOL | Type::INT4 | Type::INT8 | Type::TEXT | Type::BYTEA)
    }
}
