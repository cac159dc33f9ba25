//! What comes back: limits, decoding, Retry-After, and the facts that the log keeps.

mod coding;
pub(crate) mod control_file;
mod excuse;
mod fetched;
mod observation;
mod parser;
mod received;
pub(crate) mod retry_after;
mod saved;
pub(crate) mod sniff;

pub(crate) use coding::{Decoded, without_codings};
pub use excuse::Excuse;
pub(crate) use fetched::{Fetched, Finding};
pub use observation::Observation;
pub(crate) use parser::{Body, ResponseParser};
pub use received::{HeaderLines, Response};
pub(crate) use received::{Message, Received};

use crate::base::units::format_size;
use crate::reason::{Code, Reason, Source};

fn too_large(limit: u64) -> Reason {
    Reason::new(Code::TooLarge).quoting(Source::Profile, format_size(limit))
}
