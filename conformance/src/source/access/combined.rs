//! The combined format of Apache and nginx, with or without a host before it:
//! `address - user [time] "request" status bytes "referer" "agent"`.

use std::borrow::Cow;

use jiff::fmt::strtime;
use knigge_policy::Timestamp;
use memchr::{memchr, memchr2, memmem};

use super::{Line, Parsed};
use crate::source::inventory::Flaw;
use crate::source::observed::{Form, Time};

pub(super) fn parse(line: &[u8]) -> Parsed<'_> {
    let close = memmem::find(line, b"] \"").ok_or(Flaw::Format)?;
    // A line that was cut runs into the next, which may be another visitor's.
    if memmem::find(&line[close + 1..], b"] \"").is_some() {
        return Err(Flaw::Format);
    }
    let open = memchr::memrchr(b'[', &line[..close]).ok_or(Flaw::Format)?;
    let (request, rest) = quoted(&line[close + 2..]).ok_or(Flaw::Format)?;
    let status = rest.trim_ascii_start().split(|byte| *byte == b' ').next().unwrap_or_default();
    let after_bytes = &rest[memchr(b'"', rest).ok_or(Flaw::NoAgent)?..];
    let (_referer, rest) = quoted(after_bytes).ok_or(Flaw::NoAgent)?;
    let (user_agent, _) = quoted(rest.trim_ascii_start()).ok_or(Flaw::NoAgent)?;
    let (host, address) = client(str::from_utf8(&line[..open]).unwrap_or_default());
    Ok(Some(Line {
        form: Form::Combined,
        // Apache stamps the start and nginx the end, and a line does not say who wrote it.
        time: Time::start_or_end(time(&line[open + 1..close]).ok_or(Flaw::NoTime)?),
        address: address.into(),
        user_agent: unescaped(user_agent),
        is_https: None,
        host: host.map(Into::into),
        is_get: request.starts_with(b"GET "),
        target: unescaped(target(request)),
        status: str::from_utf8(status).ok().and_then(|status| status.parse().ok()),
        headers: Vec::new(),
    }))
}

/// The host, if it comes first, and the address.
fn client(start: &str) -> (Option<&str>, &str) {
    let mut words = start.split_ascii_whitespace();
    let [first, second, _, fourth] = std::array::from_fn(|_| words.next().unwrap_or_default());
    // A user's name may have spaces, and a list of proxies commas.
    let has_host = !fourth.is_empty() && second != "-" && !first.ends_with(',');
    if has_host { (Some(first), second) } else { (None, first.trim_end_matches(',')) }
}

fn time(text: &[u8]) -> Option<Timestamp> {
    let time = strtime::parse("%d/%b/%Y:%H:%M:%S %z", text).and_then(|time| time.to_timestamp());
    // nginx's `$time_iso8601` is the usual other spelling.
    let time = time.ok().or_else(|| str::from_utf8(text).ok()?.parse().ok())?;
    Some(Timestamp::from_micros(time.as_second() * 1_000_000))
}

/// What stands between the method and the version.
fn target(request: &[u8]) -> &[u8] {
    let rest = memchr(b' ', request).map_or(&[][..], |space| &request[space + 1..]);
    memmem::rfind(rest, b" HTTP/").map_or(rest, |end| &rest[..end])
}

/// The text in the quotes that `bytes` starts with, and what follows them.
fn quoted(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let bytes = bytes.strip_prefix(b"\"")?;
    let mut end = 0;
    loop {
        end += memchr2(b'"', b'\\', bytes.get(end..)?)?;
        if bytes[end] == b'"' {
            return Some((&bytes[..end], &bytes[end + 1..]));
        }
        end += 2;
    }
}

/// Apache writes `\"` and nginx `\x22`.
fn unescaped(mut text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut plain = Vec::new();
    while !text.is_empty() {
        let mut coded = [0];
        let (byte, length) = match *text {
            [b'\\', b'x', high, low, ..]
                if hex::decode_to_slice([high, low], &mut coded).is_ok() =>
            {
                (coded[0], 4)
            }
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', b't', ..] => (b'\t', 2),
            _ => (text[0], 1),
        };
        plain.push(byte);
        text = &text[length..];
    }
    plain.into()
}
