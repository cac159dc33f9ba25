//! What a client made of one request.

use std::fmt::Display;

use url::Url;

use super::{Excuse, coding};
use crate::base::{Error, Head};
use crate::request::Connection;

/// A collection that can hold several header lines of one name: pairs in an array, a slice or a
/// `Vec`, a [`Head`], or with the feature `http` a `HeaderMap`.
///
/// A plain map is none. It keeps one line for each name, and the lost one may be the refusal.
///
/// ```compile_fail,E0277
/// let headers = std::collections::HashMap::from([("X-Robots-Tag", "noindex")]);
/// knigge_policy::Response::decoded("https://example.com/", 200, headers, "");
/// ```
#[diagnostic::on_unimplemented(note = "pass pairs in a Vec: a map loses repeated header lines")]
pub trait HeaderLines {
    /// Each name with one value, as often as it came.
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])>;
}

impl<N: AsRef<str>, V: AsRef<[u8]>> HeaderLines for [(N, V)] {
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.iter().map(|(name, value)| (name.as_ref(), value.as_ref()))
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>, const COUNT: usize> HeaderLines for [(N, V); COUNT] {
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self[..].lines()
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> HeaderLines for Vec<(N, V)> {
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self[..].lines()
    }
}

impl<T: HeaderLines + ?Sized> HeaderLines for &T {
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])> {
        T::lines(self)
    }
}

impl HeaderLines for Head {
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])> {
        Head::lines(self).map(|(name, value)| (name, value.as_bytes()))
    }
}

#[cfg(feature = "http")]
impl HeaderLines for http::HeaderMap {
    fn lines(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))
    }
}

/// What a client made of one request, or what a crawl stored of it.
///
/// ```
/// use knigge_policy::Response;
///
/// let headers = [("Content-Type", "text/html"), ("Content-Encoding", "gzip")];
/// let whole = Response::decoded("https://example.com/", 200, headers, "<title>Home</title>");
/// let broken = Response::as_sent("https://example.com/", 429, headers, "").cut("timed out");
/// let none = Response::failed("connection refused");
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Response(pub(crate) Received, pub(crate) Option<Connection>);

#[derive(Debug, Clone)]
pub(crate) enum Received {
    Message(Message),
    Nothing { cause: String, plea: Option<Excuse> },
    PrivateAddress,
}

#[derive(Debug, Clone)]
pub(crate) struct Message {
    /// `None` if the client named no valid URL.
    pub url: Option<Url>,
    pub head: Head,
    pub body: Vec<u8>,
    pub is_decoded: bool,
    pub cut: Option<Cut>,
}

/// Where a message ended early, and why.
#[derive(Debug, Clone)]
pub(crate) enum Cut {
    Head(String),
    Body(String),
}

impl Message {
    /// Whether the body is still in a coding that the head names.
    pub fn is_coded(&self) -> bool {
        match self.is_decoded {
            true => coding::is_still_coded(&self.head, &self.body),
            false => coding::is_declared(&self.head),
        }
    }

    pub fn is_from(&self, url: &Url) -> bool {
        let sent = |url: &Url| url[..url::Position::AfterQuery].to_owned();
        self.url.as_ref().is_some_and(|own| own == url || sent(own) == sent(url))
    }
}

impl Response {
    fn new(received: Received) -> Self {
        Self(received, None)
    }

    /// An answer whose body is as the server sent it: without chunking, but still in its
    /// Content-Encoding.
    ///
    /// Take `final_url` from the client's response, not from the request. It shows whether the
    /// client followed a redirect by itself.
    pub fn as_sent(
        final_url: impl Display,
        status: u16,
        headers: impl HeaderLines,
        body: impl Into<Vec<u8>>,
    ) -> Self {
        let (url, head) = (final_url.to_string().parse().ok(), Head::new(status, headers.lines()));
        Self::new(Received::Message(Message {
            url,
            head,
            body: body.into(),
            is_decoded: false,
            cut: None,
        }))
    }

    /// As [`as_sent`](Self::as_sent), from a client that has undone the Content-Encoding. The
    /// header may still be there. A body that turns out to be compressed after all is not misread.
    pub fn decoded(
        final_url: impl Display,
        status: u16,
        headers: impl HeaderLines,
        body: impl Into<Vec<u8>>,
    ) -> Self {
        Self::as_sent(final_url, status, headers, body).with(|message| message.is_decoded = true)
    }

    /// Says that the body broke off. Nothing of it is used, but a 429 and its Retry-After count.
    pub fn cut(self, cause: impl Display) -> Self {
        self.with(|message| message.cut = Some(Cut::Body(cause.to_string())))
    }

    /// Says that the head broke off or was too long, and these are the lines that arrived. A lost
    /// one may have changed their meaning, so only a 429, a Retry-After or a challenge counts.
    pub fn cut_in_head(self, cause: impl Display) -> Self {
        self.with(|message| message.cut = Some(Cut::Head(cause.to_string())))
    }

    /// Says which addresses the request's socket had. The log records them, also for a failure.
    pub fn over(self, connection: impl Into<Option<Connection>>) -> Self {
        Self(self.0, connection.into())
    }

    /// No head arrived: the lookup, the connection or TLS failed, or the time ran out.
    pub fn failed(cause: impl Display) -> Self {
        Self::new(Received::Nothing { cause: cause.to_string(), plea: None })
    }

    /// The request never left, and the fault is ours: the proxy is out of reach or wants a login,
    /// the network is down, or no socket is free. It is [not charged](crate::Code::OwnOutage) to
    /// the site.
    pub fn outage(cause: impl Display) -> Self {
        Self::new(Received::Nothing { cause: cause.to_string(), plea: Some(Excuse::Unsent) })
    }

    /// As [`outage`](Self::outage), but the request may have reached the site, as when the proxy
    /// dies under it. So it counts against the domain's budget.
    pub fn outage_in_flight(cause: impl Display) -> Self {
        Self::new(Received::Nothing { cause: cause.to_string(), plea: Some(Excuse::InFlight) })
    }

    /// No connection came about, and the fault may be either side's: connecting timed out, there
    /// is no route, the resolver failed, or the proxy could not get through. An
    /// [`OutageWatch`](crate::OutageWatch) settles that, and without one it has
    /// [`failed`](Self::failed). A refused connection or an unknown name has failed anyway.
    pub fn unreached(cause: impl Display) -> Self {
        Self::new(Received::Nothing { cause: cause.to_string(), plea: Some(Excuse::Unreached) })
    }

    /// The client did not connect, since the host has a [private](crate::host::is_private) address.
    pub fn private_address() -> Self {
        Self::new(Received::PrivateAddress)
    }

    /// One of the answers without a head, by the name of its function.
    ///
    /// # Errors
    /// If `kind` names none.
    #[doc(hidden)]
    pub fn of_fault(kind: &str, cause: impl Display) -> Result<Self, Error> {
        match kind {
            "failed" => Ok(Self::failed(cause)),
            "unreached" => Ok(Self::unreached(cause)),
            "outage" => Ok(Self::outage(cause)),
            "outage_in_flight" => Ok(Self::outage_in_flight(cause)),
            "private_address" => Ok(Self::private_address()),
            _ => Err(Error::new(
                "`kind` is one of failed, unreached, outage, outage_in_flight and private_address",
            )),
        }
    }

    /// The head and the body, if both arrived whole.
    #[doc(hidden)]
    pub fn complete(&self) -> Option<(&Head, &[u8])> {
        match &self.0 {
            Received::Message(Message { head, body, cut: None, .. }) => Some((head, body)),
            _ => None,
        }
    }

    /// What arrived, if any head did.
    pub(crate) fn message(&self) -> Option<&Message> {
        match &self.0 {
            Received::Message(message) => Some(message),
            _ => None,
        }
    }

    /// The same as the answer for `url`, wherever it came from.
    pub(crate) fn of(self, url: &Url) -> Self {
        self.with(|message| message.url = Some(url.clone()))
    }

    fn with(mut self, change: impl FnOnce(&mut Message)) -> Self {
        if let Received::Message(message) = &mut self.0 {
            change(message);
        }
        self
    }
}
