//! Opt-outs, holds and their deadlines: what must be erased, and when.
//!
//! An [`OptOut`] has an [`Erasure`] in each site that knows one of its hosts. A store keeps those
//! and the [`Hold`]s, asks the [`Ledger`] which [`Duty`] is due, carries it out, and says that it
//! is [done](Erasure::done). A [`Revocation`] ends the block and the duty to delete log entries.
//! An [`Order`] does the same for single pages, and a [`Case`] gives either the operator's reference
//! and the day on which it came in.
//!
//! ```text
//!            at once             at once
//!  blocked --DeleteContent--> --Flush--> content erased ----------------------Rewrite--> bytes erased
//!     |                                                                 two days before the deadline
//!     +------DeleteEntries--> entries deleted --Rewrite--> log erased
//!        two days before the deadline,           at once
//!        unless a hold covers one of its hosts
//! ```
//!
//! ```
//! use knigge_policy::erasure::{Duty, Erasure, Hold, Ledger};
//! use knigge_policy::{Engine, Profile, Site};
//!
//! let profile = Profile::preset("search-index")?.with_token("ExampleBot")?.with_url("https://example.org/bot")?;
//! let (engine, now) = (Engine::new(profile)?, "2026-03-03T12:00:00Z".parse()?);
//! let (opt_out, _record) = engine.opt_out(&mut Site::new("example.com"), "example.com", true, now)?;
//! let mut erasure = Erasure::new("example.com", opt_out);
//! erasure.done(Duty::DeleteContent, &erasure.clone(), now);
//!
//! let due = |holds| Ledger::new(vec![erasure.clone()], holds).due(&erasure, Duty::DeleteEntries);
//! assert_eq!(due(vec![]), Some("2026-03-31T12:00:00Z".parse()?));
//! assert_eq!(due(vec![Hold::new("shop.example.com", "example.com", now)]), None);
//! # Ok::<(), knigge_policy::Error>(())
//! ```

mod case;
mod ledger;
mod opt_out;
mod order;
mod progress;
mod revocation;

pub(crate) use case::answer_by;
pub use case::{Act, Case, Cases, Step};
pub use ledger::{Hold, Ledger, Receipt};
pub use opt_out::OptOut;
pub use order::{Coverage, Order};
pub use progress::{Duty, Erasure};
pub use revocation::Revocation;

pub use crate::site::{Address, Bar};
