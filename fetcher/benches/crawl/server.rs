//! Sites on loopback, and what their servers saw.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use knigge::policy::log::Digest;
use rustls::{HandshakeKind, ServerConfig, ServerConnection, StreamOwned};

const ROBOTS: &[u8] = b"User-agent: *\nDisallow: /private/\n";
const HTML: &str = "text/html";

#[derive(Clone, Default)]
pub struct Seen {
    pub requests: u64,
    pub pages: u64,
    pub least_gap: Option<Duration>,
    /// The sum of all gaps, and their number.
    pub gaps: (Duration, u32),
    pub handshakes: u64,
    pub resumed: u64,
    span: Option<(Instant, Instant)>,
    last_answer: HashMap<String, Instant>,
}

impl Seen {
    /// From the first request to the last, so that no crawler's start-up counts.
    pub fn seconds(&self) -> f64 {
        self.span.map_or(f64::NAN, |(first, last)| (last - first).as_secs_f64())
    }
}

/// Every host has the same pages, at `/0`, `/1` and so on.
#[derive(Clone)]
pub struct Sites {
    /// Whole responses, so that the servers take little of the processor that they share.
    pages: Arc<[Vec<u8>]>,
    seen: Arc<Mutex<Seen>>,
}

impl Sites {
    pub fn new(pages: impl Iterator<Item = Vec<u8>>) -> Self {
        let pages = pages.map(|page| response("200 OK", HTML, &page)).collect();
        Self { pages, seen: Arc::default() }
    }

    pub fn take_seen(&self) -> Seen {
        std::mem::take(&mut self.seen())
    }

    fn seen(&self) -> std::sync::MutexGuard<'_, Seen> {
        self.seen.lock().expect("a server panicked")
    }

    /// Serves one address, directly and as a `CONNECT` proxy for any name. Its threads end with the
    /// process.
    pub fn listen(
        &self,
        address: Ipv4Addr,
        threads: usize,
        tls: Option<&Arc<ServerConfig>>,
    ) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((address, 0))?;
        for _ in 0..threads {
            let (sites, listener, tls) = (self.clone(), listener.try_clone()?, tls.cloned());
            std::thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    // A client may hang up at any time.
                    let _ = sites.accept(stream, tls.clone());
                }
            });
        }
        listener.local_addr()
    }

    fn accept(&self, mut stream: TcpStream, tls: Option<Arc<ServerConfig>>) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let Some(config) = tls else { return self.serve(stream) };
        let mut session = ServerConnection::new(config).map_err(io::Error::other)?;
        session.complete_io(&mut stream)?;
        self.seen().handshakes += 1;
        self.seen().resumed += u64::from(session.handshake_kind() == Some(HandshakeKind::Resumed));
        self.serve(StreamOwned::new(session, stream))
    }

    /// Only a connection that is kept alive gets a thread of its own.
    fn serve(&self, stream: impl Read + Write + Send + 'static) -> io::Result<()> {
        let mut connection = BufReader::new(stream);
        if self.answer(&mut connection)? {
            let sites = self.clone();
            std::thread::spawn(move || while let Ok(true) = sites.answer(&mut connection) {});
        }
        Ok(())
    }

    /// Returns whether the client keeps the connection.
    fn answer(&self, connection: &mut BufReader<impl Read + Write>) -> io::Result<bool> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if connection.read_line(&mut head)? == 0 {
                return Ok(false);
            }
        }
        head.make_ascii_lowercase();
        if head.starts_with("connect ") {
            connection.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return self.answer(connection);
        }
        let path = head.split(' ').nth(1).unwrap_or_default();
        let number = path.trim_start_matches('/').parse::<usize>().ok();
        let page = number.and_then(|number| self.pages.get(number));
        self.note(
            head.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default(),
            page.is_some(),
        );
        let stream = connection.get_mut();
        match page {
            Some(page) => stream.write_all(page)?,
            None if path == "/robots.txt" => {
                stream.write_all(&response("200 OK", "text/plain", ROBOTS))?
            }
            None => stream.write_all(&response("404 Not Found", "text/plain", b""))?,
        }
        stream.flush().map(|()| !head.contains("connection: close"))
    }

    fn note(&self, host: &str, is_page: bool) {
        let (now, mut seen) = (Instant::now(), self.seen());
        let gap = seen.last_answer.insert(host.into(), now).map(|last| now - last);
        seen.least_gap = seen.least_gap.into_iter().chain(gap).min();
        seen.gaps = gap.map_or(seen.gaps, |gap| (seen.gaps.0 + gap, seen.gaps.1 + 1));
        seen.span = Some((seen.span.map_or(now, |(first, _)| first), now));
        seen.requests += 1;
        seen.pages += u64::from(is_page);
    }
}

fn response(status: &str, kind: &str, body: &[u8]) -> Vec<u8> {
    let (length, tag) = (body.len(), &Digest::of(body).to_string()[..16]);
    let head = format!(
        "HTTP/1.1 {status}\r\nDate: Tue, 03 Mar 2026 12:00:00 GMT\r\nContent-Type: {kind}\r\n\
         Content-Length: {length}\r\nETag: \"{tag}\"\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}

/// A server's settings for these addresses, with session tickets, and the PEM of its authority.
pub fn tls(addresses: Vec<String>) -> anyhow::Result<(Arc<ServerConfig>, String)> {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Benchmark authority");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(addresses)?.signed_by(&key, &authority)?;
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(key.serialize_der());
    let mut config =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
    config.ticketer = rustls::crypto::aws_lc_rs::Ticketer::new()?;
    Ok((config.into(), authority.pem()))
}
