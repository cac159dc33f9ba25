//! What every other folder builds on: time, hosts, digests, heads, units and errors.

mod address;
pub mod clock;
pub(crate) mod compression;
pub(crate) mod date;
mod digest;
mod error;
mod head;
pub mod host;
pub(crate) mod json;
mod printable;
pub(crate) mod reference;
pub(crate) mod revision;
pub(crate) mod spelling;
mod time;
mod token;
pub mod units;

pub use digest::Digest;
pub(crate) use digest::{Hex, short_digest};
pub use error::{Error, ErrorKind};
pub use head::Head;
pub(crate) use head::status_of;
pub use printable::{printable, printable_json};
pub use revision::Revision;
pub use time::Timestamp;
pub use token::Token;
