//! The decision log: records, a hash chain for each site, signed checkpoints, and the exported
//! file.
//!
//! A crawler with its own fetcher that writes its log with these types gets the same audit and
//! reports as `knigge`.
//!
//! ```
//! use knigge_policy::log::{Chain, Checkpoint, Export, Heads, Reader, SigningKey};
//! use knigge_policy::{Engine, Profile, Scope, Site, Task};
//!
//! let profile = Profile::preset("search-index")?.with_token("ExampleBot")?.with_url("https://example.org/bot")?;
//! let (engine, now) = (Engine::new(profile)?, "2026-03-03T12:00:00Z".parse()?);
//! let task = Task::seed("https://example.com/".parse()?, Scope::Host);
//! let (mut site, mut chain) = (Site::new(task.site()), Chain::new(task.site()));
//!
//! // A real crawler draws each salt and the key's seed from the system's random source.
//! let decision = engine.decide(&mut site, &task, now);
//! let links: Vec<_> = decision.effects().records().iter().map(|record| chain.append(record, [1; 16])).collect();
//!
//! let (key, heads) = (SigningKey::from_seed(&[2; 32]), Heads::from_iter([&chain]));
//! let checkpoint = Checkpoint::sign(&heads, None, &key, now);
//! let mut export = Export::new(&key, &heads, &checkpoint, true);
//! let mut lines = vec![export.header(), export.checkpoint(&checkpoint), export.site(0, &chain)];
//! lines.extend(engine.logged_profiles().map(|text| export.profile(text)));
//! lines.extend(links.iter().map(|link| export.entry(link)));
//! lines.push(export.end());
//!
//! let mut reader = Reader::default();
//! for line in &lines {
//!     reader.read(line)?;
//! }
//! reader.finish()?;
//! assert_eq!(reader.take_faults(), []);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anchor;
mod chain;
mod checkpoint;
mod expiry;
mod export;
mod lines;
mod open_chain;
mod reader;
mod record;
mod stamp;

pub use anchor::Anchor;
pub use chain::{Chain, Link};
pub use checkpoint::{Checkpoint, Heads, PublicKey, SigningKey};
#[doc(hidden)]
pub use expiry::Cut;
pub use expiry::Expiry;
pub use export::Export;
#[doc(hidden)]
pub use lines::Lines;
#[doc(hidden)]
pub use reader::Prepared;
pub use reader::{Entry, Item, Reader};
pub(crate) use record::Context;
pub use record::{Event, FileCopy, Record, Recovery, Ruling, Snapshot};
pub use stamp::{Stamp, StampQuery};

pub use crate::base::Digest;
pub use crate::replay::{Replay, Replayed};
pub use crate::response::{Excuse, Observation};
pub use crate::site::{Carry, Correction};

/// The name of the chain that records what concerns all sites: changes of profile, upgrades,
/// recoveries and settings of the clock. No site can have it.
pub const PROFILE_CHAIN: &str = "(profile)";

/// The name of the chain that records what was done for each [case](crate::erasure::Case). No site
/// can have it, and an export of one site lacks it.
pub const CASES_CHAIN: &str = "(cases)";

/// Whether a chain is a site's, and none of the two that concern all sites.
pub fn is_site(chain: &str) -> bool {
    ![PROFILE_CHAIN, CASES_CHAIN].contains(&chain)
}

/// The version of the exported log.
const FORMAT: u32 = 2;
