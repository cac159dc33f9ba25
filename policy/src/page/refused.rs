//! Recognises a page's refused links in the spelling of another parser.

use std::collections::BTreeSet;

use url::Url;

use super::contacts::{EMAIL, PHONE};
use super::plain::Plain;
use super::secrets::MASK;
use super::{drop_tracking, parameters};
use crate::base::host;
use crate::profile::Conduct;

/// The links of one page whose `rel` rules out following them.
#[derive(Debug, Clone, Default)]
pub(crate) struct RefusedLinks(BTreeSet<String>);

impl RefusedLinks {
    pub(crate) fn new(links: &[Url]) -> Self {
        Self(links.iter().map(key).collect())
    }

    /// The address to request for one that was read from the page's masked markup.
    pub(crate) fn screen(&self, mut url: Url, conduct: &Conduct) -> Option<Url> {
        parameters::retain(&mut url, |parameter| !Plain::new(parameter).text.contains(MASK));
        let written = key(&url);
        drop_tracking(&mut url, conduct);
        let plain = key(&url);
        // With a mask in it, it is not the address that the page named.
        let is_masked = [MASK, EMAIL, PHONE].iter().any(|mask| plain.contains(mask));
        (!is_masked && !self.0.contains(&written) && !self.0.contains(&plain)).then_some(url)
    }
}

/// Link extractors escape other characters than a browser does, and sort the query.
fn key(url: &Url) -> String {
    let mut pairs = Vec::from_iter(url.query_pairs().map(|(name, value)| name + "=" + value));
    pairs.sort_unstable();
    format!("{}{}?{}", host::origin(url), Plain::new(url.path()).text, pairs.join("&"))
}
