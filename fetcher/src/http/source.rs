//! The addresses that requests are to leave from.

use std::net::IpAddr;
use std::sync::Arc;

use knigge_policy::Profile;
use knigge_policy::profile::Addresses;

use super::{Network, invalid, socket};
use crate::{Error, Result};

/// Those of `network`, if each can be used. `promised` is the profile that the requests are sent
/// under, if they are a crawler's.
pub(super) fn checked(network: &Network, promised: Option<&Profile>) -> Result<Arc<[IpAddr]>> {
    // Behind a proxy, a site sees none of them.
    let promised = promised.filter(|_| network.proxy.is_none());
    let published = promised.map(Profile::identity).map(Addresses::of).unwrap_or_default();
    let sources = Vec::from_iter(network.bind.iter().map(IpAddr::to_canonical));
    for (index, &address) in sources.iter().enumerate() {
        if sources[..index].iter().any(|other| other.is_ipv4() == address.is_ipv4()) {
            return Err(invalid("--bind takes at most one IPv4 and one IPv6 address"));
        }
        // Linux lets a socket take these, and then sends from another.
        if address.is_multicast() || address == IpAddr::from([255; 4]) {
            return Err(invalid(format!("--bind: {address} is no single machine's address")));
        }
        // Else each request would fail as an outage.
        socket::open(address, Some(address)).map_err(|error| {
            Error::io(format!("--bind: this machine cannot send from {address}"), error)
        })?;
        if published.cover(address) == Some(false) {
            return Err(invalid(format!("--bind: {address} is not in `identity.addresses`")));
        }
    }
    Ok(sources.into())
}
