//! The promises that a log is checked against, in plain words.

use knigge_policy::Basis::{self, Courtesy, Promise as Stated, Rfc, Signal};

use super::Lang;
use crate::verify::{Amount, Promise};

#[rustfmt::skip]
fn describe(promise: Promise) -> (&'static str, &'static str, Basis) {
    match promise {
        Promise::Permission => ("Every request is decided and logged first", "Jede Anfrage wird vorher geprüft und protokolliert", Courtesy),
        Promise::UserAgent => ("The crawler always gives its own name", "Der Crawler nennt immer seinen eigenen Namen", Stated("identity")),
        Promise::RobotsFirst => ("robots.txt is read before any page", "Die robots.txt wird vor den Seiten gelesen", Rfc("RFC 9309 2.3")),
        Promise::RobotsRules => ("No page that robots.txt closes is requested", "Keine in der robots.txt gesperrte Seite wird angefragt", Rfc("RFC 9309 2.2.2")),
        Promise::RobotsAge => ("Age of the copy of robots.txt", "Alter der Kopie der robots.txt", Rfc("RFC 9309 2.4")),
        Promise::RobotsUses => ("Pages on one copy of robots.txt", "Seiten je Kopie der robots.txt", Stated("robots.uses")),
        Promise::RobotsRefetch => ("Time before robots.txt is read again", "Zeit bis zum erneuten Lesen der robots.txt", Stated("robots.max_age")),
        Promise::TdmrepFirst => ("The reservation file is looked for before any page", "Die Vorbehaltsdatei wird vor den Seiten abgefragt", Signal("TDMRep 6.1")),
        Promise::OneAtATime => ("Requests at the same time", "Gleichzeitige Anfragen", Stated("pace.one_request_per")),
        Promise::Gap => ("Gap between two requests", "Abstand zwischen zwei Anfragen", Stated("pace.gap")),
        Promise::CrawlDelay => ("Gap that the site asks for", "Von der Website verlangter Abstand", Signal("Crawl-delay")),
        Promise::SlowServer => ("Gap after a slow answer", "Abstand nach einer langsamen Antwort", Stated("pace.slow_factor")),
        Promise::GrownGap => ("Gap after an overload", "Abstand nach einer Überlastung", Stated("backoff.gap_max")),
        Promise::RetryAfter => ("Pause that the server asks for", "Vom Server erbetene Pause", Rfc("RFC 9110 10.2.3")),
        Promise::Backoff => ("Pause after an overload or failures", "Pause nach Überlastung oder Störungen", Stated("backoff")),
        Promise::ChallengeRest => ("Pause after a barrier against bots", "Pause nach einer Bot-Sperre", Stated("backoff.challenge")),
        Promise::VisitPages => ("Pages in one visit", "Seiten je Besuch", Stated("budget.pages_per_visit")),
        Promise::VisitSitemaps => ("Sitemaps in one visit", "Sitemaps je Besuch", Stated("discovery.sitemaps_per_visit")),
        Promise::DomainBudget => ("Requests to one domain in the set time", "Anfragen je Domain im festgelegten Zeitraum", Stated("budget.domain_requests")),
        Promise::Revisit => ("Time before a page is fetched again", "Zeit bis zum erneuten Abruf einer Seite", Stated("budget.revisit")),
        Promise::ClientError => ("A rejected page is never requested again", "Eine abgewiesene Seite wird nie wieder angefragt", Stated("backoff.client_error")),
        Promise::Timeout => ("Time granted to one request", "Zeitlimit einer Anfrage", Stated("fetch.timeout")),
        Promise::BodySize => ("Amount read of one page", "Gelesene Datenmenge je Seite", Stated("fetch.max_body")),
        Promise::Reservation => ("Under a reservation, no more is stored than promised", "Bei einem Vorbehalt wird nicht mehr gespeichert als zugesagt", Stated("usage.reserved")),
        Promise::Noindex => ("No page marked noindex is stored", "Keine Seite mit noindex wird gespeichert", Signal("robots meta")),
        Promise::OptOut => ("No request after an opt-out", "Keine Anfrage nach einem Widerspruch", Stated("erasure")),
        Promise::Delisting => ("Deadline set for delisting after an opt-out", "Gesetzte Frist zur Auslistung nach einem Widerspruch", Stated("erasure.delist")),
        Promise::ContentErasure => ("Time to erase content after an opt-out", "Zeit bis zur Löschung der Inhalte nach einem Widerspruch", Stated("erasure.erase")),
        Promise::LogErasure => ("Time to erase log entries after an opt-out", "Zeit bis zur Löschung der Protokolleinträge nach einem Widerspruch", Stated("erasure.erase")),
    }
}

impl Lang {
    pub fn promise(self, promise: Promise) -> &'static str {
        let (english, german, _) = describe(promise);
        self.pick(english, german)
    }

    pub fn promise_basis(self, promise: Promise) -> String {
        self.basis(describe(promise).2)
    }

    /// "at least 2 s".
    pub fn limit(self, promise: Promise, limit: Amount) -> String {
        let bound = match promise {
            _ if promise.is_rule() => return self.pick("always", "immer").into(),
            _ if promise.is_minimum() => self.pick("at least", "mindestens"),
            _ => self.pick("at most", "höchstens"),
        };
        format!("{bound} {}", self.amount(limit))
    }

    /// A value beside its limit. One that misses the limit by less than is shown gets all its
    /// digits.
    pub fn observed(self, promise: Promise, observed: Amount, limit: Option<Amount>) -> String {
        let text = self.amount(observed);
        let misses = |limit: &Amount| {
            if promise.is_minimum() { observed < *limit } else { observed > *limit }
        };
        match (observed, limit.filter(misses)) {
            (Amount::Time(time), Some(limit)) if self.amount(limit) == text => {
                format!(
                    "{}{}{:06}\u{a0}s",
                    self.number(time.as_secs()),
                    self.pick(".", ","),
                    time.subsec_micros()
                )
            }
            _ => text,
        }
    }

    fn amount(self, amount: Amount) -> String {
        match amount {
            Amount::Time(time) => self.span(time),
            Amount::Count(count) => self.number(count),
            Amount::Bytes(bytes) => self.size(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_breach_never_looks_equal_to_its_limit() {
        let [limit, age] = [0, 250].map(|micros| {
            Amount::Time(Duration::from_secs(86_400) + Duration::from_micros(micros))
        });
        assert_eq!(Lang::En.observed(Promise::RobotsAge, age, Some(limit)), "86,400.000250\u{a0}s");
        assert_eq!(Lang::En.observed(Promise::RobotsRefetch, age, Some(limit)), "24\u{a0}h");
    }
}
