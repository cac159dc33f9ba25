//! The public face of a state.

use std::ffi::OsStr;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use knigge_policy::erasure::{Bar, Case, Order, Receipt};
use knigge_policy::find::{Hit, Query};
use knigge_policy::log::PublicKey;
use knigge_policy::signature::Directory;
use knigge_policy::{Code, Engine, Profile, Timestamp, Url, host};

use crate::commit::{OnDoubt, Options, Preview, State};
use crate::control::{self, Corrected, Why};
use crate::erasure::{self, Purged};
use crate::error::{Error, Result};
use crate::evidence::{self, StampRequest};
use crate::export::{self, Backlog, Filter, Status};
use crate::frontier::Frontier;
use crate::permit::Permit;
use crate::recover::{self, RecoverOptions, Recovered};
use crate::shared::Shared;
use crate::store::meta::{self, Key};
use crate::store::{Mode, tallies, tasks};
use crate::verdict::{self, Verdict};
use crate::{upgrade, upkeep};

/// A crawl's pace, budgets, log and pages, in a folder or in PostgreSQL.
///
/// Clones share one connection. Any number of threads, tasks and processes may use one state, and
/// together they keep to its profile. If one [changes](Options::change_profile) that, every later
/// permit of the others is under the new one.
/// One that is out ends under its own, and its page is then judged again. A dropped field or new
/// masking is on no feed, so apply it to your own store.
///
/// It remembers each URL that it was asked about or has found, with its depth, scope, redirects,
/// retries and validators. A new one is a seed with its host as the scope: for a wider one, use
/// `frontier()?.seed(..)`. The spellings of one address are one URL.
///
/// `ask`, `finish` and dropping a permit block for one commit, which rewrites the site and so slows
/// down with its hostnames. That can take 20 s while another process locks a state folder, and 5 s
/// while an erasure waits for an export. Use `spawn_blocking` where that is too long. The feature
/// `postgres` brings tokio, and works inside or outside your own runtime.
///
/// Dropping the last clone signs the end of the log. While no crawler runs, `purge` daily.
#[derive(Clone)]
pub struct Gate {
    shared: Arc<Shared>,
    /// For what can be told without the lock.
    engine: Engine,
    location: Arc<str>,
    case: Case,
}

impl std::fmt::Debug for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Gate({})", self.location)
    }
}

impl Gate {
    /// Opens or creates the state in a folder or, with the feature `postgres`, at a `postgres://`
    /// URL. That needs a [key file](Options::key_file), and so [`open_with`](Self::open_with).
    ///
    /// # Errors
    /// If the profile lacks an identity or differs from the state's, or a later release has written
    /// the state.
    pub fn open(location: impl AsRef<OsStr>, profile: Profile) -> Result<Self> {
        Self::open_with(location, &Options { profile: Some(profile), ..Options::default() })
    }

    /// As [`open`](Self::open). The state is created if `options` name a profile or an identity.
    ///
    /// One of an earlier release is brought to this one's format. Its upgrade is logged, and its
    /// pages are judged again, by the first call that writes or exports.
    ///
    /// # Errors
    /// If there is no such state, a later release has written it, its profile differs, or the given
    /// key is not its key.
    pub fn open_with(location: impl AsRef<OsStr>, options: &Options) -> Result<Self> {
        let mut state = State::open(location.as_ref(), options)?;
        if state.has_changed_profile {
            upgrade::catch_up(&mut state)?;
        }
        let (engine, location) = (state.engine.clone(), state.location.to_string().into());
        Ok(Self { shared: Arc::new(Shared::new(state)), engine, location, case: Case::default() })
    }

    /// The same gate, whose opt-outs, holds, erasures, restrictions, recrawls and searches are for a
    /// case. Their deadlines run from its receipt, and the log has them under its reference.
    #[must_use]
    pub fn for_case(&self, case: Case) -> Self {
        Self { case, ..self.clone() }
    }

    /// Says whether a URL may be requested now. A permit is committed before it is handed out.
    ///
    /// This sits out no wait, but like [`Permit::finish`] it waits for one commit to the store. To
    /// ask again during a wait writes nothing. The first call, and one an hour, also purges and
    /// signs a checkpoint.
    ///
    /// # Errors
    /// If the state cannot be written, the master key is wrong or missing, or the clock is in
    /// doubt. Nothing may be requested then.
    pub fn ask(&self, url: &Url) -> Result<Verdict> {
        verdict::ask(&self.shared, url)
    }

    /// The permit for a control file that is to be read again under `robots.recheck`, or for a
    /// redirect on the way to one. `None` if nothing is due. Call it at least once a minute, and
    /// again after each permit: finishing that is what takes newly refused pages out.
    ///
    /// # Errors
    /// As for [`ask`](Self::ask).
    pub fn recheck(&self) -> Result<Option<Permit>> {
        verdict::recheck(&self.shared)
    }

    /// The URLs that were asked about or [found](crate::Outcome::found) and are not done with, or
    /// whose revisit is due. They refill a queue that a restart has emptied.
    ///
    /// # Errors
    /// If the state cannot be read.
    pub fn pending(&self) -> Result<Vec<Url>> {
        let mut urls = Vec::new();
        self.beside()?.db.transaction(Mode::Read, |db| {
            let now = db.now()?;
            tasks::each_pending(db, now, |task| {
                urls.extend((!task.kind().is_control()).then(|| task.url().clone()));
                Ok(())
            })
        })?;
        Ok(urls)
    }

    /// The profile that was in force when the gate was opened.
    pub fn profile(&self) -> &Profile {
        self.engine.profile()
    }

    /// What it would do to the stored pages to [change](Options::change_profile) to the profile
    /// that `options` name. `None` if that is the state's. No master key is needed.
    ///
    /// # Errors
    /// If the profile lacks an identity, the clock is in doubt, or the store cannot be read.
    pub fn preview(&self, options: &Options) -> Result<Option<Preview>> {
        Preview::of(&mut self.beside()?, options)
    }

    /// The folder, or the database without its user and password.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Says whether the client connects to private, loopback and link-local addresses too. Each
    /// decision records it, and URLs that were refused for such an address come up again.
    ///
    /// Otherwise the gate refuses a URL that names such an address, but only the client
    /// sees what a hostname resolves to: see [`is_private`](host::is_private).
    ///
    /// # Errors
    /// If the master key is wrong or missing, the clock is in doubt, or the state cannot be
    /// written.
    pub fn dangerous_allow_private(&self, allows: bool) -> Result<()> {
        let state = &mut *self.shared.state();
        state.allow_private(false)?;
        if !allows {
            return Ok(());
        }
        upkeep::prepare(state)?;
        state.allow_private(true)?;
        let reason = Code::PrivateAddress;
        let sites = state.db.transaction(Mode::Read, |db| {
            let has_none = tallies::read(db)?.urls().all(|(_, code, _)| code != Some(reason));
            if has_none { Ok(Vec::new()) } else { tasks::sites_with(db, reason) }
        })?;
        state.on_sites(sites, |tx, site| tx.reconsider(site, Some(reason)))
    }

    /// How clients of this state reach the network, as one last [noted](Self::set_route) it.
    /// `knigge crawl` keeps its proxy there. The gate itself does not act on it.
    ///
    /// # Errors
    /// If the store cannot be read.
    #[doc(hidden)]
    pub fn route(&self) -> Result<Option<String>> {
        self.shared.state().db.transaction(Mode::Read, |db| meta::get(db, Key::Route))
    }

    /// Notes the [route](Self::route). It is not encrypted, so leave out any login.
    ///
    /// # Errors
    /// If the state cannot be written, or the clock is in doubt.
    #[doc(hidden)]
    pub fn set_route(&self, route: &str) -> Result<()> {
        self.shared.state().write(Mode::Write, |tx| meta::set(tx.db, Key::Route, route))
    }

    /// The gate's own queue, for a crawler that has none. It resumes any earlier crawl.
    ///
    /// # Errors
    /// If the master key is wrong or missing, or the clock is in doubt.
    pub fn frontier(&self) -> Result<Frontier> {
        Frontier::new(self.shared.clone())
    }

    /// Blocks a host for good, drops its queue, erases its pages and its key, and puts its URLs on
    /// the removals feed. A crawl in another process heeds this from the commit on. A repeated
    /// opt-out keeps its first deadlines.
    ///
    /// The host may be typed as [`host::parse_hostname`] reads it. No master key is needed, and a
    /// wrong clock is no obstacle: the opt-out is then dated at the state's last step, so that
    /// its deadlines are early rather than late.
    ///
    /// # Errors
    /// If `host` is no hostname, or the state cannot be written. If the message says that it is
    /// blocked all the same, a purge finishes the erasure.
    pub fn opt_out(&self, host: &str, subdomains: bool) -> Result<Receipt> {
        let receipt = self.opt_out_all(&[host], subdomains)?.next();
        receipt.unwrap_or_else(|| Err(Error::damaged("an opt-out is missing")))
    }

    /// As [`opt_out`](Self::opt_out), with one erasure for all. The results are in the order of the
    /// hosts, and one that fails does not stop the rest.
    ///
    /// # Errors
    /// If the hosts' rows cannot all be deleted. They are blocked all the same.
    pub fn opt_out_all<H: AsRef<str>>(
        &self,
        hosts: &[H],
        subdomains: bool,
    ) -> Result<impl Iterator<Item = Result<Receipt>> + use<H>> {
        let hosts = Vec::from_iter(hosts.iter().map(AsRef::as_ref));
        let state = &mut *self.shared.state();
        upgrade::take_over(state, OnDoubt::UseLastStep)?;
        erasure::opt_out(state, &hosts, subdomains, &self.case).map(Vec::into_iter)
    }

    /// Takes back the opt-outs of a host, which were a mistake, and returns their receipts. With
    /// `subdomains`, only the one that includes those. The opt-outs of hosts under it stay.
    ///
    /// The host is crawled again once it is asked about, but no sooner than its waits and budgets
    /// allow. What was erased stays erased, and log entries that are left are kept.
    ///
    /// # Errors
    /// If the host has no such opt-out, a wider one covers it, or the clock is in doubt.
    pub fn revoke_opt_out(&self, host: &str, subdomains: bool) -> Result<Vec<Receipt>> {
        let hostname = host::parse_hostname(host)?;
        let state = &mut *self.shared.state();
        upgrade::take_over(state, OnDoubt::Stop)?;
        erasure::revoke(state, &hostname, subdomains, &self.case)
    }

    /// Whether an opt-out blocks a host, known or not.
    ///
    /// # Errors
    /// If `host` is no hostname, or the store cannot be read.
    pub fn is_opted_out(&self, host: &str) -> Result<bool> {
        erasure::is_opted_out(&mut self.shared.state(), &host::parse_hostname(host)?)
    }

    /// The hosts that are still crawled although their owner may have meant them by an opt-out of
    /// `host`: those under it, or under it without its `www.`.
    ///
    /// # Errors
    /// If `host` is no hostname, or the store cannot be read.
    #[doc(hidden)]
    pub fn related_hosts(&self, host: &str) -> Result<Vec<String>> {
        erasure::related_hosts(&mut self.shared.state(), host)
    }

    /// Keeps a host's log entries past the erasure deadline of its opt-out, or with `held` false
    /// ends that. It also keeps them past `erasure.log` and the erasure of single pages. Each
    /// [case](Self::for_case) ends its own. The hold may come first. Returns the opt-out that it bears on. `note` stays in
    /// the log for good.
    ///
    /// # Errors
    /// If the entries are erased already, there is no hold to end, or the clock is in doubt.
    pub fn hold(&self, host: &str, held: bool, note: Option<&str>) -> Result<Option<Receipt>> {
        let hostname = host::parse_hostname(host)?;
        let state = &mut *self.shared.state();
        upgrade::take_over(state, OnDoubt::Stop)?;
        erasure::hold(state, &hostname, held, note, &self.case)
    }

    /// Erases these pages, or with `is_prefix` all whose address starts so, with their copies and
    /// their log entries. They go on the removals feed, and are never requested again. The rest of
    /// each site goes on. A [hold](Self::hold) on the host keeps the log entries.
    ///
    /// Returns an order for each URL. A repeated one keeps its first deadline.
    ///
    /// The target of a redirect must be named itself. A copy that is found later is not covered,
    /// nor are other pages' links and quotations. A later refusal is logged under `/(erased)`.
    ///
    /// # Errors
    /// If a URL is invalid or a control file, the clock is in doubt, or the state cannot be
    /// written. Nothing is erased then, unless the message says so.
    pub fn erase(&self, urls: &[Url], is_prefix: bool) -> Result<Vec<Order>> {
        erasure::enter(&mut self.caught_up()?, Bar::Erase, urls, is_prefix, &self.case)
    }

    /// Keeps such pages as they are, but requests and exports them no more. They go on the removals
    /// feed until that is [lifted](Self::lift). An opt-out, an erasure or their expiry still
    /// deletes them, and their log entries stay in the log's export.
    ///
    /// # Errors
    /// As for [`erase`](Self::erase).
    pub fn restrict(&self, urls: &[Url], is_prefix: bool) -> Result<Vec<Order>> {
        erasure::enter(&mut self.caught_up()?, Bar::Restrict, urls, is_prefix, &self.case)
    }

    /// Ends the restrictions that were entered just so. Another case's stays.
    ///
    /// # Errors
    /// If one of them has none, or those of several cases of which none is named.
    pub fn lift(&self, urls: &[Url], is_prefix: bool) -> Result<Vec<Order>> {
        erasure::lift(&mut self.caught_up()?, urls, is_prefix, &self.case)
    }

    /// Those of these URLs that a [restriction](Self::restrict) covers.
    ///
    /// # Errors
    /// If the store cannot be read.
    #[doc(hidden)]
    pub fn restricted(&self, urls: &[Url]) -> Result<Vec<Url>> {
        erasure::restricted(&mut self.beside()?, urls)
    }

    /// Erases the log entries of opt-outs that near their deadline, deletes pages and entries that
    /// have expired, and rewrites the store if it has room and any opt-out has left bytes in it. A crawl
    /// does this at its start, every hour and at its end, but rewrites only when a deadline nears.
    ///
    /// # Errors
    /// If the store cannot be written, the clock is in doubt, or pages have expired and the master
    /// key is missing.
    pub fn purge(&self) -> Result<Purged> {
        let state = &mut *self.shared.state();
        state.check_clock()?;
        upgrade::catch_up_if_possible(state)?;
        erasure::purge_and_rewrite(state, Timestamp::MAX)
    }

    /// The status of everything, or of one host and those under it. No master key is needed.
    ///
    /// # Errors
    /// If `host` is no hostname, or the store cannot be read.
    pub fn status(&self, host: Option<&str>) -> Result<Status> {
        export::status(&mut self.beside()?, host)
    }

    /// Figures for monitoring. This reads each site with a resting host, so ask seldom. Requests go on meanwhile.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn backlog(&self) -> Result<Backlog> {
        export::backlog(&mut self.beside()?)
    }

    /// Explains an address: what is stored of it, the deciding rule, its last answer, and what
    /// happens next. Nothing is changed or logged, and no master key is needed.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn why(&self, url: &Url) -> Result<Why> {
        control::why(&mut self.beside()?, url)
    }

    /// Starts no request to a hostname, known or not, for this long or until it is
    /// [resumed](Self::resume). A crawl in another process heeds this from the commit on. It
    /// replaces an earlier pause, and is logged. No master key is needed. `ask` gives a paused
    /// host waits of ten minutes, since nobody tells the caller of a resume.
    ///
    /// # Errors
    /// If `host` is no hostname, `length` is zero, the clock is in doubt, or the state cannot be
    /// written.
    pub fn pause(&self, host: &str, length: Option<Duration>) -> Result<Corrected> {
        control::pause(&mut self.shared.state(), host, length)
    }

    /// Ends a [pause](Self::pause), if there is one, and no other wait.
    ///
    /// # Errors
    /// If `host` is no hostname, the clock is in doubt, or the state cannot be written.
    pub fn resume(&self, host: &str) -> Result<Corrected> {
        control::resume(&mut self.shared.state(), host)
    }

    /// Makes a page or sitemap due, at the front of its queue, and has it fetched in full. An
    /// unknown one is queued as a seed. Every wait and budget of its site still binds it. This is
    /// logged, and returns what [`why`](Self::why) says afterwards.
    ///
    /// `pending` then lists it. The target of a redirect needs a recrawl of its own, and a URL that
    /// is never requested again stays so.
    ///
    /// # Errors
    /// If the URL is invalid or a control file, its host has opted out, the clock is in doubt, or
    /// the state cannot be written. If an upgrade or a new profile is pending, and the master key
    /// is missing.
    pub fn recrawl(&self, url: &Url) -> Result<Why> {
        control::recrawl(&mut self.caught_up()?, url, &self.case)
    }

    /// As [`recrawl`](Self::recrawl) for all that is known of a hostname, each in its turn.
    ///
    /// # Errors
    /// As for one URL, and if the state has no URL of the host.
    pub fn recrawl_host(&self, host: &str) -> Result<Corrected> {
        control::recrawl_host(&mut self.caught_up()?, host, &self.case)
    }

    /// The key that verifies this state's log. Publish it, or give it to the auditor.
    ///
    /// # Errors
    /// If the state has no master key yet and none can be created.
    pub fn public_key(&self) -> Result<PublicKey> {
        self.shared.state().public_key()
    }

    /// The keys that sign requests under a profile, as the directory to publish. That may be the
    /// state's [own](Self::profile), or one that is yet to replace it.
    ///
    /// # Errors
    /// If the profile has no `identity.signature_agent`, or the master key is wrong or missing.
    pub fn directory(&self, profile: &Profile) -> Result<Directory> {
        let (state, identity) = (&mut *self.shared.state(), profile.identity());
        let key = |name: &String| Ok(state.unlock()?.1.request_key(name));
        let keys = identity.signature_keys().iter().map(key).collect::<Result<_>>()?;
        Ok(Directory::new(identity, keys)?)
    }

    /// Writes a JSON line for each stored page, site by site in the order of fetching. Returns how
    /// many.
    ///
    /// A page that was confirmed or put under new refusals since `filter.since` counts, whenever it
    /// was fetched.
    ///
    /// # Errors
    /// If the master key is wrong or missing, or `out` fails.
    pub fn export_pages(&self, filter: &Filter, out: impl Write) -> Result<u64> {
        export::pages(&mut self.beside()?, filter, out)
    }

    /// Searches the stored pages, one at a time. `visit` gets each that matches, with its line as
    /// [`export_pages`](Self::export_pages) writes it. A restricted page is found too, and its
    /// line has `"restricted": true`. For a [case](Self::for_case) the log notes how many matched.
    ///
    /// # Errors
    /// If the master key is wrong or missing, or `visit` fails.
    pub fn find(
        &self,
        query: &Query,
        filter: &Filter,
        visit: impl FnMut(&str, Hit) -> std::io::Result<()>,
    ) -> Result<export::Searched> {
        export::find(&mut self.beside()?, (query, filter), &self.case, visit)
    }

    /// Writes a JSON line for each URL of which a search index must drop all or part, oldest first.
    /// Returns how many.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn export_removals(&self, filter: &Filter, out: impl Write) -> Result<u64> {
        export::removals(&mut self.beside()?, filter, out)
    }

    /// Signs a checkpoint and writes the log as one self-contained file. Returns the number of
    /// entries.
    ///
    /// A chain verifies only whole. So a host selects the chains that hold it, and a period those
    /// with an entry in it. The chain that concerns all sites comes with any other.
    ///
    /// # Errors
    /// If the master key is wrong or missing, the clock is in doubt, the log no longer matches its
    /// last checkpoint, or `out` fails.
    pub fn export_log(&self, filter: &Filter, out: impl Write) -> Result<u64> {
        export::log(&mut self.beside()?, filter, out)
    }

    /// Signs a checkpoint for an outside authority to timestamp (RFC 3161). Requests go on while
    /// your client waits for that.
    ///
    /// ```no_run
    /// # fn post(_: &str, _: &str, _: Vec<u8>) -> std::io::Result<Vec<u8>> { Ok(Vec::new()) }
    /// # let gate = knigge_gate::Gate::open_with("knigge-state", &Default::default())?;
    /// let request = gate.stamp()?;
    /// let reply = post("https://tsa.example/", "application/timestamp-query", request.body())?;
    /// println!("stamped at {}", request.finish(&reply)?.time);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the master key is wrong or missing, the clock is in doubt, or the log no longer matches
    /// its last checkpoint.
    pub fn stamp(&self) -> Result<StampRequest> {
        StampRequest::new(self.beside()?)
    }

    /// How long it is until the last [stamp](Self::stamp) by any process is as old as `interval`.
    /// Zero if it is, or there is none.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn until_stamp(&self, interval: Duration) -> Result<Duration> {
        evidence::until_stamp(&mut self.shared.state(), interval)
    }

    /// Writes the stored pages as WARC 1.1, each record a gzip member of its own. Returns the
    /// number of pages.
    ///
    /// # Errors
    /// If the master key is wrong or missing, or `out` fails.
    pub fn export_warc(&self, filter: &Filter, out: impl Write) -> Result<u64> {
        export::warc(&mut self.beside()?, filter, out)
    }

    /// Reapplies the opt-outs, holds, erasures, rests and spent budgets of a later export, with
    /// their dates, and confirms or corrects the clock. Both are logged.
    ///
    /// A chain that has not been written since the restore gets its missing entries back. So do
    /// this before any other command, and the log goes on as if nothing had happened.
    ///
    /// Any other chain logs how many entries it has lost, and only the export has them. Pages that
    /// were fetched after the backup come back at their revisit.
    ///
    /// # Errors
    /// If the export is damaged or a selection, is another state's or a later release's, or the
    /// master key is missing. If the clock is in doubt and not vouched for. Nothing is changed
    /// then.
    pub fn recover(&self, options: RecoverOptions<'_>) -> Result<Recovered> {
        recover::run(&mut self.beside()?, options)
    }

    /// After an upgrade, a row may have yet to move to where it is looked for.
    fn caught_up(&self) -> Result<State> {
        let mut state = self.beside()?;
        state.check_clock()?;
        upgrade::catch_up(&mut state).map(|_| state)
    }

    /// A connection of its own, for work that is long or calls the caller's code. Requests go on.
    fn beside(&self) -> Result<State> {
        self.shared.state().reconnect()
    }
}
