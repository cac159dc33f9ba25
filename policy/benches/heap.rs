//! The heap that robots.txt parsers use. `peers` runs this as a process of its own, because
//! counting slows allocation.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods)]

mod robots_inputs;

use std::hint::black_box;

use allocation_counter::AllocationInfo;
use knigge_policy::robots::Robots;
use knigge_policy::{Reading, Token};
use robots_inputs::{AGENT, corpus, hostile, url};

/// The heap's use by `work`, while its result lives.
fn count<T>(work: impl FnOnce() -> T) -> AllocationInfo {
    let mut _result = None;
    allocation_counter::measure(|| _result = Some(black_box(work())))
}

/// The mean bytes that a parsed file keeps, its own fields included.
fn kept<T>(name: &str, files: &[Vec<u8>], parse: impl Fn(&[u8]) -> T) -> f64 {
    let total = count(|| files.iter().map(|file| parse(file)).collect::<Box<[T]>>()).bytes_current;
    let mean = total as f64 / files.len() as f64;
    println!("kept for each file: {name} {mean:.0} B");
    mean
}

fn main() {
    // `cargo test` runs benchmarks too, without this argument.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let (files, token) = (corpus(), AGENT.parse::<Token>().unwrap());
    let parse = |file: &[u8]| Robots::parse(file, &token, Reading::Cautious);

    for (name, file, url) in hostile() {
        let peak = count(|| parse(&file).check(&url).is_allowed()).bytes_max;
        println!("peak heap, hostile/{name}: knigge {:.1} MiB", peak as f64 / f64::from(1 << 20));
    }

    let parsed: Vec<_> = files.iter().map(|file| parse(file)).collect();
    let urls = ["/", "/search?q=caf%c3%a9", &format!("/{}", "*".repeat(8191))].map(url);
    let checks = || {
        parsed
            .iter()
            .flat_map(|robots| urls.iter().filter(|url| robots.check(url).is_allowed()))
            .count()
    };
    println!(
        "allocations in {} checks: knigge {}",
        parsed.len() * urls.len(),
        count(checks).count_total
    );

    let ours = kept("knigge", &files, parse);
    let robotxt = kept("robotxt", &files, |file| robotxt::Robots::parse(file, AGENT));
    let texting =
        kept("texting_robots", &files, |file| texting_robots::Robot::new(AGENT, file).ok());
    println!("memory_ratio {:.2}", robotxt.min(texting) / ours);
}
