//! The state, the log and the erasure of a crawl that keeps the promises of a profile.

mod clock;
mod commit;
mod erasure;
mod error;
mod evidence;
mod export;
mod frontier;
mod gate;
mod keys;
#[cfg(feature = "postgres")]
mod migrate;
mod permit;
mod recover;
mod store;
mod upgrade;
mod upkeep;

pub use clock::Clock;
pub use commit::Options;
pub use erasure::Purged;
pub use error::{Error, ErrorKind};
pub use export::{Filter, Status, Waiting};
pub use frontier::{Counters, Frontier, Round};
pub use gate::Gate;
pub use knigge_policy as policy;
pub use knigge_policy::erasure::Receipt;
#[cfg(feature = "postgres")]
pub use migrate::{Migrated, migrate};
pub use permit::Permit;
pub use recover::{ClockSet, Reapplied, RecoverOptions, Recovered};
