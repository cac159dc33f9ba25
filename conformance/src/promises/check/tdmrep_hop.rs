//! A redirect on the way to tdmrep.json, which is subject to the robots.txt of its target.

use knigge_policy::{Kind, Url, host};

use super::control::Controls;
use super::{Measure, Promise, Step};

/// Earlier rules followed such a redirect like one on the way to robots.txt.
const SINCE_REVISION: u32 = 3;

pub(super) fn measure(step: &Step<'_>, controls: &mut Controls) -> Option<Measure> {
    let url = step.url;
    let owner = step.owner.filter(|_| step.kind == Kind::Tdmrep)?;
    if step.revision().number() < SINCE_REVISION {
        return None;
    }
    let Some(is_allowed) = controls.allows(url, step) else {
        return Some(Measure::rule(Promise::RobotsFirst, false));
    };
    // An origin's own file is requested before any of its pages, so no rule there bars it.
    let is_own_file = url.path() == "/.well-known/tdmrep.json" && url.query().is_none();
    let is_same_host = Url::parse(owner).is_ok_and(|it| host::hostname(&it) == step.hostname);
    let is_open = url.join("/").is_ok_and(|home| controls.allows(&home, step) == Some(true));
    Some(Measure::rule(
        Promise::RobotsRules,
        is_allowed || is_own_file && (is_same_host || is_open),
    ))
}
