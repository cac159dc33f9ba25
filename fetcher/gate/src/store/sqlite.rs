//! The embedded store: one SQLite file in the state folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, Connection, ErrorCode, ToSql, params_from_iter};

use super::{Dialect, Driver, Mode, Obstacle, Value, Visit};
use crate::error::{Error, Result};

const FILE: &str = "state.sqlite";

/// `synchronous = FULL` makes a permission survive a power cut, and `secure_delete` zeroes deleted
/// rows.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON; PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192;";

/// How often to ask for another process's lock, a millisecond apart. SQLite's own pauses grow to
/// 100 ms, and would rarely meet the moments between the transactions of a busy crawl.
const BUSY_TRIES: i32 = 20_000;

/// What a rewrite leaves free for a crawl that goes on beside it.
const SPARE_BYTES: u64 = 4 << 20;

pub(super) struct Sqlite {
    connection: Connection,
    folder: PathBuf,
    translated: HashMap<String, String>,
}

impl Sqlite {
    pub fn open(folder: &Path, create: bool) -> Result<Option<Self>> {
        let path = std::path::absolute(folder.join(FILE))
            .map_err(|error| Error::io("no such folder", error))?;
        if !create && !path.exists() {
            return Ok(None);
        }
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(folder);
        created.map_err(|error| {
            Error::io(format!("cannot create the state folder {}", folder.display()), error)
        })?;

        let mut connection = Connection::open(path).checked()?;
        connection.set_prepared_statement_cache_capacity(128);
        // Otherwise a statement whose plan could depend on a parameter is compiled again for each
        // call.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).checked()?;
        connection.busy_handler(Some(wait_for_lock)).checked()?;
        // Two processes that turn on WAL at once are refused without the busy handler being asked.
        let mut tries = 0..50;
        while let Err(error) = connection.execute_batch(SETTINGS).checked() {
            if !error.is_transient() || tries.next().is_none() {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(Some(Self { connection, folder: folder.into(), translated: HashMap::new() }))
    }

    /// A write transaction locks the whole file, so row locks are left out.
    fn prepare(&mut self, sql: &str) -> Result<CachedStatement<'_>> {
        if let Some(translated) = self.translated.get(sql) {
            return self.connection.prepare_cached(translated).checked();
        }
        let unlocked = sql.split(" FOR UPDATE").next().unwrap_or(sql).replace('$', "?");
        self.connection
            .prepare_cached(self.translated.entry(sql.into()).or_insert(unlocked))
            .checked()
    }
}

fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    tries < BUSY_TRIES
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.execute(if mode == Mode::Read { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[]).map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[]).map(drop)
    }

    fn rollback(&mut self) {
        // After some errors SQLite has rolled back already, and says so.
        let _ = self.execute("ROLLBACK", &[]);
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        Ok(self.prepare(sql)?.execute(params_from_iter(params)).checked()? as u64)
    }

    fn each(&mut self, sql: &str, params: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
        let mut statement = self.prepare(sql)?;
        let width = statement.column_count();
        let mut rows = statement.query(params_from_iter(params)).checked()?;
        while let Some(row) = rows.next().checked()? {
            let values: Result<Vec<Value<'_>>> =
                (0..width).map(|index| read(row.get_ref(index).checked()?)).collect();
            visit(&values?)?;
        }
        Ok(())
    }

    fn has_schema(&mut self) -> Result<bool> {
        // `table_exists` would ask the connection's copy of the schema, which misses another
        // process's commit.
        self.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'meta'")?.exists([]).checked()
    }

    fn size(&mut self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0)).checked()?.unsigned_abs())
    }

    fn define(&mut self, sql: &str) -> Result<()> {
        self.connection.execute_batch(&sql.replace("BYTEA", "BLOB")).checked()
    }

    /// `secure_delete` has zeroed the rows in the file, so only the write-ahead log is left.
    fn flush(&mut self, patience: Duration) -> Result<Option<Obstacle>> {
        self.connection.busy_timeout(patience).checked()?;
        let is_blocked = self
            .connection
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        self.connection.busy_handler(Some(wait_for_lock)).checked()?;
        Ok(is_blocked.checked()?.then_some(Obstacle::Reader))
    }

    /// `secure_delete` misses the stale copies that rebalancing leaves in a page's unused space.
    fn rewrite(&mut self) -> Result<Option<Obstacle>> {
        let patience = Duration::from_secs(5);
        // Behind a reader, the copy would stay in the write-ahead log and fill the disk for
        // nothing.
        if let Some(reader) = self.flush(patience)? {
            return Ok(Some(reader));
        }
        // One copy goes to the temporary folder, which may be on the same disk, and one to the
        // write-ahead log.
        let needed = self.size()?.saturating_mul(2).saturating_add(SPARE_BYTES);
        let free = fs4::available_space(&self.folder)
            .map_err(|error| Error::io("cannot tell the free space", error))?;
        if free < needed {
            return Ok(Some(Obstacle::NoRoom(needed)));
        }
        let vacuumed = self.connection.execute_batch("VACUUM");
        let flushed = self.flush(patience);
        match vacuumed {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                Ok(Some(Obstacle::NoRoom(needed)))
            }
            vacuumed => vacuumed.checked().and(flushed),
        }
    }
}

fn read(value: ValueRef<'_>) -> Result<Value<'_>> {
    match value {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(number) => Ok(Value::Int(number)),
        ValueRef::Text(text) => str::from_utf8(text).map(Value::Text).map_err(Error::damaged),
        ValueRef::Blob(bytes) => Ok(Value::Blob(bytes)),
        ValueRef::Real(_) => Err(Error::damaged("a column holds a fraction")),
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        match *self {
            Self::Null => target.assign_null(),
            Self::Int(number) => number.to_sql(target),
            Self::Text(text) => text.to_sql(target),
            Self::Blob(bytes) => bytes.to_sql(target),
        }
    }
}

/// Stands in for `From`, which would make rusqlite's error part of the public API.
trait Checked<T> {
    fn checked(self) -> Result<T>;
}

impl<T> Checked<T> for rusqlite::Result<T> {
    fn checked(self) -> Result<T> {
        self.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Error::transient("another process keeps the state locked")
            }
            _ => Error::store(format!("cannot use {FILE} in the state folder: {error}")),
        })
    }
}
