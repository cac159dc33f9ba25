//! Our robots.txt parser and matcher beside robotxt and texting_robots, on the same inputs in one
//! run.
//!
//! Ours runs in the cautious reading and gives the deciding line. The summary takes each parser's
//! fastest pass over the input, and its last three lines are the best peer's cost over ours.
//!
//! Our budget of work for wildcards is counted in steps, so that a verdict is the same on every
//! machine. So one of half the speed misses the target for hostile files.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod race;
mod robots_inputs;

use std::hint::black_box;
use std::process::{Command, Stdio};

use criterion::Criterion;
use knigge_policy::robots::Robots;
use knigge_policy::{Reading, Token, Url};
use race::{Pass, once, race};
use robots_inputs::{AGENT, corpus, hostile, url};

/// Checked against every file.
const TYPICAL_PATHS: [&str; 5] = [
    "/",
    "/about/team",
    "/blog/2026/03/how-we-brew-green-tea.html",
    "/products/kettle?colour=red&page=2",
    "/wiki/Caf%C3%A9_culture",
];

/// A parser, called through the fastest way that it offers.
trait Parser: Sized {
    const NAME: &str;
    fn parse(file: &[u8], token: &Token) -> Self;
    fn check(&self, url: &Url);
}

impl Parser for Robots {
    const NAME: &str = "knigge";
    fn parse(file: &[u8], token: &Token) -> Self {
        Self::parse(file, token, Reading::Cautious)
    }
    fn check(&self, url: &Url) {
        let found = self.check(url);
        black_box((found.is_allowed(), found.line()));
    }
}

impl Parser for robotxt::Robots {
    const NAME: &str = "robotxt";
    fn parse(file: &[u8], token: &Token) -> Self {
        Self::parse(file, token.as_str())
    }
    fn check(&self, url: &Url) {
        black_box(self.is_url_allowed(url));
    }
}

/// A file that it rejects costs it no checks.
type Texting = Option<texting_robots::Robot>;

impl Parser for Texting {
    const NAME: &str = "texting_robots";
    fn parse(file: &[u8], token: &Token) -> Self {
        texting_robots::Robot::new(token.as_str(), file).ok()
    }
    fn check(&self, url: &Url) {
        // Given a whole URL, it would parse it again.
        black_box(self.as_ref().map(|robot| robot.allowed(&url[url::Position::BeforePath..])));
    }
}

/// Dropping the result is included.
fn parsing<'a, P: Parser>(files: &'a [Vec<u8>], token: &'a Token) -> Pass<'a> {
    (
        P::NAME,
        Box::new(move || {
            files.iter().for_each(|file| drop(black_box(P::parse(black_box(file), token))))
        }),
    )
}

/// A file, and the URLs to check against it.
type Site<'a> = (&'a [u8], Vec<Url>);

fn checking<'a, P: Parser + 'a>(sites: &'a [Site<'_>], token: &Token) -> Pass<'a> {
    let parsed: Vec<_> = sites.iter().map(|(file, urls)| (P::parse(file, token), urls)).collect();
    let pass = move || {
        parsed
            .iter()
            .for_each(|(robots, urls)| urls.iter().for_each(|url| robots.check(black_box(url))))
    };
    (P::NAME, Box::new(pass))
}

/// Each parser's seconds for one of the `units` in a pass.
fn race_parsers(
    criterion: &mut Criterion,
    group: &str,
    passes: [Pass<'_>; 3],
    units: usize,
) -> [f64; 3] {
    let seconds = race(criterion, group, &passes);
    std::array::from_fn(|parser| seconds[parser] / units as f64)
}

/// Seconds for each check.
fn race_checks(
    criterion: &mut Criterion,
    group: &str,
    sites: &[Site<'_>],
    token: &Token,
) -> [f64; 3] {
    let passes = [checking::<Robots>, checking::<robotxt::Robots>, checking::<Texting>]
        .map(|pass| pass(sites, token));
    race_parsers(criterion, group, passes, sites.iter().map(|(_, urls)| urls.len()).sum())
}

fn parse_and_check<P: Parser>(file: &[u8], token: &Token, url: &Url) {
    P::parse(black_box(file), token).check(black_box(url));
}

/// The typical URLs, and up to five made from rules spread over the file.
fn urls_for(file: &[u8]) -> Vec<Url> {
    let text = String::from_utf8_lossy(file);
    let patterns =
        text.lines().filter_map(|line| line.split_once("llow:")?.1.split_whitespace().next());
    let patterns: Vec<_> = patterns.filter(|pattern| pattern.starts_with('/')).collect();
    let spread = patterns.iter().step_by(patterns.len().div_ceil(5).max(1));
    let derived =
        spread.map(|pattern| format!("{pattern}*").replace("$*", "").replace('*', "item-42"));
    TYPICAL_PATHS.into_iter().map(url).chain(derived.map(|path| url(&path))).collect()
}

/// 20,000 rules in no order that fit in the 500 KiB which every parser reads, and URLs of which
/// half match one.
fn many_rules() -> (Vec<u8>, Vec<Url>) {
    let rules: String =
        (0..20_000).map(|n| format!("Disallow: /item/{}/\n", n * 7919 % 20_000 * 2)).collect();
    let urls = (0..100).map(|n| url(&format!("/item/{}/reviews", n * 397))).collect();
    (format!("User-agent: *\n{rules}").into(), urls)
}

fn heap_figures() -> String {
    let arguments = ["bench", "--quiet", "-p", env!("CARGO_PKG_NAME"), "--bench", "heap"];
    let output =
        Command::new(env!("CARGO")).args(arguments).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "the heap benchmark failed");
    String::from_utf8(output.stdout).unwrap()
}

fn row(measure: &str, unit: &str, figures: [f64; 3]) -> String {
    let [ours, robotxt, texting] = figures;
    format!(
        "{measure}, {unit}: knigge {ours:.1}, robotxt {robotxt:.1}, texting_robots {texting:.1}"
    )
}

fn main() {
    // `cargo test` runs benchmarks too, without this argument.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let mut criterion = race::criterion();
    let token: Token = AGENT.parse().unwrap();

    let files = corpus();
    let passes = [parsing::<Robots>, parsing::<robotxt::Robots>, parsing::<Texting>]
        .map(|pass| pass(&files, &token));
    let parse = race_parsers(&mut criterion, "parse", passes, files.iter().map(Vec::len).sum());
    let sites: Vec<_> = files.iter().map(|file| (&file[..], urls_for(file))).collect();
    let check = race_checks(&mut criterion, "check", &sites, &token);
    let (file, urls) = many_rules();
    let many = race_checks(&mut criterion, "many_rules", &[(&file, urls)], &token);

    let mut rows = vec![
        row(&format!("parse {} files", files.len()), "MB/s", parse.map(|seconds| 1e-6 / seconds)),
        row("check", "ns", check.map(|seconds| seconds * 1e9)),
        row("check against 20,000 rules", "ns", many.map(|seconds| seconds * 1e9)),
    ];
    for (name, file, url) in hostile() {
        let pass = Box::new(|| parse_and_check::<Robots>(&file, &token, &url));
        let ours = race(&mut criterion, "hostile", &[(name, pass)])[0];
        if !ours.is_nan() {
            // The peers take too long to repeat.
            let robotxt = once(|| parse_and_check::<robotxt::Robots>(&file, &token, &url));
            let texting = once(|| parse_and_check::<Texting>(&file, &token, &url));
            let code = Robots::parse(&file, &token, Reading::Cautious).check(&url).code().as_str();
            let measure = format!("parse and check hostile/{name} ({code})");
            rows.push(row(&measure, "ms", [ours, robotxt, texting].map(|seconds| seconds * 1e3)));
        }
    }

    let heap = heap_figures();
    let (heap_rows, memory_ratio) = heap.trim_end().rsplit_once('\n').unwrap();
    let ratio = |[ours, robotxt, texting]: [f64; 3]| robotxt.min(texting) / ours;
    println!("\n{}\n{heap_rows}\n", rows.join("\n"));
    println!("parse_ratio {:.2}\ncheck_ratio {:.2}\n{memory_ratio}", ratio(parse), ratio(check));
}
