//! A permission for one request, and the answer that it turns into.

use std::borrow::Cow;
use std::sync::Arc;

use url::Url;

use super::setup::Setup;
use crate::base::{Head, Timestamp};
use crate::page::{Content, Likeness};
use crate::profile::Conduct;
use crate::request;
use crate::request::Validators;
use crate::request::signature::Signature;
use crate::response::{Body, Observation, Response, ResponseParser};
use crate::task::Task;

/// Leave to send one GET request, with these headers and no others, and to be done by the deadline.
///
/// Follow no redirect and retry nothing: each request needs a ticket of its own.
#[derive(Debug)]
#[must_use = "the host is blocked until the ticket's answer is settled or its deadline passes"]
pub struct Ticket {
    setup: Arc<Setup>,
    task: Task,
    accept: Cow<'static, str>,
    number: u64,
    deadline: Timestamp,
    /// Boxed, since a verdict holds a ticket.
    signature: Option<Box<Signature>>,
}

/// What came of a [`Ticket`], with the body already examined. Hand it to
/// [`Engine::settle`](crate::Engine::settle).
#[derive(Debug)]
#[must_use = "an answer counts only once it is settled"]
pub struct Answer {
    pub(crate) task: Task,
    pub(crate) ticket: u64,
    pub(crate) seen: Observation,
    pub(crate) body: Body,
    /// In a replay, whether the log says that another page stood for this one.
    pub(crate) was_copy: bool,
}

impl Answer {
    /// The task that was requested.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The [likeness](Task::likeness) of its page, if it has one.
    #[doc(hidden)]
    pub fn likeness(&self) -> Option<[u64; 3]> {
        self.body.likeness(&self.seen, self.task.history.likeness).map(Likeness::keys)
    }

    /// The [fingerprint](Task::fingerprint) that its task is likely to have once it is settled. With
    /// this and [`links`](Self::links), a store can read ahead.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> Option<u64> {
        match &self.body {
            Body::Page(document) => Some(document.fingerprint),
            _ => self.task.fingerprint(),
        }
    }

    /// What would be stored of its page if nothing were refused. Only the outcome says what may be.
    #[doc(hidden)]
    pub fn content(&self) -> Option<&Content> {
        if let Body::Page(document) = &self.body { Some(document.unrestricted()) } else { None }
    }

    /// Its page's links in scope. Only the outcome says which may be followed.
    #[doc(hidden)]
    pub fn links(&self) -> impl Iterator<Item = Task> {
        let links = if let Body::Page(document) = &self.body { document.links() } else { &[] };
        self.task.children(links, request::Kind::Page)
    }
}

impl Ticket {
    pub(super) fn new(
        setup: Arc<Setup>,
        task: Task,
        number: u64,
        deadline: Timestamp,
        signature: Option<Signature>,
    ) -> Self {
        let accept = request::accept(task.kind(), setup.profile.conduct(task.hostname()));
        Self { setup, task, accept, number, deadline, signature: signature.map(Box::new) }
    }

    /// The address to request.
    pub fn url(&self) -> &Url {
        self.task.url()
    }

    /// After this time nothing may be sent, and the connection must be closed.
    pub fn deadline(&self) -> Timestamp {
        self.deadline
    }

    /// The headers to send, beside `Host`. They include any [signature](crate::signature).
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let history = &self.task.history;
        let validators = Validators {
            etag: history.etag.as_deref(),
            last_modified: history.last_modified.as_deref(),
        };
        let (identity, agent) = (self.setup.profile.identity(), &self.setup.user_agent);
        let ticket = (self.number, self.deadline);
        let signed =
            self.signature.iter().flat_map(move |it| it.headers(identity, self.url(), ticket));
        request::headers(&self.accept, agent, identity.from(), validators, self.conduct())
            .chain(signed)
    }

    /// How many bytes of the body to read before hanging up. It may be 0.
    ///
    /// The count is one more than may be kept, which shows a body that is too large.
    pub fn body_limit(&self, head: &Head) -> u64 {
        self.parser().body_limit(head)
    }

    /// Takes whatever came of the request. An answer from another URL than this one is recorded as
    /// a [breach](crate::Code::RedirectFollowed), and nothing of it is used.
    ///
    /// This does the parsing, and needs no [`Site`](crate::Site), so it can run on any thread.
    pub fn finish(self, response: &Response) -> Answer {
        let (mut seen, body) = self.parser().receive(response);
        seen.connection = response.1.map(Box::new);
        self.into_answer(seen, body)
    }

    /// The server answered. `body` is as it came off the wire, without chunking but in its
    /// Content-Encoding. Unlike [`finish`](Self::finish), this cannot notice a followed redirect.
    pub fn answered(self, head: &Head, body: &[u8]) -> Answer {
        let (seen, body) = self.parser().parse(head, body);
        self.into_answer(seen, body)
    }

    /// No complete answer came: DNS, connection, TLS, a timeout or a cut body. Pass the head if it
    /// arrived.
    pub fn failed(self, head: Option<&Head>, cause: &str) -> Answer {
        let seen = self.parser().no_answer(head, cause);
        self.into_answer(seen, Body::None)
    }

    /// The client did not connect, since the host has a private address.
    pub fn refused_private(self) -> Answer {
        self.finish(&Response::private_address())
    }

    fn into_answer(self, seen: Observation, body: Body) -> Answer {
        Answer { task: self.task, ticket: self.number, seen, body, was_copy: false }
    }

    fn conduct(&self) -> &Conduct {
        self.setup.profile.conduct(self.task.hostname())
    }

    fn parser(&self) -> ResponseParser<'_> {
        ResponseParser {
            url: self.task.url(),
            kind: self.task.kind(),
            is_seed: self.task.depth == 0,
            via: &self.task.via,
            token: &self.setup.token,
            conduct: self.conduct(),
            skims: false,
        }
    }
}
