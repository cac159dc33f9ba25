//! Crawls by several `knigge` processes on one PostgreSQL database, with no gap to wait for.
//!
//! `.ci/postgres cargo bench -p knigge --bench fleet`

#[allow(dead_code, reason = "the crawl benchmark uses the rest")]
#[path = "crawl/server.rs"]
mod server;

use std::net::Ipv4Addr;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use knigge::policy::Url;
use postgres::{Client, NoTls};
use server::Sites;

const HOSTS: u64 = 1000;
const PAGES: u32 = 20;

const PROFILE: &str =
    "extends = 'search-index'\nidentity = { token = 'ExampleBot', url = 'https://example.org/bot' }
pace.gap = '0s'\npace.slow_factor = 0\n";

fn main() -> Result<()> {
    let Ok(url) = std::env::var("KNIGGE_TEST_POSTGRES") else {
        println!("skipped, since KNIGGE_TEST_POSTGRES is not set; run it under .ci/postgres");
        return Ok(());
    };
    let (mut admin, mut url) = (Client::connect(&url, NoTls)?, Url::parse(&url)?);
    let name = format!("knigge_bench_{}", std::process::id());
    url.set_path(&name);
    for processes in [1, 4] {
        admin.batch_execute(&format!("CREATE DATABASE {name}"))?;
        let result = measure(url.as_str(), processes);
        admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)"))?;
        result?;
    }
    Ok(())
}

fn measure(url: &str, processes: usize) -> Result<()> {
    let (sites, folder, mut database) =
        (Sites::new(PAGES), tempfile::tempdir()?, Client::connect(url, NoTls)?);
    let proxy = format!("http://{}", sites.listen(Ipv4Addr::LOCALHOST, 4)?);
    std::fs::write(folder.path().join("profile"), PROFILE)?;
    let seeds: String = (0..HOSTS).map(|host| format!("http://host{host}.example/0\n")).collect();
    std::fs::write(folder.path().join("seeds"), seeds)?;
    let mut number =
        |sql: &str| database.query_one(sql, &[]).map(|row| row.get::<_, i64>(0) as f64);
    let wal = "SELECT (pg_current_wal_lsn() - '0/0')::bigint";
    let wal_before = number(wal)?;

    let mut crawl = Command::new(env!("CARGO_BIN_EXE_knigge"));
    crawl.args([
        "crawl",
        "--profile",
        "profile",
        "--seeds",
        "seeds",
        "--key-file",
        "key",
        "--allow-private",
    ]);
    crawl.args(["--state", url, "--proxy", &proxy]).current_dir(&folder).stdout(Stdio::null());
    let children: Result<Vec<_>, _> = (0..processes).map(|_| crawl.spawn()).collect();
    let statuses: Result<Vec<_>, _> = children?.iter_mut().map(std::process::Child::wait).collect();
    ensure!(statuses?.iter().all(|status| status.success()), "a worker failed");
    let seen = sites.take_seen();
    ensure!(seen.pages == HOSTS * u64::from(PAGES), "the servers saw {} pages", seen.pages);

    let (seconds, pages) = (seen.seconds(), seen.pages as f64);
    let decisions = number("SELECT count(*) FROM knigge.log WHERE payload LIKE '%\"verdict\"%'")?;
    println!(
        "{processes} processes: {:.0} decisions/s, {:.0} requests/s, {:.0} log entries/s",
        decisions / seconds,
        seen.requests as f64 / seconds,
        number("SELECT count(*) FROM knigge.log")? / seconds,
    );
    print!("  bytes a page: WAL {:.0}", (number(wal)? - wal_before) / pages);
    for table in ["log", "pages", "tasks", "sites"] {
        print!(
            ", {table} {:.0}",
            number(&format!("SELECT pg_total_relation_size('knigge.{table}')"))? / pages
        );
    }
    println!();
    Ok(())
}
