//! Servers that would hold up or exhaust a crawler. The program runs under caps on memory and time.

use std::io::{self, Write};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use knigge::policy::Code;

use crate::bot::{is_recorded, profile_text, site};
use crate::program::{BINARY, Program, Ran};
use crate::support::{Reply, Request, Server, gzip};

/// 256 MiB of address space, a minute of CPU and ten of waiting. One arena, since glibc reserves 64
/// MiB for each.
const CAPS: &str =
    r#"ulimit -v 262144 && ulimit -t 60 && MALLOC_ARENA_MAX=1 exec timeout -s KILL 600 "$@""#;

const HTML: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n";

/// A gibibyte of spaces.
static BOMB: LazyLock<Vec<u8>> = LazyLock::new(|| gzip(vec![b' '; 1 << 20]).repeat(1024));

/// A hostname's first label, what it answers, and the reason that the log must give.
type Case = (&'static str, fn() -> Reply, Code);

fn capped(program: &Program, server: &Server, line: &str) -> Ran {
    let network =
        format!("--profile bot.toml --allow-private --ca-file ca.pem --proxy {}", server.url(""));
    run_capped(program, &format!("{line} {network}"))
}

fn run_capped(program: &Program, line: &str) -> Ran {
    let mut command = Command::new("sh");
    command.args(["-c", CAPS, "sh", BINARY]).args(line.split(' '));
    command.current_dir(program.folder()).output().unwrap().into()
}

/// With a timeout of an hour, only a refusal ends a request before the cap does.
fn program(timeout: &str) -> Program {
    let program = Program::new();
    let changes =
        "pace.gap = '0s'\npace.slow_factor = 0\nusage.tdmrep_file = false\nfetch.retries = 0";
    program.write(
        "bot.toml",
        profile_text("search-index", &format!("{changes}\nfetch.timeout = '{timeout}'")),
    );
    program
}

/// Plays each case at `path`, over HTTP and HTTPS, beside a sound site. Only `stored` hostile pages
/// may be kept.
#[track_caller]
fn play(path: &'static str, timeout: &str, cases: &'static [Case], stored: usize) {
    let sound = site(if path == "/map" { "Sitemap: /map" } else { "" }, |_| Reply::page());
    let server = Server::start(move |request| {
        let case = cases
            .iter()
            .find(|case| request.host.split('.').next() == Some(case.0) && request.path == path);
        case.map_or_else(|| sound(request), |case| case.1())
    });
    let origins =
        |name: &str| ["http", "https"].map(|scheme| format!("{scheme}://{name}.{scheme}.example"));
    let seeds: Vec<String> = cases.iter().flat_map(|case| origins(case.0)).collect();
    let program = program(timeout);
    capped(
        &program,
        &server,
        &format!("crawl --max-wait 5s {} http://sound.example/", seeds.join(" ")),
    )
    .exits(0);
    let records = program.records();
    for (name, _, code) in cases {
        for url in origins(name).map(|origin| origin + path) {
            let about = records
                .iter()
                .filter(|record| record.task().is_some_and(|task| task.url().as_str() == url));
            let reasons: Vec<_> =
                about.flat_map(|record| record.reasons()).map(ToString::to_string).collect();
            assert!(is_recorded(&records, &url, *code), "{url}: {reasons:#?}");
        }
    }
    let urls = program.stored_urls();
    assert!(urls.contains(&"http://sound.example/".into()) && urls.len() == 1 + stored, "{urls:?}");
}

fn once(text: String) -> Reply {
    Reply::raw(move |out| out.write_all(text.as_bytes()))
}

/// Sends `start`, and then `part` again and again until the crawler hangs up.
fn endless(start: String, part: impl Into<Vec<u8>>, pause: Duration) -> Reply {
    let part = part.into();
    Reply::raw(move |out: &mut dyn Write| -> io::Result<()> {
        out.write_all(start.as_bytes())?;
        loop {
            out.write_all(&part)?;
            std::thread::sleep(pause);
        }
    })
}

fn flood(start: String, part: impl AsRef<[u8]>) -> Reply {
    endless(start, part.as_ref().repeat(16_384 / part.as_ref().len() + 1), Duration::ZERO)
}

fn drip(start: String, part: &str) -> Reply {
    endless(start, part, Duration::from_millis(100))
}

fn chunked(chunks: &str) -> String {
    format!("{HTML}Transfer-Encoding: chunked\r\n\r\n{chunks}")
}

fn gzipped(body: &[u8]) -> Reply {
    Reply::html(body).header("Content-Encoding", "gzip")
}

const BROKEN: &[Case] = &[
    ("endless-header", || flood(format!("{HTML}X: "), "x"), Code::NoAnswer),
    ("endless-headers", || flood(HTML.into(), "X: x\r\n"), Code::NoAnswer),
    ("endless-1xx", || flood(String::new(), "HTTP/1.1 103 Early Hints\r\n\r\n"), Code::NoAnswer),
    ("endless-trailers", || flood(chunked("1\r\nx\r\n0\r\n"), "X: x\r\n"), Code::NoAnswer),
    ("endless-chunk-size", || flood(chunked(""), "0"), Code::NoAnswer),
    ("huge-header", || Reply::page().header("X", &"x".repeat(70_000)), Code::NoAnswer),
    ("cut-head", || once(HTML.into()), Code::NoAnswer),
    ("cut-body", || once(format!("{HTML}Content-Length: 99\r\n\r\n<p>")), Code::NoAnswer),
    ("cut-chunk", || once(chunked("ff\r\n<p>")), Code::NoAnswer),
    ("no-last-chunk", || once(chunked("3\r\n<p>\r\n")), Code::NoAnswer),
    (
        "two-lengths",
        || once(format!("{HTML}Content-Length: 1\r\nContent-Length: 3\r\n\r\n<p>")),
        Code::NoAnswer,
    ),
    ("not-http", || once("SSH-2.0-Example\r\n".into()), Code::NoAnswer),
    ("cut-gzip", || gzipped(&gzip("<p>Some text")[..20]), Code::Undecodable),
    ("other-coding", || Reply::page().header("Content-Encoding", "br"), Code::Undecodable),
    ("upgrade", || flood("HTTP/1.1 101 Switching\r\n\r\n".into(), "x"), Code::ServerError),
];

#[test]
fn a_broken_or_endless_answer_for_a_page_is_refused_without_waiting() {
    play("/", "1h", BROKEN, 0);
}

#[test]
fn a_broken_or_endless_answer_for_robots_txt_opens_no_page() {
    play("/robots.txt", "1h", BROKEN, 0);
}

#[test]
fn an_oversized_page_is_dropped_at_the_limit() {
    const CASES: &[Case] = &[
        ("endless", || flood(format!("{HTML}\r\n"), "<p>text"), Code::TooLarge),
        (
            "endless-chunks",
            || flood(chunked(""), format!("100\r\n{}\r\n", "x".repeat(256))),
            Code::TooLarge,
        ),
        (
            "empty-members",
            || flood(format!("{HTML}Content-Encoding: gzip\r\n\r\n"), gzip("")),
            Code::TooLarge,
        ),
        (
            "announced",
            || drip(format!("{HTML}Content-Length: 99999999999999\r\n\r\n"), "x"),
            Code::TooLarge,
        ),
        (
            "video",
            || drip("HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n".into(), "x"),
            Code::ExcludedType,
        ),
        ("bomb", || gzipped(&BOMB), Code::TooLarge),
        (
            "double-bomb",
            || gzipped(&gzip(&*BOMB)).header("Content-Encoding", "gzip"),
            Code::TooLarge,
        ),
        ("error-page", || flood("HTTP/1.1 404 No\r\n\r\n".into(), "x"), Code::ClientError),
    ];
    play("/", "1h", CASES, 0);
}

#[test]
fn the_start_of_an_oversized_robots_txt_is_obeyed() {
    const CASES: &[Case] = &[
        (
            "endless",
            || flood(format!("{HTML}\r\nUser-agent: *\nDisallow: /\n"), "#".repeat(99) + "\n"),
            Code::RobotsCut,
        ),
        (
            "bomb",
            || gzipped(&[gzip("User-agent: *\nDisallow: /\n"), BOMB.clone()].concat()),
            Code::RobotsCut,
        ),
    ];
    play("/robots.txt", "1h", CASES, 0);
}

#[test]
fn a_dripping_or_silent_server_is_left_at_the_deadline() {
    const CASES: &[Case] = &[
        ("head", || drip(format!("{HTML}X: "), "x"), Code::NoAnswer),
        ("body", || drip(format!("{HTML}\r\n"), "x"), Code::NoAnswer),
        ("chunks", || drip(chunked(""), "1\r\nx\r\n"), Code::NoAnswer),
        ("hints", || drip(String::new(), "HTTP/1.1 102 Processing\r\n\r\n"), Code::NoAnswer),
        ("silent", || endless(String::new(), "", Duration::from_secs(600)), Code::NoAnswer),
    ];
    play("/", "5s", CASES, 0);
}

#[test]
fn a_dripping_tls_handshake_is_left_at_the_deadline() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || -> io::Result<()> {
        // The head of a handshake record of 16 KiB.
        let mut stream = listener.accept()?.0;
        stream.write_all(&[0x16, 3, 3, 0x40, 0])?;
        loop {
            stream.write_all(&[0])?;
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    let ran =
        run_capped(&program("1s"), &format!("check --profile bot.toml --allow-private {url}"))
            .exits(1);
    assert!(ran.stdout.contains("timed out"), "{ran:?}");
}

#[test]
fn two_mebibytes_of_nested_tags_are_read() {
    const CASES: &[Case] =
        &[("nested", || Reply::html("<div><b><table><svg>".repeat(104_000)), Code::Fetched)];
    play("/", "1h", CASES, 2);
}

#[test]
fn a_sitemap_expands_no_entity_and_no_bomb() {
    fn entities() -> Reply {
        let levels: String = (1..12)
            .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
            .collect();
        let doctype =
            format!("<!DOCTYPE urlset [<!ENTITY e0 'x'>{levels}<!ENTITY file SYSTEM 'ca.pem'>]>");
        Reply::text(
            doctype + "<urlset><url><loc>&e11;</loc></url><url><loc>&file;</loc></url></urlset>",
        )
    }
    const CASES: &[Case] = &[("entities", entities, Code::SitemapInvalid)];
    play("/map", "1h", CASES, 2);
    const BOMBS: &[Case] =
        &[("bomb", || Reply::status(200).body("application/gzip", &*BOMB), Code::SitemapCut)];
    play("/map", "1h", BOMBS, 2);
}

#[test]
fn redirect_loops_and_endless_chains_end() {
    let pages = |request: &Request| match request.host.as_str() {
        "self.example" => Reply::redirect("/"),
        "ping.example" => Reply::redirect("http://pong.example/"),
        "pong.example" => Reply::redirect("http://ping.example/"),
        _ => Reply::redirect(&format!("{}x", request.path)),
    };
    let (program, server) = (program("1h"), Server::start(site("", pages)));
    capped(
        &program,
        &server,
        "crawl http://self.example/ http://ping.example/ http://chain.example/",
    )
    .exits(0);
    let records = program.records();
    for url in ["http://self.example/", "http://pong.example/", "http://chain.example/xxxxx"] {
        assert!(is_recorded(&records, url, Code::BadRedirect), "{url}");
    }
    assert_eq!(server.requests().len(), 4 + 1 + 2 + 6);
}

#[test]
fn an_absurd_wait_is_obeyed_and_holds_up_no_other_site() {
    let server = Server::start(|request| match (request.host.as_str(), request.path.as_str()) {
        ("delay.example", _) => {
            Reply::text(format!("User-agent: *\nCrawl-delay: {}", "9".repeat(400)))
        }
        ("seconds.example", "/1") => Reply::status(429).header("Retry-After", &"9".repeat(400)),
        ("date.example", "/1") => {
            Reply::status(503).header("Retry-After", "Fri, 31 Dec 9999 23:59:59 GMT")
        }
        _ => Reply::page(),
    });
    let seeds = ["delay", "seconds", "date", "sound"]
        .map(|name| format!("{name}.example/1 {name}.example/2"))
        .join(" ");
    let program = program("1h");
    let ran = capped(&program, &server, &format!("crawl {seeds}")).exits(0);
    assert!(ran.stdout.contains("on 3 hosts"), "{ran:?}");
    assert_eq!(server.requests().len(), 1 + 2 + 2 + 3);
    program.records();
    capped(&program, &server, &format!("check {seeds}")).exits(0);
}

#[test]
fn no_control_character_from_a_site_reaches_the_terminal() {
    const EVIL: &str = "\u{1b}[2J\u{7}\u{9b}31m\u{202e}\u{7f}";
    let robots = format!(
        "User-agent: *\nDisallow: /no #{EVIL}\n{EVIL}: x\nContent-Signal: ai-train=no,{EVIL}\n"
    );
    let page = format!(
        "<title>a{EVIL}</title><meta name=robots content='nofollow,{EVIL}'><meta name=tdm-policy content='{EVIL}'>"
    );
    let pages = move |request: &Request| match request.path.as_str() {
        "/" => Reply::html(&page).header("X-Robots-Tag", "noarchive, \u{9b}31m"),
        "/type" => Reply::status(200).body("x/\u{9b}31m", ""),
        _ => Reply::redirect("\u{9b}31m://"),
    };
    let (program, server) = (program("1h"), Server::start(site(&robots, pages)));
    program.write("robots.txt", &robots);
    let urls = "a.example/ a.example/no a.example/type a.example/moved";
    for ran in [
        capped(&program, &server, &format!("check {urls}")),
        capped(&program, &server, &format!("crawl -v {urls}")),
        program.run_with(
            "check --agent ExampleBot --robots robots.txt -",
            format!("a.example/no\n{EVIL}"),
        ),
        program.run("status"),
    ] {
        let is_unsafe = |character: char| {
            character.is_control() && character != '\n' || character == '\u{202e}'
        };
        assert!(
            !ran.stdout.is_empty()
                && !ran.stdout.contains(is_unsafe)
                && !ran.stderr.contains(is_unsafe),
            "{ran:?}"
        );
    }
}
