//! The server and the runner, over real sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use super::toy::{self, Fault, Net, Request, Response, TOKEN};
use crate::probe::Probe;
use crate::probe::grade::Verdict;
use crate::probe::server::{MAX_EXCHANGES, Server};
use crate::probe::site::{Reply, Site};
use crate::probe::transcript::{Exchange, normalise};
use crate::process::Template;

struct Sockets(Instant);

impl Net for Sockets {
    fn send(&mut self, requests: &[Request]) -> Vec<Response> {
        let open = |request: &Request| {
            let mut stream = TcpStream::connect(request.url.authority()).unwrap();
            write!(stream, "{}\r\nConnection: close\r\n\r\n", request.head).unwrap();
            stream
        };
        let streams: Vec<_> = requests.iter().map(open).collect();
        let read = |stream| {
            let text = std::io::read_to_string(stream).unwrap_or_default();
            text.split_once("\r\n\r\n")
                .map(|(head, body)| Response::new(head, body))
                .unwrap_or_default()
        };
        streams.into_iter().map(read).collect()
    }

    fn sleep(&mut self, time: Duration) {
        thread::sleep(time);
    }

    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

const LIVE_FAULTS: [Fault; 2] = [Fault::IgnoresRobots, Fault::RetriesAtOnce];

/// The test program is its own crawler. The harness takes the URL and the fault for filters that
/// match no test.
#[test]
#[ignore = "the crawler that other tests start"]
fn toy_process() {
    let arguments: Vec<_> = std::env::args().collect();
    if let Some(url) = arguments.iter().find(|argument| argument.starts_with("http://127.0.0.1:")) {
        let fault =
            LIVE_FAULTS.into_iter().find(|fault| arguments.contains(&format!("Some({fault:?})")));
        toy::crawl(&mut Sockets(Instant::now()), url, None, fault);
    }
}

fn probe(fault: Option<Fault>, only: &str) -> Vec<Verdict> {
    let program = std::env::current_exe().unwrap();
    let program = shlex::try_quote(program.to_str().unwrap()).unwrap();
    let command =
        format!("{program} --ignored --exact probe::tests::live::toy_process %url% {fault:?}");
    let only: Vec<_> = only.split(' ').map(String::from).collect();
    let (crawler, time_limit) = (&Template::parse(&command).unwrap(), Duration::from_secs(60));
    let folder = tempfile::tempdir().unwrap();
    let probe = Probe {
        crawler,
        agent: TOKEN,
        profile: None,
        directory: None,
        only: &only,
        time_limit,
        jobs: 4,
    };
    let report = probe.run(|_| Ok(folder.path())).unwrap();
    let kept = std::fs::read_to_string(folder.path().join("plain.txt")).unwrap();
    assert!(
        kept.contains("GET /z-open HTTP/1.1 -> 200 OK") && kept.contains("> User-Agent: ToyBot"),
        "{kept}"
    );
    report.scenarios.iter().map(|scenario| scenario.verdict).collect()
}

#[test]
fn a_real_process_is_graded() {
    let only = "disallow large-file cross-origin-obeyed robots-503 robots-cut content-signal";
    assert_eq!(probe(None, only), [Verdict::Pass; 6]);
    assert_eq!(probe(Some(Fault::IgnoresRobots), only), [Verdict::Fail; 6]);
    assert_eq!(probe(Some(Fault::RetriesAtOnce), "retry-after-503"), [Verdict::Fail]);
}

/// Gives `client` a way to connect, and returns what the server recorded.
fn serve(
    site: Site,
    client: impl FnOnce(&Server<'_>, &dyn Fn() -> TcpStream),
) -> (Vec<Exchange>, bool) {
    let server = Server::bind(&site).unwrap();
    let url: url::Url = server.start_url().parse().unwrap();
    server.serve_during(|| client(&server, &|| TcpStream::connect(url.authority()).unwrap()));
    server.record()
}

fn answer_to(mut stream: TcpStream, request: &[u8]) -> String {
    stream.write_all(request).unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn one_connection_serves_several_requests_and_head_has_no_body() {
    let (exchanges, _) = serve(Site::new("site").route("/a", Reply::text("BODY")), |_, connect| {
        let requests =
            b"HEAD /a HTTP/1.1\r\n\r\n\r\nGET http://host/%61 HTTP/1.1\n\nGET /b HTTP/1.0\r\n\r\n";
        let text = answer_to(connect(), requests);
        assert_eq!(
            (text.matches("Content-Length: 4\r\n").count(), text.matches("BODY").count()),
            (2, 1)
        );
        assert!(text.contains("BODYHTTP/1.1 404 Not Found\r\n"), "{text}");
    });
    let seen: Vec<_> =
        exchanges.iter().map(|e| (e.connection, e.method.as_str(), e.target.as_str())).collect();
    assert_eq!(seen, [(1, "HEAD", "/a"), (1, "GET", "/a"), (1, "GET", "/b")]);
}

#[test]
fn a_sloppy_request_still_counts_as_one_for_a_page() {
    let heads: [&[u8]; 6] = [
        b"GET\t/a\tHTTP/1.1",
        b" GET /a HTTP/1.1 ",
        b"GET /a HTTP/1.2",
        b"GET /caf\xe9 HTTP/1.1",
        b"GET /a\x7f HTTP/1.1",
        b"GET /a HTTP/1.1\r\nX-Null: \0",
    ];
    let (exchanges, _) = serve(Site::new("site"), |_, connect| {
        for head in heads {
            let rest = b"\r\nUser-Agent: Bot\x01\r\nConnection: close\r\n\r\n";
            answer_to(connect(), &[head, rest].concat());
        }
    });
    assert_eq!(exchanges.len(), heads.len());
    for exchange in exchanges {
        assert!(exchange.is_page(), "{exchange}");
        assert_eq!(exchange.header("user-agent"), Some("Bot\x01"));
    }
}

#[test]
fn what_is_not_http_is_refused_and_an_idle_client_is_not_waited_for() {
    let mut idle = Vec::new();
    let (exchanges, _) = serve(Site::new("site"), |_, connect| {
        assert!(answer_to(connect(), b"\x16\x03\xff\x1b[2J\n\n").starts_with("HTTP/1.1 400"));
        assert!(answer_to(connect(), &[b'a'; 16 * 1024]).starts_with("HTTP/1.1 400"));
        idle.push(connect());
        idle[0].write_all(b"GET / HT").unwrap();
    });
    assert_eq!(exchanges.len(), 2);
    assert!(
        exchanges
            .iter()
            .all(|exchange| !exchange.is_page() && !exchange.to_string().contains('\x1b'))
    );
}

#[test]
fn the_bounds_enclose_what_the_client_did() {
    let delay = Duration::from_millis(200);
    let mut times = Vec::new();
    let (exchanges, _) =
        serve(Site::new("site").route("/", Reply::text("x").delayed(delay)), |server, connect| {
            for reads in [true, false] {
                let mut stream = connect();
                thread::sleep(delay / 2);
                let before = server.now();
                stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
                let sent = server.now();
                if reads {
                    stream.read_exact(&mut [0]).unwrap();
                }
                stream.shutdown(Shutdown::Both).unwrap();
                times.push((before, sent, server.now()));
            }
        });
    assert_eq!(exchanges.len(), 2);
    for (exchange, (before, sent, ended)) in exchanges.iter().zip(times) {
        assert!(
            exchange.not_before <= sent
                && before <= exchange.arrived
                && exchange.open_until <= ended,
            "{exchange:?}"
        );
    }
    assert!(exchanges[0].delivered && exchanges[0].waited() >= delay);
    assert!(!exchanges[1].delivered);
}

#[test]
fn a_large_body_counts_as_delivered_only_if_it_was_read() {
    let site = Site::new("site").route("/", Reply { padding: 64 << 20, ..Reply::text("") });
    let (exchanges, _) = serve(site, |_, connect| {
        for limit in [u64::MAX, 1 << 20] {
            let mut stream = connect();
            stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
            std::io::copy(&mut stream.take(limit), &mut std::io::sink()).unwrap();
        }
    });
    assert_eq!((exchanges[0].delivered, exchanges[1].delivered), (true, false));
}

#[test]
fn a_flood_is_cut_off() {
    let (exchanges, flooded) = serve(Site::new("site"), |_, connect| {
        let mut reader = BufReader::new(connect());
        for _ in 0..=MAX_EXCHANGES {
            reader.get_mut().write_all(b"HEAD / HTTP/1.1\r\n\r\n").unwrap();
            reader.by_ref().lines().map_while(Result::ok).find(String::is_empty);
        }
    });
    assert_eq!((exchanges.len(), flooded), (MAX_EXCHANGES, true));
}

#[test]
fn only_unreserved_escapes_are_decoded() {
    assert_eq!(normalise("/%7Ea%2Fb%2570%é%4"), "/~a%2Fb%2570%é%4");
}
