//! Which hosts rest, for an operator's gauges.

use crate::base::Timestamp;
use crate::profile::Profile;
use crate::reason::{Basis, Code};
use crate::site::Site;

/// How many of the site's hosts are left alone for what they answered. A gap or a spent budget is
/// no rest.
pub(super) fn count(site: &Site, profile: &Profile, now: Timestamp) -> usize {
    let is_rest = |code: Code| match code {
        Code::RetryAfter | Code::RateLimit => true,
        Code::GrownGap | Code::OwnOutage => false,
        _ => matches!(code.basis(), Basis::Promise(key) if key.starts_with("backoff")),
    };
    let rests = |hostname: &&str| {
        let waits = site.waits(hostname, profile.conduct(hostname), now);
        !site.is_blocked(hostname) && waits.iter().any(|(_, reason)| is_rest(reason.code()))
    };
    site.hostnames().filter(rests).count()
}
