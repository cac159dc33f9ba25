//! What the evidence rests on, beyond the operator's word.

use std::time::Duration;

use knigge_policy::{Timestamp, printable};
use serde::Serialize;

use crate::report::calendar::Calendar;
use crate::verify::{EarlierExport, Integrity};
use crate::wording::say;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Anchor {
    /// Nothing else.
    Operator,
    EarlierExport(EarlierExport),
    TimestampAuthority {
        authority: String,
        /// The first and the last time that it has confirmed.
        first: Timestamp,
        last: Timestamp,
        /// The entries that no stamp covers.
        uncovered: u64,
        /// The longest time from an entry to its stamp.
        longest_wait_seconds: Option<u64>,
    },
}

impl Anchor {
    /// A log that has failed a comparison gains nothing from it.
    pub fn all(integrity: &Integrity) -> Vec<Self> {
        let stamps = &integrity.stamps;
        let stamped = stamps.authority.clone().zip(stamps.first.zip(stamps.last));
        let mut anchors = Vec::from_iter(stamped.map(|(authority, (first, last))| {
            let (uncovered, longest_wait_seconds) = (stamps.unstamped, stamps.longest_wait_seconds);
            Self::TimestampAuthority { authority, first, last, uncovered, longest_wait_seconds }
        }));
        anchors.extend(integrity.earlier.map(Self::EarlierExport));
        if anchors.is_empty() || !integrity.passed() {
            anchors = vec![Self::Operator];
        }
        anchors
    }

    /// `first_entry` is that of the selection.
    #[rustfmt::skip]
    pub fn sentence(&self, calendar: &Calendar, first_entry: Option<Timestamp>) -> String {
        let lang = calendar.lang;
        match self {
            Self::Operator => say!(lang,
                "This evidence rests on the operator alone, who holds the signing key and sets the \
                 clock. The operator could have left out requests or changed dates without that \
                 showing here.",
                "Dieser Nachweis beruht allein auf dem Betreiber: Er besitzt den Signaturschlüssel \
                 und stellt die Uhr. Er könnte Anfragen weggelassen oder Zeitangaben geändert \
                 haben, ohne dass es hier auffiele."),
            Self::EarlierExport(EarlierExport { signed, complete }) => {
                let day = calendar.time(*signed);
                let sites = match complete {
                    true => "",
                    false => lang.pick(
                        ", and only for the sites in that extract",
                        " und nur für die Websites in jenem Auszug"),
                };
                let rest = match first_entry.is_some_and(|first| first > *signed) {
                    true => lang.pick("All entries in this report are later, and",
                        "Alle Einträge dieses Berichts sind jünger und"),
                    false => lang.pick("Later entries", "Spätere Einträge"),
                };
                say!(lang,
                    "This evidence rests on an earlier export, dated {day}, which the log \
                     continues unchanged. If that copy was kept out of the operator’s reach, it \
                     binds the operator, but only for the entries up to then{sites}. {rest} rest \
                     on the operator, who holds the signing key and sets the clock.",
                    "Dieser Nachweis beruht auf einem früheren Export, datiert auf den {day}, den \
                     das Protokoll unverändert fortsetzt. War jene Kopie dem Zugriff des \
                     Betreibers entzogen, bindet sie ihn, aber nur für die Einträge bis \
                     dahin{sites}. {rest} beruhen auf dem Betreiber, der den Signaturschlüssel \
                     besitzt und die Uhr stellt.")
            }
            Self::TimestampAuthority { authority, first, last, uncovered, longest_wait_seconds } => {
                let (name, [from, to]) =
                    (printable(authority), [first, last].map(|time| calendar.time(*time)));
                let when = match first == last {
                    true => say!(lang, "on {to}", "am {to}"),
                    false => say!(lang,
                        "first on {from} and last on {to}", "zuerst am {from} und zuletzt am {to}"),
                };
                let mut text = say!(lang,
                    "This evidence rests on the timestamp authority “{name}”, which stamped the \
                     log {when}. A stamp shows that the entries before it existed by then and are \
                     unchanged since, not that they are true or complete: the operator holds the \
                     signing key and sets the clock that dates each entry.",
                    "Dieser Nachweis beruht auf dem Zeitstempeldienst „{name}“, der das Protokoll \
                     {when} gestempelt hat. Ein Stempel belegt, dass die vorangehenden Einträge \
                     damals vorlagen und seither unverändert sind, nicht aber, dass sie wahr oder \
                     vollständig sind: Der Betreiber besitzt den Signaturschlüssel und stellt die \
                     Uhr, die jeden Eintrag datiert.");
                if let Some(wait) = longest_wait_seconds.map(|it| lang.span(Duration::from_secs(it))) {
                    text += &say!(lang,
                        " Longest time from an entry to its stamp: {wait}.",
                        " Längste Zeit von einem Eintrag bis zu seinem Stempel: {wait}.");
                }
                if *uncovered > 0 {
                    let count = lang.number(*uncovered);
                    text += &say!(lang,
                        " Entries that no stamp covers: {count}.",
                        " Einträge, die kein Stempel erfasst: {count}.");
                }
                text
            }
        }
    }
}

#[cfg(test)]
#[test]
fn an_authority_is_named_with_its_times_and_what_it_does_not_cover() {
    use crate::wording::Lang;

    let [first, last] =
        ["2026-03-03T12:00:00Z", "2026-03-09T12:00:00Z"].map(|it| it.parse().unwrap());
    for (lang, uncovered, parts) in [
        (Lang::En, 7, ["“Example TSA”", "first on 3 Mar 2026", "last on 9 Mar 2026", "covers: 7."]),
        (
            Lang::De,
            0,
            ["„Example TSA“", "zuerst am 03.03.2026", "zuletzt am 09.03.2026", "datiert."],
        ),
    ] {
        let (authority, longest_wait_seconds) = ("Example TSA".into(), None);
        let anchor =
            Anchor::TimestampAuthority { authority, first, last, uncovered, longest_wait_seconds };
        let text =
            anchor.sentence(&Calendar::new(lang, "UTC").unwrap(), None).replace('\u{a0}', " ");
        assert!(parts.iter().all(|part| text.contains(part)) && text.ends_with(parts[3]), "{text}");
    }
}
