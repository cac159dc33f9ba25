//! Copying every table of a state folder to PostgreSQL, and closing the folder meanwhile.

use sha2::{Digest, Sha256};

use super::{Db, Value, Write, meta, migrations, params};
use crate::error::{Error, Result};

/// Every step writes to `sites`, every signing to `checkpoints`, and every timestamp to `stamps`.
/// Refusing that stops processes that run already.
const GUARDED: [&str; 4] =
    ["INSERT ON sites", "UPDATE ON sites", "INSERT ON checkpoints", "INSERT ON stamps"];

pub(crate) fn refuse_writes(source: &mut Db) -> Result<()> {
    let refuse = "SELECT RAISE(ABORT, 'this state has moved to PostgreSQL')";
    GUARDED.iter().enumerate().try_for_each(|(number, event)| {
        source.driver.define(&format!(
            "CREATE TRIGGER IF NOT EXISTS moved_{number} BEFORE {event} BEGIN {refuse}; END"
        ))
    })
}

pub(crate) fn allow_writes(source: &mut Db) -> Result<()> {
    (0..GUARDED.len()).try_for_each(|number| {
        source.driver.define(&format!("DROP TRIGGER IF EXISTS moved_{number}"))
    })
}

pub(crate) fn count_rows(source: &mut Db) -> Result<u64> {
    let tables = tables(source)?;
    let count =
        |table| source.value::<u64>(&format!("SELECT COUNT(*) FROM {table}"), &[]).transpose();
    tables.into_iter().filter_map(count).sum()
}

fn tables(source: &mut Db) -> Result<Vec<String>> {
    source.column(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
        &[],
    )
}

/// Creates the schema in `target`, copies each table, and checks it against its source.
pub(crate) fn copy(source: &mut Db, target: &mut Db) -> Result<()> {
    migrations::run(target)?;
    meta::clear(target)?;
    for table in tables(source)? {
        let columns =
            source.column::<String>("SELECT name FROM pragma_table_info($1)", params![table])?;
        let (places, columns) = (super::places(1..=columns.len()), columns.join(", "));
        let all = format!("SELECT {columns} FROM {table}");
        let insert = format!("INSERT INTO {table} ({columns}) VALUES ({places})");
        let (mut sent, mut found) = (Fingerprint::default(), Fingerprint::default());
        source.driver.each(&all, &[], &mut |row| {
            sent.add(row);
            target.defer(Write::Alone, &insert, row)
        })?;
        target.driver.each(&all, &[], &mut |row| {
            found.add(row);
            Ok(())
        })?;
        if found != sent {
            return Err(Error::store(format!(
                "the copy of the table `{table}` differs from its source"
            )));
        }
        target.execute(&format!("ANALYZE {table}"), &[])?;
    }
    Ok(())
}

/// The number of rows and the sum of their hashes, which does not depend on their order.
#[derive(Default, PartialEq)]
struct Fingerprint(u64, u128);

impl Fingerprint {
    fn add(&mut self, row: &[Value<'_>]) {
        let mut hasher = Sha256::new();
        for value in row {
            let (kind, number, bytes): (u8, i64, &[u8]) = match *value {
                Value::Null => (0, 0, &[]),
                Value::Int(number) => (1, number, &[]),
                Value::Text(text) => (2, text.len() as i64, text.as_bytes()),
                Value::Blob(bytes) => (3, bytes.len() as i64, bytes),
            };
            [&[kind], &number.to_le_bytes()[..], bytes]
                .into_iter()
                .for_each(|part| hasher.update(part));
        }
        let hash = hasher.finalize();
        *self = Self(
            self.0 + 1,
            self.1.wrapping_add(u128::from_le_bytes(std::array::from_fn(|index| hash[index]))),
        );
    }
}
