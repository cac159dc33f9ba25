//! `knigge migrate`.

use crate::database::Database;
use crate::support::{Reply, Server};
use crate::workplace::{QUICK, Workplace, audit, fail, small_site, succeed, until};

/// A state in a folder, with pages, an opt-out and a refusal for each host.
fn crawled(server: &Server) -> Workplace {
    let place = Workplace::new("folder", QUICK);
    let seeds: String = (0..30).map(|number| format!("http://host{number}.example/ ")).collect();
    succeed(&mut place.crawl(server, &seeds));
    succeed(&mut place.knigge("optout host0.example"));
    place
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_moved_state_is_the_same_state_and_its_folder_is_closed() {
    let database = Database::new();
    let server = Server::start(small_site);
    let mut place = crawled(&server);
    let (log, pages, removals) =
        (place.export("log"), place.export("pages"), place.export("removals"));
    let mut running = place.start("running", &mut place.crawl(&server, "--follow -v"));
    until("the crawl has started", || running.log().contains("crawl started"));

    let migrate = format!("migrate --to {}", database.url);
    let said = String::from_utf8(succeed(&mut place.knigge(&migrate))).unwrap();
    assert!(
        said.contains(&database.name)
            && database.url.password().is_none_or(|secret| !said.contains(secret))
    );
    running.signal("TERM");
    assert_ne!(running.exit_status(), Some(0));
    for words in ["crawl", "optout host1.example", "status", "export log", &migrate] {
        let message = fail(&mut place.knigge(words));
        assert!(
            message.contains("has moved to postgres://") && message.contains(&database.name),
            "{message}"
        );
    }

    place.state = database.url.to_string();
    assert_eq!((place.export("pages"), place.export("removals")), (pages, removals));
    let before = server.requests().len();
    succeed(
        &mut place
            .crawl(&server, "http://host0.example/ http://host1.example/ http://new.example/"),
    );
    assert_eq!(
        server.requests()[before..].iter().map(|it| &it.host).collect::<Vec<_>>(),
        ["new.example"; 4]
    );
    assert!(audit(&place.export("log"), Some(log), |_| ()).integrity.compared.is_some());
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_crawl_that_is_under_way_stops_and_its_queue_moves() {
    let database = Database::new();
    let server = Server::start(|request| Reply::links([format!("{}x", request.path)]));
    let mut place = Workplace::new(
        "folder",
        &format!("{QUICK}fetch.timeout = '2s'\ndiscovery.max_depth = 1000"),
    );
    let mut running =
        place.start("running", &mut place.crawl(&server, "--follow http://one.example/"));
    server.await_requests(5);
    succeed(&mut place.knigge(&format!("migrate --to {}", database.url)));
    assert_eq!(running.exit_status(), Some(2));
    assert!(running.log().contains("has moved"), "{}", running.log());

    place.state = database.url.to_string();
    let worker = place.start("worker", &mut place.crawl(&server, "--follow"));
    server.await_requests(server.requests().len() + 5);
    worker.stop();
    audit(&place.export("log"), None, |_| ());
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_move_that_is_refused_or_fails_changes_nothing() {
    let database = Database::new();
    let server = Server::start(small_site);
    let place = crawled(&server);
    let migrate = || fail(&mut place.knigge(&format!("migrate --to {}", database.url)));
    assert!(fail(&mut place.knigge("migrate --to other")).contains("to a postgres:// URL"));

    // A target that alters what it is given.
    database.run(
        "CREATE FUNCTION spoil() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            CREATE OR REPLACE RULE lose AS ON INSERT TO knigge.removals DO INSTEAD NOTHING; END $$;
        CREATE EVENT TRIGGER spoil ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION spoil()",
    );
    assert!(migrate().contains("`removals` differs"));
    assert_eq!(database.count("pg_namespace WHERE nspname = 'knigge'"), 0);

    database.run("DROP EVENT TRIGGER spoil");
    succeed(&mut Workplace::new(&database.url, QUICK).crawl(&server, ""));
    assert!(migrate().contains("is not empty"));
    assert_eq!(database.count("knigge.pages"), 0);
    succeed(&mut place.crawl(&server, "http://new.example/"));
    assert_eq!(place.status()["pages"], 90);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn an_interrupted_move_leaves_the_folder_closed_and_is_repeated() {
    let database = Database::new();
    let mut place = crawled(&Server::start(small_site));
    let migrate = format!("migrate --to {}", database.url);
    let mut obstacle = database.connect();
    obstacle.batch_execute("BEGIN; CREATE SCHEMA knigge").unwrap();
    let interrupted = place.start("interrupted", &mut place.knigge(&migrate));
    until("the copy waits", || {
        database.count(
            "pg_stat_activity WHERE application_name = 'interrupted' AND wait_event_type = 'Lock'",
        ) > 0
    });
    drop((interrupted, obstacle));
    assert!(fail(&mut place.knigge("crawl")).contains("run it again"));
    succeed(&mut place.knigge(&migrate));

    // As if it had died once more, right after the target's commit.
    let folder = rusqlite::Connection::open(place.path("folder/state.sqlite")).unwrap();
    assert_eq!(
        folder.execute("UPDATE meta SET name = 'moving_to' WHERE name = 'moved_to'", []),
        Ok(1)
    );
    succeed(&mut place.knigge(&migrate));
    place.state = database.url.to_string();
    assert_eq!(place.status()["pages"], 87);
}
