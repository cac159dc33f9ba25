//! Steps for a caller that has a queue of its own, and asks about one URL at a time.

use knigge_policy::{Code, Kind, Reach, Reason, Scope, Task, Url};

use super::mail::{governed, mailbox};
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
        self.on_site_if_changed(seed.site(), |tx, site| {
            let hops = tx.read_mail(site)?;
            let reply = match tx.row_of(site, &seed)? {
                Some(row) => tx.ask_again(site, row)?,
                None => tx.ask(site, new_id(&seed), &seed)?,
            };
            Ok(with_next_hop(&seed, reply, hops))
        })
    }

    /// Returns `None` if the hop needs no request, or another caller has made it meanwhile. One
    /// on the way to tdmrep.json may itself wait for the redirects of a robots.txt.
    pub fn ask_about_hop(&mut self, hop: &Task) -> Result<Option<(Reply, Option<Task>)>> {
        self.on_site_if_changed(hop.site(), |tx, site| {
            // This site may have got a copy of the very file that the hop leads to.
            let hops = tx.read_mail(site)?;
            if !inbox::read(tx.db, &mailbox(hop))?.contains(hop) {
                return Ok(None);
            }
            tx.is_blocked(site, hop)?;
            if let Some((wait, reasons)) = tx.engine.peek(&mut site.state, hop, tx.now) {
                return Ok(Some(with_next_hop(hop, Reply::delay(hop, wait, reasons), hops)));
            }
            match tx.ask(site, new_id(hop), hop)? {
                Reply::Deny(_) => tx.discard_hops(hop).map(|()| None),
                reply => Ok(Some(with_next_hop(hop, reply, hops))),
            }
        })
    }

    /// Asks about the site's control file that is due to be read again, if it has one.
    pub fn ask_about_files(&mut self, name: &str) -> Result<Option<Reply>> {
        self.on_site(name, |tx, site| {
            tx.read_mail(site)?;
            tx.next_recheck(site)?.map(|file| tx.ask(site, new_id(&file), &file)).transpose()
        })
    }

    /// The sitemaps of a page's origin that have yet to be read. A robots.txt that came by mail has
    /// named them in no outcome.
    pub fn unread_sitemaps(&mut self, site: &LockedSite, page: &Task) -> Result<Vec<Task>> {
        let mut rows = Vec::new();
        if page.kind() != Kind::Page {
            return Ok(rows);
        }
        for queue in site.schedule.queues_of(&page.twin()) {
            let room = SITEMAPS_AN_OUTCOME - rows.len() as u64;
            let first = tasks::first_of_lane(self.db, site.name(), queue, room)?;
            rows.extend(first.into_iter().filter(|row| row.due <= self.now).map(|row| row.task));
        }
        Ok(rows)
    }

    /// The row with the URL's depth and history, made if need be. A blocked host has none.
    fn row_of(&mut self, site: &mut LockedSite, seed: &Task) -> Result<Option<Row>> {
        if self.is_blocked(site, seed)? {
            return Ok(None);
        }
        // Only whoever named the URL knew whether it is a page or a sitemap.
        let mut known = Vec::new();
        for task in [seed, &seed.twin()] {
            let mut row = site.tasks.get(self.db, new_id(task))?;
            // The spelling in the queue may have redirected to the one that is asked about.
            if row.as_ref().is_some_and(|row| row.task.url() != task.url()) {
                row = site.tasks.get(self.db, new_id(&task.as_spelt()))?.or(row);
            }
            known.extend(row);
        }
        if known.is_empty() {
            site.is_changed = true;
            self.enqueue(site, seed.clone())?;
            known.extend(site.tasks.get(self.db, new_id(seed))?);
        }
        Ok(known.into_iter().min_by_key(|row| (row.phase != Phase::Queued, row.due)))
    }

    /// A wait that is on record already is not logged again, however many callers ask.
    fn ask_again(&mut self, site: &mut LockedSite, mut row: Row) -> Result<Reply> {
        self.prepare(site, &mut row.task)?;
        if let Some((wait, reasons)) = self.engine.peek(&mut site.state, &row.task, self.now) {
            let is_noted = match wait.reach() {
                Reach::Task => row.due >= wait.until(),
                _ => site.schedule.has_noted(&row.task, wait, reasons.first().map(Reason::code)),
            };
            if is_noted {
                return Ok(Reply::delay(&row.task, wait, reasons));
            }
        }
        self.ask(site, row.id, &row.task)
    }
}

/// The reply, with the one among `hops` for which it makes `task` wait.
fn with_next_hop(task: &Task, reply: Reply, hops: Vec<Task>) -> (Reply, Option<Task>) {
    let hop = hops.into_iter().find(|hop| {
        governed(hop).origin() == task.url().origin() && is_awaited(hop.kind(), &reply)
    });
    (reply, hop)
}

/// Whether a URL waits for the redirects of this control file.
fn is_awaited(file: Kind, reply: &Reply) -> bool {
    let Reply::Delay(reasons, _) = reply else { return false };
    let lack = if file == Kind::Robots { Code::RobotsUnreachable } else { Code::TdmrepUnreachable };
    [lack, Code::Redirect].iter().all(|code| reasons.iter().any(|reason| reason.code() == *code))
}
