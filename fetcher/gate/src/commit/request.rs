//! The two ends of a request: asking the engine, and handing it the answer.

use std::time::Instant;

use knigge_policy::{Answer, Code, Effects, Reach, Reason, Task, Ticket, Timestamp, Verdict};

use super::{Event, LockedSite, Transaction};
use crate::error::Result;
use crate::store::tasks::{self, Id, Phase, Row, new_id};

/// How many decisions one site gets in a round, so that a long run of refusals does not hold up the
/// others.
const DECISIONS_A_ROUND: usize = 256;

/// A ticket, which may be used once its transaction has committed.
pub(crate) struct Grant {
    pub ticket: Ticket,
    pub deadline: Instant,
    /// The row of its task.
    pub id: Id,
}

/// What came of a [`Grant`].
pub(crate) struct Answered {
    pub answer: Answer,
    pub id: Id,
}

impl Transaction<'_> {
    /// Asks about the site's due tasks until `grants` holds `wanted`.
    pub fn serve(
        &mut self,
        site: &mut LockedSite,
        grants: &mut Vec<Grant>,
        wanted: usize,
    ) -> Result<()> {
        for _ in 0..DECISIONS_A_ROUND {
            let Some(row) = self.next_task(site)? else { break };
            grants.extend(self.ask(site, row.id, &row.task)?);
            if grants.len() >= wanted {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn ask(
        &mut self,
        site: &mut LockedSite,
        id: Id,
        task: &Task,
    ) -> Result<Option<Grant>> {
        self.ask_for(site, task, id, task)
    }

    /// `asked` is the `queued` task, or a control file that it needs and whose fate it shares.
    fn ask_for(
        &mut self,
        site: &mut LockedSite,
        asked: &Task,
        id: Id,
        queued: &Task,
    ) -> Result<Option<Grant>> {
        let is_queued = std::ptr::eq(asked, queued);
        let decision = self.engine.decide(&mut site.state, asked, self.now);
        self.take_effects(site, asked, decision.effects())?;
        let (reason, again) = (decision.reasons().first().map(Reason::code), decision.again());
        match decision.into_verdict() {
            Verdict::Allow(ticket) => {
                site.schedule.on_request(asked.hostname(), ticket.deadline());
                let deadline = self.read_at + ticket.deadline().since(self.now);
                return Ok(Some(Grant {
                    ticket,
                    deadline,
                    id: if is_queued { id } else { new_id(asked) },
                }));
            }
            Verdict::FetchFirst(control) => return self.ask_for(site, &control, id, queued),
            Verdict::Delay(wait) if wait.reach() == Reach::Task && is_queued => {
                site.schedule.touch(queued);
                tasks::postpone(self.db, site.name(), id, wait.until())?;
            }
            Verdict::Delay(wait) => site.schedule.on_delay(queued, wait, reason),
            Verdict::Deny if queued.kind().is_control() => {
                // It may have been a delivery, which ends its host's wait for the file.
                site.schedule.on_response(queued.hostname(), None);
                self.drop_control(site, id, queued)?;
            }
            Verdict::Deny => {
                self.count(queued, false, Phase::Refused, reason);
                if !site.state.is_blocked(queued.hostname()) {
                    let due = again.unwrap_or(Timestamp::MAX);
                    self.reschedule(
                        site,
                        &Row { id, due, phase: Phase::Refused, reason, task: queued.clone() },
                    )?;
                    self.review(site, id, queued)?;
                }
            }
        }
        Ok(None)
    }

    /// `answers` are in the order of their sites.
    pub fn settle_all(&mut self, answers: &[Answered]) -> Result<()> {
        let site = |it: &Answered| it.answer.task().site().to_owned();
        answers.chunk_by(|a, b| site(a) == site(b)).try_for_each(|answers| {
            self.on_site(&site(&answers[0]), |tx, site| {
                answers.iter().try_for_each(|answer| tx.settle(site, answer))
            })
        })
    }

    pub fn settle(
        &mut self,
        site: &mut LockedSite,
        &Answered { ref answer, id }: &Answered,
    ) -> Result<()> {
        let (task, outcome) =
            (answer.task(), self.engine.settle(&mut site.state, answer, self.now));
        let reason = outcome.reasons().first().map(Reason::code);
        let is_open = outcome.task().is_none()
            || outcome.reasons().iter().any(|reason| reason.code() == Code::Retry);
        let phase = if is_open { Phase::Queued } else { Phase::Answered };
        self.count(task, true, phase, reason);
        if let Some(updated) = outcome.task() {
            self.keep(site, id, updated, &outcome)?;
            self.reschedule(
                site,
                &Row { id, due: updated.due(), phase, reason, task: updated.clone() },
            )?;
        } else if task.kind().is_control() {
            self.drop_control(site, id, task)?;
        }
        self.take_effects(site, task, outcome.effects())?;
        site.schedule.on_response(task.hostname(), outcome.wait());
        Ok(())
    }

    fn take_effects(
        &mut self,
        site: &mut LockedSite,
        task: &Task,
        effects: &Effects,
    ) -> Result<()> {
        effects.records().iter().try_for_each(|record| self.log(site, record))?;
        effects.found().iter().try_for_each(|found| self.accept(site, found))?;
        if effects.rules_changed() {
            self.review_pages(site, Some(task.hostname()), Timestamp::MAX)
        } else {
            Ok(())
        }
    }

    fn count(&mut self, task: &Task, is_answer: bool, phase: Phase, reason: Option<Code>) {
        let (url, is_control) = (task.url().clone(), task.kind().is_control());
        self.events.events.extend(reason.map(|reason| Event {
            url,
            is_control,
            is_answer,
            phase,
            reason,
        }));
    }
}
