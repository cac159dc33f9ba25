//! One URL explained in full, without a request and without a record.

use std::time::Duration;

use url::Url;

use crate::base::Head;
use crate::page::language;
use crate::profile::{Field, Store};
use crate::reason::{Code, Reason};
use crate::request::{Kind, control_address};
use crate::response::{Body, Observation, ResponseParser, retry_after};
use crate::site::{Access, Origin, RobotsCheck, Site};
use crate::task::{Task, url_filter};
use crate::usage::{Form, Usage};

/// What a site says about one URL, as far as its control files and a response are at hand.
#[derive(Debug)]
pub struct Inspection {
    is_allowed: Option<bool>,
    reasons: Vec<Reason>,
    skipped: Option<Reason>,
    needs: Option<Task>,
    assumed_absent: Vec<Kind>,
    crawl_delay: Option<Duration>,
    usage: Usage,
    store: Option<Store>,
    title: Option<String>,
    links: Vec<Url>,
}

impl Inspection {
    /// Whether the site, and the profile's scope, let this crawler fetch the URL. `None` without a
    /// robots.txt of the URL's origin, and while a control file is unreachable.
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

    /// The control files that the profile reads, and that were [taken to be
    /// absent](crate::Engine::dangerous_assume_absent) because they were not at hand.
    pub fn assumed_absent(&self) -> &[Kind] {
        &self.assumed_absent
    }

    /// The Crawl-delay that applies.
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// What the usage signals say. Unless the URL [is allowed](Self::is_allowed), nothing may be
    /// stored, indexed or followed.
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

pub(super) fn inspect(
    site: &Site,
    url: &Url,
    response: Option<(&Head, &[u8])>,
    assumes_absent: bool,
    check: RobotsCheck<'_>,
) -> Inspection {
    let RobotsCheck { token, conduct, now, .. } = check;
    let task = Task::new(url.clone(), Kind::Page);
    let url = task.url();
    let unknown = Origin::new(url);
    let origin = site.origin(url).unwrap_or(&unknown);
    let refusal = url_filter::invalidity(url)
        .or_else(|| site.is_blocked(task.hostname()).then(|| Reason::new(Code::OptedOut)))
        .or_else(|| site.bar_of(&task).map(|bar| Reason::new(bar.code())))
        .or_else(|| check.exclusions.of_page(url));
    let mut needs = None;
    let access = match (refusal, check.check(Some(origin), url, Kind::Page)) {
        (Some(reason), _) => Access::Refused(vec![reason], None),
        (None, Access::Needs(kind)) => {
            needs = Some(task.child(control_address(url, kind), kind));
            let unchecked = || vec![Reason::new(Code::RobotsNotChecked)];
            let access = match origin.robots {
                Some(_) => check.by_last_copy(origin, url),
                None if assumes_absent => Access::Allowed(unchecked()),
                None => Access::Postponed(unchecked()),
            };
            match access {
                Access::Refused(..) => access,
                _ => check.by_reservations(origin, url).unwrap_or(access),
            }
        }
        (None, access) => access,
    };
    let (mut is_allowed, mut reasons) = match access {
        Access::Allowed(reasons) => (Some(true), reasons),
        Access::Refused(reasons, _) => (Some(false), reasons),
        Access::Postponed(reasons) => (None, reasons),
        Access::Needs(_) => (None, vec![Reason::new(Code::RobotsNeeded)]),
    };

    let parser = ResponseParser::plain(url, Kind::Page, token, conduct);
    let parsed = response.map(|(head, body)| parser.parse(head, body));
    let seen = parsed.as_ref().map(|(seen, _)| seen);
    let usage = check.judge(Some(origin), url, seen.map(|seen| (seen.statements(), seen.form())));
    reasons.extend(
        seen.filter(|seen| !seen.html_read || seen.is_redirect())
            .map(|seen| seen.describe(Kind::Page)),
    );
    reasons.extend(seen.and_then(Observation::listed_type));
    reasons.extend(seen.and_then(|seen| retry_after::demand(seen, now)));
    reasons.extend(seen.and_then(|seen| retry_after::reset(seen, now)));
    let unmentioned: Vec<Reason> =
        usage.reasons().iter().filter(|reason| !reasons.contains(reason)).cloned().collect();
    reasons.extend(unmentioned);
    if is_allowed != Some(false) && usage.refuses_purpose() {
        is_allowed = Some(false);
        reasons.sort_by_key(|reason| reason.code() != Code::PurposeRefused);
    }
    let document = parsed.as_ref().and_then(|(_, body)| match body {
        Body::Page(document) => Some(document),
        _ => None,
    });
    let usable = document.filter(|_| is_allowed == Some(true));
    let keeps_redirects = conduct.fields().contains(&Field::RedirectTarget);
    let is_read = seen.is_some_and(|seen| {
        seen.form() != Form::Unread && (keeps_redirects || !seen.is_redirect())
    });
    let is_wanted = document.is_none_or(|it| language::is_stored(it.language.as_deref(), conduct));
    reasons.extend((!is_wanted).then(|| Reason::new(Code::OtherLanguage)));
    let is_stored = is_read && is_wanted && is_allowed == Some(true);
    let store = if is_stored { usage.store() } else { Store::None };
    let read = [Kind::Robots].into_iter().chain(conduct.tdmrep_file().then_some(Kind::Tdmrep));
    let is_assumed = |kind: &Kind| assumes_absent && origin.control(*kind).is_none();
    Inspection {
        is_allowed,
        reasons,
        skipped: url_filter::limit(&task, site.has_room_for(url), conduct),
        needs,
        assumed_absent: read.filter(is_assumed).collect(),
        crawl_delay: origin.crawl_delay.as_ref().map(|delay| delay.length),
        store: response.map(|_| store),
        title: document.and_then(|document| document.title()).map(Into::into),
        links: usable
            .filter(|_| usage.follow())
            .map(|document| document.links().to_vec())
            .unwrap_or_default(),
        usage: if is_allowed == Some(true) { usage } else { usage.barred() },
    }
}
