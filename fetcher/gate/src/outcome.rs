//! What a finished request comes to.

use std::time::Duration;

use knigge_policy::{Change, Page, Reason, Removal, Response, Url, View};

use crate::commit::Answered;

/// What a finished request comes to. All of it has been committed.
#[must_use = "it says whether to ask again, and whether the page may be kept"]
pub struct Outcome {
    pub(crate) settled: knigge_policy::Outcome,
    pub(crate) is_done: bool,
    pub(crate) found: Vec<Url>,
    pub(crate) rest: Duration,
    pub(crate) answered: Answered,
    pub(crate) response: Response,
}

impl Outcome {
    /// Whether the URL that was asked about is done with until its revisit. If not, ask again: this
    /// was a control file, a failure that is worth a retry, or a redirect from another spelling.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// What happened and why, with the deciding reason first.
    pub fn reasons(&self) -> &[Reason] {
        self.settled.reasons()
    }

    /// The page, cut down to what may be kept, and with the uses that its owner refuses. Without
    /// one, keep nothing of this response.
    pub fn page(&self) -> Option<&Page> {
        match self.settled.change() {
            Change::Put(page) => Some(page),
            _ => None,
        }
    }

    /// What to do with a copy of the page that you keep yourself.
    pub fn change(&self) -> &Change {
        self.settled.change()
    }

    /// What a search index must be told, if less may be kept than before. It is on the
    /// [removals feed](crate::Gate::export_removals) too.
    pub fn removal(&self) -> Option<&Removal> {
        self.settled.removal()
    }

    /// What a crawl would ask about next: the target of a redirect, sitemaps, and the links and
    /// sitemap entries within the scope of the seed, by default its host. Some may be known
    /// already, and yet be due again, as a sitemap is that a second site names.
    pub fn found(&self) -> &[Url] {
        &self.found
    }

    /// Every link that the page lets this crawler follow, wherever it leads.
    pub fn links(&self) -> &[Url] {
        self.settled.links(&self.answered.answer)
    }

    /// The response as far as your own parser may see it, with the test for each link that it
    /// finds. `None` for a control file, a failure, a challenge, or a body that was not read.
    ///
    /// Each call masks the page anew.
    pub fn view(&self) -> Option<View> {
        self.answered.engine.view(&self.response, &self.answered.answer, &self.settled)
    }

    /// Whether the request was for robots.txt or tdmrep.json, and not for a URL of yours.
    pub fn is_control_file(&self) -> bool {
        self.answered.answer.task().kind().is_control()
    }

    /// How long it is no use to ask about the host that has answered.
    pub fn rest(&self) -> Duration {
        self.rest
    }
}

impl std::fmt::Debug for Outcome {
    /// Leaves out the response, which may hold what must not be kept.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Outcome")
            .field("is_done", &self.is_done)
            .field("settled", &self.settled)
            .finish_non_exhaustive()
    }
}
