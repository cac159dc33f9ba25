//! Whole crawls by the `knigge` program, measured at loopback servers. Needs Linux.
//!
//! `cargo bench -p knigge --bench crawl [-- speed | addon | gaps | million | optout]`. To compare
//! with Scrapy, set `KNIGGE_SCRAPY` to a Python that has it, and for `addon` the package `knigge`.

mod server;

use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use server::{Seen, Sites};
use tempfile::TempDir;

const IDENTITY: &str = "extends = 'search-index'\nidentity = { token = 'ExampleBot', url = 'https://example.org/bot' }\n";

const UNPACED: &str = "pace.gap = '0s'\npace.slow_factor = 0
budget.pages_per_visit = 'unlimited'\nbudget.domain_requests = 'unlimited'\n";

struct Run {
    seen: Seen,
    mebibytes: f64,
}

impl Run {
    fn page_rate(&self) -> f64 {
        self.seen.pages as f64 / self.seen.seconds()
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.0} pages/s, {:.0} MiB", self.page_rate(), self.mebibytes)
    }
}

fn main() -> Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
    if is_wanted("speed") {
        speed(100, 200)?;
        speed(1, 5000)?;
    }
    if is_wanted("addon") {
        addon()?;
    }
    if is_wanted("gaps") {
        gaps()?;
    }
    if is_wanted("million") {
        let (tenth, whole) = (queue(10_000)?, queue(100_000)?);
        println!("million_ratio {:.2}", whole / tenth);
    }
    if is_wanted("optout") {
        let (tenth, whole) = (opt_out(60)?, opt_out(600)?);
        println!("optout_ratio {:.2}", whole.div_duration_f64(tenth));
    }
    Ok(())
}

/// Stores a hundred pages of each host, and returns the median time of the program for nine
/// opt-outs.
fn opt_out(hosts: u64) -> Result<Duration> {
    let sites = Sites::new(100);
    let proxy = format!("http://{}", sites.listen(Ipv4Addr::LOCALHOST, 4)?);
    let folder = prepare(UNPACED, (0..hosts).map(|host| format!("http://host{host}.example/0")))?;
    run(knigge().args(["--proxy", &proxy]), &folder, &sites, hosts * 100)?;
    let mut times = Vec::new();
    for host in 0..9 {
        let (mut command, started) = (Command::new(env!("CARGO_BIN_EXE_knigge")), Instant::now());
        let output = command
            .args(["optout", &format!("host{host}.example")])
            .current_dir(&folder)
            .output()?;
        times.push(started.elapsed());
        ensure!(
            String::from_utf8(output.stdout)?.contains("100 pages erased"),
            "{command:?} failed"
        );
    }
    times.sort_unstable();
    println!("an opt-out of 100 pages among {}: {:.0?}", hosts * 100, times[4]);
    Ok(times[4])
}

/// Serves each host at an address of its own, and lists their start pages as the seeds.
fn spread(sites: &Sites, hosts: u8) -> Result<TempDir> {
    let addresses = (1..=hosts).map(|host| sites.listen(Ipv4Addr::new(127, 0, 1, host), 1));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
    prepare(UNPACED, addresses.iter().map(|host| format!("http://{host}/0")))
}

fn scrapy() -> Option<Command> {
    let Some(python) = std::env::var_os("KNIGGE_SCRAPY") else {
        println!("Scrapy is skipped, since KNIGGE_SCRAPY is not set");
        return None;
    };
    let spider = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/crawl/spider.py");
    let mut command = Command::new(python);
    command.args([spider, "seeds", "items.jsonl"]);
    Some(command)
}

fn speed(hosts: u8, pages: u32) -> Result<()> {
    let (sites, expected) = (Sites::new(pages), u64::from(hosts) * u64::from(pages));
    let folder = spread(&sites, hosts)?;
    let show = |name: &str, run: &Run| println!("{name}, {expected} pages on {hosts} hosts: {run}");
    let ours = run(&mut knigge(), &folder, &sites, expected)?;
    show("knigge", &ours);
    let Some(mut scrapy) = scrapy() else { return Ok(()) };
    let theirs = run(&mut scrapy, &folder, &sites, expected)?;
    show("Scrapy", &theirs);
    println!("scrapy_ratio_{hosts}_hosts {:.1}", ours.page_rate() / theirs.page_rate());
    Ok(())
}

/// The same spider without the add-on and with it, in turns, on 100 pages of each of 50 hosts.
fn addon() -> Result<()> {
    let (sites, mut ratios) = (Sites::new(100), Vec::new());
    let folder = spread(&sites, 50)?;
    for state in ["a", "b", "c"] {
        let Some(mut scrapy) = scrapy() else { return Ok(()) };
        let alone = run(&mut scrapy, &folder, &sites, 5000)?;
        let gated = run(scrapy.args(["profile", state]), &folder, &sites, 5000)?;
        println!("Scrapy: {alone}; with the add-on: {gated}");
        ratios.push(gated.page_rate() / alone.page_rate());
    }
    ratios.sort_by(f64::total_cmp);
    println!("addon_ratio {:.2}", ratios[1]);
    Ok(())
}

/// The unchanged `search-index` preset on 1,000 hosts.
fn gaps() -> Result<()> {
    const HOSTS: u64 = 1000;
    const PAGES: u32 = 20;
    let sites = Sites::new(PAGES);
    let proxy = format!("http://{}", sites.listen(Ipv4Addr::LOCALHOST, 4)?);
    let folder = prepare("", (0..HOSTS).map(|host| format!("http://host{host}.example/0")))?;
    let Run { seen, .. } =
        run(knigge().args(["--proxy", &proxy]), &folder, &sites, HOSTS * u64::from(PAGES))?;
    // Each host's first request waits for no gap, and does not count.
    let rate = (seen.requests - HOSTS) as f64 / seen.seconds();
    let least = seen.least_gap.unwrap_or_default();
    println!(
        "1000 hosts at a 2 s gap: {rate:.0} requests/s, {:.1}% of the limit; least gap {least:?}",
        rate / 5.0
    );
    ensure!(least >= Duration::from_secs(2), "a gap was broken");
    Ok(())
}

/// Queues ten URLs for each host, crawls them all, and returns the rate.
fn queue(hosts: u64) -> Result<f64> {
    let sites = Sites::new(0);
    let proxy = format!("http://{}", sites.listen(Ipv4Addr::LOCALHOST, 4)?);
    let seeds = (0..10)
        .flat_map(|page| (0..hosts).map(move |host| format!("http://host{host}.example/{page}")));
    let run =
        run(knigge().args(["--proxy", &proxy]), &prepare(UNPACED, seeds)?, &sites, hosts * 10)?;
    println!(
        "{} URLs on {hosts} hosts: {:.0} pages/s, {:.0} MiB",
        hosts * 10,
        run.page_rate(),
        run.mebibytes
    );
    Ok(run.page_rate())
}

/// The folder lies under `target`, since a temporary folder may be in memory, where a commit costs
/// nothing.
fn prepare(conduct: &str, seeds: impl Iterator<Item = String>) -> Result<TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    std::fs::write(folder.path().join("profile"), [IDENTITY, conduct].concat())?;
    std::fs::write(folder.path().join("seeds"), seeds.map(|seed| seed + "\n").collect::<String>())?;
    Ok(folder)
}

fn knigge() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_knigge"));
    command.args(["crawl", "--profile", "profile", "--seeds", "seeds", "--allow-private"]);
    command
}

fn run(command: &mut Command, folder: &TempDir, sites: &Sites, expected_pages: u64) -> Result<Run> {
    let mut child = command.current_dir(folder).stdout(Stdio::null()).spawn()?;
    let mut mebibytes = 0.0;
    while child.try_wait()?.is_none() {
        mebibytes = peak_mebibytes(child.id()).unwrap_or(mebibytes);
        std::thread::sleep(Duration::from_millis(20));
    }
    let seen = sites.take_seen();
    ensure!(child.wait()?.success(), "{command:?} failed");
    ensure!(
        seen.pages == expected_pages,
        "the servers saw {} pages, not {expected_pages}",
        seen.pages
    );
    Ok(Run { seen, mebibytes })
}

fn peak_mebibytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}
