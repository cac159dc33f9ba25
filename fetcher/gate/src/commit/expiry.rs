//! Cutting off the start of a chain.

use knigge_policy::log::Expiry;
use knigge_policy::{Expired, Timestamp};

use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::tasks::Choice;
use crate::store::{expiries, files, holds, log, meta, signed};

/// How many entries are in memory at once.
const BATCH: u64 = 1000;

impl Transaction<'_> {
    /// Drops the entries that are older than the profile keeps them. Returns how many.
    pub fn expire(&mut self, site: &mut LockedSite) -> Result<u64> {
        let (earlier, holds) = (expiries::get(self.db, site.name())?, holds::all(self.db)?);
        let Some(mut cut) = self.engine.cut(&site.state, earlier, &holds, self.now) else {
            return Ok(0);
        };
        self.each_task(site, Choice::Stored(None, Timestamp::MAX), |_, _, row| {
            cut.spare(&row.task);
            Ok(())
        })?;
        let mut last = 0;
        'chain: while let batch @ [_, ..] = &log::after(self.db, site.name(), last, BATCH)?[..] {
            for (at, link) in batch {
                last = link.seq();
                if !cut.see(link, *at)? {
                    break 'chain;
                }
            }
        }
        let Expired { records, start, next, .. } =
            self.engine.expire(&mut site.state, cut, self.now);
        self.log_all(site, &records)?;
        let next = next.unwrap_or(site.chain.entries() + 1);
        match start {
            Some((expiry, kept)) => self.drop_start(site, &expiry, &kept, next),
            None => expiries::set(self.db, site.name(), earlier.as_ref(), next).map(|()| 0),
        }
    }

    /// `kept` are the numbers, ascending, of the entries that stay.
    pub fn drop_start(
        &mut self,
        site: &LockedSite,
        expiry: &Expiry,
        kept: &[u64],
        next: u64,
    ) -> Result<u64> {
        signed::remember_head(self.db, site.name(), expiry.through())?;
        let (mut first, mut dropped) = (1, 0);
        for end in kept.iter().copied().chain([expiry.through() + 1]) {
            if first < end {
                dropped += log::delete(self.db, site.name(), (first, end - 1))?;
            }
            first = end + 1;
        }
        files::prune(self.db, site.name())?;
        expiries::set(self.db, site.name(), Some(expiry), next)?;
        meta::note_redaction(self.db).map(|()| dropped)
    }
}
