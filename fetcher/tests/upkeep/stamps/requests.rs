//! `knigge stamp` and `knigge crawl --tsa`, with authorities that answer, fail and hang.

use std::net::TcpListener;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use knigge::policy::log::Digest;
use knigge::{Clock, Stamping};

use super::passes;
use super::tsa::{EC, Tsa, serve};
use crate::bot::{HOUR, MINUTE, json_lines, site};
use crate::keeper::{Keeper, Store};
use crate::program::Program;
use crate::support::{PATIENCE, Reply, Server};

/// A state that has crawled through a proxy, which it remembers.
fn crawled() -> (Program, Server) {
    let (program, proxy) = (Program::new(), Server::start(site("", |_| Reply::page())));
    let flags = format!("--profile fast.toml --allow-private --proxy {}", proxy.url(""));
    program.run(&format!("crawl {flags} http://a.example/")).exits(0);
    (program, proxy)
}

#[test]
fn the_command_reaches_an_authority_on_loopback_past_the_proxy() {
    let ((program, proxy), tsa) = (crawled(), Arc::new(Tsa::new(EC)));
    let (tunnels, service) = (proxy.tunnels().len(), tsa.clone());
    let url = serve(move |query| (200, service.reply(query)));
    let said = program.run(&format!("stamp --tsa {url}")).exits(0);
    assert!(said.stdout.contains(" was stamped at ") && said.stderr.is_empty(), "{said:?}");
    let stamped = program.run(&format!("stamp --json --tsa {url}")).exits(0).json().remove(0);
    assert_eq!(proxy.tunnels().len(), tunnels);

    let log = program.run("export log").exits(0).stdout;
    assert_eq!(passes(&log, &tsa), (2, 0));
    let last = json_lines(log.as_bytes()).into_iter().rfind(|it| it["stamp"].is_object()).unwrap();
    for field in ["checkpoint", "digest"] {
        assert_eq!(last["stamp"][field], stamped[field]);
    }
}

#[test]
fn another_authority_is_reached_by_the_remembered_route_and_its_secrets_are_not_shown() {
    let (program, proxy) = crawled();
    proxy.replace_handler(|_| Reply::status(503));
    let line = "stamp --tsa https://me:secret@tsa.example/secret";
    program.run(line).fails_with("--ca-file names others to trust");
    let said = program.run(&format!("{line} --ca-file ca.pem"));
    assert!(!said.stderr.contains("secret"), "{said:?}");
    said.fails_with("no timestamp from https://tsa.example: ");
    let request = proxy.requests().pop().unwrap();
    assert_eq!((&*request.method, &*request.url), ("POST", "https://tsa.example/secret"));
    assert_eq!(request.header("authorization"), Some("Basic bWU6c2VjcmV0"));
    assert!(request.header("user-agent").unwrap().starts_with("ExampleBot"));
}

#[test]
fn a_reply_that_is_no_token_for_the_request_is_an_error_and_nothing_is_kept() {
    type Answer = fn(&Tsa, &[u8]) -> (u16, Vec<u8>);
    fn digest(query: &[u8]) -> Digest {
        Digest::from_bytes(query[24..56].try_into().unwrap())
    }
    let cases: [(Answer, &str); 10] = [
        (|_, _| (500, Vec::new()), "it answers with status 500"),
        (|_, _| (301, Vec::new()), "no redirect is followed"),
        (|_, _| (200, "<html>Welcome".into()), "not one of RFC 3161"),
        (|_, _| (200, vec![0; 1 << 20]), "longer than 64 KiB"),
        (|tsa, _| (200, tsa.reply(b"?")), "refuses: status 2, \"Bad request"),
        (
            |tsa, _| (200, tsa.reply(&tsa.openssl("ts -query -sha384 -data ca.pem"))),
            "it does not take SHA-256",
        ),
        (|tsa, _| (200, tsa.reply(&tsa.query(Digest::of(b"")))), "stamps another digest"),
        (|tsa, query| (200, tsa.reply(&tsa.query(digest(query)))), "lacks the nonce"),
        (
            |tsa, query| (200, tsa.reply(&[b"\x30\x41", &query[2..67]].concat())),
            "lacks the authority's certificate",
        ),
        (
            |tsa, query| (200, tsa.reply_at(query, "2020-06-01T00:00:00Z".parse().unwrap())),
            "the authority's clock reads 2020-06-01T00:00:00Z",
        ),
    ];
    let ((program, _proxy), tsa) = (crawled(), Arc::new(Tsa::new(EC)));
    for (answer, cause) in cases {
        let tsa = tsa.clone();
        let url = serve(move |query| answer(&tsa, query));
        program.run(&format!("stamp --tsa {url}")).fails_with(cause);
    }
    assert!(!program.run("export log").exits(0).stdout.contains(r#"{"stamp""#));
    program.run("stamp --tsa ftp://127.0.0.1/").fails_with("only http and https");
    program.run("crawl --stamp-every 1h").fails_with("--tsa");
    program.run("crawl --tsa http://127.0.0.1/ --stamp-every 0s").fails_with("a second apart");
}

#[test]
fn a_crawl_stamps_when_the_interval_has_passed_and_at_its_end() {
    let (mut keeper, tsa) = (Keeper::new(Store::Folder, ""), Arc::new(Tsa::new(EC)));
    let (clock, service) = (keeper.clock.clone(), tsa.clone());
    let url = serve(move |query| (200, service.reply_at(query, clock.now())));
    keeper.visit(&["a.example"]);
    keeper.crawl.stamping = Some(Stamping::new(url));
    let (mut state, start) = (keeper.open(), keeper.now());
    let gate = state.gate().clone();
    // The crawl's thread stays in here, and so sets the pace of time.
    let await_stamp = || {
        let started = Instant::now();
        while gate.until_stamp(6 * HOUR).unwrap().is_zero() {
            assert!(started.elapsed() < PATIENCE, "no stamp came");
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    let script = |_: &_| {
        await_stamp();
        keeper.pass(5 * HOUR);
        std::thread::sleep(Duration::from_millis(1500));
        assert_eq!(gate.until_stamp(6 * HOUR).unwrap(), HOUR);
        keeper.pass(HOUR);
        await_stamp();
        keeper.pass(MINUTE);
        ControlFlow::Break(())
    };
    state.crawl([], &keeper.crawl, script).unwrap();

    let log = keeper.log();
    assert_eq!(passes(&log, &tsa), (3, 0));
    let last = super::integrity(&log, &tsa).stamps.last.unwrap();
    assert_eq!(format!("{last:.0}"), format!("{:.0}", start + 6 * HOUR + MINUTE));
}

#[test]
fn an_authority_that_hangs_delays_no_request_and_the_end_only_briefly() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (called, calls)) = (silent.local_addr().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        silent.incoming().try_for_each(|stream| called.send(stream)).is_ok()
    });
    // No page is answered until the authority has been called, and that call stays open.
    let (calls, open) = (Mutex::new(calls), Mutex::new(None));
    let web = Server::start(site("", move |request| {
        let call = || calls.lock().unwrap().recv_timeout(PATIENCE).unwrap();
        open.lock().unwrap().get_or_insert_with(call);
        if request.path == "/" { Reply::links(["/1", "/2", "/3"]) } else { Reply::page() }
    }));
    let (program, started) = (Program::new(), Instant::now());
    let line = format!("crawl --profile fast.toml --allow-private --tsa http://{address}/");
    let said = program.run(&format!("{line} {}", web.url("/"))).exits(0);
    assert!(said.stdout.contains("stored 4 pages"), "{said:?}");
    assert!(said.stderr.contains("timed out; `knigge stamp` makes up for it"), "{said:?}");
    assert!(started.elapsed() < Duration::from_secs(25), "the first call has 30 s");
}

#[test]
fn an_authority_that_is_down_gives_a_warning_and_is_tried_again() {
    let (tsa, (called, calls)) = (Arc::new(Tsa::new(EC)), mpsc::channel());
    let (service, is_down) = (tsa.clone(), Mutex::new(true));
    let url = serve(move |query| match std::mem::take(&mut *is_down.lock().unwrap()) {
        true => (503, Vec::new()),
        false => called.send(()).map(|()| (200, service.reply(query))).unwrap(),
    });
    let calls = Mutex::new(calls);
    let web = Server::start(site("", move |_| {
        calls.lock().unwrap().recv_timeout(PATIENCE).map(|()| Reply::page()).unwrap()
    }));
    let (program, flags) = (Program::new(), "--profile fast.toml --allow-private --stamp-every 1s");
    let said = program.run(&format!("crawl {flags} --tsa {url} {}", web.url("/"))).exits(0);
    assert!(said.stdout.contains("stored 1 page"), "{said:?}");
    assert!(said.stderr.contains("status 503; the crawl goes on"), "{said:?}");
    assert_eq!(passes(program.run("export log").exits(0).stdout, &tsa).1, 0);
}
