//! The POST to a timestamp authority. The operator has named it and it is no crawled site, so it
//! needs no permit and may have a private address. A login in its URL is sent as HTTP Basic.

use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use knigge_gate::{Error, ErrorKind, Gate};
use knigge_policy::Url;
use knigge_policy::log::StampQuery;
use ureq::Agent;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};

use super::tls::Secure;
use super::{Client, Network, cause, route};
use crate::Result;

/// An RFC 3161 authority, and the way to it.
#[derive(Clone)]
pub(crate) struct Authority {
    url: Url,
    client: Client,
    user_agent: String,
}

impl Authority {
    /// By the route and the certificates of a crawl's client.
    pub fn beside(client: &Client, gate: &Gate, url: &Url) -> Self {
        // A proxy would take that address for its own.
        let proxy = client.proxy.clone().filter(|_| !is_loopback(url));
        let user_agent = gate.profile().identity().user_agent().unwrap_or_default();
        Self { url: url.clone(), client: Client { proxy, ..client.clone() }, user_agent }
    }

    /// By the route that a crawl on `network` would take. The state does not remember it.
    pub fn on(network: &Network, gate: &Gate, url: &Url) -> Result<Self> {
        let network =
            if is_loopback(url) { network.clone() } else { route::choose(gate, network)? };
        Ok(Self::beside(&Client::on(&network, None)?, gate, url))
    }

    /// The body of the answer, or as much of it as shows that it is too long.
    pub fn post(&self, query: &[u8], timeout: Duration) -> Result<Vec<u8>> {
        let config = self.client.config().user_agent(&self.user_agent);
        let way = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
        let (config, way) = (
            config.timeout_global(Some(timeout)).build(),
            way.chain(Secure(self.client.tls.clone())),
        );
        let agent = Agent::with_parts(config, way, DefaultResolver::default());
        let failed = |why: String| Error::new(ErrorKind::Io, why);
        let response = (agent.post(self.url.as_str()))
            .header("Content-Type", "application/timestamp-query")
            .header("Accept", "application/timestamp-reply")
            .header("Connection", "close")
            .send(query)
            .map_err(|error| failed(cause(error)))?;
        let status = response.status();
        if !status.is_success() {
            let hint = if status.is_redirection() { ", and no redirect is followed" } else { "" };
            return Err(failed(format!("it answers with status {}{hint}", status.as_u16())));
        }
        let mut reply = Vec::new();
        let mut body = response.into_body().into_reader().take(StampQuery::MAX_REPLY as u64 + 1);
        body.read_to_end(&mut reply).map_err(|error| failed(cause(error.into())))?;
        Ok(reply)
    }

    /// Names the authority in an error, without the login, path or query that may hold a secret.
    pub fn blame(&self, error: &Error) -> Error {
        let origin = self.url.origin().ascii_serialization();
        Error::new(error.kind(), format!("no timestamp from {origin}: {error}"))
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
