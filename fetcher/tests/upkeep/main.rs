//! Promises and evidence across releases, restores and wrong clocks, in both stores.
//!
//! Run it as `.ci/postgres cargo test -p knigge --test upkeep`. Without a database, a test that
//! needs one says so.

#![cfg(unix)]

/// Runs each of these functions as a test on a state folder, and as one on PostgreSQL.
macro_rules! in_both_stores {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[test]
            fn $test() {
                super::$test(crate::keeper::Store::Folder);
            })*
        }

        mod on_postgres {
            $(#[test]
            fn $test() {
                let Some(database) = crate::database::Database::new() else { return };
                super::$test(crate::keeper::Store::Postgres(database));
            })*
        }
    };
}

#[allow(dead_code, reason = "the crawl tests use the rest")]
#[path = "../crawl/bot.rs"]
mod bot;
mod cases;
mod clocks;
mod corrections;
#[allow(dead_code, reason = "the fleet tests use the rest")]
#[path = "../fleet/database.rs"]
mod database;
mod growth;
mod hostnames;
mod keeper;
#[allow(dead_code, reason = "the crawl tests use the rest")]
#[path = "../crawl/program.rs"]
mod program;
mod releases;
mod reports;
mod restores;
mod retention;
mod revocations;
mod rights;
mod stamps;
mod summary;
#[path = "../support/mod.rs"]
mod support;
mod why;
