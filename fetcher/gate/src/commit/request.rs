//! The two ends of a request: asking the engine, and handing it the answer.

use std::time::Instant;

use knigge_policy::{
    Answer, Change, Code, Effects, Engine, Kind, Outcome, Reach, Reason, Response, Source, Task,
    Ticket, Timestamp, Verdict, Wait,
};

use super::compression::Ending;
use super::{Event, LockedSite, Transaction};
use crate::error::Result;
use crate::store::json;
use crate::store::tasks::{self, Id, Phase, Row, Want, new_id};

/// How many decisions one site gets in a round, so that a long run of refusals does not hold up the
/// others.
const DECISIONS_A_ROUND: usize = 256;

/// About how many found tasks the store is asked in one trip.
const LOOKED_UP: usize = 1000;

/// A ticket, which may be used once its transaction has committed.
pub(crate) struct Grant {
    pub ticket: Ticket,
    pub deadline: Instant,
    /// The row of its task.
    id: Id,
    is_asked: bool,
    stores_pages: bool,
    engine: Engine,
}

impl Grant {
    pub fn finish(self, response: &Response) -> Answered {
        let Self { ticket, id, is_asked, stores_pages, engine, .. } = self;
        let answer = ticket.finish(response);
        let (site, wants) = (answer.task().site().to_owned(), wants_of(&answer, id));
        let content = answer.content().filter(|_| stores_pages).and_then(|it| json(it).ok());
        let ending = content.as_deref().and_then(Ending::of);
        Answered { answer, site, id, wants, ending, is_asked, engine }
    }
}

/// What came of a [`Grant`].
pub(crate) struct Answered {
    pub answer: Answer,
    pub site: String,
    pub(super) id: Id,
    /// What settling it is likely to ask about the site's rows.
    pub(super) wants: Vec<Want>,
    ending: Option<Ending>,
    is_asked: bool,
    /// The one that permitted the request. It was sent and read by that profile's limits.
    pub engine: Engine,
}

fn wants_of(answer: &Answer, id: Id) -> Vec<Want> {
    let mut wants = vec![Want::Row(id)];
    wants.extend(answer.likeness().map(Want::Alike));
    wants.extend(answer.fingerprint().map(Want::Original));
    wants.extend(
        answer
            .links()
            .filter(|link| is_beside(link, answer.task()))
            .flat_map(|it| wants_of_new(&it)),
    );
    wants
}

/// What queueing a task asks.
fn wants_of_new(task: &Task) -> impl Iterator<Item = Want> + use<> {
    let own = if may_merge(task) { Want::Row } else { Want::Id };
    [own(new_id(task))].into_iter().chain(task.shape().map(Want::Shape))
}

/// Whether a task that was found may bring something to its row, unlike a mere link.
fn may_merge(task: &Task) -> bool {
    task.kind() != Kind::Page || task.hops() > 0 || task.is_dated()
}

/// Whether two tasks are of one site. Most links need no look at the suffix list.
fn is_beside(task: &Task, other: &Task) -> bool {
    task.hostname() == other.hostname() || task.site() == other.site()
}

/// The engine's verdict on a task, or on a control file that it needs.
pub(crate) enum Reply {
    Allow(Box<Grant>),
    /// With whether the other pages of its origin must wait too.
    Delay(Vec<Reason>, bool),
    Deny(Vec<Reason>),
}

impl Reply {
    pub fn delay(task: &Task, wait: Wait, reasons: Vec<Reason>) -> Self {
        let holds_pages = wait.holds_pages(task, &reasons);
        Self::Delay(reasons, holds_pages)
    }
}

/// Whether the URL that led to this outcome has yet to be requested, or is to be retried.
pub(crate) fn is_open(outcome: &Outcome) -> bool {
    outcome.task().is_none() || outcome.reasons().iter().any(|reason| reason.code() == Code::Retry)
}

impl Transaction<'_> {
    /// Asks about the site's due tasks until `grants` holds `wanted`, beside `busy` earlier ones.
    pub fn serve(
        &mut self,
        site: &mut LockedSite,
        grants: &mut Vec<Grant>,
        wanted: usize,
        busy: usize,
    ) -> Result<()> {
        for _ in 0..DECISIONS_A_ROUND {
            let (free, busy) = (wanted - grants.len(), busy + grants.len());
            site.schedule.keep_to_share(&site.state, free, busy, self.now);
            let (id, task) = match self.next_recheck(site)? {
                Some(control) => (new_id(&control), control),
                None => match self.next_task(site)? {
                    Some(row) => (row.id, row.task),
                    None => break,
                },
            };
            if let Reply::Allow(grant) = self.ask(site, id, &task)? {
                grants.push(*grant);
            }
            if grants.len() >= wanted {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn next_recheck(&mut self, site: &mut LockedSite) -> Result<Option<Task>> {
        let name = site.name().to_owned();
        let has_pages = |queue| tasks::has_pages(self.db, &name, queue);
        self.engine.recheck(&mut site.state, &mut site.schedule, self.now, has_pages)
    }

    pub(super) fn ask(&mut self, site: &mut LockedSite, id: Id, task: &Task) -> Result<Reply> {
        self.ask_for(site, task, id, task)
    }

    /// `asked` is the `queued` task, or a control file that it needs and whose fate it shares.
    fn ask_for(
        &mut self,
        site: &mut LockedSite,
        asked: &Task,
        id: Id,
        queued: &Task,
    ) -> Result<Reply> {
        let is_queued = std::ptr::eq(asked, queued);
        let decision = self.engine.decide(&mut site.state, asked, self.now);
        self.log_all(site, decision.effects().records())?;
        self.follow_up(site, asked, decision.effects())?;
        let (reasons, again) = (decision.reasons().to_vec(), decision.again());
        let reason = reasons.first().map(Reason::code);
        match decision.into_verdict() {
            Verdict::Allow(ticket) => {
                site.schedule.on_request(asked.hostname(), ticket.deadline());
                let deadline = self.read_at + ticket.deadline().since(self.now);
                let (id, is_asked) = (if is_queued { id } else { new_id(asked) }, self.is_asked);
                let (stores_pages, engine) = (self.stores_pages, self.engine.clone());
                Ok(Reply::Allow(Box::new(Grant {
                    ticket,
                    deadline,
                    id,
                    is_asked,
                    stores_pages,
                    engine,
                })))
            }
            Verdict::FetchFirst(control) => self.ask_for(site, &control, id, queued),
            // One that waits in the inbox has no row and no lane.
            Verdict::Delay(wait) if self.is_asked && queued.kind().is_control() => {
                Ok(Reply::delay(queued, wait, reasons))
            }
            Verdict::Delay(wait) if wait.reach() == Reach::Task && is_queued => {
                site.schedule.touch(queued);
                site.tasks.postpone(self.db, id, wait.until())?;
                Ok(Reply::delay(queued, wait, reasons))
            }
            Verdict::Delay(wait) => {
                let conduct = self.engine.profile().conduct(queued.hostname());
                site.schedule.on_delay(queued, wait, reason, conduct, self.now);
                Ok(Reply::delay(queued, wait, reasons))
            }
            Verdict::Deny if queued.kind().is_control() => {
                // It may have been a delivery, which ends its host's wait for the file.
                site.schedule.on_response(queued.hostname(), None);
                self.drop_control(site, id, queued)?;
                Ok(Reply::Deny(reasons))
            }
            Verdict::Deny => {
                self.count(queued, false, Phase::Refused, &reasons);
                if !site.state.is_blocked(queued.hostname()) {
                    let (due, task) = (again.unwrap_or(Timestamp::MAX), queued.clone());
                    self.reschedule(site, &Row { id, due, phase: Phase::Refused, reason, task })?;
                    self.review(site, id, queued)?;
                }
                Ok(Reply::Deny(reasons))
            }
        }
    }

    /// Settles an answer whose outcome no caller gets.
    pub(super) fn settle_unseen(
        &mut self,
        site: &mut LockedSite,
        answered: &Answered,
    ) -> Result<()> {
        let outcome = self.settle(site, answered)?;
        let (Change::Put(_), false) = (outcome.change(), self.stores_pages) else { return Ok(()) };
        let Some(Row { mut task, .. }) = site.tasks.get(self.db, answered.id)? else {
            return Ok(());
        };
        // Nobody has the page, so a 304 must not confirm it.
        task.forget_validators();
        site.tasks.save_history(self.db, answered.id, &task)
    }

    pub fn settle(
        &mut self,
        site: &mut LockedSite,
        &Answered { ref answer, id, is_asked, ref engine, ref ending, .. }: &Answered,
    ) -> Result<Outcome> {
        self.is_asked = is_asked;
        let task = answer.task();
        let mut alike = site.tasks.alike(self.db, answer.likeness())?;
        alike.retain(|row| row.id != id);
        let others = Vec::from_iter(alike.iter().map(|row| row.task.clone()));
        let outcome = engine.settle_watched(&mut site.state, answer, &others, self.watch, self.now);
        let reason = outcome.reasons().first().map(Reason::code);
        let phase = if is_open(&outcome) { Phase::Queued } else { Phase::Answered };
        self.count(task, true, phase, outcome.reasons());
        self.log_all(site, outcome.effects().records())?;
        let identity = engine.profile().identity();
        outcome.effects().records().iter().for_each(|record| self.sources.see(identity, record));
        if let Some(updated) = outcome.task() {
            self.keep(site, id, updated, &outcome, ending.as_ref())?;
            self.keep_one(site, updated, alike)?;
            let mut row = Row { id, due: updated.due(), phase, reason, task: updated.clone() };
            // Something may have been merged into the row while its request was under way.
            match site.tasks.get(self.db, id)? {
                Some(known) if row.task.merge(&known.task) => self.place_merged(&mut row),
                Some(_) => {}
                // A new profile has refused it meanwhile, and the queue has forgotten it.
                None => drop(self.add(site, &row)?),
            }
            self.reschedule(site, &row)?;
        } else if is_asked && task.kind().is_control() {
            self.discard_hops(task)?;
        } else if task.kind().is_control() {
            self.drop_control(site, id, task)?;
        }
        let is_complete = self.follow_up(site, task, outcome.effects())?;
        if !is_complete && let Some(mut row) = site.tasks.get(self.db, id)? {
            // A 304 would not show the addresses that found no room.
            row.task.forget_validators();
            site.tasks.save_history(self.db, id, &row.task)?;
        }
        site.schedule.on_response(task.hostname(), outcome.wait());
        if reason == Some(Code::OwnOutage) {
            site.schedule.yield_turn(self.now);
        }
        // The pass over the stored pages after a change of profile may have missed this one.
        if !std::ptr::eq(engine.profile(), self.engine.profile())
            && let Some(row) = site.tasks.get(self.db, id)?
        {
            self.review(site, id, &row.task)?;
        }
        self.is_asked = false;
        Ok(outcome)
    }

    /// Queues what a step has found, and reviews what it calls for. Returns whether there was room
    /// for all that was found.
    fn follow_up(&mut self, site: &mut LockedSite, task: &Task, effects: &Effects) -> Result<bool> {
        let mut is_complete = true;
        // Most links are known, and bring nothing to a task that is.
        let is_news = |it: &&Task| may_merge(it) || !site.tasks.is_known(new_id(it));
        let found = Vec::from_iter(effects.found().iter().filter(is_news));
        for found in found.chunks(LOOKED_UP) {
            let own = found.iter().filter(|it| is_beside(it, task));
            site.tasks.look_up(self.db, Vec::from_iter(own.flat_map(|it| wants_of_new(it))))?;
            for found in found {
                // A page's feed is not worth fetching the page in full each time.
                let is_feed = task.kind() == Kind::Page && found.kind() == Kind::Sitemap;
                is_complete &= self.admit(site, found, task.kind())? || is_feed;
            }
        }
        if effects.rules_changed() {
            self.review_pages(site, Some(task.hostname()), Timestamp::MAX)?;
        }
        Ok(is_complete)
    }

    pub(super) fn count(&mut self, task: &Task, is_answer: bool, phase: Phase, reasons: &[Reason]) {
        let (url, is_control) = (task.url().clone(), task.kind().is_control());
        let cause = reasons.iter().find(|it| it.source() == Some(Source::Network));
        self.events.events.extend(reasons.first().map(|reason| Event {
            url,
            is_control,
            is_answer,
            phase,
            reason: reason.code(),
            cause: cause.and_then(Reason::quote).map(String::from),
        }));
    }
}
