//! The HTTP client: one ticket, one GET, one connection.

mod guard;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use guard::{Guard, PrivateAddress};
use knigge_policy::{Answer, Head, Ticket};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::Resolver;
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Proxy, ProxyProtocol};

use crate::error::{Error, Result};

/// Also the most that a response's head may take.
const BUFFER: usize = 64 << 10;

/// How requests reach the network. Proxy variables in the environment are ignored.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Network {
    /// Connects to private, loopback and link-local addresses too.
    pub dangerous_allow_private: bool,
    /// An `http://` or `https://` proxy that supports `CONNECT`.
    pub proxy: Option<String>,
    /// A PEM file of the certificates to trust, in place of Mozilla's.
    pub ca_file: Option<PathBuf>,
}

impl std::fmt::Debug for Network {
    /// Leaves out the proxy, whose address may hold a password.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Network")
            .field("dangerous_allow_private", &self.dangerous_allow_private)
            .field("ca_file", &self.ca_file)
            .finish_non_exhaustive()
    }
}

/// What came off the wire for one ticket.
pub(crate) enum Exchange {
    Complete(Head, Vec<u8>),
    Broken(Option<Head>, String),
    Private,
}

impl Exchange {
    pub fn answer(&self, ticket: Ticket) -> Answer {
        match self {
            Self::Complete(head, body) => ticket.answered(head, body),
            Self::Broken(head, cause) => ticket.failed(head.as_ref(), cause),
            Self::Private => ticket.refused_private(),
        }
    }
}

pub(crate) struct Client {
    agent: Agent,
    /// Behind a proxy the agent resolves only the proxy's name, so the target is checked beforehand.
    check_first: Option<Guard>,
}

impl Client {
    pub fn new(network: &Network) -> Result<Self> {
        let roots = network.ca_file.as_deref().map_or(Ok(RootCerts::WebPki), read_certificates)?;
        let proxy = network.proxy.as_deref().map(read_proxy).transpose()?;
        let (allows_private, has_proxy) = (network.dangerous_allow_private, proxy.is_some());
        let config = Agent::config_builder()
            .max_redirects(0)
            .http_status_as_error(false)
            // An idle socket here and a request from another machine would make two connections.
            .max_idle_connections(0)
            .input_buffer_size(BUFFER + 1)
            .output_buffer_size(BUFFER / 2)
            .proxy(proxy)
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .build();
        let guard = Guard { allows_private: allows_private || has_proxy };
        Ok(Self {
            agent: Agent::with_parts(config, DefaultConnector::new(), guard),
            check_first: (has_proxy && !allows_private).then_some(Guard { allows_private }),
        })
    }

    /// Sends nothing after `deadline`, which is the ticket's on this machine's steady clock.
    pub fn get(&self, ticket: &Ticket, deadline: Instant) -> Exchange {
        let response = match self.send(ticket, deadline) {
            Ok(response) => response,
            Err(ureq::Error::Other(error)) if error.is::<PrivateAddress>() => return Exchange::Private,
            Err(error) => return Exchange::Broken(None, error.to_string()),
        };
        let head = Head::new(response.status().as_u16(), response.headers());
        let mut body = Vec::new();
        match response.into_body().into_reader().take(ticket.body_limit(&head)).read_to_end(&mut body) {
            Ok(_) => Exchange::Complete(head, body),
            Err(error) => Exchange::Broken(Some(head), error.to_string()),
        }
    }

    fn send(
        &self,
        ticket: &Ticket,
        deadline: Instant,
    ) -> std::result::Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let left = || -> std::result::Result<Duration, ureq::Error> {
            deadline.checked_duration_since(Instant::now()).ok_or(ureq::Error::Timeout(ureq::Timeout::Global))
        };
        // RFC 9112 9.6 asks this of a client that keeps no connection open.
        let headers = ticket.headers().chain([("Connection", "close")]);
        let request =
            headers.fold(self.agent.get(ticket.url().as_str()), |request, (name, value)| request.header(name, value));
        if let (Some(guard), Some(uri)) = (&self.check_first, request.uri_ref()) {
            let timeout = NextTimeout { after: left()?.into(), ..NextTimeout::default() };
            guard.resolve(uri, self.agent.config(), timeout)?;
        }
        request.config().timeout_global(Some(left()?)).build().call()
    }
}

fn read_proxy(address: &str) -> Result<Proxy> {
    let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    Proxy::new(address).ok().filter(is_http).ok_or_else(|| Error::new("the proxy must be an http:// or https:// URL"))
}

fn read_certificates(path: &Path) -> Result<RootCerts> {
    let bytes = std::fs::read(path).map_err(|error| Error::io(format!("cannot read {}", path.display()), error))?;
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(encoding_rs::UTF_8.decode(&bytes).0.as_bytes()) {
        let item = item.map_err(|error| Error::new(format!("{} is no valid PEM file: {error}", path.display())))?;
        if let PemItem::Certificate(certificate) = item {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err(Error::new(format!("{} holds no certificate in PEM form", path.display())));
    }
    Ok(certificates.into())
}
