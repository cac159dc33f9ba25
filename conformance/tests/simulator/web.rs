//! The scripted sites.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use knigge_policy::{Answer, Connection, Head, Response, Ticket, Timestamp};

/// What a server answers, and how long it takes.
#[derive(Debug, Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
    pub(super) took: Duration,
    failure: Option<Response>,
    connection: Option<Connection>,
}

impl Reply {
    /// No body, after 100 ms.
    pub fn status(status: u16) -> Self {
        let took = Duration::from_millis(100);
        Self {
            status,
            headers: Vec::new(),
            body: String::new(),
            took,
            failure: None,
            connection: None,
        }
    }

    /// No answer, for this reason of the client's.
    pub fn none(failure: Response) -> Self {
        Self { failure: Some(failure), ..Self::status(0) }
    }

    /// A robots.txt, a tdmrep.json or a sitemap.
    pub fn text(body: &str) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("content-type", "text/plain")
    }

    pub fn html(body: &str) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("content-type", "text/html")
    }

    /// A page with these links.
    pub fn page<L: AsRef<str>>(links: impl IntoIterator<Item = L>) -> Self {
        let links: String =
            links.into_iter().map(|link| format!("<a href='{}'>more</a>", link.as_ref())).collect();
        Self::html(&format!("<!doctype html><title>A page</title><p>Some text.</p>{links}"))
    }

    /// A page without links.
    pub fn leaf() -> Self {
        Self::page([""; 0])
    }

    pub fn redirect(target: &str) -> Self {
        Self::status(301).header("location", target)
    }

    pub fn challenge() -> Self {
        Self::status(403).header("cf-mitigated", "challenge")
    }

    /// No answer before the deadline.
    pub fn silence() -> Self {
        Self::status(200).taking("1d")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The client says that it has sent from this address.
    pub fn to(self, local: &str, is_proxied: bool) -> Self {
        let ends = [local, "12.0.0.1"].map(|address| address.parse().unwrap());
        Self { connection: Some(Connection::new(ends[0], ends[1], is_proxied)), ..self }
    }

    pub fn taking(self, time: &str) -> Self {
        Self { took: super::duration(time), ..self }
    }

    pub(super) fn answer(self, ticket: Ticket, now: Timestamp) -> Answer {
        if now >= ticket.deadline() {
            return ticket.failed(None, "timed out");
        }
        if let Some(failure) = &self.failure {
            return ticket.finish(failure);
        }
        let head = Head::new(self.status, self.headers);
        let length = self.body.len().min(ticket.body_limit(&head) as usize);
        let body = &self.body.as_bytes()[..length];
        let Some(connection) = self.connection else { return ticket.answered(&head, body) };
        let response = Response::as_sent(ticket.url(), self.status, head, body);
        ticket.finish(&response.over(connection))
    }
}

#[derive(Debug, Default)]
pub struct Web(BTreeMap<String, VecDeque<Reply>>);

impl Web {
    pub(super) fn serve(&mut self, url: &str, replies: impl IntoIterator<Item = Reply>) {
        self.0.insert(url.into(), replies.into_iter().collect());
    }

    pub(super) fn reply(&mut self, url: &str) -> Reply {
        let next = |replies: &mut VecDeque<Reply>| {
            if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() }
        };
        self.0.get_mut(url).and_then(next).unwrap_or_else(|| Reply::status(404))
    }
}
