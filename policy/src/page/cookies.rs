//! Cookies that a response sets. Their values are never kept.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::{Head, host};
use crate::profile::{Conduct, Field};

const MAX_COOKIES: usize = 128;
const MAX_NAME: usize = 256;
/// A shorter value, such as `1` or `de-DE`, cannot be told from ordinary text.
const MIN_SECRET: usize = 6;

/// A cookie's name, domain and flags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cookie {
    name: String,
    domain: String,
    secure: bool,
    http_only: bool,
    partitioned: bool,
    /// Whether it outlasts the browser's session.
    persistent: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    same_site: Option<String>,
}

/// Name, value and attributes. Without `=`, all of the pair is the value (RFC 6265bis 5.6).
fn split(line: &str) -> (&str, &str, &str) {
    let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
    let (name, value) = pair.split_once('=').unwrap_or(("", pair));
    (name.trim(), value.trim().trim_matches('"'), attributes)
}

/// A cookie without a `Domain` gets `hostname`.
pub(super) fn read(head: &Head, hostname: &str) -> Vec<Cookie> {
    let cookie = |line| {
        let (name, _, attributes) = split(line);
        let attribute = |wanted: &str| {
            let mut pairs =
                attributes.rsplit(';').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
            pairs
                .find(|pair| pair.0.trim().eq_ignore_ascii_case(wanted))
                .map(|pair| pair.1.trim().to_ascii_lowercase())
        };
        let domain = attribute("domain")
            .and_then(|domain| host::parse_hostname(domain.trim_start_matches('.')).ok());
        Cookie {
            name: name[..name.floor_char_boundary(MAX_NAME)].into(),
            domain: domain.unwrap_or_else(|| hostname.into()),
            secure: attribute("secure").is_some(),
            http_only: attribute("httponly").is_some(),
            partitioned: attribute("partitioned").is_some(),
            persistent: attribute("expires").or(attribute("max-age")).is_some(),
            same_site: attribute("samesite")
                .filter(|value| matches!(value.as_str(), "strict" | "lax" | "none")),
        }
    };
    head.all("set-cookie").take(MAX_COOKIES).map(cookie).collect()
}

/// The values of a response's cookies, for removing them where the page repeats them.
pub(crate) struct Secrets<'a>(Vec<&'a str>);

impl<'a> Secrets<'a> {
    /// A profile that stores no cookies keeps plain words, or `country=Germany` would strike that
    /// word from its index.
    pub(crate) fn new(head: &'a Head, url: Option<&Url>, conduct: &Conduct) -> Self {
        let keeps_words = !conduct.fields().contains(&Field::Cookies);
        let is_secret = |value: &&str| {
            let is_word = value.len() < 16 && !value.contains(|c: char| c.is_ascii_digit());
            let is_known = url.is_some_and(|url| url.as_str().contains(value));
            value.len() >= MIN_SECRET && !is_known && !(keeps_words && is_word)
        };
        let mut values: Vec<_> = head
            .all("set-cookie")
            .map(|l| split(l).1)
            .filter(is_secret)
            .take(MAX_COOKIES)
            .collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub(crate) fn remove_from(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "[…]");
            }
        }
    }
}
