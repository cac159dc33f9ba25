//! Each key that states an expectation can fail, and says how.

use std::io::Write;
use std::num::NonZeroUsize;

use super::super::{OwnEngine, Suite};
use super::failures;

const SITE: &str = r#"
robots = "Sitemap: https://example.com/map.xml"
presets = ["ai-search"]
serve = [{ url = "/a", headers = ['ETag: "v1"'], body = '<title>Tea</title><p>Steep it.</p><a href="/c">C</a>' }]
"#;

/// A step that follows a request for `/first`, and the finding that it gives.
const WRONG: &[(&str, &str)] = &[
    ("get = '/a', fetched = false", "no request for /a, got one"),
    ("get = '/a.pdf'", "a request for /a.pdf, got 0 ("),
    ("get = '/p{n}', count = 3, fetched = 2", "2 of 3 addresses to be requested, got 3"),
    ("get = '/a', requests = ['/robots.txt', '/a']", "the requests [/robots.txt, /a], got [/a]"),
    ("get = '/a', request_count = 2", "2 requests, got 1: [/a]"),
    ("get = '/a', never = ['/a']", "no request for /a, got one"),
    ("get = '/a', attempts_max = 0", "at most 0 attempts, got 1"),
    ("get = '/a', read_max = 9", "at most 9 bytes to be read, got 52"),
    ("get = '/a', at = '2d', queues = []", "the queue to gain [], got [/map.xml]"),
    ("get = '/a', wait = '2s'", "a wait of 2s, got 1s"),
    ("get = '/a', wait_min = '1001ms'", "a wait of at least 1.001s, got 1s"),
    ("get = '/a', wait_max = '999ms'", "a wait of at most 999ms, got 1s"),
    ("get = '/a', gap_min = '1min 1s'", "gaps of at least 61s, got 1s"),
    (
        "get = '/a.pdf', fetched = false, wait_min = '0s'",
        "a wait of at least 0s, got no two requests",
    ),
    (
        "get = '/a', user_agent_has = 'OtherBot'",
        "a User-Agent with \"OtherBot\", got \"ExampleBot/",
    ),
    ("get = '/a', omits = ['accept-encoding']", "no accept-encoding header, got gzip"),
    ("get = '/a', sends = ['If-None-Match: x']", "If-None-Match: x, got no such header"),
    ("get = '/a', page.store = 'none'", "store = none, got full"),
    ("get = '/a', page.index = false", "index = false, got true"),
    ("get = '/a', page.follow = false", "follow = false, got true"),
    ("get = '/a', page.tdm_reserved = true", "tdm_reserved = true, got false"),
    ("get = '/a', page.max_snippet = 0", "max_snippet = 0, got -1"),
    ("get = '/a', page.snippet_max = 3", "a snippet of at most 3 characters, got "),
    ("get = '/a', page.title = 'Coffee'", "title = Coffee, got Tea"),
    ("get = '/a', page.links = []", "the links [], got [/c]"),
    ("get = '/a', page.has = ['Coffee']", "\"Coffee\" to be stored"),
    ("get = '/a', page.lacks = ['Steep']", "\"Steep\" not to be stored"),
    ("look = '/a', page.index = true", "index = true, got no value"),
    ("opt_out = 'example.com', delist_max = '1h'", "delisting within 1h, got 3d"),
    ("opt_out = 'example.com', erase_max = '1d'", "erasure within 1d, got 30d"),
];

fn failures_of(bodies: impl Iterator<Item = String>) -> Vec<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    writeln!(file, "format = 1").unwrap();
    for (index, body) in bodies.enumerate() {
        writeln!(
            file,
            "[[case]]\nid = 'own-{index}'\nclause = 'all-turns'\nlevel = 'MUST'\nwhy = ''\n{body}"
        )
        .unwrap();
    }
    let suite = Suite::load(&[file.path()]).unwrap();
    failures(
        &super::super::run(&suite, &OwnEngine::default(), &["own-".into()], NonZeroUsize::MIN)
            .unwrap(),
    )
}

#[test]
fn a_wrong_expectation_gives_its_finding() {
    let found = failures_of(
        WRONG.iter().map(|(step, _)| format!("{SITE}steps = [{{ get = '/first' }}, {{ {step} }}]")),
    );
    for (index, (step, finding)) in WRONG.iter().enumerate() {
        let expected = format!("own-{index}: ai-search: step 2: expected {finding}");
        assert!(
            found.iter().any(|text| text.starts_with(&expected)),
            "{step}: {:?}",
            found.get(index)
        );
    }
}

#[test]
fn the_short_forms_fail_too() {
    let bodies = [
        "invalid_token = 'GoodBot'",
        "deny = ['/a']",
        "html = '<title>A</title>'\npage.title = 'B'",
    ];
    assert_eq!(
        failures_of(bodies.iter().map(|body| format!("presets = ['rfc9309']\n{body}"))),
        [
            "own-0: rfc9309: the token \"GoodBot\" was accepted",
            "own-1: rfc9309: expected no request for /a, got one",
            "own-2: rfc9309: expected title = B, got A",
        ]
    );
}
