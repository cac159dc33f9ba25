//! The table of settings that make up a bot's conduct.

use std::time::Duration;

use super::value::{
    ClientError, Field, Forbidden, Groups, Purpose, Reading, Retention, Store, Unit, keyed,
};
use crate::base::Token;

/// Each token costs passes over every robots.txt that names it.
const MAX_HEEDED: usize = 64;

/// A list is lent as a slice, and everything else is copied.
macro_rules! getter {
    ($doc:literal $field:ident [$item:ty]) => {
        #[doc = $doc]
        pub fn $field(&self) -> &[$item] {
            &self.$field
        }
    };
    ($doc:literal $field:ident ($type:ty)) => {
        #[doc = $doc]
        pub fn $field(&self) -> $type {
            self.$field
        }
    };
}

macro_rules! stored {
    ([$item:ty]) => { Vec<$item> };
    (($type:ty)) => { $type };
}

macro_rules! settings {
    ($($key:literal $field:ident $type:tt $doc:literal;)*) => {
        /// What a profile promises to one host. [`Profile::conduct`](super::Profile::conduct)
        /// returns it.
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub struct Conduct {
            $($field: stored!($type),)*
        }

        impl Conduct {
            $(getter!($doc $field $type);)*

            /// Only a start for the presets, which set every key.
            pub(super) fn blank() -> Self {
                Self { $($field: Default::default(),)* }
            }

            keyed!($($key $field $doc;)*);
        }
    };
}

settings! {
    "usage.purposes" purposes [Purpose]
        "What content is used for: search, ai-input, ai-train. A site's refusal of one of them \
         denies the page. With none, usage signals are only reported.";
    "usage.reading" reading (Reading)
        "`standard` follows each specification to the letter. `cautious` also refuses what the \
         owner plainly meant to refuse.";
    "usage.tdmrep_file" tdmrep_file (bool)
        "Whether /.well-known/tdmrep.json is read before any page.";
    "usage.reserved" reserved (Store)
        "What is kept of a page under a text-and-data-mining reservation: `none`, `metadata` \
         (title and description) or `full` (it is only reported).";
    "usage.skip_reserved" skip_reserved (bool)
        "Whether a page that tdmrep.json reserves is not requested at all. It acts only with \
         `usage.tdmrep_file`.";
    "usage.use_levels" use_levels (bool)
        "Whether the `use` level of Content-Signal binds: `immediate` stores nothing, and \
         `reference` refuses training.";

    "robots.groups" groups (Groups)
        "`own-else-any` obeys the bot's own group, or else `*`. With `own-and-any`, both must \
         allow.";
    "robots.also_heed" also_heed [Token]
        "Other bots' product tokens whose refusals bind this bot too: their groups and usage \
         lines in robots.txt, and the robots tags addressed to them. Their grants open nothing.";
    "robots.max_age" robots_max_age (Duration)
        "How long a copy of a control file is used. It is not read again sooner, nor used later. \
         At most 24 hours.";
    "robots.recheck" recheck (bool)
        "Whether the control files of a host with stored pages are read again as soon as they \
         expire, so that a new refusal reaches those pages between visits.";
    "robots.uses" robots_uses (Option<u32>)
        "How many page requests one copy of robots.txt serves. 1 fetches it anew before each.";
    "robots.forbidden" robots_forbidden (Forbidden)
        "Whether to `allow` or `deny` pages when robots.txt answers 401 or 403.";

    "pace.one_request_per" one_request_per (Unit)
        "One request at a time, and the least gap, for each `hostname` or for each `site` \
         (registrable domain).";
    "pace.domain_at_once" domain_at_once (Option<u32>)
        "Requests under way at once to all hostnames of one registrable domain.";
    "pace.gap" gap (Duration)
        "The least time from the end of one response to the start of the next request. A longer \
         Crawl-delay is obeyed in full.";
    "pace.slow_factor" slow_factor (u32)
        "The gap is at least this many times the last response time. 0 turns that off.";
    "pace.slow_max" slow_max (Duration) "The longest gap that a slow response causes.";

    "budget.pages_per_visit" pages_per_visit (Option<u32>)
        "Page requests to one hostname in one visit, retries included.";
    "budget.partner_pages_per_visit" partner_pages_per_visit (Option<u32>)
        "The same for hosts listed with `partner = true`.";
    "budget.count_redirects" count_redirects (bool)
        "Whether each redirect hop counts as a page of the visit. If not, a page's redirects \
         within the site belong to its visit.";
    "budget.growth_percent" growth_percent (u32)
        "After the first visit, this share of the host's distinct known pages, where that is more \
         than the pages a visit.";
    "budget.revisit" revisit (Duration)
        "The time from the start of one visit to the next, and between two fetches of one page \
         without a recrawl.";
    "budget.domain_requests" domain_requests (Option<u32>)
        "Requests of every kind to one registrable domain, all subdomains together, in any \
         window.";
    "budget.domain_window" domain_window (Duration) "The length of that sliding window.";

    "backoff.too_many_requests" after_too_many_requests (Duration)
        "How long a host rests after a 429 without a usable Retry-After. With one, it rests \
         exactly as asked.";
    "backoff.unavailable" after_unavailable (Duration) "The same after a 503.";
    "backoff.failure" after_failure (Duration)
        "How long an address waits after another 5xx or no answer. The third such failure in a \
         row rests the whole host.";
    "backoff.failure_max" failure_max (Duration)
        "The host's longest rest for such failures while other pages answer. If none does, it is \
         at least a day.";
    "backoff.broken_max" broken_max (Duration)
        "An address that keeps failing while others answer is asked for after 1, 2, 4 and so on \
         visits, up to this time. 0 turns that off.";
    "backoff.doubling" doubling (bool) "Whether these rests double on each repeat.";
    "backoff.max" backoff_max (Duration)
        "Where the doubling stops. It never shortens a Retry-After.";
    "backoff.gap_max" grown_gap_max (Duration)
        "Each 429 or 503 doubles the host's gap, up to this, and each success takes a tenth off. \
         0 turns that off.";
    "backoff.challenge" after_challenge (Duration) "How long a host rests after a challenge page.";
    "backoff.forbidden_run" forbidden_run (Option<u32>)
        "After this many answers of 401 or 403 in a row, a host rests.";
    "backoff.forbidden_rest" after_forbidden_run (Duration) "How long it rests then.";
    "backoff.domain_run" domain_run (Option<u32>)
        "After this many answers of 429 or 503 in a row, from more than one of its hostnames, a \
         whole domain rests.";
    "backoff.domain_rest" domain_rest (Duration) "How long it rests then.";
    "backoff.client_error" client_error (ClientError)
        "When a page that answered 4xx is requested again: `next-visit`, or `never` (429 too).";
    "backoff.own_outage" own_outage (Option<Duration>)
        "A request that fails for the crawler's own network or proxy spends no visit, retry or \
         back-off. This is the longest wait before the next try. `never` charges the site.";

    "fetch.timeout" timeout (Duration)
        "The time that one request may take, from its permission to its last byte.";
    "fetch.retries" retries (u32)
        "How often a failed page request is repeated before the next visit.";
    "fetch.max_body" max_body (u64)
        "The most bytes of a page, on the wire and decoded, and of a sitemap on the wire.";
    "fetch.media_types" media_types [String]
        "The media types that are loaded beside HTML, such as `application/pdf` or `image/*`. \
         Such a file is judged by its headers, and its bytes are left to the caller.";
    "fetch.conditional" conditional (bool)
        "Whether a refetch sends If-None-Match and If-Modified-Since.";
    "fetch.full_after" full_after (Option<Duration>)
        "A page is fetched in full within this time, or `erasure.unreachable` if that is less, \
         since a 304 can hide a new refusal. `never` turns that off.";

    "discovery.follow_links" follow_links (bool) "Whether links are followed at all.";
    "discovery.skip_rel" skip_rel [String] "Links with one of these `rel` values are not followed.";
    "discovery.sitemaps" sitemaps (bool)
        "Whether sitemaps and feeds are read: those that robots.txt, a page or a seed names.";
    "discovery.sitemaps_per_visit" sitemaps_per_visit (u32)
        "Requests for sitemaps and feeds to one hostname in one visit.";
    "discovery.drop_tracking" drop_tracking (bool)
        "Whether well-known tracking and session parameters are dropped before a URL is queued.";
    "discovery.drop_parameters" drop_parameters [String]
        "Further parameters to drop, by name. A `*` at the end stands for any ending.";
    "discovery.max_depth" max_depth (u32) "The most links between a seed and a page.";
    "discovery.max_queued" max_queued (Option<u32>)
        "How many addresses that links have named may wait for their first request on one origin. \
         A site takes ten times as many, with those from sitemaps.";
    "discovery.max_url_length" max_url_length (u32) "The most bytes in a URL.";
    "discovery.max_repeats" max_repeats (u32) "How often one segment may occur in a path.";

    "store.fields" fields [Field]
        "What is kept of a page, beside its URL, time, status, refused uses and the decision's \
         id.";
    "store.languages" languages [String]
        "The declared languages whose pages are stored, such as `de` or `pt-BR`. `und` stands for \
         pages that declare none. An empty list stores all.";
    "store.one_copy" one_copy (bool)
        "Whether pages of a site with one canonical link or equal content are stored once.";
    "store.mask_contacts" mask_contacts (bool)
        "Whether email addresses and phone numbers are masked, except an organisation's own on \
         imprint, contact and about pages.";

    "erasure.delist" delist_within (Duration)
        "The time within which a search index must drop a page on the removals feed.";
    "erasure.erase" erase_within (Duration)
        "The time from the receipt of a request within which content and log entries are erased.";
    "erasure.log" keep_log (Retention)
        "How long log entries are kept, unless a hold or a stored page needs them. We suggest \
         `log = \"4y\"`, which outlasts a limitation period of three years from the year's end.";
    "erasure.unreachable" keep_unreachable (Duration)
        "How long a page is kept after it was last fetched or confirmed.";
    "erasure.gone_visits" gone_visits (Option<u32>)
        "A stored page is removed once it has answered 4xx or a temporary redirect on this many \
         visits in a row, or at once if it is never requested again. `unlimited` turns both off.";
}

impl Conduct {
    /// Whether `fetch.media_types` covers a media type, given without parameters.
    pub(crate) fn lists_media_type(&self, media_type: &str) -> bool {
        // A malformed type, such as `text/html charset=utf-8`, may well be a page.
        let parts = media_type.split_once('/').filter(|parts| is_name(parts.0) && is_name(parts.1));
        let Some((kind, subtype)) = parts else { return false };
        let fits = |range: &str, part: &str| range == "*" || range.eq_ignore_ascii_case(part);
        let mut ranges = self.media_types.iter().filter_map(|range| range.split_once('/'));
        ranges.any(|range| fits(range.0, kind) && fits(range.1, subtype))
    }

    /// The same for reading pages that are already stored: of any type, for no purpose yet, and
    /// without the work of extracting their fields.
    pub(crate) fn for_stored_pages(&self) -> Self {
        let (purposes, fields, media_types) = (Vec::new(), Vec::new(), vec!["*/*".into()]);
        Self {
            purposes,
            fields,
            media_types,
            mask_contacts: false,
            one_copy: false,
            ..self.clone()
        }
    }

    pub(crate) fn for_purpose(&self, purpose: Purpose) -> Self {
        Self { purposes: vec![purpose], ..self.clone() }
    }

    pub(super) fn make_partner(&mut self) {
        self.pages_per_visit = self.partner_pages_per_visit;
    }

    /// Why the value now under `key` is impossible, if it is.
    pub(super) fn objection(&self, key: &str) -> Option<&'static str> {
        let second = Duration::from_secs(1);
        let must_last = |value: Duration| (value < second).then_some("must be at least 1s");
        match key {
            "robots.max_age" if self.robots_max_age > 86_400 * second => {
                Some("must not exceed 24h (RFC 9309 2.4)")
            }
            "robots.max_age" => must_last(self.robots_max_age),
            "budget.revisit" => must_last(self.revisit),
            "budget.domain_window" => must_last(self.domain_window),
            "budget.domain_requests" if self.domain_requests > Some(100_000) => {
                Some("must not exceed 100000")
            }
            "budget.growth_percent" if self.growth_percent > 100 => Some("must not exceed 100"),
            "backoff.too_many_requests" => must_last(self.after_too_many_requests),
            "backoff.unavailable" => must_last(self.after_unavailable),
            "backoff.failure" => must_last(self.after_failure),
            "backoff.challenge" => must_last(self.after_challenge),
            "backoff.forbidden_rest" => must_last(self.after_forbidden_run),
            "backoff.domain_rest" => must_last(self.domain_rest),
            "backoff.own_outage" => self.own_outage.and_then(must_last),
            "fetch.full_after" => self.full_after.and_then(must_last),
            "fetch.timeout" if self.timeout.is_zero() || self.timeout > 3600 * second => {
                Some("must be from 1ms to 1h")
            }
            "fetch.max_body" if !(1024..=64 << 20).contains(&self.max_body) => {
                Some("must be from 1 KiB to 64 MiB")
            }
            "fetch.media_types" if !self.media_types.iter().all(|range| is_media_range(range)) => {
                Some("must list media types such as \"application/pdf\" or \"image/*\"")
            }
            "robots.also_heed" if self.also_heed.len() > MAX_HEEDED => {
                Some("must not list more than 64 tokens")
            }
            "discovery.max_url_length" if !(32..=8192).contains(&self.max_url_length) => {
                Some("must be from 32 to 8192")
            }
            "discovery.drop_parameters"
                if !self.drop_parameters.iter().all(|it| is_parameter(it)) =>
            {
                Some("must list names such as \"ref\" or \"campaign_*\"")
            }
            "store.languages" if !self.languages.iter().all(|range| is_language_range(range)) => {
                Some("must list language tags such as \"de\" or \"pt-BR\"")
            }
            "discovery.max_repeats" if self.max_repeats == 0 => Some("must be at least 1"),
            "discovery.sitemaps_per_visit" if self.sitemaps_per_visit == 0 => {
                Some("must be at least 1")
            }
            "erasure.delist" => must_last(self.delist_within),
            "erasure.erase" => must_last(self.erase_within),
            "erasure.log" => self.keep_log.duration().and_then(must_last),
            "erasure.unreachable" => must_last(self.keep_unreachable),
            _ => None,
        }
    }
}

/// RFC 9110 12.5.1. It goes into the Accept header as it stands.
fn is_media_range(range: &str) -> bool {
    range == "*/*"
        || range
            .split_once('/')
            .is_some_and(|(kind, sub)| is_name(kind) && (sub == "*" || is_name(sub)))
}

fn is_parameter(pattern: &str) -> bool {
    let name = pattern.strip_suffix('*').unwrap_or(pattern);
    !name.is_empty() && name.bytes().all(|it| it.is_ascii_graphic() && !b"*?&;=,#".contains(&it))
}

/// As much of BCP 47 as is kept of a page's declaration: a language, a script and a region.
fn is_language_range(range: &str) -> bool {
    let is_subtag = |(place, part): (usize, &str)| {
        let lengths = if place == 0 { 2..=3 } else { 2..=4 };
        place < 3
            && lengths.contains(&part.len())
            && part.bytes().all(|it| it.is_ascii_alphanumeric())
    };
    range.split('-').enumerate().all(is_subtag)
}

/// RFC 6838 4.2.
fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$&-^_.+".contains(c))
}
