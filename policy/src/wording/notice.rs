//! What Articles 14 and 15 GDPR have a controller tell a person.

use super::{Lang, purposes, retention, training};
use crate::profile::{Conduct, Profile};

/// One point of a [`notice`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item<'a> {
    /// The letter of Article 15(1) GDPR that asks for it, if one does.
    pub letter: Option<char>,
    /// What it is about.
    pub label: &'static str,
    /// What it says.
    pub parts: Vec<Part<'a>>,
}

/// A piece of an [`Item`]. The enum is exhaustive, since a notice must show each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part<'a> {
    /// Our own words.
    Text(String),
    /// A key of the profile, and what the operator wrote there. Mark it if it is missing.
    Detail(&'static str, Option<&'a str>),
    /// A line break.
    Break,
}

/// The points of a privacy notice for the hosts under this conduct of the profile. Whatever only
/// the operator can know comes from its section `[operator]`.
#[rustfmt::skip]
pub fn notice<'a>(lang: Lang, profile: &'a Profile, conduct: &Conduct) -> Vec<Item<'a>> {
    let operator = profile.operator();
    let ours = |english: &str, german: &str| Part::Text(lang.pick(english, german).into());
    let item = |letter, english, german, parts| {
        Item { letter, label: lang.pick(english, german), parts }
    };
    let mut purposes = purposes(lang, conduct);
    if conduct.purposes() == profile.general().purposes() {
        purposes = format!("{purposes} {}", training(lang, profile));
    }
    let mut items = vec![
        item(None, "Controller", "Verantwortlicher", vec![
            Part::Detail("operator.name", operator.name()), Part::Break,
            Part::Detail("operator.address", operator.address()), Part::Break,
            Part::Detail("operator.email", operator.email())]),
        item(None, "Data protection contact", "Datenschutzkontakt",
            vec![Part::Detail("operator.privacy_contact", operator.privacy_contact())]),
        item(None, "Legal basis", "Rechtsgrundlage",
            vec![Part::Detail("operator.legal_basis", operator.legal_basis())]),
        item(Some('a'), "Purposes", "Zwecke", vec![Part::Text(purposes)]),
        item(Some('b'), "Categories of data", "Datenkategorien", vec![ours(
            "Whatever personal data a page publishes in the parts that are stored, such as names \
             and contact details.",
            "Personenbezogene Daten, die eine Seite in den gespeicherten Teilen veröffentlicht, \
             etwa Namen und Kontaktdaten.")]),
        item(Some('c'), "Recipients", "Empfänger",
            vec![Part::Detail("operator.recipients", operator.recipients())]),
    ];
    items.extend(retention(lang, conduct).into_iter().map(|(label, text)| {
        Item { letter: Some('d'), label, parts: vec![Part::Text(text)] }
    }));
    items.extend([
        item(Some('e'), "Your rights", "Ihre Rechte", vec![ours(
            "Under the conditions of Articles 15 to 20 GDPR you can ask the controller for access, \
             rectification, erasure, restriction of processing and data portability.",
            "Unter den Voraussetzungen der Art. 15 bis 20 DSGVO können Sie vom Verantwortlichen \
             Auskunft, Berichtigung, Löschung, Einschränkung der Verarbeitung und \
             Datenübertragbarkeit verlangen.")]),
        item(Some('e'), "Right to object", "Widerspruchsrecht", vec![ours(
            "Where processing rests on Article 6(1)(e) or (f) GDPR, you can object to it at any \
             time on grounds relating to your particular situation (Article 21).",
            "Beruht die Verarbeitung auf Art. 6 Abs. 1 Buchst. e oder f DSGVO, können Sie ihr aus \
             Gründen, die sich aus Ihrer besonderen Situation ergeben, jederzeit widersprechen \
             (Art. 21).")]),
        item(Some('f'), "Complaints", "Beschwerderecht", vec![
            ours("You can complain to a supervisory authority (Article 77). The one for the \
                  controller is: ",
                "Sie können sich bei einer Aufsichtsbehörde beschweren (Art. 77). Für den \
                 Verantwortlichen zuständig ist: "),
            Part::Detail("operator.supervisory_authority", operator.supervisory_authority())]),
        item(Some('g'), "Source", "Herkunft der Daten", vec![
            ours("Publicly accessible web pages.", "Öffentlich zugängliche Webseiten.")]),
        item(Some('h'), "Automated decisions", "Automatisierte Entscheidungen", vec![ours(
            "The crawler takes no decision about a person and builds no profile of one (Article \
             22). It stores content by page, not by person.",
            "Der Crawler trifft keine Entscheidungen über Personen und bildet keine \
             Personenprofile (Art. 22). Er speichert Inhalte nach Seiten, nicht nach Personen.")]),
    ]);
    items
}
