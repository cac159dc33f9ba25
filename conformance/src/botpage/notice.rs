//! The notice under Article 14 GDPR, and the imprint. Whatever only the operator can know comes
//! from the profile.

use super::Writer;
use super::document::{Block, Section, Span, detail, prose};
use crate::wording::{self, Topic};

#[rustfmt::skip]
pub(super) fn privacy(page: &Writer<'_>) -> Section {
    let (lang, operator) = (page.lang, page.profile.operator());
    let ours = |english, german| prose(lang.pick(english, german));
    let controller = [
        detail("operator.name", operator.name()),
        detail("operator.address", operator.address()),
        detail("operator.email", operator.email()),
    ];
    let retention = page.terms.iter().filter(|term| term.topic == Topic::Retention);
    let mut rows = vec![
        (lang.pick("Controller", "Verantwortlicher"), controller.join(&Span::Break)),
        (lang.pick("Data protection contact", "Datenschutzkontakt"),
            detail("operator.privacy_contact", operator.privacy_contact())),
        (lang.pick("Purposes", "Zwecke"), prose(&wording::purposes(lang, page.profile.general()))),
        (lang.pick("Legal basis", "Rechtsgrundlage"),
            detail("operator.legal_basis", operator.legal_basis())),
        (lang.pick("Source", "Herkunft der Daten"),
            ours("Publicly accessible web pages.", "Öffentlich zugängliche Webseiten.")),
        (lang.pick("Categories of data", "Datenkategorien"), ours(
            "Whatever personal data a page publishes in the parts that are stored, such as names \
             and contact details.",
            "Personenbezogene Daten, die eine Seite in den gespeicherten Teilen veröffentlicht, \
             etwa Namen und Kontaktdaten.")),
    ];
    rows.extend(retention.map(|term| (term.label, prose(&term.text))));
    rows.extend([
        (lang.pick("Recipients", "Empfänger"),
            detail("operator.recipients", operator.recipients())),
        (lang.pick("Your rights", "Ihre Rechte"), ours(
            "Under the conditions of Articles 15 to 20 GDPR you can ask the controller for access, \
             rectification, erasure, restriction of processing and data portability.",
            "Unter den Voraussetzungen der Art. 15 bis 20 DSGVO können Sie vom Verantwortlichen \
             Auskunft, Berichtigung, Löschung, Einschränkung der Verarbeitung und \
             Datenübertragbarkeit verlangen.")),
        (lang.pick("Right to object", "Widerspruchsrecht"), ours(
            "Where processing rests on Article 6(1)(e) or (f) GDPR, you can object to it at any \
             time on grounds relating to your particular situation (Article 21).",
            "Beruht die Verarbeitung auf Art. 6 Abs. 1 Buchst. e oder f DSGVO, können Sie ihr aus \
             Gründen, die sich aus Ihrer besonderen Situation ergeben, jederzeit widersprechen \
             (Art. 21).")),
        (lang.pick("Complaints", "Beschwerderecht"), [
            ours("You can complain to a supervisory authority (Article 77). The one for the \
                  controller is: ",
                "Sie können sich bei einer Aufsichtsbehörde beschweren (Art. 77). Für den \
                 Verantwortlichen zuständig ist: "),
            detail("operator.supervisory_authority", operator.supervisory_authority()),
        ].concat()),
    ]);
    let opening = page.text(
        "Web pages can hold personal data. This notice is given under Article 14 GDPR.",
        "Webseiten können personenbezogene Daten enthalten. Darüber informieren wir hier nach Art. \
         14 DSGVO.",
    );
    let blocks = vec![opening, Block::Facts(rows)];
    page.section("privacy", "Privacy notice", "Datenschutzhinweise", blocks)
}

pub(super) fn imprint(page: &Writer<'_>) -> Section {
    let (lang, operator) = (page.lang, page.profile.operator());
    let rows = vec![
        (lang.pick("Operator", "Betreiber"), detail("operator.name", operator.name())),
        (lang.pick("Address", "Anschrift"), detail("operator.address", operator.address())),
        (
            lang.pick("Represented by", "Vertreten durch"),
            detail("operator.representative", operator.representative()),
        ),
        (lang.pick("Email", "E-Mail"), detail("operator.email", operator.email())),
        (lang.pick("Phone", "Telefon"), detail("operator.phone", operator.phone())),
        (
            lang.pick("Register", "Registereintrag"),
            detail("operator.register", operator.register()),
        ),
        (lang.pick("VAT number", "USt-IdNr."), detail("operator.vat_id", operator.vat_id())),
    ];
    page.section("imprint", "Imprint", "Impressum", vec![Block::Facts(rows)])
}
