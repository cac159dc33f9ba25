//! What makes two addresses one page: a canonical link, or equal content.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::{Digest, host, spelling};

/// The names under which servers also give a folder's own page.
const INDEXES: [&str; 3] = ["index.", "default.", "home."];

/// What a page has in common with its copies. Neither key gives its words away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Likeness {
    /// Stands for its canonical address, or else its own.
    pub address: u64,
    /// Stands for its title, description, text and images, on its host with or without `www.`.
    pub content: u64,
    pub claim: Claim,
}

/// What a page says of its own address, the best for an original first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Claim {
    Canonical,
    Silent,
    Defers,
}

/// What two pages with equal content have in common.
pub(super) struct Words<'a> {
    pub title: &'a str,
    pub description: &'a str,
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
            Some(_) => Claim::Defers,
        };
        // Many a template names the home page on every page. Those that are it have its title.
        let title = if is_home(canonical.unwrap_or(url)) { words.title } else { "" };
        let address = key(&[&named.unwrap_or(own), title]);
        let hostname = host::hostname(url);
        let hostname = hostname.strip_prefix("www.").unwrap_or(hostname);
        let port = url.port().unwrap_or_default();
        let place = format!("{hostname}:{port} {}", words.media);
        // Pages that a script has yet to fill are not known to be equal.
        let content = match words.text {
            "" => key(&[url.as_str()]),
            text => key(&[&place, words.title, words.description, text]),
        };
        Self { address, content, claim }
    }

    pub fn keys(self) -> [u64; 2] {
        [self.address, self.content]
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.address == other.address || self.content == other.content
    }
}

/// As `/`, `/index.php` or `/de-ch/`.
fn is_home(url: &Url) -> bool {
    let name = url.path().trim_matches('/');
    let is_index = INDEXES.iter().any(|index| name.starts_with(index));
    let is_language = name.split('-').all(|part| part.len() == 2);
    url.query().is_none() && (name.is_empty() || is_index || is_language)
}

/// SHA-256, so that nobody who may write on a site can forge the copy of another's page.
fn key(parts: &[&str]) -> u64 {
    let parts = Vec::from_iter(parts.iter().flat_map(|part| [part.as_bytes(), b"\0"]));
    let digest = Digest::of_parts(&parts);
    u64::from_be_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}
