//! Every promise, one row each: all that the checker, `verify` and the report say of it.
//!
//! A new promise takes a row here, a `Measure` in `check`, and a crawler that breaks it in
//! `tests/verify/impolite.rs`. If an archive or an access log can show it, say so in `sight`.

use knigge_policy::Basis::{self, Courtesy, Promise as Stated, Rfc, Signal};
use knigge_policy::profile::Conduct;
use serde::Serialize;

use super::Amount;
use crate::wording::{self, Lang};
use Bound::{AtLeast, AtMost, Never};

/// Reads from a profile the limit that it states, if it states one.
type Limit = fn(&Conduct) -> Option<Amount>;

/// For a limit that the site or the occasion sets.
const BY_OCCASION: Limit = |_| None;

enum Bound {
    AtLeast(Limit),
    AtMost(Limit),
    /// A rule without a quantity. It is measured as a count of offences, of which the limit is 0.
    Never,
}

macro_rules! promises {
    ($(
        $variant:ident $name:literal $title:literal
        $bound:expr, $basis:expr, $english:literal $german:literal;
    )*) => {
        /// Something that a profile or RFC 9309 promises, and that a log can show to be broken.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub enum Promise {
            $(#[doc = $title] #[serde(rename = $name)] $variant,)*
        }

        impl Promise {
            /// Every promise, in the order of their declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its stable name in JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it says, in an engineer's English.
            pub fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }

            /// What it says, for someone who does not program.
            pub(crate) fn label(self, lang: Lang) -> &'static str {
                match self { $(Self::$variant => lang.pick($english, $german),)* }
            }

            fn bound(self) -> Bound {
                match self { $(Self::$variant => $bound,)* }
            }

            pub(crate) fn basis(self) -> Basis {
                match self { $(Self::$variant => $basis,)* }
            }
        }
    };
}

// The variant, its name in JSON and its title in `verify`;
//     its bound with the stated limit, and the clause or key behind it;
//     the report's words in English and German.
promises! {
    Permission "permission" "Every request has a recorded permission"
        Never, Courtesy,
        "Every request is decided and logged first"
        "Jede Anfrage wird vorher geprüft und protokolliert";
    UserAgent "user_agent" "One User-Agent, that of the profile"
        Never, Stated("identity"),
        "The crawler always gives its own name" "Der Crawler nennt immer seinen eigenen Namen";
    Signed "signed" "Every permission comes with a signature"
        Never, Stated("identity.signature_agent"),
        "The crawler's signature is issued for every request"
        "Für jede Anfrage wird die Signatur des Crawlers ausgestellt";
    Address "address" "Requests leave from a published address"
        Never, Stated("identity.addresses"),
        "Requests come from the published IP addresses"
        "Anfragen kommen von den veröffentlichten IP-Adressen";
    RobotsFirst "robots_first" "No page before robots.txt is read"
        Never, Rfc("RFC 9309 2.3"),
        "robots.txt is read before any page" "Die robots.txt wird vor den Seiten gelesen";
    RobotsRules "robots_rules" "No page that robots.txt disallows"
        Never, Rfc("RFC 9309 2.2.2"),
        "No page that robots.txt closes is requested"
        "Keine in der robots.txt gesperrte Seite wird angefragt";
    OtherGroups "other_groups" "No page that a heeded bot's group disallows"
        Never, Stated("robots.also_heed"),
        "No page that is closed to a listed other crawler is requested"
        "Keine für einen aufgeführten anderen Crawler gesperrte Seite wird angefragt";
    RobotsAge "robots_age" "Age of the robots.txt copy"
        AtMost(|it| Some(it.robots_max_age().into())), Rfc("RFC 9309 2.4"),
        "Age of the copy of robots.txt" "Alter der Kopie der robots.txt";
    RobotsUses "robots_uses" "Pages on one robots.txt copy"
        AtMost(|it| it.robots_uses().map(Amount::from)), Stated("robots.uses"),
        "Pages on one copy of robots.txt" "Seiten je Kopie der robots.txt";
    RobotsRefetch "robots_refetch" "Time before robots.txt is read again"
        AtLeast(|it| it.robots_uses().is_none().then(|| it.robots_max_age().into())),
        Stated("robots.max_age"),
        "Time before robots.txt is read again" "Zeit bis zum erneuten Lesen der robots.txt";
    TdmrepFirst "tdmrep_first" "No page without a current tdmrep.json"
        Never, Signal("TDMRep 6.1"),
        "The reservation file is looked for before any page"
        "Die Vorbehaltsdatei wird vor den Seiten abgefragt";
    SkipReserved "skip_reserved" "No page that tdmrep.json reserves"
        Never, Stated("usage.skip_reserved"),
        "No page that the reservation file covers is requested"
        "Keine von der Vorbehaltsdatei erfasste Seite wird angefragt";
    OneAtATime "one_at_a_time" "Requests at a time"
        AtMost(|_| Some(1.into())), Stated("pace.one_request_per"),
        "Requests at the same time" "Gleichzeitige Anfragen";
    DomainAtOnce "domain_at_once" "Requests to a domain at a time"
        AtMost(|it| it.domain_at_once().map(Amount::from)), Stated("pace.domain_at_once"),
        "Requests to one domain at the same time" "Gleichzeitige Anfragen je Domain";
    Gap "gap" "Gap between requests"
        AtLeast(|it| Some(it.gap().into())), Stated("pace.gap"),
        "Gap between two requests" "Abstand zwischen zwei Anfragen";
    CrawlDelay "crawl_delay" "Gap under a Crawl-delay"
        AtLeast(BY_OCCASION), Signal("Crawl-delay"),
        "Gap that the site asks for" "Von der Website verlangter Abstand";
    SlowServer "slow_server" "Gap after a slow response"
        AtLeast(BY_OCCASION), Stated("pace.slow_factor"),
        "Gap after a slow answer" "Abstand nach einer langsamen Antwort";
    GrownGap "grown_gap" "Gap after an overload"
        AtLeast(BY_OCCASION), Stated("backoff.gap_max"),
        "Gap after an overload" "Abstand nach einer Überlastung";
    RetryAfter "retry_after" "Pause after a Retry-After"
        AtLeast(BY_OCCASION), Rfc("RFC 9110 10.2.3"),
        "Pause that the server asks for" "Vom Server erbetene Pause";
    RateLimit "rate_limit" "Pause until a spent rate limit is reset"
        AtLeast(BY_OCCASION), Signal("draft-ietf-httpapi-ratelimit-headers"),
        "Pause until the server's quota is renewed"
        "Pause bis zur Erneuerung des Kontingents des Servers";
    Backoff "backoff" "Pause after an overload or failures"
        AtLeast(BY_OCCASION), Stated("backoff"),
        "Pause after an overload or failures" "Pause nach Überlastung oder Störungen";
    ChallengeRest "challenge_rest" "Pause after a challenge page"
        AtLeast(|it| Some(it.after_challenge().into())), Stated("backoff.challenge"),
        "Pause after a barrier against bots" "Pause nach einer Bot-Sperre";
    ForbiddenRest "forbidden_rest" "Pause after a run of 401 or 403"
        AtLeast(|it| it.forbidden_run().map(|_| it.after_forbidden_run().into())),
        Stated("backoff.forbidden_run"),
        "Pause after many refused pages in a row" "Pause nach vielen verweigerten Seiten in Folge";
    DomainRest "domain_rest" "Pause of a domain after a run of 429 or 503"
        AtLeast(|it| it.domain_run().map(|_| it.domain_rest().into())),
        Stated("backoff.domain_run"),
        "Pause of a whole domain after many overloads in a row"
        "Pause einer ganzen Domain nach vielen Überlastungen in Folge";
    Pause "pause" "No request during the operator's pause"
        Never, Courtesy,
        "No request while the operator has paused the host"
        "Keine Anfrage, solange der Betreiber den Abruf ausgesetzt hat";
    VisitPages "visit_pages" "Pages in one visit"
        AtMost(|it| it.pages_per_visit().map(Amount::from)), Stated("budget.pages_per_visit"),
        "Pages in one visit" "Seiten je Besuch";
    VisitSitemaps "visit_sitemaps" "Sitemaps in one visit"
        AtMost(|it| Some(if it.sitemaps() { it.sitemaps_per_visit() } else { 0 }.into())),
        Stated("discovery.sitemaps_per_visit"),
        "Sitemaps in one visit" "Sitemaps je Besuch";
    DomainBudget "domain_budget" "Requests to a domain in one window"
        AtMost(|it| it.domain_requests().map(Amount::from)), Stated("budget.domain_requests"),
        "Requests to one domain in the set time" "Anfragen je Domain im festgelegten Zeitraum";
    Revisit "revisit" "Time before a page is fetched again"
        AtLeast(|it| Some(it.revisit().into())), Stated("budget.revisit"),
        "Time before a page is fetched again" "Zeit bis zum erneuten Abruf einer Seite";
    ClientError "client_error" "No page again after a client error"
        Never, Stated("backoff.client_error"),
        "A rejected page is never requested again"
        "Eine abgewiesene Seite wird nie wieder angefragt";
    FullFetch "full_fetch" "Age of a page that a 304 confirms"
        AtMost(|it| it.full_after().map(|term| term.min(it.keep_unreachable()).into())),
        Stated("fetch.full_after"),
        "Time until an unchanged page is requested in full"
        "Zeit bis zum vollständigen Abruf einer unveränderten Seite";
    GoneVisits "gone_visits" "Visits until a missing page is removed"
        AtMost(|it| it.gone_visits().map(Amount::from)), Stated("erasure.gone_visits"),
        "Visits until a missing or closed page is deleted"
        "Besuche bis zur Löschung einer fehlenden oder gesperrten Seite";
    Timeout "timeout" "Time granted to one request"
        AtMost(|it| Some(it.timeout().into())), Stated("fetch.timeout"),
        "Time granted to one request" "Zeitlimit einer Anfrage";
    BodySize "body_size" "Size of a body that is read"
        AtMost(|it| Some(Amount::Bytes(it.max_body()))), Stated("fetch.max_body"),
        "Amount read of one page" "Gelesene Datenmenge je Seite";
    MediaTypes "media_types" "No file of a type that is not listed"
        Never, Stated("fetch.media_types"),
        "Beside web pages, only the listed kinds of file are loaded"
        "Neben Webseiten werden nur die aufgeführten Dateitypen geladen";
    Reservation "reservation" "No more kept than a TDM reservation allows"
        Never, Stated("usage.reserved"),
        "Under a reservation, no more is stored than promised"
        "Bei einem Vorbehalt wird nicht mehr gespeichert als zugesagt";
    UseLevel "use_level" "No page kept that is for immediate use only"
        Never, Stated("usage.use_levels"),
        "No page that is meant for immediate use only is stored"
        "Keine nur zur unmittelbaren Nutzung bestimmte Seite wird gespeichert";
    Noindex "noindex" "No noindex page kept"
        Never, Signal("robots meta"),
        "No page marked noindex is stored" "Keine Seite mit noindex wird gespeichert";
    OptOut "opt_out" "No request after an opt-out"
        Never, Stated("erasure"),
        "No request after an opt-out" "Keine Anfrage nach einem Widerspruch";
    BarredPage "barred_page" "No request for an erased or restricted page"
        Never, Stated("erasure"),
        "No request for a page that was erased or restricted on request"
        "Keine Anfrage nach einer auf Antrag gelöschten oder eingeschränkten Seite";
    Delisting "delisting" "Time given to delist on request"
        AtMost(|it| Some(it.delist_within().into())), Stated("erasure.delist"),
        "Deadline set for delisting on request"
        "Gesetzte Frist zur Auslistung auf Verlangen";
    ContentErasure "content_erasure" "Time to erase content on request"
        AtMost(|it| Some(it.erase_within().into())), Stated("erasure.erase"),
        "Time to erase content on request"
        "Zeit bis zur Löschung der Inhalte auf Verlangen";
    LogErasure "log_erasure" "Time to erase log entries on request"
        AtMost(|it| Some(it.erase_within().into())), Stated("erasure.erase"),
        "Time to erase log entries on request"
        "Zeit bis zur Löschung der Protokolleinträge auf Verlangen";
}

impl Promise {
    /// Whether its limit is a least value, so that the worst observation is the smallest.
    pub fn is_minimum(self) -> bool {
        matches!(self.bound(), AtLeast(_))
    }

    /// Whether it has no quantity. Its limit is then a count of 0, and an offence is observed as 1.
    pub fn is_rule(self) -> bool {
        matches!(self.bound(), Never)
    }

    /// The limit that a profile states. `None` if it sets none, or if the site or the occasion
    /// does.
    pub fn stated(self, conduct: &Conduct) -> Option<Amount> {
        match self.bound() {
            AtLeast(limit) | AtMost(limit) => limit(conduct),
            Never => None,
        }
    }

    pub(crate) fn basis_text(self, lang: Lang) -> String {
        wording::basis(lang, self.basis())
    }

    /// "at least 2 s".
    pub(crate) fn limit_text(self, lang: Lang, limit: Amount) -> String {
        let bound = match self.bound() {
            Never => return lang.pick("always", "immer").into(),
            AtLeast(_) => lang.pick("at least", "mindestens"),
            AtMost(_) => lang.pick("at most", "höchstens"),
        };
        format!("{bound} {}", limit.text(lang))
    }

    /// A value beside its limit. One that misses the limit by less than is shown gets all its
    /// digits.
    pub(crate) fn observed_text(
        self,
        lang: Lang,
        observed: Amount,
        limit: Option<Amount>,
    ) -> String {
        let text = observed.text(lang);
        let misses = |limit: &Amount| {
            if self.is_minimum() { observed < *limit } else { observed > *limit }
        };
        match (observed, limit.filter(misses)) {
            (Amount::Time(time), Some(limit)) if limit.text(lang) == text => {
                format!(
                    "{}{}{:06}\u{a0}s",
                    lang.number(time.as_secs()),
                    lang.pick(".", ","),
                    time.subsec_micros()
                )
            }
            _ => text,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_breach_never_looks_equal_to_its_limit() {
        let [limit, age] = [0, 250].map(|micros| {
            Amount::Time(Duration::from_secs(86_400) + Duration::from_micros(micros))
        });
        assert_eq!(
            Promise::RobotsAge.observed_text(Lang::En, age, Some(limit)),
            "86,400.000250\u{a0}s"
        );
        assert_eq!(Promise::RobotsRefetch.observed_text(Lang::En, age, Some(limit)), "24\u{a0}h");
    }
}
