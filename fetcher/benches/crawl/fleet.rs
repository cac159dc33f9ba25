//! Crawls and routine work on PostgreSQL.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use knigge::gate::{Gate, Options};
use knigge::policy::Url;
use postgres::{Client, NoTls};

use crate::page;
use crate::relay::Relay;
use crate::run::{Crawl, median};
use crate::server::Sites;

/// An empty database, which is dropped with this.
struct Database {
    admin: Client,
    url: Url,
}

impl Database {
    fn create() -> Result<Self> {
        let url = std::env::var("KNIGGE_TEST_POSTGRES").context("run this under .ci/postgres")?;
        let (mut admin, mut url) = (Client::connect(&url, NoTls)?, Url::parse(&url)?);
        let name = format!("knigge_bench_{}", fastrand::u64(..));
        admin.batch_execute(&format!("CREATE DATABASE {name}"))?;
        url.set_path(&name);
        Ok(Self { admin, url })
    }

    fn number(&self, sql: &str) -> Result<f64> {
        Ok(Client::connect(self.url.as_str(), NoTls)?.query_one(sql, &[])?.get::<_, i64>(0) as f64)
    }

    /// The database behind a relay.
    fn delayed(&self, delay: Duration) -> Result<(Relay, Url)> {
        let (relay, mut url) =
            (Relay::start(self.url.socket_addrs(|| None)?[0], delay)?, self.url.clone());
        url.set_port(Some(relay.address.port())).ok().context("the URL has no port")?;
        Ok((relay, url))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let name = &self.url.path()[1..];
        // The cluster is thrown away too.
        let _ = self.admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)"));
    }
}

/// The crawl of 50 hosts in turns: on SQLite, on PostgreSQL, and through a relay that adds nothing or
/// 2 ms to each round trip.
pub fn speed() -> Result<()> {
    let (crawl, mut ratios) = (crate::fifty_hosts("http")?, Vec::new());
    let rate = |state: &str| {
        crawl.run(&mut crawl.crawler(state), 1, crate::PAGES).map(|it| it.page_rate())
    };
    let relayed = |delay| {
        let database = Database::create()?;
        let (relay, url) = database.delayed(delay)?;
        Ok::<_, anyhow::Error>((rate(url.as_str())?, relay.take_trips()))
    };
    for state in ["a", "b", "c"] {
        let (local, direct) = (rate(state)?, rate(Database::create()?.url.as_str())?);
        let ((near, _), (far, trips)) =
            (relayed(Duration::ZERO)?, relayed(Duration::from_millis(2))?);
        println!(
            "pages/s: SQLite {local:.0}, PostgreSQL {direct:.0}, relayed {near:.0}, delayed {far:.0}"
        );
        ratios.push([direct / local, far / near, trips as f64 / crate::PAGES as f64]);
    }
    for (index, name) in ["postgres_ratio", "delay_ratio", "trips_a_page"].into_iter().enumerate() {
        println!("{name} {:.2}", median(3, |run| Ok(ratios[run][index]))?);
    }
    Ok(())
}

/// Four workers on 2,000 hosts, so that a site's last step was mostly another's.
pub fn workers() -> Result<()> {
    const HOSTS: u64 = 2000;
    let sites = Sites::new((0..20).map(|number| page::typical(number, 20)));
    let crawl = Crawl::named(sites, crate::run::UNPACED, HOSTS, 1)?;
    let database = Database::create()?;
    let (relay, url) = database.delayed(Duration::ZERO)?;
    let wal = "SELECT (pg_current_wal_lsn() - '0/0')::bigint";
    let before = database.number(wal)?;
    let run = crawl.run(&mut crawl.crawler(url.as_str()), 4, HOSTS * 20)?;
    let (pages, requests) = (run.seen.pages as f64, run.seen.requests as f64);
    println!("4 workers: {run}, {:.2} round trips a page", relay.take_trips() as f64 / pages);
    let size = |table| database.number(&format!("SELECT pg_total_relation_size('knigge.{table}')"));
    println!(
        "bytes a page: WAL {:.0}, pages {:.0}, tasks {:.0}; a request: log {:.0}",
        (database.number(wal)? - before) / pages,
        size("pages")? / pages,
        size("tasks")? / pages,
        size("log")? / requests,
    );
    Ok(())
}

/// What runs routinely, on a state and on one of ten times the size.
pub fn growth() -> Result<()> {
    let (tenth, whole) = (routine(3000)?, routine(30_000)?);
    let names = ["status", "a worker's start and end", "the hourly upkeep", "an opt-out"];
    for (name, (tenth, whole)) in names.into_iter().zip(tenth.into_iter().zip(whole)) {
        println!("{name}: {tenth:.0} ms, then {whole:.0} ms; ratio {:.2}", whole / tenth);
    }
    Ok(())
}

/// Each host has spent its visit on two pages, and has nine more queued.
fn routine(hosts: u64) -> Result<[f64; 4]> {
    let conduct = "pace.gap = '0s'\npace.slow_factor = 0\nbudget.pages_per_visit = 2\n";
    let sites = crate::small_pages(50, 50);
    let (crawl, database) = (Crawl::named(sites, conduct, hosts, 1)?, Database::create()?);
    let state = database.url.as_str();
    crawl.run(&mut crawl.crawler(state), 1, hosts * 2)?;
    // As autovacuum does within a minute.
    Client::connect(state, NoTls)?.batch_execute("VACUUM ANALYZE")?;
    let time = |arguments: &[&str]| {
        let (mut command, started) = (crawl.knigge(arguments, state), Instant::now());
        ensure!(command.output()?.status.success(), "{command:?} failed");
        Ok(started.elapsed().as_secs_f64() * 1000.0)
    };
    let status = median(9, |_| time(&["status"]))?;
    let worker = median(9, |_| time(&["crawl", "--allow-private", "--metrics", "metrics"]))?;

    let mut options = Options::default();
    options.key_file = Some(crawl.folder.path().join("key"));
    let gate = Gate::open_with(state, &options)?;
    let upkeep = median(9, |_| {
        // A hundred chains have grown since the last checkpoint.
        for host in (0..100).map(|it| format!("host{}.example", it * hosts / 100)) {
            gate.pause(&host, None).and_then(|_| gate.resume(&host))?;
        }
        let (frontier, started) = (gate.frontier()?, Instant::now());
        frontier.close()?;
        Ok(started.elapsed().as_secs_f64() * 1000.0)
    })?;
    let opt_out = median(9, |host| time(&["optout", &format!("host{host}.example")]))?;
    Ok([status, worker, upkeep, opt_out])
}
