//! One URL explained in full, without a request and without a record.

use std::time::Duration;

use url::Url;

use super::access::Access;
use super::control::{self, Fetched, Finding, Origin};
use super::observation::{Body, Examiner};
use super::settle::describe;
use super::site::Site;
use super::task::{Kind, Task};
use super::{Effects, Engine, admit};
use crate::base::{Digest, Head, Timestamp, host};
use crate::profile::Store;
use crate::reason::{Code, Reason};
use crate::robots;
use crate::usage::Usage;

/// What a site says about one URL, as far as its control files and a response are at hand.
#[derive(Debug)]
pub struct Inspection {
    is_allowed: Option<bool>,
    reasons: Vec<Reason>,
    skipped: Option<Reason>,
    needs: Option<Task>,
    crawl_delay: Option<Duration>,
    usage: Usage,
    store: Option<Store>,
    title: Option<String>,
    links: Vec<Url>,
}

impl Inspection {
    /// Whether the site lets this crawler fetch the URL. `None` while a control file is
    /// unreachable.
    pub fn is_allowed(&self) -> Option<bool> {
        self.is_allowed
    }

    /// Why, with the deciding reason first.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }

    /// Why a crawl would skip the URL although the site allows it: its type, its length or a trap.
    pub fn skipped(&self) -> Option<&Reason> {
        self.skipped.as_ref()
    }

    /// A control file that was not at hand, and so was not checked.
    pub fn needs(&self) -> Option<&Task> {
        self.needs.as_ref()
    }

    /// The Crawl-delay that applies.
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// What the usage signals say.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// How much of the response may be stored. `None` without a response.
    pub fn store(&self) -> Option<Store> {
        self.store
    }

    /// The page's title.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The links that the page lets this crawler follow.
    pub fn links(&self) -> &[Url] {
        &self.links
    }
}

impl Engine {
    /// Makes `bytes` the site's copy of a control file for the origin of `url`, as if it had been
    /// fetched at `now`.
    ///
    /// No record shows where it came from, so a log of later decisions on this site would not
    /// replay.
    pub fn dangerous_supply(
        &self,
        site: &mut Site,
        url: &Url,
        kind: Kind,
        bytes: &[u8],
        now: Timestamp,
    ) {
        let bytes = &bytes[..bytes.len().min(robots::MAX_BYTES + 1)];
        let fetched = Fetched {
            at: now,
            status: None,
            finding: Finding::File(Digest::of(bytes)),
            bytes: Some(bytes.into()),
        };
        if kind.is_control() {
            self.parse_files(site, host::hostname(url));
            self.accept(
                site,
                &Task::new(control::address(url, kind), kind),
                fetched,
                &mut Effects::default(),
            );
        }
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
    /// engine.dangerous_supply(&mut site, &url, Kind::Robots, b"User-agent: *\nDisallow: /drafts/", now);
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
        self.parse_files(site, host::hostname(url));
        let task = Task::new(url.clone(), Kind::Page);
        let (url, conduct) = (task.url(), self.profile().conduct(task.hostname()));
        let unknown = Origin::new(url);
        let origin = site.origin(url).unwrap_or(&unknown);
        let refusal = admit::invalidity(url)
            .or_else(|| site.is_blocked(task.hostname()).then(|| Reason::new(Code::OptedOut)));
        let mut needs = None;
        let access = match (refusal, self.access(Some(origin), url, Kind::Page, conduct, now)) {
            (Some(reason), _) => Access::Refused(vec![reason], None),
            (None, Access::Needs(kind)) => {
                needs = Some(task.child(control::address(url, kind), kind));
                self.by_robots(origin, url, conduct, now)
            }
            (None, access) => access,
        };
        let (mut is_allowed, mut reasons) = match access {
            Access::Allowed(reasons) => (Some(true), reasons),
            Access::Refused(reasons, _) => (Some(false), reasons),
            Access::Postponed(reasons) => (None, reasons),
            Access::Needs(_) => (None, vec![Reason::new(Code::RobotsNeeded)]),
        };

        let examiner = Examiner { url, kind: Kind::Page, token: &self.shared.token, conduct };
        let examined = response.map(|(head, body)| examiner.examine(head, body));
        let seen = examined.as_ref().map(|(seen, _)| seen);
        let usage = self.judge(
            Some(origin),
            url,
            seen.map(|seen| (seen.statements(), seen.html_read)),
            conduct,
            now,
        );
        reasons.extend(seen.filter(|seen| !seen.html_read).map(|seen| describe(seen, Kind::Page)));
        reasons.extend(seen.and_then(|seen| super::retry_after::demand(seen, now)));
        let unmentioned: Vec<Reason> =
            usage.reasons().iter().filter(|reason| !reasons.contains(reason)).cloned().collect();
        reasons.extend(unmentioned);
        if is_allowed == Some(true) && usage.refuses_purpose() {
            is_allowed = Some(false);
            reasons.sort_by_key(|reason| reason.code() != Code::PurposeRefused);
        }
        let document = examined.as_ref().and_then(|(_, body)| match body {
            Body::Page(document) => Some(document),
            _ => None,
        });
        let usable = document.filter(|_| is_allowed == Some(true));
        Inspection {
            is_allowed,
            reasons,
            skipped: admit::limit(site, &task, conduct),
            needs,
            crawl_delay: origin.crawl_delay.as_ref().map(|delay| delay.length),
            store: response.map(|_| usable.map_or(Store::None, |_| usage.store())),
            title: document.and_then(|document| document.title()).map(Into::into),
            links: usable
                .filter(|_| usage.follow())
                .map(|document| document.links().to_vec())
                .unwrap_or_default(),
            usage,
        }
    }
}
