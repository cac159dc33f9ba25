//! The URL queue, for callers without one.

mod counters;
mod outage;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use counters::Counters;
use knigge_policy::{Response, Scope, Timestamp, Url};

use crate::commit::{Demand, Served, State};
use crate::error::{Error, Result};
use crate::permit::Permit;
use crate::shared::Shared;
use crate::store::tallies::{self, Count};
use crate::store::tasks::Phase;
use crate::store::{Mode, sites};
use crate::upkeep;

/// Seeds are sorted by site this many at a time, so that a site is not loaded again for each URL.
const SORTED_SEEDS: usize = 50_000;

/// The most seeds that one transaction handles while other processes wait.
const SEEDS_A_COMMIT: usize = 2000;

/// The gate's own queue: it follows links, revisits pages, and hands out permits in rounds.
///
/// A round commits the answers that are in together with the next permits, so many requests share
/// one write to disk. A URL stays queued until its answer is committed, so a crash loses none.
pub struct Frontier {
    shared: Arc<Shared>,
    counters: Counters,
    last_upkeep: Option<Timestamp>,
    /// When its first round began.
    opened: Option<Timestamp>,
    /// Whether its last round saw or left a task in the inbox.
    has_mail: bool,
}

/// What [`Frontier::advance`] came to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Round {
    /// The requests to send now.
    pub permits: Vec<Permit>,
    /// How long until more is due, unless an answer comes first or another process adds work.
    pub wait: Duration,
    /// The same for a crawl that is to end. It leaves out the next reading of control files that
    /// this frontier has read itself, which under `robots.recheck` is always to come.
    pub wait_for_work: Duration,
}

impl Frontier {
    pub(crate) fn new(shared: Arc<Shared>) -> Result<Self> {
        let known = {
            let mut state = shared.state();
            upkeep::prepare(&mut state)?;
            state.db.transaction(Mode::Read, tallies::read)?.get(Count::urls(Phase::Queued, None))
        };
        Ok(Self {
            shared,
            counters: Counters { known, ..Counters::default() },
            last_upkeep: None,
            opened: None,
            has_mail: false,
        })
    }

    /// Queues URLs, from which links may lead as far as `scope` says. One that was refused is asked
    /// about again, and one that was fetched keeps the time of its revisit.
    ///
    /// # Errors
    /// If the state cannot be written.
    pub fn seed(&mut self, urls: impl IntoIterator<Item = Url>, scope: Scope) -> Result<()> {
        let engine = self.shared.state().engine.clone();
        let mut seeds = urls.into_iter().map(|url| engine.seed(url, scope));
        while let batch @ [_, ..] = &mut Vec::from_iter(seeds.by_ref().take(SORTED_SEEDS))[..] {
            batch.sort_by_cached_key(|task| task.site().to_owned());
            for chunk in batch.chunks(SEEDS_A_COMMIT) {
                let ((), events) = self.shared.state().write_counted(Mode::Write, |tx| {
                    chunk.chunk_by(|a, b| a.site() == b.site()).try_for_each(|seeds| {
                        tx.on_site(seeds[0].site(), |tx, site| {
                            seeds.iter().try_for_each(|seed| tx.seed(site, seed))
                        })
                    })
                })?;
                self.counters.add(events);
            }
        }
        Ok(())
    }

    /// Commits the answers that were [left for later](Permit::finish_later), and permits up to
    /// `wanted` requests that are due. Once an hour it purges and signs a checkpoint instead.
    /// During an [outage](Counters::outage) of our own it permits only a probe now and then.
    ///
    /// # Errors
    /// If the state cannot be written: the answers then wait for the next call.
    pub fn advance(&mut self, wanted: usize) -> Result<Round> {
        let round = self.next_round(wanted);
        self.counters.is_stalled = round.as_ref().is_err_and(Error::is_transient);
        self.note_outage();
        round
    }

    fn next_round(&mut self, wanted: usize) -> Result<Round> {
        let shared = self.shared.clone();
        let state = &mut *shared.state();
        let mut round =
            Round { permits: Vec::new(), wait: Duration::ZERO, wait_for_work: Duration::ZERO };
        // With answers to commit there is a round in any case, which itself sees what is due.
        if shared.has_answers()
            && !self.has_mail
            && self.last_upkeep.is_some()
            && !upkeep::is_due(self.last_upkeep, state.db.guess_time()?)
        {
            return self.commit(state, wanted, false).map(|permits| Round { permits, ..round });
        }
        let (outlook, now) = state.db.transaction(Mode::Read, |db| {
            let (outlook, now) = (sites::send_outlook(db), db.now()?);
            Ok((sites::receive_outlook(db, outlook)?, now))
        })?;
        let [work, recheck] = [outlook.due, outlook.recheck].map(|it| it.unwrap_or(Timestamp::MAX));
        let has_mail = outlook.has_mail;
        let opened = *self.opened.get_or_insert(now);
        if upkeep::is_due(self.last_upkeep, now) {
            upkeep::run(state)?;
            self.last_upkeep = Some(now);
            return Ok(round);
        }
        if has_mail {
            self.counters.add(state.write_counted(Mode::Write, |tx| tx.empty_inbox())?.1);
        }
        let probe = state.watch.next_probe(now).map_or(Timestamp::MIN, |wait| now + wait);
        let due = work.min(recheck).max(probe);
        if shared.has_answers() || wanted > 0 && due <= now {
            round.permits = self.commit(state, wanted, true)?;
        } else if !has_mail {
            round.wait = if wanted == 0 { Duration::MAX } else { due.since(now) };
            let is_owed = recheck < opened + state.profile().general().robots_max_age();
            round.wait_for_work =
                round.wait.max(if is_owed { Duration::ZERO } else { work.since(now) });
        }
        Ok(round)
    }

    /// Whether every answer that was left for later has been committed.
    pub fn is_settled(&self) -> bool {
        !self.shared.has_answers()
    }

    /// What has been committed so far.
    pub fn counters(&self) -> Counters {
        Counters { in_flight: self.shared.permits.load(Ordering::Relaxed), ..self.counters.clone() }
    }

    /// Commits the answers that are left, purges, and signs a checkpoint.
    ///
    /// # Errors
    /// If the state cannot be written, or the clock is in doubt.
    pub fn close(mut self) -> Result<Counters> {
        if !self.is_settled() {
            self.commit(&mut self.shared.clone().state(), 0, false)?;
        }
        self.note_outage();
        upkeep::run(&mut self.shared.state()).map(|()| self.counters)
    }

    fn note_outage(&mut self) {
        let outage = self.shared.state().watch.outage().cloned();
        outage::announce(self.counters.outage.as_ref(), outage.as_ref());
        self.counters.outage = outage;
    }

    fn commit(
        &mut self,
        state: &mut State,
        wanted: usize,
        knows_mail: bool,
    ) -> Result<Vec<Permit>> {
        let (shared, mut has_settled) = (&self.shared, false);
        let demand =
            Demand { wanted, busy: shared.permits.load(Ordering::Relaxed) as usize, knows_mail };
        let (Served { grants, sites }, events) = shared.with_answers(|answers| {
            has_settled = !answers.is_empty();
            state.round(answers, demand)
        })?;
        self.has_mail = events.has_mail;
        self.counters.add(events);
        if sites == 0 && !has_settled {
            // Other processes have locked all that is due, for no longer than a commit takes.
            std::thread::sleep(Duration::from_millis(2));
        }
        let mut permits = Vec::new();
        for grant in grants {
            match state.engine.bars(&grant.ticket) {
                true => shared.park(grant.finish(&Response::private_address())),
                false => permits.push(Permit::new(grant.into(), None, shared)),
            }
        }
        Ok(permits)
    }
}

impl std::fmt::Debug for Frontier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Frontier").field("counters", &self.counters).finish_non_exhaustive()
    }
}
