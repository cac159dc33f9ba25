//! The database. Statements are written once, in PostgreSQL's dialect, and a [`Driver`] runs them on either store.

mod location;
mod postgres;
mod sqlite;
mod value;

use std::sync::Arc;
use std::time::Duration;

use knigge_policy::Timestamp;
pub(crate) use location::Location;
use postgres::{Address, Postgres};
pub(crate) use value::{Column, Param, Row, Value, json, params};

use crate::Clock;
use crate::error::{Error, Result};

const SCHEMA: &str = include_str!("schema.sql");

/// The version of the schema, and of the JSON in it that is not the engine's.
const FORMAT: u32 = 1;

/// In `meta`, the database to which this state is being copied, and the one to which it has been.
pub(crate) const MOVING: &str = "moving_to";
pub(crate) const MOVED: &str = "moved_to";

/// How often a waiting crawl looks for work that another process has added.
pub(crate) const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Reads from one snapshot.
    Read,
    /// Writes, under the locks of the sites concerned.
    Write,
    /// Writes to the tables that belong to no site. One such transaction runs at a time.
    Global,
}

/// How thoroughly to remove deleted rows from the store's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrub {
    /// Drops what is cheap to drop.
    Quick,
    /// Leaves no copy behind, whatever it costs.
    Thorough,
}

pub(crate) trait Driver: Send {
    /// A lost connection is made anew here, and nowhere else.
    fn begin(&mut self, mode: Mode) -> Result<()>;
    /// Returns once the transaction is durable.
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);
    /// Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64>;
    /// Streams the rows.
    fn each(&mut self, sql: &str, params: &[Value<'_>], visit: &mut dyn FnMut(Row<'_>) -> Result<()>) -> Result<()>;
    /// The time on which all processes that share the store agree.
    fn now(&mut self) -> Result<Timestamp>;
    fn has_schema(&mut self) -> Result<bool>;
    fn create_schema(&mut self, sql: &str) -> Result<()>;
    /// Runs outside a transaction. Returns false if a reader still holds on to deleted rows.
    fn scrub(&mut self, depth: Scrub) -> Result<bool>;
}

pub(crate) struct Db {
    driver: Box<dyn Driver>,
    clock: Option<Arc<dyn Clock>>,
}

impl Db {
    /// Returns `None` if there is no state yet and `create` is false.
    pub fn open(location: &Location, create: bool, clock: Option<Arc<dyn Clock>>) -> Result<Option<Self>> {
        let Some(mut db) = Self::open_unless_moved(location, create, clock)? else { return Ok(None) };
        match db.transaction(Mode::Read, |db| db.meta(MOVING))? {
            Some(target) => Err(Error::new(format!(
                "the state {location} is moving to {target}; if `knigge migrate` was interrupted, run it again"
            ))),
            None => Ok(Some(db)),
        }
    }

    /// As [`open`](Self::open), but also a state whose move is unfinished.
    pub fn open_unless_moved(location: &Location, create: bool, clock: Option<Arc<dyn Clock>>) -> Result<Option<Self>> {
        let driver: Option<Box<dyn Driver>> = match location {
            Location::Folder(folder) => sqlite::Sqlite::open(folder, create)?.map(|driver| Box::new(driver) as _),
            Location::Postgres(address) => Some(Box::new(Postgres::new(address))),
        };
        let Some(mut db) = driver.map(|driver| Self { driver, clock }) else { return Ok(None) };
        if !db.transaction(Mode::Read, Self::has_schema)? {
            if !create {
                return Ok(None);
            }
            db.transaction(Mode::Global, |db| if db.has_schema()? { Ok(()) } else { db.create_schema() })?;
        }
        match db.transaction(Mode::Read, |db| Ok((db.meta("format")?, db.meta(MOVED)?)))? {
            (_, Some(target)) => {
                Err(Error::new(format!("the state {location} has moved to {target}: give that as --state")))
            }
            (Some(format), _) if format == FORMAT.to_string() => Ok(Some(db)),
            (format, _) => Err(Error::new(format!(
                "the state {location} has format {}, and this version of knigge reads format {FORMAT}",
                format.as_deref().unwrap_or("none")
            ))),
        }
    }

    /// A database that need not hold a state.
    pub fn postgres(address: &Address) -> Self {
        Self { driver: Box::new(Postgres::new(address)), clock: None }
    }

    pub fn has_schema(&mut self) -> Result<bool> {
        self.driver.has_schema()
    }

    pub fn create_schema(&mut self) -> Result<()> {
        self.driver.create_schema(SCHEMA)?;
        self.set_meta("format", &FORMAT.to_string())
    }

    /// Commits if `work` succeeds. Every statement runs inside a transaction.
    pub fn transaction<T>(&mut self, mode: Mode, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = self.driver.begin(mode).and_then(|()| work(self));
        result.and_then(|value| self.driver.commit().map(|()| value)).inspect_err(|_| self.driver.rollback())
    }

    pub fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.driver.execute(sql, params)
    }

    pub fn each(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        mut visit: impl FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.driver.each(sql, params, &mut visit)
    }

    pub fn query<T>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        mut read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    /// The first column of every row.
    pub fn column<T: for<'a> Column<'a>>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.query(sql, params, |row| row.get(0))
    }

    /// The one value of a query, unless there is no row or it is null.
    pub fn value<T: for<'a> Column<'a>>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.column::<Option<T>>(sql, params)?.pop().flatten())
    }

    pub fn meta(&mut self, name: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM meta WHERE name = $1", params![name])
    }

    pub fn set_meta(&mut self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.execute(sql, params![name, value]).map(drop)
    }

    pub fn now(&mut self) -> Result<Timestamp> {
        match &self.clock {
            Some(clock) => Ok(clock.now()),
            None => self.driver.now(),
        }
    }

    /// Waits for at most `duration`.
    pub fn idle(&self, duration: Duration) {
        match &self.clock {
            Some(clock) => clock.sleep(duration),
            None => std::thread::sleep(duration.min(POLL)),
        }
    }

    pub fn scrub(&mut self, depth: Scrub) -> Result<bool> {
        self.driver.scrub(depth)
    }
}
