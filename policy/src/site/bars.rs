//! The single pages of a site that a person has had erased or restricted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::{Digest, Hex, host, spelling};
use crate::reason::Code;
use crate::task::Task;

/// Stands for one address, or for all that start alike, without giving it away: an address may be a
/// person's name. Like any digest, it can confirm a guess.
///
/// `http` and `https`, a host with and without `www.`, and a path with and without a final slash
/// count as one, since a person takes them for the same page.
///
/// ```
/// use knigge_policy::erasure::Address;
///
/// let page = Address::page(&"https://example.com/team/kim".parse()?);
/// assert!(page.covers(&"http://www.example.com/team/%6Bim/".parse()?));
/// assert!(page.covers(&"https://example.com/team/kim?".parse()?));
/// assert!(!page.covers(&"https://example.com/team/kim/cv".parse()?));
///
/// let folder = Address::prefix(&"https://example.com/team/".parse()?);
/// assert!(folder.covers(&"https://example.com/team/kim?tab=2".parse()?));
/// assert!(!folder.covers(&"https://example.com/teams".parse()?));
/// # Ok::<(), url::ParseError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    /// How many bytes the digest covers, if it is of a prefix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prefix: Option<usize>,
    digest: Hex<16>,
}

impl Address {
    /// This one page.
    pub fn page(url: &Url) -> Self {
        Self::of(whole(url).as_bytes(), None)
    }

    /// Every address that starts with this one.
    pub fn prefix(url: &Url) -> Self {
        let start = plain(url);
        Self::of(start.as_bytes(), Some(start.len()))
    }

    /// Whether it stands for all that start alike.
    pub fn is_prefix(&self) -> bool {
        self.prefix.is_some()
    }

    /// Whether it stands for this URL.
    pub fn covers(&self, url: &Url) -> bool {
        Self::cut(&whole(url), self.prefix) == Some(*self)
    }

    fn of(text: &[u8], prefix: Option<usize>) -> Self {
        Self { prefix, digest: Digest::of_parts(&[b"knigge-address-1\0", text]).start() }
    }

    fn cut(whole: &str, prefix: Option<usize>) -> Option<Self> {
        Some(Self::of(whole.as_bytes().get(..prefix.unwrap_or(whole.len()))?, prefix))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.digest.fmt(f)
    }
}

/// As in `example.com:8080/a?b`.
fn plain(url: &Url) -> String {
    let normal = spelling::normal(url);
    let rest = normal.splitn(4, '/').nth(3).unwrap_or_default();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let rest = rest.split('#').next().unwrap_or_default();
    format!("{}{port}/{rest}", host::without_www(host::hostname(url)))
}

fn whole(url: &Url) -> String {
    let mut plain = plain(url);
    if url.query() == Some("") {
        plain.pop();
    }
    let has_query = url.query().is_some_and(|query| !query.is_empty());
    if has_query || plain.ends_with('/') { plain } else { plain + "/" }
}

/// Addresses, each with a value, among which a URL is found with one digest for each length of
/// prefix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Addresses<T: Ord>(BTreeSet<(Address, Option<T>)>);

impl<T: Ord> Default for Addresses<T> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<T: Ord + Copy> Addresses<T> {
    pub fn add(&mut self, address: Address, value: T) {
        self.0.insert((address, Some(value)));
    }

    pub fn remove(&mut self, address: Address, value: T) {
        self.0.remove(&(address, Some(value)));
    }

    /// The values of those that cover a URL.
    pub fn of(&self, url: &Url) -> Vec<T> {
        let (mut found, mut next) = (Vec::new(), self.0.first());
        // Nearly every site has none, and is spared the spelling.
        let whole = if next.is_some() { whole(url) } else { String::new() };
        while let Some(&(Address { prefix, .. }, _)) = next {
            let Some(address) = Address::cut(&whole, prefix) else { break };
            let same = self.0.range((address, None)..).take_while(|it| it.0 == address);
            found.extend(same.filter_map(|it| it.1));
            let longer = Some(prefix.map_or(0, |length| length.saturating_add(1)));
            next = self.0.range((Address { prefix: longer, digest: Hex([0; 16]) }, None)..).next();
        }
        found
    }

    fn iter(&self) -> impl Iterator<Item = T> {
        self.0.iter().filter_map(|it| it.1)
    }
}

/// What a person has asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bar {
    /// The page is erased, and never requested again.
    Erase,
    /// The page is kept as it is, and neither requested nor passed on.
    Restrict,
}

impl Bar {
    /// The reason for which its pages are refused.
    pub fn code(self) -> Code {
        match self {
            Self::Erase => Code::PageErased,
            Self::Restrict => Code::PageRestricted,
        }
    }
}

/// Each bar stands with the name of its order, so that to lift one leaves another's.
pub(crate) type Bars = Addresses<(Bar, Hex<8>)>;

impl Bars {
    /// A control file is no page of anyone's, and the rest of the site needs it.
    pub fn of_task(&self, task: &Task) -> Option<Bar> {
        match task.kind().is_control() {
            true => None,
            false if task.is_stand_in() => self.iter().map(|it| it.0).find(|it| *it == Bar::Erase),
            false => self.of(task.url()).into_iter().map(|it| it.0).min(),
        }
    }
}
