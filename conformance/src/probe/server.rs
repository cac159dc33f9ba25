//! Serves a site over HTTP/1.1 on loopback, and records what happens.
//!
//! The sockets are polled, because each look that finds nothing proves that nothing had happened
//! yet. Such a stamp is taken before the look, and the stamp of an event after it, so no delay here
//! can make a bound untrue.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::site::{Reply, Site};
use super::transcript::Exchange;

const POLL: Duration = Duration::from_millis(20);
const MAX_HEAD: usize = 16 * 1024;
/// More wait in the listener's queue.
const MAX_CONNECTIONS: usize = 64;
pub(super) const MAX_EXCHANGES: usize = 2000;

/// The listeners of one site, one an origin.
pub(super) struct Server<'a> {
    site: &'a Site,
    listeners: Vec<TcpListener>,
    origins: Vec<String>,
    /// When serving began.
    began: OnceLock<Instant>,
    exchanges: Mutex<Vec<Exchange>>,
    accepted: AtomicUsize,
    open: AtomicUsize,
    flooded: AtomicBool,
    stopped: AtomicBool,
}

impl<'a> Server<'a> {
    pub fn bind(site: &'a Site) -> io::Result<Self> {
        let (mut listeners, mut origins) = (Vec::new(), Vec::new());
        for _ in 0..=usize::from(site.has_second_origin()) {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            origins.push(format!("http://{}", listener.local_addr()?));
            listeners.push(listener);
        }
        let (began, exchanges, accepted, open, flooded, stopped) = Default::default();
        Ok(Self { site, listeners, origins, began, exchanges, accepted, open, flooded, stopped })
    }

    pub fn start_url(&self) -> String {
        format!("{}{}", self.origins[0], self.site.start)
    }

    pub fn now(&self) -> Duration {
        self.began.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    pub fn was_visited(&self) -> bool {
        self.accepted.load(Ordering::SeqCst) > 0
    }

    /// Serves until `work` returns, and then what is left in the queues.
    pub fn serve_during<T>(&self, work: impl FnOnce() -> T) -> T {
        /// Stops the threads after a panic too, since the scope waits for them.
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::SeqCst);
            }
        }
        self.began.get_or_init(Instant::now);
        thread::scope(|scope| {
            let _stop = Stop(&self.stopped);
            for origin in 0..self.listeners.len() {
                scope.spawn(move || self.listen(scope, origin));
            }
            work()
        })
    }

    /// What was recorded, and whether there was more.
    pub fn record(&self) -> (Vec<Exchange>, bool) {
        (self.exchanges().clone(), self.flooded.load(Ordering::SeqCst))
    }

    fn exchanges(&self) -> MutexGuard<'_, Vec<Exchange>> {
        self.exchanges.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }

    fn listen<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, origin: usize) {
        let mut empty_at = Duration::ZERO;
        // Bounds the last round, in case a process outlived the crawler and keeps connecting.
        let mut after_stop = 0;
        while after_stop < MAX_EXCHANGES {
            let (was_stopped, before) = (self.is_stopped(), self.now());
            if self.open.load(Ordering::SeqCst) >= MAX_CONNECTIONS {
                thread::sleep(POLL);
                continue;
            }
            after_stop += usize::from(was_stopped);
            match self.listeners[origin].accept() {
                Ok((stream, _)) => {
                    let number = self.accepted.fetch_add(1, Ordering::SeqCst) + 1;
                    self.open.fetch_add(1, Ordering::SeqCst);
                    scope.spawn(move || {
                        let mut connection = Connection {
                            server: self,
                            stream,
                            origin,
                            number,
                            buffer: Vec::new(),
                            empty_at,
                        };
                        // An error only ends the connection. What it means is in the exchange
                        // already.
                        let _ = connection.serve();
                        self.open.fetch_sub(1, Ordering::SeqCst);
                    });
                }
                Err(_) if was_stopped => return,
                Err(error) => {
                    if error.kind() == ErrorKind::WouldBlock {
                        empty_at = before;
                    }
                    thread::sleep(POLL);
                }
            }
        }
    }
}

struct Connection<'a> {
    server: &'a Server<'a>,
    stream: TcpStream,
    origin: usize,
    number: usize,
    buffer: Vec<u8>,
    /// No byte of the next request had arrived yet.
    empty_at: Duration,
}

/// What one look at the socket found.
#[derive(PartialEq)]
enum Look {
    Bytes,
    /// Still open at this time.
    Nothing(Duration),
    Closed,
}

impl Connection<'_> {
    fn serve(&mut self) -> io::Result<()> {
        self.stream.set_nodelay(true)?;
        self.stream.set_write_timeout(Some(POLL))?;
        while let Some(mut exchange) = self.read_request()? {
            let Some((position, reply)) = self.register(&mut exchange) else { break };
            let result = self.answer(&mut exchange, &reply);
            exchange.finished = self.server.now();
            let goes_on = exchange.delivered
                && reply.status.is_some()
                && reply.missing == 0
                && keeps_alive(&exchange);
            self.server.exchanges()[position] = exchange;
            result?;
            if !goes_on || self.server.is_stopped() {
                break;
            }
        }
        Ok(())
    }

    /// Reads what is there, waiting up to `wait` for it.
    fn look(&mut self, wait: Duration) -> io::Result<Look> {
        self.stream.set_nonblocking(wait.is_zero())?;
        if !wait.is_zero() {
            self.stream.set_read_timeout(Some(wait))?;
        }
        let (before, mut chunk) = (self.server.now(), [0; 4096]);
        Ok(match self.stream.read(&mut chunk) {
            Ok(0) => Look::Closed,
            Ok(count) => {
                self.buffer.extend_from_slice(&chunk[..count]);
                Look::Bytes
            }
            Err(error) if is_timeout(&error) => {
                if self.buffer.is_empty() {
                    self.empty_at = before;
                }
                Look::Nothing(before)
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => Look::Bytes,
            Err(_) => Look::Closed,
        })
    }

    fn read_request(&mut self) -> io::Result<Option<Exchange>> {
        loop {
            // RFC 9112 2.2: empty lines before a request are ignored, and a bare LF may end a line.
            let blank = self.buffer.iter().take_while(|byte| b"\r\n".contains(byte)).count();
            self.buffer.drain(..blank);
            let is_end = |head: &[u8]| head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n");
            let end =
                (1..=self.buffer.len().min(MAX_HEAD)).find(|&end| is_end(&self.buffer[..end]));
            let exchange = match end {
                Some(end) => {
                    Exchange::of(&String::from_utf8_lossy(self.buffer.drain(..end).as_slice()))
                }
                None if self.buffer.len() >= MAX_HEAD => {
                    Exchange::of("(a request head of more than 16 KiB)")
                }
                None => {
                    let was_stopped = self.server.is_stopped();
                    match self.look(POLL)? {
                        Look::Closed => return Ok(None),
                        Look::Nothing(_) if was_stopped => return Ok(None),
                        _ => continue,
                    }
                }
            };
            let (origin, connection, not_before) = (self.origin, self.number, self.empty_at);
            return Ok(Some(Exchange {
                origin,
                connection,
                not_before,
                open_until: not_before,
                ..exchange
            }));
        }
    }

    /// Records the request and chooses its answer in one step, so that the transcript's order is
    /// the site's.
    fn register(&self, exchange: &mut Exchange) -> Option<(usize, Reply)> {
        let server = self.server;
        let mut exchanges = server.exchanges();
        if exchanges.len() == MAX_EXCHANGES {
            server.flooded.store(true, Ordering::SeqCst);
            return None;
        }
        (exchange.arrived, exchange.arrived_at) = (server.now(), Timestamp::now());
        let reply = server.site.reply(exchange, &exchanges, &server.origins, exchange.arrived_at);
        exchanges.push(exchange.clone());
        Some((
            exchanges.len() - 1,
            if keeps_alive(exchange) { reply } else { reply.header("Connection", "close") },
        ))
    }

    fn answer(&mut self, exchange: &mut Exchange, reply: &Reply) -> io::Result<()> {
        let due = exchange.arrived + reply.delay;
        let mut is_open = true;
        loop {
            let left = due.saturating_sub(self.server.now());
            if is_open && self.buffer.len() < MAX_HEAD {
                match self.look(left.min(POLL))? {
                    Look::Nothing(at) => exchange.open_until = at,
                    Look::Closed => is_open = false,
                    Look::Bytes => {}
                }
            } else {
                thread::sleep(left.min(POLL));
            }
            if left.is_zero() {
                break;
            }
            if self.server.is_stopped() {
                return Ok(());
            }
        }
        // A client may close its sending half and still read, so the answer is written in any case.
        if reply.status.is_some() {
            exchange.response = reply.head();
            let body = if exchange.method == "HEAD" { Vec::new() } else { reply.bytes() };
            self.write(&[exchange.response.as_bytes(), b"\r\n\r\n", &body].concat())?;
            let mut padding = if exchange.method == "HEAD" { 0 } else { reply.padding };
            while padding > 0 {
                static SPACES: [u8; 16 * 1024] = [b' '; 16 * 1024];
                let count = padding.min(SPACES.len() as u64);
                self.write(&SPACES[..count as usize])?;
                padding -= count;
            }
        }
        exchange.delivered = is_open;
        Ok(())
    }

    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.stream.set_nonblocking(false)?;
        while !bytes.is_empty() {
            match self.stream.write(bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if is_timeout(&error) && !self.server.is_stopped() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

/// A request with a body ends its connection, which saves reading the body.
fn keeps_alive(exchange: &Exchange) -> bool {
    let has_body = exchange.header("transfer-encoding").is_some()
        || exchange.header("content-length").is_some_and(|length| length != "0");
    let closes = exchange
        .header("connection")
        .is_some_and(|value| value.to_ascii_lowercase().contains("close"));
    let is_current = exchange.request.lines().next().is_some_and(|line| line.ends_with("HTTP/1.1"));
    !exchange.method.is_empty() && is_current && !has_body && !closes
}
