//! What a profile tells people about their data, in English and German.
//!
//! The bot's public page and the answer to an access request both take their sentences from here,
//! so the two agree. Backticks in a sentence mark code. The wording may change in any release.
//!
//! ```
//! use knigge_policy::Profile;
//! use knigge_policy::wording::{Lang, purposes};
//!
//! let profile = Profile::preset("search-index")?;
//! assert_eq!(purposes(Lang::De, profile.general()), "Inhalte werden für die Websuche gesammelt.");
//! # Ok::<(), knigge_policy::Error>(())
//! ```

mod lang;
mod notice;
mod purposes;
mod storage;

pub use lang::Lang;
pub use notice::{Item, Part, notice};
pub use purposes::{purposes, training};
pub use storage::{field, retention, storage};

/// Formats the English or the German text.
macro_rules! say {
    ($lang:expr, $english:literal, $german:literal $(,)?) => {
        $lang.pick(format!($english), format!($german))
    };
}
use say;
