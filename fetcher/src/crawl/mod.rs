//! The crawl loop. One thread works in rounds: settle the answers that are in, ask about what is
//! due, commit, and only then hand the tickets to the workers. So a round's requests share one
//! commit, and none precedes it.

mod pool;
mod prepare;
mod summary;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use knigge_policy::{Engine, Scope, Timestamp, Url};
use pool::Pool;
pub use summary::Summary;

use crate::error::{Error, Result};
use crate::net::Client;
use crate::step::{Answered, Permit, Step};
use crate::store::{Mode, POLL, inbox, sites, tasks};
use crate::{Network, State};

const MAX_WORKERS: usize = 1024;

/// How often a running crawl purges, and signs a checkpoint.
const UPKEEP: Duration = Duration::from_secs(3600);

/// A crawl that does not follow gives up when the store has been out of reach for this long.
const OUTAGE: Duration = Duration::from_secs(120);

/// How to [crawl](State::crawl).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CrawlOptions {
    /// How far links may lead from the seeds of this call.
    pub scope: Scope,
    /// The most requests under way at once, over all hosts: 1 to 1,024, by default 64.
    pub workers: usize,
    /// The crawl ends when nothing is due within this time, by default a minute. With `None` it
    /// runs until stopped.
    pub max_wait: Option<Duration>,
    /// How requests reach the network.
    pub network: Network,
}

impl Default for CrawlOptions {
    fn default() -> Self {
        let max_wait = Some(Duration::from_secs(60));
        Self { scope: Scope::default(), workers: 64, max_wait, network: Network::default() }
    }
}

impl State {
    /// Queues the seeds and crawls whatever is due, resuming any earlier crawl.
    ///
    /// `progress` is called several times a second. If it breaks, the requests under way finish and
    /// no other starts.
    ///
    /// # Errors
    /// If the master key is wrong or missing, the log cannot be written, the clock is in doubt, or
    /// another process changes the profile or upgrades the state.
    pub fn crawl(
        &mut self,
        seeds: impl IntoIterator<Item = Url>,
        options: &CrawlOptions,
        mut progress: impl FnMut(&Summary) -> ControlFlow<()>,
    ) -> Result<Summary> {
        if !(1..=MAX_WORKERS).contains(&options.workers) {
            return Err(Error::new(format!(
                "the number of workers must be from 1 to {MAX_WORKERS}"
            )));
        }
        let client = Client::new(&options.network)?;
        self.check_clock()?;
        self.unlock()?;
        self.catch_up()?;
        self.engine = Engine::new(self.profile().clone())?;
        if options.network.dangerous_allow_private {
            self.engine = self.engine.clone().dangerous_allow_private();
            self.requeue_private()?;
        }
        let known = self.db.transaction(Mode::Read, tasks::count_queued)?;
        let mut summary = Summary { known, ..Summary::default() };
        self.add_seeds(seeds.into_iter(), options.scope, &mut summary)?;

        std::thread::scope(|scope| {
            let pool = Pool::new(scope, &client, options.workers);
            let (answers, last_upkeep, ending) = Default::default();
            Run { state: self, pool, answers, summary: &mut summary, last_upkeep, ending }
                .until_done(options.max_wait, &mut progress)
        })?;
        self.upkeep()?;
        Ok(summary)
    }

    fn upkeep(&mut self) -> Result<()> {
        self.purge_and_rewrite(Timestamp::MIN)?
            .obstacle
            .inspect(|obstacle| tracing::warn!("{obstacle}"));
        self.seal().map(drop)
    }
}

struct Run<'a, 'scope, 'env> {
    state: &'a mut State,
    pool: Pool<'scope, 'env>,
    /// Kept until their round has committed. Settling one twice is safe.
    answers: Vec<Answered>,
    summary: &'a mut Summary,
    last_upkeep: Option<Timestamp>,
    /// Once set, no request is started.
    ending: Option<Result<()>>,
}

impl Run<'_, '_, '_> {
    fn until_done(
        mut self,
        max_wait: Option<Duration>,
        progress: &mut dyn FnMut(&Summary) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut outage: Option<Instant> = None;
        loop {
            (self.summary.in_flight, self.summary.is_stalled) =
                (self.pool.busy() as u64, outage.is_some());
            if progress(self.summary).is_break() {
                self.ending.get_or_insert(Ok(()));
            }
            let is_idle = self.pool.busy() == 0 && self.answers.is_empty();
            if let Some(ending) = self.ending.take_if(|_| is_idle) {
                return ending;
            }
            let wait = match self.advance() {
                Ok(wait) => wait,
                Err(error) if error.is_transient() && self.may_retry(outage, max_wait) => {
                    if outage.is_none() {
                        tracing::warn!("nothing is fetched until the state is back: {error}");
                        outage = Some(Instant::now());
                    }
                    std::thread::sleep(POLL);
                    continue;
                }
                Err(error) => return Err(error),
            };
            if outage.take().is_some() {
                tracing::warn!("the state is back");
            }
            if self.pool.busy() > 0 {
                self.pool.collect(&mut self.answers, wait.min(POLL))?;
            } else if max_wait.is_some_and(|max_wait| wait > max_wait) {
                self.ending.get_or_insert(Ok(()));
            } else if !wait.is_zero() && self.ending.is_none() {
                self.state.db.idle(wait.min(UPKEEP));
            }
        }
    }

    fn may_retry(&self, outage: Option<Instant>, max_wait: Option<Duration>) -> bool {
        outage.is_none_or(|start| start.elapsed() < OUTAGE)
            || max_wait.is_none() && self.ending.is_none()
    }

    /// Does what is due. Returns how long it will be until more is, unless an answer comes first.
    fn advance(&mut self) -> Result<Duration> {
        let (now, due, has_mail) = self.state.db.transaction(Mode::Read, |db| {
            let (due, has_mail) = (sites::first_due(db)?, !inbox::sites(db, 1)?.is_empty());
            Ok((db.now()?, due, has_mail))
        })?;
        let wanted = if self.ending.is_none() { self.pool.free() } else { 0 };
        if self.last_upkeep.is_none_or(|last| now.since(last) >= UPKEEP || now < last) {
            self.state.upkeep()?;
            self.last_upkeep = Some(now);
            return Ok(Duration::ZERO);
        }
        if has_mail {
            let ((), tally) = self.state.counted_step(Mode::Write, |step| step.empty_inbox())?;
            self.summary.add(tally);
        }
        if !self.answers.is_empty() || wanted > 0 && due <= now {
            return self.round(wanted);
        }
        Ok(match (has_mail, wanted) {
            (true, _) => Duration::ZERO,
            (false, 0) => POLL,
            (false, _) => due.since(now),
        })
    }

    fn round(&mut self, wanted: usize) -> Result<Duration> {
        self.answers.sort_by_cached_key(|it| it.answer.task().site().to_owned());
        let (answers, digest) = (&self.answers, self.state.profile_digest.clone());
        let (served, tally) = self.state.counted_step(Mode::Write, |step| {
            for answers in answers.chunk_by(|a, b| a.answer.task().site() == b.answer.task().site())
            {
                step.on_site(answers[0].answer.task().site(), |step, site| {
                    answers.iter().try_for_each(|answer| step.settle(site, answer))
                })?;
            }
            let is_current = step.vitals.profile_digest == digest;
            is_current.then(|| serve_due_sites(step, wanted)).transpose()
        })?;
        let has_settled = !std::mem::take(&mut self.answers).is_empty();
        self.summary.add(tally);
        let Some((sites, permits)) = served else {
            self.ending = Some(Err(Error::new(
                "another process has changed the profile; start again to adopt it",
            )));
            return Ok(POLL);
        };
        permits.into_iter().try_for_each(|permit| self.pool.send(permit))?;
        if sites == 0 && !has_settled {
            // Other processes have locked all that is due.
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Duration::ZERO)
    }
}

/// Serves the sites that have been due longest, passing over those that another process has locked.
fn serve_due_sites(step: &mut Step<'_>, wanted: usize) -> Result<(usize, Vec<Permit>)> {
    let (now, mut permits) = (step.db.now()?, Vec::new());
    let names = sites::lock_due(step.db, now, wanted as u64)?;
    for name in &names {
        if permits.len() < wanted {
            step.on_site(name, |step, site| step.serve(site, &mut permits, wanted))?;
        }
    }
    Ok((names.len(), permits))
}
