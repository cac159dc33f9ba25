//! The first page: the finding, the facts behind it, and what needs attention.

pub mod case;
mod evidence;
pub mod inspection;
pub mod log;
mod qualified;
pub mod reconciliation;

use knigge_policy::printable;
use serde::Serialize;

use super::sections::Sections;
use super::sections::log::Log;
use super::sections::promises::Standing;
use crate::source::Inventory;
use crate::wording::{Lang, labelled, say};

/// How many hosts, promises or reservations a sentence of the first page names.
const NAMED: usize = 3;

labelled! {
    /// `qualified` is no breach, but with weaker rules, reserved pages stored, or erased pages of
    /// the one site that is asked about. A case has `carried_out` or `open` in place of the first
    /// two, and only a comparison has the last two.
    Verdict {
        NoBreach "no_breach_found" "No breach found" "Kein Verstoß festgestellt";
        Qualified "qualified" "Qualified" "Eingeschränkt";
        Breach "breach" "Breach" "Verstoß festgestellt";
        NotEnoughEvidence "not_enough_evidence" "Not enough evidence" "Nachweis nicht ausreichend";
        CarriedOut "carried_out" "Carried out in time" "Fristgerecht erledigt";
        Open "open" "Under way" "In Bearbeitung";
        Agree "logs_agree" "The logs agree" "Die Protokolle stimmen überein";
        Differ "logs_differ" "The logs differ" "Die Protokolle weichen voneinander ab";
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub result: Verdict,
    pub headline: &'static str,
    /// Why it is this finding.
    pub grounds: Vec<String>,
    /// What else a reader should know first.
    pub facts: Vec<String>,
}

/// Something that needs attention.
#[derive(Debug, Serialize)]
pub struct Note {
    pub urgent: bool,
    /// The part of the report that has the details.
    pub see: &'static str,
    pub text: String,
}

fn broken(lang: Lang, sections: &Sections) -> impl Iterator<Item = String> {
    sections.promises.with(Standing::Broken).map(move |row| {
        let (title, cases) = (row.title, lang.count(row.breaches, "case|cases", "Fall|Fällen"));
        say!(
            lang,
            "Promise broken in {cases}: “{title}”.",
            "Zusage in {cases} verletzt: „{title}“."
        )
    })
}

#[rustfmt::skip]
fn unconfirmed(lang: Lang, log: &Log) -> Option<String> {
    (log.intact && !log.key_confirmed).then(|| say!(lang,
        "The signature was not compared with the operator's key (option --key), so it does not \
         show who wrote the log.",
        "Die Signatur wurde nicht mit dem Schlüssel des Betreibers abgeglichen (Option --key). \
         Sie belegt daher nicht, von wem das Protokoll stammt."))
}

/// Why archives or access logs may hide a request of the crawler.
#[rustfmt::skip]
fn unread(lang: Lang, inventory: &Inventory) -> Vec<String> {
    let (mut gaps, damaged) = (Vec::new(), inventory.damaged().count());
    for file in inventory.damaged().take(NAMED) {
        let (name, entries) = (printable(&file.name), lang.number(file.entries));
        let mut text = say!(lang,
            "{name} is damaged, and was judged up to the damage.",
            "{name} ist beschädigt und wurde bis zur Schadstelle ausgewertet.");
        if file.entries > 0 {
            text += &say!(lang,
                " Records or lines before it: {entries}.", " Einträge davor: {entries}.");
        }
        gaps.push(text);
    }
    if let Some(more @ 1..) = damaged.checked_sub(NAMED) {
        gaps.push(say!(lang,
            "Further damaged files: {more}.", "Weitere beschädigte Dateien: {more}."));
    }
    if inventory.unreadable_of_agent > 0 {
        let count = lang.number(inventory.unreadable_of_agent);
        gaps.push(say!(lang,
            "Records or lines that cannot be read and may be the crawler's: {count}.",
            "Nicht lesbare Einträge, die vom Crawler stammen können: {count}."));
    }
    gaps
}

#[rustfmt::skip]
fn unreadable(lang: Lang, inventory: &Inventory) -> Option<Note> {
    let (first, count) = (inventory.unreadable.listed.first()?, inventory.unreadable.count);
    let (file, entry, count) = (printable(&first.file), first.entry, lang.number(count));
    let text = say!(lang,
        "Records or lines that cannot be read: {count}. The first is number {entry} of {file}.",
        "Nicht lesbare Einträge: {count}. Der erste ist Nummer {entry} in {file}.");
    Some(Note { urgent: false, see: "evidence", text })
}
