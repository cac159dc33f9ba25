//! Which settings make a promise, and whether a profile makes it at all.

use knigge_policy::Store;
use knigge_policy::profile::{Addresses, ClientError, Conduct, Identity};

use super::Promise::{self, *};

impl Promise {
    /// A promise that is not made is not measured, although its occasion may arise.
    pub(crate) fn is_made(self, identity: &Identity, conduct: &Conduct) -> bool {
        match self {
            Signed => identity.signature_agent().is_some(),
            Address => Addresses::of(identity).is_promise(),
            OtherGroups => !conduct.also_heed().is_empty(),
            TdmrepFirst => conduct.tdmrep_file(),
            SkipReserved => conduct.tdmrep_file() && conduct.skip_reserved(),
            SlowServer => conduct.slow_factor() > 0 && conduct.slow_max() > conduct.gap(),
            GrownGap => conduct.grown_gap_max() > conduct.gap(),
            ClientError => conduct.client_error() == ClientError::Never,
            Reservation => conduct.reserved() != Store::Full,
            UseLevel => conduct.use_levels(),
            RobotsUses | RobotsRefetch | DomainAtOnce | ForbiddenRest | DomainRest | VisitPages
            | DomainBudget | FullFetch | GoneVisits => self.stated(conduct).is_some(),
            _ => true,
        }
    }

    /// Whether a key of the profile sets how much it demands.
    pub(crate) fn depends_on(self, key: &str) -> bool {
        let starts: &[&str] = match self {
            RobotsRules => &["robots.groups", "robots.forbidden", "usage.reading", "identity."],
            RobotsAge => &["robots.max_age"],
            RobotsRefetch => &[],
            TdmrepFirst => &["usage.tdmrep_file"],
            SlowServer => &["pace.slow_"],
            Backoff => &[
                "backoff.too_many_requests",
                "backoff.unavailable",
                "backoff.failure",
                "backoff.doubling",
                "backoff.max",
            ],
            ForbiddenRest => &["backoff.forbidden_"],
            DomainRest => &["backoff.domain_"],
            VisitPages => &["budget.pages_", "budget.partner_", "budget.count_", "budget.growth_"],
            VisitSitemaps => &["discovery.sitemaps"],
            DomainBudget => &["budget.domain_"],
            _ => return matches!(self.basis(), knigge_policy::Basis::Promise(own) if own == key),
        };
        starts.iter().any(|start| key.starts_with(start))
    }
}
