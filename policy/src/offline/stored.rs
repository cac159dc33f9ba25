//! The doubts that only stored responses raise. A live client knows whether a body arrived whole,
//! but an archive may have dropped it, cut it, or lost the header that names its coding.

use std::borrow::Cow;
use std::sync::Arc;

use crate::base::compression::End;
use crate::reason::{Code, Reason, Source};
use crate::request::Kind;
use crate::response::{
    self, Body, Decoded, Message, Observation, Received, Response, ResponseParser, sniff,
};
use crate::robots;
use crate::usage::Form;

/// Enough of a body to tell markup from binary data, and within every profile's limit.
const SNIFFED_BYTES: u64 = 1024;

/// The facts of a page's response, and why they are not enough for a yes.
pub(super) fn page(
    parser: &ResponseParser<'_>,
    response: &Response,
) -> (Observation, Option<Reason>) {
    let (mut seen, _) = parser.receive(response);
    let message = success(response);
    // The limit spares servers and memory, and a file that is at hand is judged by its headers.
    if seen.has(Code::TooLarge)
        && let Some(message @ Message { head, .. }) = message
        && head.media_type().is_some_and(|media_type| !sniff::is_html(&media_type))
    {
        let (head, start) = (head.without("content-length"), text(message, SNIFFED_BYTES));
        let start = &start[..start.len().min(SNIFFED_BYTES as usize)];
        seen = parser.parse(&response::without_codings(&head), start).0;
    }
    let flaw = match seen.form() {
        Form::Unread => Some(seen.describe(Kind::Page)),
        Form::Html => message.and_then(|message| {
            let start = text(message, SNIFFED_BYTES);
            let is_blank = start.trim_ascii().is_empty()
                && text(message, parser.conduct.max_body()).trim_ascii().is_empty();
            damage(message, &start).or_else(|| is_blank.then(|| Reason::new(Code::BodyMissing)))
        }),
        Form::Image | Form::File => None,
    };
    (seen, flaw)
}

/// The facts of a control file's response, why they do not show the file, and its text.
pub(super) fn control(
    parser: &ResponseParser<'_>,
    response: &Response,
) -> (Observation, Option<Reason>, Option<Arc<[u8]>>) {
    let (seen, body) = parser.receive(response);
    // A web page in place of the file is a file without rules, as it is in a crawl.
    let flaw = control_flaw(response).filter(|flaw| flaw.code() != Code::PageInPlaceOfFile);
    let file = if let (Body::Control(file), None) = (body, &flaw) { Some(file) } else { None };
    (seen, flaw, file)
}

/// Why the success of a control file may not be the site's file. The engine goes on after a web
/// page in its place, but it also asks again the next day.
pub(super) fn control_flaw(response: &Response) -> Option<Reason> {
    let message = success(response)?;
    let body = text(message, robots::MAX_BYTES as u64);
    let is_page = sniff::looks_like_markup(&body)
        || sniff::is_page_with_preamble(&message.head, &body)
        || body.windows(6).any(|bytes| bytes.eq_ignore_ascii_case(b"</html"));
    damage(message, &body).or_else(|| is_page.then(|| Reason::new(Code::PageInPlaceOfFile)))
}

fn success(response: &Response) -> Option<&Message> {
    match &response.0 {
        Received::Message(message) if message.head.status() / 100 == 2 => Some(message),
        _ => None,
    }
}

/// The start of the decoded body.
fn text(message: &Message, limit: u64) -> Cow<'_, [u8]> {
    let Message { head, body, .. } = message;
    let head = if message.is_coded() { head } else { &response::without_codings(head) };
    Decoded::text(head, body, End::Whole, limit as usize).bytes
}

fn damage(message: &Message, text: &[u8]) -> Option<Reason> {
    let Message { head, body, .. } = message;
    // The length is that of the coded body, and a transfer coding overrides it (RFC 9112 6.3).
    let is_measured = head.first("transfer-encoding").is_none()
        && (message.is_coded() || head.first("content-encoding").is_none());
    let length = head.first("content-length").and_then(|length| length.parse::<usize>().ok());
    match length.filter(|length| is_measured && body.len() < *length) {
        Some(length) => Some(
            Reason::new(Code::BodyMissing)
                .quoting(Source::Header, format!("Content-Length: {length}")),
        ),
        None => sniff::is_binary(text).then(|| Reason::new(Code::Undecodable)),
    }
}
