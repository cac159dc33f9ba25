//! A pure crawl policy engine.

mod error;
mod head;
pub mod host;
pub mod profile;
mod reason;
pub mod robots;
mod time;
mod token;
pub mod units;

pub use error::Error;
pub use head::Head;
pub use profile::{Profile, Purpose, Reading, Store};
pub use reason::{Basis, Code, Reason, Source, printable};
pub use time::Timestamp;
pub use token::Token;
pub use url::Url;
