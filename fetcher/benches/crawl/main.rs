//! Whole crawls by the `knigge` program, measured at loopback servers. Needs Linux.
//!
//! `cargo bench -p knigge --bench crawl -- NAME...`. docs/performance.md says what each needs.
//!
//! `http`, `https` and `addon` need `KNIGGE_SCRAPY`, and `sizes` needs `KNIGGE_HTML`. Only those in
//! `fleet.rs` need `.ci/postgres`, which keeps the server's defaults, with `fsync`, and adds TLS.
//! `knigge` has its default of 64 workers, as Scrapy has 64 requests at once. Thousands of hosts
//! are reached through a proxy on loopback.

mod fleet;
mod page;
mod relay;
mod run;
mod server;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use run::{Crawl, UNPACED, median};
use server::Sites;

/// Of the crawl of 50 hosts.
const PAGES: u64 = 10_000;

type Benchmark = fn() -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 9] = [
    ("http", || speed("http")),
    ("https", || speed("https")),
    ("addon", addon),
    ("gaps", gaps),
    ("million", million),
    ("sizes", sizes),
    ("postgres", fleet::speed),
    ("workers", fleet::workers),
    ("growth", fleet::growth),
];

fn main() -> Result<()> {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let usage = format!("name some of: {}", BENCHMARKS.map(|it| it.0).join(", "));
    if wanted.is_empty() {
        println!("{usage}");
    }
    wanted
        .iter()
        .try_for_each(|name| BENCHMARKS.iter().find(|it| it.0 == name).context(usage.clone())?.1())
}

fn fifty_hosts(scheme: &str) -> Result<Crawl> {
    let each = PAGES as u32 / 50;
    Crawl::direct(Sites::new((0..each).map(|number| page::typical(number, each))), 50, scheme)
}

fn small_pages(count: u32, linked: u32) -> Sites {
    Sites::new((0..count).map(|number| page::small(number, linked)))
}

fn scrapy() -> Result<Command> {
    let python = std::env::var_os("KNIGGE_SCRAPY").context("KNIGGE_SCRAPY names no Python")?;
    let spider = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/crawl/spider.py");
    let mut command = Command::new(python);
    command.args([spider, "seeds", "items.jsonl"]);
    Ok(command)
}

/// The median of three runs, beside one of Scrapy. That keeps its connections open, while `knigge`
/// makes one for each request, and over https resumes the session.
fn speed(scheme: &str) -> Result<()> {
    let crawl = fifty_hosts(scheme)?;
    let ours = median(3, |state| {
        let run = crawl.run(&mut crawl.crawler(&state.to_string()), 1, PAGES)?;
        println!("knigge over {scheme}: {run}");
        Ok(run.page_rate())
    })?;
    let theirs = crawl.run(&mut scrapy()?, 1, PAGES)?;
    println!("Scrapy over {scheme}: {theirs}\n{scheme}_ratio {:.1}", ours / theirs.page_rate());
    Ok(())
}

/// The same spider without the add-on and with it, in turns, on 100 pages of each of 50 hosts. The
/// add-on's requests leave Scrapy's thread, which makes up for the gate's work while a second core
/// is free.
fn addon() -> Result<()> {
    let crawl = Crawl::direct(small_pages(100, 100), 50, "http")?;
    let ratio = median(3, |state| {
        let alone = crawl.run(&mut scrapy()?, 1, 5000)?;
        let gated = crawl.run(scrapy()?.args(["profile", &state.to_string()]), 1, 5000)?;
        println!("Scrapy: {alone}; with the add-on: {gated}");
        Ok(gated.page_rate() / alone.page_rate())
    })?;
    println!("addon_ratio {ratio:.2}");
    Ok(())
}

/// The unchanged `search-index` preset on 5,000 hosts. Runs differ by a few percent, so take the
/// median of three.
fn gaps() -> Result<()> {
    const HOSTS: u64 = 5000;
    let crawl = Crawl::named(small_pages(40, 40), "", HOSTS, 1)?;
    let run = crawl.run(&mut crawl.crawler("state"), 1, HOSTS * 40)?;
    let (least, mean) = (run.seen.least_gap.unwrap_or_default(), run.seen.gaps.0 / run.seen.gaps.1);
    println!("{HOSTS} hosts at a 2 s gap: {run}; gaps of {mean:.3?}, at least {least:.3?}");
    println!("gaps_ratio {:.3}", 2.0 / mean.as_secs_f64());
    ensure!(least >= Duration::from_secs(2), "a gap was broken");
    Ok(())
}

/// Queues ten URLs for each host, and crawls them all.
fn million() -> Result<()> {
    let rate = |hosts: u64| {
        let crawl = Crawl::named(small_pages(10, 0), UNPACED, hosts, 10)?;
        let run = crawl.run(&mut crawl.crawler("state"), 1, hosts * 10)?;
        println!("{} URLs on {hosts} hosts: {run}", hosts * 10);
        Ok::<_, anyhow::Error>(run.page_rate())
    };
    let (tenth, whole) = (rate(10_000)?, rate(100_000)?);
    println!("million_ratio {:.2}", whole / tenth);
    Ok(())
}

/// What the pages of the folder `KNIGGE_HTML`, and their log, take in a state folder. The paths
/// here are short, and a real one adds twice its length to the log.
fn sizes() -> Result<()> {
    let folder = std::env::var_os("KNIGGE_HTML").context("KNIGGE_HTML names no folder")?;
    let mut pages = Vec::new();
    for file in std::fs::read_dir(folder)? {
        let path = file?.path();
        if path.extension().is_some_and(|it| it == "html") {
            pages.push(std::fs::read(path)?);
        }
    }
    let (count, conduct) =
        (pages.len() as u64, format!("{UNPACED}discovery.follow_links = false\n"));
    let crawl = Crawl::named(Sites::new(pages.into_iter()), &conduct, 20, count)?;
    let run = crawl.run(&mut crawl.crawler("state"), 1, 20 * count)?;
    let exported = |what| {
        let output = crawl.knigge(&["export", what], "state").output()?;
        ensure!(output.status.success(), "the export of {what} failed");
        Ok(output.stdout.len() as f64)
    };
    let state = rusqlite::Connection::open(crawl.folder.path().join("state/state.sqlite"))?;
    let number = |sql: &str| state.query_row(sql, [], |row| row.get::<_, f64>(0));
    let on_disk = |table: &str| {
        number(&format!(
            "SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name = '{table}'"
        ))
    };
    let (stored, plain) = (number("SELECT count(*) FROM pages")?, exported("pages")?);
    let sealed = number("SELECT sum(length(sealed)) FROM pages")?;
    println!(
        "bytes a page: exported {:.0}, stored {:.0}, with the table's overhead {:.0}",
        plain / stored,
        sealed / stored,
        on_disk("pages")? / stored
    );
    println!("pages_ratio {:.3}", sealed / plain);
    let requests = run.seen.requests as f64;
    let (log, stored) = (exported("log")? / requests, on_disk("log")? / requests);
    println!("bytes of log a request: exported {log:.0}, stored with its index {stored:.0}");
    Ok(())
}
