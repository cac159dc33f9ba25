//! Leave to send one request.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use knigge_policy::{Head, HeaderLines, Kind, Outcome as Settled, Response, Task, Ticket, Url};

use crate::commit::{Answered, Grant, State, is_hop, is_open};
use crate::error::Result;
use crate::outcome::Outcome;
use crate::shared::Shared;
use crate::store::Mode;

const RETRY: Duration = Duration::from_millis(200);

/// Leave to send one GET request. The log has it on record already.
///
/// Send it at once, with these headers and no cookie. Follow no redirect and retry nothing: each
/// request needs a permit of its own. Until it is finished, its host gets no other. A permit that
/// is dropped counts as a request that failed, so the host is left alone for a while.
///
/// Past its deadline, a later `ask` about the site logs it as lost. The gap then runs from the
/// deadline, its page is not kept, and no retry is spent.
#[must_use = "a dropped permit counts as a failed request"]
pub struct Permit {
    /// Taken when it is finished.
    grant: Option<Box<Grant>>,
    /// What the caller asked about, if it has a queue of its own.
    asked: Option<Url>,
    shared: Arc<Shared>,
}

impl Permit {
    pub(crate) fn new(grant: Box<Grant>, asked: Option<Url>, shared: &Arc<Shared>) -> Self {
        shared.permits.fetch_add(1, Ordering::Relaxed);
        Self { grant: Some(grant), asked, shared: shared.clone() }
    }

    /// The address to request. It may be a control file's, and on another host, or another
    /// spelling of the one that was asked about.
    pub fn url(&self) -> &Url {
        self.ticket().url()
    }

    /// The headers to send, beside `Host`. They include any signature.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.ticket().headers()
    }

    /// The time that is left for the whole request, with its body.
    pub fn timeout(&self) -> Duration {
        self.grant().deadline.saturating_duration_since(Instant::now())
    }

    /// How many bytes of the body to read before hanging up, given the head. It may be 0. To read
    /// more than the profile's limit is a breach.
    pub fn body_limit(&self, status: u16, headers: impl HeaderLines) -> usize {
        let limit = self.ticket().body_limit(&Head::new(status, headers.lines()));
        limit.try_into().unwrap_or(usize::MAX)
    }

    /// The engine's ticket, for a client that is written against that.
    #[doc(hidden)]
    pub fn ticket(&self) -> &Ticket {
        &self.grant().ticket
    }

    /// Commits what came of the request, and says what may be kept and followed.
    ///
    /// | What happened | `Response` |
    /// |---|---|
    /// | An answer | `as_sent`, or `decoded` if the client has undone the Content-Encoding |
    /// | Its body or its head broke off | Either, with `.cut(..)` or `.cut_in_head(..)` |
    /// | No head arrived | `failed` |
    /// | The same, for your own network or proxy | `outage`, or `outage_in_flight` if it had left |
    /// | No connection, and it may be either side | `unreached`. Other sites' answers decide |
    /// | Your resolver gave a private address | `private_address` |
    ///
    /// Add `.over(..)` so that the log has the socket's addresses. A cause goes into the log too.
    /// What the client leaves compressed is decoded here. An answer from another URL shows a
    /// followed redirect: nothing of it is kept, and `knigge-audit verify` fails.
    ///
    /// # Errors
    /// If the state cannot be written. The gate then keeps the response, and commits it before it
    /// permits anything else, but you get no outcome.
    pub fn finish(self, response: Response) -> Result<Outcome> {
        self.finish_within(response, Duration::ZERO)
    }

    /// As [`finish`](Self::finish), but sits out a store that is out of reach for up to
    /// `patience`, so that the outcome is not lost to you. The gate's other calls wait meanwhile.
    ///
    /// # Errors
    /// As for `finish`.
    pub fn finish_within(mut self, response: Response, patience: Duration) -> Result<Outcome> {
        // Parsing takes the longest, so it stays outside the lock.
        let (answered, started) = (self.answer(&response), Instant::now());
        // The lock is kept, so that no permit comes before a 429 that is yet to be committed.
        let (state, mut has_warned) = (&mut *self.shared.state(), false);
        loop {
            match self.shared.commit_answers(state).and_then(|()| settle(state, &answered)) {
                Ok((settled, sitemaps, rest)) => {
                    let (is_done, found) = follow_up(&settled, &sitemaps, self.asked.as_ref());
                    return Ok(Outcome { settled, is_done, found, rest, answered, response });
                }
                Err(error) if error.is_transient() && started.elapsed() < patience => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("nothing is fetched until the state is back: {error}");
                    }
                    std::thread::sleep(RETRY);
                }
                Err(error) => {
                    self.shared.keep(vec![answered], &error);
                    return Err(error);
                }
            }
        }
    }

    /// Parses the response, and leaves it for the gate's next call to commit. A
    /// [`Frontier`](crate::Frontier) commits all that are left in one write.
    pub fn finish_later(mut self, response: Response) {
        let answered = self.answer(&response);
        self.shared.park(answered);
    }

    fn grant(&self) -> &Grant {
        self.grant.as_ref().expect("finishing consumes the permit")
    }

    fn answer(&mut self, response: &Response) -> Answered {
        self.grant.take().expect("finishing consumes the permit").finish(response)
    }
}

/// Also returns the origin's unread sitemaps, and how long the host now rests.
fn settle(state: &mut State, answered: &Answered) -> Result<(Settled, Vec<Task>, Duration)> {
    let task = answered.answer.task();
    let (settled, sitemaps, now) = state.write(Mode::Write, |tx| {
        tx.on_site(task.site(), |tx, site| {
            Ok((tx.settle(site, answered)?, tx.unread_sitemaps(site, task)?, tx.now))
        })
    })?;
    let mailed = settled
        .effects()
        .found()
        .iter()
        .filter(|it| !is_hop(it) && (it.kind().is_control() || it.site() != task.site()));
    let sites = Vec::from_iter(HashSet::<_>::from_iter(mailed.map(|it| it.site().to_owned())));
    if let Err(error) = state.deliver_mail(sites) {
        // The outcome is committed, and the caller must get it.
        tracing::warn!("a redirect waits for the hourly upkeep: {error}");
    }
    let until = |wait| state.engine.ask_again(task, std::slice::from_ref(wait), now);
    let rest = settled.wait().map_or(now, until).since(now);
    Ok((settled, sitemaps, rest))
}

/// Whether the URL that was `asked` about is done with, and what to ask about next.
fn follow_up(settled: &Settled, sitemaps: &[Task], asked: Option<&Url>) -> (bool, Vec<Url>) {
    let (found, mut seen) = (settled.effects().found().iter().chain(sitemaps), HashSet::new());
    let found = found.filter(|it| matches!(it.kind(), Kind::Page | Kind::Sitemap));
    // An address may be found both as a page and as a sitemap, and in several spellings.
    let mut keys = HashSet::new();
    let found = found.filter(|it| keys.insert(it.key()) && seen.insert(it.url()));
    let found = found.map(|it| it.url().clone()).collect();
    // The caller's queue would take a redirect to the very spelling that it asked about for known.
    let is_asked_for =
        |it: &Task| it.hops() > 0 && Some(it.url()) == asked && !it.kind().is_control();
    let is_done = !is_open(settled) && !settled.effects().found().iter().any(is_asked_for);
    (is_done, found)
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.shared.permits.fetch_sub(1, Ordering::Relaxed);
        if self.grant.is_some() {
            let answered = self.answer(&Response::failed("the crawler gave the request up"));
            self.shared.park(answered);
            if let Err(error) = self.shared.commit_answers(&mut self.shared.state()) {
                tracing::warn!("a dropped permit is not settled yet: {error}");
            }
        }
    }
}

impl std::fmt::Debug for Permit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Permit({})", self.url())
    }
}
