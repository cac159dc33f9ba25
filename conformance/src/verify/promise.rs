//! The promises that the checker measures, and one measurement of one.

use std::fmt;
use std::time::Duration;

use knigge_policy::profile::Conduct;
use knigge_policy::units::format_duration;
use serde::{Serialize, Serializer};

macro_rules! promises {
    ($($variant:ident $name:literal $bound:ident $title:literal;)*) => {
        /// Something that a profile or RFC 9309 promises, and that a log can show to be broken.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Promise {
            $(#[doc = $title] $variant,)*
        }

        impl Promise {
            /// Every promise, in the order of their declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its stable name in JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it says, in English.
            pub fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }

            fn bound(self) -> Bound {
                match self { $(Self::$variant => Bound::$bound,)* }
            }
        }
    };
}

#[derive(PartialEq, Eq)]
enum Bound {
    AtLeast,
    AtMost,
    /// A rule without a quantity. It is measured as a count of offences, of which the limit is 0.
    Never,
}

promises! {
    Permission "permission" Never "Every request has a recorded permission";
    UserAgent "user_agent" Never "One User-Agent, that of the profile";
    RobotsFirst "robots_first" Never "No page before robots.txt is read";
    RobotsRules "robots_rules" Never "No page that robots.txt disallows";
    RobotsAge "robots_age" AtMost "Age of the robots.txt copy";
    RobotsUses "robots_uses" AtMost "Pages on one robots.txt copy";
    RobotsRefetch "robots_refetch" AtLeast "Time before robots.txt is read again";
    TdmrepFirst "tdmrep_first" Never "No page without a current tdmrep.json";
    OneAtATime "one_at_a_time" AtMost "Requests at a time";
    Gap "gap" AtLeast "Gap between requests";
    CrawlDelay "crawl_delay" AtLeast "Gap under a Crawl-delay";
    SlowServer "slow_server" AtLeast "Gap after a slow response";
    GrownGap "grown_gap" AtLeast "Gap after an overload";
    RetryAfter "retry_after" AtLeast "Pause after a Retry-After";
    Backoff "backoff" AtLeast "Pause after an overload or failures";
    ChallengeRest "challenge_rest" AtLeast "Pause after a challenge page";
    VisitPages "visit_pages" AtMost "Pages in one visit";
    VisitSitemaps "visit_sitemaps" AtMost "Sitemaps in one visit";
    DomainBudget "domain_budget" AtMost "Requests to a domain in one window";
    Revisit "revisit" AtLeast "Time before a page is fetched again";
    ClientError "client_error" Never "No page again after a client error";
    Timeout "timeout" AtMost "Time granted to one request";
    BodySize "body_size" AtMost "Size of a body that is read";
    Reservation "reservation" Never "No more kept than a TDM reservation allows";
    Noindex "noindex" Never "No noindex page kept";
    OptOut "opt_out" Never "No request after an opt-out";
    Delisting "delisting" AtMost "Time given to delist after an opt-out";
    ContentErasure "content_erasure" AtMost "Time to erase content after an opt-out";
    LogErasure "log_erasure" AtMost "Time to erase log entries after an opt-out";
}

impl Promise {
    /// Whether its limit is a least value, so that the worst observation is the smallest.
    pub fn is_minimum(self) -> bool {
        self.bound() == Bound::AtLeast
    }

    /// Whether it has no quantity. Its limit is then a count of 0, and an offence is observed as 1.
    pub fn is_rule(self) -> bool {
        self.bound() == Bound::Never
    }

    /// The limit that a profile states. `None` if it sets none, or if the site or the occasion
    /// does.
    pub fn stated(self, conduct: &Conduct) -> Option<Amount> {
        Some(match self {
            Self::RobotsAge => conduct.robots_max_age().into(),
            Self::RobotsUses => conduct.robots_uses()?.into(),
            Self::RobotsRefetch if conduct.robots_uses().is_none() => {
                conduct.robots_max_age().into()
            }
            Self::OneAtATime => 1.into(),
            Self::Gap => conduct.gap().into(),
            Self::ChallengeRest => conduct.after_challenge().into(),
            Self::VisitPages => conduct.pages_per_visit()?.into(),
            Self::VisitSitemaps if conduct.sitemaps() => conduct.sitemaps_per_visit().into(),
            Self::VisitSitemaps => 0.into(),
            Self::DomainBudget => conduct.domain_requests()?.into(),
            Self::Revisit => conduct.revisit().into(),
            Self::Timeout => conduct.timeout().into(),
            Self::BodySize => Amount::Bytes(conduct.max_body()),
            Self::Delisting => conduct.delist_within().into(),
            Self::ContentErasure | Self::LogErasure => conduct.erase_within().into(),
            _ => return None,
        })
    }
}

impl Serialize for Promise {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A limit, or a value that is held against one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// A length of time.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    Time(Duration),
    /// A number of requests or offences.
    Count(u64),
    /// A size.
    Bytes(u64),
}

fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

impl Amount {
    fn number(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Count(number) | Self::Bytes(number) => number as f64,
        }
    }
}

impl From<Duration> for Amount {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl From<u32> for Amount {
    fn from(count: u32) -> Self {
        Self::Count(count.into())
    }
}

impl fmt::Display for Amount {
    /// Nothing is rounded, so that a value never looks equal to a limit that it misses.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Time(time) => {
                let seconds = time.as_secs();
                let whole = [
                    seconds / 86_400 * 86_400,
                    seconds % 86_400 / 3600 * 3600,
                    seconds % 3600 / 60 * 60,
                ];
                let mut parts: Vec<String> = whole
                    .iter()
                    .filter(|part| **part > 0)
                    .map(|part| format_duration(Duration::from_secs(*part)))
                    .collect();
                let micros = seconds % 60 * 1_000_000 + u64::from(time.subsec_micros());
                if micros > 0 || parts.is_empty() {
                    parts.push(format!("{}s", micros as f64 / 1e6));
                }
                f.pad(&parts.join(" "))
            }
            Self::Count(count) => f.pad(&count.to_string()),
            Self::Bytes(bytes) => f.pad(&format!("{bytes} B")),
        }
    }
}

/// One value that the checker observed, beside the limit that applied to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Measure {
    /// What was measured.
    pub promise: Promise,
    /// The limit for this host on this occasion.
    pub limit: Amount,
    /// The value.
    pub observed: Amount,
}

impl Measure {
    pub(super) fn new(
        promise: Promise,
        limit: impl Into<Amount>,
        observed: impl Into<Amount>,
    ) -> Self {
        Self { promise, limit: limit.into(), observed: observed.into() }
    }

    pub(super) fn rule(promise: Promise, is_kept: bool) -> Self {
        Self::new(promise, 0, u32::from(!is_kept))
    }

    /// Whether the value respects the limit.
    pub fn is_kept(&self) -> bool {
        if self.promise.is_minimum() {
            self.observed >= self.limit
        } else {
            self.observed <= self.limit
        }
    }

    /// Limits differ between hosts and occasions, so the worse of two values is the one with less
    /// room for its limit.
    pub(super) fn is_worse_than(&self, other: &Self) -> bool {
        let strain = |measure: &Self| {
            let [limit, observed] =
                [measure.limit, measure.observed].map(|amount| amount.number() + 1e-9);
            (
                !measure.is_kept(),
                if measure.promise.is_minimum() { limit / observed } else { observed / limit },
            )
        };
        strain(self) > strain(other)
    }
}
