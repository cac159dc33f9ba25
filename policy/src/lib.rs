//! A pure crawl policy engine.

mod engine;
mod error;
mod head;
pub mod host;
mod json;
pub mod log;
pub mod page;
pub mod profile;
mod reason;
pub mod robots;
pub mod signals;
pub mod sitemap;
mod time;
mod token;
pub mod units;
pub mod usage;

pub use engine::{
    Amendment, Answer, Change, Decision, Effects, Engine, Inspection, Kind, OptOut, Outcome, Page, Reach, Removal,
    Scope, Site, Task, Ticket, Verdict, Wait,
};
pub use error::Error;
pub use head::Head;
pub use profile::{Profile, Purpose, Reading, Store};
pub use reason::{Basis, Code, Reason, Source, printable};
pub use time::Timestamp;
pub use token::Token;
pub use url::Url;
