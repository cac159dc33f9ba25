//! Statements that run for many rows at once, so that a remote store answers a whole round of
//! sites in one trip.

use super::{Columns, Db, Value};
use crate::error::Result;

/// A [`Value`] that outlives its row.
#[derive(Debug, Clone)]
pub(super) enum Kept {
    Null,
    Int(i64),
    Text(String),
    Blob(Vec<u8>),
}

impl Kept {
    pub fn of(value: &Value<'_>) -> Self {
        match *value {
            Value::Null => Self::Null,
            Value::Int(number) => Self::Int(number),
            Value::Text(text) => Self::Text(text.into()),
            Value::Blob(bytes) => Self::Blob(bytes.into()),
        }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(*number),
            Self::Text(text) => Value::Text(text),
            Self::Blob(bytes) => Value::Blob(bytes),
        }
    }
}

/// One statement, with the parameters of each of its runs.
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub sql: String,
    pub runs: usize,
    /// Run by run.
    pub values: Vec<Kept>,
}

impl Batch {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), ..Self::default() }
    }

    /// `from` is a query without its `SELECT` and columns.
    pub fn select<T: Columns>(from: &str) -> Self {
        Self::new(["SELECT ", T::NAMES, " ", from].concat())
    }

    pub fn add(&mut self, params: &[Value<'_>]) {
        self.runs += 1;
        self.values.extend(params.iter().map(Kept::of));
    }

    pub fn with(mut self, params: &[Value<'_>]) -> Self {
        self.add(params);
        self
    }

    pub fn params(&self, run: usize) -> Vec<Value<'_>> {
        let width = self.values.len() / self.runs;
        self.values[run * width..][..width].iter().map(Kept::value).collect()
    }
}

/// A query that runs at some time between [`Db::send`] and [`Db::receive`]. Queries run in the order
/// of their sending, and after the writes before it.
#[must_use]
pub(crate) struct Sent(pub(super) Place);

pub(super) enum Place {
    /// It has yet to run.
    Here(Batch),
    /// Its number in the driver's pipeline, and how many runs it has.
    #[cfg(feature = "postgres")]
    Pipeline(usize, usize),
}

/// What a [deferred](Db::defer) write is to the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Write<'a> {
    /// No other deferred write depends on it.
    Alone,
    /// It keeps its order with the other writes to the row with this table and key.
    To(&'static str, &'a [u8]),
    /// The same, and the row must exist.
    Update(&'static str, &'a [u8]),
}

impl Db {
    /// Runs a write at some time before the next other statement, or the commit, which then fail in
    /// its place. It is an `INSERT` of one row of `VALUES`, or an `UPDATE` or `DELETE` with one `WHERE`.
    pub(super) fn defer(
        &mut self,
        write: Write<'_>,
        sql: &str,
        params: &[Value<'_>],
    ) -> Result<()> {
        self.driver.defer(write, sql, params)
    }

    pub(super) fn send(&mut self, batch: Batch) -> Sent {
        Sent(if batch.runs == 0 { Place::Here(batch) } else { self.driver.send(batch) })
    }

    /// The rows of each run.
    pub(super) fn receive<T: Columns>(&mut self, sent: Sent) -> Result<Vec<Vec<T>>> {
        match sent.0 {
            Place::Here(batch) => {
                (0..batch.runs).map(|run| self.returning(&batch.sql, &batch.params(run))).collect()
            }
            #[cfg(feature = "postgres")]
            Place::Pipeline(number, runs) => {
                let mut rows = Vec::from_iter((0..runs).map(|_| Vec::new()));
                let mut visit = |run: usize, values: &[Value<'_>]| {
                    T::read(values).map(|row| rows[run].push(row))
                };
                self.driver.receive(number, &mut visit).map(|()| rows)
            }
        }
    }

    /// The rows of all runs.
    pub(super) fn receive_all<T: Columns>(&mut self, sent: Sent) -> Result<Vec<T>> {
        Ok(self.receive(sent)?.into_iter().flatten().collect())
    }

    /// The row of each run that has one.
    pub(super) fn receive_each<T: Columns>(&mut self, sent: Sent) -> Result<Vec<Option<T>>> {
        Ok(self.receive(sent)?.iter_mut().map(Vec::pop).collect())
    }
}
