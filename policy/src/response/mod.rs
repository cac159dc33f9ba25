//! What comes back: limits, decoding, Retry-After, and the facts that the log keeps.

mod coding;
mod fetched;
mod observation;
mod parser;
mod received;
pub(crate) mod retry_after;
mod saved;

pub(crate) use coding::{decode, is_binary};
pub(crate) use fetched::{Fetched, Finding};
pub use observation::Observation;
pub(crate) use parser::{Body, ResponseParser, is_html, is_page_with_preamble, looks_like_markup};
pub use received::{HeaderLines, Response};
pub(crate) use received::{Message, Received};
