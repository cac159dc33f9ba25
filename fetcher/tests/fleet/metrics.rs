//! What an operator sees of a crawl: `--metrics` and the log.

use crate::database::Database;
use crate::support::Server;
use crate::workplace::{QUICK, Workplace, fail, json_lines, small_site, succeed, until};

#[test]
fn the_file_and_the_log_count_what_the_server_saw() {
    let (server, place) = (Server::start(small_site), Workplace::new("folder", QUICK));
    let output = place
        .crawl(&server, "--metrics a\"b.prom -v --log-format json http://one.example/")
        .output()
        .unwrap();
    let text = std::fs::read_to_string(place.path("a\"b.prom")).unwrap();
    for line in [
        "# TYPE knigge_requests_total counter",
        "# TYPE knigge_running gauge",
        r#"knigge_requests_total{worker="a\"b"} 4"#,
        r#"knigge_answers_total{worker="a\"b",reason="fetched"} 3"#,
        r#"knigge_refusals_total{worker="a\"b",reason="robots_disallow"} 1"#,
        r#"knigge_pages_stored_total{worker="a\"b"} 3"#,
        &format!(r#"knigge_log_entries_total{{worker="a\"b"}} {}"#, place.status()["log_entries"]),
        r#"knigge_running{worker="a\"b"} 0"#,
    ] {
        assert!(text.lines().any(|found| found == line), "{line} in {text}");
    }

    let log = json_lines(output.stderr);
    assert!(log.iter().all(|line| line["timestamp"].is_string() && line["level"] == "INFO"));
    assert_eq!(
        log.iter().filter(|line| line["message"] == "answer").count(),
        server.requests().len()
    );
    assert_eq!(
        [&log[0]["message"], &log[log.len() - 1]["message"]],
        ["crawl started", "crawl ended"]
    );
}

#[test]
fn a_path_that_cannot_be_replaced_is_refused_before_the_crawl() {
    let (server, place) = (Server::start(small_site), Workplace::new("folder", QUICK));
    std::os::unix::fs::symlink("key", place.path("link")).unwrap();
    for (path, cause) in [("missing/a.prom", "cannot write the metrics"), ("link", "no plain file")]
    {
        assert!(
            fail(&mut place.crawl(&server, &format!("--metrics {path} http://one.example/")))
                .contains(cause)
        );
    }
    assert!(server.requests().is_empty());
    succeed(&mut place.crawl(&server, "--metrics a.prom"));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn the_file_shows_an_outage_while_it_lasts() {
    let database = Database::new();
    let place = Workplace::new(&database.url, QUICK);
    let worker = place.start(
        "watched",
        &mut place.knigge("crawl --follow --profile profile --metrics a.prom -v"),
    );
    let shows = |line: &str| std::fs::read_to_string(place.path("a.prom")).unwrap().contains(line);
    until("it has started", || {
        worker.log().contains("started") && database.count("knigge.checkpoints") > 0
    });
    database.set("default_transaction_read_only = on");
    database.run(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'watched'",
    );
    until("the outage shows", || shows("knigge_state_up{worker=\"a\"} 0"));
    assert!(shows("knigge_running{worker=\"a\"} 1"));
    database.set("default_transaction_read_only = off");
    until("it is back", || worker.log().contains("knigge: the state is back"));
    worker.stop();
    assert!(shows("knigge_state_up{worker=\"a\"} 1"));
}
