//! What is stored of a page, and for how long.

use super::{Lang, say};
use crate::profile::{ClientError, Conduct, Field};

/// What is stored of a page, as sentences with their labels.
#[rustfmt::skip]
pub fn storage(lang: Lang, conduct: &Conduct) -> Vec<(&'static str, String)> {
    let mut stored = say!(lang,
        "Of each page: its address, time and status, and the uses that it refuses.",
        "Zu jeder Seite: Adresse, Zeitpunkt, Status und die Nutzungen, denen sie widerspricht.");
    if !conduct.fields().is_empty() {
        let fields = lang.list(conduct.fields().iter().map(|&it| field(lang, it)));
        stored += &say!(lang, " Also {fields}.", " Außerdem {fields}.");
    }
    if !conduct.languages().is_empty() {
        let tags = lang.list(conduct.languages().iter().map(|tag| format!("`{tag}`")));
        stored += &say!(lang, " Only pages in these languages are stored: {tags}.",
            " Gespeichert werden nur Seiten in diesen Sprachen: {tags}.");
    }
    if conduct.one_copy() {
        stored += &say!(lang,
            " Pages with the same canonical link or equal content are stored once.",
            " Seiten mit demselben kanonischen Link oder gleichem Inhalt werden einmal gespeichert.");
    }
    vec![
        (lang.pick("Stored", "Gespeichert"), stored),
        (lang.pick("Contact details", "Kontaktdaten"), match conduct.mask_contacts() {
            true => say!(lang,
                "Email addresses and phone numbers are masked, except an organisation's own on \
                 imprint, contact and about pages or in its structured data. They are recognised \
                 automatically, which can err.",
                "E-Mail-Adressen und Telefonnummern werden unkenntlich gemacht. Ausgenommen sind \
                 die einer Organisation im Impressum, auf Kontakt- und Über-uns-Seiten oder in \
                 ihren strukturierten Daten. Die Erkennung ist automatisch und kann irren."),
            false => say!(lang,
                "Email addresses and phone numbers in the stored content are not masked.",
                "E-Mail-Adressen und Telefonnummern in gespeicherten Inhalten werden nicht \
                 unkenntlich gemacht."),
        }),
    ]
}

/// For how long pages and log entries are kept, as sentences with their labels.
#[rustfmt::skip]
pub fn retention(lang: Lang, conduct: &Conduct) -> Vec<(&'static str, String)> {
    let kept = lang.duration(conduct.keep_unreachable());
    let mut term = say!(lang,
        "Content is stored encrypted, and deleted {kept} after the page was last reached.",
        "Inhalte werden verschlüsselt gespeichert und {kept} nach dem letzten erfolgreichen Abruf \
         gelöscht.");
    term += &match (conduct.gone_visits(), conduct.client_error()) {
        (None, _) => String::new(),
        (Some(1), _) | (_, ClientError::Never) => say!(lang,
            " A page that answers with status 404, 401 or 403 is deleted at once.",
            " Antwortet eine Seite mit Status 404, 401 oder 403, wird sie sofort gelöscht."),
        (Some(visits), _) => say!(lang,
            " A page is also deleted once it has answered with status 404, 401 or 403 on {visits} \
             visits in a row.",
            " Eine Seite wird auch gelöscht, wenn sie bei {visits} Besuchen in Folge mit Status \
             404, 401 oder 403 antwortet."),
    };
    let log = match conduct.keep_log().duration().map(|kept| lang.duration(kept)) {
        None => say!(lang, "The log has no fixed end.", "Das Protokoll hat keine feste Löschfrist."),
        Some(kept) => say!(lang,
            "Time limit for an entry: {kept}, unless a legal hold or a stored page still needs it.",
            "Löschfrist eines Eintrags: {kept}, sofern ihn keine Aufbewahrungspflicht und keine \
             gespeicherte Seite mehr erfordert."),
    };
    vec![
        (lang.pick("For how long", "Speicherdauer"), term),
        (lang.pick("Log", "Protokoll"), say!(lang,
            "Each request and refusal is logged with its address, time and reasons, but no text of \
             the page. {log} An opt-out or an erasure removes the entries concerned.",
            "Jede Anfrage und jeder unterlassene Abruf wird mit Adresse, Zeitpunkt und Gründen \
             protokolliert, ohne den Text der Seite. {log} Nach einem Widerspruch oder einer \
             Löschung werden die betroffenen Einträge entfernt.")),
    ]
}

/// The name of a field, as it stands within a sentence.
pub fn field(lang: Lang, field: Field) -> &'static str {
    let (english, german) = match field {
        Field::Title => ("title", "Titel"),
        Field::Description => ("description", "Beschreibung"),
        Field::Text => ("visible text", "sichtbarer Text"),
        Field::Snippet => ("a short excerpt", "ein kurzer Auszug"),
        Field::Links => ("links", "Links"),
        Field::InternalLinks => ("internal links", "interne Links"),
        Field::ExternalLinks => ("external links", "externe Links"),
        Field::Images => (
            "the address and description of each image (never the image)",
            "Adresse und Beschreibung jedes Bildes (nie das Bild selbst)",
        ),
        Field::StructuredData => ("structured data (JSON-LD)", "strukturierte Daten (JSON-LD)"),
        Field::Html => ("the HTML source", "der HTML-Quelltext"),
        Field::ResponseTime => ("response time", "Antwortzeit"),
        Field::RedirectTarget => ("the target of a redirect", "das Ziel einer Weiterleitung"),
        Field::Keywords => ("keywords", "Schlagwörter"),
        Field::RobotsMeta => ("robots meta tags", "Robots-Meta-Tags"),
        Field::Heading => ("the first heading", "die erste Überschrift"),
        Field::Canonical => ("the canonical address", "die kanonische Adresse"),
        Field::Language => ("language", "Sprache"),
        Field::MainText => ("the main text", "der Haupttext"),
        Field::Published => ("the day of publication", "der Tag der Veröffentlichung"),
        Field::Geo => ("geo tags", "Geo-Tags"),
        Field::ImprintLink => ("the link to the imprint", "der Link zum Impressum"),
        Field::PrivacyLink => {
            ("the link to the privacy notice", "der Link zur Datenschutzerklärung")
        }
        Field::Cookies => (
            "the name, domain and flags of each cookie (never its value)",
            "Name, Domain und Attribute jedes Cookies (nie sein Wert)",
        ),
    };
    lang.pick(english, german)
}
