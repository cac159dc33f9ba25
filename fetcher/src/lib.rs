//! A web crawler that keeps the promises of a [profile](policy::Profile) and logs the proof.
//!
//! This crate decides nothing and stores nothing: it takes permits from the [`gate`], sends the
//! requests and hands back the responses. A crawler with its own client and queue needs only that.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//! use knigge::{CrawlOptions, Filter, Options, State};
//!
//! let mut options = Options::default();
//! options.token = Some("ExampleBot".into());
//! options.contact = Some("https://example.org/bot".into());
//! let mut state = State::open("knigge-state", &options)?;
//!
//! let seeds = ["https://example.com/".parse()?];
//! let summary = state.crawl(seeds, &CrawlOptions::default(), |_| ControlFlow::Continue(()))?;
//! println!("{} pages stored", summary.stored);
//! state.export_pages(&Filter::default(), std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod cli;
mod crawl;
mod files;
mod http;
mod identity;
mod state;

pub use check::{Checked, Checker};
pub use cli::program::run;
pub use crawl::{CrawlOptions, Stamping};
pub use files::read_profile;
pub use http::{Client, Network};
pub use knigge_gate::{
    self as gate, Clock, ClockSet, Counters as Summary, Error, ErrorKind, Filter, Migrated,
    Options, Purged, Reapplied, Receipt, RecoverOptions, Recovered, Stamped, Status, Waiting,
    migrate,
};
pub use knigge_policy as policy;
pub use state::State;

type Result<T> = std::result::Result<T, Error>;
