//! The answers to the template's questions.

use std::collections::BTreeSet;

use knigge_policy::printable;
use knigge_policy::profile::Conduct;
use serde::Serialize;

use super::Request;
use super::conducts::{Conducts, Versions};
use super::pages::Stock;
use super::tally::{Share, ranked};
use crate::verify::Audit;
use crate::wording::{self, Lang, Term, Topic, labelled, say};

/// The most languages that a sentence names.
const MAX_LANGUAGES: usize = 10;

labelled! {
    /// A part of the summary, in its order.
    Part {
        Crawler "crawler" "2.3 The crawler and what it collected"
            "2.3 Der Crawler und die gesammelten Inhalte";
        Behaviour "behaviour" "2.3 Behaviour of the crawler" "2.3 Verhalten des Crawlers";
        Domains "domains" "2.3 Most relevant domain names" "2.3 Wichtigste Domainnamen";
        Reservations "reservations" "3.1 Respect for reservations of rights"
            "3.1 Beachtung von Rechtevorbehalten";
        Provider "provider" "What the provider must add" "Was der Anbieter ergänzen muss";
        Basis "basis" "What this summary rests on" "Grundlage dieser Zusammenfassung";
    }
}

#[derive(Debug, Serialize)]
pub struct Answer {
    pub part: Part,
    pub label: &'static str,
    /// More than one if the profiles differed. Backticks mark code.
    pub texts: Vec<String>,
}

pub struct Writer<'a> {
    pub request: &'a Request,
    pub audit: &'a Audit,
    pub conducts: &'a Conducts,
    pub stock: &'a Stock,
    /// How many domains are listed.
    pub top: usize,
}

type Terms = fn(Lang, &Conduct) -> Vec<Term>;

const PURPOSES: Terms = |lang, conduct| about(Topic::Purposes, lang, conduct);
const ROBOTS: Terms = |lang, conduct| about(Topic::Robots, lang, conduct);
const SIGNALS: Terms = |lang, conduct| {
    let tags = wording::ai_refusals(lang, conduct);
    [about(Topic::Reservations, lang, conduct), wording::other_refusals(lang, conduct), tags]
        .concat()
};

fn about(topic: Topic, lang: Lang, conduct: &Conduct) -> Vec<Term> {
    wording::terms(lang, conduct).into_iter().filter(|term| term.topic == topic).collect()
}

#[rustfmt::skip]
impl Writer<'_> {
    pub fn answers(&self) -> Vec<Answer> {
        let mut answers = self.crawler();
        answers.extend(self.behaviour());
        answers.extend(self.domains());
        answers.extend(self.stated(Part::Reservations, SIGNALS));
        answers.extend(self.provider());
        answers.extend(self.basis());
        answers
    }

    pub fn lang(&self) -> Lang {
        self.request.calendar.lang
    }

    /// The labels under which the profiles in force did not all say the same.
    pub fn differences(&self) -> Vec<&'static str> {
        let all = [PURPOSES, ROBOTS, SIGNALS].map(|it| self.conducts.versions(self.lang(), it));
        all.iter().flatten().filter(|it| it.texts.len() > 1).map(|it| it.label).collect()
    }

    pub fn pages(&self, count: u64) -> String {
        self.lang().count(count, "page|pages", "Seite|Seiten")
    }

    fn answer(
        &self, part: Part, english: &'static str, german: &'static str, text: String,
    ) -> Answer {
        Answer { part, label: self.lang().pick(english, german), texts: vec![text] }
    }

    fn stated(&self, part: Part, terms: Terms) -> Vec<Answer> {
        let (lang, calendar) = (self.lang(), &self.request.calendar);
        let answer = |Versions { label, texts }| {
            let differs = texts.len() > 1;
            let dated = |(text, (first, last)): (Option<String>, _)| {
                let text = text.unwrap_or_else(|| say!(lang, "Did not apply.", "Galt nicht."));
                match [first, last].map(|time| calendar.day(time)) {
                    _ if !differs => text,
                    [first, last] if first == last =>
                        say!(lang, "On {first}: {text}", "Am {first}: {text}"),
                    [first, last] => say!(lang, "Between {first} and {last}: {text}",
                        "Zwischen {first} und {last}: {text}"),
                }
            };
            Answer { part, label, texts: texts.into_iter().map(dated).collect() }
        };
        self.conducts.versions(lang, terms).into_iter().map(answer).collect()
    }

    /// Text of the log, as code. It cannot end its own backticks.
    fn quoted<'t>(&self, texts: impl IntoIterator<Item = &'t String>) -> String {
        let quote = |text: &String| format!("`{}`", printable(text).replace('`', "'"));
        self.or_none(self.lang().list(texts.into_iter().map(quote)))
    }

    fn or_none(&self, text: String) -> String {
        let none = self.lang().pick("The log shows none.", "Keine Angabe im Protokoll.");
        if text.is_empty() { none.into() } else { text }
    }

    fn crawler(&self) -> Vec<Answer> {
        let (lang, tally, calendar) = (self.lang(), &self.stock.counted, &self.request.calendar);
        let answer = |english, german, text| self.answer(Part::Crawler, english, german, text);
        let period = tally.period.map(|(first, last)| {
            let (first, last) = (calendar.month(first), calendar.month(last));
            say!(lang, "From {first} to {last}", "Von {first} bis {last}")
        });
        let (pages, bytes) = (self.pages(tally.total.pages), lang.number(tally.total.bytes));
        let domains = lang.count(tally.domains.len() as u64, "domain|domains", "Domain|Domains");
        let mut answers = vec![
            answer("Name", "Name", self.quoted(&self.conducts.tokens)),
            answer("User-Agent", "User-Agent", self.quoted(&self.conducts.user_agents)),
        ];
        answers.extend(self.stated(Part::Crawler, PURPOSES));
        answers.extend([
            answer("Period of collection", "Zeitraum der Erhebung",
                self.or_none(period.unwrap_or_default())),
            answer("Content", "Inhalte", say!(lang, "{pages} from {domains}, {bytes} bytes in all.",
                "{pages} von {domains}, zusammen {bytes} Byte.")),
            answer("Modalities", "Modalitäten", self.or_none(self.modalities())),
            answer("Languages", "Sprachen", self.or_none(self.languages())),
        ]);
        answers
    }

    fn modalities(&self) -> String {
        let (lang, types) = (self.lang(), ranked(&self.stock.counted.media_types));
        let modality = |share: &Share| match share.name.split('/').next() {
            Some("text") => "Text",
            Some("image") => lang.pick("Image", "Bild"),
            Some("audio") => "Audio",
            Some("video") => "Video",
            _ => lang.pick("Other", "Sonstige"),
        };
        let mut known = BTreeSet::new();
        let sentence = |name| {
            let own = types.iter().filter(|share| modality(share) == name);
            format!("{name}: {}.", lang.list(own.map(|share| self.share(share))))
        };
        let names = types.iter().map(modality).filter(|name| known.insert(*name));
        Vec::from_iter(names.map(sentence)).join(" ")
    }

    fn share(&self, share: &Share) -> String {
        format!("{} ({})", self.quoted([&share.name]), self.pages(share.amount.pages))
    }

    fn languages(&self) -> String {
        let (lang, tally) = (self.lang(), &self.stock.counted);
        let shares = ranked(&tally.languages);
        if shares.is_empty() {
            return String::new();
        }
        let others = shares.len().saturating_sub(MAX_LANGUAGES);
        let named = shares.iter().take(MAX_LANGUAGES).map(|share| self.share(share));
        let list = lang.list(named.chain(
            (others > 0).then(|| say!(lang, "{others} more", "{others} weitere"))));
        let declared: u64 = shares.iter().map(|share| share.amount.pages).sum();
        let mut text = say!(lang, "As the pages declare them, by size: {list}.",
            "Nach eigener Angabe der Seiten, geordnet nach Größe: {list}.");
        if declared < tally.total.pages {
            let silent = self.pages(tally.total.pages - declared);
            text += &say!(lang, " Not known for {silent}.", " Für {silent} unbekannt.");
        }
        text
    }

    fn behaviour(&self) -> Vec<Answer> {
        let lang = self.lang();
        let answer = |english, german, text| self.answer(Part::Behaviour, english, german, text);
        let [challenges, closed] =
            [self.conducts.challenges, self.conducts.closed].map(|count| lang.number(count));
        let mut answers = vec![
            answer("Captchas", "Captchas", say!(lang,
                "The crawler solves and bypasses none. If it recognises a challenge page, it \
                 stores nothing and leaves the host alone for a time. Such answers in the log: \
                 {challenges}.",
                "Der Crawler löst und umgeht keine. Erkennt er eine Sperrseite, speichert er \
                 nichts und lässt den Host eine Zeit lang ruhen. Solche Antworten im Protokoll: \
                 {challenges}.")),
            answer("Passwords", "Passwortschutz", say!(lang,
                "It never logs in, fills in no form and sends no cookie. An answer with status \
                 401, 402 or 403 is not stored. Such answers in the log: {closed}.",
                "Er meldet sich nirgends an, füllt keine Formulare aus und sendet keine Cookies. \
                 Antworten mit Status 401, 402 oder 403 werden nicht gespeichert. Solche Antworten \
                 im Protokoll: {closed}.")),
            answer("Paywalls", "Bezahlschranken", say!(lang,
                "It reads only what a server sends to an anonymous visitor under the crawler's own \
                 name. It does not recognise a paywall as such: text that a page holds, and hides \
                 only in the browser, may be stored.",
                "Er liest nur, was ein Server ihm unter seinem eigenen Namen ohne Anmeldung \
                 ausliefert. Eine Bezahlschranke erkennt er nicht als solche: Text, den eine Seite \
                 enthält und erst im Browser verbirgt, kann gespeichert werden.")),
            answer("robots.txt", "robots.txt", say!(lang,
                "The crawler is set to follow RFC 9309, and not to request a page that robots.txt \
                 closes to it.",
                "Der Crawler ist so eingestellt, dass er RFC 9309 befolgt und keine Seite abruft, \
                 die ihm die robots.txt sperrt.")),
        ];
        answers.extend(self.stated(Part::Behaviour, ROBOTS));
        answers
    }

    fn domains(&self) -> [Answer; 3] {
        let (lang, stock) = (self.lang(), self.stock);
        let answer = |english, german, text| self.answer(Part::Domains, english, german, text);
        let [top, all] = [self.top, stock.counted.domains.len()].map(|it| lang.number(it as u64));
        let rule = match self.request.is_sme {
            true => lang.pick("5% and at most 1,000, the rule for small and medium-sized \
                enterprises",
                "5\u{a0}% und höchstens 1.000, die Regel für kleine und mittlere Unternehmen"),
            false => lang.pick("10%", "10\u{a0}%"),
        };
        let (reduced, refusing) = (self.pages(stock.reduced), self.pages(stock.refusing));
        let mut counted = say!(lang,
            "Each page that was fetched or confirmed in the period and is stored in full at its \
             end, once, by its latest version. Pages that were removed or erased do not count, nor \
             those of which only title and description are kept ({reduced}).",
            "Jede Seite, die im Zeitraum abgerufen oder bestätigt wurde und an dessen Ende \
             vollständig gespeichert ist, einmal, in ihrer letzten Fassung. Entfernte und \
             gelöschte Seiten zählen nicht, ebenso wenig solche, von denen nur Titel und \
             Beschreibung gespeichert sind ({reduced}).");
        if self.conducts.trains() {
            counted += &say!(lang,
                " Nor do stored pages that refuse training ({refusing}); these must be kept out of \
                 the training data.",
                " Auch gespeicherte Seiten, die dem Training widersprechen, zählen nicht \
                 ({refusing}); sie sind aus den Trainingsdaten herauszuhalten.");
        }
        [
            answer("Listed", "Aufgeführt", say!(lang,
                "The largest {top} of {all} ({rule}; rounded up). A domain is the registrable one, \
                 with all its subdomains.",
                "Die größten {top} von {all} ({rule}; aufgerundet). Als Domain gilt die \
                 registrierbare, mit allen Subdomains.")),
            answer("Counted", "Gezählt", counted),
            answer("Size", "Größe", say!(lang,
                "The bytes of the response's body as the crawler received it: with its markup, and \
                 compressed if it came compressed. The log does not show the length of the text \
                 that was taken from it.",
                "Die Bytes des Antwortinhalts, wie der Crawler ihn empfangen hat: samt Markup und \
                 komprimiert, falls er komprimiert ankam. Wie lang der daraus entnommene Text ist, \
                 zeigt das Protokoll nicht.")),
        ]
    }

    fn provider(&self) -> [Answer; 4] {
        let lang = self.lang();
        let answer = |english, german, text| self.answer(Part::Provider, english, german, text);
        [
            answer("Use for training", "Verwendung im Training", say!(lang,
                "Which of these pages went into the model. The template asks for the domains of \
                 content that was used; the log shows only what was stored. A page that was used \
                 and later removed is missing here.",
                "Welche dieser Seiten in das Modell eingegangen sind. Die Vorlage fragt nach den \
                 Domains verwendeter Inhalte; das Protokoll zeigt nur, was gespeichert wurde. Eine \
                 verwendete und später entfernte Seite fehlt hier.")),
            answer("Section 2.3", "Abschnitt 2.3", say!(lang,
                "The kinds of websites, such as news, blogs or forums, their geographical and \
                 demographic character, and any other crawler.",
                "Die Arten der Websites, etwa Nachrichten, Blogs oder Foren, ihre geografischen \
                 und demografischen Merkmale sowie weitere Crawler.")),
            answer("Section 3.1", "Abschnitt 3.1", say!(lang,
                "Whether it has signed the Code of Practice, what it does about reservations after \
                 collection, and what the suppliers of other data do.",
                "Ob er den Praxisleitfaden unterzeichnet hat, wie er Vorbehalte nach der Erhebung \
                 beachtet und wie die Lieferanten anderer Daten verfahren.")),
            answer("All other sections", "Übrige Abschnitte", say!(lang,
                "The provider, the model, other sources of data, and the removal of illegal \
                 content.",
                "Anbieter, Modell, weitere Datenquellen und die Entfernung rechtswidriger \
                 Inhalte.")),
        ]
    }

    fn basis(&self) -> [Answer; 2] {
        let (lang, Request { calendar, filter, .. }) = (self.lang(), self.request);
        let integrity = &self.audit.integrity;
        let mut log = say!(lang,
            "The operator's own record: the operator holds the key that signs it, and sets the \
             clock. Statements on behaviour and reservations come from the profiles under which \
             its requests were made.",
            "Die eigene Aufzeichnung des Betreibers: Er verwahrt den Signaturschlüssel und stellt \
             die Uhr. Die Angaben zu Verhalten und Vorbehalten stammen aus den Profilen, unter \
             denen die Anfragen erfolgten.");
        if self.audit.passed() {
            log += lang.pick(" The log is intact, and shows no breach of them in the period.",
                " Das Protokoll ist unversehrt und zeigt im Zeitraum keinen Verstoß dagegen.");
        }
        if let Some((signed, digest)) = integrity.signed.zip(integrity.checkpoint) {
            let signed = calendar.day(signed);
            log += &say!(lang, " Last signed on {signed}, checkpoint `{digest}`.",
                " Zuletzt signiert am {signed}, Prüfpunkt `{digest}`.");
        }
        let bound = |time: Option<_>, english, german| {
            time.map_or(String::from(lang.pick(english, german)), |time| calendar.day(time))
        };
        let since = bound(filter.since, "the start of the log", "Beginn des Protokolls");
        let until = bound(filter.until, "the end of the log", "Ende des Protokolls");
        let zone = calendar.zone_name();
        [
            self.answer(Part::Basis, "The log", "Das Protokoll", log),
            self.answer(Part::Basis, "Selection", "Auswahl", say!(lang,
                "From {since} to {until}. Time zone: {zone}.",
                "Vom {since} bis zum {until}. Zeitzone: {zone}.")),
        ]
    }
}
