//! `knigge gate`, spoken to as another language would.

use serde_json::{Value, json};

use crate::bot::profile_text;
use crate::program::Program;

const HOME: &str = "https://a.example/";
const ROBOTS: &str = "https://a.example/robots.txt";

fn program() -> Program {
    let program = Program::new();
    program.write("bot.toml", profile_text("rfc9309", "pace.gap = '0s'"));
    program
}

fn talk(program: &Program, input: impl AsRef<[u8]>) -> Vec<Value> {
    let replies = program.run_with("gate --profile bot.toml", input).exits(0).json();
    assert!(replies.iter().all(|reply| reply["format"] == 1), "{replies:?}");
    replies
}

fn lines(requests: &[Value]) -> String {
    requests.iter().map(|request| format!("{request}\n")).collect()
}

fn ask(url: &str) -> Value {
    json!({"op": "ask", "url": url})
}

fn robots(text: &str) -> Value {
    json!({"op": "finish", "permit": 1, "url": ROBOTS, "status": 200, "headers": [], "text": text})
}

#[test]
fn a_visit_is_decided_stored_and_logged() {
    let (program, html) = (program(), json!([["Content-Type", "text/html; charset=latin1"]]));
    let replies = talk(
        &program,
        lines(&[
            json!({"op": "ask", "url": HOME, "format": 1, "id": ["any", 7]}),
            ask(HOME),
            robots("User-agent: *\nDisallow: /private"),
            ask("https://a.example/private"),
            ask(HOME),
            json!({"op": "body_limit", "permit": 2, "status": 301, "headers": []}),
            json!({"op": "finish", "permit": 2, "url": HOME, "status": 200, "headers": html,
                "text": "<title>Köln</title><a href=/b>b</a>"}),
            json!({"op": "pending"}),
            ask("https://a.example/b"),
            // `<title>Köln` in Latin-1.
            json!({"op": "finish", "permit": 3, "url": "https://a.example/b", "status": 200,
                "headers": html, "base64": "PHRpdGxlPkv2bG4="}),
            ask("https://b.example/"),
            json!({"op": "fail", "permit": 4, "cause": "refused", "kind": "private_address"}),
            json!({"op": "is_private", "address": "::ffff:10.0.0.1"}),
            json!({"op": "recheck"}),
        ]),
    );
    let expected = [
        (0, "/id", json!(["any", 7])),
        (0, "/url", json!(ROBOTS)),
        (0, "/headers/0/0", json!("User-Agent")),
        (1, "/verdict", json!("wait")),
        (1, "/holds_origin", json!(true)),
        (2, "/done", json!(false)),
        (3, "/verdict", json!("no")),
        (3, "/reasons/0/line", json!(2)),
        (4, "/verdict", json!("go")),
        (5, "/body_limit", json!(0)),
        (6, "/done", json!(true)),
        (6, "/page/title", json!("Köln")),
        (6, "/found", json!(["https://a.example/b"])),
        (7, "/urls", json!(["https://a.example/b"])),
        (9, "/page/title", json!("Köln")),
        (11, "/reasons/0/code", json!("private_address")),
        (12, "/private", json!(true)),
        (13, "/verdict", json!("none")),
    ];
    for (line, pointer, value) in expected {
        assert_eq!(replies[line].pointer(pointer), Some(&value), "{}", replies[line]);
    }
    assert_eq!(program.stored_urls().len(), 2);
    assert!(!program.records().is_empty());
}

#[test]
fn a_bad_line_gets_an_error_and_changes_nothing() {
    let finish = |more: &str| {
        format!(r#"{{"op":"finish","permit":1,"url":"{ROBOTS}","status":200,{more}}}"#).into_bytes()
    };
    let bad: [(Vec<u8>, &str); 14] = [
        (b"hello".into(), "no JSON object"),
        (b"[1]".into(), "no JSON object"),
        (b"{\"op\":\"\xff\"}".into(), "no JSON object"),
        ("[".repeat(100_000).into(), "no JSON object"),
        (b"{}".into(), "`op`"),
        (format!(r#"{{"op":"{}"}}"#, "x".repeat(100_000)).into(), "unknown variant"),
        (br#"{"op":"ask","url":"a.example"}"#.into(), "relative URL"),
        (br#"{"op":"pending","format":2}"#.into(), "format 1"),
        (br#"{"op":"fail","permit":7,"cause":"x"}"#.into(), "permit 7"),
        (br#"{"op":"fail","permit":1,"cause":"x","kind":"mine"}"#.into(), "`kind`"),
        (finish(r#""headers":[]"#), "`base64` or as `text`"),
        (finish(r#""headers":[],"body":"""#), "unknown field `body`"),
        (finish(r#""headers":{"a":"b"},"text":"""#), "sequence"),
        (finish(r#""headers":[],"base64":"?""#), "`base64`"),
    ];
    let mut input = vec![ask(HOME).to_string().into_bytes()];
    input.extend(bad.iter().map(|(line, _)| line.clone()));
    input.push(robots("").to_string().into());
    let replies = talk(&program(), input.join(&b'\n'));

    for (index, (_, cause)) in bad.iter().enumerate() {
        let error = &replies[index + 1]["error"];
        let message = error["message"].as_str().unwrap();
        assert!(message.contains(cause) && message.len() < 400, "{cause}: {error}");
        assert_eq!((&error["kind"], &error["line"]), (&json!("invalid"), &json!(index + 2)));
    }
    assert_eq!(replies[bad.len() + 1]["done"], false);
}

#[test]
fn a_line_over_the_limit_is_passed_over_whole() {
    let long = format!("{}{}\n", " ".repeat(96 << 20), ask(HOME));
    let replies = talk(&program(), long + r#"{"op":"pending"}"#);
    assert!(replies[0]["error"]["message"].as_str().unwrap().contains("96 MiB"));
    assert_eq!((replies.len(), &replies[1]["urls"]), (2, &json!([])));
}

#[test]
fn windows_text_reads_alike_and_an_open_permit_ends_as_a_failure() {
    let program = program();
    let replies = talk(&program, format!("\u{feff}{}\r\n\r\n", ask(HOME)));
    assert_eq!((replies.len(), &replies[0]["verdict"]), (1, &json!("go")));
    let later = talk(&program, ask(HOME).to_string());
    assert_eq!(later[0]["verdict"], "wait");
    assert!(!later[0].to_string().contains("in_flight"), "{}", later[0]);
    program.run_with("gate --state none", "").fails_with("no state");
}
