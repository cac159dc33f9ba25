//! Says what a crawler may request, when, and what it may keep, with a reason for each answer.
//!
//! The crate does no I/O: you bring the HTTP client, the queue and the clock. It has three levels,
//! and the crate `knigge-gate` adds a fourth, with a durable state and log.
//!
//! # A matcher
//!
//! Parse a robots.txt once, and check any number of URLs without allocating. [`signals`] and
//! [`page`] do the same for usage signals and HTML.
//!
//! ```
//! use knigge_policy::{Reading, robots::Robots};
//!
//! let robots = Robots::parse(b"User-agent: *\nDisallow: /drafts/", &"ExampleBot".parse()?, Reading::Cautious);
//! let found = robots.check(&"https://example.com/drafts/1".parse()?);
//! assert_eq!((found.is_allowed(), found.line()), (false, Some(2)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # An offline judge
//!
//! [`Offline`] says whether a stored response may be used for a purpose, given the control files
//! that were stored with it: yes, no with reasons, or unknown with what is missing.
//!
//! # An engine
//!
//! An [`Engine`] enforces a [`Profile`]: control files, gaps, budgets, back-off and what is stored.
//! Ask it before each request, and tell it the answer. Each step leaves records for the [`log`].
//!
//! ```
//! use knigge_policy::{Change, Engine, Head, Profile, Scope, Site, Task, Timestamp, Verdict};
//!
//! let profile = Profile::preset("rfc9309")?.with_token("ExampleBot")?.with_url("https://example.org/bot")?;
//! let engine = Engine::new(profile)?;
//! let mut now: Timestamp = "2026-03-03T12:00:00Z".parse()?;
//! let mut stack = vec![Task::seed("https://example.com/".parse()?, Scope::Host)];
//! let (mut site, mut stored) = (Site::new(stack[0].site()), Vec::new());
//!
//! while let Some(task) = stack.pop() {
//!     let (verdict, effects) = engine.decide(&mut site, &task, now).into_parts();
//!     stack.extend_from_slice(effects.found());
//!     match verdict {
//!         Verdict::Deny => {}
//!         Verdict::FetchFirst(file) => stack.extend([task, file]),
//!         Verdict::Delay(wait) => {
//!             now = wait.until();
//!             stack.push(task);
//!         }
//!         Verdict::Allow(ticket) => {
//!             // Here your client sends a GET to `ticket.url()` with `ticket.headers()`.
//!             let (media_type, body) = match ticket.url().path() {
//!                 "/robots.txt" => ("text/plain", "User-agent: *\nCrawl-delay: 5\nDisallow: /drafts/"),
//!                 _ => ("text/html", "<title>Home</title><a href='/drafts/1'>A draft</a>"),
//!             };
//!             let answer = ticket.answered(&Head::new(200, [("Content-Type", media_type)]), body.as_bytes());
//!             let outcome = engine.settle(&mut site, &answer, now);
//!             stack.extend_from_slice(outcome.effects().found());
//!             if let Change::Put(page) = outcome.change() {
//!                 stored.push(format!("{} at {}", page.url(), page.fetched()));
//!             }
//!         }
//!     }
//! }
//! assert_eq!(stored, ["https://example.com/ at 2026-03-03T12:00:05Z"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `cargo run -p knigge-policy --example own_client` runs such a loop with a real HTTP client.
//!
//! # Stability
//!
//! Every documented item keeps working in later releases, and what `save` or the [`log`] wrote
//! stays readable. Every type is `Send` and `Sync`. Items that are hidden from these pages serve
//! Knigge's other crates, which ask for this exact version, and may change.
//!
//! The Public Suffix List is built in, but the version of `url` is your program's choice. A later
//! one may spell an address otherwise.

mod base;
mod engine;
pub mod erasure;
pub mod find;
pub mod log;
mod markup;
mod offline;
pub mod page;
pub mod profile;
mod reason;
mod replay;
mod request;
mod response;
pub mod robots;
#[doc(hidden)]
pub mod schedule;
pub mod signals;
mod site;
pub mod sitemap;
mod storage;
mod task;
pub mod usage;
#[doc(hidden)]
pub mod wording;

pub use base::{Error, ErrorKind, Head, Revision, Timestamp, Token, host, printable};
#[doc(hidden)]
pub use base::{clock, printable_json, units};
#[doc(hidden)]
pub use engine::Expired;
pub use engine::{
    Answer, Decision, Effects, Engine, Inspection, Kept, Next, Outage, OutageWatch, Outcome,
    Outlook, Ticket, Verdict, View,
};
pub use erasure::OptOut;
pub use offline::{Fetched, Judgement, May, Missing, Offline};
pub use profile::{Profile, Purpose, Purpose as Use, Reading, Store};
pub use reason::{Basis, Code, Reason, Source};
pub use request::{Connection, Kind, signature};
pub use response::{HeaderLines, Response};
pub use site::{LastAnswer, Paused, Reach, Site, Wait};
pub use storage::{Amendment, Change, Page, Removal};
pub use task::{Scope, Task};
pub use url::Url;

#[cfg(doctest)]
#[doc = include_str!("../tests/docs/library.md")]
struct LibraryPage;
