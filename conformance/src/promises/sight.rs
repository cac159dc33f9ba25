//! What it takes to see whether a promise was kept, and which source has it.

use super::Promise;
use crate::source::{Form, Observed, Time};
use crate::wording::labelled;

labelled! {
    /// What a promise needs. The words say what is missing where it could not be observed.
    Needs {
        Rules "robots_txt"
            "No robots.txt is at hand that is known to have applied."
            "Es liegt keine robots.txt vor, die nachweislich galt.";
        Everything "every_request"
            "A request that the files lack may still have been made: before they begin, through a \
             cache, or without being recorded."
            "Eine Anfrage, die in den Dateien fehlt, kann dennoch erfolgt sein: vor deren Beginn, \
             über einen Zwischenspeicher oder ohne Aufzeichnung.";
        Headers "headers"
            "The files do not record the server's headers, or not the whole address."
            "Die Dateien enthalten die Header des Servers oder die vollständige Adresse nicht.";
        Durations "durations"
            "The files do not show exactly how long each request took."
            "Die Dateien zeigen nicht genau, wie lange jede Anfrage dauerte.";
        Bodies "bodies"
            "The files do not hold what was delivered, as it was sent."
            "Die Dateien enthalten das Gelieferte nicht so, wie es gesendet wurde.";
        Domain "whole_domain"
            "One server's log may lack the other hosts of its domain."
            "Im Protokoll eines Servers können die übrigen Hosts seiner Domain fehlen.";
        Source "source_address"
            "The log does not show the address that the site saw: requests went through a proxy, \
             left from an internal address, or came from a client that named none."
            "Das Protokoll zeigt nicht, welche IP-Adresse die Website sah: Anfragen liefen über \
             einen Proxy oder eine interne Adresse, oder der Client nannte keine.";
        Addresses "address_list"
            "The profile's list of addresses cannot be read with certainty."
            "Die Liste der IP-Adressen im Profil ist nicht eindeutig lesbar.";
        OwnLog "own_log"
            "Only the crawler's own log shows what it decided, counted, stored and erased."
            "Was der Crawler entschieden, gezählt, gespeichert und gelöscht hat, zeigt nur sein \
             eigenes Protokoll.";
    }
}

impl Needs {
    /// `None` if any record of the requests will do.
    pub(super) fn of(promise: Promise) -> Option<Self> {
        use Promise::*;
        Some(match promise {
            Gap => return None,
            RobotsRules | OtherGroups | CrawlDelay => Self::Rules,
            RobotsFirst | RobotsAge | RobotsUses | TdmrepFirst => Self::Everything,
            // Without the scheme, two pages may look like one.
            Revisit | ClientError => Self::Headers,
            RetryAfter | RateLimit | Backoff | GrownGap | ForbiddenRest | DomainRest => {
                Self::Headers
            }
            OneAtATime | DomainAtOnce | SlowServer => Self::Durations,
            ChallengeRest | SkipReserved | BodySize | MediaTypes => Self::Bodies,
            DomainBudget => Self::Domain,
            _ => Self::OwnLog,
        })
    }

    /// Whether nothing can be said from this request's record, either way.
    pub(super) fn is_missing_in(self, request: &Observed) -> bool {
        let (form, time) = (request.form, request.time);
        match self {
            Self::Rules | Self::Everything | Self::Domain => false,
            Self::Headers => !matches!(form, Form::Warc | Form::Caddy),
            Self::Durations => form != Form::Caddy || time.grain() >= Time::SECOND,
            Self::Bodies => form != Form::Warc,
            Self::Source | Self::Addresses | Self::OwnLog => true,
        }
    }
}
