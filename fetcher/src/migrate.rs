//! Moving a state from its folder to PostgreSQL.
//!
//! The folder is closed first and the copy committed after that, so at no time can both be crawled.

use std::ffi::OsStr;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::store::{Db, Location, MOVED, MOVING, Mode, Row, Value, params};
use crate::vault::random;

/// In `meta`, a random name for this move. Finding it in the target shows that an interrupted move had committed.
const MOVE: &str = "move";

/// One statement inserts up to this many rows, or about this many bytes.
const BATCH_ROWS: usize = 256;
const BATCH_BYTES: usize = 4 << 20;

/// Every step writes to `sites`, and every seal to `checkpoints`. Refusing that stops processes that run already.
const GUARDED: [&str; 3] = ["INSERT ON sites", "UPDATE ON sites", "INSERT ON checkpoints"];

/// What [`migrate`] has moved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Migrated {
    /// The database, without its user and password.
    pub target: String,
    /// Rows of all tables.
    pub rows: u64,
}

/// Copies the state in `folder` to the PostgreSQL database at `url`, checks each table against its source, and closes
/// the folder for good. The master key is not needed, and stays where it is. An interrupted move is simply repeated.
///
/// ```no_run
/// let moved = knigge::migrate("knigge-state", "postgres://db.example.org/crawl")?;
/// println!("{} rows are now in {}", moved.rows, moved.target);
/// # Ok::<(), knigge::Error>(())
/// ```
///
/// # Errors
/// If the folder holds no state or has moved already, the database holds one, or the copy fails.
pub fn migrate(folder: impl AsRef<Path>, url: &str) -> Result<Migrated> {
    let (from, to) = (Location::parse(folder.as_ref().as_os_str())?, Location::parse(OsStr::new(url))?);
    let (Location::Folder(_), Location::Postgres(address)) = (&from, &to) else {
        return Err(Error::new("a state moves from a folder (--state) to a postgres:// URL (--to)"));
    };
    let source = Db::open_unless_moved(&from, false, None)?;
    let mut source = source.ok_or_else(|| Error::new(format!("there is no state at {from}: check --state")))?;
    let (mut target, name) = (Db::postgres(address), to.to_string());

    let (earlier, was_closed) =
        source.transaction(Mode::Read, |db| Ok((db.meta(MOVE)?, db.meta(MOVING)?.is_some())))?;
    let is_copied = target.transaction(Mode::Global, |db| match db.has_schema()? {
        false => Ok(false),
        true if earlier.is_some() && db.meta(MOVE)? == earlier => Ok(true),
        true => Err(Error::new(format!("{name} is not empty: its schema `knigge` holds a state already"))),
    })?;
    if !is_copied {
        source.transaction(Mode::Global, |db| close(db, &name))?;
        let mut may_have_committed = was_closed;
        let copied = target.transaction(Mode::Global, |target| {
            source.transaction(Mode::Read, |source| copy(source, target)).inspect(|()| may_have_committed = true)
        });
        match copied {
            Err(error) if may_have_committed => return Err(Error::new(format!("{error}; migrate again to finish"))),
            Err(error) => return source.transaction(Mode::Global, reopen).and(Err(error)),
            Ok(()) => {}
        }
    }
    source.transaction(Mode::Global, |db| {
        let count = |db: &mut Db, table| db.value::<u64>(&format!("SELECT COUNT(*) FROM {table}"), &[]);
        db.execute("DELETE FROM meta WHERE name = $1", params![MOVING])?;
        let rows = tables(db)?.into_iter().filter_map(|table| count(db, table).transpose()).sum::<Result<u64>>()?;
        db.set_meta(MOVED, &name).map(|()| Migrated { target: name.clone(), rows })
    })
}

fn close(source: &mut Db, target: &str) -> Result<()> {
    if source.meta(MOVED)?.is_some() {
        return Err(Error::new("another process has moved this state"));
    }
    for (number, event) in GUARDED.iter().enumerate() {
        let refuse = "SELECT RAISE(ABORT, 'this state has moved to PostgreSQL')";
        source
            .execute(&format!("CREATE TRIGGER IF NOT EXISTS moved_{number} BEFORE {event} BEGIN {refuse}; END"), &[])?;
    }
    if source.meta(MOVE)?.is_none() {
        source.set_meta(MOVE, &hex::encode(random::<16>()?))?;
    }
    source.set_meta(MOVING, target)
}

/// Undoes [`close`], unless another process has finished the move meanwhile.
fn reopen(source: &mut Db) -> Result<()> {
    if source.execute("DELETE FROM meta WHERE name = $1", params![MOVING])? == 0 {
        return Ok(());
    }
    source.execute("DELETE FROM meta WHERE name = $1", params![MOVE])?;
    (0..GUARDED.len()).try_for_each(|number| source.execute(&format!("DROP TRIGGER moved_{number}"), &[]).map(drop))
}

fn tables(source: &mut Db) -> Result<Vec<String>> {
    source.column("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'", &[])
}

fn copy(source: &mut Db, target: &mut Db) -> Result<()> {
    target.create_schema()?;
    target.execute("DELETE FROM meta", &[])?;
    for table in tables(source)? {
        let all = format!("SELECT * FROM {table}");
        let (mut sent, mut found, mut batch) = (Fingerprint::default(), Fingerprint::default(), Batch::default());
        source.each(&all, &[], |row| {
            sent.add(row);
            batch.push(row);
            if batch.rows < BATCH_ROWS && batch.bytes < BATCH_BYTES { Ok(()) } else { batch.insert(target, &table) }
        })?;
        batch.insert(target, &table)?;
        target.each(&all, &[], |row| {
            found.add(row);
            Ok(())
        })?;
        if found != sent {
            return Err(Error::new(format!("the copy of the table `{table}` differs from its source")));
        }
        target.execute(&format!("ANALYZE {table}"), &[])?;
    }
    target.execute("DELETE FROM meta WHERE name = $1", params![MOVING]).map(drop)
}

/// The number of rows and the sum of their hashes, which does not depend on their order.
#[derive(Default, PartialEq)]
struct Fingerprint(u64, u128);

impl Fingerprint {
    fn add(&mut self, row: Row<'_>) {
        let mut hasher = Sha256::new();
        for value in row.0 {
            let (kind, number, bytes): (u8, i64, &[u8]) = match *value {
                Value::Null => (0, 0, &[]),
                Value::Int(number) => (1, number, &[]),
                Value::Text(text) => (2, text.len() as i64, text.as_bytes()),
                Value::Blob(bytes) => (3, bytes.len() as i64, bytes),
            };
            [&[kind], &number.to_le_bytes()[..], bytes].into_iter().for_each(|part| hasher.update(part));
        }
        let hash = hasher.finalize();
        *self = Self(self.0 + 1, self.1.wrapping_add(u128::from_le_bytes(std::array::from_fn(|index| hash[index]))));
    }
}

/// A [`Value`] that outlives its row.
enum Kept {
    Null,
    Int(i64),
    Text(String),
    Blob(Vec<u8>),
}

#[derive(Default)]
struct Batch {
    values: Vec<Kept>,
    rows: usize,
    bytes: usize,
}

impl Batch {
    fn push(&mut self, row: Row<'_>) {
        self.rows += 1;
        for value in row.0 {
            let (kept, bytes) = match *value {
                Value::Null => (Kept::Null, 0),
                Value::Int(number) => (Kept::Int(number), 8),
                Value::Text(text) => (Kept::Text(text.into()), text.len()),
                Value::Blob(bytes) => (Kept::Blob(bytes.into()), bytes.len()),
            };
            self.values.push(kept);
            self.bytes += bytes;
        }
    }

    fn insert(&mut self, target: &mut Db, table: &str) -> Result<()> {
        let Self { values, rows, .. } = std::mem::take(self);
        let Some(width) = values.len().checked_div(rows) else { return Ok(()) };
        let places: Vec<String> = (1..=values.len()).map(|number| format!("${number}")).collect();
        let rows: Vec<String> = places.chunks(width).map(|row| row.join(",")).collect();
        let values = values.iter().map(|kept| match kept {
            Kept::Null => Value::Null,
            Kept::Int(number) => Value::Int(*number),
            Kept::Text(text) => Value::Text(text),
            Kept::Blob(bytes) => Value::Blob(bytes),
        });
        target.execute(&format!("INSERT INTO {table} VALUES ({})", rows.join("),(")), &Vec::from_iter(values)).map(drop)
    }
}
