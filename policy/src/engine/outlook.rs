//! What will become of a task, found by deciding it on a copy of its site.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::decide::{Verdict, decide};
use super::setup::Setup;
use crate::base::Timestamp;
use crate::profile::Store;
use crate::reason::{Code, Reason};
use crate::request::signature::Signer;
use crate::site::{LastAnswer, RobotsCheck, Site, standing};
use crate::task::Task;

/// Each step outlasts one more kind of wait, and there are fewer kinds.
const MAX_STEPS: usize = 32;

/// A wait that ends this soon explains nothing beside a longer one.
const BRIEF: Duration = Duration::from_secs(60);

/// What the engine makes of a task, if the site answers nothing new. `Gate::why` of
/// `knigge-gate` gives it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outlook {
    /// What is stored of the page, if anything is.
    pub kept: Option<Kept>,
    /// Whether the known rules allow a request. `None` while a control file is unread.
    pub is_allowed: Option<bool>,
    /// Why, with the deciding reason first.
    pub reasons: Vec<Reason>,
    /// The last answers for the control files that govern it.
    pub files: Vec<LastAnswer>,
    /// What happens next.
    pub next: Next,
    /// When, at the earliest. Other tasks may be ahead of it.
    pub at: Option<Timestamp>,
    /// The control file that is requested first then, if one is.
    pub first: Option<Url>,
    /// What holds it back until then, with the longest wait first.
    pub waits: Vec<Reason>,
}

/// The terms on which a page is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kept {
    /// How much of it.
    pub store: Store,
    /// Whether a search index may have it.
    pub is_indexed: bool,
    /// When it was last fetched or confirmed.
    pub seen: Timestamp,
    /// When it is deleted, unless it is seen again.
    pub expires: Timestamp,
}

/// What happens next to a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    /// It is requested, if the control files of that time allow it.
    Request,
    /// The site refuses it, and it is judged again in case that has changed.
    Reconsider,
    /// Nothing, until the operator resumes its host.
    AwaitResume,
    /// It is not requested.
    Never,
}

pub(super) fn outlook(
    setup: &Arc<Setup>,
    site: &Site,
    task: &Task,
    due: Timestamp,
    check: RobotsCheck<'_>,
) -> Outlook {
    let (mut site, RobotsCheck { conduct, now, .. }) = (site.clone(), check);
    setup.parse_files(&mut site, task.hostname(), check);
    let (mut is_allowed, mut reasons) = standing::rule(&site, task, check);
    let mut waits =
        Vec::from_iter(site.waits(task.hostname(), conduct, now).into_iter().map(|it| it.1));
    let (mut at, mut first, mut is_final) = (now, None, false);
    // Whoever asks may lack the key that the crawler has.
    let signer = Signer::Named("".into());
    for _ in 0..MAX_STEPS {
        let decision =
            decide(setup, &signer, &mut site.clone(), task, RobotsCheck { now: at, ..check });
        if matches!(decision.verdict(), Verdict::Deny) {
            (is_allowed, reasons) = (Some(false), decision.reasons().into());
            is_final = decision.again().is_none();
        }
        at = match decision.verdict() {
            _ if is_final => break,
            Verdict::Delay(wait) => {
                waits.extend_from_slice(decision.reasons());
                wait.until()
            }
            _ if at < due && due < Timestamp::MAX => {
                waits.push(Reason::new(Code::Revisit).lasting(due));
                due
            }
            Verdict::Deny if due < Timestamp::MAX => {
                let again = decision.again().unwrap_or(Timestamp::MAX);
                waits.push(Reason::new(Code::Revisit).lasting(again));
                again
            }
            Verdict::FetchFirst(file) => {
                first = Some(file.url().clone());
                break;
            }
            Verdict::Allow(_) | Verdict::Deny => break,
        };
        if at == Timestamp::MAX {
            break;
        }
    }

    let waits = if is_final { Vec::new() } else { telling(waits, now) };
    let at = waits.first().and_then(Reason::until).map_or(at, |longest| longest.max(at));
    let is_open_ended = |wait: &Reason| wait.code() == Code::Paused && wait.until() == Some(at);
    let next = match is_allowed {
        _ if is_final => Next::Never,
        _ if at == Timestamp::MAX && waits.iter().any(is_open_ended) => Next::AwaitResume,
        _ if at == Timestamp::MAX => Next::Never,
        Some(false) => Next::Reconsider,
        _ => Next::Request,
    };
    let kept = task.history.terms.as_ref().map(|terms| Kept {
        store: terms.store,
        is_indexed: terms.index,
        seen: terms.seen,
        expires: terms.expires,
    });
    let is_blocked = site.is_blocked(task.hostname());
    let files = if is_blocked { Vec::new() } else { standing::files(&site, task, conduct) };
    let at = matches!(next, Next::Request | Next::Reconsider).then_some(at);
    Outlook { kept, is_allowed, reasons, files, next, at, first, waits }
}

/// The longest wait of each kind that is worth a mention, longest first.
pub(super) fn telling(mut waits: Vec<Reason>, now: Timestamp) -> Vec<Reason> {
    waits.sort_by_key(|wait| Reverse(wait.until()));
    let mut told: Vec<Reason> = Vec::new();
    for wait in waits {
        let is_lasting = told.is_empty() || wait.code() == Code::Paused;
        let least = if is_lasting { now } else { now + BRIEF };
        if wait.until() > Some(least) && told.iter().all(|it| it.code() != wait.code()) {
            told.push(wait);
        }
    }
    told
}
