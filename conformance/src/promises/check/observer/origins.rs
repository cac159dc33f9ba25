//! Which control files an observer knows an origin to have had, at each request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use knigge_policy::log::Digest;
use knigge_policy::{Kind, Timestamp, Url, host};

use super::super::control::Controls;
use super::Standard;
use crate::source::{Chain, Copies, Copy, Files, Form, Observed, Sender};

/// How long a log's 4xx is taken to show that there is no file (RFC 9309 2.4).
const DAY: Duration = Duration::from_secs(86_400);
/// How long a failing robots.txt closes a site (RFC 9309 2.3.1.4).
const CLOSED: Duration = Duration::from_secs(30 * 86_400);

/// A robots.txt that the user has supplied. It stands for every scheme and port of its host, but
/// not for the hosts under it.
pub struct Given {
    /// `None` if there is only one host.
    pub hostname: Option<String>,
    pub file: Arc<[u8]>,
}

/// A control file, or an answer that shows there is none.
#[derive(Debug, Clone)]
pub struct Held {
    /// When it was requested, unless the user has supplied it.
    pub at: Option<Timestamp>,
    pub status: u16,
    pub file: Option<(Digest, Arc<[u8]>)>,
}

/// What is known of the rules that applied to a page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Text {
    #[default]
    Unknown,
    Known,
    /// Those of a later copy, which can clear a page but not condemn it.
    Later,
    /// The server failed, and the archive has no earlier copy to go by (RFC 9309 2.3.1.4).
    Closed,
}

impl Text {
    pub fn is_known(self) -> bool {
        matches!(self, Self::Known | Self::Later)
    }
}

#[derive(Default)]
struct Origin {
    text: Text,
    robots: Option<Held>,
    tdmrep: Option<Held>,
    /// Whether a page or robots.txt has been requested.
    is_begun: bool,
    has_page: bool,
    /// Whether the crawler has had robots.txt, or an answer that shows there is none.
    has_asked: bool,
    failing_since: Option<Timestamp>,
    /// Until when the crawler may have gone by the copy before this one.
    doubt: Option<Timestamp>,
}

pub(super) struct Origins {
    origins: HashMap<url::Origin, Origin>,
    chain: Chain,
}

impl Origins {
    pub fn new(site: &str) -> Self {
        Self { origins: HashMap::new(), chain: Chain::new(site.into()) }
    }

    pub fn files(&self) -> &Files {
        &self.chain.files
    }

    pub fn held(&self, url: &Url, kind: Kind) -> Option<&Held> {
        let origin = self.origins.get(&url.origin())?;
        if kind == Kind::Robots { origin.robots.as_ref() } else { origin.tdmrep.as_ref() }
    }

    pub fn has_asked(&self, url: &Url) -> bool {
        self.origins.get(&url.origin()).is_some_and(|origin| origin.has_asked)
    }

    /// Brings the rules up to the start of a request. `None` if it is for no page.
    pub fn before(
        &mut self,
        request: &Observed,
        earliest: Timestamp,
        standard: &Standard,
        controls: &mut Controls,
        copies: &mut Copies,
    ) -> anyhow::Result<Option<Text>> {
        let (url, at) = (&request.url, request.time.at());
        if request.purpose().is_control() {
            return Ok(None);
        }
        let origin = self.origins.entry(url.origin()).or_default();
        let read = origin.robots.as_ref().and_then(|held| held.at);
        if request.form != Form::Warc && read.is_some_and(|read| at.since(read) > DAY) {
            *origin = Origin { tdmrep: origin.tdmrep.take(), ..Origin::default() };
        }
        let is_first_page = !std::mem::replace(&mut origin.has_page, true);
        // An archive may have the files only after the first page.
        let mut later = |path| -> anyhow::Result<_> {
            let is_sought = is_first_page && request.form == Form::Warc;
            let found = if is_sought { copies.after(&url.join(path)?, at)? } else { None };
            Ok(found.map(|(at, copy)| (Some(at), copy)))
        };
        if origin.tdmrep.is_none()
            && let Some((read, Copy::Read { status, file })) = later("/.well-known/tdmrep.json")?
        {
            origin.tdmrep = Some(keep(&mut self.chain, read, status, file)?);
        }
        if !std::mem::replace(&mut origin.is_begun, true) {
            let (text, copy) = match given(standard, url) {
                Some(copy) => (Text::Known, Some((None, copy))),
                None => (Text::Later, later("/robots.txt")?),
            };
            // A refusal may be meant for another crawler.
            if let Some((read, Copy::Read { status: status @ (..401 | 404..), file })) = copy {
                let held = keep(&mut self.chain, read, status, file)?;
                let step = standard.step(url, Kind::Robots, at, &self.chain.files);
                controls.hold(&step, status, held.digest(), text == Text::Later);
                (origin.text, origin.robots) = (text, Some(held));
            }
        }
        if origin.doubt.take_if(|until| *until <= earliest).is_some() {
            controls.end_doubt(url);
        }
        let has_lapsed = origin.failing_since.is_some_and(|since| at.since(since) >= CLOSED);
        Ok(Some(if origin.text == Text::Closed && has_lapsed {
            Text::Unknown
        } else {
            origin.text
        }))
    }

    /// Takes the answer, if the request is for a control file.
    pub fn after(
        &mut self,
        request: &Observed,
        standard: &Standard,
        controls: &mut Controls,
        copies: &mut Copies,
    ) -> anyhow::Result<()> {
        let (url, kind, at) = (&request.url, request.kind(), request.time.at());
        if !kind.is_control() || !request.is_get {
            return Ok(());
        }
        let (status, is_own) = (request.answer.status(), request.sender != Sender::Other);
        let archived = if request.form == Form::Warc { copies.of(request)? } else { None };
        let recorded = archived.unwrap_or_else(|| Copy::of(status));
        let origin = self.origins.entry(url.origin()).or_default();
        // What another crawler got shows what the file said, as long as this one has no copy.
        if !is_own && (origin.has_asked || !matches!(recorded, Copy::Read { file: Some(_), .. })) {
            return Ok(());
        }
        let is_answer = !matches!(recorded, Copy::Nothing) || status == Some(304);
        let (read, copy) = match given(standard, url).filter(|_| kind == Kind::Robots) {
            // A log that shows there was no such file outweighs the one that is supplied.
            Some(given) if !matches!(recorded, Copy::Read { file: None, .. }) => (None, given),
            _ => (Some(at), recorded),
        };
        let former = if kind == Kind::Robots { &origin.robots } else { &origin.tdmrep };
        let former = former.clone().filter(|held| held.at <= Some(at));
        let is_first = former.is_none();
        let held = match copy {
            Copy::Read { status, file } => Some(keep(&mut self.chain, read, status, file)?),
            Copy::Unknown => None,
            Copy::Nothing => former,
        };
        let is_change = origin.text == Text::Known;
        if is_answer || is_first && held.is_some() {
            let step = standard.step(url, kind, request.time.earliest_end(), &self.chain.files);
            let (status, file) = held.as_ref().map_or((200, None), |it| (it.status, it.digest()));
            controls.hold(&step, status, file, is_change);
        }
        if kind == Kind::Tdmrep {
            origin.tdmrep = held;
            return Ok(());
        }
        if origin.text == Text::Later {
            controls.end_doubt(url);
        }
        (origin.is_begun, origin.has_asked) = (true, origin.has_asked || is_own && is_answer);
        let is_closed = request.form == Form::Warc && status >= Some(500) && !origin.has_asked;
        origin.failing_since = origin.failing_since.or(is_closed.then_some(at));
        origin.text = match &held {
            Some(_) => Text::Known,
            None if is_closed => Text::Closed,
            None => Text::Unknown,
        };
        (origin.robots, origin.doubt) = (held, is_change.then(|| request.time.answered()));
        Ok(())
    }
}

/// Many hosts of a site have the same file, so each is kept once.
fn keep(
    chain: &mut Chain,
    at: Option<Timestamp>,
    status: u16,
    file: Option<Arc<[u8]>>,
) -> anyhow::Result<Held> {
    let digest = file.as_deref().map(Digest::of);
    if let Some((digest, file)) = digest.zip(file).filter(|it| !chain.files.contains_key(&it.0)) {
        chain.add_file(digest, file)?;
    }
    Ok(Held { at, status, file: digest.map(|digest| (digest, chain.files[&digest].clone())) })
}

impl Held {
    pub fn digest(&self) -> Option<Digest> {
        self.file.as_ref().map(|file| file.0)
    }
}

fn given(standard: &Standard, url: &Url) -> Option<Copy> {
    let Given { hostname, file } = standard.robots.as_ref()?;
    let is_for_it = hostname.as_ref().is_none_or(|hostname| hostname == host::hostname(url));
    is_for_it.then(|| Copy::Read { status: 200, file: Some(file.clone()) })
}
