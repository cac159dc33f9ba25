//! Reports on logs that a simulated crawler writes. Each starts on 3 March 2026 at noon UTC.

mod brief;
mod claims;
mod corrections;
mod findings;
mod forms;
mod history;
mod senders;

use serde_json::Value;

use super::*;
use crate::output::cell;
use crate::source::Filter;
use crate::verify::simulator::{Reply, Sim, first_rules, profile};

const TDMREP: &str = "https://news.example/.well-known/tdmrep.json";
const RESERVED: &str = r#"[{"location": "/", "tdm-reservation": 1}]"#;

/// Two visits a week apart. news.example reserves mining in between, and shop.example asks for a
/// pause.
fn two_visits() -> Sim {
    let mut sim = Sim::new(profile("search-index", "operator.name = 'Example GmbH'"));
    sim.serve(
        "https://news.example/robots.txt",
        [Reply::text("User-agent: *\r\nDisallow: /private\r\n")],
    )
    .serve("https://news.example/", [Reply::page(["/a", "/private"])])
    .serve("https://news.example/a", [Reply::leaf().header("x-robots-tag", "noindex")])
    .serve(
        "https://shop.example/",
        [Reply::status(429).header("retry-after", "7200"), Reply::leaf()],
    );
    sim.seed("https://news.example/").seed("https://shop.example/").run("2d");
    sim.serve(TDMREP, [Reply::text(RESERVED)]).run("6d");
    sim
}

fn request(lang: Lang, format: Format) -> Request {
    let calendar = Calendar::new(lang, lang.pick("UTC", "Europe/Berlin")).unwrap();
    Request {
        subject: Subject::OwnLog,
        filter: Filter::default(),
        key: None,
        promised: None,
        case: None,
        calendar,
        format,
        all: false,
        brief: false,
    }
}

/// A request for JSON on one host, and on one day unless that is empty.
fn about(host: &str, day: &str) -> Request {
    select(request(Lang::En, Format::Json), host, day)
}

fn select(mut request: Request, host: &str, day: &str) -> Request {
    let (since, until) = (!day.is_empty()).then(|| request.calendar.period(day).unwrap()).unzip();
    request.filter = Filter { host: (!host.is_empty()).then(|| host.into()), since, until };
    request
}

fn written(log: &str, request: &Request) -> String {
    let mut out = Vec::new();
    Report::read(log.as_bytes(), Outside::default(), request)
        .unwrap()
        .write(request.format, &mut out)
        .unwrap();
    String::from_utf8(out).unwrap()
}

fn json(log: &str, request: &Request) -> Value {
    serde_json::from_str(&written(log, request)).unwrap()
}

/// These fields of each listed row, as one line a row.
fn rows(table: &Value, fields: &[&str]) -> Vec<String> {
    let line = |row: &Value| Vec::from_iter(fields.iter().map(|field| cell(&row[field]))).join(" ");
    table["listed"].as_array().unwrap().iter().map(line).collect()
}
