//! The answer to an access request under Article 15 GDPR.

use std::borrow::Cow;

use askama::Template;

use crate::policy::erasure::Step;
use crate::policy::find::{Hit, Place, Query};
use crate::policy::wording::{self, Item, Lang, Part};
use crate::policy::{Profile, Timestamp, host, printable};

#[derive(Template)]
#[template(path = "cli/find/answer.html")]
pub struct Answer<'a> {
    pub lang: Lang,
    pub profile: &'a Profile,
    pub date: Timestamp,
    pub case: Option<Case<'a>>,
    pub query: &'a Query,
    /// The host to which the search was limited.
    pub site: Option<&'a str>,
    /// How many pages were searched.
    pub searched: u64,
    pub hits: &'a [Hit],
}

/// The request that is answered.
pub struct Case<'a> {
    pub id: Option<&'a str>,
    pub received: Timestamp,
    pub deadline: Timestamp,
}

impl<'a> Case<'a> {
    pub fn of(step: &'a Step) -> Self {
        Self { id: step.case.as_deref(), received: step.received, deadline: step.due }
    }
}

#[rustfmt::skip]
impl Answer<'_> {
    /// The keys of the details that the answer names as missing.
    pub fn missing(&self) -> Vec<&'static str> {
        let key = |part| if let Part::Detail(key, None) = part { Some(key) } else { None };
        self.notice().into_iter().flat_map(|item| item.parts).filter_map(key).collect()
    }

    fn t(&self, english: &'static str, german: &'static str) -> &'static str {
        self.lang.pick(english, german)
    }

    fn plain<'t>(&self, text: &'t str) -> Cow<'t, str> {
        printable(text)
    }

    fn day(&self, time: &Timestamp) -> String {
        self.lang.day(*time)
    }

    fn time(&self, time: &Timestamp) -> String {
        let rfc3339 = format!("{time:.0}");
        format!("{}, {} UTC", self.day(time), &rfc3339[11..16])
    }

    fn sender(&self) -> [Part<'_>; 3] {
        let operator = self.profile.operator();
        [Part::Detail("operator.name", operator.name()), Part::Break,
            Part::Detail("operator.address", operator.address())]
    }

    fn contact(&self) -> [Part<'_>; 1] {
        [Part::Detail("operator.email", self.profile.operator().email())]
    }

    fn finding(&self) -> String {
        let count = self.lang.number(self.hits.len() as u64);
        match self.hits.len() {
            0 => self.t("None of the pages that we searched contains this text.",
                "Keine der durchsuchten Seiten enthält diesen Text.").into(),
            1 => self.t("We have stored one page that contains this text.",
                "Wir haben eine Seite gespeichert, die diesen Text enthält.").into(),
            _ => self.lang.pick(format!("We have stored {count} pages that contain this text."),
                format!("Wir haben {count} Seiten gespeichert, die diesen Text enthalten.")),
        }
    }

    fn scope(&self) -> String {
        let pages = self.lang.count(self.searched, "page|pages", "Seite|Seiten");
        let token = self.profile.identity().token().unwrap_or_default();
        match self.site {
            Some(site) => self.lang.pick(
                format!("What our web crawler {token} has stored of {site} and its subdomains: \
                    {pages}. Other websites were not searched."),
                format!("Was unser Webcrawler {token} von {site} samt Subdomains gespeichert hat: \
                    {pages}. Andere Websites wurden nicht durchsucht.")),
            None => self.lang.pick(
                format!("Every page that our web crawler {token} has stored: {pages}."),
                format!("Alle Seiten, die unser Webcrawler {token} gespeichert hat: {pages}.")),
        }
    }

    fn place(&self, place: &Place) -> &'static str {
        match *place {
            Place::Url => self.t("the page's address", "Adresse der Seite"),
            Place::Content(field) => {
                // What follows in brackets explains the field in a list of all that is stored.
                let name = wording::field(self.lang, field);
                name.split_once(" (").map_or(name, |(name, _)| name)
            }
            _ => self.t("another address", "weitere Adresse"),
        }
    }

    fn notice(&self) -> Vec<Item<'_>> {
        wording::notice(self.lang, self.profile, self.profile.general())
    }

    /// The points in which the profile treats the host of a page unlike the rest.
    fn exceptions(&self, hit: &Hit) -> Vec<Item<'_>> {
        let (conduct, general) = (self.profile.conduct(host::hostname(&hit.url)), self.notice());
        let own = wording::notice(self.lang, self.profile, conduct);
        own.into_iter().filter(|item| !general.contains(item)).collect()
    }

    fn stored(&self) -> Vec<(&'static str, String)> {
        let rows = wording::storage(self.lang, self.profile.general()).into_iter();
        rows.map(|(label, text)| (label, text.replace('`', ""))).collect()
    }

    fn limits(&self) -> Vec<&'static str> {
        let mut conducts = self.profile.hosts().map(|it| it.1).chain([self.profile.general()]);
        let masked = conducts.any(|conduct| conduct.mask_contacts()).then(|| self.t(
            "Email addresses and phone numbers that were masked before a page was stored. We do \
             not hold them, so a search for one does not find the page that it stood on.",
            "E-Mail-Adressen und Telefonnummern, die vor dem Speichern unkenntlich gemacht wurden. \
             Sie liegen uns nicht vor; die Suche danach findet die betreffende Seite daher \
             nicht."));
        let always = [
            self.t("Pages that name you otherwise, such as by initials, by a former name or with \
                    the surname first, or that only show you in a picture.",
                "Seiten, die Sie anders nennen, etwa mit Initialen, einem früheren Namen oder \
                 vorangestelltem Nachnamen, oder die Sie nur im Bild zeigen."),
            self.t("The crawler's log and its queue. They hold the addresses of pages, which can \
                    contain a name, but no text of a page.",
                "Das Protokoll und die Warteschlange des Crawlers. Sie enthalten Adressen von \
                 Seiten, in denen ein Name vorkommen kann, aber keinen Seitentext."),
            self.t("Pages whose erasure is under way.", "Seiten, deren Löschung bereits läuft."),
            self.t("Anything kept outside the crawler's store: pages and files that another \
                    program stores itself, a search index, training data, backups, and our \
                    correspondence with you.",
                "Alles außerhalb des Speichers des Crawlers: Seiten und Dateien, die ein anderes \
                 Programm selbst speichert, ein Suchindex, Trainingsdaten, Sicherungen und unser \
                 Schriftverkehr mit Ihnen."),
        ];
        masked.into_iter().chain(always).collect()
    }
}
