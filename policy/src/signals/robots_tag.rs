//! The robots meta tag and `X-Robots-Tag`.
//!
//! ```
//! use knigge_policy::Reading;
//! use knigge_policy::signals::robots_tag::RobotsTag;
//!
//! let token = "ExampleBot".parse()?;
//! let tag = RobotsTag::header("max-snippet: 20, otherbot: noindex", &token, Reading::Cautious);
//! assert_eq!(tag.max_snippet(), Some(20));
//! assert!(!tag.noindex());
//! # Ok::<(), knigge_policy::Error>(())
//! ```

use jiff::civil::DateTime;
use jiff::fmt::rfc2822;
use jiff::tz::Offset;

use crate::{Reading, Timestamp, Token};

/// The rules that take a value. Any other name before a colon is a crawler's.
const VALUED: [&str; 7] = [
    "max-snippet",
    "max-image-preview",
    "max-video-preview",
    "unavailable_after",
    "unavailable-after",
    "ai-training",
    "ai-grounding",
];

/// The restrictions that one header line or one meta tag puts on one crawler. Those of several add up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RobotsTag {
    noindex: bool,
    nofollow: bool,
    noimageindex: bool,
    noarchive: bool,
    noai: bool,
    noimageai: bool,
    max_snippet: Option<u32>,
    unavailable_after: Option<Timestamp>,
    /// Bing's `nocache` and `ai-training:disallow`, which only the cautious reading takes as addressed to all.
    pub(crate) implies_no_training: bool,
    /// Bing's `nocache` and `ai-grounding:disallow`, likewise.
    pub(crate) implies_no_input: bool,
}

impl RobotsTag {
    /// Reads one `X-Robots-Tag` line. A crawler's name covers the rules up to the next name, so never join lines.
    pub fn header(value: &str, token: &Token, reading: Reading) -> Self {
        Self::read(value, token, reading, true)
    }

    /// Reads one meta tag. It restricts nothing unless its name is `robots` or the token.
    pub fn meta(name: &str, content: &str, token: &Token, reading: Reading) -> Self {
        if addresses(name, token) { Self::read(content, token, reading, false) } else { Self::default() }
    }

    /// `noindex` or `none`.
    pub fn noindex(&self) -> bool {
        self.noindex
    }

    /// `nofollow` or `none`.
    pub fn nofollow(&self) -> bool {
        self.nofollow
    }

    /// `noimageindex`.
    pub fn noimageindex(&self) -> bool {
        self.noimageindex
    }

    /// `noarchive`.
    pub fn noarchive(&self) -> bool {
        self.noarchive
    }

    /// `noai`.
    pub fn noai(&self) -> bool {
        self.noai
    }

    /// `noimageai`.
    pub fn noimageai(&self) -> bool {
        self.noimageai
    }

    /// The most characters in a snippet. `nosnippet` is 0.
    pub fn max_snippet(&self) -> Option<u32> {
        self.max_snippet
    }

    /// When the page leaves the index.
    pub fn unavailable_after(&self) -> Option<Timestamp> {
        self.unavailable_after
    }

    fn read(list: &str, token: &Token, reading: Reading, names_carry: bool) -> Self {
        let mut tag = Self::default();
        let (mut for_us, mut just_named) = (true, false);
        let mut pieces = list.split([',', ';']).map(str::trim).peekable();
        while let Some(mut piece) = pieces.next() {
            for_us |= !names_carry;
            if let Some((name, rest)) = piece.split_once(':').filter(|(name, _)| is_agent(name.trim_end())) {
                for_us = just_named || name.trim_end() == "*" || addresses(name, token);
                piece = rest.trim_start();
            }
            // As in `ExampleBot, otherbot: noindex`.
            just_named = piece.eq_ignore_ascii_case(token.as_str());
            if for_us {
                tag.read_rules(piece, pieces.peek().copied(), reading);
            }
        }
        tag
    }

    /// Reads the text between two commas, where owners also separate rules with spaces.
    fn read_rules(&mut self, mut rest: &str, next_piece: Option<&str>, reading: Reading) {
        while !rest.is_empty() {
            let (name, after) = split_word(rest);
            rest = after;
            let mut name = name.to_ascii_lowercase();
            if let Some(value) = rest.strip_prefix([':', '=']).map(str::trim_start) {
                let word;
                (word, rest) = split_word(value);
                match name.as_str() {
                    "max-snippet" => self.max_snippet = least(self.max_snippet, word.parse().ok()),
                    "unavailable_after" | "unavailable-after" if value.len() < 100 => {
                        // A date may hold a comma, after its weekday.
                        let joined = || parse_date(&format!("{value}, {}", next_piece.filter(|p| p.len() < 100)?));
                        self.unavailable_after = least(self.unavailable_after, parse_date(value).or_else(joined));
                    }
                    "ai-training" if reading == Reading::Cautious => self.implies_no_training |= super::means_no(word),
                    "ai-grounding" if reading == Reading::Cautious => self.implies_no_input |= super::means_no(word),
                    _ => {}
                }
                continue;
            }
            if reading == Reading::Cautious {
                name.retain(|c| !matches!(c, '-' | '_' | '"' | '\'' | '“' | '”' | '.'));
            }
            match name.as_str() {
                "noindex" => self.noindex = true,
                "nofollow" => self.nofollow = true,
                "none" => (self.noindex, self.nofollow) = (true, true),
                "nosnippet" => self.max_snippet = Some(0),
                "noimageindex" => self.noimageindex = true,
                "noarchive" => self.noarchive = true,
                "noai" => self.noai = true,
                "noimageai" => self.noimageai = true,
                "nocache" if reading == Reading::Cautious => {
                    (self.implies_no_training, self.implies_no_input) = (true, true);
                }
                _ => {}
            }
        }
    }
}

/// Whether a meta tag of this name speaks to the crawler.
pub(crate) fn addresses(name: &str, token: &Token) -> bool {
    let name = name.trim();
    name.eq_ignore_ascii_case("robots") || name.eq_ignore_ascii_case(token.as_str())
}

/// The lesser of two limits, either of which may be missing.
pub(crate) fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

fn is_agent(name: &str) -> bool {
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !name.contains([' ', '\t']);
    name == "*" || (is_name && !VALUED.iter().any(|rule| rule.eq_ignore_ascii_case(name)))
}

fn split_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| c.is_whitespace() || c == ':' || c == '=').unwrap_or(text.len());
    (&text[..end], text[end..].trim_start())
}

/// ISO 8601, RFC 822, RFC 850 or asctime. A missing time is midnight, and a missing zone is UTC.
fn parse_date(text: &str) -> Option<Timestamp> {
    if let Ok(time) = httpdate::parse_http_date(text) {
        return Some(time.into());
    }
    let iso = text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok());
    let mail = || {
        let text = text.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_start_matches([',', ' ']);
        let (day, time) = text.split_once(' ').unwrap_or((text, ""));
        let text = format!("{} {time}", day.replace('-', " "));
        let parser = rfc2822::DateTimeParser::new();
        ["", " GMT", " 00:00 GMT"].iter().find_map(|end| parser.parse_timestamp([text.trim(), end].concat()).ok())
    };
    iso.or_else(mail).map(Timestamp::from_jiff)
}
