//! What people read, in English and German. Each text takes both at once, so a missing language
//! fails the build.

mod amounts;
mod names;
mod promises;
mod reasons;
mod terms;

use serde::Serialize;

pub(crate) use reasons::is_reservation;
pub(crate) use terms::{Term, Topic};

/// The language of a report or a bot page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Lang {
    /// English
    En,
    /// German
    De,
}

impl Lang {
    pub fn pick<T>(self, english: T, german: T) -> T {
        match self {
            Self::En => english,
            Self::De => german,
        }
    }

    pub fn tag(self) -> &'static str {
        self.pick("en", "de")
    }
}

/// Formats the English or the German text.
macro_rules! say {
    ($lang:expr, $english:literal, $german:literal $(,)?) => {
        match $lang {
            $crate::wording::Lang::En => format!($english),
            $crate::wording::Lang::De => format!($german),
        }
    };
}
pub(crate) use say;

/// Splits one of our sentences at its backticks. `true` marks the pieces that are code.
pub(crate) fn pieces(sentence: &str) -> impl Iterator<Item = (bool, &str)> {
    [false, true]
        .into_iter()
        .cycle()
        .zip(sentence.split('`'))
        .filter(|(_, piece)| !piece.is_empty())
}
