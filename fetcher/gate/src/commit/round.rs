//! One transaction for many sites: settle their answers, and serve those that are due.
//!
//! What the steps will ask the store is asked for all sites at once, and their writes leave with the
//! commit. So a round takes two trips to a remote store if this process wrote its sites last, and
//! about five if another did, however many they are.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use knigge_policy::Kind;

use super::request::{Answered, Grant};
use super::{Cache, LockedSite, Transaction};
use crate::error::Result;
use crate::store::tasks::{Lookup, SentLookup, Tasks, Want, new_id};
use crate::store::{Db, Sent, host_keys, inbox, sites};

/// How many sites' mail one transaction takes.
const MAILBOXES: u64 = 256;

/// How many requests a round may permit.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Demand {
    pub wanted: usize,
    /// Those under way.
    pub busy: usize,
    /// Whether the inbox has just been looked at. If not, mail in it comes before any permit, since it
    /// may bring a redirect's Retry-After.
    pub knows_mail: bool,
}

/// What a round has led to.
#[derive(Default)]
pub(crate) struct Served {
    pub grants: Vec<Grant>,
    /// How many sites were due, and not locked by another process.
    pub sites: usize,
}

/// The questions that leave with the start of a round's transaction.
pub(super) struct Opening {
    locks: Sent,
    due: [Sent; 2],
    outlook: Sent,
    lookup: SentLookup,
    asked_at: Instant,
    time: Option<Sent>,
}

/// The answers of each site.
fn by_site(answers: &[Answered]) -> impl Iterator<Item = (&str, &[Answered])> {
    answers.chunk_by(|a, b| a.site == b.site).map(|answers| (&*answers[0].site, answers))
}

/// What settling these answers will ask.
fn wants_of<'a>(answers: &'a [Answered], known: &'a Tasks) -> impl Iterator<Item = Want> {
    answers.iter().flat_map(|answered| {
        // Once its task has left the lane, the next must be there.
        let front = known.lane_of(answered.id).map(|lane| Want::Front(lane, 2));
        answered.wants.iter().copied().chain(front)
    })
}

impl Opening {
    /// `answers` are in the order of their sites, in which locks must be taken. The sites that are due
    /// come after them, since for those nobody waits.
    pub fn send(db: &mut Db, cache: &Cache, answers: &[Answered], wanted: usize) -> Result<Self> {
        let (about_now, mut lookup) = (db.guess_time()?, Lookup::default());
        for (number, (name, answers)) in by_site(answers).enumerate() {
            let unknown = Tasks::new(name, Default::default());
            let known = cache.peek(name).map_or(&unknown, |site| &site.tasks);
            known.ask(&mut lookup, number, wants_of(answers, known));
        }
        Ok(Self {
            locks: sites::send_locks(db, by_site(answers).map(|(name, _)| name)),
            due: sites::send_due(db, about_now, wanted as u64),
            outlook: sites::send_outlook(db),
            lookup: lookup.send(db),
            asked_at: Instant::now(),
            time: db.ask_time(),
        })
    }
}

impl Transaction<'_> {
    pub(super) fn round(
        &mut self,
        opening: Opening,
        answers: &[Answered],
        demand: Demand,
    ) -> Result<Served> {
        let Opening { locks, due, outlook, lookup, asked_at, time } = opening;
        let (mut versions, mut names) =
            (HashMap::new(), Vec::from_iter(by_site(answers).map(|it| it.0.to_owned())));
        for (index, sent) in [locks].into_iter().chain(due).enumerate() {
            for lock in sites::receive_locks(self.db, sent)? {
                if versions.insert(lock.site.clone(), lock.version).is_none() && index > 0 {
                    names.push(lock.site);
                }
            }
        }
        self.events.has_mail = sites::receive_outlook(self.db, outlook)?.has_mail;
        let is_held_up = self.events.has_mail && !demand.knows_mail;
        let reading = self.db.receive_time(time)?;
        self.set_time(asked_at, reading)?;
        let mut sites = self.take_locked(&names, &versions)?;
        lookup.receive(self.db, |number, fact| sites[number].tasks.learn(fact))?;

        self.settle_all(&mut sites, answers)?;
        let wanted = if is_held_up || self.has_mailed_wait { 0 } else { demand.wanted };
        let served = self.serve_all(&mut sites, Demand { wanted, ..demand })?;
        self.release_all(sites).map(|()| served)
    }

    /// The sites of the answers are the first.
    fn settle_all(&mut self, sites: &mut [LockedSite], answers: &[Answered]) -> Result<()> {
        // This finds something only where the copy in the cache was out of date.
        let (mut lookup, mut keyless) = (Lookup::default(), HashSet::new());
        for (number, (site, (name, answers))) in sites.iter().zip(by_site(answers)).enumerate() {
            site.tasks.ask(&mut lookup, number, wants_of(answers, &site.tasks));
            let pages =
                answers.iter().map(|it| it.answer.task()).filter(|it| it.kind() == Kind::Page);
            let hostnames =
                pages.map(|it| it.hostname()).filter(|it| !site.ciphers.contains_key(*it));
            keyless.extend(hostnames.map(|hostname| (name, hostname)));
        }
        let keys = host_keys::send(self.db, keyless.into_iter());
        self.look_up(sites, lookup)?;
        for key in host_keys::receive(self.db, keys)? {
            // A damaged key is reported by the step that needs it.
            let cipher = self.keyring.and_then(|it| it.host_cipher(&key.host, &key.wrapped).ok());
            let site = sites.iter_mut().find(|site| site.name() == key.site);
            site.zip(cipher).map(|(site, cipher)| site.ciphers.insert(key.host, cipher));
        }
        for (site, (_, answers)) in sites.iter_mut().zip(by_site(answers)) {
            self.enter(site)?;
            answers.iter().try_for_each(|answer| self.settle_unseen(site, answer))?;
        }
        Ok(())
    }

    /// Serves the sites that have been due longest. Those whose control files are due come first,
    /// since they have a deadline.
    fn serve_all(
        &mut self,
        sites: &mut [LockedSite],
        Demand { wanted, busy, .. }: Demand,
    ) -> Result<Served> {
        if wanted == 0 {
            return Ok(Served::default());
        }
        self.refresh_all(sites)?;
        let now = self.now;
        let turn = |site: &LockedSite| match site.schedule.recheck_due() {
            recheck if recheck <= now => (false, recheck),
            _ => (true, site.schedule.due()),
        };
        // Among equals, a site that has just had an answer goes last.
        sites.sort_by_cached_key(|site| (turn(site), site.is_changed, site.name().to_owned()));
        // During an outage of our own only a probe leaves, now and then.
        let probe = self.watch.next_probe(now).map(|wait| usize::from(wait.is_zero()));
        let (wanted, busy) = probe.map_or((wanted, busy), |wanted| (wanted, 0));
        let due = sites.iter().take(wanted).take_while(|site| turn(site).1 <= now).count();
        let (sites, mut lookup, mut grants) = (&mut sites[..due], Lookup::default(), Vec::new());
        for (number, site) in sites.iter().enumerate() {
            let front = site.schedule.open_lane(now).map(|lane| Want::Front(lane, 1));
            site.tasks.ask(&mut lookup, number, front);
        }
        self.look_up(sites, lookup)?;
        for site in sites {
            if grants.len() < wanted {
                self.enter(site)?;
                self.serve(site, &mut grants, wanted, busy)?;
            }
            if probe.is_some() {
                // So a dead site with many hosts does not get every probe.
                site.schedule.yield_turn(self.now);
            }
        }
        if probe.is_some() && !grants.is_empty() {
            self.watch.on_probe(now);
        }
        Ok(Served { grants, sites: due })
    }

    /// Moves the waiting tasks of some sites from the inbox to their queues.
    pub fn empty_inbox(&mut self) -> Result<()> {
        let mut names = inbox::sites(self.db, MAILBOXES)?;
        names.sort_unstable();
        let mut sites = self.lock_sites(&names)?;
        let (mail, mut lookup) = (inbox::take_all(self.db, &names)?, Lookup::default());
        for (number, (site, tasks)) in sites.iter().zip(&mail).enumerate() {
            let wants = tasks.iter().map(|task| Want::Id(new_id(task)));
            site.tasks.ask(&mut lookup, number, wants);
        }
        self.look_up(&mut sites, lookup)?;
        for (site, tasks) in sites.iter_mut().zip(&mail) {
            self.enter(site)?;
            tasks.iter().try_for_each(|task| self.admit(site, task, Kind::Page).map(drop))?;
        }
        self.release_all(sites)
    }

    /// Locks sites in the order of their names, making those that are new, and then reads the clock.
    fn lock_sites(&mut self, names: &[String]) -> Result<Vec<LockedSite>> {
        let (known, mut sites) = (sites::existing(self.db, names)?, Vec::new());
        for names in names.chunk_by(|a, b| known.contains(a) && known.contains(b)) {
            let sent = sites::send_locks(
                self.db,
                names.iter().filter(|it| known.contains(*it)).map(|it| &**it),
            );
            let locks = sites::receive_locks(self.db, sent)?.into_iter();
            sites
                .extend(self.take_locked(names, &locks.map(|it| (it.site, it.version)).collect())?);
        }
        self.tick().map(|()| sites)
    }

    /// Starts the step of one of several sites that were locked before the clock was read.
    fn enter(&mut self, site: &mut LockedSite) -> Result<()> {
        self.tick_if_stale()?;
        site.is_changed = true;
        self.adopt(site)
    }

    fn look_up(&mut self, sites: &mut [LockedSite], lookup: Lookup) -> Result<()> {
        lookup.send(self.db).receive(self.db, |number, fact| sites[number].tasks.learn(fact))
    }

    fn refresh_all(&mut self, sites: &mut [LockedSite]) -> Result<()> {
        let mut lookup = Lookup::default();
        for (number, site) in sites.iter().enumerate() {
            let wants = site.schedule.stale_queues().map(|lane| Want::Front(lane, 0));
            site.tasks.ask(&mut lookup, number, wants);
        }
        self.look_up(sites, lookup)?;
        sites.iter_mut().try_for_each(|site| self.refresh(site))
    }

    fn release_all(&mut self, mut sites: Vec<LockedSite>) -> Result<()> {
        self.refresh_all(&mut sites)?;
        sites.into_iter().try_for_each(|site| self.release(site))
    }
}
