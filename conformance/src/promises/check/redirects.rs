//! The redirects that belong to a page's visit, where `budget.count_redirects` is off.

use std::collections::HashMap;

use knigge_policy::log::Observation;
use knigge_policy::{Code, Kind, Scope, Task, Timestamp, Url};

use super::Step;

/// As for robots.txt (RFC 9309 2.3.1.2).
pub(super) const MAX_HOPS: u32 = 5;

/// Those of one site, by the address that they lead to.
#[derive(Default)]
pub(super) struct Redirects {
    /// Until when each may be followed, and how many have led there.
    open: HashMap<String, (Timestamp, u32)>,
    /// The same for the requests under way.
    followed: HashMap<String, (Timestamp, u32)>,
}

impl Redirects {
    /// Whether a request follows one of them. Where entries of the chain are missing, the redirect
    /// may be among those, and the permission's word is taken for it.
    pub fn follow(&mut self, step: &Step<'_>, has_gaps: bool) -> bool {
        if step.kind != Kind::Page {
            return false;
        }
        let is_named = step.has_reason(Code::Redirect);
        let is_claimed = has_gaps && is_named;
        if self.open.is_empty() && self.followed.is_empty() {
            return is_claimed;
        }
        let key = address(step.url.clone());
        self.followed.remove(&key);
        // A request that does not name the redirect counts as a page, and so starts a chain anew.
        let open = self.open.remove(&key).filter(|(until, _)| is_named && step.at < *until);
        self.followed.extend(open.map(|open| (key, open)));
        open.is_some() || is_claimed
    }

    /// Leaves a redirect open whose request does not count.
    pub fn refund(&mut self, step: &Step<'_>) {
        if step.kind == Kind::Page {
            self.open.extend(self.followed.remove_entry(&address(step.url.clone())));
        }
    }

    pub fn on_response(&mut self, step: &Step<'_>, seen: &Observation) {
        let &Step { at, conduct, .. } = step;
        if step.kind != Kind::Page || conduct.count_redirects() {
            return;
        }
        // A chain ends with the visit of its first page, or a loop would run on into the next.
        let followed = self.followed.remove(&address(step.url.clone()));
        let (until, hops) = followed.unwrap_or((at + conduct.revisit(), 0));
        let is_redirect = seen.is_redirect() && seen.problem().is_none();
        let target = seen.redirect_target(step.url).filter(|_| is_redirect);
        if let Some(target) = target.filter(|_| hops < MAX_HOPS) {
            self.open.insert(address(target), (until, hops + 1));
        }
    }
}

/// The same for each spelling.
fn address(url: Url) -> String {
    Task::seed(url, Scope::Host).key()
}
