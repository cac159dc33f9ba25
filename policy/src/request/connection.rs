//! The two ends of a request's connection.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::base::host::is_private;

/// The addresses of a request's socket, for the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    local: IpAddr,
    peer: IpAddr,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    proxied: bool,
}

impl Connection {
    /// With `proxied`, the peer is a proxy and not the site.
    pub fn new(local: IpAddr, peer: IpAddr, proxied: bool) -> Self {
        Self { local: local.to_canonical(), peer: peer.to_canonical(), proxied }
    }

    /// Our end.
    pub fn local(&self) -> IpAddr {
        self.local
    }

    /// The other end.
    pub fn peer(&self) -> IpAddr {
        self.peer
    }

    /// Whether the peer is a proxy.
    pub fn is_proxied(&self) -> bool {
        self.proxied
    }

    /// The address that the site saw, if that is known. A proxy has its own, and a private address
    /// is translated on its way.
    pub fn source(&self) -> Option<IpAddr> {
        let is_kept = self.local.is_loopback() || !is_private(self.local);
        (is_kept && !self.proxied).then_some(self.local)
    }
}
