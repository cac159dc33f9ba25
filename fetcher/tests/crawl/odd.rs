//! Answers as real servers send them, against the rules of HTTP or at their edge.

use std::io::Write;
use std::process::Command;

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};
use knigge::policy::Code;

use crate::bot::{Bot, HOME, HOUR, SECOND, is_page, is_recorded, site};
use crate::support::{Reply, Request, Server, gzip};

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n";
const BUSY: &str = "HTTP/1.1 429 Too Many Requests\r\n";
const WAIT: &str = "Retry-After: 7200\r\n";
const END: &str = "The end.";

/// [`page`], from Google's and Meta's own encoders.
const BROTLI: &str = "\
    1b7f00f81d056eeb419c541ae9f456ae76212ba3e306c716685002497d81e0c1061c38e501a7b419de0110b04143\
    68a8e7fff2a16bee40c79a00";
const ZSTD: &str = "\
    28b52ffd24805d010024023c7469746c653e4f64643c2f3c703e536f6d6520746578742e2054686520656e642e02\
    0005a6f2509210c1ca3b";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Right {
    Stored,
    /// The host rests for two hours.
    Rests,
    /// `/target` is requested.
    Moves,
    Refused(Code),
}

use Right::{Moves, Refused, Rests, Stored};

type Case = (&'static str, Vec<u8>, Right);

fn page() -> String {
    format!("<title>Odd</title><p>{}{END}", "Some text. ".repeat(9))
}

fn raw(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [head.as_bytes(), body.as_ref()].concat()
}

/// A head that states the right length.
fn sized(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    raw(&format!("{head}Content-Length: {}\r\n\r\n", body.as_ref().len()), body)
}

/// Two chunks. `after_size` ends each size line, and `line_end` the data.
fn chunks(body: impl AsRef<[u8]>, after_size: &str, line_end: &str) -> Vec<u8> {
    let chunk = |data: &[u8]| raw(&format!("{:x}{after_size}", data.len()), data);
    let (first, second) = body.as_ref().split_at(20);
    [chunk(first), chunk(second), chunk(&[]), Vec::new()].join(line_end.as_bytes())
}

fn chunked(body: impl AsRef<[u8]>) -> Vec<u8> {
    chunks(body, "\r\n", "\r\n")
}

fn heads() -> Vec<Case> {
    let with = |line: &str| sized(&format!("{OK}{line}\r\n"), page());
    let under = |status: &str| sized(&format!("{status}\r\nContent-Type: text/html\r\n"), page());
    let after = |start: &str| raw(start, sized(OK, page()));
    let no_answer = Refused(Code::NoAnswer);
    vec![
        ("folded", with("Content-Security-Policy: default-src 'self';\r\n  img-src *"), Stored),
        ("folded-with-tab", with("P3P: CP=\"NOI\r\n\tDSP\""), Stored),
        ("folded-blank", with("X-Note: a\r\n "), Stored),
        (
            "folded-type",
            sized("HTTP/1.1 200 OK\r\nContent-Type:\r\n text/html\r\n", page()),
            Stored,
        ),
        ("space-before-colon", with("X-Frame-Options : DENY"), Stored),
        ("space-in-name", with("Cache Control: no-cache"), Stored),
        ("empty-name", with(": nothing"), Stored),
        ("no-colon", with("X-Powered-By PHP"), Stored),
        ("second-status-line", with("HTTP/1.1 200 OK"), Stored),
        ("name-beyond-ascii", with("X-Grüße: a"), Stored),
        (
            "latin-1-value",
            raw(OK, [&b"Server: M\xFCller\r\n"[..], &sized("", page())].concat()),
            Stored,
        ),
        ("control-in-value", with("Set-Cookie: a=\x01\x7f"), Stored),
        ("nul-in-value", with("Server: a\0"), Stored),
        ("bare-cr-in-value", with("X-Note: a\rb"), Stored),
        ("doubled-cr", with("X-Note: a\r"), Stored),
        ("empty-value", with("X-Note:"), Stored),
        ("300-fields", with(&["Link: </a.css>; rel=preload"; 300].join("\r\n")), Stored),
        ("60-kib-field", with(&format!("X-Note: {}", "x".repeat(60 << 10))), Stored),
        ("70-kib-field", with(&format!("X-Note: {}", "x".repeat(70 << 10))), no_answer),
        ("line-feeds", raw("HTTP/1.1 200 OK\nContent-Type: text/html\n\n", page()), Stored),
        ("indented-first-field", under("HTTP/1.1 200 OK\r\n Server: a"), Stored),
        ("no-reason", under("HTTP/1.1 200"), Stored),
        ("reason-beyond-ascii", under("HTTP/1.1 200 Überall gut"), Stored),
        ("reason-attached", under("HTTP/1.1 200OK"), Stored),
        ("two-spaces", under("HTTP/1.1  200  OK"), Stored),
        ("lower-case-version", under("http/1.1 200 OK"), Stored),
        ("version-2", under("HTTP/2 200"), Stored),
        ("version-1-2", under("HTTP/1.2 200 OK"), Stored),
        ("blank-line-first", after("\r\n"), Stored),
        ("continue", after("HTTP/1.1 100 Continue\r\n\r\n"), Stored),
        (
            "early-hints",
            after("HTTP/1.1 103 Early Hints\r\nLink: </a.css>;\r\n as=style\r\n\r\n"),
            Stored,
        ),
        ("no-head", page().into(), no_answer),
        ("status-999", under("HTTP/1.1 999 Request denied"), Refused(Code::ServerError)),
        ("unasked-part", under("HTTP/1.1 206 Partial Content"), Refused(Code::Undecodable)),
    ]
}

fn framings() -> Vec<Case> {
    let in_chunks =
        |head: &str, body| raw(&format!("{head}Transfer-Encoding: chunked\r\n\r\n"), body);
    let length = |value: &str| raw(&format!("{OK}Content-Length: {value}\r\n\r\n"), page());
    let (whole, size, no_answer) = (chunked(page()), page().len(), Refused(Code::NoAnswer));
    let unended = &whole[..whole.len() - 2];
    vec![
        ("until-close", raw(&format!("{OK}\r\n"), page()), Stored),
        ("length-twice", sized(&format!("{OK}Content-Length: {size}\r\n"), page()), Stored),
        ("length-as-list", length(&format!("{size}, {size}")), Stored),
        ("length-with-zeros", length(&format!("000{size}  ")), Stored),
        ("bytes-after-length", [sized(OK, page()), b"\r\n\r\n".into()].concat(), Stored),
        // RFC 9112 6.3: a user agent must discard these.
        ("two-lengths", sized(&format!("{OK}Content-Length: 20\r\n"), page()), no_answer),
        ("length-with-unit", length(&format!("{size} bytes")), no_answer),
        ("negative-length", length("-1"), no_answer),
        ("length-too-long", length("999"), no_answer),
        (
            "chunks-and-length",
            in_chunks(&format!("{OK}Content-Length: 5\r\n"), whole.clone()),
            Stored,
        ),
        (
            "chunks-and-bad-length",
            in_chunks(&format!("{OK}Content-Length: -1\r\n"), whole.clone()),
            Stored,
        ),
        ("chunks-under-1-0", in_chunks(&OK.replace("1.1", "1.0"), whole.clone()), Stored),
        (
            "chunks-in-capitals",
            raw(&format!("{OK}Transfer-Encoding: CHUNKED\r\n\r\n"), &whole),
            Stored,
        ),
        (
            "chunks-named-twice",
            in_chunks(&format!("{OK}Transfer-Encoding: chunked\r\n"), whole.clone()),
            Stored,
        ),
        ("chunked-twice", in_chunks(OK, chunked(&whole)), Stored),
        ("chunks-unnamed", sized(OK, &whole), Stored),
        ("chunk-extension", in_chunks(OK, chunks(page(), ";a=b\r\n", "\r\n")), Stored),
        ("padded-chunk-size", in_chunks(OK, chunks(page(), "   \r\n", "\r\n")), Stored),
        ("trailer", in_chunks(OK, [unended, b"Server-Timing: db;dur=3\r\n\r\n"].concat()), Stored),
        ("no-last-line-end", in_chunks(OK, unended.into()), Stored),
        ("no-last-chunk", in_chunks(OK, whole[..whole.len() - 5].into()), no_answer),
        ("chunks-named-only", in_chunks(OK, page().into()), no_answer),
        ("identity", sized(&format!("{OK}Transfer-Encoding: identity\r\n"), page()), Stored),
        ("chunks-with-line-feeds", in_chunks(OK, chunks(page(), "\n", "\n")), no_answer),
        (
            "long-chunk-extension",
            in_chunks(OK, chunks(page(), ";signature=0123456789abcdef\r\n", "\r\n")),
            no_answer,
        ),
    ]
}

fn codings() -> Vec<Case> {
    let coded = |name: &str, body: &[u8]| sized(&format!("{OK}Content-Encoding: {name}\r\n"), body);
    let (plain, packed, broken) = (page().into_bytes(), gzip(page()), Refused(Code::Undecodable));
    let (brotli, zstd) = (hex::decode(BROTLI).unwrap(), hex::decode(ZSTD).unwrap());
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
    let mut bare = DeflateEncoder::new(Vec::new(), Compression::default());
    zlib.write_all(&plain).and(bare.write_all(&plain)).unwrap();
    let in_transfer = format!("{OK}Transfer-Encoding: gzip, chunked\r\n\r\n");
    vec![
        ("brotli", coded("br", &brotli), Stored),
        ("zstd", coded("zstd", &zstd), Stored),
        ("zlib", coded("deflate", &zlib.finish().unwrap()), Stored),
        ("bare-deflate", coded("deflate", &bare.finish().unwrap()), Stored),
        ("x-gzip", coded("X-GZIP", &packed), Stored),
        ("brotli-then-gzip", coded("br, gzip", &gzip(&brotli)), Stored),
        ("coding-none", coded("none", &plain), Stored),
        ("charset-as-coding", coded("UTF-8", &plain), Stored),
        ("empty-coding", coded("", &plain), Stored),
        ("charset-beside-gzip", coded("utf-8, gzip", &packed), Stored),
        ("comment-after-gzip", coded("gzip", &[&packed, &b"<!-- 3 ms -->"[..]].concat()), Stored),
        ("line-after-brotli", coded("br", &[&brotli, &b"\n"[..]].concat()), Stored),
        ("line-after-zstd", coded("zstd", &[&zstd, &b"\n"[..]].concat()), Stored),
        ("two-members", coded("gzip", &[gzip(&plain[..9]), gzip(&plain[9..])].concat()), Stored),
        ("gzip-twice", coded("gzip", &gzip(&packed)), Stored),
        ("gzip-unnamed", sized(OK, &packed), Stored),
        ("gzip-in-transfer", raw(&in_transfer, chunked(&packed)), Stored),
        ("brotli-unnamed", sized(OK, &brotli), broken),
        ("gzip-named-only", coded("gzip", &plain), broken),
        ("gzip-without-checksum", coded("gzip", &packed[..packed.len() - 8]), broken),
        ("zstd-without-checksum", coded("zstd", &zstd[..zstd.len() - 4]), broken),
        ("gzip-three-times", coded("gzip, gzip, gzip", &gzip(gzip(&packed))), broken),
    ]
}

fn pauses() -> Vec<Case> {
    let busy = |lines: &str| sized(&format!("{BUSY}{lines}"), "");
    let huge = format!("X-Note: {}\r\n", "x".repeat(70 << 10));
    vec![
        ("429-folded", busy(&format!("X-Note: a\r\n b\r\n{WAIT}")), Rests),
        ("429-space-before-colon", busy(&format!("X-Frame-Options : DENY\r\n{WAIT}")), Rests),
        ("429-wait-folded", busy("Retry-After:\r\n 7200\r\n"), Rests),
        ("429-wait-with-space", busy("Retry-After : 7200\r\n"), Rests),
        ("429-no-colon", busy(&format!("Slow down\r\n{WAIT}")), Rests),
        ("429-300-fields", busy(&("X-Note: a\r\n".repeat(300) + WAIT)), Rests),
        ("429-70-kib-field", busy(&(huge + WAIT)), Rests),
        ("429-two-lengths", busy(&format!("Content-Length: 7\r\n{WAIT}")), Rests),
        ("429-cut-head", format!("{BUSY}{WAIT}Retry-After: 1").into(), Rests),
        ("429-cut-body", format!("{BUSY}{WAIT}Content-Length: 99\r\n\r\nBusy").into(), Rests),
        (
            "429-false-gzip",
            sized(&format!("{BUSY}{WAIT}Content-Encoding: gzip\r\n"), "Busy"),
            Rests,
        ),
        ("503-with-substatus", sized(&format!("HTTP/1.1 503.2 Busy\r\n{WAIT}"), ""), Rests),
    ]
}

fn redirects() -> Vec<Case> {
    let moved = |lines: &str| format!("HTTP/1.1 302 Found\r\n{lines}").into_bytes();
    vec![
        ("location-folded", moved("Location:\r\n /target\r\n\r\n"), Moves),
        ("location-with-space", moved("Location : /target \r\n\r\n"), Moves),
        ("location-twice", moved("Location: /target\r\nLocation: /target\r\n\r\n"), Moves),
        ("redirect-cut-body", moved("Location: /target\r\nContent-Length: 99\r\n\r\n"), Moves),
        ("redirect-cut-head", moved("Location: /target\r\n"), Refused(Code::NoAnswer)),
    ]
}

fn all() -> Vec<Case> {
    [heads(), framings(), codings(), pauses(), redirects()].concat()
}

fn once(bytes: Vec<u8>) -> Reply {
    Reply::raw(move |out| out.write_all(&bytes))
}

/// Serves each case at `path` of its own host, over HTTP and HTTPS.
fn crawled(path: &'static str, cases: &[Case]) -> (Bot, Vec<(String, Right)>) {
    let (served, sound) = (cases.to_vec(), site("", |_| Reply::page()));
    let changes = "fetch.retries = 0\nusage.tdmrep_file = false";
    let bot = Bot::with("search-index", changes, move |request| {
        let is_asked = |case: &&Case| request.host.split('.').next() == Some(case.0);
        match served.iter().find(is_asked).filter(|_| request.path == path) {
            Some(case) => once(case.1.clone()),
            None => sound(request),
        }
    });
    let homes = cases.iter().flat_map(|(name, _, right)| {
        [(format!("http://{name}.example/"), *right), (format!("https://{name}.test/"), *right)]
    });
    let homes = Vec::from_iter(homes);
    bot.crawl(&Vec::from_iter(homes.iter().map(|home| &home.0)));
    (bot, homes)
}

fn assert_right(cases: &[Case]) {
    let (bot, homes) = crawled("/", cases);
    let (records, pages, urls) = (bot.records(), bot.pages(), bot.web.urls());
    let is_wrong = |(home, right): &&(String, Right)| {
        let text = pages.iter().find(|it| it["url"] == **home).map(|it| it["text"].to_string());
        let whole = format!("{}{END}\"", "Some text. ".repeat(9));
        !match right {
            Stored => text.is_some_and(|text| text.ends_with(&whole)),
            Rests => is_recorded(&records, home, Code::RetryAfter),
            Moves => urls.contains(&format!("{home}target")),
            Refused(code) => text.is_none() && is_recorded(&records, home, *code),
        }
    };
    let wrong = Vec::from_iter(homes.iter().filter(is_wrong));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn folded_header_and_other_odd_lines_lose_no_page() {
    assert_right(&[heads(), redirects()].concat());
}

#[test]
fn a_body_is_stored_only_if_its_framing_shows_it_whole() {
    assert_right(&framings());
}

#[test]
fn no_real_coding_and_bytes_after_gzip_lose_no_page() {
    assert_right(&codings());
}

#[test]
fn odd_head_keeps_its_retry_after_for_a_page_and_for_robots_txt() {
    assert_right(&pauses());
    for path in ["/", "/robots.txt"] {
        let (bot, homes) = crawled(path, &pauses());
        let before = bot.web.requests().len();
        bot.crawl(&Vec::from_iter(homes.iter().map(|home| format!("{}next", home.0))));
        // The crawl itself waits up to 30 s.
        bot.resume_after(2 * HOUR - 60 * SECOND);
        assert_eq!(bot.web.requests().len(), before, "{path}");
        let asked = bot.resume_after(120 * SECOND);
        assert!(asked.len() >= homes.len(), "{path}");
    }
}

#[test]
fn undecoded_robots_opens_no_page() {
    let closed = "User-agent: *\nDisallow: /\n";
    let ok = |lines: &str| format!("HTTP/1.1 200 OK\r\n{lines}");
    let utf16 = Vec::from_iter(closed.encode_utf16().flat_map(u16::to_le_bytes));
    let (read, unread) = (Refused(Code::RobotsDisallow), Refused(Code::RobotsUnreachable));
    let in_transfer = ok("Transfer-Encoding: gzip, chunked\r\n\r\n");
    let cases = [
        ("gzip-in-transfer", raw(&in_transfer, chunked(gzip(closed))), read),
        (
            "chunks-under-1-0",
            raw("HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", chunked(closed)),
            read,
        ),
        ("gzip-unnamed", sized(&ok(""), gzip(closed)), read),
        ("gzip-twice", sized(&ok("Content-Encoding: gzip\r\n"), gzip(gzip(closed))), read),
        ("utf-16", sized(&ok("Content-Type: text/plain; charset=utf-16\r\n"), utf16), read),
        ("gzip-cut", ok("Content-Encoding: gzip\r\n\r\n").into(), unread),
        // The lost line may be that of a challenge.
        ("404-cut-head", "HTTP/1.1 404 Not Found\r\nServer: a\r\n".into(), unread),
    ];
    let (bot, homes) = crawled("/robots.txt", &cases);
    let records = bot.records();
    for (home, right) in homes {
        let Refused(code) = right else { unreachable!() };
        let asked = if right == read { home } else { home + "robots.txt" };
        assert!(is_recorded(&records, &asked, code), "{asked}");
    }
    assert!(!bot.web.requests().iter().any(is_page));
}

/// The responses that curl reads and we refuse, each with our reason.
const STRICTER: [(&str, &str); 11] = [
    ("two-lengths", "RFC 9112 6.3 has a client discard an invalid Content-Length"),
    ("length-with-unit", "the same"),
    ("gzip-without-checksum", "nothing shows that the stream is whole"),
    ("zstd-without-checksum", "the same"),
    ("redirect-cut-head", "a lost line may be a Retry-After or a challenge"),
    ("unasked-part", "the rest of the page may hold a refusal"),
    ("status-999", "it is no success, whatever its body"),
    ("70-kib-field", "it passes a limit"),
    ("gzip-three-times", "the same"),
    ("chunks-with-line-feeds", "RFC 9112 7.1 demands CRLF, and so does ureq"),
    ("long-chunk-extension", "it is valid, but ureq reads at most 20 bytes of a size line"),
];

#[test]
#[ignore = "needs curl with Brotli and zstd"]
fn what_curl_reads_and_we_refuse_has_a_reason() {
    let (mut both, mut ours, mut curls, mut neither) = (vec![], vec![], vec![], vec![]);
    for (name, bytes, right) in all() {
        let server = Server::start(move |_| once(bytes.clone()));
        let fields = "\n%{http_code} %{redirect_url} %header{retry-after}";
        let ran = Command::new("curl")
            .args(["-q", "-s", "--noproxy", "*", "--compressed", "-m", "20", "-w", fields])
            .arg(server.url("/"))
            .output()
            .unwrap();
        let shown = String::from_utf8_lossy(&ran.stdout);
        let is_read = ran.status.success()
            && (shown.starts_with(&page()) || shown.contains("/target") || shown.contains(" 7200"));
        match (matches!(right, Refused(_)), is_read) {
            (false, true) => both.push(name),
            (false, false) => ours.push(name),
            (true, true) => curls.push(name),
            (true, false) => neither.push(name),
        }
    }
    for (who, names) in [("both", &both), ("knigge", &ours), ("curl", &curls), ("none", &neither)] {
        println!("read by {who}: {} {names:?}", names.len());
    }
    assert!(!both.is_empty());
    curls.retain(|name| !STRICTER.iter().any(|(known, _)| known == name));
    assert_eq!(curls, [""; 0]);
}

#[test]
fn large_sitemap_and_meta_refresh_pass_the_audit() {
    let pages = |request: &Request| match request.path.as_str() {
        "/" => Reply::html("<meta http-equiv=refresh content='0; url=/home/'>"),
        "/map" => Reply::text(format!("{HOME}listed\n{}", " ".repeat(3 << 20))),
        _ => Reply::page(),
    };
    for (preset, stored) in [("search-index", ["home/", "listed"]), ("single-visit", ["", "home/"])]
    {
        let bot = Bot::new(preset, site("Sitemap: /map", pages));
        bot.crawl(&[HOME]);
        assert_eq!(bot.stored_urls(), stored.map(|path| format!("{HOME}{path}")));
    }
}
