//! The route that a state remembers, so that no crawl on it bypasses its proxy unawares.

use knigge_gate::{Error, ErrorKind, Gate};

use super::{Network, read_proxy};
use crate::Result;

/// What is remembered once a proxy has been given up.
const DIRECT: &str = "direct";

/// Stands for a proxy's login. The user name may be a secret too, as an API key is.
const LOGIN: &str = "USER:PASSWORD@";

/// The network to crawl on: as `given`, and if that names no route, by the remembered one.
pub(super) fn choose(gate: &Gate, given: &Network) -> Result<Network> {
    let mut network = given.clone();
    if given.direct && given.proxy.is_some() {
        return Err(Error::new(ErrorKind::Invalid, "a crawl goes direct or by a proxy, not both"));
    }
    if given.direct || given.proxy.is_some() {
        return Ok(network);
    }
    match gate.route()? {
        None => {}
        Some(route) if route == DIRECT => {
            tracing::warn!("going direct, since this state's proxy was dropped with --direct");
        }
        Some(route) if route.contains(LOGIN) => {
            let message = format!(
                "this state crawls through a proxy whose login it does not keep: give --proxy \
                 {route}, or --direct to drop the proxy"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Some(route) => {
            tracing::warn!("going through {route}, the proxy that this state remembers");
            network.proxy = Some(route);
        }
    }
    Ok(network)
}

/// Makes a route that was `given` the state's.
pub(super) fn remember(gate: &Gate, given: &Network) -> Result<()> {
    let earlier = gate.route()?;
    let route = match &given.proxy {
        Some(address) => without_login(address)?,
        None if given.direct && earlier.is_some() => DIRECT.into(),
        None => return Ok(()),
    };
    match earlier {
        Some(earlier) if earlier == route => return Ok(()),
        Some(earlier) => tracing::warn!("this state's route changes from {earlier} to {route}"),
        None => {}
    }
    gate.set_route(&route)
}

fn without_login(address: &str) -> Result<String> {
    let proxy = read_proxy(address)?;
    let login = if proxy.username().or(proxy.password()).is_some() { LOGIN } else { "" };
    let scheme = proxy.uri().scheme_str().unwrap_or("http");
    Ok(format!("{scheme}://{login}{}:{}", proxy.host(), proxy.port()))
}
