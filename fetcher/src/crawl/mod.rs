//! The crawl loop. One thread works in rounds: settle the answers that are in, ask about what is
//! due, commit, and only then hand the tickets to the workers. So a round's requests share one
//! commit, and none precedes it.

mod pool;
mod relay;
pub(crate) mod stamping;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use knigge_gate::{Clock, Counters, Error, ErrorKind, Frontier, Gate};
use knigge_policy::{Scope, Url};
use pool::Pool;
pub use stamping::Stamping;

use crate::Result;
use crate::http::{Authority, Client, Network};

const MAX_WORKERS: usize = 1024;

/// How often a waiting crawl looks for work that another process has added.
const POLL: Duration = Duration::from_millis(200);

/// An injected clock leaps over a sleep, and must not leap over the gate's hourly purge.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// A crawl that does not follow gives up when the store has been out of reach for this long.
const OUTAGE: Duration = Duration::from_secs(120);

/// How to [crawl](crate::State::crawl).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CrawlOptions {
    /// How far links may lead from the seeds of this call.
    pub scope: Scope,
    /// The most requests under way at once, over all hosts: 1 to 1,024, by default 64.
    pub workers: usize,
    /// The crawl ends when nothing is due within this time, by default a minute. With `None` it
    /// runs until stopped. It also ends once an [outage](Counters::outage) of our own network has
    /// lasted this long.
    pub max_wait: Option<Duration>,
    /// How requests reach the network.
    pub network: Network,
    /// Outside timestamps for the log, by default none.
    pub stamping: Option<Stamping>,
}

impl Default for CrawlOptions {
    fn default() -> Self {
        let max_wait = Some(Duration::from_secs(60));
        Self {
            scope: Scope::default(),
            workers: 64,
            max_wait,
            network: Network::default(),
            stamping: None,
        }
    }
}

type Progress<'a> = &'a mut dyn FnMut(&Counters) -> ControlFlow<()>;

pub(crate) fn run(
    gate: &Gate,
    clock: Option<&dyn Clock>,
    seeds: impl IntoIterator<Item = Url>,
    options: &CrawlOptions,
    progress: Progress<'_>,
) -> Result<Counters> {
    if !(1..=MAX_WORKERS).contains(&options.workers) {
        let message = format!("the number of workers must be from 1 to {MAX_WORKERS}");
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    if options.stamping.as_ref().is_some_and(|it| it.interval < Duration::from_secs(1)) {
        return Err(Error::new(ErrorKind::Invalid, "timestamps must be at least a second apart"));
    }
    let client = Client::new(gate, &options.network)?;
    let tsa = (options.stamping.as_ref())
        .map(|it| (Authority::beside(&client, gate, &it.url), it.interval));
    let mut frontier = gate.frontier()?;
    frontier.seed(seeds, options.scope)?;
    std::thread::scope(|scope| {
        let (_running, stop) = crossbeam_channel::bounded(0);
        if let Some((authority, interval)) = &tsa {
            scope.spawn(move || stamping::on_schedule(gate, authority, *interval, &stop));
        }
        until_done(&mut frontier, Pool::new(scope, &client), clock, options, progress)
    })?;
    let counters = frontier.close()?;
    if let Some((authority, _)) = &tsa {
        stamping::at_end(gate, authority);
    }
    Ok(counters)
}

fn until_done(
    frontier: &mut Frontier,
    mut pool: Pool<'_, '_>,
    clock: Option<&dyn Clock>,
    options: &CrawlOptions,
    progress: Progress<'_>,
) -> Result<()> {
    // Once the crawl is ending, no request is started.
    let (mut is_ending, mut outage): (bool, Option<Instant>) = (false, None);
    loop {
        let counters = frontier.counters();
        let down_for = counters.outage.as_ref().map(|outage| outage.latest.since(outage.since));
        let gives_up = options.max_wait.is_some_and(|max_wait| down_for >= Some(max_wait));
        is_ending |= progress(&counters).is_break() || gives_up;
        if is_ending && pool.busy == 0 && frontier.is_settled() {
            return Ok(());
        }
        let is_patient = outage.is_none_or(|start| start.elapsed() < OUTAGE)
            || options.max_wait.is_none() && !is_ending;
        let free = if is_ending { 0 } else { options.workers - pool.busy };
        let (wait, wait_for_work) = match frontier.advance(free) {
            Ok(round) => {
                pool.send(round.permits)?;
                (round.wait, round.wait_for_work)
            }
            Err(error) if error.is_transient() && is_patient => {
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
        if pool.busy > 0 {
            pool.collect(wait.min(POLL))?;
        } else if options.max_wait.is_some_and(|max_wait| wait_for_work > max_wait) {
            is_ending = true;
        } else if !wait.is_zero() && !is_ending {
            clock.map_or_else(
                || std::thread::sleep(wait.min(POLL)),
                |clock| clock.sleep(wait.min(LONGEST_SLEEP)),
            );
        }
    }
}
