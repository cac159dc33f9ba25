//! Writes an archive of 2 GB and access logs of 10 million lines, and measures the time and memory
//! that `knigge-audit inspect` takes for each.
//!
//! `cargo bench -p knigge-conformance --bench inspect`, with `-- archive` or `-- logs` for a part.
//! `KNIGGE_HTML` names a folder of real pages, and `KNIGGE_WARCIO` a Python that has warcio. Memory
//! is read from `/proc`, so it shows on Linux only.
//!
//! The figures in docs/performance.md are from Debian's `python3.11-doc`, with `inspect` on one
//! core.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

const ROBOTS: &str = "User-agent: *\nCrawl-delay: 2\nDisallow: /private/\n";
const PAGES_OF_A_HOST: u64 = 20;
/// Reads each body as a program that looks at pages would have to.
const WARCIO: &str = "
import sys
from warcio.archiveiterator import ArchiveIterator
for record in ArchiveIterator(open(sys.argv[1], 'rb')):
    record.content_stream().read()
";

fn main() -> Result<()> {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    // `cargo test --all-targets` runs this too, without the flag.
    let share = if has("--bench") { 1 } else { 10_000 };
    let folder = tempfile::tempdir()?;
    let (evidence, robots) = (folder.path().join("evidence"), folder.path().join("robots.txt"));
    if !has("logs") {
        let pages = pages()?;
        for is_gzipped in [true, false] {
            let count = write_archive(&evidence, &pages, 2_000_000_000 / share, is_gzipped)?;
            println!(
                "An archive of {count} pages, {}:",
                if is_gzipped { "gzipped" } else { "plain" }
            );
            let (report, time) = inspect(&evidence, &[])?;
            ensure!(report["finding"]["result"] == "no_breach_found");
            ensure!(report["pages"]["judged"] == count);
            ensure!(report["pages"]["tdm_reserved"].as_u64() >= Some(count / 10));
            if let Ok(python) = std::env::var("KNIGGE_WARCIO") {
                let start = Instant::now();
                ensure!(
                    Command::new(python).args(["-c", WARCIO]).arg(&evidence).status()?.success()
                );
                let [ours, theirs] = [time, start.elapsed()].map(|time| time.as_secs_f64());
                println!(
                    "  warcio reads it in {theirs:.1} s: {:.2} times its speed",
                    theirs / ours
                );
            }
        }
    }
    if !has("archive") {
        fs::write(&robots, ROBOTS)?;
        let (lines, robots) = (10_000_000 / share, robots.display().to_string());
        for (is_caddy, profile) in [(false, None), (true, Some("search-index"))] {
            write_log(&evidence, lines, is_caddy)?;
            let format = if is_caddy { "Caddy's" } else { "the combined" };
            println!("{lines} lines in {format} format, with the profile {profile:?}:");
            let mut options = vec!["--host", "example.com", "--robots", &robots];
            options.extend(profile.into_iter().flat_map(|name| ["--profile", name]));
            let report = inspect(&evidence, &options)?.0;
            ensure!(
                report["finding"]["result"] == "breach" && report["totals"]["requests"] == lines
            );
        }
    }
    Ok(())
}

fn inspect(evidence: &Path, options: &[&str]) -> Result<(Value, Duration)> {
    let (output, start) = (tempfile::NamedTempFile::new()?, Instant::now());
    let mut command = Command::new(env!("CARGO_BIN_EXE_knigge-audit"));
    command.arg("inspect").arg(evidence).args(["--agent", "ExampleBot", "--format", "json"]);
    let mut child = command.args(options).stdout(output.reopen()?).stderr(Stdio::null()).spawn()?;
    let mut peak = 0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.and_then(|it| it.trim_end_matches("kB").trim().parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(10));
    }
    let (time, size) = (start.elapsed(), fs::metadata(evidence)?.len());
    println!("  {} MB in {:.1} s, {} MiB", size / 1_000_000, time.as_secs_f64(), peak / 1024_u64);
    Ok((serde_json::from_slice(&fs::read(output.path())?).context("no report")?, time))
}

fn pages() -> Result<Vec<Vec<u8>>> {
    let Ok(folder) = std::env::var("KNIGGE_HTML") else {
        let word = |n: u64| {
            format!("<li><a href='/{:x}'>Item {}</a>", n.wrapping_mul(0x9e37_79b9), n % 977)
        };
        let page = |page: u64| (0..1200).map(|n| word(page * 1200 + n)).collect::<String>();
        return Ok((0..50).map(|n| format!("<!doctype html>{}", page(n)).into()).collect());
    };
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let pages = files.filter(|file| file.path().extension().is_some_and(|it| it == "html"));
    Ok(pages.map(|file| fs::read(file.path())).collect::<Result<_, _>>()?)
}

/// Hosts with a robots.txt and 20 pages each. One page in ten has a reservation in its last tag, so
/// that it is read to its end. Returns the number of pages.
fn write_archive(path: &Path, pages: &[Vec<u8>], size: u64, is_gzipped: bool) -> Result<u64> {
    let pack = |bytes: &[u8]| -> Result<Vec<u8>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes)?;
        Ok(if is_gzipped { encoder.finish()? } else { bytes.into() })
    };
    let (mut out, mut written, mut count) = (BufWriter::new(File::create(path)?), 0, 0);
    let mut capture = |url: String, second: u64, media_type: &str, body: &[u8]| -> Result<u64> {
        let date = jiff::Timestamp::from_second(1_800_000_000 + second as i64)?;
        let request = "GET / HTTP/1.1\r\nUser-Agent: ExampleBot/1.0\r\n\r\n";
        let length = body.len();
        let head = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n"
        );
        let mut total = 0;
        for (kind, block) in
            [("request", request.into()), ("response", [head.as_bytes(), body].concat())]
        {
            let header = format!(
                "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:x:{kind}{second}>\r\n\
                 WARC-Concurrent-To: <urn:x:request{second}>\r\nWARC-Target-URI: {url}\r\n\
                 WARC-Date: {date}\r\nContent-Type: application/http; msgtype={kind}\r\n\
                 Content-Length: {}\r\n\r\n",
                block.len()
            );
            let record = pack(&[header.as_bytes(), &block, b"\r\n\r\n"].concat())?;
            out.write_all(&record)?;
            total += record.len() as u64;
        }
        Ok(total)
    };
    while written < size {
        let origin = format!("https://www.site{}.example", count / PAGES_OF_A_HOST);
        if count % PAGES_OF_A_HOST == 0 {
            written += capture(
                format!("{origin}/robots.txt"),
                4 * count,
                "text/plain",
                ROBOTS.as_bytes(),
            )?;
        }
        let tag: &[u8] =
            if count % 10 == 0 { b"<meta name=tdm-reservation content=1>" } else { b"" };
        let page = [&pages[count as usize % pages.len()], tag].concat();
        written += capture(format!("{origin}/{count}"), 4 * count + 2, "text/html", &page)?;
        count += 1;
    }
    out.flush()?;
    Ok(count)
}

/// The worst case for memory: every line is the crawler's and has an address of its own, most are
/// breaches, and they come in no order.
fn write_log(path: &Path, lines: u64, is_caddy: bool) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    for number in (0..lines).map(|number| number * 7919 % lines) {
        let time = jiff::Timestamp::from_millisecond(1_800_000_000_001 + 20 * number as i64)?;
        let agent = "Mozilla/5.0 (compatible; ExampleBot/1.0; +https://example.org/bot)";
        match is_caddy {
            true => writeln!(
                out,
                r#"{{"ts":"{time}","request":{{"remote_ip":"192.0.2.1","host":"example.com","uri":"/articles/{number}","headers":{{"User-Agent":["{agent}"]}}}},"duration":0.01,"status":200}}"#
            )?,
            false => writeln!(
                out,
                r#"192.0.2.1 - - [{}] "GET /articles/{number} HTTP/1.1" 200 5120 "-" "{agent}""#,
                time.strftime("%d/%b/%Y:%H:%M:%S +0000")
            )?,
        }
    }
    Ok(out.flush()?)
}
