//! `identity addresses` and `identity check`, against a web and a resolver of our own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use clap::Parser;
use knigge::policy::Timestamp;
use knigge_conformance::cli::botpage;
use serde_json::{Value, json};

use super::name_server::NameServer;
use super::{SIGNED, program, through, write_profile};
use crate::program::Program;
use crate::support::{Reply, Server};

const DIRECTORY: &str = "https://bot.example/.well-known/http-message-signatures-directory";
const LIST: &str = "https://example.org/ranges.json";
const PAGE: &str = "https://example.org/bot";
const ADDRESSES: &str = "addresses = '192.0.2.1 (*.crawl.example.org)'";
const ZONE: &str = "1.2.0.192.in-addr.arpa PTR One.Crawl.example.org
    one.crawl.example.org A 192.0.2.1";

/// Header lines and a body, by their URL.
type Files = Arc<Mutex<HashMap<&'static str, (String, String)>>>;

/// An operator who has published everything.
struct Operator {
    program: Program,
    files: Files,
    web: Server,
    dns: NameServer,
}

fn identity(more: &str) -> String {
    format!("{SIGNED}\n{ADDRESSES}\naddresses_url = '{LIST}'\n{more}")
}

fn bot_page(program: &Program, format: &str) -> String {
    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        args: botpage::Args,
    }
    let (profile, mut page) = (program.folder().join("bot.toml"), Vec::new());
    let words = ["botpage", "--format", format, "--profile", profile.to_str().unwrap()];
    botpage::write(&Cli::parse_from(words).args, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

impl Operator {
    fn new(identity: &str, zone: &str) -> Self {
        let (program, files) = (program(identity), Files::default());
        let served = files.clone();
        let web = Server::start(move |request| {
            let Some((lines, body)) = served.lock().unwrap().get(&*request.url).cloned() else {
                return Reply::status(404);
            };
            let (status, lines) =
                if lines.starts_with("Location") { (301, lines) } else { (200, lines) };
            let lines = String::from_iter(lines.lines().map(|line| format!("{line}\r\n")));
            let length = body.len();
            Reply::raw(move |out| {
                write!(out, "HTTP/1.1 {status} \r\n{lines}Content-Length: {length}\r\n\r\n{body}")
            })
        });
        let operator = Self { program, files, web, dns: NameServer::start(zone) };
        operator.publish(PAGE, "", &bot_page(&operator.program, "html"));
        operator
    }

    fn with_everything() -> Self {
        let operator = Self::new(&identity(""), ZONE);
        operator.publish_directory("");
        operator.publish(LIST, "", &operator.program.run("identity addresses").exits(0).stdout);
        operator
    }

    fn publish(&self, url: &'static str, lines: &str, body: &str) {
        self.files.lock().unwrap().insert(url, (lines.into(), body.into()));
    }

    fn publish_directory(&self, options: &str) {
        self.program
            .run(&format!("identity directory --profile bot.toml --out www {options}"))
            .exits(0);
        let read =
            |name| std::fs::read_to_string(self.program.folder().join("www").join(name)).unwrap();
        self.publish(
            DIRECTORY,
            &read("signatures-directory.headers"),
            &read("http-message-signatures-directory"),
        );
    }

    /// Each finding of one check, as its result and its detail.
    fn findings(&self, check: &str, options: &str) -> Vec<String> {
        let (route, resolver) = (through(&self.web), self.dns.0);
        let ran = self.program.run(&format!(
            "identity check --profile bot.toml --json {route} --resolver {resolver} {options}"
        ));
        let result = ran.json().pop().unwrap_or_else(|| panic!("{ran:?}"));
        let findings = result["checks"].as_array().unwrap();
        let has_failed = findings.iter().any(|it| it["result"] == "fail");
        assert_eq!((ran.status, &result["passed"]), (has_failed.into(), &json!(!has_failed)));
        let text = |it: &Value| {
            format!("{}: {}", it["result"].as_str().unwrap(), it["detail"].as_str().unwrap())
        };
        findings.iter().filter(|it| it["check"] == check).map(text).collect()
    }

    #[track_caller]
    fn finds(&self, check: &str, start: &str) {
        let found = self.findings(check, "");
        assert!(matches!(&found[..], [one] if one.starts_with(start)), "{start}: {found:?}");
    }

    /// Spoils a published file for one run.
    #[track_caller]
    fn finds_after(&self, url: &'static str, (old, new): (&str, &str), check: &str, start: &str) {
        let (lines, body) = self.files.lock().unwrap()[url].clone();
        assert!(lines.contains(old) || body.contains(old), "{old}");
        self.publish(url, &lines.replace(old, new), &body.replace(old, new));
        self.finds(check, start);
        self.publish(url, &lines, &body);
    }
}

#[test]
fn the_list_has_the_form_of_jafar() {
    let list = |addresses: &str| {
        program(&format!("addresses = {addresses}")).run("identity addresses --profile bot.toml")
    };
    let read = |addresses| serde_json::from_str::<Value>(&list(addresses).exits(0).stdout).unwrap();
    let ours = read("'2001:DB8::/32; 192.0.2.0 - 192.0.2.255 (crawl.example.org), 198.51.100.7'");
    let expected = json!([{"ipv4Prefix": "192.0.2.0/24"}, {"ipv4Prefix": "198.51.100.7/32"}, {"ipv6Prefix": "2001:db8::/32"}]);
    assert_eq!(ours["prefixes"], expected);
    assert_eq!(
        Vec::from_iter(ours.as_object().unwrap().keys()),
        ["creationTime", "prefixes", "synctoken"]
    );
    let created = ours["creationTime"].as_str().unwrap();
    assert!(created.ends_with('Z') && created.parse::<Timestamp>().is_ok());

    assert_eq!(
        read("['198.51.100.7', '192.0.2.0/24', '2001:db8::/32']")["synctoken"],
        ours["synctoken"]
    );
    assert_ne!(read("'192.0.2.0/24'")["synctoken"], ours["synctoken"]);
    list("'192.0.2.0/24, 198.51.100.256'").fails_with("198.51.100.256 is no IP address");
    list("'crawl.example.org'").fails_with("names no IP address");
}

#[test]
fn what_our_commands_wrote_passes_and_is_fetched_under_no_bots_name() {
    let operator = Operator::with_everything();
    for check in ["directory", "addresses", "page", "reverse_dns"] {
        operator.finds(check, "pass");
    }
    let requests = operator.web.requests();
    assert!(requests.iter().all(|it| it.header("user-agent").unwrap().starts_with("knigge/")));

    operator.publish("https://example.org/de/", "", &bot_page(&operator.program, "markdown"));
    operator.publish(PAGE, "Location: /de/", "");
    operator.finds("page", "pass");
}

#[test]
fn each_fault_of_the_directory_is_named() {
    let operator = Operator::with_everything();
    for (change, finding) in [
        (("directory+json", "json"), "fail: its Content-Type"),
        (("Signature:", "X:"), "fail: it has no valid Signature header"),
        (("\"keys\":", "\"keys\": "), "fail: its Content-Digest"),
        (
            ("\"keys\":[", "\"keys\":[{\"kty\":\"RSA\"},"),
            "fail: it lists a key that the profile does not",
        ),
        (("\"keys\"", "<html>"), "fail: it is no JSON"),
        (("expires=", "expires=1"), "fail: key "),
        (("tag=\"", "tag=\"x"), "fail: key "),
        (("Content-Type", "Location: /x\nContent-Type"), "fail: it answers with status 301"),
    ] {
        operator.finds_after(DIRECTORY, change, "directory", finding);
    }
    operator.publish_directory("--valid 2d");
    operator.finds("directory", "warn: its signature expires");

    write_profile(&operator.program, &identity("signature_keys = '1, 2'"));
    operator.finds("directory", "fail: it lacks key");
    operator.finds("page", "pass");
    operator.publish_directory("");
    operator.finds("directory", "pass");
    operator.publish_directory("--state other");
    operator.finds("directory", "fail: it lacks key");
}

#[test]
fn each_fault_of_the_list_and_the_page_is_named() {
    let operator = Operator::with_everything();
    for (change, finding) in [
        ((".1/32", ".2/32"), "fail: it does not cover 192.0.2.1/32"),
        ((".1/32", ".0/24"), "fail: it lists 192.0.2.0/24"),
        (("ipv4Prefix", "ipv6Prefix"), "fail: it does not cover"),
        (("prefixes", "ranges"), "fail: it is no JSON"),
        (
            ("\"creationTime\": \"20", "\"creationTime\": \"2020-01-01T00:00:00Z\", \"x\": \""),
            "warn",
        ),
        (("synctoken", "x"), "warn"),
    ] {
        operator.finds_after(LIST, change, "addresses", finding);
    }
    for (change, finding) in [
        (("ExampleBot/1.0", "ExampleBot/0.9"), "fail: it lacks ExampleBot/1.0"),
        (("ranges.json", "old.json"), "fail: it lacks https://example.org/ranges.json"),
        (("bot.example/", "old.example/"), "fail: it lacks https://bot.example/"),
        (("crawl.example.org", "example.net"), "fail: it lacks crawl.example.org"),
        (("knigge-profile-", ""), "warn: it has the profile's identity"),
    ] {
        operator.finds_after(PAGE, change, "page", finding);
    }
    operator.publish(PAGE, "Location: /bot", "");
    operator.finds("page", "fail: it redirects more than 5 times");
    operator.publish(PAGE, "", &"x".repeat((4 << 20) + 1));
    operator.finds("page", "fail: it is larger than the limit");

    operator.publish(PAGE, "", &bot_page(&operator.program, "html"));
    write_profile(&operator.program, &identity("[budget]\nrevisit = '2d'"));
    operator.finds("page", "fail: it was written from another profile");
    operator.finds("state", "warn: it still crawls under another profile");
    operator.program.run("reload --profile bot.toml").exits(0);
    assert!(operator.findings("state", "").is_empty());
}

#[test]
fn a_page_without_a_list_must_have_the_ranges_itself() {
    let operator = Operator::new("addresses = '192.0.2.0/31, Crawl.example.org'", ZONE);
    operator.finds("page", "pass");
    operator.finds_after(PAGE, ("192.0.2.0/31", "192.0.2.0 to 192.0.2.1"), "page", "pass");
    operator.finds_after(PAGE, ("/31", "/30"), "page", "fail: it lacks 192.0.2.0/31");
}

#[test]
fn reverse_dns_is_confirmed_forwards() {
    let v6 = format!("1{}.8.b.d.0.1.0.0.2.ip6.arpa", ".0".repeat(23));
    let zone = format!(
        "{ZONE}
        2.2.0.192.in-addr.arpa CNAME 2.0-25.2.0.192.in-addr.arpa
        2.0-25.2.0.192.in-addr.arpa PTR two.crawl.example.org
        two.crawl.example.org A 192.0.2.2
        3.2.0.192.in-addr.arpa PTR one.crawl.example.org
        4.2.0.192.in-addr.arpa PTR four.notcrawl.example.org
        four.notcrawl.example.org A 192.0.2.4
        6.2.0.192.in-addr.arpa FAIL -
        {v6} PTR one.crawl.example.org
        one.crawl.example.org AAAA 2001:db8::1"
    );
    let operator = Operator::new("", &zone);
    operator.finds("reverse_dns", "skip");
    for (addresses, finding) in [
        ("192.0.2.0/30, crawl.example.org", "pass: all 2 are confirmed"),
        ("2001:db8::1, crawl.example.org", "pass: 2001:db8::1 is one.crawl.example.org"),
        ("one.crawl.example.org", "pass: all 2 are confirmed"),
        (
            "192.0.2.0 - 192.0.2.3, crawl.example.org",
            "fail: 2 of 4 are not confirmed: 192.0.2.0 has no",
        ),
        (
            "192.0.2.3, crawl.example.org",
            "fail: 192.0.2.3 is one.crawl.example.org, which does not lead back",
        ),
        (
            "192.0.2.4, crawl.example.org",
            "fail: 192.0.2.4 is four.notcrawl.example.org, which is not under",
        ),
        ("192.0.2.5, crawl.example.org", "fail: 192.0.2.5 has no name"),
        ("192.0.2.6, crawl.example.org", "fail: the name server failed on PTR 6.2.0.192"),
        ("2001:db8::/32, crawl.example.org", "fail: it is past the limit of 1024"),
        ("*.crawl.example.org", "fail: it has no address"),
        ("192.0.2.300, crawl.example.org", "fail: `identity.addresses`: 192.0.2.300"),
        ("192.0.2.4", "pass"),
        ("192.0.2.5", "warn: 192.0.2.5 has no name"),
    ] {
        write_profile(&operator.program, &format!("addresses = '{addresses}'"));
        operator.finds("reverse_dns", finding);
    }
    write_profile(&operator.program, "addresses = '2001:db8::/32, crawl.example.org'");
    for (address, finding) in [
        ("2001:db8::1", "pass: 2001:db8::1 is one.crawl.example.org, which leads back to it"),
        ("2001:db8::1,192.0.2.1", "fail: 192.0.2.1 is not in `identity.addresses`"),
    ] {
        assert_eq!(operator.findings("reverse_dns", &format!("--address {address}")), [finding]);
    }
}

#[test]
fn a_private_address_is_not_fetched_unasked() {
    let (program, web) = (Program::new(), Server::start(|_| Reply::page()));
    program.write("bot.toml", format!("identity = {{ token = 'A', url = '{}' }}", web.url("/")));
    let ran = program.run("identity check --profile bot.toml").exits(1);
    assert!(ran.stdout.contains("--allow-private") && web.requests().is_empty(), "{ran:?}");
}
