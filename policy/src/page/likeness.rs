//! What makes two addresses one page: a canonical link, or equal content.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::{Digest, host, spelling};

/// The names under which servers also give a folder's own page.
const INDEXES: [&str; 3] = ["index.", "default.", "home."];

/// What a page has in common with its copies. No key gives its words away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Likeness {
    /// Stands for its canonical address, or else its own.
    address: u64,
    /// The same together with its title.
    titled: u64,
    /// Stands for its words and images, on its host with or without `www.`.
    content: u64,
    pub claim: Claim,
}

/// What a page says of its own address, the best for an original first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Claim {
    Canonical,
    Silent,
    Defers,
    /// To a home page or a folder above it, as many a template does on every page.
    DefersUpwards,
}

/// What two pages with equal content have in common.
pub(super) struct Words<'a> {
    pub title: &'a str,
    pub description: &'a str,
    /// Its title and description in Open Graph.
    pub graph: [&'a str; 2],
    pub text: &'a str,
    /// Stands for the addresses of its images and frames.
    pub media: u64,
}

impl Likeness {
    /// `canonical` lies within the site.
    pub(super) fn new(url: &Url, canonical: Option<&Url>, words: &Words<'_>) -> Self {
        let (own, named) = (spelling::normal(url), canonical.map(spelling::normal));
        let claim = match &named {
            None => Claim::Silent,
            Some(named) if *named == own => Claim::Canonical,
            Some(_) if canonical.is_some_and(|it| is_above(it, url)) => Claim::DefersUpwards,
            Some(_) => Claim::Defers,
        };
        let named = named.unwrap_or(own);
        let (address, titled) = (key(&[&named]), key(&[&named, words.title]));
        let hostname = host::hostname(url);
        let hostname = hostname.strip_prefix("www.").unwrap_or(hostname);
        let port = url.port().unwrap_or_default();
        let place = format!("{hostname}:{port} {}", words.media);
        // Pages that a script has yet to fill are not known to be equal.
        let content = match words.text {
            "" => key(&[url.as_str()]),
            text => {
                key(&[&place, words.title, words.description, words.graph[0], words.graph[1], text])
            }
        };
        Self { address, titled, content, claim }
    }

    /// See [`Task::likeness`](crate::Task::likeness).
    pub fn keys(self) -> [u64; 3] {
        match self.claim {
            // A whole site may name one address so.
            Claim::DefersUpwards => [self.content, self.titled, self.address],
            _ => [self.content, self.address, self.titled],
        }
    }

    /// Pages with different titles are one only on a plain word of the one about the other.
    pub fn matches(&self, other: &Self) -> bool {
        let is_plain = self.claim.min(other.claim) < Claim::Defers
            && self.claim.max(other.claim) < Claim::DefersUpwards;
        self.content == other.content
            || self.titled == other.titled
            || self.address == other.address && is_plain
    }
}

/// Whether it is a folder that holds the page, or a home page such as `/index.php` or `/de-ch/`.
fn is_above(canonical: &Url, page: &Url) -> bool {
    let name = canonical.path().trim_matches('/');
    let is_index = |name: &str| name.is_empty() || INDEXES.iter().any(|it| name.starts_with(it));
    let is_home = is_index(name) || name.split('-').all(|part| part.len() == 2);
    let below = page.path()[1..].strip_prefix(name).and_then(|rest| rest.strip_prefix('/'));
    canonical.query().is_none() && (is_home || below.is_some_and(|rest| !is_index(rest)))
}

/// SHA-256, so that nobody who may write on a site can forge the copy of another's page.
fn key(parts: &[&str]) -> u64 {
    let parts = Vec::from_iter(parts.iter().flat_map(|part| [part.as_bytes(), b"\0"]));
    let digest = Digest::of_parts(&parts);
    u64::from_be_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}
