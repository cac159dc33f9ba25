//! A URL in the queue, with everything that grows with the number of URLs and so stays out of the
//! site's state.

mod exchange;
mod extensions;
mod history;
mod outcome_builder;
pub(crate) mod url_filter;

use serde::{Deserialize, Serialize};
use url::Url;

use self::history::History;
use crate::base::json::is_default;
use crate::base::{Digest, Error, Timestamp, host};
use crate::profile::Store;
use crate::reason::{Code, Reason, Source};
use crate::request::{Kind, redact_userinfo};
use crate::response::{Fetched, Observation, retry_after};

pub(crate) use exchange::Exchange;
pub(crate) use outcome_builder::{OutcomeBuilder, TaskUpdate};

/// RFC 9309 2.3.1.2 asks for five. Pages get the same.
const MAX_REDIRECTS: usize = 5;

/// Longer than any profile accepts, so a URL that is cut here is still refused.
const MAX_KEPT_URL: usize = 8200;

/// The version of a saved [`Task`].
const FORMAT: u32 = 1;

/// How far links and sitemaps may lead from a seed. Redirects are followed wherever they point.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// The seed's hostname.
    #[default]
    Host,
    /// The seed's registrable domain.
    Domain,
    /// Anywhere.
    Any,
}

/// The scope of a crawl, and the hostname of the seed that it is measured from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Home(Scope, std::sync::Arc<str>);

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
    /// A short digest of each URL that redirected here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) via: Vec<u32>,
    /// The origin whose control file redirected here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) owner: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    home: Option<Home>,
    #[serde(default, skip_serializing_if = "is_default")]
    known_pages: u32,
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
    /// `.xml` or `.xml.gz`.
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
            known_pages: 0,
            history,
            delivery: None,
        }
    }

    /// The same address as a sitemap if this is a page, and otherwise as a page. For a queue that
    /// is asked about a bare URL.
    #[must_use]
    pub fn twin(&self) -> Self {
        let kind = if self.kind == Kind::Page { Kind::Sitemap } else { Kind::Page };
        self.child(self.url.clone(), kind)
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
    /// has the history.
    pub fn key(&self) -> String {
        match &self.owner {
            _ if self.delivery.is_some() => format!("delivery {} {}", self.kind.as_str(), self.url),
            Some(owner) => {
                format!("{} {} {owner} {}", self.kind.as_str(), self.url, self.via.len())
            }
            None => format!("{} {}", self.kind.as_str(), self.url),
        }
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

    /// How many pages of this hostname the queue knows, as last set.
    pub fn known_pages(&self) -> u32 {
        self.known_pages
    }

    /// Tells the engine how many pages of this hostname the queue knows, so that later visits can
    /// grow with the site. Set it on pages and sitemaps alike: the request that starts a visit
    /// fixes its size.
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

    /// Makes the next request unconditional, for a page whose copy was lost.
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
    pub(crate) fn afresh(&self) -> Self {
        let home = Home(Scope::Host, self.hostname().into());
        Self { depth: self.depth, home: Some(home), ..Self::new(self.url.clone(), self.kind) }
    }

    /// A task for each of these links that lies in scope.
    pub(crate) fn children<'a>(
        &'a self,
        urls: &'a [Url],
        kind: Kind,
    ) -> impl Iterator<Item = Self> + 'a {
        let child = move |url: &Url| Self {
            depth: self.depth.saturating_add(1),
            ..self.child(url.clone(), kind)
        };
        urls.iter().filter(|url| self.is_in_scope(url)).map(child)
    }

    /// The next hop. A seed that redirects takes its scope along, as from `example.com` to
    /// `www.example.com`.
    fn redirected(&self, target: Url) -> Self {
        let mut hop = self.child(target, self.kind);
        hop.via = self.via.iter().copied().chain([self.mark()]).collect();
        if self.kind.is_control() {
            hop.owner = Some(self.owner.clone().unwrap_or_else(|| host::origin(&self.url)));
        } else if self.depth == 0 {
            hop.home = self.home.as_ref().map(|home| Home(home.0, hop.hostname().into()));
        }
        hop
    }

    /// Whether this asks an origin for its robots.txt, and is no redirect on the way to one.
    pub(crate) fn opens_origin(&self) -> bool {
        self.kind == Kind::Robots && self.owner.is_none()
    }

    /// All that the log may show of a task whose host has opted out.
    pub(crate) fn root(&self) -> Self {
        Self::new(host::origin(&self.url).parse().unwrap_or_else(|_| self.url.clone()), self.kind)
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
        Self { home: None, owner, delivery, ..self.clone() }
    }

    pub(crate) fn delivered_digest(&self) -> Option<Digest> {
        self.delivery.as_ref()?.digest()
    }

    pub(crate) fn delivered_file(&mut self) -> Option<(Digest, &mut Option<std::sync::Arc<[u8]>>)> {
        let fetched = self.delivery.as_mut()?;
        Some((fetched.digest()?, &mut fetched.bytes))
    }

    fn is_in_scope(&self, url: &Url) -> bool {
        self.home.as_ref().is_some_and(|Home(scope, home)| match scope {
            Scope::Host => host::hostname(url) == &**home,
            Scope::Domain => host::site(host::hostname(url)) == host::site(home),
            Scope::Any => true,
        })
    }

    fn mark(&self) -> u32 {
        let [a, b, c, d, ..] = *Digest::of(self.url.as_str().as_bytes()).as_bytes();
        u32::from_be_bytes([a, b, c, d])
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
            .ok_or_else(|| {
                let target = seen.header("location").unwrap_or_default();
                Reason::new(Code::BadRedirect)
                    .quoting(Source::Header, format!("Location: {target}"))
            })?;
        // On a redirect, Retry-After is the least wait before following it (RFC 9110 10.2.3).
        hop.history.not_before =
            retry_after::demand(seen, now).and_then(|reason| reason.until()).unwrap_or_default();
        Ok(hop)
    }
}
