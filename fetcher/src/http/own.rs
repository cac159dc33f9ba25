//! The GET for a file that the operator publishes. It is no crawl, so it needs no permit and does
//! not go under the bot's name.

use std::time::{Duration, Instant};

use knigge_policy::{Head, HeaderLines, Url};

use super::guard::PrivateAddress;
use super::{Client, Get, cause_at};

const USER_AGENT: &str = concat!("knigge/", env!("CARGO_PKG_VERSION"), " (identity check)");
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_MEBIBYTES: u64 = 4;
const MAX_REDIRECTS: usize = 5;

pub(crate) struct Published {
    pub head: Head,
    pub body: Vec<u8>,
}

impl Published {
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        HeaderLines::lines(&self.head).find(|line| line.0 == name).map(|line| line.1)
    }
}

impl Client {
    /// The answer at this very address. The error says why there is none.
    pub(crate) fn get_own(&self, url: &Url) -> Result<Published, String> {
        let (limit, wire) = (MAX_MEBIBYTES << 20, self.wire(url));
        let headers = vec![("User-Agent", USER_AGENT), ("Accept-Encoding", "identity")];
        let get = Get { url, headers, body_limit: &|_| limit + 1 };
        let mut body = Vec::new();
        self.transfer(&get, Instant::now() + TIMEOUT, &wire, &mut body).map_err(
            |error| match error {
                ureq::Error::Other(error) if error.is::<PrivateAddress>() => {
                    "its host has a private address, which only --allow-private permits".into()
                }
                error => cause_at(wire.progress.stage(), error, url),
            },
        )?;
        if body.len() as u64 > limit {
            return Err(format!("it is larger than the limit of {MAX_MEBIBYTES} MiB"));
        }
        let (head, _) = wire.arrived.get().ok_or("no head arrived")?;
        Ok(Published { head: head.clone(), body })
    }

    /// The file that an address leads to.
    pub(crate) fn follow_own(&self, url: &Url) -> Result<Published, String> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let answer = self.get_own(&url)?;
            let location = answer.header("location").map(String::from_utf8_lossy);
            let target = location.and_then(|location| url.join(&location).ok());
            match (answer.head.status(), target) {
                (200, _) => return Ok(answer),
                (300..400, Some(target)) if target.scheme().starts_with("http") => url = target,
                (status, _) => return Err(format!("it answers with status {status}")),
            }
        }
        Err(format!("it redirects more than {MAX_REDIRECTS} times"))
    }
}
