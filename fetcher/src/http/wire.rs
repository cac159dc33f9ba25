//! The connection of one request, with the limits that ureq lacks.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, NextTimeout, RustlsConnector,
    TcpConnector, Transport,
};

use super::blame::{Progress, Stage};
use super::head::{Arrived, HeadReader};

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

#[derive(Debug, Clone)]
pub(super) struct Wire {
    /// Shared, since it keeps the parsed root certificates.
    pub tls: Arc<RustlsConnector>,
    pub allowance: Allowance,
    pub arrived: Arrived,
    pub progress: Progress,
    pub is_https: bool,
    pub has_proxy: bool,
}

impl Connector for Wire {
    type Out = Box<dyn Transport>;

    /// For a tunnel, ureq calls this again with the proxy's address.
    fn connect(
        &self,
        details: &ConnectionDetails,
        none: Option<()>,
    ) -> Result<Option<Self::Out>, Error> {
        let has_ipv6 = details.addrs.iter().any(|address| address.is_ipv6());
        self.progress.enter(if self.has_proxy {
            Stage::Proxy
        } else {
            Stage::Dialling { has_ipv6 }
        });
        let tunnel = ConnectProxyConnector::default().connect(details, none)?;
        let reaches_site = tunnel.is_some() || !self.has_proxy;
        let transport = match tunnel {
            Some(tunnel) => tunnel.boxed(),
            None => {
                let tcp = TcpConnector::default()
                    .connect(details, none)?
                    .ok_or(Error::ConnectionFailed)?
                    .boxed();
                let carries_tls = self.is_https || details.needs_tls();
                Socket { tcp, allowance: self.allowance.clone(), carries_tls }.boxed()
            }
        };
        if reaches_site {
            self.progress.enter(Stage::Connected);
        }
        let transport = self.tls.connect(details, Some(transport))?;
        if !reaches_site {
            self.progress.enter(Stage::Tunnel);
        }
        Ok(transport.map(|transport| match reaches_site {
            true => HeadReader::new(transport.boxed(), details, self.arrived.clone()).boxed(),
            false => transport.boxed(),
        }))
    }
}

#[derive(Debug)]
struct Socket {
    tcp: Box<dyn Transport>,
    allowance: Allowance,
    carries_tls: bool,
}

impl Socket {
    /// Linux ends a socket's wait up to an eighth late, which would outlast the lease. So this
    /// waits by halves.
    fn receive(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let started = Instant::now();
        loop {
            let left = timeout.after.saturating_sub(started.elapsed());
            let is_last = left <= SHORT_WAIT;
            match self.tcp.await_input(NextTimeout {
                after: if is_last { left } else { left / 2 }.into(),
                ..timeout
            }) {
                Err(Error::Timeout(_)) if !is_last => {}
                result => return result,
            }
        }
    }
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.tcp.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.tcp.transmit_output(amount, timeout)
    }

    /// ureq takes a reset, or the end of TLS without its alert, for the end of a body that states
    /// no length. Such a body is incomplete (RFC 9112 8), and the missing part of a robots.txt may
    /// hold a ban.
    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let before = self.buffers().input().len();
        match self.receive(timeout) {
            Ok(false) if self.carries_tls => Err(broken("the TLS connection was cut off")),
            Err(Error::Io(error))
                if matches!(
                    error.kind(),
                    ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted
                ) =>
            {
                Err(broken("the connection was reset"))
            }
            result => {
                let received = self.buffers().input().len() - before;
                self.allowance.spend(received as u64).and(result)
            }
        }
    }

    fn is_open(&mut self) -> bool {
        self.tcp.is_open()
    }
}

fn broken(cause: &'static str) -> Error {
    Error::Io(io::Error::other(cause))
}
