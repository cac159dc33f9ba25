//! Carrying out in one site what the policy's ledger says of opt-outs and holds.

use std::collections::{BTreeSet, HashMap};

use knigge_policy::erasure::{Duty, Erasure, Ledger};
use knigge_policy::log::{Digest, Event, Record};
use knigge_policy::{OptOut, Task, Timestamp, host};

use super::mail::governed;
use super::pages::Notice;
use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::{
    Db, erasures, files, holds, host_keys, hosts, inbox, log, meta, pages, removals, sites,
};

/// How many tasks one transaction deletes. Their pages pass through the write-ahead log, which a
/// full disk must hold.
const BATCH: u64 = 256;

/// All that bears on a hostname.
pub(crate) fn ledger_of(db: &mut Db, hostname: &str) -> Result<Ledger> {
    Ok(Ledger::new(erasures::above(db, hostname)?, holds::all(db)?))
}

/// The opt-out that blocks a hostname, if any does.
pub(crate) fn standing_opt_out(db: &mut Db, hostname: &str) -> Result<Option<OptOut>> {
    Ok(Ledger::new(erasures::above(db, hostname)?, Vec::new()).standing(hostname, false).cloned())
}

/// The sites that hold rows or entries of any host under an opt-out.
pub(crate) fn sites_under(
    db: &mut Db,
    hostname: &str,
    subdomains: bool,
) -> Result<BTreeSet<String>> {
    Ok(hosts::find(db, hostname, subdomains)?.into_iter().map(|known| known.site).collect())
}

impl Transaction<'_> {
    /// Takes the locks of several sites, and then reads the clock, so that none of them has a later
    /// entry.
    pub fn lock_all(&mut self, names: &BTreeSet<String>) -> Result<()> {
        names.iter().try_for_each(|name| sites::lock(self.db, name).map(drop))?;
        self.tick()
    }

    /// Says whether a task's host is blocked. If it is new to the site, the site learns of it or of
    /// the opt-out above it.
    pub(super) fn is_blocked(&mut self, site: &mut LockedSite, task: &Task) -> Result<bool> {
        let hostname = task.hostname();
        if !site.state.is_blocked(hostname) && !site.schedule.knows_host_of(task) {
            match standing_opt_out(self.db, hostname)? {
                Some(opt_out) => {
                    let (_, record) = self.engine.block(&mut site.state, &opt_out, self.now);
                    self.log(site, &record)?;
                }
                None => hosts::add(self.db, hostname, site.name())?,
            }
        }
        Ok(site.state.is_blocked(hostname))
    }

    /// Takes in an opt-out. If another does its work already, that one keeps it in mind.
    pub fn receive_opt_out(
        &mut self,
        hostname: &str,
        subdomains: bool,
        receipt: Option<Timestamp>,
    ) -> Result<()> {
        self.take_opt_out(hostname, subdomains, None, receipt)
    }

    /// The same for one that came in `earlier`, and keeps its deadlines if they can still be met.
    pub(super) fn take_opt_out(
        &mut self,
        hostname: &str,
        subdomains: bool,
        earlier: Option<&OptOut>,
        receipt: Option<Timestamp>,
    ) -> Result<()> {
        let own = host::site(hostname);
        let ledger = ledger_of(self.db, hostname)?;
        let mut names = match ledger.standing_erasure(hostname, subdomains) {
            Some(erasure) => {
                let same = ledger.current(hostname, subdomains).chain([erasure]);
                same.map(|erasure| erasure.site().into()).collect()
            }
            None => sites_under(self.db, hostname, subdomains)?,
        };
        names.insert(own.into());
        self.lock_all(&names)?;
        let (marks, reading) = (self.vitals.marks, self.reading);
        let received = match earlier.filter(|it| it.erase_by() > reading) {
            Some(earlier) => Ok(earlier.clone()),
            None => self.engine.receive_opt_out(hostname, subdomains, marks, reading),
        };
        let received = received.map(|it| it.received_at(receipt.unwrap_or(Timestamp::MAX)));
        // Again under the locks, since a purge may have come first.
        let standing =
            ledger_of(self.db, hostname)?.standing_erasure(hostname, subdomains).cloned();
        let Some(mut erasure) = standing else { return self.impose(&received?, &names) };
        // One that would be refused by itself has nothing to outlast.
        let Ok(opt_out) = received else { return Ok(()) };
        let known = erasure.opt_out();
        if let Some(receipt) = receipt.filter(|receipt| *receipt < known.received())
            && (known.hostname(), known.subdomains()) == (hostname, subdomains)
        {
            // The letter turns out to have come earlier, which brings its deadlines forward.
            return self.impose(&known.clone().received_at(receipt), &names);
        }
        if erasure.cover(&opt_out) {
            self.on_site(own, |tx, site| {
                let wider = Some(erasure.opt_out()).filter(|_| !site.state.is_blocked(hostname));
                wider.into_iter().chain([&opt_out]).try_for_each(|opt_out| {
                    let (_, record) = tx.engine.block(&mut site.state, opt_out, tx.now);
                    tx.log(site, &record)
                })
            })?;
        }
        erasures::save(self.db, &erasure)
    }

    /// Blocks an opt-out's hosts in each of these sites that has yet to hear of it, and starts to
    /// delete their content.
    pub fn impose(&mut self, opt_out: &OptOut, names: &BTreeSet<String>) -> Result<()> {
        let ledger = ledger_of(self.db, opt_out.hostname())?;
        let current = ledger.current(opt_out.hostname(), opt_out.subdomains());
        let current = HashMap::<_, _>::from_iter(current.map(|it| (it.site(), it)));
        for name in names {
            let mut known = current.get(name.as_str()).copied().cloned();
            if known.as_mut().is_some_and(|known| !known.repeat(opt_out)) {
                continue;
            }
            self.on_site(name, |tx, site| {
                if known.is_none() {
                    tx.repeat_holds(site, &ledger, opt_out)?;
                }
                let (opt_out, record) = tx.engine.block(&mut site.state, opt_out, tx.now);
                tx.log(site, &record)?;
                match known {
                    Some(earlier) => erasures::save(tx.db, &earlier),
                    None => tx.start_erasure(site, &mut ledger.begin(name, opt_out)),
                }
            })?;
        }
        Ok(())
    }

    /// Each chain must show by itself why an opt-out's entries stay, wherever the hold was set.
    pub fn repeat_holds(
        &mut self,
        site: &mut LockedSite,
        ledger: &Ledger,
        opt_out: &OptOut,
    ) -> Result<()> {
        for hold in ledger.holds_under(opt_out) {
            if hold.site != site.name() {
                self.log(site, &self.engine.repeat_hold(&site.state, hold, None, self.now))?;
            }
        }
        Ok(())
    }

    pub(super) fn start_erasure(
        &mut self,
        site: &mut LockedSite,
        erasure: &mut Erasure,
    ) -> Result<()> {
        // Without their keys the pages are unreadable from this commit on, however many there are.
        for hostname in site.schedule.close(|hostname| erasure.opt_out().covers(hostname)) {
            host_keys::delete(self.db, site.name(), &hostname)?;
            site.ciphers.remove(&hostname);
        }
        self.delete_mail(site.name(), Some(site.name()), erasure.opt_out())?;
        self.delete_content(site, erasure)
    }

    /// Deletes some more of the hosts' tasks and pages, and saves how far that has come.
    pub fn delete_content(&mut self, site: &mut LockedSite, erasure: &mut Erasure) -> Result<()> {
        let (before, mut budget) = (erasure.clone(), BATCH);
        let opt_out = before.opt_out();
        while let Some((hostname, lane)) =
            site.schedule.closed_lane(|hostname| opt_out.covers(hostname))
        {
            for (id, task) in site.tasks.delete_from_lane(self.db, lane, budget)? {
                budget -= 1;
                let Some(task) = task else { continue };
                pages::delete(self.db, site.name(), id)?;
                self.notify(site, id, &task, opt_out.removal())?;
                erasure.count(1);
            }
            if budget == 0 {
                return erasures::save(self.db, erasure);
            }
            if site.schedule.drop_closed(lane, &hostname) {
                // The first release could store a page under an id that no task has.
                pages::delete_host(self.db, site.name(), &hostname)?;
            }
        }
        // Content counts as gone only once it is flushed, so there is nothing to record yet.
        let _ = erasure.done(Duty::DeleteContent, &before, self.now);
        erasures::save(self.db, erasure)
    }

    /// Erases the payloads of the hosts' entries, their control files, and their URLs on the
    /// removals feed.
    pub fn delete_entries(&mut self, site: &mut LockedSite, mut erasure: Erasure) -> Result<()> {
        let (before, name) = (erasure.clone(), site.name().to_owned());
        let (opt_out, mut entries) = (before.opt_out(), Vec::new());
        log::each_erasable(self.db, &name, |entry| {
            entries.extend(opt_out.erases(&entry.erased_with).then_some(entry.seq));
            Ok(())
        })?;
        for record in self.engine.erase_log(&mut site.state, opt_out, &entries, self.now) {
            self.erase_named(&name, &record)?;
            self.log(site, &record)?;
        }
        let ever = (Timestamp::MIN, Timestamp::MAX);
        for notice in removals::choose(self.db, &name, ever, |notice| opt_out.covers(&notice.host))?
        {
            removals::delete(self.db, &name, &notice)?;
        }
        let known = hosts::find(self.db, opt_out.hostname(), opt_out.subdomains())?;
        known
            .iter()
            .filter(|known| known.site == name)
            .try_for_each(|known| hosts::remove(self.db, known))?;

        self.delete_mail(&name, None, opt_out)?;

        // An index that has not read those URLs yet must still learn of the opt-out, so its one
        // notice is dated anew.
        let (line, own) = (Notice::of_host(opt_out).line()?, host::site(opt_out.hostname()));
        let (id, host) = (Digest::of(line.as_bytes()).as_bytes().into(), opt_out.hostname().into());
        let notice = removals::Row {
            id,
            keep: opt_out.removal().keep().as_str().into(),
            host,
            at: self.now,
            line,
        };
        removals::delete(self.db, own, &notice)?;
        removals::add(self.db, own, &notice)?;
        let _ = erasure.done(Duty::DeleteEntries, &before, self.now);
        erasures::save(self.db, &erasure)
    }

    /// If a record says that entries were erased, makes it so.
    pub fn erase_named(&mut self, site: &str, record: &Record) -> Result<()> {
        let (Event::LogErased { .. } | Event::EntriesErased { .. }) = record.event() else {
            return Ok(());
        };
        record.erased_entries().iter().try_for_each(|run| log::erase(self.db, site, *run))?;
        meta::note_redaction(self.db)?;
        files::prune(self.db, site)
    }

    /// Deletes the hops of the site's hosts, and the mail to them in one inbox or in all.
    fn delete_mail(&mut self, site: &str, only: Option<&str>, opt_out: &OptOut) -> Result<()> {
        self.discard_mail(site, |task| opt_out.covers(host::hostname(&governed(task))))?;
        let addressees = inbox::addressees(self.db, only)?;
        addressees
            .iter()
            .filter(|it| opt_out.covers(&it.host))
            .try_for_each(|it| inbox::delete(self.db, it))
    }
}
