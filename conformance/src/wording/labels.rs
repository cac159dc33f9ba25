//! Plain names for the variants of an enum. One that a later engine adds shows as it is spelt in
//! the log.

use knigge_policy::usage::Signal;
use knigge_policy::{Purpose, Source, Store};

use super::Lang;

pub(crate) trait Label {
    fn label(self, lang: Lang) -> &'static str;
}

/// Declares an enum whose variants have a name in JSON and CSV, and a label in each language.
macro_rules! labelled {
    (
        $(#[$meta:meta])*
        $name:ident { $($variant:ident $key:literal $english:literal $german:literal;)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        pub enum $name {
            $(#[serde(rename = $key)] $variant,)*
        }

        impl $crate::wording::Label for $name {
            fn label(self, lang: $crate::wording::Lang) -> &'static str {
                match self { $(Self::$variant => lang.pick($english, $german),)* }
            }
        }
    };
}
pub(crate) use labelled;

impl Label for Purpose {
    fn label(self, lang: Lang) -> &'static str {
        match self {
            Purpose::Search => lang.pick("web search", "Websuche"),
            Purpose::AiInput => lang.pick("input for AI answers", "Eingabe für KI-Antworten"),
            Purpose::AiTrain => lang.pick("AI training", "KI-Training"),
            other => other.as_str(),
        }
    }
}

impl Label for Source {
    fn label(self, lang: Lang) -> &'static str {
        match self {
            Source::RobotsTxt => "robots.txt",
            Source::TdmrepJson => "tdmrep.json",
            Source::Header => lang.pick("Server's response", "Antwort des Servers"),
            Source::Html => lang.pick("Page's source code", "Quelltext der Seite"),
            Source::Profile => lang.pick("Profile", "Profil"),
            Source::Network => lang.pick("Network", "Netzwerk"),
            _ => lang.pick("Source", "Quelle"),
        }
    }
}

impl Label for Store {
    fn label(self, lang: Lang) -> &'static str {
        match self {
            Store::Full => lang.pick("In full", "Vollständig"),
            Store::Metadata => lang.pick("Title and description", "Titel und Beschreibung"),
            Store::None => lang.pick("No", "Nein"),
        }
    }
}

impl Label for Signal {
    fn label(self, lang: Lang) -> &'static str {
        let (english, german) = match self {
            Signal::ContentSignalLine => {
                ("Content-Signal in robots.txt", "Content-Signal in der robots.txt")
            }
            Signal::ContentUsageLine => {
                ("Content-Usage in robots.txt", "Content-Usage in der robots.txt")
            }
            Signal::TrainingGroup => {
                ("AI training section in robots.txt", "Abschnitt zum KI-Training in der robots.txt")
            }
            Signal::AiTrainingLine => {
                ("AI training rules in robots.txt", "Regeln zum KI-Training in der robots.txt")
            }
            Signal::TdmLine => {
                ("Mining reservation in robots.txt", "TDM-Vorbehalt in der robots.txt")
            }
            Signal::RobotsTagLine => ("Robots tag in robots.txt", "Robots-Tag in der robots.txt"),
            Signal::ContentSignalMeta => {
                ("Content-Signal in the page", "Content-Signal in der Seite")
            }
            Signal::ContentUsageMeta => ("Content-Usage in the page", "Content-Usage in der Seite"),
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
        lang.pick(english, german)
    }
}
