//! What waits to be sent with the next statement whose answer is needed.

use std::collections::HashSet;

use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use crate::store::Value;
use crate::store::batch::{Batch, Write};

/// So many bytes of writes are sent without waiting for a read. The server drops a transaction that
/// stays silent, and the bytes take memory.
const FULL: usize = 4 << 20;

/// How many runs a query had, and its rows, from their arrival until they are taken.
pub(super) type Answer = Option<(usize, Vec<Row>)>;

pub(super) struct Waiting {
    pub batch: Batch,
    /// The number under which a query's rows are kept.
    pub number: Option<usize>,
    /// Whether each run must change a row.
    pub must_hit: bool,
}

#[derive(Default)]
pub(super) struct Pipeline {
    waiting: Vec<Waiting>,
    /// Writes join a batch only from this index on, so that they pass no query and no earlier write
    /// to their row.
    open: usize,
    /// The rows that those batches write.
    rows: HashSet<(&'static str, Vec<u8>)>,
    bytes: usize,
    pub answers: Vec<Answer>,
}

impl Pipeline {
    /// Returns whether it is time to send.
    pub fn write(&mut self, write: Write<'_>, sql: &str, params: &[Value<'_>]) -> bool {
        if let Write::To(table, key) | Write::Update(table, key) = write
            && !self.rows.insert((table, key.into()))
        {
            self.close();
            self.rows.insert((table, key.into()));
        }
        match self.waiting[self.open..].iter_mut().find(|it| it.batch.sql == sql) {
            Some(waiting) => waiting.batch.add(params),
            None => {
                let (batch, must_hit) =
                    (Batch::new(sql).with(params), matches!(write, Write::Update(..)));
                self.waiting.push(Waiting { batch, number: None, must_hit });
            }
        }
        self.bytes += params.iter().map(Value::size).sum::<usize>();
        self.bytes >= FULL
    }

    /// Returns its number.
    pub fn query(&mut self, batch: Batch) -> usize {
        let number = self.answers.len();
        self.answers.push(None);
        self.waiting.push(Waiting { batch, number: Some(number), must_hit: false });
        self.close();
        number
    }

    pub fn take(&mut self) -> Vec<Waiting> {
        let waiting = std::mem::take(&mut self.waiting);
        self.bytes = 0;
        self.close();
        waiting
    }

    fn close(&mut self) {
        self.open = self.waiting.len();
        self.rows.clear();
    }
}

/// Turns a statement into one that takes an array for each parameter, and does all runs at once. A
/// query's rows then start with the number of their run, from 1.
///
/// The server takes several times longer to start a statement than to find or write a row.
pub(super) fn for_arrays(sql: &str, types: &[Type]) -> String {
    let numbered = || (1..).zip(types);
    let arrays = Vec::from_iter(numbered().map(|(number, kind)| format!("${number}::{kind}[]")));
    let names = Vec::from_iter(numbered().map(|(number, _)| format!("p{number}")));
    let runs =
        format!("unnest({}) WITH ORDINALITY runs ({}, run)", arrays.join(", "), names.join(", "));
    let sql = sql.replace('$', "runs.p");
    match sql.split_whitespace().next() {
        Some("INSERT") => {
            let (head, rest) = sql.split_once("VALUES (").unwrap_or((&sql, ""));
            format!("{head}SELECT {}", rest.replacen(')', &format!(" FROM {runs} ORDER BY run"), 1))
        }
        Some("UPDATE") => sql.replacen("WHERE", &format!("FROM {runs} WHERE"), 1),
        Some("DELETE") => {
            let sql = sql.replacen("RETURNING", "RETURNING run,", 1);
            sql.replacen("WHERE", &format!("USING {runs} WHERE"), 1)
        }
        // The offset keeps the planner from joining them in another order, and so from locking in one.
        _ => format!("SELECT run, found.* FROM {runs}, LATERAL ({sql} OFFSET 0) found"),
    }
}

/// Has the server fail a write, by [`MISSED`], that changes fewer rows than `runs`. A look at its
/// count would come too late, since the commit is already on its way behind it.
pub(super) fn insisting(sql: &str, runs: &str) -> String {
    format!("WITH hit AS ({sql} RETURNING 1) SELECT 1 / (count(*) >= {runs})::int FROM hit")
}

pub(super) const MISSED: SqlState = SqlState::DIVISION_BY_ZERO;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_share_a_batch_unless_that_would_pass_a_query_or_a_write_to_their_row() {
        let mut pipeline = Pipeline::default();
        for (sql, key) in
            [("put", b"a"), ("drop", b"b"), ("put", b"c"), ("put", b"b"), ("put", b"d")]
        {
            pipeline.write(Write::To("pages", key), sql, &[Value::Blob(key)]);
        }
        pipeline.query(Batch::new("get").with(&[]));
        pipeline.write(Write::Alone, "put", &[]);
        let sent =
            Vec::from_iter(pipeline.take().into_iter().map(|it| (it.batch.sql, it.batch.runs)));
        let expected = [("put", 2), ("drop", 1), ("put", 2), ("get", 1), ("put", 1)];
        assert_eq!(sent, expected.map(|(sql, runs)| (sql.to_owned(), runs)));
    }
}
