//! Audits any crawler against RFC 9309 and against its own promises.
//!
//! Use the program `knigge-audit`: its flags, exit status and output formats are the stable
//! interface. This library has no stable API. Its hidden items serve Knigge's own tests and fuzz
//! targets, and may change in any release. To read a log from Rust, use [`knigge_policy::log`].

// A folder imports only those before it in the order that `tests/layout.rs` states and checks.

mod botpage;
#[doc(hidden)]
pub mod cli;
mod output;
mod probe;
mod process;
mod promises;
mod reconcile;
mod report;
mod source;
mod suite;
mod summary;
#[doc(hidden)]
pub mod verify;
mod wording;

pub use cli::program::run;
#[doc(hidden)]
pub use probe::signature::accepts as accepts_signature;
