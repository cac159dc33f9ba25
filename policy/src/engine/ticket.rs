//! A permission for one request, and the answer that it turns into.

use std::sync::Arc;

use url::Url;

use super::Shared;
use super::observation::{Body, Examiner, Observation};
use super::task::{Kind, Task};
use crate::base::{Head, Timestamp};
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source};

/// Leave to send one GET request, with these headers and no others, and to be done by the deadline.
///
/// Follow no redirect and retry nothing: each request needs a ticket of its own.
#[derive(Debug)]
#[must_use = "the host is blocked until the ticket's answer is settled or its deadline passes"]
pub struct Ticket {
    shared: Arc<Shared>,
    task: Task,
    pub(super) number: u64,
    deadline: Timestamp,
}

/// What came of a [`Ticket`], with the body already examined. Hand it to
/// [`Engine::settle`](super::Engine::settle).
#[derive(Debug)]
pub struct Answer {
    pub(super) task: Task,
    pub(super) ticket: u64,
    pub(super) seen: Observation,
    pub(super) body: Body,
}

impl Answer {
    /// The task that was requested.
    pub fn task(&self) -> &Task {
        &self.task
    }
}

impl Ticket {
    pub(super) fn new(shared: Arc<Shared>, task: Task, number: u64, deadline: Timestamp) -> Self {
        Self { shared, task, number, deadline }
    }

    /// The address to request.
    pub fn url(&self) -> &Url {
        self.task.url()
    }

    /// After this time nothing may be sent, and the connection must be closed.
    pub fn deadline(&self) -> Timestamp {
        self.deadline
    }

    /// The headers to send, beside `Host`.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let accept = match self.task.kind() {
            Kind::Page => "text/html, application/xhtml+xml",
            Kind::Sitemap => "application/xml, text/xml, text/plain, application/gzip, */*;q=0.1",
            Kind::Robots => "text/plain, */*;q=0.1",
            Kind::Tdmrep => "application/json, */*;q=0.1",
        };
        let validators = Some(&self.task.history).filter(|_| self.conduct().conditional());
        [
            ("User-Agent", Some(&*self.shared.user_agent)),
            ("From", self.shared.profile.identity().from()),
            ("Accept", Some(accept)),
            ("Accept-Encoding", Some("gzip")),
            ("If-None-Match", validators.and_then(|history| history.etag.as_deref())),
            ("If-Modified-Since", validators.and_then(|history| history.last_modified.as_deref())),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
    }

    /// How many bytes of the body to read before hanging up. It may be 0.
    ///
    /// The count is one more than may be kept, which shows a body that is too large.
    pub fn body_limit(&self, head: &Head) -> u64 {
        self.examiner().body_limit(head)
    }

    /// The server answered. `body` is as it came off the wire, without chunking but in its
    /// Content-Encoding.
    ///
    /// This does the parsing, and needs no [`Site`](super::Site), so it can run on any thread.
    pub fn answered(self, head: &Head, body: &[u8]) -> Answer {
        let (seen, body) = self.examiner().examine(head, body);
        self.into_answer(seen, body)
    }

    /// No complete answer came: DNS, connection, TLS, a timeout or a cut body. Pass the head if it
    /// arrived.
    pub fn failed(self, head: Option<&Head>, cause: &str) -> Answer {
        let problem = Reason::new(Code::NoAnswer).quoting(Source::Network, cause.to_owned());
        let seen = self.examiner().broken(head, problem);
        self.into_answer(seen, Body::None)
    }

    /// The client did not connect, since the host has a private address.
    pub fn refused_private(self) -> Answer {
        let seen = self.examiner().broken(None, Reason::new(Code::PrivateAddress));
        self.into_answer(seen, Body::None)
    }

    fn into_answer(self, seen: Observation, body: Body) -> Answer {
        Answer { task: self.task, ticket: self.number, seen, body }
    }

    fn conduct(&self) -> &Conduct {
        self.shared.profile.conduct(self.task.hostname())
    }

    fn examiner(&self) -> Examiner<'_> {
        Examiner {
            url: self.task.url(),
            kind: self.task.kind(),
            token: &self.shared.token,
            conduct: self.conduct(),
        }
    }
}
