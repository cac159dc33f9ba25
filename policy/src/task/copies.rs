//! Which of two addresses of one page is the one to store.
//!
//! A copy is still revisited, and its links are followed. When its original goes or changes, it is
//! stored again or found to be a copy at its own next revisit.

use url::Url;

use super::{Task, address_mark};
use crate::page::Likeness;
use crate::storage::StorageTerms;

/// A page that is stored, or is about to be.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub url: &'a Url,
    pub likeness: Likeness,
    pub terms: &'a StorageTerms,
}

impl<'a> Candidate<'a> {
    pub fn stored(task: &'a Task) -> Option<Self> {
        let history = &task.history;
        // One that has begun to answer 404 would take its copies with it.
        let terms = history.terms.as_ref().filter(|_| history.gone == 0)?;
        Some(Self { url: task.url(), likeness: history.likeness?, terms })
    }

    /// Whether this may be stored in place of `other`. Its terms must be no looser.
    pub fn stands_for(self, other: Self) -> bool {
        self.url != other.url
            && self.likeness.matches(&other.likeness)
            && self.rank() <= other.rank()
            && self.terms.clone().within(other.terms) == *self.terms
    }

    /// The owner's word comes first, and then the address that a reader would rather see.
    fn rank(self) -> impl Ord {
        (self.likeness.claim, self.url.scheme() != "https", self.url.as_str().len())
    }
}

impl Task {
    /// Three keys by which to find its copies. Keep the first two of each stored page: one that is
    /// alike has the same first key, or as its second one of the other two. `None` until a page has
    /// been read under `store.one_copy`.
    #[doc(hidden)]
    pub fn likeness(&self) -> Option<[u64; 3]> {
        self.history.likeness.map(Likeness::keys)
    }

    /// Whether its page is not stored because another stands for it.
    #[doc(hidden)]
    pub fn is_copy(&self) -> bool {
        self.history.is_copy
    }

    /// The one among these stored pages that stands for this [copy](Self::is_copy). If none is
    /// left, [forget its validators](Self::forget_validators), so that it can be stored again.
    #[doc(hidden)]
    pub fn original<'a>(&self, alike: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        let own = self.history.likeness.filter(|_| self.is_copy())?;
        let stored = alike.into_iter().filter_map(|task| Some((task, Candidate::stored(task)?)));
        let matching = stored.filter(|(_, page)| page.likeness.matches(&own));
        matching.min_by_key(|(_, page)| page.rank()).map(|(task, _)| task)
    }

    /// Whether this is another address of the page of `other`: a copy, its original, or with
    /// `has_redirected` one whose last answer was a redirect to it.
    #[doc(hidden)]
    pub fn is_alias_of(&self, other: &Self, has_redirected: bool) -> bool {
        let likenesses = self.history.likeness.zip(other.history.likeness);
        let leads_there = || {
            let own = address_mark(self.url());
            other.history.sources.iter().any(|source| source.0 == own)
        };
        // A site goes on from its home page, wherever that leads today.
        likenesses.is_some_and(|(own, other)| own.matches(&other))
            || has_redirected && !self.is_root() && leads_there()
    }

    /// Keys of which two tasks have one in common if either [is an alias](Self::is_alias_of) of the
    /// other.
    #[doc(hidden)]
    pub fn alias_keys(&self) -> impl Iterator<Item = u64> {
        let marks = self.history.sources.iter().map(|it| it.0).chain([address_mark(self.url())]);
        self.likeness().into_iter().flatten().chain(marks.map(u64::from))
    }

    /// Whether the stored page of this task makes that of `other` a copy.
    pub(crate) fn supersedes(&self, other: &Self) -> bool {
        let pages = Candidate::stored(self).zip(Candidate::stored(other));
        self.site() == other.site() && pages.is_some_and(|(own, other)| own.stands_for(other))
    }
}
