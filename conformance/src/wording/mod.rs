//! What people read, in English and German. Each text takes both at once, so a missing language
//! fails the build.

mod labels;
mod reasons;
mod scope;
mod settings;
mod tags;
mod terms;

pub(crate) use knigge_policy::wording::{Lang, purposes};
pub(crate) use labels::{Label, labelled};
pub(crate) use reasons::{basis, is_reservation, law, reason};
pub(crate) use scope::tlds;
pub(crate) use settings::{level, setting};
pub(crate) use tags::{ai_refusals, other_refusals, tags};
pub(crate) use terms::{Term, Topic, terms};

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
