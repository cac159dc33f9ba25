//! Opt-outs, the erasure and restriction of single pages, and their deadlines.
//!
//! An [`OptOut`] blocks a host in each site that knows it, until a [`Revocation`] ends that. An
//! [`Order`] bars single pages, and a [`Case`] gives either the operator's reference and the day on
//! which it came in. `knigge-gate` carries them out, and returns a [`Receipt`] or the order.

mod case;
mod ledger;
mod opt_out;
mod order;
mod progress;
mod revocation;

#[doc(hidden)]
pub use case::Cases;
pub(crate) use case::answer_by;
pub use case::{Act, Case, Step};
pub use ledger::Receipt;
#[doc(hidden)]
pub use ledger::{Hold, Ledger};
pub use opt_out::OptOut;
#[doc(hidden)]
pub use order::Coverage;
pub use order::Order;
#[doc(hidden)]
pub use progress::{Duty, Erasure};
pub use revocation::Revocation;

pub use crate::site::{Address, Bar};
