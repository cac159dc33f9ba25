//! What lets a site verify the bot: signatures, addresses, and the files that say whose they are.

#[cfg(target_os = "linux")]
mod bind;
mod check;
mod name_server;
#[cfg(target_os = "linux")]
mod nginx;
#[cfg(target_os = "linux")]
mod outside;
mod signatures;

use serde_json::Value;

use crate::program::Program;
use crate::support::{Reply, Request, Server};

const SIGNED: &str = "signature_agent = 'https://bot.example'";

/// Writes `bot.toml`, with these further lines under `[identity]`.
fn write_profile(program: &Program, identity: &str) {
    program.write(
        "bot.toml",
        format!(
            "pace = {{ gap = '1ms', slow_factor = 0 }}\n[identity]\ntoken = 'ExampleBot'\n\
             url = 'https://example.org/bot'\n{identity}\n"
        ),
    );
}

fn program(identity: &str) -> Program {
    let program = Program::new();
    write_profile(&program, identity);
    program
}

/// The options that lead every request to `web`.
fn through(web: &Server) -> String {
    format!("--allow-private --ca-file ca.pem --proxy {}", web.url(""))
}

fn directory(program: &Program) -> Value {
    program.run("identity directory").exits(0).json().remove(0)
}

/// Crawls two control files, a sitemap and pages, with redirects to other hosts and a port.
fn crawl_with_redirects(program: &Program) -> Vec<Request> {
    let web = Server::start(|request| match request.url.as_str() {
        "https://a.example/robots.txt" => Reply::redirect("https://rules.example/a.txt"),
        "https://rules.example/a.txt" => Reply::text("Sitemap: https://a.example/map.txt"),
        "https://a.example/map.txt" => Reply::text("https://a.example/moved"),
        "https://a.example/moved" => Reply::redirect("http://A.example:8080/target"),
        "https://a.example/" | "http://a.example:8080/target" => Reply::page(),
        _ => Reply::status(404),
    });
    program.run(&format!("crawl --profile bot.toml {} https://a.example/", through(&web))).exits(0);
    for url in [
        "https://rules.example/a.txt",
        "https://a.example/.well-known/tdmrep.json",
        "https://a.example/map.txt",
        "http://a.example:8080/target",
    ] {
        assert!(web.urls().iter().any(|requested| requested == url), "{url}: {:?}", web.urls());
    }
    web.requests()
}

/// The request as a thief would reuse it, or as it would be after damage.
fn altered(request: &Request) -> Vec<Request> {
    let with = |name: &str, change: &dyn Fn(&str) -> String| {
        let mut request = request.clone();
        let value = &mut request.headers.iter_mut().find(|header| header.0 == name).unwrap().1;
        assert_ne!(std::mem::replace(value, change(value)), *value);
        request
    };
    let elsewhere = Request {
        url: request.url.replace(&request.host, "other.example"),
        host: "other.example".into(),
        ..request.clone()
    };
    let other_start =
        |value: &str| if value.starts_with("sig1=:A") { "sig1=:B" } else { "sig1=:A" };
    vec![
        elsewhere,
        with("signature-agent", &|value| value.replace("bot.example", "thief.example")),
        with("signature-input", &|value| value.replace("expires=", "expires=1")),
        with("signature", &|value| format!("{}{}", other_start(value), &value[7..])),
    ]
}
