//! What a crawl does before its first request.

use knigge_policy::{Code, Scope, Task, Timestamp, Url};

use super::Summary;
use crate::State;
use crate::error::Result;
use crate::store::{Mode, params};

/// Seeds are sorted by site this many at a time, so that a site is not loaded again for each of its URLs.
const SORTED_SEEDS: usize = 50_000;

/// The most seeds that one transaction handles while other processes wait.
const SEEDS_A_STEP: usize = 2000;

impl State {
    pub(super) fn add_seeds(
        &mut self,
        mut seeds: impl Iterator<Item = Url>,
        scope: Scope,
        summary: &mut Summary,
    ) -> Result<()> {
        loop {
            let mut batch: Vec<Task> = seeds.by_ref().take(SORTED_SEEDS).map(|url| Task::seed(url, scope)).collect();
            if batch.is_empty() {
                return Ok(());
            }
            batch.sort_by_cached_key(|task| task.site().to_owned());
            for chunk in batch.chunks(SEEDS_A_STEP) {
                let ((), tally) = self.counted_step(Mode::Write, |step| {
                    chunk.chunk_by(|a, b| a.site() == b.site()).try_for_each(|seeds| {
                        step.on_site(seeds[0].site(), |step, site| {
                            seeds.iter().try_for_each(|seed| step.seed(site, seed))
                        })
                    })
                })?;
                summary.add(tally);
            }
        }
    }

    /// Waits, refusals and stored pages date from the earlier profile, so the engine judges them again.
    pub(super) fn catch_up_with_profile(&mut self) -> Result<()> {
        let sql = "SELECT site FROM sites WHERE EXISTS (SELECT 1 FROM meta WHERE name = 'reconsider')";
        let sites: Vec<String> = self.db.transaction(Mode::Read, |db| db.column(sql, &[]))?;
        if sites.is_empty() {
            return Ok(());
        }
        self.on_sites(sites, |step, site| {
            step.reconsider(site, None)?;
            step.review_pages(site, None, Timestamp::MAX)
        })?;
        self.db.transaction(Mode::Global, |db| db.execute("DELETE FROM meta WHERE name = 'reconsider'", &[])).map(drop)
    }

    pub(super) fn requeue_private(&mut self) -> Result<()> {
        let sql = "SELECT DISTINCT site FROM tasks WHERE reason = $1";
        let sites = self.db.transaction(Mode::Read, |db| db.column(sql, params![Code::PrivateAddress.as_str()]))?;
        self.on_sites(sites, |step, site| step.reconsider(site, Some(Code::PrivateAddress)))
    }
}
