//! Which addresses are not on the public web.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::Ipv4Net;
use url::{Host, Url};

const fn block(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

/// Blocks that IANA's special-purpose registry does not list as globally reachable, and multicast.
const PRIVATE_V4: [Ipv4Net; 13] = [
    block(0, 0, 0, 8),
    block(10, 0, 0, 8),
    block(100, 64, 0, 10),
    block(127, 0, 0, 8),
    block(169, 254, 0, 16),
    block(172, 16, 0, 12),
    block(192, 0, 0, 24),
    block(192, 0, 2, 24),
    block(192, 168, 0, 16),
    block(198, 18, 0, 15),
    block(198, 51, 100, 24),
    block(203, 0, 113, 24),
    block(224, 0, 0, 3),
];

/// Whether an address is private, loopback, link-local or otherwise not on the public web. Check
/// what a name resolves to in the client's resolver, so that it is what gets dialled.
///
/// ```
/// assert!(knigge_policy::host::is_private("::ffff:192.168.0.1".parse()?));
/// # Ok::<(), std::net::AddrParseError>(())
/// ```
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => PRIVATE_V4.iter().any(|block| block.contains(&address)),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

/// Whether a URL shows without a lookup that its host is [private](is_private): it is such an
/// address, or a name under `localhost` (RFC 6761 6.3).
pub fn names_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_private(address.into()),
        Some(Host::Ipv6(address)) => is_private(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => false,
    }
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_private(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.segments() {
        // NAT64 (RFC 6052) and 6to4 (RFC 3056) lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        // Protocol assignments such as Teredo, and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => true,
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_each_special_block_are_private() {
        let addresses = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 \
                         127.0.0.1
            127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.8 \
                         192.0.2.1 192.168.0.0
            192.168.255.255 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 \
                         255.255.255.255
            :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:192.168.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 \
                         100::1 2001::1
            2001:db8::1 2002:c0a8:1::1 3fff::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1";
        for address in addresses.split_whitespace() {
            assert!(is_private(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 \
                         126.255.255.255 128.0.0.0
            169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 \
                         198.17.255.255 198.20.0.0
            223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2001:200::1 2002:b00:1::1 2a00::1";
        for address in addresses.split_whitespace() {
            assert!(!is_private(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn a_url_names_a_private_host_in_any_spelling() {
        let is_named = |url: &str| names_private(&url.parse().unwrap());
        for url in
            ["http://0x7f.1/", "http://[::1]:81/", "http://LOCALHOST./", "http://a.localhost/"]
        {
            assert!(is_named(url), "{url}");
        }
        assert!(!is_named("http://localhost.example/") && !is_named("http://11.0.0.1/"));
    }
}
