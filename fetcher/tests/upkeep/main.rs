//! Promises and evidence across releases, restores and wrong clocks, in both stores.
//!
//! `.ci/postgres cargo test -p knigge --test upkeep -- --include-ignored` covers both.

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
            #[ignore = "needs .ci/postgres"]
            fn $test() {
                super::$test(crate::keeper::Store::Postgres(crate::database::Database::new()));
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
mod format_2;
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
