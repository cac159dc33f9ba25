//! Access logs. Each line shows its own format, so a title, a change of format or several logs in
//! one file do no harm.

mod combined;
mod json;
mod w3c;

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader};
use std::net::IpAddr;

use knigge_policy::log::Observation;
use knigge_policy::{Url, host};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use super::intake::{Intake, UNNAMED_HOST};
use super::inventory::{self, Flaw};
use super::observed::{Form, Observed, Sender, Time};
use super::period::widen;

const MAX_LINE: usize = 1 << 20;
/// As much as the engine reads of an address.
const MAX_TARGET: usize = 8192;
/// What a URL parser would drop or take for something else than a server did.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'\\');

/// What every format says of a request.
struct Line<'a> {
    form: Form,
    time: Time,
    address: Cow<'a, str>,
    user_agent: Cow<'a, [u8]>,
    is_https: Option<bool>,
    host: Option<Cow<'a, str>>,
    is_get: bool,
    target: Cow<'a, [u8]>,
    status: Option<u16>,
    /// Those of the response that decide something, with their names in lower case.
    headers: Vec<(String, String)>,
}

/// `None` for a line that records no request.
type Parsed<'a> = Result<Option<Line<'a>>, Flaw>;

pub(super) fn read(bytes: impl BufRead, intake: &mut Intake<'_>) -> anyhow::Result<()> {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let text = decoder.utf8_passthru(true).strip_bom(true).build(bytes);
    let mut lines = Lines { text: BufReader::with_capacity(64 << 10, text), follows_cr: false };
    let (mut line, mut fields) = (Vec::new(), w3c::Fields::default());
    loop {
        match lines.read(&mut line) {
            Ok(true) => intake.file.entries += 1,
            Ok(false) => return Ok(()),
            Err(error) => {
                intake.file.damage = Some(error.to_string());
                return Ok(());
            }
        }
        // Each of several joined files may start with a byte order mark.
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let parsed = match text {
            _ if line.len() > MAX_LINE => Err(Flaw::TooLong),
            [] => continue,
            [b'#', directive @ ..] => {
                intake.file.formats.extend(fields.take(directive));
                continue;
            }
            [b'{', ..] => json::parse(text),
            [b'['] | [b'[', b'{', ..] => Err(Flaw::Json),
            _ if fields.are_known() => {
                fields.parse(text).or_else(|flaw| combined::parse(text).or(Err(flaw)))
            }
            _ => combined::parse(text),
        };
        intake.inventory.lines += 1;
        match parsed.and_then(|it| it.map_or(Ok(None), |it| select(it, text, intake))) {
            Ok(Some(request)) => intake.add(&request)?,
            Ok(None) => {}
            Err(flaw) => {
                let mut agents = intake.selection.agents.iter();
                let may_be_agent = agents.any(|agent| agent.is_mentioned_in(text));
                intake.cannot_read(intake.file.entries, flaw, may_be_agent);
            }
        }
    }
}

/// Of another visitor's line, nothing but its time goes further than this.
fn select(line: Line<'_>, text: &[u8], intake: &mut Intake<'_>) -> Result<Option<Observed>, Flaw> {
    intake.file.formats.insert(line.form);
    widen(&mut intake.inventory.period, line.time.at());
    let from = intake.selection.addresses.client(&line.address);
    if !intake.selection.is_named_by(&line.user_agent) {
        intake.inventory.left_out.other_agents += 1;
        intake.inventory.disguised += u64::from(from.is_ours == Some(true));
        return Ok(None);
    }
    let (url, names_host) = line.url(intake.selection.origin.as_ref()).ok_or(Flaw::NoAddress)?;
    intake.inventory.is_by_address |= from.is_ours.is_some();
    inventory::note(&mut intake.inventory.user_agents, &line.user_agent);
    Ok(Some(Observed {
        form: line.form,
        file: intake.file_number(),
        entry: intake.file.entries,
        sender: Sender::Agent,
        is_hop: url.path().ends_with("/robots.txt"),
        url,
        is_get: line.is_get,
        names_host,
        from,
        client: intake.fingerprint(&line.address),
        time: line.time,
        answer: line.answer().ok_or(Flaw::Format)?,
        capture: None,
        fingerprint: intake.fingerprint(text),
    }))
}

impl Line<'_> {
    /// The address, and whether the line names its host.
    fn url(&self, origin: Option<&Url>) -> Option<(Url, bool)> {
        let target = &self.target[..self.target.len().min(MAX_TARGET)];
        let target = Cow::from(percent_encode(target, ESCAPED));
        if !target.starts_with('/') {
            // A proxy is asked for a whole URL.
            return Some((host::parse_url(&target).ok().filter(|_| target.contains("://"))?, true));
        }
        let host = self.host.as_deref().filter(|host| !matches!(*host, "" | "-" | "_"));
        // Two addresses may open a combined line: a proxy's, and the visitor's that it names.
        let is_visitors = |host: &&str| {
            self.form == Form::Combined
                && host.parse::<IpAddr>().is_ok()
                && origin.is_none_or(|origin| host::hostname(origin) != *host)
        };
        let host = host.filter(|host| !is_visitors(host));
        let is_https = self
            .is_https
            .or(host.filter(|host| host.ends_with(":80")).map(|_| false))
            .unwrap_or(origin.is_none_or(|origin| origin.scheme() == "https"));
        let scheme = if is_https { "https" } else { "http" };
        let authority = host.or(origin.map(Url::authority)).unwrap_or(UNNAMED_HOST);
        let is_authority = !authority.contains(['/', '?', '#', '@', '\\']);
        let url = Url::parse(&format!("{scheme}://{authority}{target}")).ok();
        Some((url.filter(|_| is_authority)?, host.is_some()))
    }

    /// In the form in which Knigge's own log has it.
    fn answer(&self) -> Option<Observation> {
        // 499 and 444 are nginx's words for a connection that closed without an answer.
        let status = self
            .status
            .filter(|status| (100..600).contains(status) && ![444, 499].contains(status));
        serde_json::from_value(serde_json::json!({ "status": status, "headers": self.headers }))
            .ok()
    }
}

/// Lines with any end, of which none takes more memory than the limit.
struct Lines<R> {
    text: R,
    follows_cr: bool,
}

impl<R: BufRead> Lines<R> {
    /// Returns whether there was another line.
    fn read(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        loop {
            let buffer = self.text.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(!line.is_empty()) };
            if std::mem::take(&mut self.follows_cr) && first == b'\n' {
                self.text.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let part = &buffer[..end.unwrap_or(buffer.len())];
            line.extend(&part[..part.len().min(MAX_LINE + 1 - line.len())]);
            self.follows_cr = end.is_some_and(|end| buffer[end] == b'\r');
            let used = part.len() + usize::from(end.is_some());
            self.text.consume(used);
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
