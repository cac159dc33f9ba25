//! `knigge init`, `crawl`, `status` and `export`, as scripts and people meet them.

use knigge::policy::Profile;

use crate::bot::{profile, site};
use crate::program::Program;
use crate::support::{Reply, Request, Server};

const IDENTITY: &str = "--agent ExampleBot --contact https://example.org/bot";

#[test]
fn init_writes_each_preset_as_a_usable_profile() {
    let (program, server) =
        (Program::new(), Server::start(site("User-agent: *\nDisallow: /", |_| Reply::page())));
    for preset in Profile::presets() {
        let text = program.run(&format!("init --preset {preset} {IDENTITY}")).exits(0).stdout;
        assert_eq!(Profile::parse(text.as_bytes()).unwrap(), profile(preset, ""), "{preset}");
    }
    program.write("bot.toml", program.run("init").exits(0).stdout);
    let crawl = format!("crawl --profile bot.toml --allow-private {}", server.url("/"));
    program.run(&crawl).fails_with("--agent");
    program.run(&format!("{crawl} {IDENTITY}")).exits(0);
    assert_eq!(server.paths(), ["/robots.txt"]);
}

#[test]
fn bad_usage_exits_with_2_and_leaves_no_state() {
    let program = Program::new();
    let server = Server::start(|_| Reply::page());
    program.write("empty.txt", "# nothing yet\n");
    program.write("typo.toml", "extends = 'rfc9309'\npace.gapp = '1s'");
    for (line, cause) in [
        ("", "Usage"),
        ("init --preset polite", "search-index"),
        ("status", "no state"),
        ("export pages", "no state"),
        ("crawl HOST", "--agent"),
        ("crawl --agent ExampleBot HOST", "--contact"),
        ("crawl --profile typo.toml HOST", "line 2"),
        ("crawl --profile fast.toml --seeds missing.txt", "missing.txt"),
        ("crawl --profile fast.toml --seeds empty.txt", "no URL"),
        ("crawl --profile fast.toml --max-wait soon HOST", "--max-wait"),
        ("crawl --profile fast.toml ftp://HOST", "http"),
    ] {
        program
            .run(&line.replace("HOST", &format!("127.0.0.1:{}", server.port())))
            .fails_with(cause);
        assert!(!program.folder().join("knigge-state").exists(), "{line}");
    }
}

/// Hides what depends on when and how fast the test runs.
fn timeless(text: &str) -> String {
    let lines = text.lines().map(|line| {
        let words = line.split(' ').map(|word| match word.trim_end_matches('.') {
            time if time.ends_with('Z') && time.contains(':') => word.replace(time, "[time]"),
            number if number.contains('.') && number.parse::<f64>().is_ok() => "[number]".into(),
            _ => word.into(),
        });
        words.collect::<Vec<_>>().join(" ") + "\n"
    });
    lines.collect()
}

#[test]
fn a_crawl_says_what_was_fetched_and_refused_and_what_waits() {
    let pages = |request: &Request| match request.url.as_str() {
        "http://a.example/" => Reply::links(["/1", "/gone", "/staff/", "/a.pdf"]),
        "http://a.example/gone" => Reply::status(404),
        "http://busy.example/" => Reply::status(429).header("Retry-After", "3600"),
        _ => Reply::page(),
    };
    let (program, server) =
        (Program::new(), Server::start(site("User-agent: *\nDisallow: /staff/", pages)));
    let line =
        format!("crawl --profile fast.toml --allow-private --proxy {} --seeds -", server.url(""));
    let ran = program
        .run_with(&line, "# ours\nhttp://a.example/\nnot a url\n\nhttp://busy.example/\n")
        .exits(0);
    insta::assert_snapshot!("crawl", timeless(&(ran.stderr + &ran.stdout)));
    insta::assert_snapshot!(
        "status",
        timeless(&program.run("status BUSY.example").exits(0).stdout)
    );
    let status = program.run("status --json").exits(0).json().remove(0);
    assert_eq!(
        (&status["pages"], &status["waiting"][0]["reason"]),
        (&2.into(), &"retry_after".into())
    );
    assert!(program.run("status c.example").exits(0).stdout.contains("no URL of c.example"));
    program.records();

    for what in ["pages", "log"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = program.command(&format!("export {what}")).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}
