//! Turns the requests of archives and access logs into the same facts as a log's entries.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use knigge_policy::log::Digest;
use knigge_policy::{Code, Fetched as File, Kind, Offline, Reason, Response, Url};
use serde::Serialize;
use serde_json::json;

use super::page::CapturedPage;
use super::{Action, Event, Fact, Fetched, Version};
use crate::output::json;
use crate::promises::{Held, Judged, Observer, Standard};
use crate::source::{
    self, Archives, Evidence, Form, Inventory, Observed, Period, Place, Selection, Sender,
};
use crate::verify::Audit;

/// Origins whose control files stay parsed, and control files whose versions are followed.
const MAX_JUDGES: usize = 64;
const MAX_FILES: usize = 1000;

const LIST_FORMAT: u32 = 1;

/// A line of `--pages`.
#[derive(Serialize)]
struct Listed<'a> {
    format: u32,
    #[serde(flatten)]
    page: &'a CapturedPage,
}

/// What to judge, and by what.
pub struct Inspection {
    pub paths: Vec<PathBuf>,
    pub selection: Selection,
    pub standard: Standard,
    /// The name of the file that `standard` has for robots.txt.
    pub robots_name: Option<String>,
    /// Reads responses, and weighs the signals of pages.
    pub judge: Offline,
    /// The most of a page that it reads.
    pub max_body: u64,
}

/// One request, with all that was made of it.
pub struct Sighting<'a> {
    pub request: &'a Observed,
    /// The robots.txt that it was judged by, if it is for a page.
    pub robots: Option<Option<&'a Held>>,
    pub page: Option<&'a CapturedPage>,
}

type Tell<'t> = &'t mut (dyn FnMut(Fact<'_>) + Send);
/// The status and the digest of an origin's robots.txt and tdmrep.json.
type Copies = (url::Origin, [Option<(u16, Option<Digest>)>; 2]);

/// The requests to one site, in one format.
struct Chain<'a> {
    site: String,
    form: Form,
    observer: Observer<'a>,
    judges: HashMap<Copies, Offline>,
    versions: BTreeMap<Url, Vec<Version>>,
}

impl Inspection {
    /// Returns what was measured, what was read, and the times of the first and the last request.
    pub(in crate::report) fn run(
        &self,
        tell: Tell<'_>,
        mut list: Option<&mut dyn Write>,
    ) -> anyhow::Result<(Audit, Inventory, Period)> {
        let observe =
            |url: &Url, kind, response: &Response| self.judge.observe(url, kind, response);
        let archives = Archives::new(&observe, self.max_body);
        let Evidence { mut inventory, mut copies, mut requests } =
            source::read_others(&self.paths, &self.selection, Some(archives))?;
        let (mut audit, mut chain, mut period) = (Audit::default(), None::<Chain<'_>>, None);
        let (mut only_host, mut elsewhere) = (None, 0);
        let (duplicates, others) = requests.each(|request| {
            if request.from.is_published == Some(false) {
                elsewhere += 1;
                return Ok(());
            }
            let (hostname, at) = (request.hostname(), request.time.at());
            if self.standard.robots.as_ref().is_some_and(|given| given.hostname.is_none()) {
                let first: &String = only_host.get_or_insert_with(|| hostname.into());
                ensure!(
                    first == hostname,
                    "--robots is one host's file, but there are requests to {first} and \
                     {hostname}: name it with --host"
                );
            }
            let site = self.selection.chain(hostname);
            if let Some(ended) = chain.take_if(|it| it.site != site || it.form != request.form) {
                ended.close(tell);
            }
            let chain = chain.get_or_insert_with(|| Chain::new(site, request.form, &self.standard));
            chain.observer.step(&request, &mut copies)?;
            chain.note_version(&request);
            if request.sender == Sender::Other {
                return Ok(());
            }
            source::widen(&mut period, at);
            let file = inventory.name_of(request.file);
            let page = chain.page(&request, file, &self.judge);
            if let Some((list, page)) = list.as_mut().zip(page.as_ref().filter(|it| it.is_listed()))
            {
                json::write(&Listed { format: LIST_FORMAT, page }, list).context("--pages")?;
            }
            chain.tell(&request, file, page.as_ref(), &mut audit, tell);
            Ok(())
        })?;
        chain.into_iter().for_each(|chain| chain.close(tell));
        let left_out = &mut inventory.left_out;
        (left_out.duplicates, left_out.other_addresses) = (duplicates, elsewhere);
        left_out.other_agents += others;
        Ok((audit, inventory, period))
    }
}

impl<'a> Chain<'a> {
    fn new(site: &str, form: Form, standard: &'a Standard) -> Self {
        let (observer, (judges, versions)) = (Observer::new(standard, site), Default::default());
        Self { site: site.into(), form, observer, judges, versions }
    }

    fn note_version(&mut self, request: &Observed) {
        let (url, kind, at) = (&request.url, request.kind(), request.time.at());
        let is_read = |held: &&Held| held.at == Some(at) && !matches!(held.status, 401 | 403);
        if self.form == Form::Warc
            && kind.is_control()
            && let Some(held) = self.observer.held(url, kind).filter(is_read)
            && (self.versions.len() < MAX_FILES || self.versions.contains_key(url))
        {
            let versions = self.versions.entry(url.clone()).or_default();
            Version::note(versions, url.clone(), at, held.file.clone());
        }
    }

    /// Weighs a page's signals with the control files that its origin had at the time.
    fn page(&mut self, request: &Observed, file: &str, judge: &Offline) -> Option<CapturedPage> {
        let (url, seen) = (&request.url, &request.answer);
        let is_html = || seen.all("content-type").any(|it| it.contains("html"));
        let is_page = matches!(seen.status(), Some(200..300)) && (!request.is_hop || is_html());
        let capture =
            request.capture.as_ref().filter(|it| is_page && (request.is_get || it.body > 0))?;
        let held = [Kind::Robots, Kind::Tdmrep].map(|kind| self.observer.held(url, kind));
        let key = (url.origin(), held.map(|held| held.map(|it| (it.status, it.digest()))));
        if self.judges.len() == MAX_JUDGES && !self.judges.contains_key(&key) {
            self.judges.clear();
        }
        let judge = match held {
            [None, None] => judge,
            _ => self.judges.entry(key).or_insert_with(|| {
                let [robots, tdmrep] = held.map(|held| {
                    let bytes = held?.file.as_ref().map(|file| file.1.to_vec());
                    Some(File::new(held?.status, bytes.unwrap_or_default()).requested_from(url))
                });
                let judge = robots.into_iter().fold(judge.clone(), Offline::robots);
                tdmrep.into_iter().fold(judge, Offline::tdmrep)
            }),
        };
        let judgement = judge.judge_observed(url, seen).at(request.time.at());
        Some(CapturedPage::new(request, capture, file, judgement))
    }

    fn tell(
        &self,
        request: &Observed,
        file: &str,
        page: Option<&CapturedPage>,
        audit: &mut Audit,
        tell: Tell<'_>,
    ) {
        let Judged { measures, undecided, rule, is_closed } = self.observer.judged();
        let (url, hostname, at) = (&request.url, request.hostname(), request.time.at());
        let place = || Place {
            site: file.into(),
            seq: request.entry,
            at,
            hostname: hostname.into(),
            url: Some(url.as_str().into()),
        };
        measures.iter().for_each(|measure| audit.conduct.add(*measure, place));
        undecided.iter().for_each(|&(promise, needs)| audit.conduct.leave_open(promise, needs));

        let kind = request.purpose();
        let robots = (!kind.is_control()).then(|| self.observer.held(url, Kind::Robots));
        let (status, broken) =
            (request.answer.status(), measures.iter().filter(|it| !it.is_kept()));
        let mut event = Event {
            file: Some(file.into()),
            url: Some(url.as_str().into()),
            kind: Some(kind),
            status,
            fetched: Some(status.map_or(Fetched::Unknown, Fetched::of)),
            tdm_reserved: page.map(|page| page.tdm_reserved),
            refused_uses: page.map(|page| page.refused_uses.clone()).unwrap_or_default(),
            robots_copy: robots.flatten().and_then(|held| held.at).filter(|read| *read <= at),
            breaches: broken.map(|measure| measure.promise).collect(),
            ..Event::bare(Action::Request, at, request.entry, hostname)
        };
        event.reasons.extend(rule.as_ref().and_then(|(line, pattern)| {
            reason(Code::RobotsDisallow, "robots_txt", Some(*line), format!("Disallow: {pattern}"))
        }));
        let closed = || reason(Code::RobotsUnreachable, "robots_txt", None, "5xx".into());
        event.reasons.extend(is_closed.then(closed).flatten());
        let pause = request.answer.all("retry-after").next().filter(|_| status >= Some(400));
        event.reasons.extend(pause.and_then(|value| {
            reason(Code::RetryAfter, "header", None, format!("Retry-After: {value}"))
        }));
        tell(Fact::Sent(at));
        tell(Fact::Sighting(&Sighting { request, robots, page }));
        tell(Fact::Event(&event));
    }

    fn close(self, tell: Tell<'_>) {
        self.versions.values().flatten().for_each(|version| tell(Fact::Version(version)));
        tell(Fact::ChainEnd { site: &self.site, is_selected: true });
    }
}

/// In the form in which a log has it.
fn reason(code: Code, source: &str, line: Option<u32>, quote: String) -> Option<Reason> {
    let quote = &quote[..quote.floor_char_boundary(1024)];
    let reason = json!({ "code": code, "source": source, "line": line, "quote": quote });
    serde_json::from_value(reason).ok()
}
