//! What sitemaps, feeds and start pages call new or changed, and how often a page has changed.
//!
//! A feed is read once a visit, so it must be long enough to hold a visit's news.

use std::cmp::Reverse;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Task;
use crate::base::Timestamp;
use crate::page::Document;
use crate::profile::Conduct;
use crate::request::Kind;
use crate::sitemap::Sitemap;

/// An entry is new for this long after its date, or for two visits if that is longer.
const RECENT: Duration = Duration::from_secs(30 * 86_400);

/// What orders the requests for a URL. No decision rests on it, and it never enters the log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Freshness {
    /// The latest date that a sitemap or a feed has given it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lastmod: Option<Timestamp>,
    /// Since when it is said to be new or changed, until its next answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub news: Option<Timestamp>,
    /// Stands for what it said when it last came in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    gist: Option<u64>,
    /// A bit for each of its last eight revisits, set if it had changed.
    changes: u8,
    /// How many of those there have been.
    revisits: u8,
}

impl Freshness {
    /// Takes in a page that has come in full, or with `None` a 304.
    pub fn on_page(&mut self, gist: Option<u64>) {
        if self.gist.is_some() {
            self.changes = self.changes << 1 | u8::from(gist.is_some() && gist != self.gist);
            self.revisits = 8.min(self.revisits + 1);
        }
        self.gist = gist.or(self.gist);
    }

    pub fn changes_often(self) -> bool {
        self.changes.count_ones() * 2 > self.revisits.into()
    }

    pub fn has_changed(self) -> bool {
        self.changes != 0
    }
}

impl Task {
    /// Whether a sitemap or a feed has dated it. Then it [brings news](Self::take_news).
    #[doc(hidden)]
    pub fn is_dated(&self) -> bool {
        self.history.freshness.lastmod.is_some()
    }

    /// Takes over the date of a newly found task with the same [`key`](Self::key). A later date
    /// than before moves it forward in a [schedule](crate::schedule), but never before it is due.
    /// Returns whether this task has changed.
    #[doc(hidden)]
    pub fn take_news(&mut self, found: &Self) -> bool {
        let (is_new, fetched) = (self.history.is_new(), self.history.fetched);
        let (own, Freshness { lastmod, news, .. }) =
            (&mut self.history.freshness, found.history.freshness);
        if lastmod <= own.lastmod {
            return false;
        }
        if is_new {
            own.news = own.news.or(news);
        } else if own.lastmod.is_some() || lastmod > Some(fetched) {
            own.news = lastmod;
        }
        own.lastmod = lastmod;
        true
    }

    /// A task for each entry of this list that lies in scope, the latest first.
    pub(super) fn listed(&self, list: &Sitemap, conduct: &Conduct, now: Timestamp) -> Vec<Self> {
        let recent = now.earlier_by(RECENT.max(conduct.revisit().saturating_mul(2)));
        // An entry that the queue lacks has come since the list was last read, or with the list.
        let undated = self.last_read().or(self.history.freshness.news);
        let undated = undated.or(list.is_feed().then_some(recent));
        let task = |(url, lastmod): (_, Option<Timestamp>)| {
            let mut task = match list.is_index() {
                true => self.indexed_sitemap(url)?,
                false => self.children(std::slice::from_ref(url), Kind::Page).next()?,
            };
            let news = lastmod.map_or(undated, |date| (date >= recent).then(|| date.min(now)));
            task.history.freshness = Freshness { lastmod, news, ..Freshness::default() };
            Some(task)
        };
        let mut tasks = Vec::from_iter(list.entries().filter_map(task));
        tasks.sort_by_key(|task| Reverse(task.history.freshness.lastmod));
        tasks
    }

    /// A task for each address in scope that this page leads to: links, its original, and feeds.
    pub(super) fn linked(&self, page: &Document, conduct: &Conduct) -> Vec<Self> {
        let original = page
            .canonical
            .as_slice()
            .iter()
            .filter(|it| conduct.one_copy() && *it != self.url() && !page.links().contains(it));
        let original = Vec::from_iter(original.cloned());
        let mut tasks = Vec::from_iter(self.children(&original, Kind::Page));
        tasks.extend(self.children(page.links(), Kind::Page));
        let is_start = self.depth == 0 || self.is_root();
        // A start page's link that the queue lacks has come since that was last read.
        let news = self.last_read().filter(|_| is_start);
        tasks.iter_mut().for_each(|task| task.history.freshness.news = news);
        // Elsewhere the first feed is the site's or the section's, and the others hold comments.
        let wanted = if is_start { usize::MAX } else { 1 };
        let feeds = self.children(&page.feeds, Kind::Sitemap).filter(|_| conduct.sitemaps());
        tasks.extend(feeds.take(wanted).map(|feed| Self { is_side_feed: !is_start, ..feed }));
        tasks
    }

    fn last_read(&self) -> Option<Timestamp> {
        Some(self.history.fetched).filter(|time| *time > Timestamp::MIN)
    }
}
