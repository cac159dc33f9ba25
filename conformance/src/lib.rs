//! Audits any crawler against RFC 9309 and against its own promises.
//!
//! This is the library behind the `knigge-audit` program. It never depends on the crawler that it judges.

// Public only so that the program can reach it; it is no part of the API.
mod botpage;
#[doc(hidden)]
pub mod cli;
mod command;
mod probe;
mod report;
mod suite;
mod wording;
// Public only for the tests of crawlers in this workspace.
#[doc(hidden)]
pub mod verify;
