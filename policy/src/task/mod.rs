//! A URL in the queue, with everything that grows with the number of URLs and so stays out of the
//! site's state.

mod copies;
mod exchange;
mod exclusions;
mod extensions;
mod history;
mod news;
mod outcome_builder;
mod scope;
pub(crate) mod url_filter;

use serde::{Deserialize, Serialize};
use url::Url;

use self::history::History;
use self::scope::Home;
use crate::base::json::is_default;
use crate::base::{Digest, Error, Timestamp, host, short_digest, spelling};
use crate::profile::Store;
use crate::reason::{Code, Reason};
use crate::request::{Kind, is_control_address, redact_userinfo};
use crate::response::{Fetched, Observation, retry_after};

pub(crate) use exchange::Exchange;
pub(crate) use exclusions::Exclusions;
pub(crate) use outcome_builder::{OutcomeBuilder, TaskUpdate};
pub use scope::Scope;

/// RFC 9309 2.3.1.2 asks for five. Pages get the same.
pub(crate) const MAX_REDIRECTS: usize = 5;

/// Longer than any profile accepts, so a URL that is cut here is still refused.
const MAX_KEPT_URL: usize = 8200;

/// The version of a saved [`Task`].
const FORMAT: u32 = 1;

/// The path under which the log shows a page that was erased on request.
const STAND_IN: &str = "/(erased)";

/// No more crawls than this share one sitemap.
const MAX_HOMES: usize = 1000;

/// One URL to ask the engine about. Keep the updated copy that each [`Outcome`](crate::Outcome)
/// returns: it carries the validators, reservations and refusals of earlier requests.
///
/// Keep it with [`save`](Self::save) and [`load`](Self::load). Plain serde keeps all of it too, but
/// does not notice what a later release wrote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    url: Url,
    kind: Kind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    /// A short digest of each URL that redirected here. In an export it can confirm a guess.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) via: Vec<u32>,
    /// The origin whose control file redirected here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) owner: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    home: Option<Home>,
    /// The further crawls that a sitemap is read for.
    #[serde(default, skip_serializing_if = "is_default")]
    guests: Vec<Home>,
    /// The mark of the spelling under which this address is queued, if that redirected to this one.
    #[serde(default, skip_serializing_if = "is_default")]
    respelt_from: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    known_pages: u32,
    /// Whether it is a feed that a page other than a start page has named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_side_feed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) history: Box<History>,
    /// The end of a control file's redirects, on its way back from another host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) delivery: Option<Box<Fetched>>,
}

/// A task as it is saved. Unlike the log, it carries the bytes of a delivery.
#[derive(Serialize, Deserialize)]
struct Saved<T> {
    format: u32,
    task: T,
    #[serde(default, skip_serializing_if = "is_default")]
    file: Option<String>,
}

impl Task {
    /// A page from which a crawl starts, or a sitemap if its path has `sitemap` in it and ends in
    /// `.xml` or `.xml.gz`. A page that answers with a feed is read as one.
    ///
    /// ```
    /// use knigge_policy::{Scope, Task};
    ///
    /// let task = Task::seed("https://Shop.Example.co.uk/cart#top".parse()?, Scope::Domain);
    /// assert_eq!((task.url().as_str(), task.site()), ("https://shop.example.co.uk/cart", "example.co.uk"));
    /// assert_eq!(Task::load(&task.save())?, task);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn seed(url: Url, scope: Scope) -> Self {
        let home = Home(scope, host::hostname(&url).into());
        let path = url.path().to_ascii_lowercase();
        let is_sitemap = path.contains("sitemap") && path.trim_end_matches(".gz").ends_with(".xml");
        Self {
            home: Some(home),
            ..Self::new(url, if is_sitemap { Kind::Sitemap } else { Kind::Page })
        }
    }

    pub(crate) fn new(mut url: Url, kind: Kind) -> Self {
        url.set_fragment(None);
        redact_userinfo(&mut url);
        if url.host_str().is_some_and(|host| host.ends_with('.')) {
            let hostname = host::hostname(&url).to_owned();
            // A host of dots alone stays as it is, and is refused later.
            let _ = url.set_host(Some(&hostname));
        }
        if url.as_str().len() > MAX_KEPT_URL {
            url = Url::parse(&url.as_str()[..url.as_str().floor_char_boundary(MAX_KEPT_URL)])
                .unwrap_or(url);
        }
        let (via, history) = Default::default();
        Self {
            url,
            kind,
            depth: 0,
            via,
            owner: None,
            home: None,
            guests: Vec::new(),
            respelt_from: None,
            known_pages: 0,
            is_side_feed: false,
            history,
            delivery: None,
        }
    }

    /// The same address as a sitemap if this is a page, and otherwise as a page. For a queue that
    /// is asked about a bare URL.
    #[must_use]
    #[doc(hidden)]
    pub fn twin(&self) -> Self {
        let kind = if self.kind == Kind::Page { Kind::Sitemap } else { Kind::Page };
        self.child(self.url.clone(), kind)
    }

    /// What a redirect to this URL from another spelling of it would be queued as. For a queue
    /// that is asked about a bare URL, and knows its [`key`](Self::key) in another spelling.
    #[must_use]
    #[doc(hidden)]
    pub fn as_spelt(&self) -> Self {
        Self { respelt_from: Some(0), ..self.child(self.url.clone(), self.kind) }
    }

    /// The address to request. It has no fragment, and a user name or password in it is replaced.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// What the request is for.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The [hostname](host::hostname) of the URL.
    pub fn hostname(&self) -> &str {
        host::hostname(&self.url)
    }

    /// The name of the [`Site`](crate::Site) to decide this task with.
    pub fn site(&self) -> &str {
        host::site(self.hostname())
    }

    /// Equal for two tasks if, and only if, a queue needs just one of them. Keep the older, which
    /// has the history, and [`merge`](Self::merge) the newer into it.
    ///
    /// The spellings of one address (RFC 3986 6.2.2) share a key, unless one redirects to another.
    /// The address is requested and stored as it was first spelt. If that redirects to another
    /// spelling, both are requested on each visit.
    pub fn key(&self) -> String {
        match &self.owner {
            _ if self.delivery.is_some() => format!("delivery {} {}", self.kind.as_str(), self.url),
            Some(owner) => {
                format!("{} {} {owner} {}", self.kind.as_str(), self.url, self.via.len())
            }
            None if self.respelt_from.is_some() => {
                format!("{} {} as spelt", self.kind.as_str(), self.url)
            }
            None => format!("{} {}", self.kind.as_str(), spelling::normal(&self.url)),
        }
    }

    /// Takes over what a newly found task with the same [`key`](Self::key) brings: where its
    /// redirects came from, their Retry-After if this has never been requested or put off, or a
    /// further crawl that a sitemap is to be read for. Returns whether this task, and perhaps its
    /// [`due`](Self::due) time, has changed.
    ///
    /// A page that was found by a link or in a sitemap brings nothing here.
    pub fn merge(&mut self, found: &Self) -> bool {
        let mut has_changed = false;
        for home in found.homes().filter(|_| found.kind == Kind::Sitemap) {
            if self.guests.len() < MAX_HOMES && !self.homes().any(|ours| ours.includes(home)) {
                self.guests.push(home.clone());
                has_changed = true;
            }
        }
        if has_changed {
            // What it listed for that crawl was passed over, and a 304 would not show it.
            self.history.forget_validators();
            if self.history.failures == 0 && self.via.is_empty() {
                self.history.not_before = Timestamp::MIN;
            }
        }
        // Else a stranger could keep a page from its revisit, or from its first request, for good.
        // A site's own Retry-After is in its state, and binds whatever the task says.
        let takes_wait = self.history.is_new() || self.kind.is_control();
        if takes_wait && found.hops() > 0 && found.history.not_before > self.history.not_before {
            (self.via, self.history.not_before) = (found.via.clone(), found.history.not_before);
            has_changed = true;
        }
        // The queue's copy was brought forward while this one's request was under way.
        if found.history.recrawled > self.history.recrawled {
            has_changed |= self.recrawl(found.history.recrawled);
        }
        // This may be the hop between two spellings of one address.
        self.add_sources(&found.history.sources) || has_changed
    }

    /// Equal for tasks that a [`Reach::Lane`](crate::Reach::Lane) wait holds back together.
    pub fn lane(&self) -> String {
        [
            if self.kind.is_control() { "control" } else { self.kind.as_str() },
            " ",
            &host::origin(&self.url),
        ]
        .concat()
    }

    /// When this task is worth asking about. [`Timestamp::MAX`] means never.
    pub fn due(&self) -> Timestamp {
        if self.history.ended_by.is_some() { Timestamp::MAX } else { self.history.not_before }
    }

    /// When what is stored of this page must be [reviewed](crate::Engine::review) away. `None` if
    /// nothing is stored.
    pub fn expires(&self) -> Option<Timestamp> {
        self.history.terms.as_ref().map(|terms| terms.expires)
    }

    /// How many redirects led here.
    pub fn hops(&self) -> usize {
        self.via.len()
    }

    /// For a redirect on the way to a control file, the origin that the file governs. In the log,
    /// an origin of another site reads `elsewhere`.
    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// Equal for two pages of a host that had the same words when last fetched, or at addresses with
    /// parameters or a date the same but for numbers. The later one is no distinct page.
    pub fn fingerprint(&self) -> Option<u64> {
        self.history.fingerprint
    }

    /// Equal for addresses that differ only in their parameters or a date, as those of a trap do.
    /// `None` for one that has neither.
    #[doc(hidden)]
    pub fn shape(&self) -> Option<u64> {
        crate::page::shape(&self.url).filter(|_| self.kind == Kind::Page)
    }

    /// How many pages of this hostname the queue knows, as last set.
    pub fn known_pages(&self) -> u32 {
        self.known_pages
    }

    /// Tells the engine how many [distinct](Self::fingerprint) pages of this hostname the queue
    /// knows, so that later visits can grow with the site. Set it on pages and sitemaps alike: the
    /// request that starts a visit fixes its size.
    pub fn set_known_pages(&mut self, count: u32) {
        self.known_pages = count;
    }

    /// Makes a known URL a seed again: it takes the seed's depth and scope, and keeps its history.
    pub fn reseed(&mut self, seed: &Self) {
        if (self.depth, &self.home) != (seed.depth, &seed.home) {
            // Links that were out of reach may be in reach now, and a 304 would not show them.
            self.history.forget_validators();
        }
        self.depth = seed.depth;
        self.home.clone_from(&seed.home);
    }

    /// Makes a page or sitemap due at `now`, and its next request unconditional. Log the
    /// [correction](crate::Engine::correct) with it, or an early request is a breach.
    ///
    /// Only its own revisit or retry is brought forward. The Retry-After of a redirect stays, and
    /// so does each wait of its site. Returns false if it is never requested again, or is a
    /// control file.
    #[doc(hidden)]
    pub fn recrawl(&mut self, now: Timestamp) -> bool {
        // A link can make a page of robots.txt.
        let is_control = self.kind.is_control() || is_control_address(&self.url);
        if is_control || self.history.ended_by.is_some() {
            return false;
        }
        if self.via.is_empty() || self.history.failures > 0 {
            self.history.not_before = self.history.not_before.min(now);
        }
        self.history.recrawled = now;
        self.history.forget_validators();
        true
    }

    /// Whether it has not come in full since it was last [brought forward](Self::recrawl).
    #[doc(hidden)]
    pub fn awaits_recrawl(&self) -> bool {
        self.history.recrawled > Timestamp::MIN && self.history.recrawled >= self.history.fetched
    }

    /// Makes the next request unconditional, for a page whose copy was lost.
    #[doc(hidden)]
    pub fn forget_validators(&mut self) {
        self.history.forget_validators();
    }

    /// The task as versioned JSON, for a queue that outlives the process.
    pub fn save(&self) -> String {
        use base64::Engine;
        let mut task = self.clone();
        let bytes = task.delivery.as_mut().and_then(|fetched| fetched.bytes.take());
        let file = bytes.map(|bytes| base64::prelude::BASE64_STANDARD.encode(bytes));
        crate::base::json::write(&Saved { format: FORMAT, task, file })
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// If the text is damaged or comes from a later version.
    pub fn load(json: &str) -> Result<Self, Error> {
        use base64::Engine;
        let Saved::<Self> { format, mut task, file } =
            crate::base::json::read("task", json, FORMAT)?;
        crate::base::json::check_format("task", format, FORMAT)?;
        if let Some((digest, slot)) = task.delivered_file() {
            let bytes = file.and_then(|file| base64::prelude::BASE64_STANDARD.decode(file).ok());
            let damaged = || {
                Error::damaged(format!("the task is damaged: it lacks the control file {digest}"))
            };
            *slot =
                Some(bytes.filter(|bytes| Digest::of(bytes) == digest).ok_or_else(damaged)?.into());
        }
        Ok(task)
    }

    /// A task that this one leads to, in the same scope.
    pub(crate) fn child(&self, url: Url, kind: Kind) -> Self {
        Self { depth: self.depth, home: self.home.clone(), ..Self::new(url, kind) }
    }

    /// A task for a URL that only the log knows. Its scope is not logged, so it gets the narrowest.
    /// A sitemap that was found may be another host's, and gets none until it is named again.
    pub(crate) fn afresh(&self) -> Self {
        let is_found_sitemap = self.kind == Kind::Sitemap && self.depth > 0;
        let home = (!is_found_sitemap).then(|| Home(Scope::Host, self.hostname().into()));
        Self { home, respelt_from: self.respelt_from, ..self.child(self.url.clone(), self.kind) }
    }

    /// A task for each of these links that lies in scope.
    pub(crate) fn children<'a>(
        &'a self,
        urls: &'a [Url],
        kind: Kind,
    ) -> impl Iterator<Item = Self> + 'a {
        urls.iter().filter_map(move |url| {
            let home = Some(self.home_of(url)?.clone());
            Some(Self { home, ..self.deeper(url, kind) })
        })
    }

    /// The task for a sitemap of this index, if it lies in scope or beside it, on the same host.
    fn indexed_sitemap(&self, url: &Url) -> Option<Self> {
        match host::hostname(url) == self.hostname() {
            true => Some(Self { guests: self.guests.clone(), ..self.deeper(url, Kind::Sitemap) }),
            false => self.children(std::slice::from_ref(url), Kind::Sitemap).next(),
        }
    }

    /// A task that this one names, in the same scope, wherever it lies.
    pub(crate) fn deeper(&self, url: &Url, kind: Kind) -> Self {
        Self { depth: self.depth.saturating_add(1), ..self.child(url.clone(), kind) }
    }

    /// The next hop. A seed that redirects takes its scope along, as from `example.com` to
    /// `www.example.com`.
    fn redirected(&self, target: Url) -> Self {
        let mut hop = self.child(target, self.kind);
        hop.via = self.via.iter().copied().chain([self.mark()]).collect();
        if self.kind.is_control() {
            hop.owner = Some(self.owner.clone().unwrap_or_else(|| host::origin(&self.url)));
            return hop;
        }
        hop.guests.clone_from(&self.guests);
        if self.depth == 0 {
            hop.home = self.home.as_ref().map(|home| Home(home.0, hop.hostname().into()));
        }
        // Under the address's own key, the queue would take another spelling for known and drop it.
        hop.add_sources(&self.history.sources);
        hop.add_sources(&[(address_mark(&self.url), self.respelt_from.unwrap_or(self.mark()))]);
        let address = address_mark(&hop.url);
        let queued = hop.history.sources.iter().find(|it| it.0 == address).map(|it| it.1);
        hop.respelt_from = queued.filter(|queued| *queued != hop.mark());
        hop
    }

    /// Returns whether any of them is new.
    fn add_sources(&mut self, sources: &[(u32, u32)]) -> bool {
        let known = &mut self.history.sources;
        let new = Vec::from_iter(sources.iter().filter(|it| !known.contains(it)).copied());
        known.extend(&new);
        known.drain(..known.len().saturating_sub(MAX_REDIRECTS));
        !new.is_empty()
    }

    pub(crate) fn is_root(&self) -> bool {
        self.url.path() == "/" && self.url.query().is_none()
    }

    /// Whether this asks an origin for its robots.txt, and is no redirect on the way to one.
    pub(crate) fn opens_origin(&self) -> bool {
        self.kind == Kind::Robots && self.owner.is_none()
    }

    /// All that the log may show of a task whose host has opted out.
    pub(crate) fn root(&self) -> Self {
        Self::new(host::origin(&self.url).parse().unwrap_or_else(|_| self.url.clone()), self.kind)
    }

    /// All that the log may show of a task whose page was erased on request.
    pub(crate) fn stand_in(&self) -> Self {
        let mut task = self.root();
        task.url.set_path(STAND_IN);
        task
    }

    pub(crate) fn is_stand_in(&self) -> bool {
        self.url.path() == STAND_IN
    }

    fn is_in_loop(&self) -> bool {
        self.via.contains(&self.mark())
    }

    /// The task as the site's chain shows it: without the seed or the owner, which may be another
    /// publisher's.
    pub(crate) fn for_log(&self) -> Self {
        let is_ours = |owner: &str| {
            Url::parse(owner).is_ok_and(|owner| host::site(host::hostname(&owner)) == self.site())
        };
        let owner = self
            .owner
            .as_deref()
            .map(|owner| if is_ours(owner) { owner } else { "elsewhere" }.to_owned());
        let delivery = self
            .delivery
            .as_ref()
            .map(|fetched| Box::new(Fetched { bytes: None, ..(**fetched).clone() }));
        let mut task = Self { home: None, guests: Vec::new(), owner, delivery, ..self.clone() };
        task.history.strip_for_log();
        task
    }

    pub(crate) fn delivered_digest(&self) -> Option<Digest> {
        self.delivery.as_ref()?.digest()
    }

    pub(crate) fn delivered_file(&mut self) -> Option<(Digest, &mut Option<std::sync::Arc<[u8]>>)> {
        let fetched = self.delivery.as_mut()?;
        Some((fetched.digest()?, &mut fetched.bytes))
    }

    pub(crate) fn is_in_scope(&self, url: &Url) -> bool {
        self.home_of(url).is_some()
    }

    fn home_of(&self, url: &Url) -> Option<&Home> {
        self.homes().find(|home| home.reaches(host::hostname(url)))
    }

    fn homes(&self) -> impl Iterator<Item = &Home> {
        self.home.iter().chain(&self.guests)
    }

    /// Stands for its URL as it is spelt.
    fn mark(&self) -> u32 {
        short_digest(self.url.as_str())
    }

    /// How much of its page is stored.
    pub(crate) fn kept(&self) -> Store {
        self.history.terms.as_ref().map_or(Store::None, |terms| terms.store)
    }

    /// The task that a redirect leads to, or why it is not followed.
    pub(crate) fn next_hop(&self, seen: &Observation, now: Timestamp) -> Result<Task, Reason> {
        // To follow a redirect that repeats a cookie's value would send the cookie back, and write
        // it into the log.
        let target = seen.redirect_target(self.url()).filter(|_| !seen.redirects_with_cookie());
        let hop = target.map(|target| self.redirected(target));
        let mut hop = hop
            .filter(|hop| hop.hops() <= MAX_REDIRECTS && !hop.is_in_loop())
            .ok_or_else(|| seen.redirect_reason(Code::BadRedirect))?;
        // On a redirect, Retry-After is the least wait before following it (RFC 9110 10.2.3).
        hop.history.not_before =
            retry_after::demand(seen, now).and_then(|reason| reason.until()).unwrap_or_default();
        Ok(hop)
    }
}

/// Stands for an address in any of its spellings.
pub(crate) fn address_mark(url: &Url) -> u32 {
    short_digest(&spelling::normal(url))
}
