//! Forward-confirmed reverse DNS: an address has a name of ours, and that name leads back to it.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4AddrRange};
use knigge_policy::host::is_within;
use knigge_policy::profile::{Addresses, Identity};

use super::address_list::certain;
use super::dns::Dns;
use super::{Finding, Grade, Judged};

const CHECK: &str = "reverse_dns";
const MAX_ADDRESSES: usize = 1024;
const AT_ONCE: usize = 16;

/// Names of one address that are looked up forwards.
const MAX_NAMES: usize = 8;

/// `given` replace the profile's addresses.
pub(super) fn findings(
    identity: &Identity,
    given: &[IpAddr],
    server: Option<SocketAddr>,
) -> Vec<Finding> {
    let run = || {
        let published = Arc::new(certain(identity)?);
        if *published == Addresses::default() && given.is_empty() {
            let why = "`identity.addresses` names no address and no hostname";
            return Ok(vec![Finding::bare(CHECK, Grade::Skip, why)]);
        }
        if let Some(stranger) = given.iter().find(|it| published.contains(**it) == Some(false)) {
            return Err(format!("{stranger} is not in `identity.addresses`"));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime
            .map_err(|error| error.to_string())?
            .block_on(async { Lookups { dns: Dns::new(server)?, published }.all(given).await })
    };
    run().unwrap_or_else(|why| vec![Finding::bare(CHECK, Grade::Fail, why)])
}

/// One more than the limit at most.
fn members(range: IpNet) -> Vec<IpAddr> {
    let all = match range {
        IpNet::V4(range) => Ipv4AddrRange::new(range.network(), range.broadcast()).into(),
        IpNet::V6(_) => range.hosts(),
    };
    all.take(MAX_ADDRESSES + 1).collect()
}

#[derive(Clone)]
struct Lookups {
    dns: Dns,
    published: Arc<Addresses>,
}

impl Lookups {
    /// A name server that fails is asked no more, since each further question would wait as long.
    async fn all(&self, given: &[IpAddr]) -> Result<Vec<Finding>, String> {
        let (mut findings, mut left, mut has_failed) = (Vec::new(), MAX_ADDRESSES, false);
        for (subject, addresses) in self.groups(given).await? {
            let remedy = "name the addresses in use with --address";
            let judged = match left.checked_sub(addresses.len()) {
                _ if has_failed => {
                    Err("it was not looked up, since the name server has failed".into())
                }
                None => Ok((
                    Grade::Fail,
                    format!("it is past the limit of {MAX_ADDRESSES} addresses: {remedy}"),
                )),
                Some(_) if addresses.is_empty() => {
                    Ok((Grade::Fail, format!("it has no address: {remedy}")))
                }
                Some(rest) => {
                    left = rest;
                    self.group(&addresses).await
                }
            };
            has_failed |= judged.is_err();
            let judged = match judged.unwrap_or_else(|why| (Grade::Fail, why)) {
                (Grade::Fail, why) if self.published.names().is_empty() => {
                    (Grade::Warn, format!("{why}; `identity.addresses` promises no name"))
                }
                judged => judged,
            };
            findings.push(Finding::new(CHECK, subject, judged));
        }
        Ok(findings)
    }

    /// What was given, else the profile's ranges, else what its names lead to.
    async fn groups(&self, given: &[IpAddr]) -> Result<Vec<(String, Vec<IpAddr>)>, String> {
        let mut groups =
            Vec::from_iter(given.iter().map(|it| (it.to_string(), vec![it.to_canonical()])));
        if groups.is_empty() {
            for range in self.published.ranges().flat_map(|range| range.parse()) {
                let mut addresses = members(range);
                if addresses.len() <= MAX_ADDRESSES {
                    addresses.retain(|address| !self.published.is_edge(*address));
                }
                groups.push((IpNet::to_string(&range), addresses));
            }
        }
        if groups.is_empty() {
            for name in self.published.names() {
                let mut addresses = self.dns.addresses_of(name, true).await?;
                addresses.extend(self.dns.addresses_of(name, false).await?);
                groups.push((name.clone(), addresses));
            }
        }
        Ok(groups)
    }

    async fn group(&self, addresses: &[IpAddr]) -> Result<Judged, String> {
        let mut results = Vec::new();
        for chunk in addresses.chunks(AT_ONCE) {
            let tasks = Vec::from_iter(chunk.iter().map(|it| tokio::spawn(self.clone().one(*it))));
            for task in tasks {
                results.push(task.await.map_err(|error| error.to_string())??);
            }
        }
        let (all, mut failed) = (results.len(), results.iter().filter(|it| it.0 == Grade::Fail));
        Ok(match (failed.next(), failed.count() + 1) {
            _ if all == 1 => results.remove(0),
            (Some((_, first)), count) => {
                (Grade::Fail, format!("{count} of {all} are not confirmed: {first}"))
            }
            (None, _) => (Grade::Pass, format!("all {all} are confirmed: {}", results[0].1)),
        })
    }

    async fn one(self, address: IpAddr) -> Result<Judged, String> {
        let (names, promised) = (self.dns.names_of(address).await?, self.published.names());
        let is_ours =
            |name: &&String| promised.is_empty() || promised.iter().any(|it| is_within(name, it));
        for name in names.iter().filter(is_ours).take(MAX_NAMES) {
            if self.dns.addresses_of(name, address.is_ipv4()).await?.contains(&address) {
                return Ok((Grade::Pass, format!("{address} is {name}, which leads back to it")));
            }
        }
        let why = match (names.iter().find(is_ours), names.first()) {
            (Some(name), _) => format!("{address} is {name}, which does not lead back to it"),
            (None, Some(name)) => {
                format!("{address} is {name}, which is not under {}", promised.join(" or "))
            }
            (None, None) => format!("{address} has no name"),
        };
        Ok((Grade::Fail, why))
    }
}
