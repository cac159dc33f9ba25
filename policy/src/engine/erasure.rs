//! Opt-outs, and the records that follow one until the host is erased.

use super::Engine;
use super::site::Site;
use crate::base::clock::Marks;
use crate::base::{Error, Timestamp, host};
use crate::erasure::{Erasure, Hold, OptOut};
use crate::log::{Event, Record};

impl Engine {
    /// Blocks a [hostname](host::parse_hostname) for good. A response in flight is refused when it
    /// is settled.
    ///
    /// The caller drops the host's queue, erases its content and says so with
    /// [`content_erased`](Self::content_erased). Hosts under it may belong to other sites:
    /// [`block`](Self::block) those too.
    ///
    /// # Errors
    /// If the hostname is invalid or not of this site, or is a registry's suffix such as `co.uk`
    /// with its subdomains.
    ///
    /// ```
    /// use knigge_policy::{Code, Engine, Profile, Scope, Site, Task};
    ///
    /// let profile = Profile::preset("search-index")?.with_token("ExampleBot")?.with_url("https://example.org/bot")?;
    /// let (engine, now) = (Engine::new(profile)?, "2026-03-03T12:00:00Z".parse()?);
    /// let task = Task::seed("https://shop.example.com/".parse()?, Scope::Host);
    /// let mut site = Site::new(task.site());
    ///
    /// let (opt_out, _record) = engine.opt_out(&mut site, "example.com", true, now)?;
    /// assert!(opt_out.covers(task.hostname()));
    /// assert_eq!(engine.decide(&mut site, &task, now).reasons()[0].code(), Code::OptedOut);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn opt_out(
        &self,
        site: &mut Site,
        hostname: &str,
        subdomains: bool,
        now: Timestamp,
    ) -> Result<(OptOut, Record), Error> {
        let opt_out = self.receive_opt_out(hostname, subdomains, Marks::default(), now)?;
        if host::site(opt_out.hostname()) != site.name() {
            return Err(Error::new(format!(
                "{:?} does not belong to the site {:?}",
                opt_out.hostname(),
                site.name()
            )));
        }
        Ok(self.block(site, &opt_out, now))
    }

    /// The deadlines of an opt-out that comes in while the clock reads `now`. Nothing is
    /// [blocked](Self::block) yet.
    ///
    /// # Errors
    /// If the hostname is invalid, or is a registry's suffix such as `co.uk` with its subdomains.
    pub fn receive_opt_out(
        &self,
        hostname: &str,
        subdomains: bool,
        marks: Marks,
        now: Timestamp,
    ) -> Result<OptOut, Error> {
        let hostname = host::parse_hostname(hostname)?;
        let conduct = self.profile().conduct(&hostname);
        OptOut::new(hostname, subdomains, conduct, marks, now)
    }

    /// Blocks the hosts of an opt-out in one site, whenever it came in. Each site that knows one of
    /// them needs this, and so does each that is about to. Returns the opt-out with its deadlines
    /// there, which are never later.
    #[must_use = "the record belongs in the site's chain"]
    pub fn block(&self, site: &mut Site, opt_out: &OptOut, now: Timestamp) -> (OptOut, Record) {
        *site.blocked.entry(opt_out.hostname().into()).or_default() |= opt_out.subdomains();
        let opt_out = opt_out.within(self.stamp(site).profile.conduct(opt_out.hostname()));
        (
            opt_out.clone(),
            self.record(site, opt_out.hostname(), Event::OptOut(opt_out.clone()), now),
        )
    }

    /// Records that a host's log entries are kept past the erasure deadline, or no longer are.
    pub fn hold(
        &self,
        site: &Site,
        hostname: &str,
        held: bool,
        note: Option<&str>,
        now: Timestamp,
    ) -> Record {
        self.record(
            site,
            hostname,
            Event::Hold { held, note: note.map(Into::into), since: None },
            now,
        )
    }

    /// Records a hold that was set earlier, in a chain that lacks it.
    #[must_use = "the record belongs in the site's chain"]
    pub fn repeat_hold(
        &self,
        site: &Site,
        hold: &Hold,
        note: Option<&str>,
        now: Timestamp,
    ) -> Record {
        let since = Some(hold.since).filter(|since| Timestamp::MIN < *since && *since < now);
        self.record(
            site,
            &hold.hostname,
            Event::Hold { held: true, note: note.map(Into::into), since },
            now,
        )
    }

    /// Records that the host's stored pages are gone from every file.
    pub fn content_erased(
        &self,
        site: &Site,
        opt_out: &OptOut,
        pages: u64,
        now: Timestamp,
    ) -> Record {
        self.record(
            site,
            opt_out.hostname(),
            Event::ContentErased { pages, awaits_rewrite: false },
            now,
        )
    }

    /// Records how far the erasure of content has come, each time that it gets
    /// [further](Erasure::done).
    #[must_use = "the record belongs in the site's chain"]
    pub fn content_progress(&self, site: &Site, erasure: &Erasure, now: Timestamp) -> Record {
        let event = Event::ContentErased {
            pages: erasure.pages(),
            awaits_rewrite: erasure.awaits_rewrite(),
        };
        self.record(site, erasure.opt_out().hostname(), event, now)
    }

    /// Forgets what the site's state holds of the host, and records that these entries of its chain
    /// lose their payload.
    ///
    /// `entries` are the numbers, ascending, of all entries that [`Record::erased_with`] gives to
    /// this opt-out. Commit the two records together with the erasure: the second is the state from
    /// which a replay goes on.
    pub fn erase_log(
        &self,
        site: &mut Site,
        opt_out: &OptOut,
        entries: &[u64],
        now: Timestamp,
    ) -> [Record; 2] {
        site.forget(|hostname| opt_out.covers(hostname));
        site.leases.retain(|lease| !opt_out.covers(&lease.hostname));
        let runs = entries
            .chunk_by(|a, b| a.saturating_add(1) == *b)
            .map(|run| (run[0], run[run.len() - 1]))
            .collect();
        [
            self.record(site, opt_out.hostname(), Event::LogErased { entries: runs }, now),
            self.snapshot(site, now),
        ]
    }
}
