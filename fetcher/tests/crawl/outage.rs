//! The program behind a proxy that fails, on the route that its state remembers, and what it says
//! of a host that gives no answer.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use knigge::policy::Code;
use knigge::policy::log::{Event, Excuse, Record};

use crate::bot::{is_page, profile_text, site};
use crate::program::{Program, Ran};
use crate::support::{Reply, Server};

const CRAWL: &str = "crawl --profile fast.toml --allow-private";

/// A port that passes connections on to a [`Server`], and dies with them when it is dropped.
struct Relay {
    address: SocketAddr,
    is_stopped: Arc<AtomicBool>,
    clients: Arc<Mutex<Vec<TcpStream>>>,
    listener: Option<JoinHandle<()>>,
}

impl Relay {
    fn to(server: &Server, port: u16) -> Self {
        let target = server.port();
        Self::start(port, move |mut client| {
            let mut server = TcpStream::connect(("127.0.0.1", target))?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            std::thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut server, &mut client)?;
            client.shutdown(Shutdown::Both)
        })
    }

    /// Answers every `CONNECT` with this status.
    fn answering(status: u16) -> Self {
        Self::start(0, move |mut client| {
            let (mut head, mut byte) = (Vec::new(), [0]);
            while !head.ends_with(b"\r\n\r\n") {
                client.read_exact(&mut byte)?;
                head.extend(byte);
            }
            write!(client, "HTTP/1.1 {status} \r\n\r\n")
        })
    }

    fn start(
        port: u16,
        serve: impl Fn(TcpStream) -> io::Result<()> + Copy + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let (is_stopped, clients) = Default::default();
        let address = listener.local_addr().unwrap();
        let mut relay = Self { address, is_stopped, clients, listener: None };
        let (is_stopped, clients) = (relay.is_stopped.clone(), relay.clients.clone());
        relay.listener = Some(std::thread::spawn(move || {
            let incoming = listener.incoming().take_while(|_| !is_stopped.load(Ordering::SeqCst));
            for client in incoming.flatten() {
                clients.lock().unwrap().push(client.try_clone().unwrap());
                std::thread::spawn(move || serve(client));
            }
        }));
        relay
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
        self.listener.take().map(JoinHandle::join);
        for client in self.clients.lock().unwrap().iter() {
            let _ = client.shutdown(Shutdown::Both);
        }
    }
}

fn plain_site() -> Server {
    Server::start(site("", |_| Reply::page()))
}

/// An address that refuses connections. It is a client's, so that no other test can listen on it.
fn closed_port() -> SocketAddr {
    static TAKEN: LazyLock<(TcpStream, TcpListener)> = LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener)
    });
    TAKEN.0.local_addr().unwrap()
}

fn excuses(records: &[Record]) -> Vec<Excuse> {
    let excuse = |record: &Record| match record.event() {
        Event::Response { observed, .. } => observed.excuse(),
        _ => None,
    };
    records.iter().filter_map(excuse).collect()
}

fn charges(records: &[Record]) -> usize {
    let reasons = records.iter().flat_map(Record::reasons);
    reasons.filter(|it| matches!(it.code(), Code::NoAnswer | Code::RobotsUnreachable)).count()
}

#[test]
fn own_outage_under_a_request_costs_no_site_its_single_visit() {
    // The first request for each page stays under way until the proxy has died.
    let has_died = Arc::new(AtomicBool::new(false));
    let (program, hold) = (Program::new(), has_died.clone());
    let server = Server::start(site("", move |_| {
        while !hold.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(5));
        }
        Reply::page()
    }));
    program.write("fast.toml", profile_text("single-visit", "fetch.timeout = '1min'"));
    program
        .write("seeds.txt", String::from_iter((0..20).map(|n| format!("http://s{n}.example\n"))));
    let relay = Relay::to(&server, 0);
    let proxy = relay.address;
    let line = format!("{CRAWL} --proxy http://{proxy} --seeds seeds.txt --workers 4");
    let child = program.command(&line).spawn().unwrap();
    server.wait_until(|requests| requests.iter().filter(|it| is_page(it)).count() == 4);
    drop(relay);
    has_died.store(true, Ordering::SeqCst);
    std::thread::sleep(Duration::from_secs(3));
    let _relay = Relay::to(&server, proxy.port());

    let ran = Ran::from(child.wait_with_output().unwrap()).exits(0);
    assert!(ran.stderr.contains("proxy is down") && ran.stderr.contains("is back"), "{ran:?}");
    assert!(ran.stdout.contains("stored 20 pages") && ran.stdout.contains("own_outage"), "{ran:?}");
    let records = program.records();
    let cut_off = excuses(&records).into_iter().filter(|it| *it == Excuse::InFlight).count();
    assert_eq!((cut_off, charges(&records)), (4, 0));
}

#[test]
fn a_crawl_that_ends_during_own_outage_says_so_and_the_next_one_loses_nothing() {
    let login = Relay::answering(407);
    for (proxy, cause) in [(closed_port(), "connection refused"), (login.address, "407")] {
        let (program, server) = (Program::new(), plain_site());
        let line = format!("{CRAWL} --proxy http://{proxy} --max-wait 2s http://a.example/");
        let ran = program.run(&format!("{line} --metrics m.prom")).exits(1);
        assert!(ran.stderr.contains(cause) && ran.stdout.contains(cause), "{ran:?}");
        assert!(ran.stdout.starts_with("Sent 0 requests"), "{ran:?}");
        let metrics = std::fs::read_to_string(program.folder().join("m.prom")).unwrap();
        assert!(metrics.contains("knigge_network_up{worker=\"m\"} 0"), "{metrics}");
        assert_eq!(charges(&program.records()), 0);

        let ran = program.run(&format!("{CRAWL} --json --proxy {}", server.url(""))).exits(0);
        let crawl = &ran.json()[0]["crawl"];
        assert!(crawl["stored"] == 1 && crawl["outage"].is_null(), "{crawl}");
    }
}

#[test]
fn a_dead_or_barred_host_behind_a_working_proxy_is_no_outage() {
    for status in [502, 503, 504, 403] {
        let (program, proxy) = (Program::new(), Relay::answering(status));
        let seeds = "http://a.example/ http://b.example/ http://c.example/";
        let line = format!("{CRAWL} --proxy http://{} --max-wait 5s {seeds}", proxy.address);
        let ran = program.run(&line).exits(0);
        assert_eq!(ran.stdout.matches("(robots_unreachable)").count(), 3, "{ran:?}");
        assert_eq!(excuses(&program.records()), []);
    }
}

#[test]
fn check_does_not_wait_for_a_proxy_that_is_down() {
    let line =
        format!("check --profile fast.toml --allow-private --proxy http://{}", closed_port());
    let ran = Program::new().run(&format!("{line} http://a.example/")).exits(1);
    assert!(ran.stdout.starts_with("DELAY") && ran.stdout.contains("the proxy"), "{ran:?}");
}

#[test]
fn proxy_forgotten_a_state_keeps_its_route_until_it_is_given_another() {
    let (program, server) = (Program::new(), plain_site());
    let proxies = [plain_site(), plain_site()];
    let [first, second] = [0, 1].map(|index| format!("--proxy {}", proxies[index].url("")));
    let steps = [
        (&*first, "", [1, 0, 0]),
        ("", "remembers", [2, 0, 0]),
        (&second, "changes", [2, 1, 0]),
        ("", "remembers", [2, 2, 0]),
        ("--direct", "to direct", [2, 2, 1]),
        ("", "going direct", [2, 2, 2]),
    ];
    for (step, (flag, words, pages)) in steps.into_iter().enumerate() {
        let ran = program.run(&format!("{CRAWL} {flag} {}{step}", server.url("/"))).exits(0);
        assert!(ran.stderr.contains(words), "{ran:?}");
        let seen = [&proxies[0], &proxies[1], &server]
            .map(|it| it.requests().iter().filter(|it| is_page(it)).count());
        assert_eq!(seen, pages, "step {step}");
    }
    program.run(&format!("{CRAWL} {first} --direct")).fails_with("--direct");
}

#[test]
fn proxy_forgotten_a_login_is_not_kept_and_is_asked_for() {
    for login in ["kim:open-sesame", "open-sesame:", "open-sesame"] {
        let (program, server, proxy) = (Program::new(), plain_site(), plain_site());
        let address = format!("127.0.0.1:{}", proxy.port());
        program.run(&format!("{CRAWL} --proxy {login}@{address} {}", server.url("/"))).exits(0);
        program
            .run(&format!("{CRAWL} {}", server.url("/more")))
            .fails_with(&format!("--proxy http://USER:PASSWORD@{address}"));
        let check = format!("check --state knigge-state --allow-private {}", server.url("/"));
        program.run(&check).fails_with("give --proxy");
        program.write("signs.toml", "identity.signature_agent = 'https://example.org'");
        let signed =
            check.replace("--state knigge-state", "--profile signs.toml --agent ExampleBot");
        program.run(&signed).fails_with("give --proxy");
        assert!(server.requests().is_empty());
        for file in program.folder().join("knigge-state").read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert_eq!(memchr::memmem::find(&bytes, b"sesame"), None);
        }
    }
}

#[test]
fn no_cause_a_refused_connection_is_named_wherever_the_host_is() {
    let program = Program::new();
    let ran = program.run(&format!("{CRAWL} -v --max-wait 5s https://{}/", closed_port())).exits(0);
    let status = program.run("status").exits(0).stdout;
    for text in [&ran.stderr, &ran.stdout, &status] {
        assert!(text.contains("robots_unreachable"), "{text}");
        assert!(text.contains("connection refused"), "{text}");
    }
    let status = program.run("status --json").exits(0).json().remove(0);
    assert_eq!(status["waiting"][0]["cause"], "connection refused");
}
