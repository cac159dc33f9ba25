//! What comes back: limits, decoding, Retry-After, and the facts that the log keeps.

mod coding;
mod fetched;
mod observation;
mod parser;
mod received;
pub(crate) mod retry_after;
mod saved;

pub(crate) use fetched::{Fetched, Finding};
pub use observation::Observation;
pub(crate) use parser::{Body, ResponseParser};
pub use received::{HeaderLines, Response};
