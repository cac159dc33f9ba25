//! The HTTP client: one ticket, one GET, one connection.

mod blame;
mod guard;
mod head;
mod own;
mod route;
mod socket;
mod source;
mod tls;
mod tsa;
mod wire;

use std::io::{ErrorKind, Read};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use blame::{Blame, Progress, Stage};
use guard::{Guard, PrivateAddress};
use knigge_gate::{Gate, Permit};
use knigge_policy::{Head, Profile, Response, Ticket, Url};
pub(crate) use own::Published;
use socket::Allowance;
pub(crate) use tsa::Authority;
use ureq::config::ConfigBuilder;
use ureq::http::{self, Request};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::Resolver;
use ureq::unversioned::transport::NextTimeout;
use ureq::{Agent, Body, Proxy, ProxyBuilder, ProxyProtocol, Timeout};
use wire::Wire;

use crate::{Error, Result};

type UreqResult<T> = std::result::Result<T, ureq::Error>;

/// Room for the longest request.
const BUFFER: usize = 32 << 10;

/// For the layers below, which pass a longer one on in parts. Each request clears its buffers anew.
const PASSED_ON: usize = 4 << 10;

/// A server may state a length that it never sends.
const LARGEST_RESERVE: u64 = 256 << 10;

/// How requests reach the network. Proxy variables in the environment are ignored.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Network {
    /// Connects to private, loopback and link-local addresses too.
    pub dangerous_allow_private: bool,
    /// An `http://` or `https://` proxy that supports `CONNECT`. A state remembers it, without
    /// its login, and a later crawl that names no route goes through it too.
    pub proxy: Option<String>,
    /// Crawls without a proxy, and has the state drop the one that it remembers.
    pub direct: bool,
    /// A PEM file of the certificates to trust, in place of Mozilla's.
    pub ca_file: Option<PathBuf>,
    /// The addresses to send from, at most one IPv4 and one IPv6. A host is then reached over such
    /// a family or not at all. With none, the system chooses, and `0.0.0.0` only confines it to
    /// IPv4. Behind a proxy they apply to the connection to it.
    ///
    /// All connections from a bound address share one range of ports. If that runs out, it is an
    /// outage of our own.
    pub bind: Vec<IpAddr>,
}

impl std::fmt::Debug for Network {
    /// Leaves out the proxy, whose address may hold a password.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Network")
            .field("dangerous_allow_private", &self.dangerous_allow_private)
            .field("direct", &self.direct)
            .field("ca_file", &self.ca_file)
            .field("bind", &self.bind)
            .finish_non_exhaustive()
    }
}

/// One request.
struct Get<'a> {
    url: &'a Url,
    headers: Vec<(&'a str, &'a str)>,
    body_limit: &'a dyn Fn(&Head) -> u64,
}

/// The HTTP client of `knigge`, for a crawler that has a queue of its own.
///
/// It keeps to all that a [`Permit`] asks, dials no private address, reads odd heads, and tells an
/// outage of our own from a site's. It blocks, and any number of threads may share it.
#[derive(Clone)]
pub struct Client {
    tls: Arc<rustls::ClientConfig>,
    proxy: Option<Proxy>,
    sources: Arc<[IpAddr]>,
    allows_private: bool,
    tells_outages: bool,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
    /// A client for this gate's permits. It takes the route that the state remembers, unless
    /// `network` names another, and tells the gate whether private addresses are allowed.
    ///
    /// # Errors
    /// If the proxy, the certificates or an address to bind cannot be used, or the state cannot be
    /// written.
    pub fn new(gate: &Gate, network: &Network) -> Result<Self> {
        let client = Self::on(&route::choose(gate, network)?, Some(gate.profile()))?;
        gate.dangerous_allow_private(network.dangerous_allow_private)?;
        // Whoever lacks the key cannot crawl, and must not change the route for those who can.
        gate.public_key()?;
        route::remember(gate, network).map(|()| client)
    }

    /// The same through another proxy, which the state does not remember.
    ///
    /// # Errors
    /// If that is no `http://` or `https://` URL.
    pub fn via(&self, proxy: &str) -> Result<Self> {
        Ok(Self { proxy: Some(read_proxy(proxy)?), ..self.clone() })
    }

    /// Sends the permit's request. Hand the result to [`Permit::finish`].
    pub fn send(&self, permit: &Permit) -> Response {
        self.get(permit.ticket(), Instant::now() + permit.timeout())
    }

    /// `promised` is the profile that its requests are sent under, if they are a crawler's.
    pub(crate) fn on(network: &Network, promised: Option<&Profile>) -> Result<Self> {
        Ok(Self {
            tls: tls::config(network.ca_file.as_deref())?,
            proxy: network.proxy.as_deref().map(read_proxy).transpose()?,
            sources: source::checked(network, promised)?,
            allows_private: network.dangerous_allow_private,
            tells_outages: true,
        })
    }

    /// Reports an outage of our own as any other failure, for a caller that will not sit one out.
    pub(crate) fn impatient(network: &Network, profile: &Profile) -> Result<Self> {
        Ok(Self { tells_outages: false, ..Self::on(network, Some(profile))? })
    }

    /// Sends nothing after `deadline`, which is the ticket's on this machine's steady clock, and
    /// hangs up by then.
    pub(crate) fn get(&self, ticket: &Ticket, deadline: Instant) -> Response {
        let (url, headers) = (ticket.url(), ticket.headers().collect());
        let get = Get { url, headers, body_limit: &|head| ticket.body_limit(head) };
        let (wire, mut bytes) = (self.wire(url), Vec::new());
        let result = self.transfer(&get, deadline, &wire, &mut bytes);
        // This client follows no redirect.
        let answer = |head: &Head| Response::as_sent(ticket.url(), head.status(), head, bytes);
        let response = match (wire.arrived.get(), result) {
            (Some((head, _)), Ok(_)) => answer(head),
            (Some((head, true)), Err(error)) => answer(head).cut(cause(error)),
            (Some((head, false)), Err(error)) => answer(head).cut_in_head(cause(error)),
            (None, Err(ureq::Error::Other(error))) if error.is::<PrivateAddress>() => {
                Response::private_address()
            }
            (None, Err(error)) => self.failure(error, ticket.url(), &wire.progress),
            (None, Ok(_)) => Response::failed("no head arrived"),
        };
        response.over(wire.connection.get().copied())
    }

    fn wire(&self, url: &Url) -> Wire {
        Wire {
            tls: self.tls.clone(),
            sources: self.sources.clone(),
            connection: Arc::default(),
            allowance: Allowance::new(),
            arrived: Arc::default(),
            progress: Progress::new(),
            is_https: url.scheme() == "https",
            has_proxy: self.proxy.is_some(),
        }
    }

    /// Whatever becomes of it, `wire` and `body` hold what has arrived.
    fn transfer(
        &self,
        get: &Get<'_>,
        deadline: Instant,
        wire: &Wire,
        body: &mut Vec<u8>,
    ) -> UreqResult<usize> {
        let response = self.exchange(get, deadline, wire.clone())?;
        let limit = wire.arrived.get().map_or(0, |(head, _)| (get.body_limit)(head));
        wire.allowance.add_body(limit);
        let stated = response.body().content_length().unwrap_or(0).min(limit);
        body.reserve(stated.min(LARGEST_RESERVE) as usize);
        Ok(response.into_body().into_reader().take(limit).read_to_end(body)?)
    }

    /// A request that brought no status.
    fn failure(&self, error: ureq::Error, url: &Url, progress: &Progress) -> Response {
        let (blame, stage) = (Blame::of(&error, progress), progress.stage());
        let cause = cause_at(stage, error, url);
        let is_gone = |proxy: &Proxy| blame::is_gone(proxy, &self.config().build(), progress);
        match blame {
            _ if !self.tells_outages => Response::failed(cause),
            Blame::Us => Response::outage(cause),
            _ if self.proxy.as_ref().is_some_and(is_gone) => {
                let cause = format!("the proxy has gone away: {cause}");
                match stage {
                    Stage::Connected => Response::outage_in_flight(cause),
                    _ => Response::outage(cause),
                }
            }
            Blame::Either => Response::unreached(cause),
            Blame::Site => Response::failed(cause),
        }
    }

    /// Each request has an agent of its own, so no connection or cookie can outlive it.
    fn exchange(
        &self,
        get: &Get<'_>,
        deadline: Instant,
        wire: Wire,
    ) -> UreqResult<http::Response<Body>> {
        let left = || {
            deadline
                .checked_duration_since(Instant::now())
                .ok_or(ureq::Error::Timeout(Timeout::Global))
        };
        // RFC 9112 9.6 asks this of a client that keeps no connection open.
        let headers = get.headers.iter().copied().chain([("Connection", "close")]);
        let request = Request::get(get.url.as_str());
        let request =
            headers.fold(request, |request, (name, value)| request.header(name, value)).body(())?;
        let mut guard = Guard { allows_private: self.allows_private };
        if self.proxy.is_some() && !self.allows_private {
            // The agent resolves only the proxy's name, which may be private. So the target is
            // checked here.
            let timeout = NextTimeout { after: left()?.into(), ..NextTimeout::default() };
            guard.resolve(request.uri(), &self.config().build(), timeout)?;
            guard.allows_private = true;
        }
        // A proxy is told the same name as the site.
        let user_agent =
            get.headers.iter().find(|header| header.0 == "User-Agent").map_or("", |it| it.1);
        let config = self.config().user_agent(user_agent).timeout_global(Some(left()?)).build();
        Agent::with_parts(config, wire, guard).run(request)
    }

    fn config(&self) -> ConfigBuilder<AgentScope> {
        Agent::config_builder()
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections(0)
            // Less than the buffer, which would otherwise stall.
            .max_response_header_size(BUFFER / 2)
            .input_buffer_size(BUFFER)
            .output_buffer_size(BUFFER)
            .proxy(self.proxy.clone())
    }
}

/// The [`cause`] of a failure before any head, with the party that failed.
fn cause_at(stage: Stage, error: ureq::Error, url: &Url) -> String {
    let is_refused =
        matches!(&error, ureq::Error::Io(it) if it.kind() == ErrorKind::ConnectionRefused);
    match (stage, blame::tunnel_status(&error)) {
        (_, Some(407)) => {
            "the proxy wants a valid login (407): give --proxy http://USER:PASSWORD@HOST:PORT"
                .into()
        }
        (_, Some(status)) => format!("the proxy gave no tunnel: status {status}"),
        (Stage::Proxy, _) => format!("the proxy cannot be reached: {}", cause(error)),
        (Stage::Tunnel, _) => format!("the proxy gave no tunnel: {}", cause(error)),
        _ if is_refused && url.scheme() == "https" && url.port().is_none() => {
            "connection refused on port 443; the host's address may start with http://".into()
        }
        _ => cause(error),
    }
}

/// The words for the log, and for whoever asks why a site gave no answer.
fn cause(error: ureq::Error) -> String {
    match error {
        ureq::Error::Timeout(_) => "timed out".into(),
        ureq::Error::ConnectProxyFailed(cause) => cause,
        ureq::Error::Protocol(cause) => format!("the answer is not valid HTTP: {cause}"),
        ureq::Error::Io(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            "the connection closed early".into()
        }
        ureq::Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused => {
            "connection refused".into()
        }
        ureq::Error::Io(cause) => match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
                "the certificate's issuer is not trusted; --ca-file names others to trust".into()
            }
            Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) => {
                "the server does not speak TLS on this port; its address may start with http://"
                    .into()
            }
            Some(cause) => format!("TLS failed: {cause}"),
            None => cause.to_string(),
        },
        other => other.to_string(),
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(knigge_gate::ErrorKind::Invalid, message)
}

fn read_proxy(address: &str) -> Result<Proxy> {
    let is_http =
        |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    Proxy::new(address)
        .ok()
        .filter(is_http)
        .and_then(tunnelling)
        .ok_or_else(|| invalid("the proxy must be an http:// or https:// URL"))
}

/// Outside a tunnel, the proxy's own 403 or 404 would pass for the site's answer on robots.txt.
fn tunnelling(given: Proxy) -> Option<Proxy> {
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    proxy = given.username().into_iter().fold(proxy, ProxyBuilder::username);
    proxy = given.password().into_iter().fold(proxy, ProxyBuilder::password);
    proxy.force_tunnel(true).build().ok()
}
