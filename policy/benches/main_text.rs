//! How well and how fast the main content is found, beside Python's trafilatura.
//!
//! `KNIGGE_HTML` names a folder of pages with a `gold.jsonl`, and `KNIGGE_TRAFILATURA` a Python
//! that has trafilatura. Without them it times only pages that are built to be slow.
//!
//! Each line of `gold.jsonl` names a `file`, and passages that its main text has (`with`) and lacks
//! (`without`). No rule was fitted to every second page, so the two halves are scored apart too.
//!
//! The extractor is our own, since the crates `trafilatura` 0.6, `rs-trafilatura` 0.2 and
//! `dom_smoothie` 0.19 score an F1 of 0.895 to 0.901 at 3 to 17 ms a page. All build a tree with
//! html5ever, whose time is quadratic in the nesting, and the first reads the clock, which this
//! crate may not.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod race;
mod real_pages;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;

use knigge_policy::page::HtmlPage;
use knigge_policy::{Head, Timestamp};
use race::{Pass, once, race};
use real_pages::{Page, Score, profile, read};

const ALL: &str = "['text', 'snippet', 'main_text', 'published']";

#[derive(serde::Deserialize)]
struct Extracted {
    text: String,
    date: Option<String>,
    seconds: f64,
}

fn peer(folder: &Path) -> Option<BTreeMap<String, Extracted>> {
    let mut python = Command::new(std::env::var_os("KNIGGE_TRAFILATURA")?);
    let output = python.arg("-c").arg(include_str!("real_pages/peer.py")).arg(folder).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(serde_json::from_slice(&output.stdout).unwrap())
}

/// Whether half of the snippet's runs of four words stand in the text.
fn is_from(snippet: &str, text: &str) -> bool {
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Vec::from_iter(words.map(String::from))
    };
    let (snippet, text) = (words(snippet), words(text));
    let found = snippet.windows(4).filter(|run| text.windows(4).any(|other| other == *run)).count();
    found > 0 && 2 * found >= snippet.windows(4).len()
}

fn score(pages: &[Page], peer: Option<&BTreeMap<String, Extracted>>) {
    let all = profile(ALL);
    let ours = Vec::from_iter(pages.iter().map(|page| (page, read(page, &all))));
    for (name, skip, step) in [("all", 0, 1), ("odd lines", 0, 2), ("even lines", 1, 2)] {
        let part = || ours.iter().skip(skip).step_by(step);
        let texts = part().map(|(page, it)| (*page, it.main_text().unwrap_or_default().into()));
        println!("main_text, {name}: {}", Score::of(texts));
        let Some(peer) = peer else { continue };
        let texts = part().map(|(page, _)| (*page, peer[&page.file].text.clone()));
        println!("trafilatura, {name}: {}", Score::of(texts));
    }
    let texts = ours.iter().map(|(page, it)| (*page, it.text().unwrap_or_default().into()));
    println!("text: {}", Score::of(texts));
    let Some(peer) = peer else { return };
    let pairs = || ours.iter().map(|(page, it)| (it, &peer[&page.file]));
    let snippets = pairs().filter(|(it, peer)| is_from(it.snippet().unwrap_or(""), &peer.text));
    println!("snippets from trafilatura's text: {} of {}", snippets.count(), pages.len());
    let dated = || pairs().filter(|(it, _)| it.published().is_some());
    let same = dated().filter(|(it, peer)| it.published() == peer.date.as_deref());
    println!("published: {}, of which {} as trafilatura", dated().count(), same.count());
    let seconds: f64 = peer.values().map(|it| it.seconds).sum();
    println!("trafilatura: {:.2} ms a page", 1e3 * seconds / pages.len() as f64);
}

fn time(pages: &[Page]) {
    let fields = [("text", "['text']"), ("and snippet", "['text', 'snippet']"), ("and all", ALL)];
    let passes = fields.map(|(name, fields)| -> Pass<'_> {
        let profile = profile(fields);
        (name, Box::new(move || pages.iter().for_each(|it| drop(black_box(read(it, &profile))))))
    });
    let seconds = race(&mut race::criterion(), "main_text", &passes);
    let bytes: usize = pages.iter().map(|page| page.html.len()).sum();
    println!("\n{} pages of {} kB on average", pages.len(), bytes / pages.len() / 1000);
    for ((name, _), seconds) in passes.iter().zip(seconds) {
        println!("{name}: {:.2} ms a page", 1e3 * seconds / pages.len() as f64);
    }
}

fn main() {
    // `cargo test` runs benchmarks too, without this argument.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    if let Some(folder) = std::env::var_os("KNIGGE_HTML") {
        let pages = real_pages::load(folder.as_ref());
        time(&pages);
        score(&pages, peer(folder.as_ref()).as_ref());
    }
    let (url, token) = ("https://example.com/".parse().unwrap(), "ExampleBot".parse().unwrap());
    let (head, all) = (Head::new(200, [("content-type", "text/html")]), profile(ALL));
    for unit in ["<div>", "<div>a", "<b></i>", "<h1>a<div class=nav-x>", "<time datetime=1>"] {
        let html = unit.repeat((2 << 20) / unit.len());
        let read =
            || HtmlPage::read(html.as_ref(), &head, &url, &token, all.general(), Timestamp::MIN);
        println!("2 MiB of {unit}: {:.0} ms", 1e3 * once(|| drop(black_box(read()))));
    }
}
