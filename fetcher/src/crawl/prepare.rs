//! What a crawl does before its first request.

use knigge_policy::{Code, Scope, Task, Url};

use super::Summary;
use crate::State;
use crate::error::Result;
use crate::store::{Mode, tasks};

/// Seeds are sorted by site this many at a time, so that a site is not loaded again for each of its
/// URLs.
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
            let mut batch: Vec<Task> =
                seeds.by_ref().take(SORTED_SEEDS).map(|url| Task::seed(url, scope)).collect();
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

    pub(super) fn requeue_private(&mut self) -> Result<()> {
        let sites =
            self.db.transaction(Mode::Read, |db| tasks::sites_with(db, Code::PrivateAddress))?;
        self.on_sites(sites, |step, site| step.reconsider(site, Some(Code::PrivateAddress)))
    }
}
