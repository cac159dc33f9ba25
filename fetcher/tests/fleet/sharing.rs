//! Several processes on one database.

use std::ops::ControlFlow;

use knigge::policy::log::Event;
use knigge::{CrawlOptions, Options, State};

use crate::database::Database;
use crate::support::{Reply, Request, Server};
use crate::workplace::{
    IDENTITY, KEY, QUICK, Worker, Workplace, audit, fail, json_lines, small_site, succeed, until,
};

/// Each page links to two more, one of them on another of six hosts.
fn endless_web(request: &Request) -> Reply {
    let Ok(page) = request.path[1..].parse::<u64>() else { return Reply::status(404) };
    Reply::links([
        format!("/{}", page + 1),
        format!("http://host{}.example/{}", page % 6, page + 2),
    ])
}

fn start_three(place: &Workplace, server: &Server) -> [Worker; 3] {
    let words = "--follow --scope any --workers 2 http://host0.example/0";
    ["a", "b", "c"].map(|name| place.start(name, &mut place.crawl(server, words)))
}

fn deep_web() -> String {
    format!("{QUICK}discovery.max_depth = 10000\n")
}

#[test]
#[ignore = "needs .ci/postgres"]
fn an_opt_out_holds_for_every_worker_and_exports_verify_meanwhile() {
    let database = Database::new();
    let (server, place) = (Server::start(endless_web), Workplace::new(&database.url, &deep_web()));
    let workers = start_three(&place, &server);
    let to_owner =
        || server.requests().iter().filter(|request| request.host == "host1.example").count();
    until("the host is being crawled", || to_owner() >= 5);
    let mut log = place.export("log");
    let receipt = json_lines(succeed(&mut place.knigge("optout host1.example --json"))).remove(0);
    assert!(receipt["pages"].as_u64() > Some(0));
    let (at_opt_out, all) = (to_owner(), server.requests().len());
    for more in [40, 80, 120] {
        server.await_requests(all + more);
        let later = place.export("log");
        audit(&later, Some(log), |_| ());
        log = later;
    }
    workers.into_iter().for_each(Worker::stop);
    // One request may have had its permission already.
    assert!(to_owner() <= at_opt_out + 1);
    for table in ["pages", "host_keys", "tasks"] {
        assert_eq!(
            database.count(&format!("knigge.{table} WHERE host = 'host1.example'")),
            0,
            "{table}"
        );
    }
}

#[test]
#[ignore = "needs .ci/postgres"]
fn another_profile_is_refused_unless_the_change_is_asked_for_and_logged() {
    let database = Database::new();
    let (server, place) = (Server::start(endless_web), Workplace::new(&database.url, &deep_web()));
    let workers = start_three(&place, &server);
    server.await_requests(30);
    until("all have started", || database.count("knigge.checkpoints") >= 3);
    std::fs::write(place.path("profile"), [IDENTITY, &deep_web().replace("10ms", "1h")].concat())
        .unwrap();
    let refusal = fail(&mut place.crawl(&server, ""));
    assert!(refusal.contains("another profile") && refusal.contains("1h"), "{refusal}");
    server.await_requests(server.requests().len() + 10);

    succeed(&mut place.crawl(&server, "--change-profile"));
    workers.into_iter().for_each(|worker| worker.stop());
    let (mut changes, mut changed_at, mut decisions) = (0, None, Vec::new());
    audit(&place.export("log"), None, |record| match record.event() {
        Event::ProfileChanged { .. } => {
            (changes, changed_at) = (changes + 1, Some((record.at(), record.profile())))
        }
        Event::Decision { .. } => decisions.push((record.at(), record.profile())),
        _ => {}
    });
    let (changed_at, new) = changed_at.unwrap();
    assert_eq!(changes, 1);
    assert!(decisions.iter().all(|(at, profile)| (*at > changed_at) == (*profile == new)));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn an_erasure_waits_for_readers_and_then_leaves_no_key_in_the_table_or_its_statistics() {
    let database = Database::new();
    let (server, place) = (Server::start(small_site), Workplace::new(&database.url, QUICK));
    succeed(&mut place.crawl(&server, "http://one.example/ http://two.example/"));
    let mut reader = database.connect();
    let sql = "SELECT encode(wrapped, 'hex') FROM knigge.host_keys WHERE host = 'one.example'";
    let key: String = reader.query_one(sql, &[]).unwrap().get(0);
    let copies = || {
        database.run("ANALYZE; CHECKPOINT");
        database.count(&format!(
            "(SELECT encode(pg_read_binary_file(pg_relation_filepath('knigge.host_keys')), 'hex')
                UNION ALL SELECT pg_stats::text FROM pg_stats) it (text) WHERE text LIKE '%{key}%'"
        ))
    };
    // This snapshot locks no table.
    reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT").unwrap();
    let receipt = json_lines(succeed(&mut place.knigge("optout one.example --json"))).remove(0);
    assert!(receipt["content_erased"].is_null());
    assert_eq!(copies(), 1);

    reader.batch_execute("COMMIT").unwrap();
    succeed(&mut place.knigge("purge"));
    assert!(place.status()["opt_outs"][0]["content_erased"].is_string());
    assert_eq!(copies(), 0);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn the_master_key_must_be_given_and_is_not_in_the_database() {
    let database = Database::new();
    let (server, place) = (Server::start(small_site), Workplace::new(&database.url, QUICK));
    let words = [
        "crawl",
        "--profile",
        "profile",
        "--allow-private",
        "--state",
        &place.state,
        &server.url("/"),
    ];
    assert!(fail(place.program().args(words)).contains("needs --key-file"));
    assert!(server.requests().is_empty());
    succeed(&mut place.crawl(&server, "http://one.example/"));
    let dump = "schema_to_xml('knigge', true, false, '') it WHERE it::text ILIKE";
    database.set("xmlbinary = hex");
    assert_eq!(database.count(&format!("{dump} '%one.example%'")), 1);
    assert_eq!(database.count(&format!("{dump} '%{KEY}%'")), 0);
    assert_eq!(database.count("pg_tables WHERE schemaname = 'public'"), 0);

    std::fs::write(place.path("key"), KEY.replace('0', "f")).unwrap();
    assert!(fail(&mut place.crawl(&server, "")).contains("not this state's master key"));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_lost_connection_is_made_anew_and_a_read_only_server_is_waited_out() {
    let database = Database::new();
    let (server, place) = (Server::start(small_site), Workplace::new(&database.url, QUICK));
    succeed(&mut place.crawl(&server, "http://one.example/"));
    let mut options = Options::default();
    options.key_file = Some(place.path("key"));
    let mut state = State::open(&place.state, &options).unwrap();
    let others =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'knigge'";
    let cut = || {
        database.run(&format!("SELECT pg_terminate_backend(pid) FROM {others}"));
        until("the connection is gone", || database.count(others) == 0);
    };
    cut();
    assert_eq!(state.status(None).unwrap().pages, 3);

    database.set("default_transaction_read_only = on");
    cut();
    let error = state.crawl([], &CrawlOptions::default(), |_| ControlFlow::Break(())).unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("does not allow writes"), "{error}");
    database.set("default_transaction_read_only = off");
    state.hold("one.example", true, None).unwrap();
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_task_is_found_by_its_key_even_where_most_sites_have_only_one() {
    let database = Database::new();
    succeed(&mut Workplace::new(&database.url, QUICK).knigge("crawl --profile profile"));
    database.run(
        "INSERT INTO knigge.tasks SELECT 'host' || n || '.example', decode(md5(n::text), 'hex'), '', 1, n, 'queued',
            NULL, NULL, '' FROM generate_series(1, 20000) n; ANALYZE",
    );
    for (filter, index) in
        [("id = 'a'", "tasks_pkey"), ("lane = 1 ORDER BY due LIMIT 1", "tasks_queue")]
    {
        let sql = format!("EXPLAIN SELECT task FROM knigge.tasks WHERE site = 'a' AND {filter}");
        let plan: String = database
            .connect()
            .query(&sql, &[])
            .unwrap()
            .iter()
            .map(|row| row.get::<_, &str>(0))
            .collect();
        assert!(plan.contains(index), "{plan}");
    }
}

#[test]
#[ignore = "needs .ci/postgres"]
fn all_workers_sign_with_one_key_and_change_to_the_next_together() {
    let database = Database::new();
    let (server, place) = (Server::start(endless_web), Workplace::new(&database.url, ""));
    let signing_with = |keys: &str| {
        let signed =
            format!(", signature_agent = 'https://example.org', signature_keys = '{keys}' }}");
        std::fs::write(place.path("profile"), IDENTITY.replace(" }", &signed) + &deep_web())
            .unwrap();
        succeed(&mut place.knigge("reload --profile profile"));
        let directory = json_lines(succeed(&mut place.knigge("identity directory"))).remove(0);
        directory["keys"][0]["kid"].as_str().unwrap().to_owned()
    };
    let count = |id: &str| {
        let has_id = |it: &&Request| it.header("signature-input").is_some_and(|it| it.contains(id));
        server.requests().iter().filter(has_id).count()
    };
    let first = signing_with("1, 2");
    let workers = start_three(&place, &server);
    until("the first key signs", || count(&first) >= 100);
    let second = signing_with("2, 1");
    until("the second key signs", || count(&second) >= 100);
    workers.into_iter().for_each(Worker::stop);
    assert_eq!(count(&first) + count(&second), server.requests().len());

    let (mut signed, mut changed) = (Vec::new(), None);
    audit(&place.export("log"), None, |record| {
        signed.extend(record.key_id().map(|id| (record.at(), id.to_owned())));
        changed =
            changed.or(matches!(record.event(), Event::ProfileChanged { .. }).then(|| record.at()));
    });
    assert!(signed.iter().all(|(at, id)| (*id == second) == (Some(*at) > changed)));
}
