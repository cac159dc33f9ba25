//! What bears on every finding from Knigge's own log.

use crate::report::sections::log::Log;
use crate::wording::{Lang, say};

/// Why nothing in the log can be relied on.
#[rustfmt::skip]
pub(super) fn doubts(lang: Lang, log: &Log) -> Vec<String> {
    let mut gaps = Vec::new();
    if !log.intact && log.is_compared {
        gaps.push(say!(lang,
            "The log is damaged, does not bear the expected signature, or does not continue \
             the earlier export. Nothing in this report can be taken as proven.",
            "Das Protokoll ist beschädigt, trägt nicht die erwartete Signatur oder setzt den \
             früheren Export nicht fort. Keine Angabe dieses Berichts kann als belegt gelten."));
    } else if !log.intact {
        gaps.push(say!(lang,
            "The log is damaged: it was changed or cut short, or does not bear the expected \
             signature. Nothing in this report can be taken as proven.",
            "Das Protokoll ist beschädigt: Es wurde verändert oder gekürzt oder trägt nicht \
             die erwartete Signatur. Keine Angabe dieses Berichts kann als belegt gelten."));
    }
    if log.intact && log.replay_differences.count > 0 {
        let entries =
            lang.count(log.replay_differences.count, "entry|entries", "Eintrag|Einträgen");
        gaps.push(say!(lang,
            "For {entries}, deciding again from the logged facts gives another result than the \
             log states.",
            "Bei {entries} führen die protokollierten Tatsachen zu einer anderen Entscheidung, \
             als das Protokoll angibt."));
    }
    if log.back_dated.count > 0 {
        gaps.push(say!(lang,
            "The log has entries that are dated before a signature which lacks them. The \
             crawler's clock was set back, so its times cannot be relied on.",
            "Das Protokoll enthält Einträge, die vor eine Signatur datiert sind, in der sie \
             fehlen. Die Uhr des Crawlers wurde zurückgestellt; auf seine Zeitangaben ist kein \
             Verlass."));
    }
    if log.later > 0 {
        let entries = lang.number(log.later);
        gaps.push(say!(lang,
            "The log was written by a later release. Entries that this one cannot read: \
             {entries}. Write the report with that release.",
            "Das Protokoll stammt von einer neueren Programmversion. Einträge, die diese \
             Version nicht lesen kann: {entries}. Erstellen Sie den Bericht mit jener \
             Version."));
    }
    if log.intact && log.stamp_faults.count > 0 {
        gaps.push(say!(lang,
            "The named timestamp authority does not confirm this log: it has no valid stamp of \
             that authority, or one of its stamps or dates does not hold.",
            "Der genannte Zeitstempeldienst bestätigt dieses Protokoll nicht: Es trägt keinen \
             gültigen Stempel dieses Dienstes, oder ein Stempel oder eine Zeitangabe besteht die \
             Prüfung nicht."));
    }
    gaps
}

#[rustfmt::skip]
pub(super) fn unchecked_stamps(lang: Lang, log: &Log) -> Option<String> {
    (log.unchecked_stamps > 0).then(|| say!(lang,
        "The log has outside timestamps, which were not checked (option --tsa-ca).",
        "Das Protokoll trägt externe Zeitstempel, die nicht geprüft wurden (Option --tsa-ca)."))
}
