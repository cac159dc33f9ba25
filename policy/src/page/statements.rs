//! A page's signals alone. Most pages state none, or all in their first lines, so the pass over the
//! page ends at the last tag that can hold one.

use std::sync::LazyLock;

use regex::bytes::Regex;
use url::Url;

use super::collect::{self, is_licence, signal_name};
use super::secrets::Secrets;
use crate::base::{Head, Token};
use crate::markup::charset;
use crate::markup::tokens::{self, Sink, Tag};
use crate::profile::Conduct;
use crate::signals::statement::Statement;

/// The same statements as a full scan finds.
pub(crate) fn of(body: &[u8], head: &Head, url: &Url, bot: (&Token, &Conduct)) -> Vec<Statement> {
    let html = charset::decode_page(body, head, url).0;
    let mut statements = collect::statements(&html, head, bot, at_most(html.as_bytes(), bot));
    if !statements.is_empty() {
        Secrets::new(head, Some(url), bot.1).remove_from_terms(&mut statements);
    }
    statements
}

/// How many tags hold a statement, if those in comments and scripts counted too. Each is read only
/// up to the next, which keeps this linear. `None` if one has not ended there.
fn at_most(html: &[u8], bot: (&Token, &Conduct)) -> Option<usize> {
    // With the `<` in it, the search would stop at every tag.
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i-u)meta|link").expect("the pattern is valid"));
    let before_names = NAME.find_iter(html).filter_map(|name| name.start().checked_sub(1));
    let mut starts = before_names.filter(|start| html[*start] == b'<').peekable();
    let mut count = 0;
    while let Some(start) = starts.next() {
        let mut first = FirstTag { bot, is_statement: None };
        tokens::run(&html[start..starts.peek().copied().unwrap_or(html.len())], &mut first);
        count += usize::from(first.is_statement?);
    }
    Some(count)
}

struct FirstTag<'a> {
    bot: (&'a Token, &'a Conduct),
    is_statement: Option<bool>,
}

impl Sink for FirstTag<'_> {
    fn start(&mut self, tag: &Tag) -> bool {
        self.is_statement.get_or_insert_with(|| match tag.name() {
            b"meta" => signal_name(tag, self.bot.0, self.bot.1).is_some(),
            name => name == b"link" && is_licence(tag),
        });
        true
    }

    fn end(&mut self, _: &[u8]) {}
    fn text(&mut self, _: &[u8]) {}

    fn is_done(&self) -> bool {
        self.is_statement.is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::Document;
    use super::*;
    use crate::profile::Profile;

    const PIECES: [&str; 22] = [
        "<meta name=robots content=noindex>",
        "<META NAME='tdm-reservation' CONTENT='1'/>",
        "<meta content='a>b <meta c' name='ExampleBot'>",
        "<meta name='r&#111;bots' content=noai>",
        "<meta http-equiv=X-Robots-Tag content=nofollow>",
        "<meta name=robots>",
        "<meta name=description content=noindex>",
        "<link rel=license type=application/rsl+xml href=/terms>",
        "<link rel=icon href=/i>",
        "<metadata>",
        "<meta ",
        "<!--",
        "-->",
        "<script>",
        "</script>",
        "<svg>",
        "<title>",
        "</title>",
        "<template>",
        "<p title='",
        "'>",
        "text",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
        })]
        #[test]
        fn skimming_finds_what_a_full_scan_finds(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..9),
        ) {
            static PROFILE: LazyLock<Profile> =
                LazyLock::new(|| Profile::preset("ai-train").unwrap());
            let (url, token) = ("https://example.com/".parse()?, "ExampleBot".parse()?);
            let (page, head) = (pieces.concat(), Head::new(200, [("X-Robots-Tag", "noarchive")]));
            let full = Document::scan(page.as_bytes(), &head, &url, &token, PROFILE.general());
            let skimmed = of(page.as_bytes(), &head, &url, (&token, PROFILE.general()));
            prop_assert_eq!(skimmed, full.statements());
        }
    }
}
