//! Steps for a caller that has a queue of its own, and asks about one URL at a time.
//!
//! Such a caller knows nothing of a control file's redirects, and never asks about the host that
//! they lead to. So each hop, and the file at their end, waits in the inbox of the site that it
//! governs, where the next question about that site finds it.

use knigge_policy::{Code, Kind, Reach, Reason, Scope, Task, Url, host};

use super::request::Reply;
use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::inbox;
use crate::store::tasks::{self, Phase, Row, new_id};

/// How many of a host's unread sitemaps one outcome names. Later ones name the rest.
const SITEMAPS_AN_OUTCOME: u64 = 50;

impl Transaction<'_> {
    /// Asks about a URL. If it waits for the redirects of a control file, the next hop comes along.
    pub fn ask_about(&mut self, url: &Url) -> Result<(Reply, Option<Task>)> {
        let seed = Task::seed(url.clone(), Scope::Host);
        self.is_asked = true;
        self.on_site_if_changed(seed.site(), |tx, site| {
            let hops = tx.read_mail(site)?;
            let reply = match tx.row_of(site, &seed)? {
                Some(row) => tx.ask_again(site, row)?,
                None => tx.ask(site, new_id(&seed), &seed)?,
            };
            let is_on_its_way = matches!(&reply, Reply::Delay(reasons)
                if reasons.iter().any(|reason| reason.code() == Code::Redirect));
            let hops = hops.into_iter().filter(|hop| {
                is_on_its_way
                    && owner(hop).is_some_and(|owner| {
                        host::hostname(&owner) == seed.hostname()
                            && (owner.scheme(), owner.port()) == (url.scheme(), url.port())
                    })
            });
            Ok((reply, hops.max_by_key(Task::hops)))
        })
    }

    /// Returns `None` if the hop needs no request, or another caller has made it meanwhile.
    pub fn ask_about_hop(&mut self, hop: &Task) -> Result<Option<Reply>> {
        self.is_asked = true;
        self.on_site_if_changed(hop.site(), |tx, site| {
            if !inbox::read(tx.db, &mailbox(hop))?.contains(hop) {
                return Ok(None);
            }
            tx.is_blocked(site, hop)?;
            if let Some((_, reasons)) = tx.engine.peek(&mut site.state, hop, tx.now) {
                return Ok(Some(Reply::Delay(reasons)));
            }
            match tx.ask(site, new_id(hop), hop)? {
                Reply::Deny(_) => tx.discard_hop(hop).map(|()| None),
                reply => Ok(Some(reply)),
            }
        })
    }

    /// The sitemaps of a page's origin that have yet to be read. A robots.txt that came by mail has
    /// named them in no outcome.
    pub fn unread_sitemaps(&mut self, site: &LockedSite, page: &Task) -> Result<Vec<Task>> {
        let lane = site.schedule.lane_of(&page.twin()).filter(|_| page.kind() == Kind::Page);
        let Some(lane) = lane else { return Ok(Vec::new()) };
        let rows = tasks::first_of_lane(self.db, site.name(), lane, SITEMAPS_AN_OUTCOME)?;
        Ok(rows.into_iter().filter(|row| row.due <= self.now).map(|row| row.task).collect())
    }

    /// Leaves a hop, or the file at the end of the hops, for the site that it governs.
    pub(super) fn mail_control(&mut self, task: &Task) -> Result<()> {
        inbox::add(self.db, &mailbox(task), task, self.now)
    }

    /// A hop stays in the inbox until it has been answered, so that a crash does not lose it. Any
    /// that an earlier attempt at the same file has left go with it.
    pub(super) fn discard_hop(&mut self, hop: &Task) -> Result<()> {
        let is_past = |other: &Task| {
            (other.owner(), other.kind()) == (hop.owner(), hop.kind()) && other.hops() <= hop.hops()
        };
        let site = mailbox(hop);
        let mail = inbox::take(self.db, &site)?;
        let mut rest = mail.iter().filter(|other| !is_past(other));
        rest.try_for_each(|task| inbox::add(self.db, &site, task, self.now))
    }

    /// Takes in what other sites' steps have found for this one. Returns the hops, which stay.
    fn read_mail(&mut self, site: &mut LockedSite) -> Result<Vec<Task>> {
        let mail = inbox::read(self.db, site.name())?;
        if mail.iter().all(|task| task.owner().is_some()) {
            return Ok(mail);
        }
        site.is_changed = true;
        for task in inbox::take(self.db, site.name())? {
            let is_delivery = task.kind().is_control() && task.owner().is_none();
            if !is_delivery {
                self.accept(site, &task)?;
            } else if !self.is_blocked(site, &task)?
                && let Reply::Delay(_) = self.ask(site, new_id(&task), &task)?
            {
                self.mail_control(&task)?;
            }
        }
        let mail = inbox::read(self.db, site.name())?;
        Ok(mail.into_iter().filter(|task| task.owner().is_some()).collect())
    }

    /// The row with the URL's depth and history, made if need be. A blocked host has none.
    fn row_of(&mut self, site: &mut LockedSite, seed: &Task) -> Result<Option<Row>> {
        if self.is_blocked(site, seed)? {
            return Ok(None);
        }
        // Only whoever named the URL knew whether it is a page or a sitemap.
        let mut known = Vec::new();
        for task in [seed, &seed.twin()] {
            known.extend(tasks::get(self.db, site.name(), new_id(task))?);
        }
        if known.is_empty() {
            site.is_changed = true;
            self.enqueue(site, seed.clone())?;
            known.extend(tasks::get(self.db, site.name(), new_id(seed))?);
        }
        Ok(known.into_iter().min_by_key(|row| (row.phase != Phase::Queued, row.due)))
    }

    /// A wait that is on record already is not logged again, however many callers ask.
    fn ask_again(&mut self, site: &mut LockedSite, mut row: Row) -> Result<Reply> {
        row.task.set_known_pages(site.schedule.known_pages(row.task.hostname()));
        if let Some((wait, reasons)) = self.engine.peek(&mut site.state, &row.task, self.now) {
            let is_noted = match wait.reach() {
                Reach::Task => row.due >= wait.until(),
                _ => site.schedule.has_noted(&row.task, wait, reasons.first().map(Reason::code)),
            };
            if is_noted {
                return Ok(Reply::Delay(reasons));
            }
        }
        self.ask(site, row.id, &row.task)
    }
}

fn owner(hop: &Task) -> Option<Url> {
    hop.owner()?.parse().ok()
}

/// The site in whose inbox a control task waits.
fn mailbox(task: &Task) -> String {
    owner(task)
        .map_or_else(|| task.site().into(), |owner| host::site(host::hostname(&owner)).into())
}
