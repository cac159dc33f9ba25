//! The engine: it puts the other folders together into steps, and records each one.

mod decide;
mod effects;
mod inspect;
mod outcome;
mod outlook;
mod recheck;
mod rests;
mod retention;
mod rights;
mod settle;
mod setup;
mod shares;
mod ticket;
mod view;
mod watch;

use std::sync::Arc;

use url::Url;

use self::setup::Setup;
use crate::base::clock::Marks;
use crate::base::{Digest, Error, Head, Revision, Timestamp, host};
use crate::erasure::{Erasure, Hold, OptOut, Revocation};
use crate::log::{Event, Record, Recovery, Ruling};
use crate::page::drop_tracking;
use crate::profile::{Profile, Store};
use crate::reason::{Code, Reason};
use crate::request::signature::{Key, Signer};
use crate::request::{Kind, control_address, is_control_address};
use crate::response::{Fetched, Response};
use crate::schedule::Schedule;
use crate::site::{
    Carry, ControlUpdate, Correction, Rest, RobotsCheck, Site, Wait, ask_again, standing,
};
use crate::storage::Removal;
use crate::task::{Scope, Task};

pub use decide::{Decision, Verdict};
pub use effects::Effects;
pub use inspect::Inspection;
pub use outcome::Outcome;
pub use outlook::{Kept, Next, Outlook};
pub use retention::Expired;
pub use ticket::{Answer, Ticket};
pub use view::View;
pub use watch::{Outage, OutageWatch};

/// Enforces one profile. It holds no state of its own, and is cheap to clone and share between
/// threads.
///
/// ```text
///              Deny            Delay: ask again later
///                ^              ^
///  Task --> Engine::decide -----+--> FetchFirst: ask about the control file, then again
///   ^            |
///   |            v  Allow                        (commit the records before the socket opens)
///   |          Ticket --GET--> body_limit(head) --> Ticket::finish
///   |                                                   |
///   |                                                   v
///   +---- found tasks <-- Outcome <-- Engine::settle <-- Answer
///                            |
///                            v  Put, Amend or Remove the page
/// ```
///
/// The caller owns the queue, the client, the clock and one [`Site`] for each registrable domain.
/// `knigge-gate` does all the bookkeeping below. Only it pauses hosts, erases single pages, expires
/// the log, corrects a clock and keeps `robots.recheck`.
///
/// # After each step
///
/// | From `decide`, `settle` or `review` | What you do |
/// |---|---|
/// | `effects().records()` | Append them to the site's chain, and commit them with the site |
/// | `effects().found()` | Queue each new `key()`, and `merge` any other into the queued task |
/// | `effects().rules_changed()` | `review` each stored page of the hostname |
/// | `outcome.task()` | Keep it in place of the old one, and ask again when it is `due()` |
/// | `outcome.change()` | Store, amend or remove the page. It holds only what may be kept |
/// | `outcome.removal()` | Tell your search index |
///
/// - A found task may be another site's. Drop a control file's task once it is settled or denied.
/// - `review` a stored page when its task `expires()`, too.
/// - Give your own parser the `view`, and not the response.
/// - For visits that grow with a site, call `set_known_pages` on a task before you ask.
/// - If you hold back whole lanes, ask first about each task for which `site.continues_visit`.
/// - Refuse private addresses as you connect: check with `host::is_private`, and answer with
///   `Response::private_address()`.
/// - `settle` excuses a `Response::outage`. An `unreached` one needs `settle_watched`.
///
/// # Restarts, threads and clocks
///
/// `Site`, `Task` and `Page` have `save` and `load`. A saved site names its control files by
/// digest, so keep what `record.file()` returns. Save the site before the socket opens: a ticket
/// that is never settled then lapses, and the gap runs from its deadline.
///
/// A step changes one site, so lock or shard by site. `ticket.finish` parses, and needs no lock.
///
/// A site permits nothing while the clock is behind its last step. So a clock that jumps forward
/// shortens waits, and once it is set back it stops the site until that time comes again.
///
/// # After an upgrade
///
/// Keep `Revision::current()` with your state. If it has changed:
///
/// 1. For each of a site's `successors`, call `carry_over` with `Timestamp::MIN` and `hand_off`,
///    and move those hosts' tasks there.
/// 2. Take each task's `key()` anew. Where two share one, `drop_duplicate` gives the notice for the
///    one that goes.
/// 3. `block` each site that an opt-out has missed, and `review` each stored page.
///
/// # After an opt-out
///
/// 1. Call `opt_out`, and keep the `OptOut`. It goes by hostname, so `block` each other site that
///    has or gets a host that it `covers`.
/// 2. Drop those hosts' tasks and pages, give the index its `removal()`, and call `content_erased`.
/// 3. Between its `purge_from()` and its `erase_by()`, call `erase_log`, unless you have recorded a
///    `hold`.
///
/// To take it back, call `receive_revocation`, and `revoke` in each of those sites. Each record
/// goes into the chain of its site.
#[derive(Debug, Clone)]
pub struct Engine {
    setup: Arc<Setup>,
    signer: Signer,
    allows_private: bool,
    assumes_absent: bool,
}

impl Engine {
    /// An engine for a profile with an identity.
    ///
    /// # Errors
    /// If the profile lacks the product token or the URL of the bot's page, or its
    /// [file of exclusions](Profile::exclude_file) was not read.
    pub fn new(profile: Profile) -> Result<Self, Error> {
        let user_agent = profile.identity().user_agent();
        Self::with_user_agent(profile, user_agent)
    }

    /// An engine for a person who [inspects](Self::inspect) a few URLs. It needs the token alone:
    /// without a URL, its User-Agent says that this is a one-off check.
    ///
    /// # Errors
    /// If the profile lacks the product token.
    pub fn for_inspection(profile: Profile) -> Result<Self, Error> {
        let identity = profile.identity();
        let one_off = |token: &str| {
            identity.fill("{token}/{version} (one-off check of crawl rules)", token, "")
        };
        let user_agent = identity.user_agent().or_else(|| identity.token().map(one_off));
        Self::with_user_agent(profile, user_agent)
    }

    fn with_user_agent(profile: Profile, user_agent: Option<String>) -> Result<Self, Error> {
        let setup = Arc::new(Setup::new(profile, user_agent)?);
        Ok(Self { setup, signer: Signer::Absent, allows_private: false, assumes_absent: false })
    }

    /// Gives it the key that [signs](crate::signature) each request under
    /// `identity.signature_agent`. Without one, such a profile [permits nothing](Code::NoSigningKey).
    #[must_use]
    pub fn signing_with(self, key: Key) -> Self {
        Self { signer: Signer::Key(key), ..self }
    }

    /// The same as it was when it made this decision. Only a permission names the key, so any
    /// other decision is taken to have had one, unless it was refused for the lack of it.
    pub(crate) fn as_in(&self, record: &Record) -> Self {
        let allows_private = matches!(record.event(), Event::Decision { allows_private: true, .. });
        let is_allowed =
            matches!(record.event(), Event::Decision { verdict: Ruling::Allow { .. }, .. });
        let was_refused = record.reasons().iter().any(|it| it.code() == Code::NoSigningKey);
        let signer = match record.key_id() {
            None if is_allowed || was_refused => Signer::Absent,
            id => Signer::Named(id.unwrap_or_default().into()),
        };
        Self { signer, allows_private, ..self.clone() }
    }

    /// Says that the client connects to private addresses too, so that its earlier
    /// [refusals](Ticket::refused_private) no longer stand. Each decision records it.
    #[must_use]
    pub fn dangerous_allow_private(self) -> Self {
        Self { allows_private: true, ..self }
    }

    /// Lets [`inspect`](Self::inspect) take a control file that is not at hand for one that the
    /// site does not have, and [say so](Inspection::assumed_absent). No decision is affected.
    #[must_use]
    pub fn dangerous_assume_absent(self) -> Self {
        Self { assumes_absent: true, ..self }
    }

    /// Whether the client must not connect for this ticket, since its URL
    /// [names](host::names_private) a private address. A site can point its robots.txt at one that
    /// the caller never sees coming.
    #[doc(hidden)]
    pub fn bars(&self, ticket: &Ticket) -> bool {
        !self.allows_private && host::names_private(ticket.url())
    }

    /// The profile in force.
    pub fn profile(&self) -> &Profile {
        &self.setup.profile
    }

    /// The text of each profile that records may [name](Record::profile). An exported log needs
    /// them.
    ///
    /// There is one for each site in `scope.exclude`. With a long list, keep only those whose
    /// digest a record names.
    pub fn logged_profiles(&self) -> impl Iterator<Item = &str> {
        self.setup.shared_profiles().chain(self.setup.own_profiles())
    }

    /// The [logged profiles](Self::logged_profiles) of the sites that have none of their
    /// [own](Self::own_profile).
    #[doc(hidden)]
    pub fn shared_profiles(&self) -> impl Iterator<Item = &str> {
        self.setup.shared_profiles()
    }

    /// The [logged profile](Self::logged_profiles) of a site that `scope.exclude` has entries for.
    #[doc(hidden)]
    pub fn own_profile(&self, site: &Site) -> Option<String> {
        self.setup.own_profile(site)
    }

    /// How many of the site's hosts rest at `now`, as after a 429, a challenge or failures.
    #[doc(hidden)]
    pub fn resting_hosts(&self, site: &Site, now: Timestamp) -> usize {
        rests::count(site, self.profile(), now)
    }

    /// As [`Task::seed`], without the parameters that the profile drops.
    pub fn seed(&self, mut url: Url, scope: Scope) -> Task {
        let conduct = self.profile().conduct(host::hostname(&url));
        drop_tracking(&mut url, conduct);
        Task::seed(url, scope)
    }

    /// Says whether `task` may be requested at `now`. An allowed request holds a lease on its host
    /// until it is [settled](Self::settle) or its deadline has passed.
    pub fn decide(&self, site: &mut Site, task: &Task, now: Timestamp) -> Decision {
        decide::decide(&self.setup, &self.signer, site, task, self.check(task.hostname(), now))
    }

    /// The delay that [`decide`](Self::decide) would give, with its reasons, if that is all it
    /// would do. Nothing is recorded or changed, so a caller may ask as often as it likes.
    #[doc(hidden)]
    pub fn peek(
        &self,
        site: &mut Site,
        task: &Task,
        now: Timestamp,
    ) -> Option<(Wait, Vec<Reason>)> {
        decide::peek(&self.setup, site, task, self.check(task.hostname(), now))
    }

    /// What is stored of a task, what the known rules say of it, and when it is next requested. It
    /// is [decided](Self::decide) on a copy of the site, from wait to wait. `due` is when the queue
    /// has it come up, or [`Timestamp::MAX`] if it has no place there.
    #[doc(hidden)]
    pub fn outlook(&self, site: &Site, task: &Task, due: Timestamp, now: Timestamp) -> Outlook {
        outlook::outlook(&self.setup, site, task, due, self.check(task.hostname(), now))
    }

    /// What holds back every page of a hostname, with the longest wait first.
    #[doc(hidden)]
    pub fn waits(&self, site: &Site, hostname: &str, now: Timestamp) -> Vec<Reason> {
        if site.is_blocked(hostname) {
            return vec![Reason::new(Code::OptedOut)];
        }
        let conduct = self.profile().conduct(hostname);
        outlook::telling(standing::waits(site, hostname, conduct, now), now)
    }

    /// Takes in the operator's correction. For a recrawl, the caller also [brings
    /// forward](Task::recrawl) the tasks. No correction ends a wait other than the operator's own.
    ///
    /// Returns the record, and the [wait](Outcome::wait) that holds back the hostname afterwards.
    ///
    /// # Errors
    /// If the hostname is not of this site, or a URL is not of this hostname or is a control file.
    #[doc(hidden)]
    pub fn correct(
        &self,
        site: &mut Site,
        hostname: &str,
        correction: Correction,
        now: Timestamp,
    ) -> Result<(Record, Option<Reason>), Error> {
        // Within, since another suffix list may have given it to this site when it was logged.
        if !host::is_within(hostname, site.name()) {
            let name = site.name();
            return Err(Error::new(format!("{hostname:?} does not belong to the site {name:?}")));
        }
        if correction.url().is_some_and(|url| host::hostname(url) != hostname) {
            return Err(Error::new(format!("the URL to recrawl is not on {hostname:?}")));
        }
        if correction.url().is_some_and(is_control_address) {
            return Err(Error::new(
                "a control file is read again once our copy is too old, and no sooner",
            ));
        }
        site.pauses.apply(hostname, &correction, now);
        let wait = site.waits(hostname, self.profile().conduct(hostname), now).into_iter().next();
        let record = self.setup.record(site, hostname, Event::Corrected(correction), now);
        Ok((record, wait.map(|(_, wait)| wait)))
    }

    /// When a caller that hears of no other request should ask again about a task that was delayed
    /// for these reasons. A request under way mostly ends long before its deadline.
    #[doc(hidden)]
    pub fn ask_again(&self, task: &Task, reasons: &[Reason], now: Timestamp) -> Timestamp {
        ask_again(reasons, self.profile().conduct(task.hostname()), now)
    }

    /// Ends a request at `now`, and says what may be stored and followed.
    ///
    /// An answer whose lease was recorded as lost releases no newer lease and stores nothing, but
    /// its 429 still counts. So it is safe to settle an answer again when it is unknown whether the
    /// first commit went through.
    pub fn settle(&self, site: &mut Site, answer: &Answer, now: Timestamp) -> Outcome {
        let check = self.check(answer.task.hostname(), now.max(site.clock));
        settle::settle(&self.setup, site, answer, &[], None, check)
    }

    /// The response behind a settled answer, cut down to what its outcome allows. `None` if there
    /// is nothing to show: for a control file, a failure, a challenge, or a body that was not read.
    pub fn view(&self, response: &Response, answer: &Answer, outcome: &Outcome) -> Option<View> {
        View::new(&self.setup, answer, outcome, response)
    }

    /// As [`settle`](Self::settle), with a watch that tells an outage of our own from a site's.
    /// It must see every answer.
    ///
    /// `alike` are the tasks of the site's other stored pages that may be copies of this one, and
    /// may be empty. If one stands for the page under `store.one_copy`, that is not stored.
    pub fn settle_watched(
        &self,
        site: &mut Site,
        answer: &Answer,
        alike: &[Task],
        watch: &mut OutageWatch,
        now: Timestamp,
    ) -> Outcome {
        let check = self.check(answer.task.hostname(), now.max(site.clock));
        settle::settle(&self.setup, site, answer, alike, Some(watch), check)
    }

    /// Removes the stored page of `task` if that of `original`, which has just been stored, makes
    /// it a copy. Returns `None` if it does not.
    #[must_use = "the outcome says what to erase, and holds the record of it"]
    #[doc(hidden)]
    pub fn supersede(
        &self,
        site: &mut Site,
        task: &Task,
        original: &Task,
        now: Timestamp,
    ) -> Option<Outcome> {
        original.supersedes(task).then(|| self.drop_copy(site, task, now))?
    }

    pub(crate) fn drop_copy(
        &self,
        site: &mut Site,
        task: &Task,
        now: Timestamp,
    ) -> Option<Outcome> {
        settle::drop_copy(&self.setup, site, task, self.check(task.hostname(), now))
    }

    /// The control file to [decide](Self::decide) about now under `robots.recheck`, before any
    /// queue of the schedule. `has_pages` says whether a queue holds a task with a stored page.
    ///
    /// # Errors
    /// Those of `has_pages`.
    #[doc(hidden)]
    pub fn recheck<E>(
        &self,
        site: &mut Site,
        schedule: &mut Schedule,
        now: Timestamp,
        has_pages: impl FnMut(u64) -> Result<bool, E>,
    ) -> Result<Option<Task>, E> {
        recheck::next(&self.setup, site, schedule, now, has_pages, |host| self.check(host, now))
    }

    /// Judges a stored page again without a request: under the site's present control files and
    /// this profile, and for its age.
    ///
    /// Call it for each stored page of a hostname whose [rules
    /// changed](crate::Effects::rules_changed), and for a task that [expires](Task::expires).
    /// Returns `None` if nothing changes.
    #[must_use = "the outcome says what to erase, and holds the record of it"]
    pub fn review(&self, site: &mut Site, task: &Task, now: Timestamp) -> Option<Outcome> {
        settle::review(&self.setup, site, task, self.check(task.hostname(), now))
    }

    /// Explains a URL from the site's copies of its control files and, if given, the head and body
    /// of its response.
    ///
    /// ```
    /// use knigge_policy::{Engine, Kind, Profile, Site};
    ///
    /// let engine = Engine::for_inspection(Profile::preset("rfc9309")?.with_token("ExampleBot")?)?;
    /// let (url, now) = ("https://example.com/drafts/1".parse()?, "2026-03-03T12:00:00Z".parse()?);
    /// let mut site = Site::new("example.com");
    /// let robots = b"User-agent: *\nDisallow: /drafts/";
    /// engine.dangerous_supply(&mut site, &url, Kind::Robots, robots, now);
    ///
    /// let found = engine.inspect(&mut site, &url, None, now);
    /// assert_eq!((found.is_allowed(), found.reasons()[0].line()), (Some(false), Some(2)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn inspect(
        &self,
        site: &mut Site,
        url: &Url,
        response: Option<(&Head, &[u8])>,
        now: Timestamp,
    ) -> Inspection {
        let check = self.check(host::hostname(url), now);
        self.setup.parse_files(site, host::hostname(url), check);
        inspect::inspect(site, url, response, self.assumes_absent, check)
    }

    /// Makes `bytes` the site's copy of a control file for the origin of `url`, as if it had been
    /// fetched at `now`. A gzip or zstd file is decoded, and one with unreadable rules is
    /// unreachable.
    ///
    /// No record shows where it came from, so a log of later decisions on this site would not
    /// replay. It takes no status either, so a stored error page reads as a file without rules. For
    /// files that were stored with their status, use [`Offline`](crate::Offline).
    pub fn dangerous_supply(
        &self,
        site: &mut Site,
        url: &Url,
        kind: Kind,
        bytes: &[u8],
        now: Timestamp,
    ) {
        if kind.is_control() {
            let check = self.check(host::hostname(url), now);
            self.setup.parse_files(site, host::hostname(url), check);
            let file = Task::new(control_address(url, kind), kind);
            ControlUpdate::new(check).accept(site, &file, Fetched::supplied(kind, bytes, now));
        }
    }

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
    /// let profile = Profile::preset("search-index")?.with_token("ExampleBot")?;
    /// let profile = profile.with_url("https://example.org/bot")?;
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
    #[doc(hidden)]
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
        site.block(opt_out.hostname(), opt_out.subdomains());
        let opt_out = opt_out.within(self.setup.context(site).profile.conduct(opt_out.hostname()));
        (
            opt_out.clone(),
            self.setup.record(site, opt_out.hostname(), Event::OptOut(opt_out.clone()), now),
        )
    }

    /// The revocation of an opt-out that was a mistake. Nothing is [lifted](Self::revoke) yet.
    ///
    /// `sites` are those that it has blocked: the waits of a host that has left one of them bind in
    /// its new site too. `lost_waits` says that the first release has erased its log entries, which
    /// kept no trace of them. Its hosts then get the longest rest that the profile gives by itself.
    pub fn receive_revocation(
        &self,
        opt_out: &OptOut,
        sites: &[Site],
        lost_waits: bool,
        now: Timestamp,
    ) -> Revocation {
        let conduct = self.profile().conduct(opt_out.hostname());
        let longest = conduct.revisit().max(conduct.after_challenge());
        let left_behind = sites.iter().flat_map(|site| {
            let has_left = |name: &str| opt_out.covers(name) && host::site(name) != site.name();
            let rests = site.remnants.rests().iter();
            let erased = rests.filter(|rest| !rest.subdomains && has_left(&rest.hostname));
            let known = site.last_wait(has_left, self.profile(), now).map(|(_, until)| until);
            [known, erased.map(|rest| rest.until).max()]
        });
        let assumed = lost_waits.then(|| opt_out.received() + longest);
        Revocation::new(opt_out, left_behind.chain([assumed]).max().flatten(), now)
    }

    /// Lifts the block of a revoked opt-out in one site. Each site that it has blocked
    /// needs this, once the hosts' content is deleted. Every wait and every spent budget stays, and
    /// an answer to an earlier request is still refused.
    #[must_use = "the record belongs in the site's chain"]
    pub fn revoke(&self, site: &mut Site, revocation: &Revocation, now: Timestamp) -> Record {
        let (hostname, subdomains) = (revocation.hostname(), revocation.subdomains());
        site.unblock(hostname, subdomains, revocation.host_stays_blocked());
        if let Some(until) = revocation.not_before() {
            let since = revocation.revoked();
            site.remnants.add(Rest { hostname: hostname.into(), subdomains, since, until });
        }
        self.setup.record(site, hostname, Event::Revoked(revocation.clone()), now)
    }

    /// The task that a record shows never to be requested again. An opt-out has deleted it, so put
    /// it back when that is revoked.
    #[doc(hidden)]
    pub fn recall_refusal(&self, record: &Record) -> Option<Task> {
        self.recall(None, record).filter(|task| task.history.ended_by.is_some())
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
        self.setup.record(
            site,
            hostname,
            Event::Hold { held, note: note.map(Into::into), since: None },
            now,
        )
    }

    /// Records a hold that was set earlier, in a chain that lacks it.
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn repeat_hold(
        &self,
        site: &Site,
        hold: &Hold,
        note: Option<&str>,
        now: Timestamp,
    ) -> Record {
        let since = Some(hold.since).filter(|since| Timestamp::MIN < *since && *since < now);
        self.setup.record(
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
        self.setup.record(
            site,
            opt_out.hostname(),
            Event::ContentErased { pages, awaits_rewrite: false },
            now,
        )
    }

    /// Records how far the erasure of content has come, each time that it gets
    /// [further](Erasure::done).
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn content_progress(&self, site: &Site, erasure: &Erasure, now: Timestamp) -> Record {
        let event = Event::ContentErased {
            pages: erasure.pages(),
            awaits_rewrite: erasure.awaits_rewrite(),
        };
        self.setup.record(site, erasure.opt_out().hostname(), event, now)
    }

    /// Forgets what the site's state holds of the host, and records that these entries of its chain
    /// lose their payload. If a wait is still running, its end is kept.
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
        site.keep_waits(opt_out.hostname(), opt_out.subdomains(), self.profile(), now);
        site.forget(|hostname| opt_out.covers(hostname));
        site.leases.retain(|lease| !opt_out.covers(&lease.hostname));
        let event = Event::LogErased { entries: runs(entries) };
        [self.setup.record(site, opt_out.hostname(), event, now), self.setup.snapshot(site, now)]
    }

    /// Records that this engine's profile replaces an earlier one. It belongs in the chain
    /// [`PROFILE_CHAIN`](crate::log::PROFILE_CHAIN).
    pub fn profile_changed(&self, earlier: &Profile, now: Timestamp) -> Record {
        let digest = |profile: &Profile| Digest::of(profile.to_string().as_bytes());
        let event = Event::ProfileChanged { from: digest(earlier), to: digest(self.profile()) };
        self.setup.general_record(event, now)
    }

    /// Records that these rules replace earlier ones. It belongs in the chain
    /// [`PROFILE_CHAIN`](crate::log::PROFILE_CHAIN). Afterwards [carry over](Self::carry_over) each
    /// host that has [moved](Site::successors), and [review](Self::review) each stored page.
    #[doc(hidden)]
    pub fn upgraded(&self, earlier: Revision, now: Timestamp) -> Record {
        self.setup.general_record(Event::Upgraded { from: earlier }, now)
    }

    /// Takes over a site that earlier rules wrote, and records the state from which a replay under
    /// these goes on. A decision, an answer and a review do this by themselves.
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn adopt(&self, site: &mut Site, now: Timestamp) -> Option<Record> {
        self.setup.adopt(site, now)
    }

    /// The notice for a stored page that is dropped at an upgrade, since it is another spelling of
    /// an address and now has the same [key](Task::key). `None` if nothing of it is stored.
    pub fn drop_duplicate(&self, task: &Task, now: Timestamp) -> Option<Removal> {
        let conduct = self.profile().conduct(task.hostname());
        task.expires().map(|_| Removal::new(Store::None, Code::Duplicate, conduct, now))
    }

    /// Gives `to` the waits, spent budgets, blocks and control files that `from` has for its hosts.
    /// `from` is a site that they have [left](Site::successors), or a later state of the same site,
    /// of which all up to `since` is known.
    ///
    /// A domain's spent budget does not say which host spent it, so each new site inherits all.
    #[must_use = "the records belong in the chain of `to`"]
    pub fn carry_over(
        &self,
        from: &Site,
        to: &mut Site,
        since: Timestamp,
        now: Timestamp,
    ) -> Vec<Record> {
        // Of a blocked host no more than this is carried, and its opt-out may yet be revoked.
        let mut whole = from.clone();
        from.blocks().for_each(|(name, wide)| whole.keep_waits(name, wide, self.profile(), now));
        let parts = Carry::owed(&whole, to, since);
        let mut records = Vec::from_iter(self.adopt(to, now));
        for (hostname, carry) in parts {
            carry.apply(to, hostname);
            let file = carry.file_with_bytes();
            let event = Event::CarriedOver(Box::new(carry.with_bytes(None)));
            records.push(self.setup.record(to, hostname, event, now).with_file(file));
        }
        for (hostname, correction) in from.pauses.owed(&to.pauses, now) {
            if host::site(hostname) == to.name() {
                records.extend(self.correct(to, hostname, correction, now).map(|it| it.0));
            }
        }
        records
    }

    /// Forgets the hosts that were [carried over](Self::carry_over) to `successor`, and records
    /// where they went.
    #[must_use = "the records belong in the site's chain"]
    pub fn hand_off(&self, site: &mut Site, successor: &str, now: Timestamp) -> Vec<Record> {
        let mut records = Vec::from_iter(self.adopt(site, now));
        for hostname in site.hosts_gone_to(successor) {
            site.forget(|name| name == hostname);
            records.push(self.setup.record(
                site,
                &hostname,
                Event::Moved { to: successor.into() },
                now,
            ));
        }
        records
    }

    /// Records the operator's word that it is `now`, whatever `marks` suggest.
    ///
    /// What the site holds of a later time is taken to have happened now, so each wait keeps its
    /// whole length. Control files of such a time are fetched again, since their age is unknown.
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn set_clock(&self, site: &mut Site, marks: Marks, now: Timestamp) -> Record {
        site.rewind(now);
        self.setup.record(site, "", Event::ClockSet(marks), now)
    }

    /// Does for a task what [`set_clock`](Self::set_clock) does for its site. A
    /// [review](Self::review) dates its page.
    #[doc(hidden)]
    pub fn rewind(&self, task: &mut Task, marks: Marks, now: Timestamp) {
        task.history.rewind(marks, self.profile().conduct(task.hostname()), now);
    }

    /// Records that a state was restored from a backup, and has been brought up to date from a
    /// later export.
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn recovered(&self, site: &Site, recovery: Recovery, now: Timestamp) -> Record {
        self.setup.record(site, "", Event::Recovered(recovery), now)
    }

    /// Brings a task up to date with a record about it that a restore has lost. `known` is the
    /// store's copy, if it has one.
    ///
    /// The page is not requested again before its time. Its stored copy is older than the record,
    /// so a [review](Self::review) then removes it if the record kept nothing, and else heeds the
    /// record's refusals.
    #[must_use = "the task replaces the known one"]
    #[doc(hidden)]
    pub fn recall(&self, known: Option<Task>, record: &Record) -> Option<Task> {
        let (logged, seen, kept) = match record.event() {
            Event::Response { task, observed, kept, .. } => (task, Some(observed), *kept),
            Event::Review { task, kept, .. } => (task, None, *kept),
            _ => return None,
        };
        let mut task = known.or_else(|| (!logged.kind().is_control()).then(|| logged.afresh()))?;
        task.history.recall(seen, kept, self.profile().conduct(logged.hostname()), record.at());
        Some(task)
    }

    fn check(&self, hostname: &str, now: Timestamp) -> RobotsCheck<'_> {
        let (token, conduct) = (&self.setup.token, self.profile().conduct(hostname));
        let exclusions = &self.setup.exclusions;
        RobotsCheck { token, conduct, exclusions, allows_private: self.allows_private, now }
    }
}

/// The first and the last of each run of ascending numbers.
fn runs(numbers: &[u64]) -> Vec<(u64, u64)> {
    let runs = numbers.chunk_by(|a, b| a.saturating_add(1) == *b);
    runs.map(|run| (run[0], run[run.len() - 1])).collect()
}
