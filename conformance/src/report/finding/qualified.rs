//! Why a crawl that broke no promise may still not be cleared: the promises were lowered, or
//! reserved pages were stored.

use knigge_policy::printable;

use crate::report::calendar::Calendar;
use crate::report::sections::Sections;
use crate::wording::{Lang, say};

/// `None` if there is no such reason.
pub(super) fn headline(lang: Lang, sections: &Sections) -> Option<&'static str> {
    let is_lowered = !sections.settings.lowered.is_empty();
    Some(match (is_lowered, sections.totals.distinct_pages.reserved_stored > 0) {
        (true, true) => lang.pick(
            "Weaker rules, and reserved pages stored",
            "Schwächere Regeln; Seiten trotz Vorbehalt gespeichert",
        ),
        (true, false) => lang.pick("Weaker rules applied", "Es galten schwächere Regeln"),
        (false, true) => lang.pick("Reserved pages stored", "Seiten trotz Vorbehalt gespeichert"),
        (false, false) => return None,
    })
}

/// They stand beside any finding.
#[rustfmt::skip]
pub(super) fn grounds(calendar: &Calendar, sections: &Sections) -> Vec<String> {
    let (lang, settings, pages) = (calendar.lang, &sections.settings, sections.totals.distinct_pages);
    let mut grounds = Vec::new();
    if pages.reserved_stored > 0 {
        let stored = lang.count(pages.reserved_stored, "page was|pages were", "Seite war|Seiten waren");
        let held = lang.number(pages.reserved_held);
        grounds.push(say!(lang,
            "{stored} stored in spite of a reservation of text and data mining. Still so stored at \
             the end of the period: {held}.",
            "{stored} trotz eines Vorbehalts für Text und Data Mining gespeichert. Am Ende des \
             Zeitraums noch so gespeichert: {held}."));
    }
    let were = |count| lang.count(count, "setting was|settings were", "Einstellung war|Einstellungen waren");
    if let Some(promised) = &settings.promised {
        let name = printable(&promised.name);
        let mut text = say!(lang,
            "Conduct is judged by the profile “{name}”, which was given as the published one, and \
             not by the profiles in the log.",
            "Maßstab ist das Profil „{name}“, das als das veröffentlichte angegeben wurde, nicht \
             die Profile im Protokoll.");
        if !settings.lowered.is_empty() {
            let were = were(settings.lowered.len() as u64);
            text += &say!(lang, " {were} weaker than it promises.", " {were} schwächer als dort zugesagt.");
        }
        if let within @ 1.. = settings.keys - settings.lowered.len() as u64 {
            let were = were(within);
            text += &say!(lang,
                " {were} within it, but weaker than the preset or an earlier profile.",
                " {were} davon gedeckt, aber schwächer als die Vorlage oder ein früheres Profil.");
        }
        grounds.push(text);
    } else if settings.keys > 0 {
        let were = were(settings.keys);
        grounds.push(say!(lang,
            "{were} weaker than in the preset that the operator’s profile is based on, or in an \
             earlier profile. Conduct is measured by the weaker values, for as long as they applied.",
            "{were} schwächer als in der Vorlage, auf der das Profil des Betreibers beruht, oder in \
             einem früheren Profil. Solange die schwächeren Werte galten, sind sie der Maßstab \
             dieser Prüfung."));
    }
    grounds
}
