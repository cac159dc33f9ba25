//! The section `scope`: where a bot does not go, whatever a site allows.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::Ipv4Addr;

use crate::base::host;

const MAX_ENTRIES: usize = 250_000;

/// One site may have all entries, and its profile is one line of an exported log.
const MAX_BYTES: usize = 8 << 20;

/// These stand in every site's profile.
const MAX_FOR_ALL_HOSTS: usize = 1000;

/// The name under which the patterns for every host are kept.
pub(crate) const ALL_HOSTS: &str = "";

/// The names under which an exclusion can single out a hostname.
pub(crate) fn exclusion_names(hostname: &str) -> impl Iterator<Item = String> {
    let bare = Some(host::without_www(hostname)).filter(|bare| *bare != hostname);
    let names = [hostname].into_iter().chain(bare).filter(|name| *name != ALL_HOSTS);
    names.map(String::from).chain(host::parents(hostname).map(|parent| format!("*.{parent}")))
}

/// It is no part of a conduct, which is copied and spelt out for each listed host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub tlds: BTreeSet<String>,
    /// The path patterns of each hostname or `*.parent`. An empty one stands for the whole host.
    pub excluded: BTreeMap<String, BTreeSet<String>>,
    /// `scope.exclude_file`, until its entries are among the others.
    pub unread_file: Option<String>,
}

/// One entry of `scope.exclude`.
pub(super) struct Entry {
    name: String,
    path: String,
}

impl Entry {
    /// The scheme and the port are dropped: whoever lists an address means it under all of them.
    pub fn parse(text: &str) -> Result<Self, String> {
        // What stands before an `@` may be a password.
        let shown = &text[text.rfind('@').unwrap_or_default()..];
        let shown = &shown[..shown.floor_char_boundary(100)];
        let wrong = |why: &str| format!("cannot list {shown:?}: {why}");
        let bare = text.split('#').next().unwrap_or_default().trim();
        if bare.contains(|c: char| c.is_whitespace() || c.is_control() || "\"\\".contains(c)) {
            return Err(wrong("an entry has no space, quote or backslash"));
        }
        let is_web = |scheme: &str| ["http", "https"].contains(&&*scheme.to_ascii_lowercase());
        let bare = bare.split_once("://").filter(|it| is_web(it.0)).map_or(bare, |it| it.1);
        let (name, path) = bare.split_at(bare.find(['/', '?']).unwrap_or(bare.len()));
        let path = match path.trim_end_matches('*') {
            "" | "/" => String::new(),
            _ if path.starts_with('?') => format!("/{path}"),
            _ => path.to_owned(),
        };
        let name = match name {
            "" | "*" if path.is_empty() => return Err(wrong("it would leave out everything")),
            "" | "*" if path.starts_with("//") => return Err(wrong("it starts with two slashes")),
            "" | "*" => ALL_HOSTS.into(),
            name => read_name(name).ok_or_else(|| {
                wrong("write it like a.example, *.a.example, a.example/path or /path")
            })?,
        };
        Ok(Self { name, path })
    }
}

/// A word or a number would pass for a hostname, and leave out nothing.
fn read_name(name: &str) -> Option<String> {
    let parent = name.strip_prefix("*.");
    let hostname = host::parse_hostname(parent.unwrap_or(name)).ok()?;
    if hostname.starts_with('[') {
        parent.is_none().then_some(hostname)
    } else if hostname.parse::<Ipv4Addr>().is_ok() {
        (name.split(':').next() == Some(&hostname)).then_some(hostname)
    } else if parent.is_some() {
        Some(format!("*.{hostname}"))
    } else {
        (hostname.contains('.') || hostname == "localhost").then_some(hostname)
    }
}

impl Bounds {
    pub(super) fn exclude(&mut self, entries: Vec<Entry>) -> Result<(), String> {
        for Entry { name, path } in entries {
            self.excluded.entry(name).or_default().insert(path);
        }
        let lengths = || self.entries().map(|(name, path)| name.len() + path.len());
        if lengths().count() > MAX_ENTRIES || lengths().sum::<usize>() > MAX_BYTES {
            return Err("must not pass 250,000 entries or 8 MiB".into());
        }
        if self.excluded.get(ALL_HOSTS).is_some_and(|paths| paths.len() > MAX_FOR_ALL_HOSTS) {
            return Err("must not have more than 1,000 patterns without a host".into());
        }
        Ok(())
    }

    /// A name that is no suffix would put one site into the log of all.
    pub(super) fn stay_within(&mut self, tld: &str, is_typed: bool) -> Result<(), String> {
        let name = host::parse_hostname(tld.trim_start_matches(['*', '.'])).ok();
        let name =
            name.filter(|name| !is_typed || host::is_public_suffix(name)).ok_or_else(|| {
                format!(
                    "cannot list {tld:?}: it is no top-level domain or suffix, as de and co.uk are"
                )
            })?;
        self.tlds.insert(name);
        Ok(())
    }

    /// What binds every site, and the entries under these names.
    pub fn only<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.into_iter().chain([ALL_HOSTS]);
        let kept = names.filter_map(|name| Some((name.into(), self.excluded.get(name)?.clone())));
        Self { tlds: self.tlds.clone(), excluded: kept.collect(), unread_file: None }
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.excluded.iter().flat_map(|(name, paths)| paths.iter().map(|path| (&**name, &**path)))
    }
}

/// Nothing if no key is set, so that such a profile keeps the digest that it had before.
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::default() {
            return Ok(());
        }
        f.write_str("\n[scope]\n")?;
        if !self.tlds.is_empty() {
            writeln!(f, "tlds = {:?}", Vec::from_iter(&self.tlds))?;
        }
        if let Some(file) = &self.unread_file {
            writeln!(f, "exclude_file = {}", toml::Value::from(file.as_str()))?;
        }
        if !self.excluded.is_empty() {
            f.write_str("exclude = [\n")?;
            self.entries().try_for_each(|(name, path)| writeln!(f, "\"{name}{path}\","))?;
            f.write_str("]\n")?;
        }
        Ok(())
    }
}
