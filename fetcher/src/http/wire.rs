//! The way of one request to its site: the socket, any tunnel, and TLS.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use knigge_policy::Connection;
use ureq::Error;
use ureq::unversioned::transport::{
    ConnectProxyConnector, ConnectionDetails, Connector, LazyBuffers, Transport,
};

use super::blame::{Progress, Stage};
use super::head::{Arrived, HeadReader};
use super::socket::{Allowance, Socket, dial};
use super::tls::Tls;
use super::{BUFFER, PASSED_ON};

#[derive(Debug, Clone)]
pub(super) struct Wire {
    /// Shared, since it keeps the sessions to resume.
    pub tls: Arc<rustls::ClientConfig>,
    /// At most one of each family. With none, the system chooses.
    pub sources: Arc<[IpAddr]>,
    pub connection: Arc<OnceLock<Connection>>,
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
        let started = std::time::Instant::now();
        // With a source of that family, this machine is known to have IPv6.
        let has_ipv6 = self.sources.is_empty() && details.addrs.iter().any(|it| it.is_ipv6());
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
                let (stream, peer) = dial(details, &self.sources)?;
                let connection = Connection::new(stream.local_addr()?.ip(), peer, self.has_proxy);
                self.connection.get_or_init(|| connection);
                let (buffers, allowance) =
                    (LazyBuffers::new(BUFFER, PASSED_ON), self.allowance.clone());
                let carries_tls = self.is_https || details.needs_tls();
                Socket { stream, buffers, allowance, carries_tls, unsent: Vec::new() }.boxed()
            }
        };
        if reaches_site {
            self.progress.enter(Stage::Connected);
        }
        let transport = Tls::if_needed(transport, &self.tls, details, started)?;
        if !reaches_site {
            self.progress.enter(Stage::Tunnel);
        }
        Ok(Some(match reaches_site {
            true => HeadReader::new(transport, details, self.arrived.clone()).boxed(),
            false => transport,
        }))
    }
}
