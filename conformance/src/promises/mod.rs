//! The promises, and their measurement from the times, statuses and files in a log, an archive
//! or an access log.
//!
//! Nothing here calls the engine or takes a wait or a verdict from it, so that a fault in the
//! engine cannot hide itself. What the two share is the profile's reader, the robots.txt parser and
//! the list of public suffixes.

mod amount;
mod check;
mod conduct;
mod erasure;
mod made;
mod measure;
mod opt_outs;
mod sight;
mod table;

pub use amount::Amount;
pub(crate) use check::{Checker, Given, Held, Judged, Observer, Standard, Timeline};
pub use conduct::{Case, Conduct, Counters};
pub use erasure::{Erasure, Ordered};
pub use measure::Measure;
pub(crate) use opt_outs::OptOuts;
pub(crate) use sight::Needs;
pub use table::Promise;
