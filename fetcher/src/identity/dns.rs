//! Questions to a name server. The system's lookup would also answer from the hosts file, which
//! names this machine's own address whatever the world sees. A name server with an internal view
//! misleads in the same way, which is what `--resolver` is for.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hickory_resolver::config::{NameServerConfig, ResolverOpts};
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::net::xfer::{DnsHandle, FirstAnswer, RetryDnsHandle};
use hickory_resolver::proto::op::{DnsRequestOptions, Query};
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use hickory_resolver::{NameServerPool, PoolContext, TlsConfig, system_conf};

/// The error says why there is no answer. That a name does not exist is one.
type Answer<T> = Result<Vec<T>, String>;

#[derive(Clone)]
pub(super) struct Dns(RetryDnsHandle<NameServerPool<TokioRuntimeProvider>>);

impl Dns {
    /// Without `server`, the system's name servers.
    pub fn new(server: Option<SocketAddr>) -> Result<Self, String> {
        let (servers, options) = match server {
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                config.connections.iter_mut().for_each(|it| it.port = server.port());
                (vec![config], ResolverOpts::default())
            }
            None => system_conf::read_system_conf()
                .map(|(config, options)| (config.name_servers, options))
                .map_err(|error| {
                    format!("the system names no name server ({error}): give --resolver")
                })?,
        };
        let context = PoolContext::new(options, TlsConfig::new().map_err(|it| it.to_string())?);
        let pool = NameServerPool::from_config(servers, Arc::new(context), Default::default());
        Ok(Self(RetryDnsHandle::new(pool, 1)))
    }

    /// In lower case and without the last dot.
    pub async fn names_of(&self, address: IpAddr) -> Answer<String> {
        let name = |data: RData| match data {
            RData::PTR(name) => Some(name.to_ascii().trim_end_matches('.').to_lowercase()),
            _ => None,
        };
        Ok(self.ask(address.into(), RecordType::PTR).await?.into_iter().filter_map(name).collect())
    }

    pub async fn addresses_of(&self, name: &str, is_ipv4: bool) -> Answer<IpAddr> {
        let Ok(name) = Name::from_ascii(format!("{name}.")) else { return Ok(Vec::new()) };
        let kind = if is_ipv4 { RecordType::A } else { RecordType::AAAA };
        Ok(self.ask(name, kind).await?.iter().filter_map(RData::ip_addr).collect())
    }

    /// A resolver follows aliases itself, and puts their ends in the answer.
    async fn ask(&self, name: Name, kind: RecordType) -> Answer<RData> {
        let asked = format!("{kind} {name}");
        let query = self.0.lookup(Query::query(name, kind), DnsRequestOptions::default());
        match query.first_answer().await {
            Ok(response) => Ok(response.answers.iter().map(|record| record.data.clone()).collect()),
            Err(error) if error.is_no_records_found() => Ok(Vec::new()),
            Err(error) => Err(format!("the name server failed on {asked} ({error})")),
        }
    }
}
