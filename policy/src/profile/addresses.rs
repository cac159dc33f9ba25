//! The IP ranges and DNS names in `identity.addresses`, which is free text.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::{IpNet, Ipv4Subnets, Ipv6Subnets};
use regex::Regex;

use super::Identity;
use crate::base::host;

const CONJUNCTIONS: [&str; 4] = ["and", "or", "und", "oder"];
const QUALIFIERS: [&str; 9] =
    ["between", "except", "excluding", "not", "without", "zwischen", "außer", "nicht", "ohne"];

/// The addresses that a bot publishes as its own.
///
/// ```
/// use knigge_policy::profile::Addresses;
///
/// let ours = Addresses::read("192.0.2.0/28 and 198.51.100.4 - 198.51.100.5 (*.crawl.example.org)");
/// assert_eq!(Vec::from_iter(ours.ranges()), ["192.0.2.0/28", "198.51.100.4/31"]);
/// assert_eq!(ours.names(), ["crawl.example.org"]);
/// assert_eq!(ours.contains("192.0.2.16".parse()?), Some(false));
/// # Ok::<(), std::net::AddrParseError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Addresses {
    ranges: Vec<IpNet>,
    edges: BTreeSet<IpAddr>,
    names: Vec<String>,
    doubt: Option<String>,
}

impl Addresses {
    /// Those of `identity.addresses`, which are none if it is not set.
    pub fn of(identity: &Identity) -> Self {
        Self::read(identity.addresses().unwrap_or_default())
    }

    /// Finds addresses, ranges as `first-last` or in CIDR notation, and hostnames. Other words, URLs
    /// and email addresses are passed over. Among other words, a hostname counts only with a `*`, or
    /// if they speak of DNS.
    pub fn read(text: &str) -> Self {
        static JOINS: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
            [
                (r"[^\s,;]*(://|@)[^\s,;]*", " "),
                (
                    r"([0-9a-f:])( +(-|to|through|bis) +| *(–|—|…|\.\.\.?) *)([0-9]|[a-f0-9]*:)",
                    "$1-$5",
                ),
                (r"([0-9a-f:]) */ *([0-9]{1,3})($|[^0-9.:]|\.$|\. )", "$1/$2$3"),
            ]
            .map(|(pattern, join)| (Regex::new(pattern).expect("it is valid"), join))
        });
        let join = |text: String, (pattern, join): &(Regex, &str)| {
            pattern.replace_all(&text, *join).into()
        };
        let (text, mut addresses) = (JOINS.iter().fold(text.to_lowercase(), join), Self::default());
        let is_part = |c: char| c.is_alphanumeric() || ".:/-*".contains(c);
        for clause in text.split([',', ';', '(', ')', '\n', '\r']) {
            let words = clause.split(|c| !is_part(c)).map(|word| word.trim_end_matches('.'));
            let words = Vec::from_iter(words.filter(|word| word.contains(char::is_alphanumeric)));
            addresses.add_clause(&words);
        }
        addresses.ranges = IpNet::aggregate(&addresses.ranges);
        addresses.names.sort();
        addresses.names.dedup();
        addresses
    }

    fn add_clause(&mut self, words: &[&str]) {
        let is_of_dns =
            |word: &&str| ["dns", "ptr", "name", "reverse"].iter().any(|it| word.contains(it));
        let is_prose = |word: &&str| !word.contains(['.', ':']) && !CONJUNCTIONS.contains(word);
        let mut prose = words.iter().copied().filter(|word| is_prose(word) || word.ends_with(':'));
        let takes_names = !words.iter().any(is_prose) || prose.any(|word| is_of_dns(&word));
        let (mut has_address, mut between) = (false, None);
        for word in words {
            match ranges_of(word) {
                Ok(ranges) if !ranges.is_empty() => {
                    if let Some(other) = between.take() {
                        let remedy = "list addresses and ranges with commas";
                        self.note_doubt(format!("\"{other} {word}\" is not understood: {remedy}"));
                    }
                    has_address = true;
                    if let Ok(subnet @ IpNet::V4(_)) = word.parse::<IpNet>()
                        && subnet.prefix_len() < 31
                    {
                        self.edges.extend([subnet.network(), subnet.broadcast()]);
                    }
                    self.ranges.extend(ranges);
                }
                Err(doubt) => self.note_doubt(doubt),
                _ if let Some(name) = name(word) => self.names.extend(
                    (takes_names || word.starts_with('.') || word.contains('*')).then_some(name),
                ),
                // It may turn the addresses into the ends of a range, or into an exception.
                _ if QUALIFIERS.contains(word)
                    || has_address && is_prose(word) && !word.starts_with("ip") =>
                {
                    between = between.or(Some(word))
                }
                _ => {}
            }
        }
    }

    fn note_doubt(&mut self, words: String) {
        self.doubt.get_or_insert(words);
    }

    /// The fewest ranges that cover them, in CIDR notation and in order.
    pub fn ranges(&self) -> impl Iterator<Item = String> {
        self.ranges.iter().map(IpNet::to_string)
    }

    /// The names that reverse DNS gives, or that its names lie under.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The first thing that leaves the ranges uncertain: a word that looks like an address and is
    /// none, or one that may change what an address means.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// Whether an address lies in a range. `None` if there is no range.
    pub fn contains(&self, address: IpAddr) -> Option<bool> {
        self.ranges.first()?;
        let address = address.to_canonical();
        let next = self.ranges.partition_point(|range| range.broadcast() < address);
        Some(self.ranges.get(next).is_some_and(|range| range.contains(&address)))
    }

    /// Whether it is the first or last address of an IPv4 subnet as that is written. Those seldom
    /// have a name.
    #[doc(hidden)]
    pub fn is_edge(&self, address: IpAddr) -> bool {
        self.edges.contains(&address)
    }

    /// Whether the text names any range, or seems to.
    #[doc(hidden)]
    pub fn is_promise(&self) -> bool {
        !self.ranges.is_empty() || self.doubt.is_some()
    }

    /// Whether to send from this local address keeps the promise to use only these. `None` if
    /// nothing is promised for certain, or a site would see another address: a private one is
    /// translated, and loopback is a trial unless it is listed.
    #[doc(hidden)]
    pub fn cover(&self, local: IpAddr) -> Option<bool> {
        let lists_loopback = || self.ranges.iter().any(|range| range.addr().is_loopback());
        let is_seen = !host::is_private(local) || local.is_loopback() && lists_loopback();
        self.contains(local).filter(|_| is_seen && self.doubt.is_none())
    }
}

/// Those that a word stands for. The error is for one that only looks as if it did.
fn ranges_of(word: &str) -> Result<Vec<IpNet>, String> {
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let has_two = |mark: char| word.matches(mark).count() > 1;
    let resembles_one =
        word.contains(|c: char| c.is_ascii_digit()) && (has_two('.') || has_two(':'));
    match (word.parse::<IpNet>(), first.parse(), last.parse()) {
        (Ok(range), ..) if range == range.trunc() => Ok(vec![range]),
        (Ok(range), ..) => {
            Err(format!("{word} may mean {} or {}: write one of them", range.addr(), range.trunc()))
        }
        _ if word.starts_with("255.") => {
            Err(format!("{word} is a mask: write a range as 192.0.2.0/24"))
        }
        (_, Ok(IpAddr::V4(first)), Ok(IpAddr::V4(last))) if first <= last => {
            Ok(Ipv4Subnets::new(first, last, 0).map(IpNet::V4).collect())
        }
        (_, Ok(IpAddr::V6(first)), Ok(IpAddr::V6(last))) if first <= last => {
            Ok(Ipv6Subnets::new(first, last, 0).map(IpNet::V6).collect())
        }
        _ if resembles_one && name(word).is_none() => {
            Err(format!("{word} is no IP address or range, such as 192.0.2.0/24"))
        }
        _ => Ok(Vec::new()),
    }
}

/// Without the labels that a pattern such as `crawl-*.example.org` leaves open.
fn name(word: &str) -> Option<String> {
    let fixed = match word.rsplit_once('*') {
        Some((_, rest)) => rest.split_once('.')?.1,
        None => word.trim_start_matches('.'),
    };
    let (_, tld) = fixed.rsplit_once('.')?;
    let is_name =
        tld.len() > 1 && tld.starts_with(char::is_alphabetic) && !fixed.contains([':', '/']);
    host::parse_hostname(fixed).ok().filter(|_| is_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(addresses: &Addresses, address: &str) -> Option<bool> {
        addresses.contains(address.parse().unwrap())
    }

    #[test]
    fn ranges_and_names_are_found_in_free_text() {
        assert_eq!(has(&Addresses::read("crawl.example.org"), "192.0.2.1"), None);
        let ours = Addresses::read(
            "IPv4: 192.0.2.0/28,2001:DB8::/32 (Crawl-*-*.Bot.example.org);\r\n198.51.100.4 – \
             198.51.100.6, e.g. .crawl.example.net. See https://example.org/ips.json or ask \
             bot@example.com.",
        );
        for (address, expected) in [
            ("192.0.2.15", true),
            ("::ffff:192.0.2.1", true),
            ("2001:db8::1", true),
            ("198.51.100.6", true),
            ("198.51.100.7", false),
            ("192.0.2.16", false),
        ] {
            assert_eq!(has(&ours, address), Some(expected), "{address}");
        }
        assert_eq!(ours.names(), ["bot.example.org", "crawl.example.net"]);
        assert_eq!(ours.doubt(), None);
    }

    #[test]
    fn a_word_that_only_looks_like_an_address_is_a_doubt() {
        for word in [
            "192.0.2.300",
            "192.0.2.0/33",
            "192.0.2.5/24",
            "192.0.2.10-20",
            "192.0.2.9-192.0.2.1",
            "192.0.2.*",
            "192.0.2",
            "192.000.002.001",
            "2001:db8:::1",
        ] {
            let ours = Addresses::read(&format!("11.0.0.1, {word}"));
            assert!(ours.doubt().is_some_and(|doubt| doubt.starts_with(word)), "{word}");
            assert_eq!(ours.cover("12.0.0.1".parse().unwrap()), None, "{word}");
        }
    }

    #[test]
    fn a_range_reads_the_same_however_it_is_written() {
        for text in [
            "192.0.2.0 /29",
            "192.0.2.0 / 29.",
            "From 192.0.2.0 to 192.0.2.7",
            "192.0.2.0 bis 192.0.2.7",
            "192.0.2.0..192.0.2.7",
            "192.0.2.0–192.0.2.7",
            "192.0.2.0/30 / 192.0.2.4/30",
            "- 192.0.2.0/30 in Berlin\n- 192.0.2.4/30 in Rome",
            "IPv4 192.0.2.0/30 and IPv4 192.0.2.4/30",
            "192.0.2.0/29 (hosted at example.net), see addresses.json",
        ] {
            let ours = Addresses::read(text);
            assert_eq!((ours.doubt(), ours.names()), (None, &[][..]), "{text}");
            assert_eq!(Vec::from_iter(ours.ranges()), ["192.0.2.0/29"], "{text}");
            assert_eq!(ours.is_edge([192, 0, 2, 7].into()), text.contains('/'), "{text}");
        }
        for text in [
            "192.0.2.0 255.255.255.0",
            "192.0.2.0/24 except 192.0.2.7",
            "192.0.2.0/24 (but not 192.0.2.7)",
            "between 192.0.2.1 and 192.0.2.9",
            "192.0.2.1 à 192.0.2.9",
        ] {
            assert!(Addresses::read(text).doubt().is_some(), "{text}");
        }
        for text in
            ["Reverse DNS ends in example.org", "rDNS: example.org", "192.0.2.1 example.org"]
        {
            assert_eq!(Addresses::read(text).names(), ["example.org"], "{text}");
        }
    }

    #[test]
    fn only_an_address_that_a_site_sees_is_held_against_the_ranges() {
        for (text, local, expected) in [
            ("11.0.0.0/28", "11.0.0.1", Some(true)),
            ("11.0.0.0/28", "11.0.0.16", Some(false)),
            ("11.0.0.0/28", "2a00::1", Some(false)),
            ("11.0.0.0/28", "10.0.0.1", None),
            ("11.0.0.0/28", "127.0.0.1", None),
            ("127.0.0.2", "127.0.0.1", Some(false)),
            ("crawl.example.org", "11.0.0.1", None),
        ] {
            assert_eq!(Addresses::read(text).cover(local.parse().unwrap()), expected, "{local}");
        }
    }
}
