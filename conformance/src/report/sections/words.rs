//! The glossary, which only the HTML has.

use std::io;

use crate::report::section::{End, Fact, Request, Section, Sheet, template};
use crate::wording::Lang;

#[derive(Default)]
pub struct Words;

impl Section for Words {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, _: &mut Sheet<'_>) -> io::Result<()> {
        Ok(())
    }

    template!(Template for Words, "report/sections/words.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("words", lang.pick("Words used", "Begriffe")))
    }
}
