//! The stored form of a record's JSON, which gives back each byte.
//!
//! An entry must be erasable by itself, and is too short for a general compressor to learn from. But
//! most of it is field names, times and digests. JSON has no raw control characters, so those stand
//! for them.

use std::sync::LazyLock;
use std::time::Duration;

use aho_corasick::{AhoCorasick, MatchKind};
use knigge_policy::Timestamp;

/// The entry's own time, and the host whose opt-out erases it.
const AT: u8 = 0;
const HOST: u8 = 1;
/// The [distance](push_distance) from the entry's time follows: in microseconds, or for a date as HTTP
/// spells it in seconds.
const TIME: u8 = 2;
const DATE: u8 = 3;
/// 32 bytes follow.
const DIGEST: u8 = 4;
/// The index of a phrase follows.
const PHRASE: u8 = 5;
/// This and each further control character is one of the first phrases.
const SHORT: u8 = 6;

/// Part of the state's format: a phrase may be added at the end in a new one, and never changed.
const PHRASES: &[&str] = &[
    r#"{"at":""#,
    r#"","host":""#,
    r#"","event":{"decision":{"task":{"url":"https://"#,
    r#"","event":{"response":{"task":{"url":"https://"#,
    r#"","kind":"page""#,
    r#","depth":"#,
    r#","known_pages":"#,
    r#","verdict":{"allow":{"ticket":"#,
    r#","deadline":""#,
    r#""}},"reasons":[{"code":"robots_no_match"}]"#,
    r#","robots":{"fetched":""#,
    r#"","status":200,"digest":""#,
    r#""},"tdmrep":{"fetched":""#,
    r#"","status":404}}}"#,
    r#"},"ticket":"#,
    r#","observed":{"status":200,"headers":[[""#,
    r#""],["content-length",""#,
    r#""],["date",""#,
    r#""]],"html_read":true"#,
    r#","language":""#,
    r#"","bytes":"#,
    r#","connection":{"local":""#,
    r#"","peer":""#,
    r#"}},"reasons":[{"code":"fetched"}"#,
    r#"],"usage":{"store":"full","index":true,"follow":true"#,
    r#"},"kept":"full""#,
    r#"","event":{"decision":{"task":{"url":"http://"#,
    r#"","event":{"response":{"task":{"url":"http://"#,
    r#"","event":{"review":{"task":{"url":"https://"#,
    r#"/robots.txt","kind":"robots"}"#,
    r#"/.well-known/tdmrep.json","kind":"tdmrep"}"#,
    r#"","kind":"sitemap""#,
    r#","history":{"#,
    r#""not_before":""#,
    r#""terms":{"#,
    r#""store":"full""#,
    r#""store":"metadata""#,
    r#""store":"none""#,
    r#""seen":""#,
    r#""expires":""#,
    r#""fetched":""#,
    r#""stored_fields":"#,
    r#""failures":"#,
    r#""freshness":{"#,
    r#""lastmod":""#,
    r#""news":""#,
    r#""etag":""#,
    r#""last_modified":""#,
    r#","allows_private":true"#,
    r#","key_id":""#,
    r#","verdict":"fetch_first""#,
    r#","verdict":"deny""#,
    r#","verdict":{"delay":{"#,
    r#""until":""#,
    r#""reach":""#,
    r#","reasons":[{"code":""#,
    r#""}},"reasons":[{"code":"control_file"}]}}"#,
    r#"{"code":""#,
    r#""source":""#,
    r#""line":"#,
    r#""quote":""#,
    r#"robots_needed"#,
    r#"tdmrep_needed"#,
    r#"robots_read"#,
    r#"tdmrep_absent"#,
    r#"robots_allow"#,
    r#"robots_disallow"#,
    r#"not_modified"#,
    r#"client_error"#,
    r#"visit_budget"#,
    r#"domain_budget"#,
    r#"slow_server"#,
    r#"max_snippet"#,
    r#"tdm_reserved"#,
    r#"purpose_refused"#,
    r#"noarchive"#,
    r#"noindex"#,
    r#"nofollow"#,
    r#"redirect"#,
    r#"max-image-preview:large"#,
    r#"max-snippet:-1"#,
    r#"max-video-preview:-1"#,
    r#","observed":{"status":"#,
    r#","headers":[[""#,
    r#""],[""#,
    r#"content-type","text/html"#,
    r#"content-type","text/plain"#,
    r#"content-type","application/"#,
    r#"; charset=utf-8"#,
    r#"; charset=UTF-8"#,
    r#"content-length",""#,
    r#"content-encoding",""#,
    r#"transfer-encoding","chunked"#,
    r#"location",""#,
    r#"last-modified",""#,
    r#"etag",""#,
    r#"date",""#,
    r#"https://"#,
    r#""statements":[{"source":"html","name":"robots","value":""#,
    r#""statements":[{"source":""#,
    r#"","name":""#,
    r#"","value":""#,
    r#","html_read":true"#,
    r#","bytes":"#,
    r#","file":""#,
    r#""status":"#,
    r#""digest":""#,
    r#"","proxied":true"#,
    r#","usage":{"#,
    r#","index":true"#,
    r#","index":false"#,
    r#","follow":true"#,
    r#","follow":false"#,
    r#","present":["robots_meta"]"#,
    r#","present":[""#,
    r#""refused":"#,
    r#","kept":"none""#,
    r#","kept":""#,
    r#","removal":{"#,
    r#","wait":{"code":"gap","until":""#,
    r#","wait":{"code":""#,
    r#","observed":{"status":200,"headers":[["date",""#,
    r#""],["content-type","text/html"#,
    r#""],["etag","\""#,
    r#""],["etag","W/\""#,
    r#""],["last-modified",""#,
    r#"\""]],"html_read":true"#,
];

static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest);
    builder.build(PHRASES).expect("there are few phrases")
});

/// What an entry's row has in other columns.
#[derive(Clone, Copy)]
pub(super) struct Beside<'a> {
    pub at: Timestamp,
    pub host: &'a str,
}

/// `None` for a text with a control character, which only another writer puts between values.
pub(super) fn pack(text: &str, beside: Beside<'_>) -> Option<Vec<u8>> {
    if text.bytes().any(|byte| byte < b' ') {
        return None;
    }
    let (mut packed, mut done) = (Vec::with_capacity(text.len() / 2), 0);
    for found in FINDER.find_iter(text) {
        pack_value(&text[done..found.start()], beside, &mut packed);
        match found.pattern().as_usize() as u8 {
            index if index < b' ' - SHORT => packed.push(SHORT + index),
            index => packed.extend([PHRASE, index]),
        }
        done = found.end();
    }
    pack_value(&text[done..], beside, &mut packed);
    Some(packed)
}

/// Packs what stands between two phrases, and so may start with the content of a string.
fn pack_value(text: &str, Beside { at, host }: Beside<'_>, packed: &mut Vec<u8>) {
    let value = &text[..text.bytes().position(|byte| byte == b'"').unwrap_or(text.len())];
    let time = value.ends_with('Z').then(|| value.parse::<Timestamp>().ok()).flatten();
    let is_lower_hex = || value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let (mut digest, mut taken) = ([0; 32], value.len());
    match time.filter(|time| time.to_string() == value) {
        Some(time) if time == at => packed.push(AT),
        Some(time) => push_distance(TIME, time.as_micros() - at.as_micros(), packed),
        None if let Some(date) = value.ends_with("GMT").then(|| parse_date(value)).flatten() => {
            push_distance(DATE, seconds(date) - seconds(at), packed)
        }
        None if is_lower_hex() && hex::decode_to_slice(value, &mut digest).is_ok() => {
            packed.extend([DIGEST].into_iter().chain(digest))
        }
        None if !host.is_empty() && value.starts_with(host) => {
            packed.push(HOST);
            taken = host.len();
        }
        None => taken = 0,
    }
    packed.extend(&text.as_bytes()[taken..]);
}

fn seconds(time: Timestamp) -> i64 {
    time.as_micros() / 1_000_000
}

fn parse_date(text: &str) -> Option<Timestamp> {
    Some(httpdate::parse_http_date(text).ok()?.into()).filter(|date| format_date(*date) == text)
}

fn format_date(date: Timestamp) -> String {
    httpdate::fmt_http_date(date.into())
}

/// Seven bits to a byte, the lowest first. The very lowest is the sign.
fn push_distance(code: u8, distance: i64, packed: &mut Vec<u8>) {
    let mut rest = distance.unsigned_abs() << 1 | u64::from(distance < 0);
    packed.push(code);
    while rest > 0x7f {
        packed.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    packed.push(rest as u8);
}

fn take_distance(packed: &mut &[u8]) -> Option<i64> {
    let bytes = packed.split_off(..=packed.iter().take(9).position(|byte| *byte < 0x80)?)?;
    let number = bytes.iter().rfold(0, |higher, byte| higher << 7 | i64::from(byte & 0x7f));
    Some(if number & 1 == 1 { -(number >> 1) } else { number >> 1 })
}

/// `None` if it is damaged.
pub(super) fn unpack(mut packed: &[u8], Beside { at, host }: Beside<'_>) -> Option<String> {
    let mut text = String::with_capacity(1024);
    loop {
        let plain = packed.iter().position(|byte| *byte < b' ').unwrap_or(packed.len());
        text += str::from_utf8(packed.split_off(..plain)?).ok()?;
        let Some(code) = packed.split_off_first() else { return Some(text) };
        match *code {
            AT => text += &at.to_string(),
            HOST => text += host,
            TIME => {
                text += &Timestamp::from_micros(at.as_micros() + take_distance(&mut packed)?)
                    .to_string()
            }
            DATE => {
                let seconds = (seconds(at) + take_distance(&mut packed)?).try_into().ok()?;
                text += &format_date(Timestamp::MIN + Duration::from_secs(seconds));
            }
            DIGEST => text += &hex::encode(packed.split_off(..32)?),
            PHRASE => text += PHRASES.get(usize::from(*packed.split_off_first()?))?,
            short => text += PHRASES[usize::from(short - SHORT)],
        }
    }
}

#[cfg(test)]
mod tests {
    use knigge_policy::log::Digest;

    use super::*;

    const NOON: &str = "2026-03-03T12:00:00Z";

    fn beside(host: &str) -> Beside<'_> {
        Beside { at: NOON.parse().unwrap(), host }
    }

    #[test]
    fn any_mix_of_phrases_and_near_misses_comes_back_byte_for_byte() {
        let (digest, shouted) = ("0a".repeat(32), "0A".repeat(32));
        let others = [
            NOON,
            "2026-03-03T12:00:00.5Z",
            "2026-03-03T12:00:00.500Z",
            "2026-03-03T12:00:00.1234567Z",
            "2026-03-03t12:00:00Z",
            "1969-12-31T23:59:59Z",
            "9999-12-31T23:59:59Z",
            "9999-01-01T00:00:00Z",
            "Tue, 03 Mar 2026 12:00:01 GMT",
            "Thu, 01 Jan 1970 00:00:00 GMT",
            "Fri, 31 Dec 9999 23:59:59 GMT",
            "Tuesday, 03-Mar-26 12:00:01 GMT",
            &digest,
            &digest[1..],
            &shouted,
            "example.com",
            "\"",
            "\\\"",
            "ä€",
            "\u{7f}",
        ];
        let mut random = fastrand::Rng::with_seed(21);
        for _ in 0..20_000 {
            let part = |_| {
                let list = if random.bool() { PHRASES } else { &others[..] };
                *random.choice(list).unwrap()
            };
            let text = String::from_iter((0..6).map(part));
            for beside in [beside("example.com"), beside("")] {
                assert_eq!(unpack(&pack(&text, beside).unwrap(), beside), Some(text.clone()));
            }
        }
        assert_eq!(pack("{\t}", beside("")), None);
    }

    #[test]
    fn damaged_bytes_are_refused_or_misread_without_a_panic() {
        for cut in [
            &[TIME, 129][..],
            &[TIME; 1],
            &[DATE, 255, 255, 255, 255, 127],
            &[DIGEST, 1],
            &[PHRASE],
            &[PHRASE, 255],
            &[0xc3],
        ] {
            assert_eq!(unpack(cut, beside("")), None);
        }
        for code in [TIME, DATE] {
            let far = [code, 254, 255, 255, 255, 255, 255, 255, 255, 127];
            assert!(unpack(&far, beside("")).is_some());
        }
    }

    /// Stored entries name phrases by their place.
    #[test]
    fn the_phrases_are_those_of_format_2() {
        assert!(PHRASES.len() <= 256);
        assert_eq!(
            &Digest::of(PHRASES.join("\n").as_bytes()).to_string()[..16],
            "eeb8c79b6f3070e4"
        );
    }
}
