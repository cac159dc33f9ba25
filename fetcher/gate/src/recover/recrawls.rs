//! The recrawls among the entries that a restored state lacks. Each is ordered again, even one that
//! was carried out: the backup has the page as it was before its rectification.

use std::collections::BTreeSet;

use knigge_policy::log::{Correction, Event, Record};
use knigge_policy::{Url, host};

use crate::commit::Transaction;
use crate::error::Result;

#[derive(Default)]
pub(super) struct Recrawls(BTreeSet<(String, Option<Url>)>);

impl Recrawls {
    pub fn add(&mut self, record: &Record) {
        if let Event::Corrected(Correction::Recrawl { url }) = record.event() {
            self.0.insert((record.hostname().into(), url.clone()));
        }
    }

    /// A host that has opted out since is passed over, so the opt-outs must be back first.
    pub fn repeat(&self, tx: &mut Transaction<'_>) -> Result<()> {
        self.0.iter().try_for_each(|(hostname, url)| {
            tx.on_site(host::site(hostname), |tx, site| match url {
                Some(url) => tx.recrawl(site, url).map(drop),
                None => tx.recrawl_host(site, hostname).map(drop),
            })
        })
    }
}
