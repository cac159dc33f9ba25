//! Upgrades, recoveries and settings of the clock, in words.

use serde::Serialize;

use crate::report::calendar::Calendar;
use crate::source::Filter;
use crate::verify::{Change, Upkeep};
use crate::wording::say;

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub upkeep: Upkeep,
    pub text: String,
}

impl Row {
    /// Whether it bears on the evidence for the period. An upgrade casts no doubt on any.
    pub fn bears_on(&self, filter: &Filter) -> bool {
        let since = match &self.upkeep.change {
            Change::Upgraded { .. } => return false,
            Change::ClockSet(marks) => marks.last_step(),
            Change::Recovered(recovery) => recovery.lost_since.unwrap_or(recovery.signed),
        };
        filter.overlaps(since.min(self.upkeep.at), since.max(self.upkeep.at))
    }
}

pub(super) fn row(upkeep: &Upkeep, calendar: &Calendar) -> Row {
    let (lang, at) = (calendar.lang, calendar.time(upkeep.at));
    let text = match &upkeep.change {
        Change::Upgraded { from, to } => say!(
            lang,
            "On {at} the crawler was upgraded, from revision {from} of its rules to revision {to}.",
            "Am {at} wurde der Crawler aktualisiert, von Fassung {from} seiner Regeln auf Fassung \
             {to}."
        ),
        Change::ClockSet(marks) => {
            match (marks.last_step() > upkeep.at, calendar.time(marks.last_step())) {
                (true, last) => say!(
                    lang,
                    "On {at} the operator corrected the crawler's clock, which had shown times up \
                     to {last}. Entries from before that may bear a wrong time.",
                    "Am {at} hat der Betreiber die Uhr des Crawlers korrigiert; sie hatte Zeiten \
                     bis zum {last} angezeigt. Frühere Einträge können eine falsche Zeit tragen."
                ),
                (false, last) => say!(
                    lang,
                    "On {at} the operator confirmed the crawler's clock, after a pause since \
                     {last}.",
                    "Am {at} hat der Betreiber die Uhr des Crawlers bestätigt, nach einer Pause \
                     seit dem {last}."
                ),
            }
        }
        Change::Recovered(recovery) => {
            let (signed, restored, lost) = (
                calendar.time(recovery.signed),
                lang.number(recovery.restored),
                lang.number(recovery.lost),
            );
            say!(
                lang,
                "On {at} the crawler's data, restored from a backup, was recovered from the log of \
                 {signed}. Entries put back: {restored}; only in that log: {lost}. Whatever the \
                 crawler did between that log and the restore is not recorded.",
                "Am {at} wurden die aus einer Sicherung wiederhergestellten Daten des Crawlers \
                 anhand des Protokolls vom {signed} nachgeführt. Wieder eingefügte Einträge: \
                 {restored}; nur in jenem Protokoll: {lost}. Was der Crawler zwischen jenem \
                 Protokoll und der Wiederherstellung tat, ist nicht verzeichnet."
            )
        }
    };
    Row { upkeep: upkeep.clone(), text }
}
