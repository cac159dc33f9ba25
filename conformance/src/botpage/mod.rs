//! The public page that a bot's User-Agent links to, written from its profile.

mod document;
mod notice;
mod rights;
#[cfg(test)]
mod tests;
mod verification;

use anyhow::Context;
use knigge_policy::profile::Conduct;
use knigge_policy::wording::training;
use knigge_policy::{Profile, Purpose, Timestamp};

use document::{Block, Section, Span, prose};
pub(crate) use document::{Document, Format};
pub(crate) use verification::objection;

use crate::wording::{self, Lang, Term, Topic, say};

struct Writer<'a> {
    profile: &'a Profile,
    token: &'a str,
    lang: Lang,
    terms: Vec<Term>,
}

/// Hosts with values of their own are counted, and named only with `names_hosts`: a list of
/// partners may be secret.
pub(crate) fn write(
    profile: &Profile,
    lang: Lang,
    date: Timestamp,
    names_hosts: bool,
) -> anyhow::Result<Document> {
    let token = profile.identity().token();
    let token = token
        .context("the bot has no name: set `identity.token` in the profile, or give --agent")?;
    let page = Writer { profile, token, lang, terms: terms(lang, profile.general()) };
    let mut sections =
        vec![page.recognise(), page.limits(), page.robots(), page.meta_tags(), page.reservations()];
    sections.extend([page.storage(), page.opt_out(), rights::rights(&page)]);
    sections.extend(page.exceptions(names_hosts));
    sections.extend([notice::privacy(&page), notice::imprint(&page)]);
    let day = lang.day(date);
    let dated = say!(lang, "As of {day}.", "Stand: {day}.");
    let mark = profile.page_mark();
    Ok(Document { lang, title: token.into(), lead: page.lead(), dated, mark, sections })
}

fn terms(lang: Lang, conduct: &Conduct) -> Vec<Term> {
    let others = [wording::tags(lang, conduct), wording::other_refusals(lang, conduct)];
    [wording::terms(lang, conduct), others.concat()].concat()
}

impl Writer<'_> {
    fn terms(&self, topic: Topic) -> Block {
        facts(self.terms.iter().filter(|term| term.topic == topic))
    }

    fn text(&self, english: &str, german: &str) -> Block {
        Block::Paragraph(prose(self.lang.pick(english, german)))
    }

    fn section(
        &self,
        id: &'static str,
        english: &'static str,
        german: &'static str,
        blocks: Vec<Block>,
    ) -> Section {
        Section { id, title: self.lang.pick(english, german), blocks }
    }

    fn lead(&self) -> Vec<Span> {
        let (lang, token) = (self.lang, self.token);
        let purposes = wording::purposes(lang, self.profile.general());
        let purposes = format!("{purposes} {}", training(lang, self.profile));
        let opening = say!(
            lang,
            "{token} is a web crawler: a program that reads public web pages. {purposes} The \
             crawler is operated by ",
            "{token} ist ein Webcrawler, also ein Programm, das öffentliche Webseiten liest. \
             {purposes} Betreiber: "
        );
        [
            prose(&opening),
            document::detail("operator.name", self.profile.operator().name()),
            prose("."),
        ]
        .concat()
    }

    fn recognise(&self) -> Section {
        let (lang, identity) = (self.lang, self.profile.identity());
        let code = |text: &str| vec![Span::Code(text.into())];
        let no_from = || prose(lang.pick("Not sent.", "Wird nicht gesendet."));
        let rows = vec![
            (
                "User-Agent",
                identity
                    .user_agent()
                    .map_or(vec![Span::Missing("identity.url")], |agent| code(&agent)),
            ),
            (lang.pick("Name in robots.txt", "Name in der robots.txt"), code(self.token)),
            (lang.pick("From header", "From-Header"), identity.from().map_or_else(no_from, code)),
            (
                lang.pick("Network addresses", "Netzadressen"),
                document::detail("identity.addresses", identity.addresses()),
            ),
        ];
        let blocks = [Block::Facts(rows)].into_iter().chain(verification::blocks(self)).collect();
        self.section("recognise", "How to recognise it", "So erkennen Sie den Crawler", blocks)
    }

    fn limits(&self) -> Section {
        let heading = |english, german| Block::Heading(self.lang.pick(english, german));
        let tlds = wording::tlds(self.lang, self.profile);
        let blocks = vec![
            heading("How often it asks", "Wie oft er anfragt"),
            self.terms(Topic::Pace),
            heading("When your server has trouble", "Wenn Ihr Server Probleme hat"),
            self.terms(Topic::Trouble),
            heading("What it loads", "Was er lädt"),
            facts(self.terms.iter().filter(|term| term.topic == Topic::Scope).chain(&tlds)),
        ];
        self.section("limits", "Limits", "Grenzen", blocks)
    }

    fn robots(&self) -> Section {
        let token = self.token;
        // An example that the least gap already meets would change nothing.
        let delay = (2 * self.profile.general().gap().as_secs()).max(10);
        let slow = say!(
            self.lang,
            "To close one folder, and leave {delay} seconds between requests:",
            "So sperren Sie ein Verzeichnis und verlangen {delay} Sekunden Abstand zwischen \
             Anfragen:"
        );
        let blocks = vec![
            self.text(
                "The crawler obeys robots.txt as RFC 9309 defines it. To keep it off your whole \
                 site:",
                "Der Crawler beachtet die robots.txt nach RFC 9309. So sperren Sie Ihre ganze \
                 Website für ihn:",
            ),
            Block::Code(format!("User-agent: {token}\nDisallow: /")),
            Block::Paragraph(prose(&slow)),
            Block::Code(format!("User-agent: {token}\nDisallow: /private/\nCrawl-delay: {delay}")),
            self.terms(Topic::Robots),
        ];
        self.section("robots", "Control it with robots.txt", "Steuerung per robots.txt", blocks)
    }

    fn meta_tags(&self) -> Section {
        let token = self.token;
        let blocks = vec![
            self.text(
                "Put a meta tag in the page. With the name `robots` it addresses every crawler.",
                "Setzen Sie ein Meta-Tag in die Seite. Mit dem Namen `robots` gilt es für alle \
                 Crawler.",
            ),
            Block::Code(format!(r#"<meta name="{token}" content="noindex, nofollow">"#)),
            self.text("Or send a response header:", "Oder senden Sie einen Antwort-Header:"),
            Block::Code(format!("X-Robots-Tag: {token}: noindex")),
            self.terms(Topic::Tags),
        ];
        self.section("pages", "Control single pages", "Steuerung einzelner Seiten", blocks)
    }

    fn reservations(&self) -> Section {
        let conduct = self.profile.general();
        let mut blocks = vec![
            self.text(
                "To reserve text and data mining (Article 4(3) DSM Directive, § 44b(3) UrhG) in a \
                 form that the crawler reads, put this tag in a page, or send `tdm-reservation: 1` \
                 as a header:",
                "Einen Nutzungsvorbehalt für Text und Data Mining (§ 44b Abs. 3 UrhG, Art. 4 Abs. \
                 3 DSM-Richtlinie) erkennt der Crawler an diesem Tag in der Seite oder am Header \
                 `tdm-reservation: 1`:",
            ),
            Block::Code(r#"<meta name="tdm-reservation" content="1">"#.into()),
        ];
        if conduct.tdmrep_file() {
            blocks.push(self.text(
                "For the whole site, serve this as `/.well-known/tdmrep.json`:",
                "Für die ganze Website hinterlegen Sie unter `/.well-known/tdmrep.json`:",
            ));
            blocks.push(Block::Code(r#"[{"location": "/", "tdm-reservation": 1}]"#.into()));
        }
        if !conduct.purposes().is_empty() {
            let refusal = |purpose: &Purpose| format!("{}=no", purpose.as_str());
            let refusals = conduct.purposes().iter().map(refusal).collect::<Vec<_>>().join(", ");
            blocks.push(self.text(
                "To refuse the crawler's purposes, write in robots.txt:",
                "Den Zwecken des Crawlers widersprechen Sie in der robots.txt so:",
            ));
            blocks.push(Block::Code(format!(
                "User-agent: {}\nContent-Signal: {refusals}",
                self.token
            )));
        }
        blocks.push(self.terms(Topic::Reservations));
        self.section("reservations", "Reserve your rights", "Nutzungsvorbehalt", blocks)
    }

    fn storage(&self) -> Section {
        let terms = self
            .terms
            .iter()
            .filter(|term| matches!(term.topic, Topic::Storage | Topic::Retention));
        self.section("storage", "What is stored", "Was gespeichert wird", vec![facts(terms)])
    }

    fn opt_out(&self) -> Section {
        let request = self.lang.pick(
            "To stop all requests to your site and have what is stored erased, send its hostname, \
             and whether subdomains are included, to ",
            "Sie möchten, dass wir Ihre Website nicht mehr abrufen und Gespeichertes löschen? \
             Nennen Sie uns den Hostnamen und sagen Sie, ob Subdomains eingeschlossen sind. \
             Kontakt: ",
        );
        let address = document::detail("operator.optout", self.profile.operator().optout());
        let blocks = vec![
            Block::Paragraph([prose(request), address, prose(".")].concat()),
            self.terms(Topic::OptOut),
        ];
        self.section("opt-out", "Opt out", "Widerspruch (Opt-out)", blocks)
    }

    /// Hosts with the same differences share an entry.
    fn exceptions(&self, names_hosts: bool) -> Option<Section> {
        let lang = self.lang;
        let mut groups = std::collections::BTreeMap::<Vec<_>, Vec<&str>>::new();
        for (name, conduct) in self.profile.hosts() {
            let terms = terms(lang, conduct);
            let own = terms
                .iter()
                .filter(|term| !self.terms.contains(term))
                .map(|term| (term.label, term.text.clone()));
            let lifted = self
                .terms
                .iter()
                .filter(|general| terms.iter().all(|term| term.label != general.label));
            let lifted =
                lifted.map(|term| (term.label, say!(lang, "Does not apply.", "Entfällt.")));
            groups.entry(own.chain(lifted).collect()).or_default().push(name);
        }
        groups.remove(&Vec::new());
        let mut blocks = Vec::new();
        for (rows, names) in groups {
            let hosts = match names_hosts {
                true => lang.list(names.iter().map(|name| format!("`{name}`"))),
                false => lang.count(
                    names.len() as u64,
                    "host or domain listed in the profile|hosts or domains listed in the profile",
                    "Eintrag der Hostliste im Profil|Einträge der Hostliste im Profil",
                ),
            };
            blocks.push(Block::Paragraph(prose(&say!(lang, "For {hosts}:", "Für {hosts} gilt:"))));
            blocks.push(Block::Facts(
                rows.iter().map(|(label, text)| (*label, prose(text))).collect(),
            ));
        }
        (!blocks.is_empty()).then(|| {
            self.section("exceptions", "Hosts with other values", "Abweichende Werte", blocks)
        })
    }
}

fn facts<'a>(terms: impl Iterator<Item = &'a Term>) -> Block {
    Block::Facts(terms.map(|term| (term.label, prose(&term.text))).collect())
}
