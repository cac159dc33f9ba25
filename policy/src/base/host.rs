//! Hostnames, origins and sites: the three units in which state is kept.

use std::sync::LazyLock;

use publicsuffix::{List, Psl, Type};
use url::{Host, Url};

pub use super::address::{is_private, names_private};
use super::{Digest, Error, Hex};

/// The Public Suffix List as published. It is in the tree, so that every build of a release has the
/// same sites.
const SUFFIXES: &str = include_str!("../../data/public_suffix_list.dat");

static LIST: LazyLock<List> =
    LazyLock::new(|| SUFFIXES.parse().expect("the tests read the same list"));

pub(crate) fn list_fingerprint() -> Hex<4> {
    static DIGEST: LazyLock<Digest> = LazyLock::new(|| Digest::of(SUFFIXES.as_bytes()));
    DIGEST.start()
}

/// The hostname of a URL as a key: lower case, punycode, no trailing dot. Empty if the URL has
/// none.
pub fn hostname(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

/// The site that a hostname belongs to: its registrable domain, or itself if it is an IP address or
/// a public suffix.
///
/// ```
/// assert_eq!(knigge_policy::host::site("shop.example.co.uk"), "example.co.uk");
/// assert_eq!(knigge_policy::host::site("192.0.2.1"), "192.0.2.1");
/// ```
pub fn site(hostname: &str) -> &str {
    let domain = (!is_address(hostname)).then(|| LIST.domain(hostname.as_bytes())).flatten();
    domain
        .and_then(|domain| hostname.get(hostname.len() - domain.as_bytes().len()..))
        .unwrap_or(hostname)
}

/// Whether `hostname` is `parent` or lies under it.
pub fn is_within(hostname: &str, parent: &str) -> bool {
    hostname.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Whether an opt-out of `named`, with or without its `subdomains`, reaches `hostname`.
pub(crate) fn covers(named: &str, subdomains: bool, hostname: &str) -> bool {
    hostname == named || subdomains && is_within(hostname, named)
}

/// The name that its owner also goes by. Under a suffix, `www` is another owner.
pub(crate) fn without_www(hostname: &str) -> &str {
    hostname.strip_prefix("www.").filter(|bare| !is_public_suffix(bare)).unwrap_or(hostname)
}

/// The names that a hostname lies under, nearest first.
#[doc(hidden)]
pub fn parents(hostname: &str) -> impl Iterator<Item = &str> {
    hostname.match_indices('.').map(|(dot, _)| &hostname[dot + 1..])
}

/// Reads a URL or a bare hostname as people type it. A bare hostname means `https`.
///
/// # Errors
/// If the text is neither, or its scheme is not `http` or `https`.
pub fn parse_url(text: &str) -> Result<Url, Error> {
    let text = text.trim();
    let invalid = |why: &dyn std::fmt::Display| {
        Error::new(format!("{text:?} is not a URL or hostname: {why}"))
    };
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
    if !has_scheme && text.starts_with(['/', '.']) {
        return Err(invalid(&"it has no host"));
    }
    let parsed = if has_scheme { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    let url = parsed.map_err(|error| invalid(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(&"only http and https are crawled"));
    }
    if !has_scheme && !url.username().is_empty() {
        return Err(invalid(&"it looks like an email address"));
    }
    if !has_valid_host(&url) {
        return Err(invalid(&"its host holds characters that no hostname has"));
    }
    Ok(url)
}

/// Reads a hostname, or a URL for its hostname, in any letter case, as IDN or punycode, with or
/// without a final dot.
///
/// # Errors
/// As [`parse_url`].
pub fn parse_hostname(text: &str) -> Result<String, Error> {
    parse_url(text).map(|url| hostname(&url).to_owned())
}

/// `url` accepts hosts such as `a{b}.test`, which DNS and HTTP clients do not.
pub(crate) fn has_valid_host(url: &Url) -> bool {
    let Some(Host::Domain(_)) = url.host() else { return url.has_host() };
    let name = hostname(url).as_bytes();
    name.len() <= 253
        && name.iter().all(
            |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.'),
        )
        && name.split(|&byte| byte == b'.').all(|label| (1..=63).contains(&label.len()))
}

/// Scheme, host and port as a key, such as `https://example.com`. A default port is left out.
pub(crate) fn origin(url: &Url) -> String {
    let mut origin = [url.scheme(), "://", hostname(url)].concat();
    if let Some(port) = url.port() {
        origin.push(':');
        origin.push_str(&port.to_string());
    }
    origin
}

/// Whether hostnames under this one belong to other sites, as they do under `co.uk` or `github.io`.
pub(crate) fn is_public_suffix(hostname: &str) -> bool {
    !is_address(hostname) && LIST.domain(hostname.as_bytes()).is_none()
}

/// Whether it is a public suffix that nobody can speak for, as `co.uk` is. One that a company has
/// listed, as `github.io` is, may have been an ordinary domain a release ago.
pub(crate) fn is_registry(hostname: &str) -> bool {
    is_public_suffix(hostname)
        && LIST.suffix(hostname.as_bytes()).is_none_or(|it| it.typ() != Some(Type::Private))
}

/// Whether a name ends in a suffix that is on the list.
pub(crate) fn has_known_suffix(name: &str) -> bool {
    LIST.suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

fn is_address(hostname: &str) -> bool {
    hostname.starts_with('[') || hostname.parse::<std::net::Ipv4Addr>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_host_gives_one_key() {
        for text in [
            "bücher.example",
            "BÜCHER.example.",
            "xn--bcher-kva.example:8080",
            " HTTP://Bücher.Example./a?b ",
        ] {
            assert_eq!(parse_hostname(text).unwrap(), "xn--bcher-kva.example", "{text}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in [
            "",
            "/a",
            "ftp://a.example",
            "a b.example",
            "a{b}.test",
            "kim@a.example",
            "*.a.example",
            "a..b",
        ] {
            assert!(parse_url(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_default_port_and_a_final_dot_name_the_same_origin() {
        assert_eq!(origin(&Url::parse("https://a.example.:443/x").unwrap()), "https://a.example");
        assert_eq!(origin(&Url::parse("http://a.example:443/x").unwrap()), "http://a.example:443");
    }

    #[test]
    fn a_suffix_of_a_label_is_no_subdomain() {
        assert!(is_within("www.a.example", "a.example"));
        assert!(!is_within("aa.example", "a.example"));
    }
}
