//! The socket of one request. ureq's own can neither choose its address nor tell it.

use std::io::{self, ErrorKind, Read, Write};
use std::mem::take;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, LazyBuffers, NextTimeout, Transport,
};

/// What may arrive before the body: the TLS handshake, any 1xx responses and the head.
const BEFORE_BODY: u64 = 256 << 10;

/// Chunks and TLS records may make a body this many times larger.
const FRAMING: u64 = 4;

/// A wait of this length ends on time.
const SHORT_WAIT: Duration = Duration::from_millis(100);

/// How many more bytes the server may send. Without it, endless 1xx responses or trailers would run
/// until the deadline.
#[derive(Debug, Clone)]
pub(super) struct Allowance(Arc<AtomicU64>);

impl Allowance {
    pub fn new() -> Self {
        Self(Arc::new(BEFORE_BODY.into()))
    }

    pub fn add_body(&self, limit: u64) {
        self.0.store(limit.saturating_mul(FRAMING).saturating_add(BEFORE_BODY), Ordering::Relaxed);
    }

    fn spend(&self, bytes: u64) -> Result<(), Error> {
        let left = self.0.load(Ordering::Relaxed).checked_sub(bytes);
        self.0.store(
            left.ok_or_else(|| broken("the server sends data without end"))?,
            Ordering::Relaxed,
        );
        Ok(())
    }
}

/// A socket that is not connected yet, with `local` as its address if there is one.
pub(super) fn open(family: IpAddr, local: Option<IpAddr>) -> io::Result<socket2::Socket> {
    let domain = socket2::Domain::for_address((family, 0).into());
    let socket = socket2::Socket::new(domain, socket2::Type::STREAM, None)?;
    local.iter().try_for_each(|local| socket.bind(&SocketAddr::new(*local, 0).into()))?;
    Ok(socket)
}

/// Tries the addresses in turn, and returns the one that answers. With `sources`, it tries only
/// those of a family that has one.
pub(super) fn dial(
    details: &ConnectionDetails,
    sources: &[IpAddr],
) -> Result<(TcpStream, IpAddr), Error> {
    let route = |peer: &SocketAddr| {
        // A mapped address leaves over IPv4, so it needs the source of that family.
        let mut peer = *peer;
        peer.set_ip(peer.ip().to_canonical());
        let local = sources.iter().copied().find(|local| local.is_ipv4() == peer.is_ipv4());
        (local.is_some() || sources.is_empty()).then_some((peer, local))
    };
    let routes = Vec::from_iter(details.addrs.iter().filter_map(route));
    let (started, timeout) = (Instant::now(), details.timeout);
    let mut failure =
        io::Error::new(ErrorKind::Unsupported, "it has no address of the family that --bind names");
    for (index, (peer, local)) in routes.iter().enumerate() {
        let left = time_left(timeout, started)?;
        // One that stays silent must leave time for the others.
        let share = if index + 1 == routes.len() { left } else { left / 2 };
        let connected = open(peer.ip(), *local).and_then(|socket| {
            socket.connect_timeout(&(*peer).into(), share.max(Duration::from_millis(1)))?;
            socket.set_tcp_nodelay(true).map(|()| socket.into())
        });
        match connected {
            Ok(stream) => return Ok((stream, peer.ip())),
            Err(error) => failure = error,
        }
    }
    Err(or_timeout(failure, timeout))
}

#[derive(Debug)]
pub(super) struct Socket {
    pub stream: TcpStream,
    pub buffers: LazyBuffers,
    pub allowance: Allowance,
    pub carries_tls: bool,
    /// What leaves in one piece once an answer is awaited. ureq writes a `CONNECT` word by word, and
    /// TLS a record at a time.
    pub unsent: Vec<u8>,
}

impl Socket {
    /// Linux ends a socket's wait up to an eighth late, which would outlast the lease. So this
    /// waits by halves.
    fn receive(&mut self, timeout: NextTimeout) -> Result<usize, Error> {
        let started = Instant::now();
        if !self.unsent.is_empty() {
            self.stream.set_write_timeout(Some(time_left(timeout, started)?))?;
            self.stream.write_all(&take(&mut self.unsent)).map_err(|it| or_timeout(it, timeout))?;
        }
        loop {
            let left = time_left(timeout, started)?;
            self.stream.set_read_timeout(Some(if left <= SHORT_WAIT { left } else { left / 2 }))?;
            match self.stream.read(self.buffers.input_append_buf()) {
                Err(error) if is_timeout(&error) || error.kind() == ErrorKind::Interrupted => {}
                result => return Ok(result?),
            }
        }
    }
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        self.unsent.extend(&self.buffers.output()[..amount]);
        Ok(())
    }

    /// ureq takes a reset, or the end of TLS without its alert, for the end of a body that states
    /// no length. Such a body is incomplete (RFC 9112 8), and the missing part of a robots.txt may
    /// hold a ban.
    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        match self.receive(timeout) {
            Ok(0) if self.carries_tls => Err(broken("the TLS connection was cut off")),
            Ok(received) => {
                self.buffers.input_appended(received);
                self.allowance.spend(received as u64).map(|()| received > 0)
            }
            Err(Error::Io(error))
                if matches!(
                    error.kind(),
                    ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted
                ) =>
            {
                Err(broken("the connection was reset"))
            }
            Err(error) => Err(error),
        }
    }

    /// Only a pool asks, and no connection is used twice.
    fn is_open(&mut self) -> bool {
        false
    }
}

pub(super) fn time_left(timeout: NextTimeout, started: Instant) -> Result<Duration, Error> {
    let left = timeout.after.saturating_sub(started.elapsed());
    if left.is_zero() { Err(Error::Timeout(timeout.reason)) } else { Ok(left) }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock)
}

fn or_timeout(error: io::Error, timeout: NextTimeout) -> Error {
    if is_timeout(&error) { Error::Timeout(timeout.reason) } else { error.into() }
}

fn broken(cause: &'static str) -> Error {
    Error::Io(io::Error::other(cause))
}
