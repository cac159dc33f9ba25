//! The state of one registrable domain.

mod bars;
mod budget;
mod carry;
pub(crate) mod contact;
mod control;
mod control_response;
mod correction;
mod forbidden;
mod host_state;
mod lease;
mod overload;
mod pace;
mod plan;
mod redirects;
mod remnants;
mod robots_check;
mod sitemaps;
pub(crate) mod standing;
mod tdmrep_hop;
mod wait;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use self::bars::Bars;
use self::budget::{Visit, Window};
use self::control::Control;
use self::correction::Pauses;
use self::host_state::Host;
use self::lease::{Lease, Leases};
use self::overload::OverloadRun;
use self::pace::least_gap;
use self::redirects::Pass;
use self::remnants::Remnants;
use crate::base::json::is_default;
use crate::base::revision::RULES;
use crate::base::{Digest, Error, Timestamp, host};
use crate::profile::{Conduct, Profile, Unit};
use crate::reason::{Code, Reason};
use crate::request::Kind;
use crate::response::{Observation, retry_after};
use crate::signals::statement::Statement;
use crate::task::{Exchange, MAX_REDIRECTS, OutcomeBuilder, Task, TaskUpdate};

pub(crate) use bars::Addresses;
pub use bars::{Address, Bar};
pub(crate) use budget::WindowLimits;
pub use carry::Carry;
pub(crate) use contact::{Attempt, Standing};
pub(crate) use control::Origin;
pub(crate) use control_response::ControlUpdate;
pub use correction::{Correction, Paused};
pub(crate) use plan::Plan;
pub(crate) use remnants::Rest;
pub(crate) use robots_check::{Access, RobotsCheck};
pub use standing::LastAnswer;
pub(crate) use wait::ask_again;
pub use wait::{Reach, Wait};

/// Wildcard DNS can invent hostnames without end, and each costs state. An origin keeps its place
/// for as long as its state is kept.
const MAX_ORIGINS: usize = 1000;

/// The version of a saved [`Site`].
const FORMAT: u32 = 2;

/// Everything that the engine knows of one registrable domain: pace for each hostname, control
/// files for each origin, the domain's budget and its opt-outs. Each step changes one site, so
/// sites shard freely.
///
/// Keep it with [`save`](Self::save) and [`load`](Self::load). Plain serde keeps all of it too, but
/// writes out each control file every time, and does not notice what a later release wrote.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Site {
    format: u32,
    /// It comes first, so that a store finds the few sites with one by the start of their text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pauses: Pauses,
    /// The revision of the rules that last wrote it.
    #[serde(default = "crate::base::revision::first")]
    pub(crate) rules: u32,
    name: String,
    /// The latest time that a step has seen.
    pub(crate) clock: Timestamp,
    /// The number of the last ticket.
    pub(crate) tickets: u64,
    #[serde(default, skip_serializing_if = "Leases::is_empty")]
    pub(crate) leases: Leases,
    /// When the last request to any hostname ended.
    #[serde(default, skip_serializing_if = "is_default")]
    last_end: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    window: Window,
    /// The requests for robots.txt among those in `window`.
    #[serde(default, skip_serializing_if = "is_default")]
    robots_window: Window,
    #[serde(default, skip_serializing_if = "is_default")]
    overload: OverloadRun,
    hosts: BTreeMap<String, Host>,
    /// How many origins the hosts have together.
    #[serde(default)]
    origins: usize,
    /// Hostnames that opted out, and whether their subdomains did too.
    #[serde(default, skip_serializing_if = "is_default")]
    blocked: BTreeMap<String, bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) remnants: Remnants,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) bars: Bars,
    /// When its chain last got a snapshot from which older entries can expire.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) bookmarked: Timestamp,
}

impl Site {
    /// A site of which nothing is known yet. Take the name from [`Task::site`](crate::Task::site).
    pub fn new(name: &str) -> Self {
        let (clock, tickets, leases, last_end, window, robots_window, hosts, origins, blocked) =
            Default::default();
        let (format, rules, name) = (FORMAT, RULES, name.into());
        Self {
            format,
            pauses: Pauses::default(),
            rules,
            name,
            clock,
            tickets,
            leases,
            last_end,
            window,
            robots_window,
            overload: OverloadRun::default(),
            hosts,
            origins,
            blocked,
            remnants: Remnants::default(),
            bars: Bars::default(),
            bookmarked: Timestamp::MIN,
        }
    }

    /// The registrable domain, or the IP address.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether an opt-out covers this hostname.
    pub fn is_blocked(&self, hostname: &str) -> bool {
        let covers_subdomains = |parent| self.blocked.get(parent) == Some(&true);
        !self.blocked.is_empty()
            && (self.blocked.contains_key(hostname)
                || host::parents(hostname).any(covers_subdomains))
    }

    /// Whether a person has had a task's page erased or restricted. An erasure comes first.
    #[doc(hidden)]
    pub fn bar_of(&self, task: &Task) -> Option<Bar> {
        self.bars.of_task(task)
    }

    /// Whether a redirect has led to this page, and it belongs to the visit of the page that
    /// redirected. Ask about it before the rest of its [lane](Task::lane), even if that is shut.
    pub fn continues_visit(&self, task: &Task) -> bool {
        let host = self.hosts.get(task.hostname()).filter(|_| task.kind() == Kind::Page);
        host.is_some_and(|host| host.redirects.has_pass(task.url(), self.clock))
    }

    /// Why the hostname gives no answer, in the client's words, such as `connection refused`.
    /// They may come from the site, so escape them before you show them.
    #[doc(hidden)]
    pub fn network_error(&self, hostname: &str) -> Option<&str> {
        contact::network_error(self, hostname)
    }

    /// Its hosts that the operator has paused.
    #[doc(hidden)]
    pub fn paused(&self, now: Timestamp) -> impl Iterator<Item = Paused> {
        self.pauses.running(now).filter(|paused| host::site(&paused.host) == self.name)
    }

    /// The other sites to which this release's suffix list gives some of its hosts.
    pub fn successors(&self) -> BTreeSet<String> {
        let names = self.hosts.keys().chain(self.blocked.keys()).map(String::as_str);
        names.map(host::site).filter(|site| *site != self.name).map(Into::into).collect()
    }

    /// The state as versioned JSON. Control files appear by digest;
    /// [`Record::file`](crate::log::Record::file) has their bytes.
    pub fn save(&self) -> String {
        crate::base::json::write(&self.without_files())
    }

    /// What is saved and logged of it.
    pub(crate) fn without_files(&self) -> Self {
        let mut site = self.clone();
        control_files(&mut site.hosts).for_each(|copy| copy.fetched.bytes = None);
        site
    }

    /// Reads what [`save`](Self::save) wrote. `file` returns the bytes of a control file.
    ///
    /// # Errors
    /// If the text is damaged or comes from a later version, or a file is missing or does not match
    /// its digest.
    pub fn load(json: &str, file: impl FnMut(Digest) -> Option<Vec<u8>>) -> Result<Self, Error> {
        crate::base::json::read::<Self>("site's state", json, FORMAT)?.with_files(file)
    }

    /// The first half of [`load`](Self::load), for a store that reads the files of many sites at
    /// once. It gives the digests to look up for `with_files`, which must follow.
    #[doc(hidden)]
    pub fn load_bare(json: &str) -> Result<(Self, Vec<Digest>), Error> {
        let mut site = crate::base::json::read::<Self>("site's state", json, FORMAT)?;
        let digests = BTreeSet::from_iter(site.file_digests());
        Ok((site, digests.into_iter().collect()))
    }

    #[doc(hidden)]
    pub fn with_files<B: Into<Arc<[u8]>>>(
        mut self,
        mut file: impl FnMut(Digest) -> Option<B>,
    ) -> Result<Self, Error> {
        crate::base::json::check_format("site's state", self.format, FORMAT)?;
        if self.rules > RULES {
            return Err(Error::later(format!(
                "the state of {} was {}",
                self.name,
                crate::base::json::LATER
            )));
        }
        self.format = FORMAT;
        // Subdomains often share one file.
        let mut known: BTreeMap<Digest, Option<Arc<[u8]>>> = BTreeMap::new();
        for control in control_files(&mut self.hosts).filter(|copy| copy.fetched.lacks_bytes()) {
            let Some(digest) = control.fetched.digest() else { continue };
            let read = || file(digest).map(Into::into).filter(|bytes| Digest::of(bytes) == digest);
            let bytes = known.entry(digest).or_insert_with(read).clone();
            let missing = || {
                Error::damaged(format!(
                    "the control file {digest} of {} is missing or damaged",
                    self.name
                ))
            };
            control.fetched.bytes = Some(bytes.ok_or_else(missing)?);
        }
        Ok(self)
    }

    /// The digests of the control files that it holds.
    pub(crate) fn file_digests(&mut self) -> impl Iterator<Item = Digest> {
        control_files(&mut self.hosts).filter_map(|copy| copy.fetched.digest())
    }

    pub(crate) fn forget(&mut self, is_gone: impl Fn(&str) -> bool) {
        self.hosts.retain(|hostname, _| !is_gone(hostname));
        self.overload.end_run();
        self.origins = self.hosts.values().map(|host| host.origins.len()).sum();
    }

    /// Dates at `now` whatever a wrong clock has dated later.
    pub(crate) fn rewind(&mut self, now: Timestamp) {
        self.overload.rewind(self.last_end.map(|end| end.since(now)).unwrap_or_default());
        (self.clock, self.last_end) = (self.clock.min(now), self.last_end.min(Some(now)));
        self.bookmarked = self.bookmarked.min(now);
        self.pauses.rewind(now);
        self.leases.rewind(now);
        self.remnants.rewind(now);
        self.window.rewind(now);
        self.robots_window.rewind(now);
        for host in self.hosts.values_mut() {
            host.pace.rewind(now);
            host.redirects.rewind(now);
            host.visit.iter_mut().for_each(|visit| visit.rewind(now));
        }
        control_files(&mut self.hosts).for_each(|copy| copy.fetched.rewind(now));
    }

    /// Whether this is the state to decide the task with. A known hostname spares the search for
    /// its public suffix.
    pub(crate) fn owns(&self, task: &Task) -> bool {
        self.hosts.contains_key(task.hostname()) || task.site() == self.name
    }

    pub(crate) fn origin(&self, url: &Url) -> Option<&Origin> {
        self.hosts.get(host::hostname(url))?.origin(url)
    }

    pub(crate) fn origin_mut(&mut self, url: &Url) -> &mut Origin {
        self.hosts.entry(host::hostname(url).into()).or_default().origin_mut(url, &mut self.origins)
    }

    pub(crate) fn has_room_for(&self, url: &Url) -> bool {
        self.origins < MAX_ORIGINS || self.origin(url).is_some()
    }

    pub(crate) fn hostnames(&self) -> impl Iterator<Item = &str> {
        self.hosts.keys().map(String::as_str)
    }

    fn host_mut(&mut self, hostname: &str) -> &mut Host {
        self.hosts.entry(hostname.into()).or_default()
    }

    /// Makes a hostname one of its own, whatever the suffix list says.
    pub(crate) fn admit(&mut self, hostname: &str) {
        self.host_mut(hostname);
    }

    /// The hostnames that the suffix list now gives to `successor`. Those that opted out stay.
    pub(crate) fn hosts_gone_to(&self, successor: &str) -> Vec<String> {
        let has_left =
            |hostname: &&String| host::site(hostname) == successor && !self.is_blocked(hostname);
        self.hosts.keys().filter(has_left).cloned().collect()
    }

    pub(crate) fn block(&mut self, hostname: &str, subdomains: bool) {
        *self.blocked.entry(hostname.into()).or_default() |= subdomains;
    }

    /// Whether it has a block of this very hostname, and whether that includes the subdomains.
    #[doc(hidden)]
    pub fn block_of(&self, hostname: &str) -> Option<bool> {
        self.blocked.get(hostname).copied()
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = (&str, bool)> {
        self.blocked.iter().map(|(hostname, subdomains)| (hostname.as_str(), *subdomains))
    }

    /// Ends a block of this hostname and breadth. The answers that it would have refused stay so.
    pub(crate) fn unblock(&mut self, hostname: &str, subdomains: bool, host_stays_blocked: bool) {
        let is_void = |lease: &&Lease| {
            self.is_blocked(&lease.hostname) || self.remnants.void.contains(&lease.ticket)
        };
        self.remnants.void = self.leases.iter().filter(is_void).map(|it| it.ticket).collect();
        if self.block_of(hostname) == Some(subdomains) {
            self.blocked.remove(hostname);
            self.blocked.extend(host_stays_blocked.then(|| (hostname.into(), false)));
        }
    }

    /// Of the waits of these hosts, the one that ends last: when it began, and when it ends.
    pub(crate) fn last_wait(
        &self,
        is_meant: impl Fn(&str) -> bool,
        profile: &Profile,
        now: Timestamp,
    ) -> Option<(Timestamp, Timestamp)> {
        let hosts = self.hosts.iter().filter(|(hostname, _)| is_meant(hostname));
        let waits = hosts.filter_map(|(hostname, host)| {
            let conduct = profile.conduct(hostname);
            let waits = self.waits_of(hostname, Some(host), conduct, now).into_iter();
            // The domain's waits and the operator's pause outlast an erasure by themselves.
            let own = waits.filter(|it| it.0 != Reach::Site && it.1.code() != Code::Paused);
            let ends = own.map(|(_, wait)| wait.until());
            let until = ends.chain([remnants::binds_until(host, conduct, now)]).max()??;
            (until > now).then(|| (host.pace.last_end().unwrap_or(now), until))
        });
        waits.max_by_key(|(_, until)| *until)
    }

    /// Lets the waits of an opt-out's hosts outlast the knowledge of them.
    pub(crate) fn keep_waits(
        &mut self,
        hostname: &str,
        subdomains: bool,
        profile: &Profile,
        now: Timestamp,
    ) {
        let covers = |name: &str| host::covers(hostname, subdomains, name);
        if let Some((since, until)) = self.last_wait(covers, profile, now) {
            self.remnants.add(Rest { hostname: hostname.into(), subdomains, since, until });
        }
    }

    /// A host that was just loaded, or last used under another profile, has its control files read
    /// for this one.
    pub(crate) fn parse_files(&mut self, hostname: &str, profile: Digest, check: RobotsCheck<'_>) {
        let profile = Some(profile);
        if let Some(host) = self.hosts.get_mut(hostname).filter(|host| host.parsed_under != profile)
        {
            host.parsed_under = profile;
            for origin in &mut host.origins {
                origin.parse(Kind::Robots, check.token, check.conduct);
                origin.parse(Kind::Tdmrep, check.token, check.conduct);
            }
        }
    }

    /// Opens a lease for a request and spends its budgets. Returns its number and its deadline.
    pub(crate) fn on_request(
        &mut self,
        task: &Task,
        conduct: &Conduct,
        now: Timestamp,
    ) -> (u64, Timestamp) {
        self.tickets = self.tickets.saturating_add(1);
        let (ticket, deadline) = (self.tickets, now + conduct.timeout());
        let (hostname, is_for_robots) = (task.hostname().into(), task.opens_origin());
        self.leases.open(Lease { ticket, hostname, start: now, deadline, is_for_robots });
        let host = self.hosts.entry(task.hostname().into()).or_default();
        host.contact.on_request(task, &host.visit);
        if task.kind() == Kind::Page && host.redirects.on_request(task.url(), now) {
            Visit::count_hop(&mut host.visit, task.known_pages(), conduct, now);
        } else {
            Visit::count(&mut host.visit, task.kind(), task.known_pages(), conduct, now);
        }
        let origin = host.origin_mut(task.url(), &mut self.origins);
        if let (Kind::Page, Some(robots)) = (task.kind(), &mut origin.robots) {
            robots.uses = robots.uses.saturating_add(1);
        }
        (ticket, deadline)
    }

    /// Ends a request. Returns its lease, unless the answer is late, and the pause that it starts.
    pub(crate) fn on_response(
        &mut self,
        task: &Task,
        ticket: u64,
        seen: &Observation,
        limits: WindowLimits,
        conduct: &Conduct,
        now: Timestamp,
    ) -> (Option<Lease>, Option<Reason>) {
        let lease = self.leases.close(ticket, task.hostname());
        match &lease {
            Some(lease) => self.end_lease(lease, now, limits),
            // A late answer ends no lease, but the server was busy with it until now.
            None => self.end_request(task.hostname(), now, conduct.timeout()),
        }
        let host = self.host_mut(task.hostname());
        let delay = host.crawl_delay().cloned();
        let pause =
            host.pace.on_response(seen, task.kind(), lease.is_none(), delay.as_ref(), conduct, now);
        let is_late = lease.is_none();
        let rest = (!is_late).then(|| host.pace.forbidden.on_response(task, seen, conduct, now));
        let rest = rest.flatten().inspect(|rest| host.pace.rest(rest));
        self.note_redirect(task, seen, is_late, conduct, now);
        let shared = self.overload.on_response(task, seen, conduct, now);
        (lease, [shared, pause, rest].into_iter().flatten().max_by_key(Reason::until))
    }

    /// Leaves word with the target, if the answer is a redirect within the site.
    fn note_redirect(
        &mut self,
        task: &Task,
        seen: &Observation,
        is_late: bool,
        conduct: &Conduct,
        now: Timestamp,
    ) {
        let (host, is_page) = (self.host_mut(task.hostname()), task.kind() == Kind::Page);
        let used = (is_page && !is_late).then(|| {
            let first = host.visit.as_ref().map(|it| Pass { until: it.end(conduct), hops: 0 });
            host.redirects.on_response(task.url(), now).or(first)
        });
        let is_followed = seen.is_redirect() && seen.challenge().is_none();
        let Some(target) = is_followed.then(|| seen.redirect_target(task.url())).flatten() else {
            return;
        };
        // A known target has forgotten its redirects, so a chain could grow with each visit.
        let is_free = !conduct.count_redirects() && !seen.is_failure();
        let pass = used.flatten().filter(|it| is_free && it.hops < MAX_REDIRECTS);
        let pass = pass.map(|pass| Pass { hops: pass.hops + 1, ..pass });
        let (target, wait) = (Task::new(target, task.kind()), retry_after::demand(seen, now));
        if (pass.is_some() || wait.is_some())
            && self.owns(&target)
            && !self.is_blocked(target.hostname())
            && self.has_room_for(target.url())
        {
            self.host_mut(target.hostname()).redirects.note(target.url(), wait, pass, now);
        }
    }

    /// Weighs the response to a page or a sitemap against the control files and the visit.
    pub(crate) fn on_page_response(
        &mut self,
        exchange: &Exchange<'_>,
        check: RobotsCheck<'_>,
    ) -> TaskUpdate {
        let (task, RobotsCheck { conduct, now, .. }) = (exchange.task, check);
        let origin = self.origin(task.url());
        let host = self.hosts.get(task.hostname());
        let visit = host.and_then(|host| host.visit.as_ref());
        let next_visit = visit.map_or(now + conduct.revisit(), |visit| visit.end(conduct));
        let judge = |statements: &[Statement], form| {
            check.judge(origin, task.url(), Some((statements, form)))
        };
        let mut builder = OutcomeBuilder::new(task, conduct, now);
        builder.others_answer = host.is_some_and(|host| host.pace.answers_pages(conduct, now));
        // A control file may have been delivered, or the profile changed, since the permission.
        let refusal = check.standing_refusal(origin, task.url());
        if let Some(reasons) = refusal.filter(|_| task.kind() == Kind::Page) {
            return builder.on_refused_response(exchange, next_visit, reasons);
        }
        let mut update = builder.on_page_response(&self.name, exchange, next_visit, judge);
        if !update.found.iter().any(|it| it.hops() > 0 && it.hostname() != task.hostname()) {
            update.found.extend(sitemaps::on_page(self.origin_mut(task.url()), task, conduct));
        }
        update
    }

    /// Weighs a stored page against the opt-outs and the last control files. Returns `None` if
    /// nothing changes.
    pub(crate) fn on_review(&self, task: &Task, check: RobotsCheck<'_>) -> Option<TaskUpdate> {
        let origin = self.origin(task.url());
        let refusal = match self.is_blocked(task.hostname()) {
            true => Some(vec![Reason::new(Code::OptedOut)]),
            false => check.standing_refusal(origin, task.url()),
        };
        let usage =
            check.judge(origin, task.url(), Some((&task.history.statements, task.history.form())));
        OutcomeBuilder::new(task, check.conduct, check.now).on_review(refusal, &usage)
    }

    /// A client that crashed never answers. Its request may have run until the deadline, so the gap
    /// starts there.
    pub(crate) fn expire_leases(&mut self, limits: WindowLimits, now: Timestamp) -> Vec<Lease> {
        let lapsed = self.leases.close_lapsed(now);
        lapsed.iter().for_each(|lease| self.end_lease(lease, lease.deadline, limits));
        self.trim_windows(limits, now);
        lapsed
    }

    fn trim_windows(&mut self, limits: WindowLimits, now: Timestamp) {
        self.window.trim(limits, now);
        self.robots_window.trim(limits, now);
    }

    /// Ends a lease at `at`: the gap runs from there, and the domain's budget counts from there.
    fn end_lease(&mut self, lease: &Lease, at: Timestamp, limits: WindowLimits) {
        self.window.count(at);
        if lease.is_for_robots {
            self.robots_window.count(at);
        }
        // Later requests may have been permitted under another profile, which looks further back.
        if lease.ticket == self.tickets {
            self.trim_windows(limits, at);
        }
        self.end_request(&lease.hostname, at, at.since(lease.start));
    }

    fn end_request(&mut self, hostname: &str, at: Timestamp, took: Duration) {
        self.last_end = self.last_end.max(Some(at));
        self.host_mut(hostname).pace.end(at, took);
    }

    /// Every wait that holds back a request to this hostname now, longest first.
    pub(crate) fn waits(
        &self,
        hostname: &str,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Vec<(Reach, Reason)> {
        self.waits_of(hostname, self.hosts.get(hostname), conduct, now)
    }

    /// The same for a host that has been looked up, which is dear in a site with many.
    fn waits_of(
        &self,
        hostname: &str,
        host: Option<&Host>,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Vec<(Reach, Reason)> {
        let is_per_site = conduct.one_request_per() == Unit::Site;
        let unit = if is_per_site { Reach::Site } else { Reach::Lane };
        let last_end =
            if is_per_site { self.last_end } else { host.and_then(|host| host.pace.last_end()) };
        let under_way =
            self.leases.iter().filter(|lease| is_per_site || lease.hostname == hostname);
        let budget = self.window.domain_wait(self.leases.iter().len(), conduct, now);

        let mut waits: Vec<_> = under_way.map(|lease| (unit, lease.wait())).collect();
        let most = conduct.domain_at_once().filter(|_| !is_per_site);
        let crowd = most.and_then(|most| self.crowd_wait(most as usize, now));
        let shared = [budget, crowd, self.overload.wait(now)];
        waits.extend(shared.into_iter().flatten().map(|reason| (Reach::Site, reason)));
        waits.extend(least_gap(last_end, conduct, now).map(|reason| (unit, reason)));
        waits.extend(self.pauses.wait(hostname, now).map(|reason| (Reach::Lane, reason)));
        waits.extend(self.remnants.wait(hostname, now).map(|reason| (Reach::Lane, reason)));
        if let Some(host) = host {
            let own = host.pace.waits(host.crawl_delay(), conduct, now);
            waits.extend(own.map(|reason| (Reach::Lane, reason)));
            let outage = host.contact.wait(host.pace.last_end(), conduct);
            waits.extend(outage.filter(|it| it.until() > Some(now)).map(|it| (Reach::Lane, it)));
        }
        waits.sort_by_key(|(_, reason)| Reverse(reason.until()));
        waits
    }

    /// The wait for the end of a request, if `most` or more are under way.
    pub(crate) fn crowd_wait(&self, most: usize, now: Timestamp) -> Option<Reason> {
        let ends = self.leases.iter().map(Lease::lapses).filter(|end| *end > now);
        let first = (ends.clone().count() >= most).then(|| ends.min()).flatten()?;
        Some(Reason::new(Code::DomainInFlight).lasting(first))
    }

    fn robots_wait(&self, conduct: &Conduct, now: Timestamp) -> Option<Reason> {
        self.robots_window.robots_wait(self.robots_in_flight(), conduct, now)
    }

    pub(crate) fn recheck_wait(&self, conduct: &Conduct, now: Timestamp) -> Option<Timestamp> {
        self.robots_window.recheck_wait(self.robots_in_flight(), conduct, now)?.until()
    }

    fn robots_in_flight(&self) -> usize {
        self.leases.iter().filter(|lease| lease.is_for_robots).count()
    }
}

fn control_files(hosts: &mut BTreeMap<String, Host>) -> impl Iterator<Item = &mut Control> {
    let origins = hosts.values_mut().flat_map(|host| &mut host.origins);
    origins.flat_map(|origin| [&mut origin.robots, &mut origin.tdmrep]).flatten()
}
