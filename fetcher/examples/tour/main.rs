//! Crawls six sample sites for 18 simulated days, then writes the log, the reports and the bot
//! page.
//!
//! `cargo run -p knigge --example tour [FOLDER]`

mod sites;
mod stage;

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Parser;
use knigge::policy::{Profile, Url};
use knigge::{CrawlOptions, Filter, Options, State};
use knigge_conformance::cli::{botpage, report};

const PROFILE: &str = include_str!("profile.toml");

/// The day on which each site is added.
const SEEDS: [(u64, &str); 6] = [
    (0, "http://news.example/"),
    (1, "http://shop.example/"),
    (2, "http://photos.example/"),
    (3, "http://forum.example/"),
    (4, "http://journal.example/"),
    (5, "http://tickets.example/"),
];
const OPT_OUT_DAY: u64 = 13;
const DAYS: u64 = 18;

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).map_or(PathBuf::from("knigge-tour"), PathBuf::from);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let folder = std::path::absolute(folder)?;
    eprintln!("Crawling {} sample sites on loopback, for {DAYS} simulated days.", SEEDS.len());
    crawl(&folder)?;

    let complaint = ["--site", "news.example", "--since", "3.3.2026", "--until", "3.3.2026"];
    for (lang, language) in [("en", "English"), ("de", "German")] {
        println!("\nIn {language}:");
        for (name, about, selection) in [
            ("report", "The whole crawl", &[][..]),
            ("complaint", "\"You crawled us on 3 March\"", &complaint[..]),
        ] {
            let file = folder.join(format!("{name}.{lang}.html"));
            write_report(&folder, &[selection, &["--lang", lang]].concat(), File::create(&file)?)?;
            println!("  {about:29} {}", file.display());
        }
        let (profile, file) =
            (folder.join("profile.toml"), folder.join(format!("bot.{lang}.html")));
        let args =
            parse(["--profile".as_ref(), profile.as_os_str(), "--lang".as_ref(), lang.as_ref()])?;
        botpage::write(&args, File::create(&file)?)?;
        println!("  {:29} {}", "The bot's public page", file.display());
    }
    println!("\nFor knigge-audit verify and report:");
    for (about, name) in [("The signed log", "log.jsonl"), ("Its public key", "key.txt")] {
        println!("  {about:29} {}", folder.join(name).display());
    }
    Ok(())
}

/// Leaves the profile, the log and its public key in the folder.
fn crawl(folder: &Path) -> Result<()> {
    let calendar = Arc::new(stage::Calendar::default());
    let mut options = Options::default();
    options.profile = Some(Profile::parse(PROFILE.as_bytes())?);
    options.dangerous_clock = Some(calendar.clone());
    let scratch = tempfile::tempdir()?;
    let mut state = State::open(scratch.path().join("state"), &options)?;

    let mut how = CrawlOptions::default();
    // One request at a time, since each moves the shared clock.
    (how.workers, how.max_wait) = (1, None);
    how.network.proxy = Some(format!("http://{}", stage::serve(calendar.clone())?));
    how.network.dangerous_allow_private = true;
    for day in 0..DAYS {
        if day == OPT_OUT_DAY {
            state
                .opt_out(&["forum.example"], true)?
                .into_iter()
                .try_for_each(|receipt| receipt.map(drop))?;
        }
        let seeds = SEEDS.iter().filter(|seed| seed.0 == day).map(|seed| Url::parse(seed.1));
        calendar.stop_on(day + 1);
        let is_over = |_: &_| {
            if calendar.day() > day { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        state.crawl(seeds.collect::<Result<Vec<_>, _>>()?, &how, is_over)?;
    }

    fs::write(folder.join("profile.toml"), PROFILE)?;
    fs::write(folder.join("key.txt"), format!("{}\n", state.public_key()?))?;
    let mut log = Vec::new();
    state.export_log(&Filter::default(), &mut log)?;
    Ok(fs::write(folder.join("log.jsonl"), log)?)
}

/// Does what `knigge-audit report log.jsonl --key key.txt --timezone Europe/Berlin` does, with more
/// options.
fn write_report(folder: &Path, options: &[&str], out: impl std::io::Write) -> Result<String> {
    let (log, key) = (folder.join("log.jsonl"), folder.join("key.txt"));
    let options = ["--timezone", "Europe/Berlin"].iter().chain(options).map(AsRef::as_ref);
    report::write(
        &parse([log.as_os_str(), "--key".as_ref(), key.as_os_str()].into_iter().chain(options))?,
        out,
    )
}

fn parse<'a, A: clap::Args>(words: impl IntoIterator<Item = &'a std::ffi::OsStr>) -> Result<A> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Line<A: clap::Args> {
        #[command(flatten)]
        args: A,
    }
    Ok(Line::try_parse_from(words)?.args)
}

#[test]
fn the_tour_meets_every_signal_and_keeps_every_promise() {
    let folder = tempfile::tempdir().unwrap();
    crawl(folder.path()).unwrap();
    let mut json = Vec::new();
    write_report(folder.path(), &["--format", "json"], &mut json).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&json).unwrap();
    assert_eq!(report["finding"]["result"], "no_breach_found", "{:#}", report["finding"]);
    let signals = report["signals"].as_array().unwrap();
    assert!(
        signals.len() >= 14 && signals.iter().all(|signal| signal["present"] != 0),
        "{signals:#?}"
    );
    let appeared = &report["reservations"]["listed"][0];
    assert_eq!(appeared["host"], "news.example");
    assert!(appeared["last_absent"].as_str().unwrap().starts_with("2026-03-07"), "{appeared:#}");
    assert_eq!(report["pauses"]["count"], 2);
    assert_eq!(report["opt_outs"]["listed"][0]["content"]["state"], "done");
}
