//! Moving a state from its folder to PostgreSQL.
//!
//! The folder is closed first and the copy committed after that, so at no time can both be crawled.

use std::ffi::OsStr;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::keys::random;
use crate::store::meta::{self, Key};
use crate::store::{Db, Location, Mode, transfer};

/// What [`migrate`] has moved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Migrated {
    /// The database, without its user and password.
    pub target: String,
    /// Rows of all tables.
    pub rows: u64,
}

/// Copies the state in `folder` to the PostgreSQL database at `url`, checks each table against its
/// source, and closes the folder for good. The master key is not needed, and stays where it is. An
/// interrupted move is simply repeated.
///
/// ```no_run
/// let moved = knigge_gate::migrate("knigge-state", "postgres://db.example.org/crawl")?;
/// println!("{} rows are now in {}", moved.rows, moved.target);
/// # Ok::<(), knigge_gate::Error>(())
/// ```
///
/// # Errors
/// If the folder holds no state or has moved already, the database holds one, or the copy fails.
pub fn migrate(folder: impl AsRef<Path>, url: &str) -> Result<Migrated> {
    let (from, to) =
        (Location::parse(folder.as_ref().as_os_str())?, Location::parse(OsStr::new(url))?);
    let (Location::Folder(_), Location::Postgres(_)) = (&from, &to) else {
        return Err(Error::invalid(
            "a state moves from a folder (--state) to a postgres:// URL (--to)",
        ));
    };
    let source = Db::open_unless_moved(&from, false, None, |_| Ok(()))?;
    let mut source = source.ok_or_else(|| from.no_state())?;
    let (mut target, name) = (source.reconnect(&to)?, to.to_string());

    let (earlier, was_closed) = source.transaction(Mode::Read, |db| {
        Ok((meta::get(db, Key::Move)?, meta::get(db, Key::MovingTo)?.is_some()))
    })?;
    let is_copied = target.transaction(Mode::Global, |db| match db.has_schema()? {
        false => Ok(false),
        true if earlier.is_some() && meta::get(db, Key::Move)? == earlier => Ok(true),
        true => Err(Error::invalid(format!(
            "{name} is not empty: its schema `knigge` holds a state already"
        ))),
    })?;
    if !is_copied {
        source.transaction(Mode::Global, |db| close(db, &name))?;
        let mut may_have_committed = was_closed;
        let copied = target.transaction(Mode::Global, |target| {
            source.transaction(Mode::Read, |source| transfer::copy(source, target))?;
            meta::unset(target, Key::MovingTo).map(|_| may_have_committed = true)
        });
        match copied {
            Err(error) if may_have_committed => {
                return Err(Error::new(error.kind(), format!("{error}; migrate again to finish")));
            }
            Err(error) => return source.transaction(Mode::Global, reopen).and(Err(error)),
            Ok(()) => {}
        }
    }
    source.transaction(Mode::Global, |db| {
        meta::unset(db, Key::MovingTo)?;
        let rows = transfer::count_rows(db)?;
        meta::set(db, Key::MovedTo, &name).map(|()| Migrated { target: name.clone(), rows })
    })
}

fn close(source: &mut Db, target: &str) -> Result<()> {
    if meta::get(source, Key::MovedTo)?.is_some() {
        return Err(Error::new(ErrorKind::Superseded, "another process has moved this state"));
    }
    transfer::refuse_writes(source)?;
    if meta::get(source, Key::Move)?.is_none() {
        meta::set(source, Key::Move, &hex::encode(random::<16>()?))?;
    }
    meta::set(source, Key::MovingTo, target)
}

/// Undoes [`close`], unless another process has finished the move meanwhile.
fn reopen(source: &mut Db) -> Result<()> {
    if !meta::unset(source, Key::MovingTo)? {
        return Ok(());
    }
    meta::unset(source, Key::Move)?;
    transfer::allow_writes(source)
}
