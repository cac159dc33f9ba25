//! What an element says of its content, by its name, its ARIA role and the words in its class.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::markup::tokens::{Attribute, Tag};
use crate::page::elements;
use crate::page::fingerprint::quick_digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// A paragraph, a list or the like: a part of a text, and never all of it.
    Passage,
    Heading,
    /// An `h1`.
    Headline,
    /// It claims to hold the main content.
    Content,
    /// The same by HTML or ARIA, for the whole page.
    Main,
    /// Probably no main content. Such names also stand on the wrapper of a whole page.
    Aside,
    /// No main content, however much prose it has.
    Noise,
}

/// Parts of class names. `<` and `>` stand for the start and the end of a word.
const NOISE: &str = "comments?(?:>|list|form|s|box|area)|kommentar[el]|disqus|<respond>|<repl(?:y|ies)>\
    |cookies?[-_]*(?:ba[nr]|not|law|hinweis|message|info|warn|pop|dialog|modal)\
    |consent|gdpr|footer|<sr-only|screen-?reader|visually-?hidden|<skip";
const ASIDE: &str = "<nav|nav>|navi>|navigation|menu|breadcrumb|pagination|<pager|toolbar|masthead\
    |sidebar|<aside|widget|related|recommend|popular|trending|similar|read-?(?:more|next|also)\
    |<more-|outbrain|taboola|share|sharing|social|newsletter|subscri|sign-?up|login|paywall|<cta>\
    |<ads?>|advert|sponsor|promo|banner|werbung|anzeige>|author|byline|<bio>|<meta>|metadata\
    |<tags>|tag-?(?:list|cloud)|categories|caption|credit|copyright|disclaimer|rating\
    |cookie|modal|popup|overlay|tooltip|<button|<btn>|<print|no-?print";
const CONTENT: &str = "(?:article|post|entry|story|blog|news|main|page)[-_]*(?:body|content|text)>";
/// A class that tells of a state or a topic, as in `has-sidebar` or `tag-social-media`.
const REMARK: &str =
    r"^(?:has|is|with|without|no|not|tag|category|author|format|type|status|layout)[-_]";

/// What the classes meant that came last, by their digest. Most of a page's recur.
#[derive(Debug)]
pub(super) struct KnownNames([(u64, Option<Role>); 251]);

impl KnownNames {
    pub fn new() -> Self {
        Self([(0, None); _])
    }

    fn role(&mut self, names: &str) -> Option<Role> {
        let digest = quick_digest(names.as_bytes());
        let known = &mut self.0[(digest % 251) as usize];
        if known.0 != digest {
            *known = (digest, Role::of_names(names));
        }
        known.1
    }
}

impl Role {
    pub fn of(tag: &Tag, known: &mut KnownNames) -> Self {
        let named = match tag.name() {
            b"nav" | b"footer" | b"button" | b"select" | b"label" | b"dialog" => {
                return Self::Noise;
            }
            b"aside" | b"form" | b"figcaption" | b"noscript" | b"menu" => Self::Aside,
            b"main" => return Self::Main,
            b"article" => Self::Content,
            b"h1" => Self::Headline,
            name if elements::is_heading(name) => Self::Heading,
            b"p" | b"li" | b"ul" | b"ol" | b"dl" | b"dt" | b"dd" | b"tr" => Self::Passage,
            b"blockquote" | b"pre" => Self::Passage,
            _ => Self::Plain,
        };
        let is =
            |value: &str, words: &[&str]| words.iter().any(|it| value.eq_ignore_ascii_case(it));
        match tag.get(Attribute::Role).unwrap_or_default() {
            "" => {}
            role if is(role, &["main"]) => return Self::Main,
            role if is(role, &["article"]) => return Self::Content,
            role if is(role, &["navigation", "contentinfo", "dialog", "alertdialog", "search"]) => {
                return Self::Noise;
            }
            role if is(role, &["banner", "complementary", "menu", "alert"]) => return Self::Aside,
            _ => {}
        }
        if tag.get(Attribute::Itemprop).is_some_and(|it| it.contains("articleBody")) {
            return Self::Content;
        }
        if tag.get(Attribute::Style).is_some_and(hides) {
            return Self::Aside;
        }
        // The id of a heading repeats its words.
        let id =
            tag.get(Attribute::Id).filter(|_| !matches!(named, Self::Heading | Self::Headline));
        let hinted =
            tag.get(Attribute::Class).into_iter().chain(id).filter_map(|names| known.role(names));
        match hinted.max_by_key(|role| *role as u8) {
            Some(Self::Content) if named != Self::Plain => named,
            Some(Self::Aside) if matches!(named, Self::Content | Self::Headline) => named,
            hinted => hinted.unwrap_or(named),
        }
    }

    fn of_names(names: &str) -> Option<Self> {
        static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
            [&[NOISE, ASIDE, CONTENT].join("|"), REMARK, NOISE, ASIDE, CONTENT].map(|words| {
                let words = words.replace('<', "(?:^|[^a-z])").replace('>', "(?:$|(?-i:[^a-z]))");
                Regex::new(&format!("(?i-u){words}")).expect("the pattern is valid")
            })
        });
        let [any, remark, noise, aside, content] = &*PATTERNS;
        if !any.is_match(names.as_bytes()) {
            return None;
        }
        let names = names.split_ascii_whitespace().map(str::as_bytes);
        let has =
            |words: &Regex| names.clone().any(|it| words.is_match(it) && !remark.is_match(it));
        let roles = [(noise, Self::Noise), (aside, Self::Aside), (content, Self::Content)];
        roles.into_iter().find(|(words, _)| has(words)).map(|(_, role)| role)
    }

    pub fn is_content(self) -> bool {
        matches!(self, Self::Content | Self::Main)
    }

    pub fn is_clutter(self) -> bool {
        matches!(self, Self::Aside | Self::Noise)
    }
}

fn hides(style: &str) -> bool {
    let mut rules = style.split(';').filter_map(|rule| rule.split_once(':'));
    rules.any(|(name, value)| name.trim() == "display" && value.trim().starts_with("none"))
}
