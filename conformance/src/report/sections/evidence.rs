//! The archives and access logs: what they hold, what was left out, and what they cannot show.

use std::collections::BTreeMap;
use std::io;

use knigge_policy::Kind;
use knigge_policy::log::Digest;
use serde::Serialize;

use crate::report::facts::{Inspection, Sighting, excerpt};
use crate::report::section::{
    End, Fact, Page, Request, Section, Sheet, Table, entry, row, template,
};
use crate::source::{File, Form, Inventory, Sender};
use crate::wording::{Label, Lang, say};

/// Its section in the CSV, its label, and a count for each key.
type Tally = (&'static str, &'static str, Vec<(String, u64)>);

#[derive(Default, Serialize)]
pub struct Evidence {
    pub agent: String,
    /// Those with damage come first.
    pub files: Table<File>,
    #[serde(flatten)]
    pub inventory: Inventory,
    /// What each format among them cannot show.
    pub limits: BTreeMap<Form, &'static str>,
    #[serde(flatten)]
    pub judged: Option<Judged>,
}

/// What only an inspection has.
#[derive(Default, Serialize)]
pub struct Judged {
    /// The preset that it extends, and its digest.
    pub profile: Option<(String, Digest)>,
    /// The crawler's requests that were answered, by status.
    pub statuses: BTreeMap<u16, u64>,
    /// Requests in an archive that name no crawler, and are taken for this one's.
    pub unnamed: u64,
    pub robots: Robots,
}

/// Where robots.txt comes from.
#[derive(Default, Serialize)]
pub struct Robots {
    /// The crawler's requests for it, and those that were answered by status.
    pub requests: u64,
    pub statuses: BTreeMap<u16, u64>,
    /// Requests for pages, by the copy that they were judged by.
    pub from_archive: u64,
    /// The archive's first copy is later than they are.
    pub from_later_copy: u64,
    pub from_given_file: u64,
    /// An access log shows that the site had no such file.
    pub from_status: u64,
    pub without: u64,
    pub given: Option<Given>,
}

#[derive(Serialize)]
pub struct Given {
    pub name: String,
    pub sha256: Digest,
    pub text: String,
}

impl Evidence {
    pub fn of_inspection(&mut self, it: &Inspection, inventory: Inventory, request: &Request) {
        let (standard, judged) = (&it.standard, self.judged.get_or_insert_default());
        let profile = standard.is_promised.then_some(&standard.profile);
        judged.profile =
            profile.map(|it| (it.extends().into(), Digest::of(it.to_string().as_bytes())));
        let given = it.robots_name.clone().zip(standard.robots.as_ref());
        judged.robots.given = given.map(|(name, it)| Given {
            name,
            sha256: Digest::of(&it.file),
            text: excerpt(&it.file),
        });
        let names = it.selection.agents.iter().map(|agent| agent.name());
        self.of_files(names.collect(), inventory, request);
    }

    pub fn of_files(&mut self, agent: String, mut inventory: Inventory, request: &Request) {
        let lang = request.calendar.lang;
        self.limits =
            inventory.forms().into_iter().map(|form| (form, limits(form, lang))).collect();
        inventory
            .files
            .sort_by_key(|file| file.damage.is_none().then_some(!file.formats.is_empty()));
        let listed = inventory.files.iter().take(request.max_rows()).cloned().collect();
        self.files = Table::first_of(inventory.files.len() as u64, listed);
        (self.agent, self.inventory) = (agent, inventory);
    }

    /// Its lines of the first page.
    pub fn summary(&self, page: &Page<'_>) -> Vec<(&'static str, String)> {
        let lang = page.lang;
        let forms = lang.list(self.limits.keys().map(|form| form.label(lang)));
        let files = match &self.files.listed[..] {
            [file] => page.text(&file.name).into_owned(),
            _ => lang.count(self.files.count, "file|files", "Datei|Dateien"),
        };
        let agents = self.inventory.user_agents.iter().map(|agent| page.text(agent));
        let crawler = Some(lang.list(agents)).filter(|it| !it.is_empty());
        let source = [files, forms].into_iter().filter(|it| !it.is_empty());
        let mut lines = vec![
            ("Crawler", crawler.unwrap_or_else(|| self.agent.clone())),
            (page.t("Source", "Quelle"), Vec::from_iter(source).join(": ")),
        ];
        if let Some(judged) = &self.judged {
            let standard = match &judged.profile {
                Some((extends, digest)) => {
                    let digest = &digest.to_string()[..12];
                    say!(
                        lang,
                        "A profile based on {extends}, fingerprint {digest}",
                        "Ein Profil auf Basis von {extends}, Prüfsumme {digest}"
                    )
                }
                None => lang.list(["RFC 9309", "Crawl-delay", "Retry-After"]),
            };
            lines.push((page.t("Measured by", "Maßstab"), standard));
            lines.push(("robots.txt", judged.robots.sentence(page)));
        }
        lines
    }

    /// What was counted, as a name in the CSV, a label and a number. Most are left out if 0.
    fn counts(&self, lang: Lang) -> Vec<(String, String, u64)> {
        let Inventory { lines, records, left_out, unreadable, .. } = &self.inventory;
        #[rustfmt::skip]
        let fixed = [
            ("lines", "Lines", "Zeilen", *lines),
            ("records", "Records", "Einträge", records.values().sum()),
            ("unreadable", "Cannot be read", "Nicht lesbar", unreadable.count),
            ("not_http", "Left out: no web request", "Ausgelassen: keine Web-Anfrage",
                left_out.not_http),
            ("other_agents", "Left out: other visitors", "Ausgelassen: andere Besucher",
                left_out.other_agents),
            ("other_hosts", "Left out: other hosts", "Ausgelassen: andere Hosts",
                left_out.other_hosts),
            ("other_addresses", "Left out: not from a published address",
                "Ausgelassen: von keiner veröffentlichten Adresse", left_out.other_addresses),
            ("duplicates", "Left out: in another file too", "Ausgelassen: auch in anderer Datei",
                left_out.duplicates),
        ];
        let fixed =
            fixed.map(|(name, en, de, count)| (name.into(), lang.pick(en, de).into(), count));
        fixed.into_iter().filter(|count| count.2 > 0).collect()
    }

    fn tallies(&self, page: &Page<'_>) -> Vec<Tally> {
        fn pairs<K: ToString>(counts: &BTreeMap<K, u64>) -> Vec<(String, u64)> {
            counts.iter().map(|(key, count)| (key.to_string(), *count)).collect()
        }
        let records = pairs(&self.inventory.records);
        let mut tallies =
            vec![("record_type", page.t("Types of record", "Arten von Einträgen"), records)];
        if let Some(Judged { statuses, robots, .. }) = &self.judged {
            let of_robots = page.t("Of those, for robots.txt", "Davon für die robots.txt");
            tallies.push((
                "status",
                page.t("Answers to the crawler", "Antworten an den Crawler"),
                pairs(statuses),
            ));
            tallies.push(("robots_status", of_robots, pairs(&robots.statuses)));
        }
        tallies.retain(|tally| !tally.2.is_empty());
        tallies
    }

    /// Every count, as a label and a text.
    fn lines(&self, page: &Page<'_>) -> Vec<(String, String)> {
        let counts = self.counts(page.lang).into_iter().map(|(_, label, n)| (label, page.n(n)));
        let tallies = self.tallies(page).into_iter().map(|(_, label, pairs)| {
            let pairs =
                pairs.iter().map(|(key, count)| format!("{}\u{a0}×\u{a0}{key}", page.n(count)));
            (label.into(), Vec::from_iter(pairs).join(", "))
        });
        counts.chain(tallies).collect()
    }
}

impl Robots {
    #[rustfmt::skip]
    fn sentence(&self, page: &Page<'_>) -> String {
        let lang = page.lang;
        let name = self.given.as_ref().map(|given| page.text(&given.name)).unwrap_or_default();
        let origins = [
            (self.from_archive, say!(lang,
                "from the archive, as it stood at each request",
                "aus dem Archiv, im Stand der jeweiligen Anfrage")),
            (self.from_later_copy, say!(lang,
                "from a later copy in the archive", "aus einer späteren Kopie im Archiv")),
            (self.from_given_file, say!(lang,
                "from the file {name} (--robots)", "aus der Datei {name} (--robots)")),
            (self.from_status, say!(lang,
                "the log shows that the site had none", "laut Protokoll hatte die Website keine")),
            (self.without, say!(lang, "none at hand", "keine vorhanden")),
        ];
        let part = |(count, origin): &(u64, String)| {
            format!("{}: {origin}", lang.count(*count, "page|pages", "Seite|Seiten"))
        };
        let parts = Vec::from_iter(origins.iter().filter(|origin| origin.0 > 0).map(part));
        match parts.is_empty() {
            true => page.t("Not needed", "Nicht benötigt").into(),
            false => parts.join("; "),
        }
    }
}

impl Section for Evidence {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        let Fact::Sighting(&Sighting { request, robots: copy, .. }) = fact else { return };
        let Judged { statuses, unnamed, robots, .. } = self.judged.get_or_insert_default();
        let is_robots = request.kind() == Kind::Robots;
        *unnamed += u64::from(request.sender == Sender::Unnamed);
        robots.requests += u64::from(is_robots);
        if let Some(status) = request.answer.status() {
            let tallies = [statuses].into_iter().chain(is_robots.then_some(&mut robots.statuses));
            tallies.for_each(|tally| *tally.entry(status).or_default() += 1);
        }
        let Some(copy) = copy else { return };
        *match copy.map(|held| held.at) {
            None => &mut robots.without,
            Some(None) => &mut robots.from_given_file,
            Some(Some(_)) if request.form != Form::Warc => &mut robots.from_status,
            Some(Some(read)) if read > request.time.at() => &mut robots.from_later_copy,
            Some(Some(_)) => &mut robots.from_archive,
        } += 1;
    }

    fn finish(&mut self, _: &End<'_>) {}

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let page = &sheet.page();
        for (label, text) in self.summary(page) {
            row!(sheet, "evidence", name = label, text = text);
        }
        for file in sheet.listed("sources", &self.files)? {
            row! { sheet, "source",
                name = file.name, codes = file.formats, count = file.entries, text = file.damage,
                result = file.damage.as_ref().map(|_| "damaged"),
            }
        }
        for (name, label, count) in self.counts(page.lang) {
            row!(sheet, "total", name = name, text = label, count = count);
        }
        for (section, _, pairs) in self.tallies(page) {
            for (key, count) in pairs {
                sheet.row(section, &[("name", key), ("count", count.to_string())])?;
            }
        }
        for line in &self.inventory.unreadable.listed {
            row! { sheet, "unreadable",
                name = line.cause, text = line.cause.label(page.lang),
                entry = entry(Some(&line.file), line.entry),
            }
        }
        for (form, text) in &self.limits {
            row!(sheet, "limit", name = form, text = text);
        }
        Ok(())
    }

    template!(Template for Evidence, "report/sections/evidence.html");

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        let summary = self.summary(page).into_iter().map(|(label, text)| (label.into(), text));
        let mut lines = Vec::from_iter(
            summary.chain(self.lines(page)).map(|(label, text)| format!("{label}: {text}")),
        );
        for file in self
            .files
            .listed
            .iter()
            .filter(|it| it.damage.is_some() || it.formats.is_empty())
            .take(10)
        {
            lines.push(format!("{}: {}", page.text(&file.name), state(file, page)));
        }
        let unreadable = &self.inventory.unreadable;
        lines.extend(
            page.first_lines(&Table::first_of(unreadable.count, unreadable.listed.clone()), |it| {
                format!("{}: {}", page.entry(&it.file, &it.entry), it.cause.label(page.lang))
            }),
        );
        lines
    }

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("evidence", lang.pick("The files", "Dateien")))
    }
}

fn state(file: &File, page: &Page<'_>) -> String {
    let lang = page.lang;
    match &file.damage {
        Some(how) => say!(lang, "Damaged ({how})", "Beschädigt ({how})"),
        None if file.entries == 0 => page.t("Empty", "Leer").into(),
        None if file.formats.is_empty() => say!(
            lang,
            "Passed over: neither an archive nor an access log",
            "Übergangen: weder Archiv noch Zugriffsprotokoll"
        ),
        None => lang.list(file.formats.iter().map(|form| form.label(lang))),
    }
}

#[rustfmt::skip]
fn limits(form: Form, lang: Lang) -> &'static str {
    match form {
        Form::Warc => lang.pick(
            "It dates the start of a request, often only to the second, and not its end. It holds \
             only what the crawler chose to record: some leave robots.txt out.",
            "Es nennt den Beginn einer Anfrage, oft nur auf die Sekunde, und nicht ihr Ende. Es \
             enthält nur, was der Crawler aufzeichnen wollte; manche lassen die robots.txt aus."),
        Form::Combined => lang.pick(
            "It has whole seconds, and does not say whether they mark a request's start or its \
             end. It shows no header and no content, so neither Retry-After nor what robots.txt \
             said.",
            "Es nennt ganze Sekunden und lässt offen, ob sie den Beginn oder das Ende einer \
             Anfrage bezeichnen. Header und Inhalte fehlen, also auch Retry-After und der Wortlaut \
             der robots.txt."),
        Form::Caddy => lang.pick(
            "It shows times and headers, but no content, so not what robots.txt said.",
            "Es zeigt Zeiten und Header, aber keine Inhalte, also nicht den Wortlaut der \
             robots.txt."),
        Form::Cloudflare => lang.pick(
            "It dates a request's start, and may be a sample that lacks lines. It shows no header \
             and no content, so neither Retry-After nor what robots.txt said.",
            "Es nennt den Beginn einer Anfrage und kann eine Stichprobe sein, in der Zeilen \
             fehlen. Header und Inhalte fehlen, also auch Retry-After und der Wortlaut der \
             robots.txt."),
        Form::CloudFront | Form::Iis => lang.pick(
            "It dates a request's end to the second, with its duration. It shows no header and no \
             content, so neither Retry-After nor what robots.txt said.",
            "Es nennt das Ende einer Anfrage auf die Sekunde, dazu ihre Dauer. Header und Inhalte \
             fehlen, also auch Retry-After und der Wortlaut der robots.txt."),
    }
}
