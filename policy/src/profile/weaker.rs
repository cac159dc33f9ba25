//! Which of two values of a setting asks less of the crawler: one row for each key.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::{Conduct, Unit};
use crate::base::units;
use Level::{Choice, Count, Flag, Never, Size, Time, Unlimited};
use Weaker::{Added, Dropped, Higher, Later, Lower, Neither, Widened};

/// The value of a setting. It displays and serialises as a profile spells it, without quotes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// On or off.
    Flag(bool),
    /// A number.
    Count(u32),
    /// More than any number.
    Unlimited,
    /// A length of time.
    Time(Duration),
    /// Longer than any time.
    Never,
    /// A number of bytes.
    Size(u64),
    /// One of a few words.
    Choice(&'static str),
    /// Names or patterns.
    List(Vec<String>),
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Flag(is_on) => write!(f, "{is_on}"),
            Count(count) => write!(f, "{count}"),
            Unlimited => f.write_str("unlimited"),
            Time(time) => f.write_str(&units::format_duration(*time)),
            Never => f.write_str("never"),
            Size(bytes) => f.write_str(&units::format_size(*bytes)),
            Choice(word) => f.write_str(word),
            Self::List(items) => write!(f, "[{}]", items.join(", ")),
        }
    }
}

impl Serialize for Level {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Whether the first item of a list takes in the second, which is another.
type Covers = fn(&str, &str) -> bool;

/// The way in which a value gets weaker.
#[derive(Clone, Copy)]
pub(super) enum Weaker {
    /// `true` is higher than `false`.
    Higher,
    Lower,
    /// The choices, from the strictest.
    Later(&'static [&'static str]),
    /// A list of what the crawler takes.
    Added(Covers),
    /// The same, where an empty list takes all.
    Widened(Covers),
    /// A list of what the crawler leaves alone.
    Dropped(Covers),
    /// No site fares worse by either value.
    Neither,
}

impl Weaker {
    pub fn holds(self, value: &Level, than: &Level) -> bool {
        match (self, value, than) {
            (Higher, ..) => value > than,
            (Lower, ..) => value < than,
            (Later(order), Choice(value), Choice(than)) => {
                let place = |word: &str| order.iter().position(|it| *it == word);
                place(value) > place(than)
            }
            (Widened(_), Level::List(ours), Level::List(theirs))
                if ours.is_empty() || theirs.is_empty() =>
            {
                !theirs.is_empty()
            }
            (Added(covers) | Widened(covers), Level::List(ours), Level::List(theirs)) => {
                !ours.iter().all(within(theirs, covers))
            }
            (Dropped(covers), Level::List(ours), Level::List(theirs)) => {
                !theirs.iter().all(within(ours, covers))
            }
            _ => false,
        }
    }

    /// Of two lists that are each weaker than the other, it has what both promise.
    pub fn strictest(self, known: &Level, new: &Level) -> Level {
        let (Level::List(ours), Level::List(theirs), true, true) =
            (known, new, self.holds(known, new), self.holds(new, known))
        else {
            return if self.holds(known, new) { new } else { known }.clone();
        };
        let mut items = Vec::new();
        if let Added(covers) | Widened(covers) = self {
            let (in_ours, in_theirs) = (within(ours, covers), within(theirs, covers));
            items.extend(ours.iter().chain(theirs).filter(|it| in_ours(it) && in_theirs(it)));
        } else {
            items.extend(ours.iter().chain(theirs));
        }
        items.sort();
        items.dedup();
        match (self, items.is_empty()) {
            // An empty list would take all.
            (Widened(_), true) => known.clone(),
            _ => Level::List(items.into_iter().cloned().collect()),
        }
    }
}

/// `list` is sorted. One site may have 250,000 exclusions, so the search for a wider item gives up
/// on a long list, which errs towards naming a change.
fn within(list: &[String], covers: Covers) -> impl Fn(&String) -> bool {
    move |item| {
        list.binary_search(item).is_ok() || list.iter().take(1000).any(|it| covers(it, item))
    }
}

pub(super) const ITSELF: Covers = |_, _| false;
pub(super) const SUFFIX: Covers =
    |wide, item| item.strip_suffix(wide).is_some_and(|rest| rest.ends_with('.'));
pub(super) const PATH: Covers = |wide, item| !wide.ends_with('$') && item.starts_with(wide);
const WILDCARD: Covers = |wide, item| {
    wide == "*/*" || wide.strip_suffix('*').is_some_and(|start| item.starts_with(start))
};
const LANGUAGE: Covers =
    |wide, item| item.strip_prefix(wide).is_some_and(|rest| rest.starts_with('-'));
const FIELD: Covers = |wide, item| {
    matches!(
        (wide, item),
        ("text", "main_text" | "snippet" | "heading")
            | ("links", "internal_links" | "external_links" | "imprint_link" | "privacy_link")
    )
};

pub(super) fn list(items: impl IntoIterator<Item = impl Into<String>>) -> Level {
    let mut items = Vec::from_iter(items.into_iter().map(Into::into));
    items.sort();
    items.dedup();
    Level::List(items)
}

fn names(items: impl IntoIterator<Item = impl AsRef<str>>) -> Level {
    list(items.into_iter().map(|item| item.as_ref().to_ascii_lowercase()))
}

pub(super) fn limit(count: Option<u32>) -> Level {
    count.map_or(Unlimited, Count)
}

fn term(time: Option<Duration>) -> Level {
    time.map_or(Never, Time)
}

/// A key, the way in which it gets weaker, its value, and whether it has any effect.
pub(super) type Row = (&'static str, Weaker, fn(&Conduct) -> Level, fn(&Conduct) -> bool);

macro_rules! rows {
    ($it:ident: $($key:literal $weaker:expr, $level:expr $(, if $acts:expr)?;)*) => {
        [$(($key, $weaker, |$it| $level, |#[allow(unused)] $it| true $(&& $acts)?)),*]
    };
}

/// Its length is that of the keys, so a key without a row does not compile. What a site's owner
/// would ask about first stands first.
pub(super) const CONDUCT: [Row; Conduct::KEYS.len()] = rows! { it:
    "usage.reserved" Later(&["none", "metadata", "full"]), Choice(it.reserved().as_str());
    // With no purpose, no refusal binds.
    "usage.purposes" Widened(ITSELF), list(it.purposes().iter().map(|it| it.as_str()));
    "pace.gap" Lower, Time(it.gap());
    "usage.tdmrep_file" Lower, Flag(it.tdmrep_file());
    "usage.skip_reserved" Lower, Flag(it.skip_reserved()), if it.tdmrep_file();
    "usage.reading" Later(&["cautious", "standard"]), Choice(it.reading().as_str());
    "usage.use_levels" Lower, Flag(it.use_levels());

    "robots.groups" Later(&["own-and-any", "own-else-any"]), Choice(it.groups().as_str());
    "robots.also_heed" Dropped(ITSELF), names(it.also_heed().iter().map(|it| it.as_str()));
    "robots.max_age" Higher, Time(it.robots_max_age());
    "robots.recheck" Lower, Flag(it.recheck());
    "robots.uses" Higher, limit(it.robots_uses());
    "robots.forbidden" Later(&["deny", "allow"]), Choice(it.robots_forbidden().as_str());

    "pace.one_request_per" Later(&["site", "hostname"]), Choice(it.one_request_per().as_str());
    "pace.domain_at_once" Higher, limit(it.domain_at_once()), if it.one_request_per() != Unit::Site;
    "pace.slow_factor" Lower, Count(it.slow_factor());
    "pace.slow_max" Lower, Time(it.slow_max()), if it.slow_factor() > 0;

    "budget.pages_per_visit" Higher, limit(it.pages_per_visit());
    // A partner may have the ordinary budget too.
    "budget.partner_pages_per_visit" Higher,
        limit(it.partner_pages_per_visit()).max(limit(it.pages_per_visit()));
    "budget.count_redirects" Lower, Flag(it.count_redirects()), if it.pages_per_visit().is_some();
    "budget.growth_percent" Higher, Count(it.growth_percent()), if it.pages_per_visit().is_some();
    "budget.revisit" Lower, Time(it.revisit());
    "budget.domain_requests" Higher, limit(it.domain_requests());
    "budget.domain_window" Lower, Time(it.domain_window()), if it.domain_requests().is_some();

    "backoff.too_many_requests" Lower, Time(it.after_too_many_requests());
    "backoff.unavailable" Lower, Time(it.after_unavailable());
    "backoff.failure" Lower, Time(it.after_failure());
    "backoff.failure_max" Lower, Time(it.failure_max());
    "backoff.broken_max" Lower, Time(it.broken_max());
    "backoff.doubling" Lower, Flag(it.doubling());
    "backoff.max" Lower, Time(it.backoff_max()), if it.doubling();
    "backoff.gap_max" Lower, Time(it.grown_gap_max());
    "backoff.challenge" Lower, Time(it.after_challenge());
    "backoff.forbidden_run" Higher, limit(it.forbidden_run());
    "backoff.forbidden_rest" Lower, Time(it.after_forbidden_run()), if it.forbidden_run().is_some();
    "backoff.domain_run" Higher, limit(it.domain_run());
    "backoff.domain_rest" Lower, Time(it.domain_rest()), if it.domain_run().is_some();
    "backoff.client_error" Later(&["never", "next-visit"]), Choice(it.client_error().as_str());
    "backoff.own_outage" Lower, term(it.own_outage());

    "fetch.timeout" Higher, Time(it.timeout());
    "fetch.retries" Higher, Count(it.retries());
    "fetch.max_body" Higher, Size(it.max_body());
    "fetch.media_types" Added(WILDCARD), names(it.media_types());
    "fetch.conditional" Lower, Flag(it.conditional());
    "fetch.full_after" Higher, term(it.full_after()), if it.conditional();

    "discovery.follow_links" Higher, Flag(it.follow_links());
    "discovery.skip_rel" Dropped(ITSELF), names(it.skip_rel()), if it.follow_links();
    "discovery.sitemaps" Higher, Flag(it.sitemaps());
    "discovery.sitemaps_per_visit" Higher, Count(it.sitemaps_per_visit()), if it.sitemaps();
    "discovery.drop_tracking" Lower, Flag(it.drop_tracking());
    "discovery.drop_parameters" Dropped(WILDCARD), names(it.drop_parameters());
    "discovery.max_depth" Higher, Count(it.max_depth()), if it.follow_links();
    // The budgets say how much of the queue is requested.
    "discovery.max_queued" Neither, limit(it.max_queued());
    "discovery.max_url_length" Higher, Count(it.max_url_length());
    "discovery.max_repeats" Higher, Count(it.max_repeats());

    "store.fields" Added(FIELD), list(it.fields().iter().map(|it| it.as_str()));
    "store.languages" Widened(LANGUAGE), names(it.languages());
    "store.one_copy" Lower, Flag(it.one_copy());
    "store.mask_contacts" Lower, Flag(it.mask_contacts());

    "erasure.delist" Higher, Time(it.delist_within());
    "erasure.erase" Higher, Time(it.erase_within());
    "erasure.unreachable" Higher, Time(it.keep_unreachable());
    "erasure.gone_visits" Higher, limit(it.gone_visits());
    "erasure.log" Higher, term(it.keep_log().duration());
};

#[cfg(test)]
#[test]
fn each_key_has_one_row() {
    for (key, _) in Conduct::KEYS {
        assert_eq!(CONDUCT.iter().filter(|row| row.0 == *key).count(), 1, "{key}");
    }
}
