//! The gate as a crawler with its own client and queue uses it. The web is a function, and time is
//! injected.
//!
//! `.ci/postgres cargo test -p knigge-gate --features postgres -- --ignored on_postgres` covers the
//! other store.

/// Runs each of these functions as a test on a state folder, and as one on PostgreSQL.
macro_rules! in_both_stores {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[test]
            fn $test() {
                super::$test(crate::crawler::Place::folder());
            })*
        }

        #[cfg(feature = "postgres")]
        mod on_postgres {
            $(#[test]
            #[ignore = "needs .ci/postgres"]
            fn $test() {
                super::$test(crate::crawler::Place::database());
            })*
        }
    };
}

mod asking;
#[allow(dead_code, reason = "the fetcher's tests use the rest")]
#[path = "../../../tests/support/clock.rs"]
mod clock;
mod copies;
mod crawler;
#[cfg(feature = "postgres")]
#[allow(dead_code, reason = "the fetcher's tests use the rest")]
#[path = "../../../tests/fleet/database.rs"]
mod database;
mod errors;
mod example;
mod fresh;
mod frontier;
mod known_urls;
mod layout;
mod misuse;
mod outage;
mod queues;
mod recheck;
mod redirects;
mod revisits;
mod sharing;
mod simulation;
mod unattended;
mod views;
mod year;
