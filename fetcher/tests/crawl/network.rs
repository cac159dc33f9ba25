//! What goes over the wire, and where to.

use knigge::policy::Code;

use crate::bot::{Bot, DAY, HOME, is_recorded, site};
use crate::program::Program;
use crate::support::{Certificate, Reply, Request, Server};

#[test]
fn every_request_is_a_get_under_one_name_without_cookie_or_login() {
    let bot = Bot::new("search-index", |request| {
        let reply = match request.path.as_str() {
            "/robots.txt" => Reply::text("Sitemap: /map"),
            "/map" => Reply::text("http://a.example/moved"),
            "/moved" => Reply::redirect("/login"),
            "/login" => Reply::status(401).header("WWW-Authenticate", "Basic realm=staff"),
            "/to-login" => Reply::redirect("http://kim:secret@a.example/redirected"),
            _ => Reply::links(["http://kim:secret@a.example/linked", "/to-login"]),
        };
        reply.header("Set-Cookie", "visitor=4711471147114711; Path=/")
    });
    bot.crawl(&[HOME, "http://kim:secret@a.example/seed"]);
    bot.resume_after(8 * DAY);
    let mut paths = bot.page_paths();
    paths.sort();
    paths.dedup();
    assert_eq!(paths, ["/", "/login", "/map", "/moved", "/to-login"]);
    let name = bot.web.requests()[0].header("user-agent").unwrap().to_owned();
    assert!(name.contains("ExampleBot") && name.contains("https://example.org/bot"), "{name}");
    for request in bot.web.requests() {
        let mut names: Vec<&str> = request.headers.iter().map(|header| header.0.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["accept", "accept-encoding", "connection", "host", "user-agent"]);
        assert_eq!((request.method.as_str(), request.header("user-agent")), ("GET", Some(&*name)));
    }
    assert!(bot.web.tunnels().iter().all(|tunnel| tunnel.header("user-agent") == Some(&name)));
    let written = format!("{:?}{:?}", bot.records(), bot.pages());
    assert!(!written.contains("secret") && !written.contains("47114711"));
}

#[test]
fn every_character_that_a_url_may_hold_reaches_the_server() {
    let odd: String =
        (1..=0xff).map(char::from).filter(|character| !"#?\\".contains(*character)).collect();
    let url: knigge::policy::Url = format!("{HOME}a{odd}?\\{odd}?").parse().unwrap();
    let bot = Bot::new("rfc9309", site("", |_| Reply::page()));
    bot.crawl(&[
        url.as_str(),
        "https://bücher.example/",
        "https://b.example./",
        "http://a_b.example/",
    ]);
    assert_eq!(bot.stored_urls().len(), 4, "{:?}", bot.web.urls());
    assert_eq!(
        bot.page_requests().iter().filter(|request| request.path.contains("%C3%BF?")).count(),
        1
    );
}

#[test]
fn a_huge_validator_does_not_keep_the_page_from_being_revisited() {
    let bot = Bot::new(
        "rfc9309",
        site("", |_| Reply::page().header("ETag", &format!("\"{}\"", "v".repeat(40_000)))),
    );
    bot.crawl(&[HOME]);
    bot.resume_after(DAY);
    assert_eq!(bot.page_paths(), ["/", "/"]);
}

#[test]
fn a_bad_certificate_gets_no_request() {
    let causes = [
        (Certificate::Expired, "expired"),
        (Certificate::OtherName, "name"),
        (Certificate::SelfSigned, "--ca-file"),
    ];
    for (certificate, cause) in causes {
        let bot = Bot::new("rfc9309", site("", |_| Reply::page()));
        bot.web.present(certificate);
        bot.crawl(&["https://b.example/", HOME]);
        assert_eq!(bot.web.urls(), ["http://a.example/robots.txt", HOME]);
        let reasons: Vec<_> =
            bot.records().iter().flat_map(|record| record.reasons().to_vec()).collect();
        let failure = reasons.iter().find(|reason| reason.code() == Code::NoAnswer).unwrap();
        assert!(failure.to_string().contains(cause), "{failure}");
    }
}

#[test]
fn a_body_without_a_length_is_complete_only_if_tls_closes_in_order() {
    let unframed =
        || Reply::raw(|out| out.write_all(b"HTTP/1.1 200 OK\r\n\r\nUser-agent: *\nAllow: /\n"));
    let bot = Bot::new("rfc9309", move |request| match request.url.as_str() {
        "https://a.example/robots.txt" | "http://c.example/robots.txt" => unframed(),
        "https://b.example/robots.txt" => unframed().abrupt(),
        _ => Reply::page().abrupt(),
    });
    bot.crawl(&["https://a.example/", "https://b.example/", "http://c.example/"]);
    assert_eq!(bot.stored_urls(), ["http://c.example/", "https://a.example/"]);
    assert!(bot.has_recorded("https://b.example/robots.txt", Code::NoAnswer));
}

#[test]
fn a_body_without_a_length_is_incomplete_after_a_reset() {
    use std::io::{Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        // Closing a socket with unread input resets the connection.
        let mut stream = listener.accept().unwrap().0;
        stream.read_exact(&mut [0]).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nUser-agent: *\nAllow: /\n").unwrap();
    });
    let ran =
        Program::new().run(&format!("check --profile fast.toml --allow-private {url}")).exits(1);
    assert!(ran.stdout.starts_with("DELAY") && ran.stdout.contains("reset"), "{ran:?}");
    server.join().unwrap();
}

fn plain_site() -> Server {
    Server::start(site("", |_| Reply::page()))
}

#[test]
fn https_needs_a_trusted_authority() {
    let (program, server) = (Program::new(), plain_site());
    let url = server.url("/").replace("http", "https");
    let ran = program.run(&format!("check --profile fast.toml --allow-private {url}")).exits(1);
    assert!(ran.stdout.contains("--ca-file") && server.requests().is_empty(), "{ran:?}");
    program
        .run(&format!("crawl --profile fast.toml --allow-private --ca-file ca.pem {url}"))
        .exits(0);
    assert_eq!(program.stored_urls(), [url]);
    program.records();
}

#[test]
fn proxy_variables_are_ignored() {
    let (program, server, proxy) = (Program::new(), plain_site(), plain_site());
    let names =
        ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "all_proxy", "http_proxy", "https_proxy"];
    let mut command =
        program.command(&format!("crawl --profile fast.toml --allow-private {}", server.url("/")));
    command
        .envs(names.map(|name| (name, proxy.url(""))))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    assert!(command.output().unwrap().status.success());
    assert_eq!((server.requests().len(), proxy.tunnels().len()), (2, 0));

    let line = format!(
        "check --profile fast.toml --allow-private --proxy {} {}",
        proxy.url(""),
        server.url("/")
    );
    assert!(program.command(&line).env("NO_PROXY", "*").output().unwrap().status.success());
    assert_eq!((server.requests().len(), proxy.tunnels().len()), (2, 2));
}

#[test]
fn the_password_of_a_proxy_goes_to_the_proxy_alone() {
    let mut bot = Bot::new("rfc9309", site("", |_| Reply::page()));
    bot.crawl.network.proxy = Some(bot.web.url("").replace("//", "//kim:secret@"));
    bot.crawl(&[HOME]);
    let has_login =
        |request: &Request| request.header("proxy-authorization") == Some("Basic a2ltOnNlY3JldA==");
    assert_eq!(bot.web.tunnels().iter().filter(|tunnel| has_login(tunnel)).count(), 2);
    assert!(!bot.web.requests().iter().any(has_login));
}

#[test]
fn loopback_is_refused_in_every_spelling_until_the_named_flag_is_given() {
    for is_behind_proxy in [false, true] {
        let (program, server) = (Program::new(), plain_site());
        let hosts = ["127.0.0.1", "localhost", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]"];
        let urls = hosts.map(|host| format!("http://{host}:{}/", server.port())).join(" ");
        let proxy =
            if is_behind_proxy { format!("--proxy {}", server.url("")) } else { String::new() };
        let checked =
            program.run(&format!("check --profile fast.toml {proxy} {urls}")).exits(1).stdout;
        assert_eq!(
            (checked.matches("DENY").count(), checked.matches("--allow-private").count()),
            (5, 5),
            "{checked}"
        );
        let crawled =
            program.run(&format!("crawl --profile fast.toml {proxy} {urls}")).exits(0).stdout;
        assert!(
            crawled.contains("Sent 0 requests") && crawled.contains("--allow-private"),
            "{crawled}"
        );
        assert!(server.requests().is_empty() && server.tunnels().is_empty());
        assert!(is_recorded(&program.records(), &server.url("/"), Code::PrivateAddress));

        program.run(&format!("crawl {proxy} --allow-private")).exits(0);
        assert!(program.stored_urls().contains(&server.url("/")));
    }
}

#[test]
fn the_guard_checks_each_redirect_of_robots_txt_or_of_a_page() {
    for (moved, requests) in [("/robots.txt", 1), ("/", 2)] {
        let target = plain_site();
        let location = format!("http://localhost:{}{moved}", target.port());
        let mut bot = Bot::new("rfc9309", move |request| match request.path == moved {
            true => Reply::redirect(&location),
            false => Reply::status(404),
        });
        // The first hop stands in for a public site: it is fetched with the guard off, and the rest
        // with the guard on.
        bot.crawl.network.proxy = None;
        let seed = bot.web.url("/");
        bot.crawl_until(&[&seed], || bot.web.requests().len() == requests);
        bot.crawl.network.dangerous_allow_private = false;
        bot.crawl(&[&seed]);
        assert_eq!((bot.web.requests().len(), target.requests().len()), (requests, 0), "{moved}");
        assert!(bot.has_recorded(
            &format!("http://localhost:{}/robots.txt", target.port()),
            Code::PrivateAddress
        ));
    }
}

#[test]
fn a_page_refused_for_its_address_is_fetched_as_soon_as_that_is_allowed() {
    let mut bot = Bot::new("search-index", site("", |_| Reply::page()));
    bot.crawl.network.proxy = None;
    for (path, is_allowed) in [("/a", true), ("/b", false), ("/b", true)] {
        bot.crawl.network.dangerous_allow_private = is_allowed;
        bot.crawl(&[bot.web.url(path)]);
    }
    assert_eq!(bot.page_paths(), ["/a", "/b"]);
}

#[test]
fn each_of_many_hosts_gets_one_full_handshake_and_no_open_connection() {
    let bot = Bot::new("search-index", site("", |_| Reply::page()));
    bot.crawl(&Vec::from_iter((0..40).map(|host| format!("https://host{host}.example/"))));
    let requests = bot.web.requests();
    assert_eq!((requests.len(), bot.web.tunnels().len()), (3 * 40, 3 * 40));
    assert!(requests.iter().all(|request| request.is_resumed != (request.path == "/robots.txt")));
}
