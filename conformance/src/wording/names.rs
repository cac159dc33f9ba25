//! Plain names for the engine's terms. A variant that a later engine adds shows as it is spelt in
//! the log.

use knigge_policy::profile::Field;
use knigge_policy::usage::Signal;
use knigge_policy::{Purpose, Source, Store};

use super::Lang;

impl Lang {
    pub fn purpose(self, purpose: Purpose) -> &'static str {
        match purpose {
            Purpose::Search => self.pick("web search", "Websuche"),
            Purpose::AiInput => self.pick("input for AI answers", "Eingabe für KI-Antworten"),
            Purpose::AiTrain => self.pick("AI training", "KI-Training"),
            other => other.as_str(),
        }
    }

    pub fn source(self, source: Source) -> &'static str {
        match source {
            Source::RobotsTxt => "robots.txt",
            Source::TdmrepJson => "tdmrep.json",
            Source::Header => self.pick("Server's response", "Antwort des Servers"),
            Source::Html => self.pick("Page's source code", "Quelltext der Seite"),
            Source::Profile => self.pick("Profile", "Profil"),
            Source::Network => self.pick("Network", "Netzwerk"),
            _ => self.pick("Source", "Quelle"),
        }
    }

    pub fn store(self, store: Store) -> &'static str {
        match store {
            Store::Full => self.pick("In full", "Vollständig"),
            Store::Metadata => self.pick("Title and description", "Titel und Beschreibung"),
            Store::None => self.pick("No", "Nein"),
        }
    }

    pub fn signal(self, signal: Signal) -> &'static str {
        let (english, german) = match signal {
            Signal::ContentSignalLine => {
                ("Content-Signal in robots.txt", "Content-Signal in der robots.txt")
            }
            Signal::ContentUsageLine => {
                ("Content-Usage in robots.txt", "Content-Usage in der robots.txt")
            }
            Signal::TrainingGroup => {
                ("AI training section in robots.txt", "Abschnitt zum KI-Training in der robots.txt")
            }
            Signal::LicenseLine => {
                ("Link to a licence in robots.txt", "Lizenzverweis in der robots.txt")
            }
            Signal::TdmrepFile => ("Reservation file tdmrep.json", "Vorbehaltsdatei tdmrep.json"),
            Signal::ContentSignalHeader => {
                ("Content-Signal in a header", "Content-Signal im Header")
            }
            Signal::ContentUsageHeader => ("Content-Usage in a header", "Content-Usage im Header"),
            Signal::TdmHeader => ("Mining reservation in a header", "TDM-Vorbehalt im Header"),
            Signal::XRobotsTag => ("X-Robots-Tag header", "Header X-Robots-Tag"),
            Signal::LicenseHeader => ("Link to a licence in a header", "Lizenzverweis im Header"),
            Signal::Price => {
                ("Price for crawlers in a header", "Preisangabe für Crawler im Header")
            }
            Signal::RobotsMeta => ("Robots tag in the page", "Robots-Tag in der Seite"),
            Signal::TdmMeta => ("Mining reservation in the page", "TDM-Vorbehalt in der Seite"),
            Signal::LicenseLink => ("Link to a licence in the page", "Lizenzverweis in der Seite"),
            other => return other.as_str(),
        };
        self.pick(english, german)
    }

    pub(super) fn field(self, field: Field) -> &'static str {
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
            Field::Geo => ("geo tags", "Geo-Tags"),
            Field::ImprintLink => ("the link to the imprint", "der Link zum Impressum"),
            Field::PrivacyLink => {
                ("the link to the privacy notice", "der Link zur Datenschutzerklärung")
            }
            Field::Cookies => (
                "the name, domain and flags of each cookie (never its value)",
                "Name, Domain und Attribute jedes Cookies (nie sein Wert)",
            ),
            other => return other.as_str(),
        };
        self.pick(english, german)
    }
}
