//! Reads the evidence of a crawl: an exported log, archives or access logs. Nothing here judges it.

mod access;
mod agent;
mod ahead;
mod client;
mod copies;
mod export;
mod filter;
mod input;
mod intake;
mod inventory;
mod observed;
mod period;
mod place;
mod record;
mod spool;
mod warc;

pub(crate) use agent::Agent;
pub use ahead::{Line, locked};
pub(crate) use client::Known;
pub(crate) use copies::{Copies, Copy};
pub use export::Files;
pub(crate) use export::{Chain, is_export, read};
pub use filter::Filter;
pub(crate) use intake::{Evidence, Requests, Selection, UNNAMED_HOST, read as read_others};
pub(crate) use inventory::{File, Inventory};
pub(crate) use observed::{Capture, Form, Observed, Sender, Time};
pub(crate) use period::{Period, widen};
pub use place::Place;
pub(crate) use place::{hostname_or, shortened};
pub(crate) use record::{first_code, has_reason, is_before, is_permission};
pub(crate) use warc::Archives;
