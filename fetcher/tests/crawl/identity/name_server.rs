//! A resolver on loopback, written from RFC 1035 4.1.

use std::net::{IpAddr, SocketAddr, UdpSocket};

const A: u8 = 1;
const CNAME: u8 = 5;
const PTR: u8 = 12;
const AAAA: u8 = 28;

/// Stops when it is dropped.
pub struct NameServer(pub SocketAddr);

impl NameServer {
    /// Each line of `zone` is a name, a type and a value. The type `FAIL` is a server failure.
    pub fn start(zone: &str) -> Self {
        let (socket, zone) = (UdpSocket::bind("127.0.0.1:0").unwrap(), zone.to_owned());
        let address = socket.local_addr().unwrap();
        std::thread::spawn(move || {
            let mut query = [0; 1500];
            while let Ok((1.., client)) = socket.recv_from(&mut query) {
                socket.send_to(&answer(&zone, &query), client).unwrap();
            }
        });
        Self(address)
    }
}

impl Drop for NameServer {
    fn drop(&mut self) {
        let _ = UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.send_to(&[], self.0));
    }
}

fn encoded(name: &str) -> Vec<u8> {
    let labels = name.split('.').chain([""]);
    labels.flat_map(|label| [&[label.len() as u8], label.as_bytes()].concat()).collect()
}

fn answer(zone: &str, query: &[u8]) -> Vec<u8> {
    let end = 13 + query[12..].iter().position(|byte| *byte == 0).unwrap();
    let (mut name, wanted) = (query[12..end].to_ascii_lowercase(), query[end + 1]);
    let (mut records, mut code) = (Vec::new(), 3);
    for line in zone.lines() {
        let [owner, kind, value] = Vec::from_iter(line.split_whitespace())[..] else { continue };
        if encoded(owner) != name {
            continue;
        }
        code = if kind == "FAIL" { 2 } else { 0 };
        let (kind, data) = match (kind, value.parse()) {
            ("A", Ok(IpAddr::V4(address))) => (A, address.octets().to_vec()),
            ("AAAA", Ok(IpAddr::V6(address))) => (AAAA, address.octets().to_vec()),
            ("PTR", _) => (PTR, encoded(value)),
            ("CNAME", _) => (CNAME, encoded(value)),
            _ => continue,
        };
        if [wanted, CNAME].contains(&kind) {
            records.push(
                [&name[..], &[0, kind, 0, 1, 0, 0, 0, 60, 0, data.len() as u8], &data].concat(),
            );
        }
        if kind == CNAME {
            name = data;
        }
    }
    let head = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, records.len() as u8, 0, 0, 0, 0];
    [&head, &query[12..end + 4], &records.concat()].concat()
}
