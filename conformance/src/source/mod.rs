//! Reads the evidence of a crawl, which is an exported log. Nothing here judges it.

mod export;
mod filter;
mod place;
mod record;

pub use export::Files;
pub(crate) use export::{Chain, read};
pub use filter::Filter;
pub use place::Place;
pub(crate) use place::{hostname_or, shortened};
pub(crate) use record::{first_code, has_reason, is_before, is_permission};
