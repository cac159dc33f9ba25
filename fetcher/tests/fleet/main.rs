//! The fleet: both stores, PostgreSQL's failures, the move between the two, WARC and metrics.
//!
//! Run it as `.ci/postgres cargo test -p knigge --test fleet -- --include-ignored --skip warcio`.

#![cfg(unix)]

mod connecting;
mod contract;
mod database;
mod faults;
mod hosts;
mod metrics;
mod migration;
#[path = "../../benches/crawl/relay.rs"]
mod relay;
mod safeguards;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
mod trips;
mod warc;
mod workplace;
