//! `--profile`: each source shows the promises that it can, and no others.

use crate::writers::{Hit, Server, hit, warc};
use crate::{Folder, SITE, inspect};

fn judge(bytes: impl AsRef<[u8]>, promise: &str) -> String {
    inspect(bytes, &format!("{SITE} --profile search-index")).promise(promise).into()
}

#[test]
fn a_promise_is_broken_only_where_its_source_can_show_that() {
    let large = vec![b' '; 3 << 20];
    let large = hit(0.0, "/a").header("Content-Length", &large.len().to_string()).body(large);
    let pdf = hit(0.0, "/a").header("Content-Type", "application/pdf").body("%PDF-1.7");
    let challenge = hit(0.0, "/a").status(403).header("cf-mitigated", "challenge");
    let many = Vec::from_iter((0..301).map(|n| hit(3.0 * f64::from(n), &format!("/{n}"))));
    let (broken, unseen) = ("broken", "not_observable");
    // In an archive, in Caddy's log and in nginx's.
    let cases: [(&str, Vec<Hit>, [&str; 3]); 11] = [
        ("gap", vec![hit(0.0, "/a"), hit(0.5, "/b")], [broken; 3]),
        ("domain_budget", many.clone(), [broken; 3]),
        ("domain_budget", many[1..].into(), ["kept", unseen, unseen]),
        ("visit_pages", many, [unseen; 3]),
        ("revisit", vec![hit(0.0, "/a"), hit(60.0, "/a")], [broken, broken, unseen]),
        ("backoff", vec![hit(0.0, "/a").status(429), hit(60.0, "/b")], [broken, broken, unseen]),
        (
            "one_at_a_time",
            vec![hit(0.0, "/a").taking(9.0), hit(4.0, "/b")],
            [unseen, broken, unseen],
        ),
        ("slow_server", vec![hit(0.0, "/a").taking(1.0), hit(5.0, "/b")], [unseen, broken, unseen]),
        ("challenge_rest", vec![challenge, hit(60.0, "/b")], [broken, unseen, unseen]),
        ("body_size", vec![large], [broken, unseen, unseen]),
        ("media_types", vec![pdf], [broken, unseen, unseen]),
    ];
    for (promise, hits, expected) in cases {
        let sources =
            [warc(&hits), Server::Caddy.log(&hits).into(), Server::Nginx.log(&hits).into()];
        assert_eq!(sources.map(|bytes| judge(bytes, promise)), expected, "{promise}");
    }
}

#[test]
fn what_only_the_crawler_knows_is_never_kept_or_broken() {
    let archive = warc(&[hit(0.0, "/a").header("X-Robots-Tag", "noindex")]);
    let report = inspect(archive, &format!("{SITE} --profile search-index"));
    for promise in ["permission", "user_agent", "noindex", "reservation", "opt_out", "timeout"] {
        assert_eq!(report.promise(promise), "not_observable", "{promise}");
    }
}

#[test]
fn a_profile_names_the_agent_and_its_addresses_keep_an_impostor_out() {
    let impostor = hit(0.1, "/private/a").by("ExampleBot/1.0", "203.0.113.9");
    let folder = Folder::new();
    folder.write("log", Server::Nginx.log(&[hit(0.0, "/"), impostor]));
    folder.write("bot.toml", "[identity]\ntoken = 'ExampleBot'\naddresses = '192.0.2.0/24'");
    let report = folder.json("inspect log --profile bot.toml --robots robots.txt");
    assert_eq!(report.result(), "no_breach_found");
    assert_eq!(report.at("/evidence/left_out/other_addresses"), 1);
}
