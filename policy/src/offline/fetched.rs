//! A control file as a crawl stored it.

use url::Url;

use crate::response::Response;

/// The stored answer to a request for robots.txt or tdmrep.json, and where it came from.
///
/// Prefer `Fetched::from(response)`. Its headers can show a challenge or a compressed body, and its
/// URL says which origin it governs: none, unless that is the file's own address.
#[derive(Debug, Clone)]
#[must_use]
pub struct Fetched {
    pub(super) response: Response,
    pub(super) provenance: Provenance,
}

#[derive(Debug, Clone)]
pub(super) enum Provenance {
    Unstated,
    /// The response's own URL.
    FinalUrl,
    Requested(Url),
}

impl Fetched {
    /// A status and a decoded body, from an origin that is not stated.
    ///
    /// One file governs one origin, so it is taken for that of the first URL that is judged by it,
    /// and counts as missing for any other. [`requested_from`](Self::requested_from) leaves no such
    /// guess.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let response = Response::decoded("", status, [("", ""); 0], body);
        Self { response, provenance: Provenance::Unstated }
    }

    /// Says that this is the file of the scheme, host and port of `url`. A file at the end of
    /// redirects governs the origin that was asked for it (RFC 9309 2.3.1.2).
    pub fn requested_from(self, url: &Url) -> Self {
        Self { provenance: Provenance::Requested(url.clone()), ..self }
    }
}

impl From<Response> for Fetched {
    fn from(response: Response) -> Self {
        Self { response, provenance: Provenance::FinalUrl }
    }
}
