//! The numbered changes of the schema. A released one is never edited, and uses no statement of the
//! tables' modules, which follow the latest schema.
//!
//! A format rises once between two releases, however much changes. Pages and entries that the first
//! release stored stay uncompressed.

mod second;

use knigge_policy::Revision;

use super::meta::{self, Key};
use super::{Approve, Db, Mode};
use crate::error::Result;

/// The one at index `n` turns format `n` into the next.
const MIGRATIONS: [fn(&mut Db) -> Result<()>; 2] =
    [|db| db.driver.define(include_str!("1.sql")), second::run];

/// The version of the schema, and of the JSON in it that is not the engine's.
pub(super) const FORMAT: u32 = MIGRATIONS.len() as u32;

/// How often to try: a worker of an earlier release that still runs may deadlock with a change of
/// its tables.
const ATTEMPTS: u32 = 3;

/// Brings the schema up to date in one transaction, so that a kill leaves either the old state or
/// the new. So does an objection by `approve`.
pub(super) fn upgrade(db: &mut Db, approve: Approve) -> Result<()> {
    let mut attempts = 1..ATTEMPTS;
    loop {
        match db.transaction(Mode::Exclusive, |db| run(db).and_then(|()| approve(db))) {
            Err(error) if error.is_transient() && attempts.next().is_some() => {}
            result => return result,
        }
    }
}

/// Runs the migrations that the database lacks. Another process may have run them since it was last
/// read.
pub(super) fn run(db: &mut Db) -> Result<()> {
    let found = if db.has_schema()? { meta::format(db)? } else { 0 };
    for (format, migration) in (1..).zip(MIGRATIONS).skip(found as usize) {
        migration(db)?;
        meta::set(db, Key::Format, &u32::to_string(&format))?;
    }
    if found == 0 { meta::set_revision(db, Revision::current()) } else { Ok(()) }
}
