//! The changes of the profile and its weaker settings, as text.

use std::fmt::{self, Write};

use knigge_policy::printable;

use super::{Findings, InForce, Settings, Weaker};
use crate::source::shortened;

/// How many times or hosts a line names.
const MAX_NAMED: usize = 3;

pub(super) fn text(out: &mut String, settings: &Settings) -> fmt::Result {
    let Settings { changes, weaker, .. } = settings;
    if changes.is_empty() && weaker.count == 0 {
        return Ok(());
    }
    writeln!(out, "\nThe profile, on which the three checks pass no judgement:")?;
    if let Some(last) = changes.last() {
        writeln!(out, "   Changes: {}, the last at {last:.0}.", changes.len())?;
    }
    writeln!(out, "   Weaker settings: {}.", weaker.count)?;
    for row in &weaker.listed {
        writeln!(out, "     - {}", printable(&line(row)))?;
    }
    match weaker.count - weaker.listed.len() as u64 {
        0 => Ok(()),
        rest => writeln!(out, "     - and {rest} more"),
    }
}

fn line(row: &Weaker) -> String {
    let stricter = [
        (format!("the preset {}", row.extends), &row.preset),
        ("an earlier profile".into(), &row.earlier),
        ("the promised profile".into(), &row.promised),
    ];
    let stricter = stricter.into_iter().filter_map(|(whose, value)| {
        Some(format!("{whose} has {}", shortened(&value.as_ref()?.to_string())))
    });
    let hosts = match row.hosts.count {
        0 => String::new(),
        _ => format!(" for {}", some(&row.hosts, String::clone)),
    };
    let periods = some(&row.periods, |InForce { from, until }| format!("{from:.0} to {until:.0}"));
    let (value, stricter) =
        (shortened(&row.value.to_string()), Vec::from_iter(stricter).join(", "));
    format!("{} = {value}{hosts}, {periods}; {stricter}", row.key)
}

fn some<T>(findings: &Findings<T>, show: impl Fn(&T) -> String) -> String {
    let mut named = Vec::from_iter(findings.listed.iter().take(MAX_NAMED).map(show));
    let rest = findings.count - named.len() as u64;
    named.extend((rest > 0).then(|| format!("{rest} more")));
    named.join(" and ")
}
