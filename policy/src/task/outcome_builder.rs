//! What a response or a review means for one URL: when it is next asked for, what is kept of its
//! page, and which links are followed.

use super::Task;
use super::copies::Candidate;
use super::exchange::Exchange;
use super::history::History;
use crate::base::Timestamp;
use crate::page::Content;
use crate::profile::{Conduct, Field, Store};
use crate::reason::{Code, Reason};
use crate::request::{Kind, back_off};
use crate::response::Body;
use crate::signals::statement::Statement;
use crate::storage::{Amendment, Change, Page, Removal, StorageTerms, stored_fields, trim};
use crate::usage::{Form, Usage};

/// What a step has come to for its task.
#[derive(Debug, Default)]
pub(crate) struct TaskUpdate {
    /// With its new history, unless it is done with or the answer no longer counts.
    pub task: Option<Task>,
    pub reasons: Vec<Reason>,
    pub usage: Option<Box<Usage>>,
    pub change: Change,
    pub removal: Option<Removal>,
    pub found: Vec<Task>,
    /// Whether the page's links may be followed.
    pub follows: bool,
}

impl TaskUpdate {
    /// Changes nothing, for this reason.
    pub fn none(code: Code) -> Self {
        Self { reasons: vec![Reason::new(code)], ..Self::default() }
    }
}

/// Works out the [`TaskUpdate`] of a page or a sitemap.
pub(crate) struct OutcomeBuilder<'a> {
    task: Task,
    conduct: &'a Conduct,
    now: Timestamp,
    reasons: Vec<Reason>,
    usage: Option<Box<Usage>>,
    change: Change,
    removal: Option<Removal>,
    found: Vec<Task>,
    follows: bool,
    /// Whether other pages of the host have answered lately.
    pub others_answer: bool,
}

impl<'a> OutcomeBuilder<'a> {
    pub fn new(task: &Task, conduct: &'a Conduct, now: Timestamp) -> Self {
        let (reasons, usage, change, removal, found, follows) = Default::default();
        let (task, others_answer) = (task.clone(), false);
        Self { task, conduct, now, reasons, usage, change, removal, found, follows, others_answer }
    }

    /// Settles a page or a sitemap of the site with this name. `judge` weighs a response's
    /// statements, given what its body was, together with the site's control files.
    pub fn on_page_response(
        mut self,
        site: &str,
        exchange: &Exchange<'_>,
        next_visit: Timestamp,
        judge: impl FnOnce(&[Statement], Form) -> Usage,
    ) -> TaskUpdate {
        self.reschedule(exchange, next_visit);
        if self.task.kind() == Kind::Page {
            self.on_content(site, exchange, judge);
            self.task.history.count_gone(exchange.seen, self.now);
            if self.task.history.is_gone(self.conduct) {
                self.reasons.push(Reason::new(Code::PageGone));
                self.remove();
            }
            self.note_words(exchange);
        } else if let Body::Sitemap(_) = exchange.body {
            self.task.history.remember_validators(exchange.seen, true);
        }
        // A seed may have turned out to be a feed.
        if let Body::Sitemap(list) = exchange.body {
            self.found.extend(self.task.listed(list, self.conduct, self.now));
            (self.task.history.fetched, self.task.history.is_list) = (self.now, true);
        }
        // The redirects that led here, and the news of it, matter only until it has answered.
        if self.task.history.failures == 0 {
            self.task.via.clear();
            self.task.history.freshness.news = None;
        }
        self.finish()
    }

    /// Settles a page that the site has refused while it was in flight. Nothing of it is stored,
    /// and neither a link nor a redirect is followed.
    pub fn on_refused_response(
        mut self,
        exchange: &Exchange<'_>,
        next_visit: Timestamp,
        refusal: Vec<Reason>,
    ) -> TaskUpdate {
        self.reschedule(exchange, next_visit);
        self.reasons.splice(..0, refusal);
        self.found.clear();
        self.task.via.clear();
        self.remove();
        self.finish()
    }

    /// Judges the stored page again. `refusal` holds the reasons if the site now refuses to have it
    /// fetched at all. Returns `None` if nothing changes.
    pub fn on_review(mut self, refusal: Option<Vec<Reason>>, usage: &Usage) -> Option<TaskUpdate> {
        let (conduct, now) = (self.conduct, self.now);
        let stored = self.task.history.terms.as_ref()?;
        let (is_narrowed, trim) = match &self.task.history.file_type {
            Some(media_type) => (!conduct.lists_media_type(media_type), None),
            None => (false, trim(self.task.history.stored_fields, conduct)),
        };
        let has_expired = usage.store() != Store::None
            && now >= stored.expires.min(stored.seen + conduct.keep_unreachable());
        let is_gone = self.task.history.is_gone(conduct);
        let is_other_language = self.task.history.is_other_language(conduct);
        let grounds = refusal
            .or_else(|| is_gone.then(|| vec![Reason::new(Code::PageGone)]))
            .or_else(|| is_narrowed.then(|| vec![Reason::new(Code::ProfileNarrowed)]))
            .or_else(|| is_other_language.then(|| vec![Reason::new(Code::OtherLanguage)]))
            .or_else(|| has_expired.then(|| vec![Reason::new(Code::Expired)]));
        if let Some(reasons) = grounds {
            self.reasons = reasons;
            self.remove();
        } else {
            // Only a wrong clock can have seen it later than now.
            let terms = StorageTerms::new(usage, stored.seen.min(now), conduct).within(stored);
            if terms != *stored {
                self.reasons.extend_from_slice(usage.reasons());
            } else if trim.is_none() {
                return None;
            }
            self.amend(terms, usage);
            if let (Change::Amend(amendment), Some(_)) = (&mut self.change, &trim) {
                amendment.trim = trim;
                self.task.history.stored_fields &= stored_fields(conduct);
                self.reasons.push(Reason::new(Code::ProfileTrimmed));
            }
        }
        Some(self.finish())
    }

    /// Removes a stored page for which another one now stands.
    pub fn on_copy(mut self) -> TaskUpdate {
        self.reasons.push(Reason::new(Code::Copy));
        self.remove();
        self.task.history.is_copy = true;
        self.finish()
    }

    /// Remembers what the page said, or forgets it if there is no page any more.
    fn note_words(&mut self, exchange: &Exchange<'_>) {
        let (seen, history) = (exchange.seen, &mut self.task.history);
        let is_silent = seen.is_failure() || matches!(seen.status(), Some(429));
        match exchange.body {
            Body::Page(document) if !seen.is_redirect() => {
                (history.fingerprint, history.likeness, history.is_list) =
                    (Some(document.fingerprint), document.likeness, false);
                history.freshness.on_page(Some(document.gist));
            }
            _ if seen.status() == Some(304) => history.freshness.on_page(None),
            _ if is_silent || seen.challenge().is_some() || history.gone > 0 => {}
            _ => (history.fingerprint, history.likeness, history.is_copy) = (None, None, false),
        }
    }

    fn finish(self) -> TaskUpdate {
        let Self { task, reasons, usage, change, removal, found, follows, .. } = self;
        TaskUpdate { task: Some(task), reasons, usage, change, removal, found, follows }
    }

    /// When the URL is next asked for, and where a redirect leads.
    fn reschedule(&mut self, exchange: &Exchange<'_>, next_visit: Timestamp) {
        let (seen, conduct, now) = (exchange.seen, self.conduct, self.now);
        self.reasons.push(seen.describe(self.task.kind()));
        let history = &mut self.task.history;
        let failures = std::mem::take(&mut history.failures).saturating_add(1);
        history.not_before = now + conduct.revisit();
        history.was_private = seen.has(Code::PrivateAddress);
        let ending = History::ending(seen, conduct);
        if !seen.is_failure() && seen.status().is_some_and(|status| status != 429) {
            history.broken = 0;
        }
        // An address that has failed on two visits gets one attempt a turn.
        let retries = if history.broken > 1 { 0 } else { conduct.retries() };

        match seen.status() {
            _ if seen.challenge().is_some() || history.was_private => {
                history.not_before = next_visit
            }
            _ if ending.is_some() => history.ended_by = ending,
            status if (seen.is_failure() || status == Some(429)) && failures <= retries => {
                let own_wait = || now + back_off(conduct.after_failure(), failures - 1, conduct);
                history.not_before =
                    exchange.pause.and_then(Reason::until).unwrap_or_else(own_wait);
                history.failures = failures;
                self.reasons.push(Reason::new(Code::Retry).lasting(history.not_before));
            }
            _ if seen.is_failure() => {
                let counts = self.others_answer && conduct.broken_max() > conduct.revisit();
                history.broken = history.broken.saturating_add(counts.into());
                history.not_before = next_visit + history.extra_wait(conduct);
                let reason = Reason::new(Code::BrokenUrl).lasting(history.not_before);
                self.reasons.extend((history.not_before > next_visit).then_some(reason));
            }
            Some(400..) | None => history.not_before = next_visit,
            _ if seen.is_redirect() => match self.task.next_hop(seen, now) {
                Ok(mut hop) => {
                    // Its task is the one that a link or a seed for that address will find.
                    if hop.site() != self.task.site() {
                        let wait = &mut hop.history.not_before;
                        *wait = (now + conduct.revisit()).min(*wait);
                    }
                    self.found.push(hop)
                }
                Err(reason) => self.reasons = vec![reason],
            },
            _ => {}
        }
    }

    /// What the response to a page request means for its stored copy and its links.
    fn on_content(
        &mut self,
        site: &str,
        exchange: &Exchange<'_>,
        judge: impl FnOnce(&[Statement], Form) -> Usage,
    ) {
        let (seen, conduct, now) = (exchange.seen, self.conduct, self.now);
        // The head of a success is the page's own, whatever became of its body.
        let is_heard = |status: &u16| status / 100 == 2 || !seen.is_failure();
        let Some(status) = seen.status().filter(|it| seen.challenge().is_none() && is_heard(it))
        else {
            return;
        };
        let is_confirmed = status == 304;
        let statements = match is_confirmed {
            true => Statement::after_not_modified(&self.task.history.statements, seen.statements()),
            false => seen.statements().to_vec(),
        };
        let form = if is_confirmed { self.task.history.form() } else { seen.form() };
        let usage = judge(&statements, form);
        let mut terms = StorageTerms::new(&usage, now, conduct);
        let stores_redirect = seen.is_redirect()
            && seen.redirect_target(self.task.url()).is_some()
            && conduct.fields().contains(&Field::RedirectTarget)
            && usage.store() == Store::Full;

        match (status, self.task.history.terms.clone()) {
            (304, stored) => {
                let history = &mut self.task.history;
                // A 304 in place of the full response that is due confirms nothing.
                let is_evasive =
                    !history.has_validators() && history.needs_full_fetch(conduct, now);
                if let Some(stored) = stored.as_ref().filter(|_| is_evasive) {
                    (terms.seen, terms.expires) = (stored.seen, stored.expires.min(terms.expires));
                }
                history.remember_validators(seen, false);
                let terms = stored.as_ref().map(|stored| terms.within(stored));
                // Its original may have been stored while this request was under way.
                self.task.history.is_copy |=
                    terms.as_ref().is_some_and(|it| self.is_copy(exchange, it));
                let left_out = self.left_out();
                let is_lifted = usage.store() > self.task.kept() && left_out.is_none();
                self.reasons.extend_from_slice(usage.reasons());
                self.reasons.extend(left_out.clone());
                match terms {
                    Some(_) if left_out.is_some() => self.remove(),
                    Some(terms) => self.amend(terms, &usage),
                    None => {}
                }
                if is_lifted {
                    // More may be kept than we hold, and only a full response can supply it.
                    self.task.history.forget_validators();
                }
            }
            _ if form != Form::Unread || stores_redirect => {
                self.task.history.file_type.clone_from(&seen.file_type);
                self.reasons.extend(seen.listed_type());
                self.reasons.extend_from_slice(usage.reasons());
                terms.index &= !seen.is_redirect();
                let linked = match exchange.body {
                    Body::Page(document) => self.task.linked(document, conduct),
                    _ => Vec::new(),
                };
                let is_page = form == Form::Html && !seen.is_redirect();
                let is_copy = is_page && self.is_copy(exchange, &terms);
                let history = &mut self.task.history;
                (history.fetched, history.is_copy) = (now, is_copy);
                history.language.clone_from(&seen.language);
                let left_out = self.left_out();
                let is_unwanted = left_out.is_some() || seen.is_redirect() && !stores_redirect;
                self.reasons.extend(left_out);
                if terms.store == Store::None || is_unwanted {
                    self.remove();
                } else {
                    self.removal = self.reduction(terms.store);
                    self.change = self.put(site, exchange, status, terms.clone(), &usage);
                    (self.task.history.terms, self.task.history.stored_fields) =
                        (Some(terms), stored_fields(conduct));
                }
                self.task.history.remember_validators(seen, true);
                self.follows = usage.follow() && conduct.follow_links();
                // A page's `nofollow` covers its refresh too.
                if form == Form::Html && !usage.follow() {
                    self.found.clear();
                }
                self.found.extend(linked.into_iter().filter(|_| self.follows));
            }
            // The page is gone, has moved, or has become something whose signals we cannot read.
            (200..=299 | 301 | 308 | 410 | 451, _) if !seen.is_failure() => {
                self.reasons.extend_from_slice(usage.reasons());
                return self.remove();
            }
            // Any other answer leaves the copy to age, but a refusal in its headers counts.
            (_, stored) => {
                if !statements.is_empty() {
                    self.reasons.extend_from_slice(usage.reasons());
                }
                if let Some(stored) = stored.filter(|_| !statements.is_empty()) {
                    let terms = StorageTerms {
                        seen: stored.seen,
                        expires: stored.expires.min(terms.expires),
                        ..terms
                    };
                    self.amend(terms.within(&stored), &usage);
                }
                return;
            }
        }
        self.task.history.statements = statements;
        self.usage = Some(Box::new(usage));
    }

    /// Whether a stored page stands for this one, which would be stored on these terms.
    fn is_copy(&self, exchange: &Exchange<'_>, terms: &StorageTerms) -> bool {
        let likeness = exchange.body.likeness(exchange.seen, self.task.history.likeness);
        let own = likeness.map(|likeness| Candidate { url: self.task.url(), likeness, terms });
        let others = exchange.alike.iter().filter(|other| other.site() == self.task.site());
        let mut stored = others.filter_map(Candidate::stored);
        let has_original = own.is_some_and(|own| stored.any(|other| other.stands_for(own)));
        self.conduct.one_copy() && terms.store != Store::None && (has_original || exchange.was_copy)
    }

    /// Why the profile does not want the page, whatever its owner allows.
    fn left_out(&self) -> Option<Reason> {
        let (history, conduct) = (&self.task.history, self.conduct);
        let copy = (history.is_copy && conduct.one_copy()).then_some(Code::Copy);
        let language = history.is_other_language(conduct).then_some(Code::OtherLanguage);
        copy.or(language).map(Reason::new)
    }

    fn put(
        &self,
        site: &str,
        exchange: &Exchange<'_>,
        status: u16,
        terms: StorageTerms,
        usage: &Usage,
    ) -> Change {
        let mut content = match exchange.body {
            Body::Page(document) => document.content(usage),
            Body::Redirect(content) => (**content).clone(),
            Body::File => Content::default(),
            // A replay has no content.
            _ => return Change::Keep,
        };
        if !matches!(exchange.body, Body::File) {
            content.set_response_time(exchange.took, self.conduct);
        }
        content.restrict(usage);
        let decision = format!("{site}#{}", exchange.ticket);
        Change::Put(Box::new(Page::new(self.task.url().clone(), status, decision, terms, content)))
    }

    fn amend(&mut self, terms: StorageTerms, usage: &Usage) {
        let least = if self.task.history.form().is_file() { Store::Full } else { Store::Metadata };
        if terms.store < least {
            return self.remove();
        }
        self.removal = self.reduction(terms.store);
        let amendment = Amendment { terms: terms.clone(), usage: usage.clone(), trim: None };
        self.change = Change::Amend(Box::new(amendment));
        self.task.history.terms = Some(terms);
    }

    fn remove(&mut self) {
        self.removal = self.reduction(Store::None);
        if self.task.history.terms.take().is_some() {
            self.change = Change::Remove;
        }
        self.task.history.gone = 0;
        // A 304 could not bring the content back.
        self.task.history.forget_validators();
    }

    /// The notice for keeping only `keep` of a page of which more is stored.
    fn reduction(&self, keep: Store) -> Option<Removal> {
        let codes =
            || self.reasons.iter().filter(|reason| !reason.is_overruled()).map(Reason::code);
        let signal = [
            Code::PageGone,
            Code::PurposeRefused,
            Code::Noindex,
            Code::TdmReserved,
            Code::UnavailableAfter,
            Code::UseImmediate,
            Code::Copy,
            Code::OtherLanguage,
        ]
        .into_iter()
        .find(|signal| codes().any(|code| code == *signal));
        let is_cause = |code: &Code| !matches!(code, Code::Fetched | Code::ListedType);
        let of_file = || codes().find(is_cause).filter(|_| self.task.history.form().is_file());
        let reason = signal.or_else(of_file).or_else(|| codes().next()).unwrap_or(Code::Expired);
        (keep < self.task.kept()).then(|| Removal::new(keep, reason, self.conduct, self.now))
    }
}
