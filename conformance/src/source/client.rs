//! What the address in a line says of its sender.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use knigge_policy::Timestamp;
use knigge_policy::profile::Addresses;
use serde::{Deserialize, Serialize};

use super::Period;

/// A bot's addresses, each with the time in which it was the bot's.
#[derive(Default)]
pub struct Known {
    /// Those that it has published.
    pub lists: Vec<(Addresses, (Timestamp, Timestamp))>,
    /// Those that its own log shows it to have sent from.
    pub logged: BTreeMap<IpAddr, (Timestamp, Timestamp)>,
}

/// A stranger's address is not kept.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Client {
    /// Whether it is one of the bot's published addresses, if both are known.
    pub is_published: Option<bool>,
    /// The address, if the bot's own log has it.
    pub logged: Option<IpAddr>,
    /// Whether it is either.
    pub is_ours: Option<bool>,
    /// When it was.
    pub period: Period,
}

impl Known {
    pub fn throughout(addresses: Addresses) -> Self {
        Self { lists: vec![(addresses, (Timestamp::MIN, Timestamp::MAX))], ..Self::default() }
    }

    pub fn ranges(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let ranges = self.lists.iter().flat_map(|list| list.0.ranges());
        ranges.filter(|range| seen.insert(range.clone())).collect()
    }

    /// The field may hold a port too, or a name. Names are not looked up.
    pub(super) fn client(&self, field: &str) -> Client {
        let with_port = || field.parse().ok().map(|it: SocketAddr| it.ip());
        let Some(address) = field.parse::<IpAddr>().ok().or_else(with_port) else {
            return Client::default();
        };
        let has_doubt = self.lists.iter().any(|list| list.0.doubt().is_some());
        let is_published = self.lists.iter().filter_map(|list| list.0.contains(address)).max();
        let listed = self.lists.iter().filter(|list| list.0.contains(address) == Some(true));
        let logged = self.logged.get_key_value(&address.to_canonical());
        let periods = listed.map(|list| list.1).chain(logged.map(|it| *it.1));
        let is_logged = (!self.logged.is_empty()).then_some(logged.is_some());
        // The word that could not be read may have meant this address.
        let is_certain = |is_ours: &bool| *is_ours || !has_doubt;
        Client {
            is_published: is_published.filter(is_certain),
            logged: logged.map(|it| *it.0),
            is_ours: is_published.max(is_logged).filter(is_certain),
            period: periods.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
        }
    }
}
