//! Generated sites on loopback, and what their servers saw.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const ROBOTS: &str = "User-agent: *\nDisallow: /private/\n";

#[derive(Clone, Default)]
pub struct Seen {
    pub requests: u64,
    pub pages: u64,
    pub least_gap: Option<Duration>,
    span: Option<(Instant, Instant)>,
    last_answer: HashMap<String, Instant>,
}

impl Seen {
    /// From the first request to the last, so that no crawler's start-up counts.
    pub fn seconds(&self) -> f64 {
        self.span.map_or(f64::NAN, |(first, last)| (last - first).as_secs_f64())
    }
}

/// Every host has the pages `/0`, `/1` and so on. The first `linked` of them form a tree, five
/// links to a page.
#[derive(Clone)]
pub struct Sites {
    linked: u32,
    seen: Arc<Mutex<Seen>>,
}

impl Sites {
    pub fn new(linked: u32) -> Self {
        Self { linked, seen: Arc::default() }
    }

    pub fn take_seen(&self) -> Seen {
        std::mem::take(&mut self.seen.lock().expect("a server panicked"))
    }

    /// Serves one address, directly and as a `CONNECT` proxy for any name. Its threads end with the
    /// process.
    pub fn listen(&self, address: Ipv4Addr, threads: usize) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((address, 0))?;
        for _ in 0..threads {
            let (sites, listener) = (self.clone(), listener.try_clone()?);
            std::thread::spawn(move || {
                listener.incoming().flatten().for_each(|stream| sites.accept(stream))
            });
        }
        listener.local_addr()
    }

    /// Only a connection that is kept alive gets a thread of its own.
    fn accept(&self, stream: TcpStream) {
        let mut connection = BufReader::new(stream);
        if let Ok(true) = self.answer(&mut connection) {
            let sites = self.clone();
            std::thread::spawn(move || while let Ok(true) = sites.answer(&mut connection) {});
        }
    }

    /// Returns whether the client keeps the connection.
    fn answer(&self, connection: &mut BufReader<TcpStream>) -> io::Result<bool> {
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
        let page: Option<u32> = path.trim_start_matches('/').parse().ok();
        let (status, kind, body) = match page {
            Some(number) => ("200 OK", "text/html; charset=utf-8", self.page(number)),
            None if path == "/robots.txt" => ("200 OK", "text/plain", ROBOTS.into()),
            None => ("404 Not Found", "text/plain", String::new()),
        };
        self.note(
            head.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default(),
            page.is_some(),
        );
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        connection.get_mut().write_all(response.as_bytes())?;
        Ok(!head.contains("connection: close"))
    }

    fn note(&self, host: &str, is_page: bool) {
        let (now, mut seen) = (Instant::now(), self.seen.lock().expect("a server panicked"));
        let gap = seen.last_answer.insert(host.into(), now).map(|last| now - last);
        seen.least_gap = seen.least_gap.into_iter().chain(gap).min();
        seen.span = Some((seen.span.map_or(now, |(first, _)| first), now));
        seen.requests += 1;
        seen.pages += u64::from(is_page);
    }

    fn page(&self, number: u32) -> String {
        let mut page =
            format!("<!doctype html><html lang=en><head><title>Page {number}</title></head><body>");
        for child in (1..=5).map(|index| number * 5 + index).filter(|child| *child < self.linked) {
            page += &format!("<a href=\"/{child}\">Page {child}</a> ");
        }
        while page.len() < 1000 {
            page += "<p>A polite guest knocks, waits and leaves when asked.</p>";
        }
        page + "</body></html>"
    }
}
