//! The decision log: records, a hash chain for each site, signed checkpoints, and the exported
//! file.
//!
//! A crawler with its own fetcher that writes its log with these types gets the same audit and
//! reports as `knigge`. Append each step's records to the site's chain, and commit them with the
//! site before you send the request.
//!
//! ```
//! use std::collections::BTreeMap;
//! use knigge_policy::log::{Chain, Checkpoint, Export, Heads, Reader, SigningKey};
//! use knigge_policy::{Engine, Profile, Scope, Site, Task};
//!
//! let profile = Profile::preset("search-index")?.with_token("ExampleBot")?;
//! let profile = profile.with_url("https://example.org/bot")?;
//! let (engine, now) = (Engine::new(profile)?, "2026-03-03T12:00:00Z".parse()?);
//! let task = Task::seed("https://example.com/".parse()?, Scope::Host);
//! let (mut site, mut chain) = (Site::new(task.site()), Chain::new(task.site()));
//! let (mut links, mut files) = (Vec::new(), BTreeMap::new());
//!
//! // After every step, delays and refusals included. A salt that can be guessed would let anyone
//! // confirm what an erased entry said.
//! for record in engine.decide(&mut site, &task, now).effects().records() {
//!     let mut salt = [0; 16];
//!     getrandom::fill(&mut salt).map_err(|error| error.to_string())?;
//!     links.push(chain.append(record, salt));
//!     // The control files that the records name by digest.
//!     files.extend(record.file().map(|(digest, bytes)| (digest, bytes.to_vec())));
//! }
//!
//! // Draw the signing key's seed once, and keep it secret.
//! let mut seed = [0; 32];
//! getrandom::fill(&mut seed).map_err(|error| error.to_string())?;
//!
//! // To export, sign the heads of all chains, and write these lines to a file.
//! let (key, heads) = (SigningKey::from_seed(&seed), Heads::from_iter([&chain]));
//! let checkpoint = Checkpoint::sign(&heads, None, &key, now);
//! let mut export = Export::new(&key, &heads, &checkpoint, true);
//! let mut lines = vec![export.header(), export.checkpoint(&checkpoint), export.site(0, &chain)];
//! lines.extend(engine.logged_profiles().map(|text| export.profile(text)));
//! lines.extend(files.values().map(|bytes| export.file(bytes)));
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
//!
//! With several sites, write `site`, its files and its entries for each chain, in the order of the
//! heads. After a restart, `Chain::resume` and `Link::new` rebuild what you stored. Keep each
//! `Checkpoint` as JSON: the next one signs it, and an export lists them all.
//!
//! `Record` describes the JSON of an entry.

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
