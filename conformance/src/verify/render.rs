//! An audit as text and as JSON.

use std::fmt::{self, Write};

use knigge_policy::printable;
use serde::Serialize;

use super::{Audit, Case, Conduct, Erasure, Findings, Integrity, Place, Replays, Tally};

/// The version of the JSON.
const FORMAT: u32 = 1;

/// How many findings of one kind the text shows.
const MAX_SHOWN: usize = 10;

#[derive(Serialize)]
struct Judged<'a, T> {
    passed: bool,
    #[serde(flatten)]
    result: &'a T,
}

pub(crate) fn json(audit: &Audit) -> String {
    let value = serde_json::json!({
        "format": FORMAT,
        "passed": audit.passed(),
        "sites": audit.sites,
        "entries": audit.entries,
        "erased": audit.erased,
        "first": audit.period.map(|period| period.0),
        "last": audit.period.map(|period| period.1),
        "engines": audit.engines,
        "integrity": Judged { passed: audit.integrity.passed(), result: &audit.integrity },
        "replay": Judged { passed: audit.replay.passed(), result: &audit.replay },
        "conduct": Judged { passed: audit.conduct.passed(), result: &audit.conduct },
    });
    format!("{value:#}\n")
}

pub(crate) fn text(audit: &Audit) -> Result<String, fmt::Error> {
    let mut out = String::new();
    write!(out, "Sites: {}. Entries: {}, of which {} erased", audit.sites, audit.entries, audit.erased)?;
    match audit.period {
        Some((first, last)) => writeln!(out, ", from {first:.0} to {last:.0}.")?,
        None => writeln!(out, ".")?,
    }
    integrity(&mut out, &audit.integrity)?;
    replay(&mut out, audit)?;
    conduct(&mut out, &audit.conduct)?;
    let verdict = match (audit.integrity.passed(), audit.passed(), audit.integrity.pinned) {
        (false, ..) => "FAIL: the log is not intact, so checks 2 and 3 prove nothing.",
        (_, false, _) => "FAIL",
        (_, _, false) => "PASS, with an unpinned key",
        _ => "PASS",
    };
    writeln!(out, "\n{verdict}")?;
    Ok(out)
}

fn integrity(out: &mut String, integrity: &Integrity) -> fmt::Result {
    writeln!(out, "\n1. Chains and signatures: {}", if integrity.passed() { "intact" } else { "DAMAGED" })?;
    if let Some(key) = integrity.key {
        writeln!(out, "   Key {key}")?;
    }
    match integrity.pinned {
        true => writeln!(out, "   The key is the one given with --key.")?,
        false => {
            writeln!(out, "   The key is unpinned: anyone could have signed this log. Pin the operator's with --key.")?
        }
    }
    if let Some((digest, at)) = integrity.checkpoint.zip(integrity.signed) {
        writeln!(out, "   Checkpoint {} of {at:.0}: {digest}", integrity.checkpoints)?;
    }
    if !integrity.complete {
        writeln!(out, "   The log is a selection, and says nothing of other sites.")?;
    }
    if let Some(count) = integrity.compared {
        writeln!(out, "   Chains compared with the earlier export: {count}.")?;
    }
    if !integrity.passed() {
        writeln!(
            out,
            "   The bytes are what is signed, so a tool that sorts or reformats the JSON damages a log too."
        )?;
    }
    list(out, &integrity.faults, |fault| fault.message.clone())
}

fn replay(out: &mut String, audit: &Audit) -> fmt::Result {
    let Replays { same, unknown, differences } = &audit.replay;
    writeln!(out, "\n2. Replay: {}", if audit.replay.passed() { "the same decisions" } else { "DIFFERS" })?;
    writeln!(out, "   Entries that replay the same: {same}. That differ: {}.", differences.count)?;
    if *unknown > 0 {
        writeln!(out, "   Entries that cannot be replayed, since they follow erased ones: {unknown}.")?;
    }
    let ours = env!("CARGO_PKG_VERSION");
    for theirs in audit.engines.iter().filter(|theirs| *theirs != ours) {
        writeln!(out, "   Engine {theirs:?} wrote entries, and {ours} replays them. Versions may decide differently.")?;
    }
    list(out, differences, |difference| format!("{}: {}", place(&difference.place), difference.message))
}

fn conduct(out: &mut String, conduct: &Conduct) -> fmt::Result {
    writeln!(out, "\n3. Promises: {}", if conduct.passed() { "kept" } else { "BROKEN" })?;
    writeln!(out, "   Requests: {}.", conduct.requests)?;
    for tally in conduct.promises.iter().filter(|tally| tally.checked > 0) {
        let verdict = if tally.is_kept() { "kept" } else { "BROKEN" };
        writeln!(out, "   {verdict:6} {:43} {}", tally.promise.title(), figures(tally))?;
        list(out, &tally.breaches, breach)?;
    }
    let untested = conduct.promises.iter().filter(|tally| tally.checked == 0).map(|tally| tally.promise.as_str());
    for (index, names) in untested.collect::<Vec<_>>().chunks(6).enumerate() {
        writeln!(out, "   {:12} {}", if index == 0 { "No occasion:" } else { "" }, names.join(" "))?;
    }
    let mut open = Findings::default();
    conduct.erasures.iter().filter_map(outstanding).for_each(|line| open.add(|| line));
    if open.count > 0 {
        writeln!(out, "   Opt-outs with an erasure outstanding:")?;
    }
    list(out, &open, String::clone)
}

fn figures(tally: &Tally) -> String {
    let count = match tally.breaches.count {
        0 => format!("{} checked", tally.checked),
        broken => format!("{broken} of {} broken", tally.checked),
    };
    match tally.worst.as_ref().filter(|_| !tally.promise.is_rule()) {
        Some(Case { measure, .. }) => {
            let bound = if tally.promise.is_minimum() { "at least" } else { "at most" };
            format!("{count}; {bound} {}, worst {}", measure.limit, measure.observed)
        }
        None => count,
    }
}

fn breach(Case { measure, place: at }: &Case) -> String {
    match measure.promise.is_rule() {
        true => place(at),
        false => format!("{}: {} against {}", place(at), measure.observed, measure.limit),
    }
}

fn outstanding(erasure: &Erasure) -> Option<String> {
    let state = match erasure {
        Erasure { content_erased: None, content_due, .. } => format!("content due by {content_due:.0}"),
        Erasure { held: true, .. } => "log entries under a hold".into(),
        Erasure { log_erased: None, log_due, .. } => format!("log entries due by {log_due:.0}"),
        _ => return None,
    };
    Some(format!("{}: {state}", erasure.place.hostname))
}

fn place(place: &Place) -> String {
    format!("{} entry {}, {}, {}", place.site, place.seq, place.at, place.url.as_ref().unwrap_or(&place.hostname))
}

fn list<T>(out: &mut String, findings: &Findings<T>, line: impl Fn(&T) -> String) -> fmt::Result {
    for finding in findings.listed.iter().take(MAX_SHOWN) {
        writeln!(out, "     - {}", printable(&line(finding)))?;
    }
    match findings.count.saturating_sub(findings.listed.len().min(MAX_SHOWN) as u64) {
        0 => Ok(()),
        rest => writeln!(out, "     - and {rest} more"),
    }
}
