//! What the operator publishes so that sites can verify the bot, and whether it matches the profile.

pub(crate) mod address_list;
mod dns;
pub(crate) mod nginx;
mod page;
mod reverse;

use std::fmt::Display;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use knigge_policy::signature::Directory;
use knigge_policy::{Profile, Timestamp, Url};
use serde::Serialize;

use crate::http::{Client, Published};

/// From this long before its signatures expire, a directory is due to be renewed.
const RENEWAL: Duration = Duration::from_secs(7 * 86_400);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grade {
    Pass,
    /// It holds, with a reservation.
    Warn,
    /// It does not hold, or could not be shown to.
    Fail,
    /// The profile promises no such thing.
    Skip,
}

/// A grade, and what was seen.
type Judged = (Grade, String);

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    /// `directory`, `addresses`, `page`, `reverse_dns` or `state`.
    pub check: &'static str,
    /// The URL, range or name that was looked up.
    pub subject: Option<String>,
    pub result: Grade,
    pub detail: String,
}

impl Finding {
    fn new(check: &'static str, subject: impl Display, (result, detail): Judged) -> Self {
        Self { check, subject: Some(subject.to_string()), result, detail }
    }

    fn bare(check: &'static str, result: Grade, detail: impl Into<String>) -> Self {
        Self { check, subject: None, result, detail: detail.into() }
    }
}

pub(crate) struct Check<'a> {
    pub profile: &'a Profile,
    /// The state's, if there is a state.
    pub in_force: Option<&'a Profile>,
    /// `None` if the profile signs nothing.
    pub directory: Option<Directory>,
    pub client: Client,
    /// In place of the system's.
    pub resolver: Option<SocketAddr>,
    /// In place of the profile's, for reverse DNS.
    pub addresses: &'a [IpAddr],
    pub now: Timestamp,
}

impl Check<'_> {
    pub fn run(&self) -> Vec<Finding> {
        let identity = self.profile.identity();
        let list =
            self.file("addresses", "identity.addresses_url", identity.addresses_url(), |it| {
                address_list::judge(identity, &it.body, self.now)
            });
        let page = self
            .file("page", "identity.url", identity.url(), |it| page::judge(self.profile, &it.body));
        let mut findings = vec![self.directory(), list, page];
        findings.extend(reverse::findings(identity, self.addresses, self.resolver));
        let public =
            |it: &Profile| (it.page_mark(), it.identity().signature_keys().first().cloned());
        if self.in_force.is_some_and(|in_force| public(in_force) != public(self.profile)) {
            let why = "it still crawls under another profile: replace that with `knigge reload`";
            findings.push(Finding::bare("state", Grade::Warn, why));
        }
        findings
    }

    fn directory(&self) -> Finding {
        let Some(directory) = &self.directory else {
            return Finding::bare(
                "directory",
                Grade::Skip,
                "`identity.signature_agent` is not set",
            );
        };
        let expiry = self.client.get_own(directory.url()).and_then(|Published { head, body }| {
            directory.check(&head, &body, self.now).map_err(|error| error.to_string())
        });
        let judged = match expiry {
            Ok(end) if end < self.now + RENEWAL => {
                (Grade::Warn, format!("its signature expires at {end:.0}: write it anew"))
            }
            Ok(end) => (Grade::Pass, format!("it has the profile's keys, signed until {end:.0}")),
            Err(why) => (Grade::Fail, why),
        };
        Finding::new("directory", directory.url(), judged)
    }

    fn file(
        &self,
        check: &'static str,
        key: &str,
        url: Option<&str>,
        judge: impl Fn(Published) -> Judged,
    ) -> Finding {
        let Some(url) = url.and_then(|url| Url::parse(url).ok()) else {
            return Finding::bare(check, Grade::Skip, format!("`{key}` is not set"));
        };
        let judged = self.client.follow_own(&url).map_or_else(|why| (Grade::Fail, why), judge);
        Finding::new(check, url, judged)
    }
}
