//! The database. All SQL is in here, with a module for each table. Statements are written once, in
//! PostgreSQL's dialect, and a [`Driver`] runs them on either store.

pub(crate) mod checkpoints;
pub(crate) mod erasures;
pub(crate) mod expiries;
pub(crate) mod files;
pub(crate) mod holds;
pub(crate) mod host_keys;
pub(crate) mod hosts;
pub(crate) mod inbox;
pub(crate) mod log;
pub(crate) mod meta;
pub(crate) mod orders;
pub(crate) mod pages;
pub(crate) mod profiles;
pub(crate) mod removals;
pub(crate) mod signed;
pub(crate) mod sites;
pub(crate) mod stamps;
pub(crate) mod tallies;
pub(crate) mod tasks;
pub(crate) mod tree;

mod batch;
mod location;
mod migrations;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
#[cfg(feature = "postgres")]
pub(crate) mod transfer;
mod value;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub(crate) use batch::Sent;
use batch::{Batch, Place, Write};
use knigge_policy::Timestamp;
pub(crate) use location::Location;
use meta::Key;
use value::{Column, Columns, Json, Param, Value, params, row};
pub(crate) use value::{from_json, json};

use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Reads from one snapshot.
    Read,
    /// Writes, under the locks of the sites concerned.
    Write,
    /// Writes to the tables that belong to no site. One such transaction runs at a time.
    Global,
    /// Writes while nothing else does, for a change that no step may overlook.
    Exclusive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Sqlite,
    #[cfg(feature = "postgres")]
    Postgres,
}

/// Why deleted rows are still in the store's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Reader,
    /// A rewrite needs this many bytes free.
    NoRoom(u64),
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    NotOwner,
}

/// Looks at a state that has been brought to the latest format, before that is committed.
pub(crate) type Approve = fn(&mut Db) -> Result<()>;

type Visit<'a> = &'a mut dyn FnMut(&[Value<'_>]) -> Result<()>;

trait Driver: Send {
    fn dialect(&self) -> Dialect;
    /// A lost connection is made anew here, and nowhere else.
    fn begin(&mut self, mode: Mode) -> Result<()>;
    /// Returns once the transaction is durable.
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);
    /// Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64>;
    /// Streams the rows.
    fn each(&mut self, sql: &str, params: &[Value<'_>], visit: Visit<'_>) -> Result<()>;
    /// See [`Db::defer`].
    fn defer(&mut self, write: Write<'_>, sql: &str, params: &[Value<'_>]) -> Result<()> {
        match self.execute(sql, params)? {
            0 if matches!(write, Write::Update(..)) => Err(missing_row()),
            _ => Ok(()),
        }
    }
    /// Has a query travel with the next statement, if that saves a trip.
    fn send(&mut self, batch: Batch) -> Place {
        Place::Here(batch)
    }
    /// Visits the rows of a query in the pipeline, each with its run.
    #[cfg(feature = "postgres")]
    fn receive(
        &mut self,
        _number: usize,
        _visit: &mut dyn FnMut(usize, &[Value<'_>]) -> Result<()>,
    ) -> Result<()> {
        Err(Error::store("this store has no pipeline"))
    }
    /// The query for the time on which all processes that share the store agree, unless that is this
    /// machine's.
    fn clock(&self) -> Option<&'static str> {
        None
    }
    fn has_schema(&mut self) -> Result<bool>;
    /// The bytes that a rewrite would have to go through.
    fn size(&mut self) -> Result<u64>;
    /// Runs statements that change the schema.
    fn define(&mut self, sql: &str) -> Result<()>;
    /// Drops the copies of deleted rows that cost no more than deleting them did. Runs outside a
    /// transaction.
    fn flush(&mut self, patience: Duration) -> Result<Option<Obstacle>>;
    /// Leaves no copy of a deleted row behind, whatever it costs. Runs outside a transaction.
    fn rewrite(&mut self) -> Result<Option<Obstacle>>;
}

pub(crate) struct Db {
    driver: Box<dyn Driver>,
    clock: Option<Arc<dyn Clock>>,
    /// What the store's own clock read last, and when that arrived.
    reading: Option<(Timestamp, Instant)>,
}

row! {
    struct Time { now: Timestamp }
}

/// A task whose change went unsaved would be requested again at every gap.
fn missing_row() -> Error {
    Error::damaged("a row that was to be updated is missing")
}

impl Db {
    /// Brings an earlier format up to date. Returns `None` if there is no state yet and `create` is
    /// false.
    pub fn open(
        location: &Location,
        create: bool,
        clock: Option<Arc<dyn Clock>>,
        approve: Approve,
    ) -> Result<Option<Self>> {
        let Some(mut db) = Self::open_unless_moved(location, create, clock, approve)? else {
            return Ok(None);
        };
        match db.transaction(Mode::Read, |db| meta::get(db, Key::MovingTo))? {
            Some(target) => Err(Error::new(
                ErrorKind::Superseded,
                format!(
                    "the state {location} is moving to {target}; if `knigge migrate` was interrupted, \
                 run it again"
                ),
            )),
            None => Ok(Some(db)),
        }
    }

    /// As [`open`](Self::open), but also a state whose move is unfinished.
    pub fn open_unless_moved(
        location: &Location,
        create: bool,
        clock: Option<Arc<dyn Clock>>,
        approve: Approve,
    ) -> Result<Option<Self>> {
        let Some(mut db) = Self::connect(location, create, clock)? else { return Ok(None) };
        let format = db.transaction(Mode::Read, |db| match db.has_schema()? {
            false => Ok(None),
            true => match meta::get(db, Key::MovedTo)? {
                Some(target) => Err(Error::new(
                    ErrorKind::Superseded,
                    format!("the state {location} has moved to {target}: give that as --state"),
                )),
                None => meta::format(db).map(Some),
            },
        })?;
        match format {
            None if !create => return Ok(None),
            Some(migrations::FORMAT) => {}
            _ => migrations::upgrade(&mut db, approve)?,
        }
        Ok(Some(db))
    }

    /// Connects to a store that need not hold a state. Returns `None` if its folder has no file yet
    /// and `create` is false.
    pub fn connect(
        location: &Location,
        create: bool,
        clock: Option<Arc<dyn Clock>>,
    ) -> Result<Option<Self>> {
        let driver: Option<Box<dyn Driver>> = match location {
            Location::Folder(folder) => {
                sqlite::Sqlite::open(folder, create)?.map(|driver| Box::new(driver) as _)
            }
            #[cfg(feature = "postgres")]
            Location::Postgres(address) => Some(Box::new(postgres::Postgres::new(address))),
        };
        Ok(driver.map(|driver| Self { driver, clock, reading: None }))
    }

    /// Another connection to a state that is open.
    pub fn reconnect(&self, location: &Location) -> Result<Self> {
        Self::connect(location, false, self.clock.clone())?.ok_or_else(|| location.no_state())
    }

    pub fn has_schema(&mut self) -> Result<bool> {
        self.driver.has_schema()
    }

    /// See [`Driver::size`].
    pub fn size(&mut self) -> Result<u64> {
        self.driver.size()
    }

    /// Commits if `work` succeeds. Every statement runs inside a transaction.
    pub fn transaction<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let result = self.driver.begin(mode).and_then(|()| work(self));
        result
            .and_then(|value| self.driver.commit().map(|()| value))
            .inspect_err(|_| self.driver.rollback())
    }

    pub fn now(&mut self) -> Result<Timestamp> {
        let asked = self.ask_time();
        self.receive_time(asked)
    }

    /// The time will be read after all that was sent before.
    pub fn ask_time(&mut self) -> Option<Sent> {
        let sql = self.driver.clock().filter(|_| self.clock.is_none())?;
        Some(self.send(Batch::new(sql).with(&[])))
    }

    pub fn receive_time(&mut self, asked: Option<Sent>) -> Result<Timestamp> {
        let Some(asked) = asked else {
            return Ok(self.clock.as_ref().map_or_else(|| SystemTime::now().into(), |it| it.now()));
        };
        let time = self.receive_all::<Time>(asked)?.pop();
        let now = time.ok_or_else(|| Error::store("the database gave no time"))?.now;
        self.reading = Some((now, Instant::now()));
        Ok(now)
    }

    /// About the time, without a trip to the store. It tells where to look for work, and nothing is
    /// decided by it.
    pub fn guess_time(&mut self) -> Result<Timestamp> {
        self.reading.map_or_else(|| self.now(), |(now, arrived)| Ok(now + arrived.elapsed()))
    }

    /// Ends a transaction that a panic has left open.
    pub fn rollback(&mut self) {
        self.driver.rollback();
    }

    /// See [`Driver::flush`]. A reader is awaited for `patience`, and every writer waits as long.
    pub fn flush(&mut self, patience: Duration) -> Result<Option<Obstacle>> {
        self.driver.flush(patience)
    }

    /// See [`Driver::rewrite`].
    pub fn rewrite(&mut self) -> Result<Option<Obstacle>> {
        self.driver.rewrite()
    }
}

/// What runs a statement is private, so that no SQL can stand outside this folder.
impl Db {
    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.driver.execute(sql, params)
    }

    /// `from` is a query without its `SELECT` and columns.
    fn each<T: Columns>(
        &mut self,
        from: &str,
        params: &[Value<'_>],
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.driver.each(&["SELECT ", T::NAMES, " ", from].concat(), params, &mut |values| {
            visit(T::read(values)?)
        })
    }

    fn rows<T: Columns>(&mut self, from: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.returning(&["SELECT ", T::NAMES, " ", from].concat(), params)
    }

    /// The rows of a whole statement, which lists the columns itself.
    fn returning<T: Columns>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.driver.each(sql, params, &mut |values| T::read(values).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// Visits the one column of each row.
    fn each_value<T: Column>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.driver.each(sql, params, &mut |values| {
            values.iter().try_for_each(|value| visit(T::read(*value)?))
        })
    }

    fn column<T: Column>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.each_value(sql, params, |value| {
            values.push(value);
            Ok(())
        })?;
        Ok(values)
    }

    /// The one value of a query, unless there is no row or it is null.
    fn value<T: Column>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.column::<Option<T>>(sql, params)?.pop().flatten())
    }
}

/// The condition for the site in `$1`, or without one for all. Only the first form can use an
/// index.
fn site_or_all(site: Option<&str>) -> &'static str {
    if site.is_some() { "site = $1" } else { "site = COALESCE($1, site)" }
}

/// As in `$1,$2,$3`.
fn places(numbers: impl Iterator<Item = usize>) -> String {
    Vec::from_iter(numbers.map(|number| format!("${number}"))).join(",")
}
