//! What a section of the report is, and what it is written with. A section is serialised as its
//! part of the JSON.

use std::io;

use knigge_policy::Timestamp;

pub(super) use super::facts::Fact;
pub(super) use super::page::Page;
pub(super) use super::request::Request;
pub(super) use super::sheet::{Sheet, entry, number, quote, row, unit};
pub(super) use crate::output::Table;
use crate::promises::Promise;
use crate::verify::{Audit, Change};
use crate::wording::Lang;

/// What is known only when the whole log has been read.
pub struct End<'a> {
    pub request: &'a Request,
    pub lang: Lang,
    /// For an inspection, only its conduct is filled in.
    pub audit: &'a Audit,
    /// The promises that the crawler is held to.
    pub promises: &'a [Promise],
    /// The first and the last entry within the selection.
    pub period: Option<(Timestamp, Timestamp)>,
}

impl End<'_> {
    /// The time as of which deadlines are judged.
    pub fn now(&self) -> Timestamp {
        let Audit { upkeep, integrity, period, .. } = self.audit;
        // After a correction of the clock, the latest entry may bear a time that never came.
        let is_corrected = upkeep.iter().any(|upkeep| matches!(upkeep.change, Change::ClockSet(_)));
        let last_entry = period.map(|period| period.1).filter(|_| !is_corrected);
        integrity.signed.max(last_entry).unwrap_or_default()
    }
}

pub trait Section {
    /// Takes what it needs while the log passes by, which happens only once.
    fn gather(&mut self, fact: Fact<'_>, request: &Request);

    /// Puts its facts into their final form.
    fn finish(&mut self, end: &End<'_>);

    /// Writes its rows of the CSV.
    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()>;

    /// Its part of the HTML. Write this method with [`template`].
    fn html(&self, page: &Page<'_>) -> askama::Result<String>;

    /// Its lines for a terminal, where only what bears on the finding is shown.
    fn text(&self, _: &Page<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Its anchor and label in the first page's navigation, if it has a place there.
    fn link(&self, _: Lang) -> Option<(&'static str, &'static str)> {
        None
    }
}

/// Writes [`Section::html`] from a template, which sees the section as `it`, `page` and `lang`.
///
/// The derive's name must come from the caller's file. Askama finds templates from the file that has
/// it, and where this crate is a dependency, rustc then looks for them from the caller's.
macro_rules! template {
    ($derive:tt for $section:ty, $path:literal) => {
        fn html(&self, page: &$crate::report::page::Page<'_>) -> askama::Result<String> {
            use askama::Template as $derive;
            #[derive($derive)]
            #[template(path = $path)]
            #[allow(dead_code, reason = "not every template needs every field")]
            struct Html<'a> {
                it: &'a $section,
                page: &'a $crate::report::page::Page<'a>,
                lang: $crate::wording::Lang,
            }
            askama::Template::render(&Html { it: self, page, lang: page.lang })
        }
    };
}
pub(super) use template;
