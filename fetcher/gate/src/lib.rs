//! Keeps the promises of a [`Profile`] in a crawler that has its own HTTP client and queue, and
//! logs the proof.
//!
//! Ask the [`Gate`] before each request, and tell it what came back. It looks after robots.txt,
//! gaps, budgets, back-off, opt-outs and the signed log, across restarts, threads and processes.
//!
//! ```text
//!                 No: drop the URL       Wait: ask again later
//!                        ^                  ^
//!   URL --> Gate::ask ---+------------------+
//!    ^          |
//!    |          v  Go                     (committed before you get it)
//!    |       Permit --your GET--> Response --> Permit::finish
//!    |                                              |
//!    +-- found URLs, or this one again <-- Outcome -+--> the page, as far as it may be kept
//! ```
//!
//! ```
//! use knigge_gate::{Gate, Profile, Response, Verdict};
//!
//! let profile = "extends = 'rfc9309'
//!     identity = { token = 'ExampleBot', url = 'https://example.org/bot' }
//!     pace.gap = '0s'";
//! # let folder = tempfile::tempdir()?;
//! let gate = Gate::open(folder.path(), Profile::parse(profile.as_bytes())?)?;
//! let url = "https://example.com/".parse()?;
//!
//! let outcome = loop {
//!     match gate.ask(&url)? {
//!         Verdict::Go(permit) => {
//!             // Here your client sends a GET to `permit.url()` with `permit.headers()`.
//!             let (status, body) = match permit.url().path() {
//!                 "/robots.txt" => (404, ""),
//!                 _ => (200, "<title>Home</title><a href='/news'>News</a>"),
//!             };
//!             let headers = [("Content-Type", "text/html")];
//!             let response = Response::decoded(permit.url(), status, headers, body);
//!             let outcome = permit.finish(response)?;
//!             if outcome.is_done() {
//!                 break outcome;
//!             }
//!         }
//!         Verdict::Wait(wait) => std::thread::sleep(wait.duration()),
//!         Verdict::No(reasons) => panic!("{}", reasons[0]),
//!     }
//! };
//! assert_eq!(outcome.page().and_then(|page| page.content().title()), Some("Home"));
//! assert_eq!(outcome.found()[0].path(), "/news");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The example `async_crawler` is a whole crawler on tokio and reqwest. Every `knigge` command
//! works on the state, and `knigge-audit` on its exported log.

mod clock;
mod commit;
mod control;
mod erasure;
mod error;
mod evidence;
mod export;
mod frontier;
mod gate;
mod keys;
#[cfg(feature = "postgres")]
mod migrate;
mod outcome;
mod permit;
mod recover;
mod shared;
mod store;
mod upgrade;
mod upkeep;
mod verdict;

pub use clock::Clock;
pub use commit::{Options, Preview};
pub use control::{Corrected, Why};
pub use erasure::Purged;
pub use error::{Error, ErrorKind};
pub use evidence::{StampRequest, Stamped};
pub use export::{Backlog, Filter, OpenCase, OpenItem, Pending, Searched, Status, Waiting};
pub use frontier::{Counters, Frontier, Round};
pub use gate::Gate;
pub use knigge_policy as policy;
pub use knigge_policy::erasure::{Case, Order, Receipt};
pub use knigge_policy::{Connection, Profile, Response, Url, View};
#[cfg(feature = "postgres")]
pub use migrate::{Migrated, migrate};
pub use outcome::Outcome;
pub use permit::Permit;
pub use recover::{ClockSet, Reapplied, RecoverOptions, Recovered};
pub use verdict::{Verdict, Wait};

#[cfg(doctest)]
#[doc = include_str!("../tests/docs/gate.md")]
struct GatePage;
