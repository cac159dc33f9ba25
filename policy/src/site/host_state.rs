//! What a site keeps for each of its hostnames.

use serde::{Deserialize, Serialize};
use url::Url;

use super::budget::Visit;
use super::contact::Contact;
use super::control::Origin;
use super::pace::{CrawlDelay, Pace};
use super::redirects::Redirects;
use crate::base::Digest;
use crate::base::json::is_default;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Host {
    pub pace: Pace,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<Visit>,
    pub origins: Vec<Origin>,
    #[serde(skip_serializing_if = "is_default")]
    pub redirects: Redirects,
    #[serde(skip_serializing_if = "is_default")]
    pub contact: Contact,
    /// The profile under which its control files were parsed.
    #[serde(skip)]
    pub parsed_under: Option<Digest>,
}

impl Host {
    pub fn origin(&self, url: &Url) -> Option<&Origin> {
        self.origins.iter().find(|origin| origin.serves(url))
    }

    /// Adds the origin if it is new, and then raises the site's `count` of them.
    pub fn origin_mut(&mut self, url: &Url, count: &mut usize) -> &mut Origin {
        let index =
            self.origins.iter().position(|origin| origin.serves(url)).unwrap_or_else(|| {
                self.origins.push(Origin::new(url));
                *count += 1;
                self.origins.len() - 1
            });
        &mut self.origins[index]
    }

    /// Pace is kept for a hostname, so the longest Crawl-delay of its origins binds them all.
    pub fn crawl_delay(&self) -> Option<&CrawlDelay> {
        self.origins
            .iter()
            .filter_map(|origin| origin.crawl_delay.as_ref())
            .max_by_key(|delay| delay.length)
    }
}
