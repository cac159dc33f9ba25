//! The HTTP message in a record.

use knigge_policy::{Head, HeaderLines, Response, Url};
use memchr::memchr_iter;

use super::record::Record;
use crate::source::observed::Capture;

/// The head, and what follows the empty line.
fn split(message: &[u8]) -> (&[u8], &[u8]) {
    let message = message.trim_ascii_start();
    let body_at = |end: usize| match message[end + 1..] {
        [b'\n', ..] => Some(end + 2),
        [b'\r', b'\n', ..] => Some(end + 3),
        _ => None,
    };
    message.split_at(memchr_iter(b'\n', message).find_map(body_at).unwrap_or(message.len()))
}

/// The value of the first line that starts with `name`, in a request's head or a `warcinfo`.
pub(super) fn field<'a>(block: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let value = split(block).0.split(|byte| *byte == b'\n').find_map(|line| {
        let (start, value) = line.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
    });
    value.filter(|value| !value.is_empty())
}

pub(super) fn is_get(request: &[u8]) -> bool {
    let request = request.trim_ascii_start();
    request.is_empty() || request.starts_with(b"GET ")
}

pub(super) struct Message<'a> {
    head: Head,
    body: &'a [u8],
    /// That of the body in the archive, of which `body` may be the start.
    length: u64,
    record: &'a Record,
}

impl<'a> Message<'a> {
    /// `None` if the record has no status line, as some revisits have not.
    pub fn of(record: &'a Record) -> Option<Self> {
        let mut rest = &record.block[..];
        loop {
            let (head, body) = split(rest);
            let head = Head::parse(head)?;
            if head.status() >= 200 {
                let length = record.length - (record.block.len() - body.len()) as u64;
                return Some(Self { head, body, length, record });
            }
            rest = body;
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let value = self.head.lines().find_map(|line| (line.0 == name).then_some(line.1))?;
        str::from_utf8(value).ok()
    }

    /// Of a control file, a part is worth nothing.
    pub fn as_file(&self, url: &Url) -> Response {
        let response = self.response(url, self.body, false);
        if self.record.is_truncated { response.cut("the archive cut it") } else { response }
    }

    /// The start of a page is searched for signals all the same.
    pub fn as_page(&self, url: &Url, limit: u64) -> (Response, Capture) {
        let Record { id, kind, is_truncated, .. } = self.record;
        let body = &self.body[..self.body.len().min(limit as usize)];
        let stated = self.header("content-length").and_then(|length| length.parse().ok());
        // Common Crawl and Browsertrix rename the header of a coding that they have undone.
        let is_decoded = self.head.lines().any(|line| line.0.ends_with("-content-encoding"));
        let is_short = stated > Some(self.length)
            && !is_decoded
            && ["content-encoding", "transfer-encoding"].iter().all(|it| self.header(it).is_none());
        let capture = Capture {
            id: id.clone(),
            is_revisit: kind == "revisit",
            is_cut: *is_truncated || is_short || self.length > body.len() as u64,
            body: if *is_truncated || is_short { 0 } else { self.length },
            is_as_sent: stated == Some(self.length) && !is_decoded,
        };
        (self.response(url, body, true), capture)
    }

    fn response(&self, url: &Url, body: &[u8], drops_length: bool) -> Response {
        let lines = self.head.lines().filter(|line| !drops_length || line.0 != "content-length");
        let (status, lines) = (self.head.status(), Vec::from_iter(lines));
        // Some writers undo a coding and keep its header, but not one that keeps the chunks.
        let is_in_chunks = self.header("transfer-encoding").is_some()
            && body.first().is_some_and(u8::is_ascii_hexdigit);
        match is_in_chunks {
            true => Response::as_sent(url, status, lines, body),
            false => Response::decoded(url, status, lines, body),
        }
    }
}
