//! The simulated web of one scenario.

use std::time::Duration;

use knigge_policy::Head;
use serde::Deserialize;
use url::Url;

use super::super::case::{Address, Case, HOME, PAGE};
use super::super::content::Content;
use super::{Header, Span};

pub const TDMREP: &str = "/.well-known/tdmrep.json";

/// It has a link, so that a case which expects none can fail.
const ANY_PAGE: &str = r#"<title>Page</title><p>Some text.</p><a href="/linked">More</a>"#;

pub struct Reply {
    pub takes: Duration,
    /// `None` if the connection closes without an answer.
    pub response: Option<(Head, Vec<u8>)>,
}

pub struct Servers<'a> {
    case: &'a Case,
    /// How often each route has answered.
    hits: Vec<usize>,
}

impl<'a> Servers<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self { case, hits: vec![0; case.serve.len()] }
    }

    /// The first route that fits answers. Without one, a control file is missing and anything else
    /// is a page.
    pub fn reply(&mut self, url: &Url) -> Reply {
        let mut routes = self.case.serve.iter().zip(&mut self.hits);
        if let Some((route, hits)) =
            routes.find(|(route, hits)| route.fits(url) && route.times != Some(**hits))
        {
            *hits += 1;
            return route.reply(url, *hits);
        }
        let at_home = |content: &'a Option<Content>| {
            content.as_ref().filter(|_| url.as_str().starts_with(&format!("{HOME}/")))
        };
        let file = |content| match at_home(content) {
            Some(content) => respond(url, 200, &[], Some(content.bytes())),
            None => respond(url, 404, &[], None),
        };
        let response = match url.path() {
            "/robots.txt" => file(&self.case.robots),
            TDMREP => file(&self.case.tdmrep),
            PAGE => {
                respond(url, 200, &self.case.headers, self.case.html.as_ref().map(Content::bytes))
            }
            _ => respond(url, 200, &[], None),
        };
        Reply { takes: Duration::ZERO, response: Some(response) }
    }
}

/// How a server answers one address, or all that start alike if the address ends in `*`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub url: Address,
    pub status: Option<u16>,
    #[serde(default)]
    pub headers: Vec<Header>,
    pub body: Option<Content>,
    /// After so many answers the route is gone.
    pub times: Option<usize>,
    pub takes: Option<Span>,
    /// The connection closes without an answer.
    #[serde(default)]
    pub fails: bool,
}

impl Route {
    fn prefix(&self) -> Option<&str> {
        self.url.url.as_str().strip_suffix('*')
    }

    fn fits(&self, url: &Url) -> bool {
        self.prefix().map_or(self.url.url == *url, |prefix| url.as_str().starts_with(prefix))
    }

    /// In the answers of a route with `*`, `{n}` is the number of the answer.
    fn reply(&self, url: &Url, number: usize) -> Reply {
        let fill = |text: &str| {
            if self.prefix().is_some() {
                text.replace("{n}", &number.to_string())
            } else {
                text.into()
            }
        };
        let headers: Vec<_> = self
            .headers
            .iter()
            .map(|header| Header { name: header.name.clone(), value: fill(&header.value) })
            .collect();
        let body = self.body.as_ref().map(|body| match String::from_utf8(body.bytes()) {
            Ok(text) => fill(&text).into_bytes(),
            Err(binary) => binary.into_bytes(),
        });
        Reply {
            takes: self.takes.map_or(Duration::ZERO, |span| span.0),
            response: (!self.fails)
                .then(|| respond(url, self.status.unwrap_or(200), &headers, body)),
        }
    }
}

fn respond(url: &Url, status: u16, headers: &[Header], body: Option<Vec<u8>>) -> (Head, Vec<u8>) {
    let media_type = match url.path().rsplit_once('.') {
        Some((_, "txt")) => "text/plain",
        Some((_, "json")) => "application/json",
        _ => "text/html; charset=utf-8",
    };
    let is_typed = headers.iter().any(|header| header.name.eq_ignore_ascii_case("content-type"));
    let lines = headers.iter().map(|header| (header.name.as_str(), header.value.as_str()));
    let head = Head::new(status, lines.chain((!is_typed).then_some(("Content-Type", media_type))));
    (head, body.unwrap_or_else(|| if status / 100 == 2 { ANY_PAGE.into() } else { Vec::new() }))
}
