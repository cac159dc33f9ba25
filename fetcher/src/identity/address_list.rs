//! The list of the bot's IP ranges, in the JAFAR format (draft-illyes-webbotauth-jafar).

use std::time::Duration;

use ipnet::IpNet;
use knigge_policy::Timestamp;
use knigge_policy::log::Digest;
use knigge_policy::profile::{Addresses, Identity};
use serde::{Deserialize, Serialize};

use super::{Grade, Judged};

/// The draft asks for a new file each day, and a daily job may be late.
const STALE: Duration = Duration::from_secs(2 * 86_400);

/// Google's lists have no token, so a reader needs only the prefixes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct List {
    #[serde(default)]
    synctoken: String,
    #[serde(default)]
    creation_time: String,
    prefixes: Vec<Prefix>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Prefix {
    #[serde(skip_serializing_if = "Option::is_none")]
    ipv4_prefix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ipv6_prefix: Option<String>,
}

impl List {
    /// The error says why the profile has no list that can be relied on.
    pub fn new(identity: &Identity, now: Timestamp) -> Result<Self, String> {
        let ranges = Vec::from_iter(ranges(identity)?.iter().map(IpNet::to_string));
        let prefix = |range: &String| match range.contains(':') {
            true => Prefix { ipv4_prefix: None, ipv6_prefix: Some(range.clone()) },
            false => Prefix { ipv4_prefix: Some(range.clone()), ipv6_prefix: None },
        };
        Ok(Self {
            synctoken: Digest::of(ranges.join(" ").as_bytes()).to_string()[..16].into(),
            creation_time: format!("{now:.0}"),
            prefixes: ranges.iter().map(prefix).collect(),
        })
    }

    /// A site ignores a prefix with both fields, or with a range of the other family.
    fn ranges(&self) -> Vec<IpNet> {
        let read = |prefix: &Prefix| match (&prefix.ipv4_prefix, &prefix.ipv6_prefix) {
            (Some(range), None) => range.parse().ok().map(IpNet::V4),
            (None, Some(range)) => range.parse().ok().map(IpNet::V6),
            _ => None,
        };
        IpNet::aggregate(&self.prefixes.iter().filter_map(read).collect())
    }
}

/// The profile's addresses, unless a word among them is in doubt.
pub(super) fn certain(identity: &Identity) -> Result<Addresses, String> {
    let addresses = Addresses::of(identity);
    match addresses.doubt() {
        Some(doubt) => Err(format!("`identity.addresses`: {doubt}")),
        None => Ok(addresses),
    }
}

fn ranges(identity: &Identity) -> Result<Vec<IpNet>, String> {
    match Vec::from_iter(certain(identity)?.ranges().flat_map(|range| range.parse())) {
        ranges if ranges.is_empty() => {
            Err("`identity.addresses` names no IP address or range, such as 192.0.2.0/24".into())
        }
        ranges => Ok(ranges),
    }
}

pub(super) fn judge(identity: &Identity, body: &[u8], now: Timestamp) -> Judged {
    compare(identity, body, now).unwrap_or_else(|why| (Grade::Fail, why))
}

fn compare(identity: &Identity, body: &[u8], now: Timestamp) -> Result<Judged, String> {
    let ours = ranges(identity)?;
    let list: List = serde_json::from_str(&encoding_rs::UTF_8.decode(body).0).map_err(|error| {
        format!("it is no JSON object with a list of `prefixes` (line {})", error.line())
    })?;
    let theirs = list.ranges();
    // Both are in order.
    let beyond = |these: &[IpNet], those: &[IpNet]| {
        these.iter().copied().find(|range| {
            let next = those.partition_point(|other| other.broadcast() < range.network());
            !those.get(next).is_some_and(|other| other.contains(range))
        })
    };
    if let Some(range) = beyond(&ours, &theirs) {
        return Err(format!("it does not cover {range}"));
    }
    if let Some(range) = beyond(&theirs, &ours) {
        return Err(format!("it lists {range}, which the profile does not cover"));
    }
    let same = "it has the profile's ranges";
    Ok(match list.creation_time.parse::<Timestamp>() {
        Err(_) => (Grade::Warn, format!("{same}, but no valid `creationTime`")),
        Ok(_) if list.synctoken.is_empty() => (Grade::Warn, format!("{same}, but no `synctoken`")),
        Ok(time) if time + STALE < now => {
            (Grade::Warn, format!("{same}, but dates from {time:.0}: write it daily"))
        }
        Ok(_) => (Grade::Pass, same.into()),
    })
}
