//! Workers that die or freeze and a database that crashes, judged by what the servers saw. This
//! runs on real time.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use knigge::policy::log::{Event, Ruling};

use crate::database::{Database, cluster};
use crate::hosts::Hosts;
use crate::workplace::{Worker, Workplace, audit, succeed, until};

const HOSTS: u8 = 200;
const PAGES: usize = 9;

const CONDUCT: &str =
    "extends = 'rfc9309'\npace.gap = '500ms'\nfetch.timeout = '4s'\nbackoff.failure = '1s'
budget.domain_requests = 2\nbudget.domain_window = '7s'\n";
const GAP: Duration = Duration::from_millis(500);
const BUDGET: usize = 2;
const WINDOW: Duration = Duration::from_secs(7);

/// The cluster is down while this lives.
struct Crash(PathBuf);

impl Crash {
    fn new(ctl: PathBuf) -> Self {
        succeed(Command::new(&ctl).args(["stop", "--mode", "immediate"]));
        Self(ctl)
    }
}

impl Drop for Crash {
    fn drop(&mut self) {
        succeed(Command::new(&self.0).arg("start"));
    }
}

/// Stops the worker at a moment when it holds the locks of sites. Returns the query that finds its
/// transaction.
fn freeze_in_a_write(worker: &Worker, database: &Database) -> String {
    let writing = format!(
        "FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE application_name = '{}'
            AND state = 'idle in transaction' AND backend_xid IS NOT NULL
            AND relation = 'knigge.sites'::regclass AND mode = 'RowShareLock'",
        worker.name
    );
    let mut client = database.connect();
    until("the worker is caught in a write", || {
        worker.signal("STOP");
        sleep(Duration::from_millis(30));
        client.execute(&format!("SELECT {writing}"), &[]).unwrap() > 0 || {
            worker.signal("CONT");
            false
        }
    });
    format!("SELECT {writing}")
}

#[test]
#[ignore = "needs .ci/postgres"]
fn four_workers_keep_every_promise_through_kills_stops_and_a_crash_of_the_database() {
    let cluster = cluster();
    let database = Database::alone();
    // Unless the workers override this, the crash loses permissions.
    database.set("synchronous_commit = off");
    let (hosts, place) = (Hosts::start(HOSTS, PAGES), Workplace::new(&database.url, CONDUCT));
    std::fs::write(place.path("seeds"), hosts.seeds()).unwrap();
    let crawl = "crawl --profile profile --allow-private --workers 16 --verbose --follow";
    let start = |name: &str| {
        place.start(name, place.knigge(crawl).args((name == "a").then_some("--seeds=seeds")))
    };
    let has_fetched =
        |worker: &Worker| until("the worker fetches", || worker.log().contains("answer"));
    // A busy machine may be slow, but the crawl must never stand still.
    let after = |requests| {
        (1..=requests).for_each(|next| until("the crawl goes on", || hosts.served() >= next))
    };

    let mut workers = ["a", "b", "c", "d"].map(start);
    has_fetched(&workers[1]);
    let writing = freeze_in_a_write(&workers[1], &database);
    after(200);
    workers[0] = start("e");
    after(500);
    workers[2].signal("STOP");
    let mut client = database.connect();
    until("the frozen worker's locks are dropped", || client.execute(&writing, &[]).unwrap() == 0);
    workers[1].signal("CONT");
    after(hosts.served() + 100);
    workers[3] = start("f");
    workers[2].signal("CONT");
    [&workers[0], &workers[3]].into_iter().for_each(has_fetched);

    let crash = Crash::new(cluster.join("ctl"));
    // Requests that were permitted before the crash may still leave.
    sleep(Duration::from_millis(1500));
    let down = Instant::now();
    sleep(Duration::from_millis(1500));
    let (down, served_before) = (down..Instant::now(), hosts.served());
    drop(crash);
    let total = usize::from(HOSTS) * PAGES;
    assert!(served_before < total, "the crawl was over before the crash");
    after(served_before + 50);
    workers[0] = start("g");
    after(total);
    until("every page is stored", || database.count("knigge.pages") == total as i64);
    assert!(workers[1].log().contains("knigge: the state is back"), "{}", workers[1].log());
    until("the last worker has started", || workers[0].log().contains("crawl started"));
    workers.into_iter().for_each(Worker::stop);

    let (mut permissions, mut lapsed) = (HashMap::<String, usize>::new(), 0);
    audit(&place.export("log"), None, |record| match record.event() {
        Event::Decision { verdict: Ruling::Allow { .. }, .. } => {
            *permissions.entry(record.hostname().into()).or_default() += 1
        }
        Event::Lost { .. } => lapsed += 1,
        _ => {}
    });
    assert!(lapsed > 0, "no fault met a request under way");
    let paths: BTreeSet<String> =
        (0..PAGES).map(|page| format!("/{page}")).chain(["/robots.txt".into()]).collect();
    for (host, log) in hosts.logs() {
        assert!(
            log.windows(2).all(|pair| pair[1].start >= pair[0].end),
            "overlap at {host}: {log:#?}"
        );
        assert!(
            log.windows(2).all(|pair| pair[1].start >= pair[0].end + GAP),
            "short gap at {host}: {log:#?}"
        );
        assert!(
            log.windows(BUDGET + 1).all(|run| run[BUDGET].start >= run[0].start + WINDOW),
            "{host}: {log:#?}"
        );
        assert!(
            log.iter().all(|served| !down.contains(&served.start)),
            "{host} was asked with the database down"
        );
        assert_eq!(
            log.iter().map(|served| served.path.clone()).collect::<BTreeSet<_>>(),
            paths,
            "{host}"
        );
        assert!(
            log.len() <= permissions[&host],
            "{host} got a request without a permission in the log"
        );
    }
}
