//! What earlier requests for a URL left behind.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::news::Freshness;
use crate::base::Timestamp;
use crate::base::clock::Marks;
use crate::base::json::is_default;
use crate::page::{Likeness, language};
use crate::profile::{ClientError, Conduct, Store};
use crate::response::Observation;
use crate::signals::statement::Statement;
use crate::storage::StorageTerms;
use crate::usage::Form;

/// Longer validators are not echoed.
const MAX_VALIDATOR: usize = 256;

/// What earlier requests for this URL left behind.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// Failed requests since the last answer that settled the URL.
    #[serde(skip_serializing_if = "is_default")]
    pub failures: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub not_before: Timestamp,
    /// Visits on which it failed to the end while other pages answered, since its last answer.
    #[serde(skip_serializing_if = "is_default")]
    pub broken: u32,
    /// Stands for the words of its page. It never enters the log.
    #[serde(skip_serializing_if = "is_default")]
    pub fingerprint: Option<u64>,
    /// The last few addresses that have redirected here, each with the mark of the spelling under
    /// which it is queued. Unlike a task's `via`, they outlast an answer.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Vec<(u32, u32)>,
    /// When the operator last had it brought forward.
    #[serde(skip_serializing_if = "is_default")]
    pub recrawled: Timestamp,
    /// The 4xx that ended all requests for this URL.
    #[serde(skip_serializing_if = "is_default")]
    pub ended_by: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub etag: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_modified: Option<String>,
    /// The deciding headers and tags, which a 304 does not repeat.
    #[serde(skip_serializing_if = "is_default")]
    pub statements: Vec<Statement>,
    /// The media type of the last full response, if that was a file other than HTML.
    #[serde(skip_serializing_if = "is_default")]
    pub file_type: Option<String>,
    #[serde(rename = "held", skip_serializing_if = "is_default")]
    pub terms: Option<StorageTerms>,
    /// What the stored copy may hold, as `storage::stored_fields` gives it.
    #[serde(rename = "reach", skip_serializing_if = "is_default")]
    pub stored_fields: u32,
    /// Whether the client last refused to connect, for a private address.
    #[serde(skip_serializing_if = "is_default")]
    pub was_private: bool,
    /// When the full response came that the validators stand for. The default is long ago.
    #[serde(skip_serializing_if = "is_default")]
    pub fetched: Timestamp,
    /// Visits in a row on which the stored page was missing, closed or elsewhere.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: u32,
    /// Whether the last answer that said anything of the page was a 401 or 403.
    #[serde(skip_serializing_if = "is_default")]
    pub is_closed: bool,
    /// The language that its page declared when it last came in full.
    #[serde(skip_serializing_if = "is_default")]
    pub language: Option<String>,
    /// What its page has in common with its copies. It never enters the log.
    #[serde(skip_serializing_if = "is_default")]
    pub likeness: Option<Likeness>,
    /// Whether its page is not stored because another stands for it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_copy: bool,
    /// Whether its last full response was a sitemap or a feed. It never enters the log.
    #[serde(skip_serializing_if = "is_default")]
    pub is_list: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub freshness: Freshness,
}

impl History {
    /// Whether no answer and no redirect has given the URL a time yet.
    pub(crate) fn is_new(&self) -> bool {
        self.not_before == Timestamp::MIN
    }

    /// How long a broken address waits beyond the next visit: for 1, 3, 7 and so on more.
    pub(crate) fn extra_wait(&self, conduct: &Conduct) -> Duration {
        let visits = 2u32.saturating_pow(self.broken.saturating_sub(1));
        let wait = conduct.revisit().saturating_mul(visits).min(conduct.broken_max());
        wait.saturating_sub(conduct.revisit())
    }

    pub(crate) fn has_validators(&self) -> bool {
        self.etag.is_some() || self.last_modified.is_some()
    }

    /// Whether the next revisit would come too late for the full fetch that the profile promises.
    pub(crate) fn needs_full_fetch(&self, conduct: &Conduct, now: Timestamp) -> bool {
        let term = conduct.full_after().map(|term| term.min(conduct.keep_unreachable()));
        term.is_some_and(|term| now + conduct.revisit() >= self.fetched + term)
    }

    /// Counts an answer that came at `at` towards `erasure.gone_visits`, or starts that count anew.
    pub(crate) fn count_gone(&mut self, seen: &Observation, at: Timestamp) {
        // A profile that stores redirects has replaced the copy by now.
        let has_old_copy = self.terms.as_ref().is_some_and(|terms| terms.seen < at);
        let status = seen.status().filter(|_| seen.challenge().is_none() && !seen.is_failure());
        match status {
            // These are about the connection or the load, and say nothing of the page.
            None | Some(407 | 408 | 421 | 425 | 429) => return,
            Some(400..) if self.terms.is_some() => self.gone = self.gone.saturating_add(1),
            Some(300..=303 | 305..400) if has_old_copy => self.gone = self.gone.saturating_add(1),
            Some(_) => self.gone = 0,
        }
        self.is_closed = matches!(status, Some(401 | 403));
    }

    /// The status, if this answer is the last that the URL is asked for.
    pub(crate) fn ending(seen: &Observation, conduct: &Conduct) -> Option<u16> {
        // Of a head that broke off, only a status counts that slows us down.
        let ends = |status: &u16| *status == 429 || *status / 100 == 4 && !seen.is_failure();
        let is_never = conduct.client_error() == ClientError::Never && seen.challenge().is_none();
        seen.status().filter(|status| is_never && ends(status))
    }

    /// Whether the stored page has been missing or closed for too long. One that is never asked for
    /// again could show no later refusal.
    pub(crate) fn is_gone(&self, conduct: &Conduct) -> bool {
        let is_over = |visits| self.gone >= visits || self.ended_by.is_some();
        self.terms.is_some() && conduct.gone_visits().is_some_and(is_over)
    }

    /// Whether its page is known to be in a language that the profile does not store. The first
    /// release did not note it, nor the time of a full response.
    pub(crate) fn is_other_language(&self, conduct: &Conduct) -> bool {
        self.fetched > Timestamp::MIN
            && self.file_type.is_none()
            && !language::is_stored(self.language.as_deref(), conduct)
    }

    /// Without what only orders the queue, or stands for the page's words.
    pub(crate) fn strip_for_log(&mut self) {
        self.sources.clear();
        (self.fingerprint, self.likeness, self.is_list, self.freshness) = Default::default();
    }

    /// What the last full response held.
    pub(crate) fn form(&self) -> Form {
        Form::of(true, self.file_type.as_deref())
    }

    /// A full response `replaces` both validators; a 304 only those that it carries (RFC 9111 3.2).
    pub(crate) fn remember_validators(&mut self, seen: &Observation, replaces: bool) {
        for (name, stored) in [("etag", &mut self.etag), ("last-modified", &mut self.last_modified)]
        {
            let is_echoable = |value: &&str| {
                (1..=MAX_VALIDATOR).contains(&value.len())
                    && value.bytes().all(|b| (b' '..=b'~').contains(&b))
            };
            let value = seen.header(name).filter(is_echoable).filter(|_| !seen.is_redirect());
            if replaces || value.is_some() {
                *stored = value.map(Into::into);
            }
        }
    }

    pub(crate) fn forget_validators(&mut self) {
        (self.etag, self.last_modified) = (None, None);
    }

    /// Dates at `now` a wait that a wrong clock began later, and keeps its whole length.
    pub fn rewind(&mut self, marks: Marks, conduct: &Conduct, now: Timestamp) {
        // Only a Retry-After lasts longer than a revisit, and it began at the last step at the
        // latest.
        let left = self.not_before.since(marks.last_step()).max(conduct.revisit());
        self.not_before = self.not_before.min(now + left);
        self.recrawled = self.recrawled.min(now);
        if self.fetched > now {
            // Its true age is unknown.
            self.fetched = Timestamp::MIN;
        }
    }

    /// Takes in a response or review at the time `at`, after which `kept` of the page was stored.
    pub fn recall(
        &mut self,
        seen: Option<&Observation>,
        kept: Store,
        conduct: &Conduct,
        at: Timestamp,
    ) {
        if let Some(terms) = self.terms.as_mut().filter(|terms| terms.seen <= at) {
            terms.expires = if kept == Store::None { terms.expires.min(at) } else { terms.expires };
            if let Some(seen) = seen.filter(|seen| seen.form() != Form::Unread) {
                self.statements = seen.statements().to_vec();
                // A 304 would confirm the old copy together with the new statements.
                (self.etag, self.last_modified) = (None, None);
            }
        }
        let Some(seen) = seen else { return };
        self.count_gone(seen, at);
        if let Some(status) = Self::ending(seen, conduct) {
            self.ended_by = Some(status);
        } else if seen.status().is_some_and(|status| status != 429) && !seen.is_failure() {
            self.not_before = self.not_before.max(at + conduct.revisit());
        }
    }
}
