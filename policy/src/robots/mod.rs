//! robots.txt (RFC 9309): parse a file once for one crawler, then check any number of URLs.
//!
//! ```
//! use knigge_policy::robots::Robots;
//! use knigge_policy::{Reading, Url};
//!
//! let body = b"User-agent: *\nDisallow: /shop/\nAllow: /shop/catalogue\n";
//! let robots = Robots::parse(body, &"ExampleBot".parse()?, Reading::Cautious);
//!
//! let found = robots.check(&Url::parse("https://example.com/shop/cart")?);
//! assert!(!found.is_allowed());
//! assert_eq!((found.line(), found.pattern()), (Some(2), Some("/shop/")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod diagnose;
mod doubt;
mod escape;
mod filter;
mod key;
mod parse;
mod pattern;
mod pattern_set;
mod record;
mod rule;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod word;

use std::time::Duration;

use url::Url;

pub(crate) use agent::{is_any_agent, lists_agent, named_among, names_agent};
pub use diagnose::{Diagnostic, DiagnosticKind, diagnose};
pub(crate) use key::{Fit, Key, spells};
pub(crate) use pattern::Pattern;
pub(crate) use pattern_set::PatternSet;
pub(crate) use record::{Record, for_each_record, without_prose};
pub(crate) use source::Text;

use self::escape::Target;
use self::parse::{Delay, Scope};
use self::pattern::{Budget, TooComplex};
use self::rule::View;
use self::table::{Entry, Table};
use crate::base::Token;
use crate::profile::{Groups, Reading};
use crate::reason::{Basis, Code};

/// How much of a file is read: 2 MiB. RFC 9309 2.5 asks for at least 500 KiB.
///
/// Hand in at least one byte more of a longer file, so that a line cut short is not taken for a
/// whole one.
pub const MAX_BYTES: usize = 2 << 20;

/// What one robots.txt says to one crawler.
#[derive(Debug, Clone)]
pub struct Robots {
    table: Table,
    /// With line feeds between them.
    sitemaps: Box<str>,
    delay: Option<Delay>,
    /// The views, beyond the standard one, in which this file can refuse more.
    further_views: u8,
    /// The file with [doubtful lines](doubt) taken as meant, and the code for what that refuses.
    rereadings: Box<[(Option<Code>, Robots)]>,
    /// Whether there are further views or rereadings.
    refuses_more: bool,
    is_cut: bool,
}

impl Robots {
    /// Reads the groups that name `token`, or else the `*` groups. Any bytes will do: a bad line
    /// spoils no other.
    pub fn parse(body: &[u8], token: &Token, reading: Reading) -> Self {
        Self::parse_with_groups(body, token, reading, Groups::OwnElseAny)
    }

    /// As [`Robots::parse`], with a choice of which groups bind the crawler.
    ///
    /// ```
    /// use knigge_policy::profile::Groups;
    /// use knigge_policy::robots::Robots;
    /// use knigge_policy::{Code, Reading};
    ///
    /// let body = b"User-agent: ExampleBot\nAllow: /\n\nUser-agent: *\nDisallow: /drafts/\n";
    /// let robots = Robots::parse_with_groups(body, &"ExampleBot".parse()?, Reading::Standard, Groups::OwnAndAny);
    /// assert_eq!(robots.check(&"https://example.com/drafts/1".parse()?).code(), Code::RobotsAnyGroup);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parse_with_groups(body: &[u8], token: &Token, reading: Reading, groups: Groups) -> Self {
        let scope = if groups == Groups::OwnAndAny { Scope::OwnAndAny } else { Scope::OwnElseAny };
        parse::parse(body, token.as_str(), reading, scope)
    }

    /// Reads only the groups that name `token`, and never `*`. A file that does not name it allows
    /// everything.
    #[doc(hidden)]
    pub fn parse_named(body: &[u8], token: &Token, reading: Reading) -> Self {
        parse::parse(body, token.as_str(), reading, Scope::Own)
    }

    /// The groups that name `token`, which need not be a crawler's, and never `*`.
    pub(crate) fn parse_own_group(body: &[u8], token: &str, reading: Reading) -> Self {
        parse::parse(body, token, reading, Scope::Own)
    }

    /// Decides on the path and query of `url`. The caller makes sure that this is the file of its
    /// origin.
    ///
    /// Nothing is allocated for a path and query of up to 8 KiB.
    pub fn check(&self, url: &Url) -> Match<'_> {
        escape::with_target(url, |target| {
            self.decide(target).unwrap_or(Match::without_rule(Code::RobotsTooComplex))
        })
    }

    #[inline(always)]
    fn decide(&self, target: &Target<'_>) -> Result<Match<'_>, TooComplex> {
        if target.bytes == b"/robots.txt" {
            return Ok(Match::without_rule(Code::RobotsItself));
        }
        let mut budget = Budget::for_one_check();
        let standard = self.table.longest_match(target, View::Standard, &mut budget)?;
        let standard = standard.map_or(Match::without_rule(Code::RobotsNoMatch), |entry| {
            Match::new(entry, View::Standard)
        });
        if self.refuses_more && standard.is_allowed() {
            return Ok(self.further_refusal(target, &mut budget)?.unwrap_or(standard));
        }
        Ok(standard)
    }

    #[cold]
    fn further_refusal(
        &self,
        target: &Target<'_>,
        budget: &mut Budget,
    ) -> Result<Option<Match<'_>>, TooComplex> {
        let mut refusal = None;
        for view in View::ALL.into_iter().filter(|view| view.is_in(self.further_views)) {
            let found = self.table.longest_match(target, view, budget)?;
            refusal = found.filter(|entry| !entry.rule.allows()).map(|it| Match::new(it, view));
            if refusal.is_some() {
                break;
            }
        }
        for (code, robots) in &self.rereadings {
            // A duty outranks a courtesy, so that both readings name the same rule.
            if refusal.is_some_and(|it| code.is_some() || it.code.basis() != Basis::Courtesy) {
                break;
            }
            let found = robots.decide(target)?;
            if !found.is_allowed() {
                refusal = Some(Match { code: code.unwrap_or(found.code), ..found });
            }
        }
        Ok(refusal)
    }

    /// The longest Crawl-delay that applies, in full. That of the crawler's own group replaces that
    /// of `*`, unless both groups bind it.
    ///
    /// ```
    /// use knigge_policy::{Reading, robots::Robots};
    ///
    /// let body = b"User-agent: *\nCrawl-delay: 2\nCrawl-delay: 7.5\n";
    /// let robots = Robots::parse(body, &"ExampleBot".parse()?, Reading::Standard);
    /// assert_eq!(robots.crawl_delay(), Some(std::time::Duration::from_millis(7500)));
    /// assert_eq!(robots.crawl_delay_line(), Some(3));
    /// # Ok::<(), knigge_policy::Error>(())
    /// ```
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.delay.map(|delay| delay.duration)
    }

    /// The line that states [`Robots::crawl_delay`], counted from 1.
    pub fn crawl_delay_line(&self) -> Option<u32> {
        self.delay.map(|delay| delay.line)
    }

    /// The value of each Sitemap line, in order and as written. They belong to no group.
    pub fn sitemaps(&self) -> impl Iterator<Item = &str> {
        self.sitemaps.split_terminator('\n')
    }

    /// Whether the file was longer than [`MAX_BYTES`], so that only its start was read.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}

/// The answer for one URL, with the rule that gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Match<'a> {
    code: Code,
    rule: Option<(u32, &'a str)>,
}

impl<'a> Match<'a> {
    fn new(Entry { rule, pattern }: Entry<'a>, view: View) -> Self {
        let code = match view {
            View::Standard if rule.allows() => Code::RobotsAllow,
            View::Standard => Code::RobotsDisallow,
            View::AnyGroup => Code::RobotsAnyGroup,
            View::Cautious | View::CautiousAnyGroup if rule.is_repaired() => {
                Code::RobotsRepairedRule
            }
            View::Cautious | View::CautiousAnyGroup => Code::RobotsManagedTie,
            View::Listed => Code::RobotsAgentList,
        };
        Self { code, rule: Some((rule.line(), pattern)) }
    }

    fn without_rule(code: Code) -> Self {
        Self { code, rule: None }
    }

    /// Whether robots.txt lets the crawler fetch the URL.
    pub fn is_allowed(&self) -> bool {
        matches!(self.code, Code::RobotsAllow | Code::RobotsNoMatch | Code::RobotsItself)
    }

    /// Why. The cautious reading's own codes appear only where the standard reading allows.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The line of the deciding rule, counted from 1, if a rule decided.
    pub fn line(&self) -> Option<u32> {
        self.rule.map(|(line, _)| line)
    }

    /// The pattern of the deciding rule as it was compared: `/café` gives `/caf%C3%A9`.
    pub fn pattern(&self) -> Option<&'a str> {
        self.rule.map(|(_, pattern)| pattern)
    }
}
