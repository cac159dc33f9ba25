//! An audit as text and as JSON.

use std::fmt::{self, Write};

use knigge_policy::erasure::Bar;
use knigge_policy::printable;
use serde::Serialize;

use super::{
    Audit, Case, Change, Counters, Difference, Erasure, Findings, Integrity, Place, Replays, Upkeep,
};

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

/// `first` and `last` are the times of the earliest and the latest entry, and `expired_before` is
/// the latest time before which a chain has dropped entries. Checks 2 and 3 do not pass while any
/// entry is a later release's.
pub(crate) fn json(audit: &Audit) -> String {
    let is_covered = audit.later == 0;
    let value = serde_json::json!({
        "format": FORMAT,
        "passed": audit.passed(),
        "sites": audit.sites,
        "entries": audit.entries,
        "erased": audit.erased,
        "expired_before": audit.expired.iter().map(|it| it.expiry.before()).max(),
        "later": audit.later,
        "revisions": audit.revisions,
        "upkeep": audit.upkeep,
        "profile": audit.settings,
        "first": audit.period.map(|period| period.0),
        "last": audit.period.map(|period| period.1),
        "engines": audit.engines,
        "integrity": Judged { passed: audit.integrity.passed(), result: &audit.integrity },
        "replay": Judged { passed: audit.replay.passed() && is_covered, result: &audit.replay },
        "conduct": Judged { passed: audit.conduct.passed() && is_covered, result: &audit.conduct },
    });
    format!("{value:#}\n")
}

pub(crate) fn text(audit: &Audit) -> Result<String, fmt::Error> {
    let mut out = String::new();
    write!(
        out,
        "Sites: {}. Entries: {}, of which {} erased",
        audit.sites, audit.entries, audit.erased
    )?;
    match audit.period {
        Some((first, last)) => writeln!(out, ", from {first:.0} to {last:.0}.")?,
        None => writeln!(out, ".")?,
    }
    if let Some(before) = audit.expired.iter().map(|it| it.expiry.before()).max() {
        let chains = audit.expired.len();
        writeln!(out, "Chains whose entries have expired: {chains}, up to {before:.0}.")?;
    }
    let mut upkeep = Findings::default();
    audit.upkeep.iter().rev().for_each(|change| upkeep.add(|| describe(change)));
    if upkeep.count > 0 {
        writeln!(out, "Done to the crawler's state, latest first:")?;
    }
    list(&mut out, &upkeep, String::clone)?;
    integrity(&mut out, &audit.integrity)?;
    replay(&mut out, audit)?;
    conduct(&mut out, audit)?;
    super::render_settings::text(&mut out, &audit.settings)?;
    let verdict = match (audit.integrity.is_intact(), !audit.has_finding(), audit.integrity.pinned)
    {
        (false, ..) => "FAIL: the log is not intact, so checks 2 and 3 prove nothing.",
        (_, false, _) => "FAIL",
        _ if audit.later > 0 => {
            "NOT VERIFIED: the log was written by a later release. Use its knigge-audit."
        }
        (_, _, false) => "PASS, with an unpinned key",
        _ => "PASS",
    };
    writeln!(out, "\n{verdict}")?;
    Ok(out)
}

fn describe(Upkeep { at, change }: &Upkeep) -> String {
    let what = match change {
        Change::Upgraded { from, to } => {
            format!("upgraded from revision {from} of the rules to revision {to}")
        }
        Change::ClockSet(marks) if marks.last_step() > *at => {
            format!("the clock was corrected, back from {:.0}", marks.last_step())
        }
        Change::ClockSet(marks) => {
            format!("the clock was confirmed, after a pause since {:.0}", marks.last_step())
        }
        Change::Recovered(it) => format!(
            "recovered after a restore, from the export of {:.0}; entries put back: {}, only in \
             that export: {}",
            it.signed, it.restored, it.lost
        ),
    };
    format!("{at:.0}: {what}")
}

/// The heading of check 2 or 3.
fn result(audit: &Audit, has_passed: bool, good: &'static str, bad: &'static str) -> &'static str {
    match has_passed {
        false => bad,
        true if audit.later > 0 => "written by a later release",
        true => good,
    }
}

fn integrity(out: &mut String, integrity: &Integrity) -> fmt::Result {
    let result = match (integrity.is_intact(), integrity.passed()) {
        (false, _) => "DAMAGED",
        _ if !integrity.stamps.passed() => "intact, but the TIMESTAMPS FAIL",
        (_, false) => "intact, but BACK-DATED",
        _ => "intact",
    };
    writeln!(out, "\n1. Chains and signatures: {result}")?;
    if let Some(key) = integrity.key {
        writeln!(out, "   Key {key}")?;
    }
    match integrity.pinned {
        true => writeln!(out, "   The key is the one given with --key.")?,
        false => writeln!(
            out,
            "   The key is unpinned: anyone could have signed this log. Pin the operator's with \
             --key."
        )?,
    }
    if let Some((digest, at)) = integrity.checkpoint.zip(integrity.signed) {
        writeln!(out, "   Checkpoint {} of {at:.0}: {digest}", integrity.last_number)?;
    }
    integrity.stamps.write(out)?;
    if !integrity.complete {
        writeln!(out, "   The log is a selection, and says nothing of other sites.")?;
    }
    if let Some(count) = integrity.compared {
        writeln!(out, "   Chains compared with the earlier export: {count}.")?;
    }
    if !integrity.is_intact() {
        writeln!(
            out,
            "   The bytes are what is signed, so a tool that sorts or reformats the JSON damages a \
             log too."
        )?;
    }
    list(out, &integrity.faults, |fault| fault.message.clone())?;
    list(out, &integrity.stamps.faults, |fault| fault.message.clone())?;
    list(out, &integrity.back_dated, |fault| fault.message.clone())
}

fn replay(out: &mut String, audit: &Audit) -> fmt::Result {
    let Replays { same, unknown, differences, older_rules, strict } = &audit.replay;
    let good = if older_rules.count > 0 {
        "the same decisions, apart from those of older rules"
    } else {
        "the same decisions"
    };
    writeln!(out, "\n2. Replay: {}", result(audit, audit.replay.passed(), good, "DIFFERS"))?;
    writeln!(out, "   Entries that replay the same: {same}. That differ: {}.", differences.count)?;
    let line =
        |difference: &Difference| format!("{}: {}", place(&difference.place), difference.message);
    list(out, differences, line)?;
    if *unknown > 0 {
        writeln!(
            out,
            "   Entries that cannot be replayed, since they follow erased or expired ones: {unknown}."
        )?;
    }
    if audit.later > 0 {
        writeln!(
            out,
            "   Entries written by a later release, which checks 2 and 3 leave out: {}.",
            audit.later
        )?;
    }
    if older_rules.count > 0 {
        let weight = if *strict {
            "With --strict, each is a finding"
        } else {
            "With --strict, each would be a finding"
        };
        writeln!(
            out,
            "   Entries that older rules decided differently: {}. {weight}.",
            older_rules.count
        )?;
    }
    list(out, older_rules, line)
}

fn conduct(out: &mut String, audit: &Audit) -> fmt::Result {
    let conduct = &audit.conduct;
    writeln!(out, "\n3. Promises: {}", result(audit, conduct.passed(), "kept", "BROKEN"))?;
    if let Some(promised) = &audit.settings.promised {
        let name = printable(&promised.name);
        writeln!(
            out,
            "   Judged by {name}, given with --promised, and not by the logged profiles."
        )?;
    }
    writeln!(out, "   Requests: {}.", conduct.requests)?;
    for counters in conduct.promises.iter().filter(|counters| counters.checked > 0) {
        let verdict = if counters.is_kept() { "kept" } else { "BROKEN" };
        writeln!(out, "   {verdict:6} {:43} {}", counters.promise.title(), figures(counters))?;
        list(out, &counters.breaches, breach)?;
    }
    let heading_of = |counters: &Counters| match counters.checked {
        _ if counters.undecided > 0 => "Not shown:",
        0 if counters.unpromised => "Not promised:",
        0 => "No occasion:",
        _ => "",
    };
    for heading in ["Not shown:", "No occasion:", "Not promised:"] {
        let untested = conduct.promises.iter().filter(|counters| heading_of(counters) == heading);
        let untested = untested.map(|counters| counters.promise.as_str());
        for (index, names) in untested.collect::<Vec<_>>().chunks(6).enumerate() {
            writeln!(out, "   {:13} {}", if index == 0 { heading } else { "" }, names.join(" "))?;
        }
    }
    let mut open = Findings::default();
    conduct.erasures.iter().filter_map(outstanding).for_each(|line| open.add(|| line));
    if open.count > 0 {
        writeln!(out, "   Opt-outs with an erasure outstanding:")?;
    }
    list(out, &open, String::clone)?;
    if !conduct.orders.is_empty() {
        let count = |bar| conduct.orders.iter().filter(|it| it.order.bar == bar).count();
        let (erased, restricted) = (count(Bar::Erase), count(Bar::Restrict));
        writeln!(out, "   Erasures of single pages: {erased}. Restrictions: {restricted}.")?;
    }
    let mut revoked = Findings::default();
    conduct.revocations.iter().for_each(|revocation| revoked.add(|| revocation));
    if revoked.count > 0 {
        writeln!(out, "   Opt-outs that the operator has revoked:")?;
    }
    list(out, &revoked, |it| {
        format!("{}: blocked from {:.0} to {:.0}", it.hostname(), it.received(), it.revoked())
    })
}

fn figures(counters: &Counters) -> String {
    let count = match counters.breaches.count {
        0 => format!("{} checked", counters.checked),
        broken => format!("{broken} of {} broken", counters.checked),
    };
    match counters.worst.as_ref().filter(|_| !counters.promise.is_rule()) {
        Some(Case { measure, .. }) => {
            let bound = if counters.promise.is_minimum() { "at least" } else { "at most" };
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
        Erasure { content_erased: None, content_due, .. } => {
            format!("content due by {content_due:.0}")
        }
        Erasure { revoked: Some(_), bytes_erased: None, content_due, .. } => {
            format!("last bytes of its content due by {content_due:.0}")
        }
        Erasure { revoked: Some(_), .. } => return None,
        Erasure { held: true, bytes_erased: None, content_due, .. } => {
            format!("last bytes of its content due by {content_due:.0}; log entries under a hold")
        }
        Erasure { held: true, .. } => "log entries under a hold".into(),
        Erasure { log_erased: None, log_due, .. } => format!("log entries due by {log_due:.0}"),
        _ => return None,
    };
    Some(format!("{}: {state}", erasure.place.hostname))
}

fn place(place: &Place) -> String {
    format!(
        "{} entry {}, {}, {}",
        place.site,
        place.seq,
        place.at,
        place.url.as_ref().unwrap_or(&place.hostname)
    )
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
