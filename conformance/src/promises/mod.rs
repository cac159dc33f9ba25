//! The promises, and their measurement from the times, statuses and files in a log.
//!
//! Nothing here calls the engine or takes a wait or a verdict from it, so that a fault in the
//! engine cannot hide itself. What the two share is the profile's reader, the robots.txt parser and
//! the list of public suffixes.

mod amount;
mod check;
mod conduct;
mod erasure;
mod measure;
mod opt_outs;
mod table;

pub use amount::Amount;
pub(crate) use check::{Checker, Timeline};
pub use conduct::{Case, Conduct, Counters};
pub use erasure::Erasure;
pub use measure::Measure;
pub(crate) use opt_outs::OptOuts;
pub use table::Promise;
