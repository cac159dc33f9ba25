//! The table of reason codes. A released code keeps its name and its meaning.

use serde::{Deserialize, Serialize};

/// Why the engine heeds a reason, so that a report can tell duty from courtesy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// A clause of an RFC, such as `RFC 9309 2.2.2`.
    Rfc(&'static str),
    /// The specification of a signal, such as `TDMRep 6.2`.
    Signal(&'static str),
    /// The operator's promise, by its key in the profile.
    Promise(&'static str),
    /// No text demands it.
    Courtesy,
}

macro_rules! codes {
    ($($variant:ident $name:literal $basis:expr, $sentence:literal;)*) => {
        /// The stable name of a kind of reason.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`: ", $sentence, ".")] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in logs and JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What stands behind it.
            pub fn basis(self) -> Basis {
                use Basis::{Courtesy, Promise, Rfc, Signal};
                match self { $(Self::$variant => $basis,)* }
            }

            /// What it means, in English, without a full stop. The wording may change.
            pub fn sentence(self) -> &'static str {
                match self { $(Self::$variant => $sentence,)* }
            }
        }
    };
}

codes! {
    // The rules of robots.txt.
    RobotsAllow "robots_allow" Rfc("RFC 9309 2.2.2"), "robots.txt allows this address";
    RobotsDisallow "robots_disallow" Rfc("RFC 9309 2.2.2"), "robots.txt disallows this address";
    RobotsNoMatch "robots_no_match" Rfc("RFC 9309 2.2.2"),
        "No rule in robots.txt applies to this address";
    RobotsItself "robots_itself" Rfc("RFC 9309 2.2.2"), "robots.txt itself may always be fetched";
    RobotsAnyGroup "robots_any_group" Promise("robots.groups"),
        "The group for all crawlers disallows this address, and the profile obeys it beside its \
         own";
    RobotsManagedTie "robots_managed_tie" Courtesy,
        "The owner's own rule disallows this address, and an Allow that Cloudflare added does not \
         outweigh it";
    RobotsRepairedRule "robots_repaired_rule" Courtesy,
        "A malformed rule plainly means to disallow this address";
    RobotsAgentList "robots_agent_list" Courtesy,
        "A group that names this crawler in a comma-separated list disallows this address";
    RobotsTooComplex "robots_too_complex" Courtesy,
        "The wildcard rules take too much work to check for this address, so it is refused";
    RobotsCut "robots_cut" Rfc("RFC 9309 2.5"),
        "robots.txt is larger than 2 MiB, and only that much was read";

    // Fetching control files.
    ControlFile "control_file" Rfc("RFC 9309 2.3"),
        "A control file needs no permission from robots.txt";
    ControlFileCurrent "control_file_current" Promise("robots.max_age"),
        "Our copy of this control file is current, so it is not requested again";
    RobotsNeeded "robots_needed" Rfc("RFC 9309 2.4"),
        "There is no current copy of robots.txt, so it is fetched first";
    RobotsRead "robots_read" Rfc("RFC 9309 2.3.1.1"), "robots.txt was read";
    RobotsAbsent "robots_absent" Rfc("RFC 9309 2.3.1.3"),
        "The site offers no robots.txt, so no rule restricts fetching";
    RobotsForbidden "robots_forbidden" Promise("robots.forbidden"),
        "The site refuses access to robots.txt, which the profile takes as a refusal of every \
         page";
    RobotsUnreachable "robots_unreachable" Rfc("RFC 9309 2.3.1.4"),
        "robots.txt is unreachable, so its rules were not read and no page is fetched";
    RobotsNotChecked "robots_not_checked" Courtesy,
        "No robots.txt was given, so its rules were not checked";
    TdmrepNeeded "tdmrep_needed" Signal("TDMRep 6.1"),
        "There is no current copy of tdmrep.json, so it is fetched first";
    TdmrepRead "tdmrep_read" Signal("TDMRep 6.1"), "tdmrep.json was read";
    TdmrepAbsent "tdmrep_absent" Signal("TDMRep 6.1"), "The site offers no tdmrep.json";
    TdmrepUnreachable "tdmrep_unreachable" Promise("usage.tdmrep_file"),
        "tdmrep.json is unreachable, so pages are postponed";

    // Waits.
    InFlight "in_flight" Promise("pace.one_request_per"), "Another request is still under way";
    Gap "gap" Promise("pace.gap"), "The least gap between two requests applies";
    CrawlDelay "crawl_delay" Signal("Crawl-delay"), "The site asks for a gap between requests";
    SlowServer "slow_server" Promise("pace.slow_factor"),
        "The server answered slowly, so the gap is longer";
    GrownGap "grown_gap" Promise("backoff.gap_max"),
        "The server was overloaded, so the gap is longer";
    RetryAfter "retry_after" Rfc("RFC 9110 10.2.3"), "The server asked for a pause";
    Backoff "backoff" Promise("backoff"), "The server was overloaded or failed, so the host rests";
    Challenge "challenge" Promise("backoff.challenge"),
        "The site answered with a challenge page, which is never bypassed, so the host rests";
    VisitBudget "visit_budget" Promise("budget.pages_per_visit"),
        "This visit has reached its limit for the host";
    DomainBudget "domain_budget" Promise("budget.domain_requests"),
        "The domain has had all the requests that it gets in one period";
    Revisit "revisit" Promise("budget.revisit"), "This address is not due again yet";
    Retry "retry" Promise("fetch.retries"), "The request failed, and will be tried again";
    ClockBehind "clock_behind" Courtesy, "The clock is behind the site's last record";

    // Addresses that are never requested.
    OptedOut "opted_out" Promise("erasure"),
        "The owner has opted out, so the host is blocked for good";
    InvalidUrl "invalid_url" Courtesy, "This is not a valid http or https address";
    Userinfo "userinfo" Courtesy,
        "The address holds a user name or password, and the crawler never logs in";
    PrivateAddress "private_address" Courtesy,
        "The host has a private, loopback or link-local address, which is refused unless \
         --allow-private is given";
    ExcludedType "excluded_type" Promise("fetch.max_body"),
        "This is not an HTML page, so it is not loaded";
    PermanentClientError "permanent_client_error" Promise("backoff.client_error"),
        "This address answered with a client error, so it is never requested again";
    TooDeep "too_deep" Promise("discovery.max_depth"),
        "This address is too many links away from a seed";
    UrlTooLong "url_too_long" Promise("discovery.max_url_length"), "This address is too long";
    RepeatingPath "repeating_path" Promise("discovery.max_repeats"),
        "A segment repeats so often in this address that it looks like a trap";
    TooManyOrigins "too_many_origins" Courtesy,
        "The site has more than 1,000 origins, which looks like a trap";
    SitemapsOff "sitemaps_off" Promise("discovery.sitemaps"), "The profile reads no sitemaps";
    WrongSite "wrong_site" Courtesy, "The caller passed the state of another site";

    // What became of a request.
    Fetched "fetched" Rfc("RFC 9110 15.3"), "The page was fetched";
    NotModified "not_modified" Rfc("RFC 9110 15.4.5"), "The page has not changed";
    Redirect "redirect" Rfc("RFC 9110 15.4"),
        "The server redirects to another address, which gets its own decision";
    BadRedirect "bad_redirect" Rfc("RFC 9309 2.3.1.2"),
        "The redirect loops, has no usable target, repeats a cookie or is more than the fifth in \
         a row";
    ClientError "client_error" Rfc("RFC 9110 15.5"),
        "The server refused the request or has no such page";
    ServerError "server_error" Rfc("RFC 9110 15.6"), "The server failed or is overloaded";
    NoAnswer "no_answer" Promise("fetch.timeout"), "No complete answer arrived";
    TooLarge "too_large" Promise("fetch.max_body"),
        "The body is larger than the limit, so none of it is kept";
    Undecodable "undecodable" Rfc("RFC 9110 8.4"), "The body could not be decoded";
    LateAnswer "late_answer" Courtesy,
        "The answer came after its permission had lapsed, so none of it is kept";
    OutcomeUnknown "outcome_unknown" Courtesy,
        "No answer was recorded before the permission lapsed, so the outcome is unknown";
    SitemapRead "sitemap_read" Signal("sitemaps.org"), "The sitemap was read";
    SitemapCut "sitemap_cut" Signal("sitemaps.org"),
        "The sitemap passes the body limit, 50,000 addresses or 50 MiB, and only that much was read";
    SitemapInvalid "sitemap_invalid" Signal("sitemaps.org"),
        "The sitemap is damaged or is no sitemap";
    Expired "expired" Promise("erasure.unreachable"),
        "The page has not been seen for so long that it is deleted";
    ProfileNarrowed "profile_narrowed" Promise("store.fields"),
        "The page was stored under a profile that kept more of it, so it is deleted";

    // Usage signals.
    ContentSignalNo "content_signal_no" Signal("Content Signals Policy"),
        "Content-Signal refuses a use";
    ContentSignalYes "content_signal_yes" Signal("Content Signals Policy"),
        "Content-Signal grants a use";
    ContentUsageNo "content_usage_no" Signal("draft-ietf-aipref-attach"),
        "Content-Usage refuses a use";
    ContentUsageYes "content_usage_yes" Signal("draft-ietf-aipref-attach"),
        "Content-Usage grants a use";
    TrainingGroupNo "training_group_no" Signal("draft-kelley-aipref-training-preference-signal"),
        "The `__usage_ai-training` group refuses AI training";
    TrainingGroupYes "training_group_yes" Signal("draft-kelley-aipref-training-preference-signal"),
        "The `__usage_ai-training` group grants AI training";
    InheritedRefusal "inherited_refusal" Courtesy,
        "A use is refused for all crawlers, and this crawler's own group does not say otherwise";
    MisspeltRefusal "misspelt_refusal" Courtesy,
        "A misspelt statement plainly means to refuse a use";
    ImpliedRefusal "implied_refusal" Courtesy,
        "A broader or older form of statement plainly means to refuse a use";
    TooManySignals "too_many_signals" Courtesy,
        "There are more or longer usage statements than are read, so the rest count as refusals";
    PurposeRefused "purpose_refused" Promise("usage.purposes"),
        "The site refuses a purpose of this crawler";
    TdmReserved "tdm_reserved" Signal("TDMRep 5.1"), "Text and data mining is reserved";
    TdmNotReserved "tdm_not_reserved" Signal("TDMRep 5.1"),
        "The site states that text and data mining is not reserved";
    TdmConflict "tdm_conflict" Courtesy,
        "One statement reserves text and data mining and another does not, so the reservation \
         stands";
    TermsNotEvaluated "terms_not_evaluated" Courtesy,
        "The site names a licence, policy or price, and those terms were not evaluated";
    Noindex "noindex" Signal("robots meta"), "The page asks not to be indexed";
    Nofollow "nofollow" Signal("robots meta"), "The page asks that its links not be followed";
    Nosnippet "nosnippet" Signal("robots meta"), "The page asks that no snippet be shown";
    MaxSnippet "max_snippet" Signal("robots meta"), "The page limits the length of its snippet";
    Noimageindex "noimageindex" Signal("robots meta"),
        "The page asks that its images not be indexed";
    Noarchive "noarchive" Signal("robots meta"), "The page asks not to be archived";
    UnavailableAfter "unavailable_after" Signal("robots meta"),
        "The page asks to be dropped after a date";
    Noai "noai" Signal("noai"), "The page refuses use for AI";
    Noimageai "noimageai" Signal("noai"), "The page refuses use of its images for AI";

    // Since 0.1.1. A new code goes last, since programs may compare or cast them.
    RobotsOtherGroup "robots_other_group" Promise("robots.also_heed"),
        "The group for another crawler disallows this address";
    RobotsUsageEndsAgents "robots_usage_ends_agents" Courtesy,
        "robots.txt disallows this address if a line about usage ends a list of crawlers, as a \
         rule does";
    TdmrepNotChecked "tdmrep_not_checked" Courtesy,
        "No tdmrep.json was given, so its reservations were not checked";
    FileOfOtherAddress "file_of_other_address" Rfc("RFC 9309 2.3"),
        "The control file comes from another address than the one that governs this page";
    PageInPlaceOfFile "page_in_place_of_file" Courtesy,
        "A web page was stored in place of the control file";
    BodyMissing "body_missing" Courtesy, "The stored body is empty, or shorter than its head says";
    DomainInFlight "domain_in_flight" Promise("pace.domain_at_once"),
        "The domain has as many requests under way as it gets at once";
    RateLimit "rate_limit" Signal("draft-ietf-httpapi-ratelimit-headers"),
        "The server's quota of requests is spent, so the host rests until it is renewed";
    ForbiddenRun "forbidden_run" Promise("backoff.forbidden_run"),
        "The site has refused many pages in a row, so the host rests";
    DomainRest "domain_rest" Promise("backoff.domain_run"),
        "Several hostnames of the domain were overloaded in a row, so all of it rests";
    BrokenUrl "broken_url" Promise("backoff.broken_max"),
        "This address keeps failing while others answer, so it is left out of some visits";
    Paused "paused" Courtesy, "The operator has paused this host";
    ErasedWait "erased_wait" Promise("erasure"),
        "The host's opt-out is revoked, but a wait from before its erasure may still be running";
    PageErased "page_erased" Promise("erasure"),
        "The page was erased on request, and is never requested again";
    PageRestricted "page_restricted" Promise("erasure"),
        "The page is restricted on request, and is neither requested nor passed on";
    Excluded "excluded" Promise("scope.exclude"), "The profile leaves this address out";
    OutsideTlds "outside_tlds" Promise("scope.tlds"),
        "This host is under none of the top-level domains that the profile stays within";
    ReservedSkipped "reserved_skipped" Promise("usage.skip_reserved"),
        "The page is known to be reserved, so it is not requested";
    QueueFull "queue_full" Promise("discovery.max_queued"),
        "So many addresses of the site are waiting that this one is not taken in";
    NoSigningKey "no_signing_key" Promise("identity.signature_agent"),
        "The profile promises signed requests, and the caller gave no key";
    ListedType "listed_type" Promise("fetch.media_types"),
        "This is no HTML page but of a type that the profile loads, so its headers speak for it";
    FullFetch "full_fetch" Promise("fetch.full_after"),
        "The page is fetched in full, since a 304 can hide a new refusal";
    OwnOutage "own_outage" Promise("backoff.own_outage"),
        "Our own network or proxy failed, or may have, so the site is not charged for it";
    RedirectFollowed "redirect_followed" Courtesy,
        "The client fetched another address than the permitted one, so none of it is kept";
    PageGone "page_gone" Promise("erasure.gone_visits"),
        "The page is missing or closed, so it is deleted";
    Duplicate "duplicate" Rfc("RFC 3986 6.2.2"),
        "The page is known under another spelling of its address, so this copy is deleted";
    Copy "copy" Promise("store.one_copy"),
        "The same page is stored under another address, so this copy is not";
    OtherLanguage "other_language" Promise("store.languages"),
        "The page is in none of the languages that the profile stores";
    ProfileTrimmed "profile_trimmed" Promise("store.fields"),
        "The page was stored under a profile that kept more of it, so that much is deleted";
    AiTrainingNo "ai_training_no" Signal("draft-canel-robots-ai-control"),
        "DisallowAITraining refuses AI training";
    AiTrainingYes "ai_training_yes" Signal("draft-canel-robots-ai-control"),
        "AllowAITraining grants AI training";
    UseImmediate "use_immediate" Promise("usage.use_levels"),
        "Content-Signal allows only immediate use, so nothing is stored";
    UseReference "use_reference" Promise("usage.use_levels"),
        "Content-Signal allows only indexing, excerpts and links, so AI training is refused";
    OtherCrawler "other_crawler" Promise("robots.also_heed"),
        "The refusal addresses another crawler, whose refusals the profile heeds too";
    Noml "noml" Signal("NoML"), "The page refuses use for machine learning";
}
