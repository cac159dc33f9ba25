//! Writes logs of a million entries, and measures `knigge-audit verify` and `report` on each: on one
//! core, on all, and beside `sha256sum`.
//!
//! `cargo bench -p knigge-conformance --bench verify`. Each log takes about 1 GB of the temporary
//! folder, twice while it is written. It needs Linux, for `taskset` and `/proc`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use knigge_policy::log::{Chain, Checkpoint, Export, Heads, SigningKey};
use knigge_policy::{Engine, Head, Kind, Profile, Scope, Site, Task, Timestamp, Verdict};

const ENTRIES: u64 = 1_000_000;
const PAGE: &str =
    "<!doctype html><title>A page</title><meta name=robots content='max-snippet:120'><p>Text.</p>";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    // `cargo test --all-targets` runs this too, without the flag.
    let entries =
        if arguments.iter().any(|argument| argument == "--bench") { ENTRIES } else { 1000 };
    for sites in [1, entries / 1000, entries / 10] {
        let mut log = tempfile::NamedTempFile::new()?;
        write_log(log.as_file_mut(), sites, entries / sites)?;
        // Else the disk would still be busy with it.
        log.as_file().sync_all()?;
        println!("{sites} sites, {} MB:", log.as_file().metadata()?.len() / 1_000_000);
        let (hashing, _) = measure(&["sha256sum"], log.path())?;
        for command in ["verify", "report"] {
            let program = env!("CARGO_BIN_EXE_knigge-audit");
            let (alone, _) =
                measure(&["taskset", "--cpu-list", "0", program, command], log.path())?;
            let (seconds, mebibytes) = measure(&[program, command], log.path())?;
            println!(
                "  {command}: {seconds:.1} s and {mebibytes} MiB, {:.2} × as fast as on one core, \
                 {:.2} × the time of sha256sum",
                alone / seconds,
                seconds / hashing
            );
        }
    }
    Ok(())
}

/// The seconds of a run, which must pass, and its peak of memory.
fn measure(command: &[&str], log: &Path) -> Result<(f64, u64)> {
    let (mut run, started, mut mebibytes) = (Command::new(command[0]), Instant::now(), 0);
    let mut child = run.args(&command[1..]).arg(log).stdout(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        mebibytes = mebibytes.max(peak_mebibytes(child.id()).unwrap_or(0));
        std::thread::sleep(Duration::from_millis(20));
    }
    ensure!(child.wait()?.success(), "{run:?} failed");
    Ok((started.elapsed().as_secs_f64(), mebibytes))
}

fn peak_mebibytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<u64>().ok()? / 1024)
}

fn write_log(file: &mut File, sites: u64, entries_each: u64) -> Result<()> {
    let profile = Profile::preset("search-index")?
        .with_token("ExampleBot")?
        .with_url("https://example.org/bot")?;
    let (engine, key) = (Engine::new(profile)?, SigningKey::from_seed(&[7; 32]));
    let start: Timestamp = "2026-03-03T12:00:00Z".parse()?;

    // The checkpoint stands first and signs the heads, so the chains wait in a second file.
    let mut spool = BufWriter::new(tempfile::tempfile()?);
    let no_heads = Heads::from_iter::<[Chain; 0]>([]);
    let mut draft =
        Export::new(&key, &no_heads, &Checkpoint::sign(&no_heads, None, &key, start), true);
    let mut chains = Vec::new();
    for number in 0..sites {
        let mut crawl = Crawl::new(&engine, &format!("site-{number}.example"), start);
        let mut lines = Vec::new();
        while crawl.chain.entries() < entries_each {
            let page = crawl.next_page()?;
            crawl.fetch(&page, &draft, &mut lines)?;
        }
        writeln!(
            spool,
            "{}\n{}",
            draft.site(0, &crawl.chain),
            draft.file(crawl.robots.as_bytes())
        )?;
        spool.write_all(&lines)?;
        chains.push(crawl.chain);
    }

    let heads = Heads::from_iter(&chains);
    let checkpoint = Checkpoint::sign(&heads, None, &key, Timestamp::MAX);
    let mut export = Export::new(&key, &heads, &checkpoint, true);
    writeln!(file, "{}\n{}", export.header(), export.checkpoint(&checkpoint))?;
    engine.logged_profiles().try_for_each(|text| writeln!(file, "{}", export.profile(text)))?;
    let mut spool = spool.into_inner()?;
    spool.rewind()?;
    io::copy(&mut spool, file)?;
    for (index, chain) in chains.iter().enumerate() {
        export.site(index, chain);
    }
    Ok(writeln!(file, "{}", export.end())?)
}

/// One site, crawled a new page after another.
struct Crawl<'a> {
    engine: &'a Engine,
    site: Site,
    chain: Chain,
    robots: String,
    now: Timestamp,
    pages: u32,
}

impl<'a> Crawl<'a> {
    fn new(engine: &'a Engine, name: &str, now: Timestamp) -> Self {
        let rules: String =
            (0..30).map(|number| format!("Disallow: /section-{number}/*.php\n")).collect();
        let robots =
            format!("# {name}\nUser-agent: *\nContent-Signal: search=yes, ai-train=no\n{rules}");
        Self { engine, site: Site::new(name), chain: Chain::new(name), robots, now, pages: 0 }
    }

    fn next_page(&mut self) -> Result<Task> {
        self.pages += 1;
        let url = format!(
            "https://www.{}/articles/2026/an-article-with-a-title-{}",
            self.site.name(),
            self.pages
        );
        let mut task = Task::seed(url.parse()?, Scope::Host);
        task.set_known_pages(self.pages);
        Ok(task)
    }

    fn fetch(&mut self, task: &Task, export: &Export<'_>, lines: &mut Vec<u8>) -> Result<()> {
        let mut log = |chain: &mut Chain, effects: &knigge_policy::Effects| {
            effects.records().iter().try_for_each(|record| {
                writeln!(lines, "{}", export.entry(&chain.append(record, [1; 16])))
            })
        };
        let mut stack = vec![task.clone()];
        while let Some(task) = stack.last() {
            let decision = self.engine.decide(&mut self.site, task, self.now);
            log(&mut self.chain, decision.effects())?;
            match decision.into_verdict() {
                Verdict::Delay(wait) => self.now = wait.until(),
                Verdict::FetchFirst(file) => stack.push(file),
                Verdict::Deny => bail!("{} is refused", task.url()),
                Verdict::Allow(ticket) => {
                    let (status, media_type, body) = match task.kind() {
                        Kind::Robots => (200, "text/plain", &*self.robots),
                        Kind::Page => (200, "text/html", PAGE),
                        _ => (404, "text/plain", ""),
                    };
                    let head = Head::new(
                        status,
                        [("content-type", media_type), ("etag", "\"5f3a-61b2c\"")],
                    );
                    self.now = self.now + Duration::from_millis(120);
                    let outcome = self.engine.settle(
                        &mut self.site,
                        &ticket.answered(&head, body.as_bytes()),
                        self.now,
                    );
                    log(&mut self.chain, outcome.effects())?;
                    self.now = outcome.wait().and_then(|wait| wait.until()).unwrap_or(self.now);
                    stack.pop();
                }
            }
        }
        Ok(())
    }
}
