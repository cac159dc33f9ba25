//! `knigge why`, `pause`, `resume`, `recrawl` and `--help`, as people and scripts meet them.

use std::time::Duration;

use serde_json::{Value, json};

use crate::bot::site;
use crate::program::Program;
use crate::support::{Reply, Request, Server};

fn web(request: &Request) -> Reply {
    match request.url.as_str() {
        "http://a.example/" => Reply::links(["/hidden", "/staff/"]),
        "http://a.example/hidden" => Reply::html("<meta name=robots content=noindex>"),
        "http://busy.example/" => Reply::status(429).header("Retry-After", "3600"),
        _ => Reply::page(),
    }
}

fn crawled() -> (Program, Server) {
    let server = Server::start(site("User-agent: *\nDisallow: /staff/ # \x1b[2J", web));
    let (program, proxy) = (Program::new(), server.url(""));
    let seeds = "http://a.example/ http://www.a.example/ http://busy.example/";
    program
        .run(&format!("crawl --profile fast.toml --allow-private --proxy {proxy} {seeds}"))
        .exits(0);
    (program, server)
}

fn json_of(program: &Program, line: &str) -> Value {
    let value = program.run(&format!("{line} --json")).exits(0).json().remove(0);
    assert_eq!(value["format"], 1, "{line}");
    value
}

/// Each command with what it prints, without its times.
fn transcript(program: &Program, lines: &[&str]) -> String {
    let run = |line: &&str| {
        let ran = program.run(line).exits(0);
        format!("$ knigge {line}\n{}{}\n", ran.stderr, ran.stdout)
    };
    let text: String = lines.iter().map(run).collect();
    let timeless = |word: &str| match word.split_once('Z') {
        Some((time, rest)) if time.starts_with("20") && time.contains('T') => {
            format!("[time]{rest}")
        }
        _ => word.into(),
    };
    text.split_inclusive([' ', '\n']).map(timeless).collect()
}

#[test]
fn why_and_the_corrections_speak_plainly_and_need_no_key() {
    let (program, _server) = crawled();
    let key = program.folder().join("knigge-state/master.key");
    std::fs::rename(&key, program.folder().join("key")).unwrap();
    let lines = [
        "why a.example",
        "why a.example/hidden",
        "why http://a.example/staff/",
        "why http://a.example/staff",
        "why http://a.example/robots.txt",
        "pause https://a.example/page",
        "pause busy.example --for 10min",
        "why http://a.example/",
        "status busy.example",
        "resume busy.example",
        "resume busy.example",
        "recrawl busy.example/",
        "recrawl a.example",
        "resume a.example",
        "recrawl http://a.example/new",
    ];
    insta::assert_snapshot!(transcript(&program, &lines));
    std::fs::rename(program.folder().join("key"), key).unwrap();
    program.records();

    for (url, stored, code, line, action) in [
        ("http://www.a.example/", true, "fetched", None, "request"),
        ("http://a.example/staff/", false, "robots_disallow", Some(2), "reconsider"),
        ("http://c.example/", false, "robots_needed", None, "none"),
    ] {
        let why = json_of(&program, &format!("why {url}"));
        let rule = &why["reasons"][0];
        assert_eq!(
            json!([why["stored"], rule["code"], rule["line"], why["next"]["action"]]),
            json!([stored, code, line, action])
        );
    }
    assert_eq!(json_of(&program, "why a.example/hidden")["reasons"][0]["code"], "noindex");
    assert_eq!(json_of(&program, "resume busy.example")["waits"][0]["code"], "retry_after");
    for (line, cause) in [
        ("why ftp://a.example/", "http"),
        ("why a.example --state nowhere", "no state"),
        ("pause a.example --for 0s", "longer than"),
        ("pause a.example --for soon", "--for"),
        ("resume kim@a.example", "email"),
        ("recrawl c.example", "no URL of c.example"),
    ] {
        program.run(line).fails_with(cause);
    }
}

#[test]
fn no_cause_is_told_by_why_for_a_page_that_waits_on_robots_txt() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (program, url) = (Program::new(), format!("http://{closed}/page"));
    program.run(&format!("crawl --profile fast.toml --allow-private --max-wait 0 {url}")).exits(0);
    let text = program.run(&format!("why {url}")).exits(0).stdout.to_lowercase();
    assert!(text.contains("connection refused"), "{text}");
    let why = json_of(&program, &format!("why {url}"));
    assert_eq!(why["reasons"][0]["code"], "robots_unreachable");
    assert_eq!(why["last_answer"]["url"], format!("http://{closed}/robots.txt"));
    assert!(why["next"]["at"].is_string(), "{why}");
}

#[test]
fn a_running_crawl_heeds_each_correction() {
    let endless = |request: &Request| Reply::links([format!("{}x", request.path)]);
    let (program, server) = (Program::new(), Server::start(site("", endless)));
    program.write(
        "deep.toml",
        crate::bot::profile_text("rfc9309", "pace.gap = '100ms'\ndiscovery.max_depth = 1000"),
    );
    let home = server.url("/");
    let line = format!("crawl --profile deep.toml --allow-private --follow {home}");
    let mut crawl = program.command(&line).spawn().unwrap();
    let steps = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        server.await_requests(3);
        program.run("pause 127.0.0.1").exits(0);
        // One may have had its permission already.
        let most = server.requests().len() + 1;
        assert_eq!(json_of(&program, &format!("recrawl {home}"))["next"]["action"], "await_resume");
        std::thread::sleep(Duration::from_secs(1));
        assert!(server.requests().len() <= most);
        program.run("resume 127.0.0.1").exits(0);
        server.wait_until(|all| all.iter().filter(|it| it.path == "/").count() == 2);
    }));
    crawl.kill().and_then(|()| crawl.wait()).unwrap();
    steps.unwrap();
    program.records();
}

#[test]
fn the_help_groups_the_commands_and_each_takes_state_and_json() {
    let (program, _server) = crawled();
    let help = program.run("--help").exits(0).stdout;
    let (commands, _) = help.split_once("Options:").unwrap();
    assert!(commands.contains("Correct a crawl:\n  pause "), "{help}");
    let names = commands.lines().filter_map(|it| it.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| *name != "help"));
    assert!(names.len() >= 15, "{help}");
    let nested = ["identity directory", "identity addresses", "identity check"];
    for name in names.into_iter().filter(|name| *name != "identity").chain(nested) {
        let flags = program.run(&format!("{name} --help")).exits(0).stdout;
        let prints_a_file = ["init", "completions"].contains(&name);
        assert!(
            flags.contains("--state <S>") && (prints_a_file || flags.contains("--json")),
            "{name}"
        );
    }

    assert_eq!(json_of(&program, "hold a.example")["held"], true);
    assert_eq!(json_of(&program, "purge")["pages"], 0);
    assert_eq!(json_of(&program, "export key")["key"], program.run("export key").stdout.trim());
    program.run("export warc --json").fails_with("not JSON");
    assert!(program.run("init --state knigge-state").exits(0).stdout.contains("\"10ms\""));
    program.write("robots.txt", "User-agent: ExampleBot\nDisallow: /");
    program.run("check --state knigge-state --robots robots.txt a.example").exits(1);
}
