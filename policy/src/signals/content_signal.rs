//! `Content-Signal`, of Cloudflare's Content Signals Policy: a line in robots.txt, with or without
//! a path, or a header.
//!
//! ```
//! use knigge_policy::signals::content_signal::ContentSignal;
//! use knigge_policy::usage::Permission;
//! use knigge_policy::{Purpose, Reading};
//!
//! let file = b"User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /";
//! let signal = ContentSignal::parse(file, &"ExampleBot".parse()?, Reading::Cautious);
//! let preferences = signal.check(&"https://example.com/a".parse()?);
//! assert_eq!(preferences.permission(Purpose::AiTrain), Permission::Refused);
//! assert_eq!(preferences.reasons()[0].line(), Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use url::Url;

use super::lines::Lines;
use super::preferences::{Dialect, Preferences, Stance, Stances, purpose_of, refused_keys};
use crate::base::Token;
use crate::profile::{Purpose, Reading};
use crate::reason::Code;
use crate::robots::Key;

pub(crate) const DIALECT: Dialect = Dialect {
    header: "content-signal",
    key: Key::ContentSignal,
    read,
    granted: Code::ContentSignalYes,
    refused: Code::ContentSignalNo,
    is_rule: false,
};

/// The `Content-Signal` lines of one robots.txt, for one crawler.
#[derive(Debug)]
pub struct ContentSignal(Lines);

impl ContentSignal {
    /// Reads them from the bytes of a robots.txt.
    pub fn parse(robots_txt: &[u8], token: &Token, reading: Reading) -> Self {
        Self(Lines::parse(robots_txt, token, reading, &DIALECT))
    }

    /// What they say of an address. For each key the longest path decides, and on equal paths the
    /// refusal.
    pub fn check(&self, url: &Url) -> Preferences {
        self.0.check(url, false)
    }
}

/// Reads the value of one `Content-Signal` header.
pub fn header(value: &str, reading: Reading) -> Preferences {
    DIALECT.read_header(value, reading)
}

fn read(list: &str, reading: Reading) -> Stances {
    let mut stances = Stances::default();
    for (key, value) in list.split(',').filter_map(|pair| pair.trim().split_once('=')) {
        match (
            super::preferences::PURPOSES.into_iter().find(|purpose| purpose.as_str() == key),
            value,
        ) {
            (Some(purpose), "yes") => stances.raise(purpose, Stance::Grants),
            (Some(purpose), "no") => stances.raise(purpose, Stance::Refuses),
            // The lowest level of `use` lets nothing be kept, which rules out an index and a
            // training set.
            (None, "immediate") if key == "use" && reading == Reading::Cautious => {
                stances.raise(Purpose::Search, Stance::Implies);
                stances.raise(Purpose::AiTrain, Stance::Implies);
            }
            _ => {}
        }
    }
    if reading == Reading::Cautious {
        for purpose in refused_keys(list).filter_map(|key| purpose_of(&key)) {
            stances.raise(purpose, Stance::Misspells);
        }
    }
    stances
}
