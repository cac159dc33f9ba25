//! Other crawlers' archives and real servers' logs, against the counts that come with them.

use serde_json::json;

use crate::{Folder, Report};

fn inspect(name: &str, options: &str) -> Report {
    let cases = std::env::var("KNIGGE_CASES").expect("KNIGGE_CASES names the folder of cases");
    let bytes = std::fs::read(format!("{cases}/past-crawls/{name}")).unwrap();
    Folder::new().write("file", bytes).json(&format!("inspect file {options}"))
}

#[test]
#[ignore = "needs the outside cases in KNIGGE_CASES"]
fn each_archive_gives_its_counts() {
    for (name, agent, records, hosts, statuses, robots) in [
        (
            "heritrix-1.14.warc.gz",
            "heritrix",
            json!({ "warcinfo": 1, "response": 299, "request": 261, "metadata": 261 }),
            38,
            json!({ "200": 214, "301": 2, "302": 5, "404": 40 }),
            json!({ "200": 33, "404": 5 }),
        ),
        (
            "wget-1.14.warc.gz",
            "Wget",
            json!({ "warcinfo": 1, "request": 16, "response": 16, "resource": 3 }),
            2,
            json!({ "200": 7, "301": 2, "302": 7 }),
            json!({ "200": 1, "302": 1 }),
        ),
        (
            "commoncrawl-2024-22.warc.gz",
            "CCBot",
            json!({ "warcinfo": 1, "request": 1, "response": 1, "metadata": 1 }),
            1,
            json!({ "200": 1 }),
            json!({}),
        ),
        (
            "archivewebpage-0.6.7.warc",
            "Mozilla",
            json!({ "warcinfo": 2, "request": 58, "response": 24, "revisit": 34 }),
            2,
            json!({ "200": 55, "301": 1, "307": 1, "404": 1 }),
            json!({}),
        ),
        (
            "webrecorder.wacz",
            "Webrecorder",
            json!({ "warcinfo": 2, "request": 1, "response": 1 }),
            1,
            json!({ "200": 1 }),
            json!({}),
        ),
        (
            "loopback/wget-1.21.warc.gz",
            "PoliteBot",
            json!({ "warcinfo": 1, "request": 5, "response": 5, "metadata": 1, "resource": 2 }),
            1,
            json!({ "200": 4, "404": 1 }),
            json!({ "200": 1 }),
        ),
    ] {
        let report = inspect(name, &format!("--agent {agent}"));
        let paths = [
            "/evidence/records",
            "/hosts/count",
            "/evidence/statuses",
            "/evidence/robots/statuses",
        ];
        assert_eq!(
            paths.map(|path| report.at(path)),
            [&records, &hosts.into(), &statuses, &robots],
            "{name}"
        );
        assert_eq!(report.at("/totals/requests"), &records["request"], "{name}");
        assert_ne!(report.result(), "breach", "{name}");
        assert!(!report.0.to_string().to_lowercase().contains("cookie"), "{name}");
    }
    let report = inspect("heritrix-1.14.warc.gz", "--agent heritrix");
    assert_eq!([report.promise("robots_first"), report.promise("robots_rules")], ["kept"; 2]);
    assert_eq!(report.at("/evidence/robots/from_archive"), 223);
    assert_eq!(report.at("/evidence/left_out/not_http"), 38);
    assert_eq!(report.at("/period"), &json!(["2008-04-30T20:48:25Z", "2008-04-30T20:53:31Z"]));
    assert_eq!(inspect("archivewebpage-0.6.7.warc", "--agent Mozilla").at("/evidence/unnamed"), 5);
}

#[test]
#[ignore = "needs the outside cases in KNIGGE_CASES"]
fn each_servers_log_tells_the_two_bots_apart() {
    for name in ["nginx.log", "apache.log", "caddy.jsonl"] {
        for (agent, result, promise) in
            [("PoliteBot", "no_breach_found", "kept"), ("RudeBot", "breach", "broken")]
        {
            let options = format!("--agent {agent} --host 127.0.0.1 --robots robots.txt");
            let report = inspect(&format!("loopback/{name}"), &options);
            let found =
                [report.result(), report.promise("robots_rules"), report.promise("crawl_delay")];
            assert_eq!(found, [result, promise, promise], "{name}");
            assert_eq!([report.at("/evidence/lines"), report.at("/totals/requests")], [10, 5]);
        }
    }
}
