//! WARC archives: each capture becomes a request, and each control file a copy.

mod message;
mod pairs;
mod record;

use std::collections::HashMap;
use std::io::BufRead;
use std::time::Duration;

use knigge_policy::log::Observation;
use knigge_policy::{Kind, Timestamp, Url};

use super::copies::Entry;
use super::intake::{Intake, Observe};
use super::inventory::{self, Flaw};
use super::observed::{Form, Observed, Sender, Time, kind_of};
use super::period::widen;
use message::Message;
use pairs::{Half, Pairs};
use record::{Record, Records};

/// The most of a record that is kept in memory: a page of 5 MiB, and its head.
const MAX_BLOCK: u64 = (5 << 20) + (64 << 10);
/// Redirects of control files whose target has not come yet.
const MAX_HOPS: usize = 20_000;
/// A server's Date that is later than this shows a wrong clock, and not a slow answer.
const SLOWEST: Duration = Duration::from_secs(60);

#[rustfmt::skip]
const TYPES: [&str; 8] = [
    "warcinfo", "response", "resource", "request", "metadata", "revisit", "conversion",
    "continuation",
];

pub(super) fn is_start(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"WARC/")
}

/// Reads one archive after another.
pub struct Archives<'a> {
    observe: Observe<'a>,
    /// The most of a page that `observe` reads.
    max_body: u64,
    hops: HashMap<u64, Kind>,
}

impl<'a> Archives<'a> {
    pub fn new(observe: Observe<'a>, max_body: u64) -> Self {
        Self { observe, max_body, hops: HashMap::new() }
    }

    pub(super) fn read(&mut self, bytes: impl BufRead, intake: &mut Intake) -> anyhow::Result<()> {
        let (mut records, mut pairs) = (Records::new(bytes), Pairs::default());
        intake.file.formats.insert(Form::Warc);
        loop {
            match records.next(MAX_BLOCK) {
                Ok(Some(record)) => {
                    let half = self.take(record, intake)?;
                    half.and_then(|half| pairs.add(half)).map_or(Ok(()), |it| add(it, intake))?;
                }
                end => {
                    intake.file.damage = end.err().map(|error| error.to_string());
                    return std::iter::from_fn(|| pairs.pop()).try_for_each(|it| add(it, intake));
                }
            }
        }
    }

    fn take(&mut self, record: Record, intake: &mut Intake<'_>) -> anyhow::Result<Option<Half>> {
        intake.file.entries += 1;
        let kind = TYPES.into_iter().find(|kind| *kind == record.kind).unwrap_or("other");
        *intake.inventory.records.entry(kind).or_default() += 1;
        if kind == "warcinfo" {
            sender(message::field(&record.block, "http-header-user-agent:"), intake);
        }
        let is_request = kind == "request";
        if !is_request && !matches!(kind, "response" | "revisit") {
            return Ok(None);
        }
        let scheme = record.target.split_once(':').map(|it| it.0.to_ascii_lowercase());
        if scheme.is_some_and(|scheme| scheme != "http" && scheme != "https") {
            intake.inventory.left_out.not_http += u64::from(!is_request);
            return Ok(None);
        }
        let (url, time) = (address(&record.target), time(&record.date));
        let Some((url, time)) = url.zip(time) else {
            let flaw = if time.is_some() { Flaw::NoAddress } else { Flaw::NoTime };
            intake.cannot_read(intake.file.entries, flaw, true);
            return Ok(None);
        };
        widen(&mut intake.inventory.period, time.at());
        let mut request = Observed {
            form: Form::Warc,
            file: intake.file_number(),
            entry: intake.file.entries,
            sender: Sender::Unnamed,
            url,
            is_get: !is_request || message::is_get(&record.block),
            names_host: true,
            from: Default::default(),
            client: 0,
            is_hop: false,
            time,
            answer: Observation::default(),
            capture: None,
            fingerprint: 0,
        };
        match is_request {
            true => request.sender = sender(message::field(&record.block, "user-agent:"), intake),
            false => self.answer(&record, &mut request, intake)?,
        }
        Ok(Some(Half { is_request, id: record.id, concurrent: record.concurrent, request }))
    }

    fn answer(
        &mut self,
        record: &Record,
        request: &mut Observed,
        intake: &mut Intake<'_>,
    ) -> anyhow::Result<()> {
        let (url, at, message) = (&request.url, request.time.at(), Message::of(record));
        let own = Some(kind_of(url)).filter(|kind| kind.is_control());
        // Common Crawl files a redirect's target apart, perhaps before the redirect.
        let by_name = url.path().ends_with("/robots.txt").then_some(Kind::Robots);
        let control = own.or(self.hops.remove(&intake.fingerprint(url))).or(by_name);
        request.is_hop = control.is_some();
        if let Some(kind) = control {
            let read = message.as_ref().map(|it| (self.observe)(url, kind, &it.as_file(url)));
            let (answer, file) = read.unwrap_or_default();
            let target = answer.redirect_target(url).filter(|_| answer.is_redirect());
            if let Some(target) = target.filter(|it| !kind_of(it).is_control()) {
                if self.hops.len() == MAX_HOPS {
                    self.hops.clear();
                }
                self.hops.insert(intake.fingerprint(&target), kind);
            }
            let original = (record.kind == "revisit").then(|| {
                let earlier = Timestamp::from_micros(at.as_micros() - 1_000_000);
                let date = time(&record.refers_to_date).map_or(earlier, Time::at);
                (address(&record.refers_to_target).unwrap_or_else(|| url.clone()), date)
            });
            let entry = Entry { at, record: (request.file, request.entry), answer, original };
            entry.add_to(&mut intake.copies, url, file.as_deref())?;
            request.answer = entry.answer;
        }
        let Some(message) = message else { return Ok(()) };
        if own.is_none() {
            let (response, capture) = message.as_page(url, self.max_body);
            request.answer = (self.observe)(url, Kind::Page, &response).0;
            request.capture = Some(capture);
        }
        // An archive dates only the start, so the server's Date is all that tells of the end.
        let date = message.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
        let took = date.map(|date| Timestamp::from(date).since(at)).filter(|it| *it <= SLOWEST);
        request.time = request.time.answered_within(took.unwrap_or_default() + Time::SECOND);
        Ok(())
    }
}

fn sender(user_agent: Option<&[u8]>, intake: &mut Intake<'_>) -> Sender {
    let Some(user_agent) = user_agent else { return Sender::Unnamed };
    let (sender, seen) = match intake.selection.is_named_by(user_agent) {
        true => (Sender::Agent, &mut intake.inventory.user_agents),
        false => (Sender::Other, &mut intake.inventory.other_user_agents),
    };
    inventory::note(seen, user_agent);
    sender
}

fn add(mut request: Observed, intake: &mut Intake<'_>) -> anyhow::Result<()> {
    if request.sender == Sender::Other {
        intake.inventory.left_out.other_agents += 1;
        // Many a crawler reads robots.txt under its library's name.
        if !request.kind().is_control() {
            return Ok(());
        }
    }
    request.fingerprint = intake.fingerprint(&request.url);
    intake.add(&request)
}

fn address(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok()?;
    url.set_fragment(None);
    // A password must not reach the report.
    url.set_password(None).and(url.set_username("")).ok()?;
    Some(url)
}

fn time(text: &str) -> Option<Time> {
    text.parse().ok().map(|at| Time::start(at, Time::grain_of(at)))
}
