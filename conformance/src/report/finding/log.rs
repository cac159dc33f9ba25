//! The first page of a report on Knigge's own log.

use std::collections::BTreeSet;

use knigge_policy::{Code, printable};

use super::{Finding, NAMED, Note, Verdict, evidence, qualified};
use crate::report::clues::Clues;
use crate::report::duty::Progress;
use crate::report::facts::Reservation;
use crate::report::request::Request;
use crate::report::sections::Sections;
use crate::report::sections::promises::Standing;
use crate::wording::{Label, Lang, say};

struct Case<'a> {
    request: &'a Request,
    sections: &'a Sections,
    clues: &'a Clues,
}

pub fn judge(request: &Request, sections: &Sections, clues: &Clues) -> (Finding, Vec<Note>) {
    let case = Case { request, sections, clues };
    let lang = case.lang();
    let (breaches, gaps) = (case.breaches(), case.gaps());
    let is_partial = case.is_about_one_site() && sections.log.erased > 0;
    let remains = lang.pick("No breach in what remains", "Kein Verstoß in den übrigen Einträgen");
    let qualified = qualified::headline(lang, sections).or(is_partial.then_some(remains));
    let (result, mut grounds) = match breaches {
        // A damaged log proves a breach no more than it proves good conduct.
        Some(breaches) if sections.log.intact => (Verdict::Breach, [vec![breaches], gaps].concat()),
        None if gaps.is_empty() && qualified.is_some() => (Verdict::Qualified, Vec::new()),
        None if gaps.is_empty() => (Verdict::NoBreach, vec![case.all_kept()]),
        breaches => (Verdict::NotEnoughEvidence, gaps.into_iter().chain(breaches).collect()),
    };
    grounds.extend(qualified::grounds(&request.calendar, sections));
    grounds.extend((result == Verdict::Qualified).then(|| case.none_broken()));
    grounds.extend(case.erasure().filter(|_| !case.is_about_one_site()));
    grounds.extend(case.expiry().filter(|_| !case.is_about_expired_time()));
    grounds.extend(case.caveats());
    let anchors = sections.log.rests_on.iter().filter(|_| sections.log.intact);
    grounds.extend(anchors.map(|anchor| anchor.sentence(&request.calendar, clues.first_selected)));
    let headline = qualified.filter(|_| result == Verdict::Qualified).unwrap_or(result.label(lang));
    (Finding { result, headline, grounds, facts: case.in_short() }, case.attention())
}

#[rustfmt::skip]
impl Case<'_> {
    fn lang(&self) -> Lang {
        self.request.calendar.lang
    }

    fn all_kept(&self) -> String {
        let lang = self.lang();
        let requests =
            lang.count(self.sections.totals.requests, "request|requests", "Anfrage|Anfragen");
        match self.sections.promises.with(Standing::Kept).count() {
            _ if self.sections.totals.requests == 0 => say!(lang,
                "The log matches its signature. It shows that the crawler considered addresses \
                 here, and requested none.",
                "Das Protokoll passt zu seiner Signatur. Es zeigt, dass der Crawler hier Adressen \
                 geprüft, aber keine angefragt hat."),
            kept => say!(lang,
                "The log matches its signature. It shows that over {requests}, the crawler kept \
                 all {kept} promises that were put to the test.",
                "Das Protokoll passt zu seiner Signatur. Danach hat der Crawler bei {requests} \
                 alle {kept} einschlägigen Zusagen eingehalten."),
        }
    }

    fn none_broken(&self) -> String {
        match self.request.promised {
            Some(_) => say!(self.lang(),
                "The checks that the log allows show no breach of that profile.",
                "Die Prüfungen, die das Protokoll erlaubt, zeigen keinen Verstoß gegen jenes Profil."),
            None => say!(self.lang(),
                "The log matches its signature, and shows no breach of the profile as it stood at \
                 the time.",
                "Das Protokoll passt zu seiner Signatur und zeigt keinen Verstoß gegen das jeweils \
                 geltende Profil."),
        }
    }

    fn breaches(&self) -> Option<String> {
        let lang = self.lang();
        let count = self.sections.totals.breaches;
        let cases = lang.count(count, "case|cases", "Fall|Fällen");
        let broken = self.sections.promises.with(Standing::Broken).count() as u64;
        let promises = lang.count(broken, "promise|promises", "Zusage|Zusagen");
        (count > 0).then(|| match self.sections.log.intact {
            true => say!(lang, "The log shows that the crawler broke {promises}, in {cases}.",
                "Laut Protokoll hat der Crawler gegen {promises} verstoßen, und zwar in {cases}."),
            false => say!(lang, "Read as it stands, it shows {promises} broken, in {cases}.",
                "So wie es vorliegt, zeigt es in {cases} einen Verstoß gegen {promises}."),
        })
    }

    /// Why the log cannot clear the crawler.
    fn gaps(&self) -> Vec<String> {
        let (lang, log, totals) = (self.lang(), &self.sections.log, &self.sections.totals);
        let mut gaps = evidence::doubts(lang, log);
        if log.lost > 0 {
            let entries = lang.number(log.lost);
            gaps.push(say!(lang,
                "The crawler went on from a backup, and this log lacks entries that belong here \
                 ({entries} in all). They are in the log from which it was recovered.",
                "Der Crawler lief mit den Daten einer Sicherung weiter. Diesem Protokoll fehlen \
                 Einträge, die hierher gehören (insgesamt {entries}). Sie stehen in dem Protokoll, \
                 anhand dessen er nachgeführt wurde."));
        }
        gaps.extend(self.erasure().filter(|_| self.is_about_one_site()));
        gaps.extend(self.expiry().filter(|_| self.is_about_expired_time()));
        if totals.requests + totals.refusals == 0 && log.later == 0 {
            gaps.push(self.nothing_selected());
        }
        gaps
    }

    /// What limits the finding without voiding it.
    fn caveats(&self) -> Vec<String> {
        let (lang, log, mut caveats) = (self.lang(), &self.sections.log, Vec::new());
        if log.older_rules > 0 {
            let entries = lang.count(log.older_rules, "entry|entries", "Eintrag|Einträgen");
            caveats.push(say!(lang,
                "For {entries}, older rules of the crawler decided differently than today's do. \
                 They were checked against the promises of their time.",
                "Bei {entries} haben ältere Regeln des Crawlers anders entschieden als die \
                 heutigen. Geprüft wurden sie an den damaligen Zusagen."));
        }
        if log.erased_with_pages > 0 {
            let entries = lang.number(log.erased_with_pages);
            caveats.push(say!(lang,
                "Log entries about single pages were erased on request ({entries} in all). What \
                 they recorded can no longer be checked.",
                "Protokolleinträge zu einzelnen Seiten wurden auf Antrag gelöscht (insgesamt \
                 {entries}). Ihr Inhalt lässt sich nicht mehr prüfen."));
        }
        if log.erased_beside > 0 {
            let entries = lang.number(log.erased_beside);
            caveats.push(say!(lang,
                "Entries of other hosts of the same domain were erased after their opt-out \
                 ({entries} in all), so they do not count towards the domain's limits here.",
                "Einträge zu anderen Hosts derselben Domain wurden nach deren Widerspruch gelöscht \
                 (insgesamt {entries}); bei den Grenzen für die Domain sind sie hier nicht \
                 mitgezählt."));
        }
        caveats
    }

    fn is_about_one_site(&self) -> bool {
        self.request.filter.host.is_some()
    }

    /// For one site this is a gap. For the whole crawl it is a caveat, since erasing is itself a
    /// promise.
    fn erasure(&self) -> Option<String> {
        let count = self.sections.log.erased - self.sections.log.erased_with_pages;
        let (lang, entries) = (self.lang(), self.lang().number(count));
        (count > 0).then(|| say!(lang,
            "Log entries that may belong here were erased after an opt-out ({entries} in all). \
             What they recorded can no longer be shown.",
            "Protokolleinträge, die hierher gehören können, wurden nach einem Widerspruch gelöscht \
             (insgesamt {entries}). Ihr Inhalt lässt sich nicht mehr nachweisen."))
    }

    /// Whoever names no period asks about what is left.
    fn is_about_expired_time(&self) -> bool {
        let (filter, before) = (&self.request.filter, self.sections.log.expired_before);
        filter.since.or(filter.until).is_some_and(|asked| Some(asked) < before)
    }

    fn expiry(&self) -> Option<String> {
        let (lang, before) = (self.lang(), self.sections.log.expired_before?);
        let before = self.request.calendar.time(before);
        Some(say!(lang,
            "Entries from before {before} have reached the log’s time limit and were dropped, \
             except those that are still needed. Conduct before then can no longer be shown.",
            "Einträge aus der Zeit vor dem {before} haben die Löschfrist des Protokolls erreicht \
             und wurden entfernt, soweit sie nicht mehr nötig sind. Das Verhalten davor lässt sich \
             nicht mehr nachweisen."))
    }

    fn nothing_selected(&self) -> String {
        let (lang, clues, calendar) = (self.lang(), self.clues, &self.request.calendar);
        let mut text = say!(lang,
            "The log holds no request and no refusal for this selection, so there is nothing to \
             check.",
            "Für diese Auswahl enthält das Protokoll weder eine Anfrage noch einen unterlassenen \
             Abruf; es gibt nichts zu prüfen.");
        if let Some(time) = clues.request_before.map(|time| calendar.time(time)) {
            text += &say!(lang,
                " The last request before the period was on {time}.",
                " Die letzte Anfrage vor dem Zeitraum war am {time}.");
        }
        if let Some(time) = clues.request_after.map(|time| calendar.time(time)) {
            text += &say!(lang,
                " The first after it was on {time}.", " Die erste danach war am {time}.");
        }
        if !clues.other_hosts.is_empty() {
            let hosts = lang.list(clues.other_hosts.iter().map(|host| printable(host)));
            text += &say!(lang,
                " It does have entries for {hosts}.", " Es enthält aber Einträge zu {hosts}.");
        }
        text
    }

    fn in_short(&self) -> Vec<String> {
        let (lang, Sections { totals, reservations, signals, .. }) = (self.lang(), self.sections);
        let reservations = Vec::from_iter(reservations.table.all());
        let load = self.sections.load.sentence(lang, self.is_about_one_site());
        let mut lines = Vec::from_iter(load.map(|load| match self.sections.log.erased {
            0 => load,
            _ => say!(lang,
                "{load} Erased entries are not counted.",
                "{load} Gelöschte Einträge sind nicht mitgezählt."),
        }));
        lines.extend(self.pages());
        let reserved = &totals.reserved_pages;
        if reserved.fetched > 0 {
            let (count, stored) = (lang.number(reserved.fetched), reserved.sentence(lang));
            lines.push(say!(lang,
                "A reservation of text and data mining applied to {count} of the fetches. {stored}",
                "Bei {count} der Abrufe galt ein Vorbehalt für Text und Data Mining. {stored}"));
        } else if totals.pages.fetched > 0 && !reservations.is_empty() {
            lines.push(say!(lang,
                "At none of the fetches had the crawler seen a reservation of text and data \
                 mining for that page.",
                "Bei keinem der Abrufe hatte der Crawler für die Seite einen Vorbehalt für Text \
                 und Data Mining gesehen."));
        }
        if self.is_about_one_site() {
            lines.extend(reservations.iter().take(NAMED).map(|row| self.reservation(row)));
            if let Some(more @ 1..) = reservations.len().checked_sub(NAMED) {
                lines.push(say!(lang,
                    "Further reservations, listed below: {more}.",
                    "Weitere Vorbehalte, unten aufgeführt: {more}."));
            }
        }
        if reservations.is_empty() && !signals.0.is_empty() {
            lines.push(say!(lang,
                "No reservation was found in the signals that were checked. That is not consent, \
                 and terms written in prose were not checked.",
                "In den geprüften Signalen wurde kein Vorbehalt gefunden. Das ist keine \
                 Zustimmung; Bedingungen in natürlicher Sprache wurden nicht geprüft."));
        }
        let cases = |count| (count > 0).then(|| lang.count(count, "case|cases", "Fall|Fällen"));
        let [within, after] = self.clues.reduced.map(cases);
        lines.extend(within.map(|cases| say!(lang,
            "In {cases}, a page stored earlier was cut back or deleted.",
            "In {cases} wurde eine früher gespeicherte Seite gekürzt oder gelöscht.")));
        lines.extend(after.map(|cases| say!(lang,
            "After the period, a stored page was cut back or deleted in {cases}.",
            "Nach dem Zeitraum wurde in {cases} eine gespeicherte Seite gekürzt oder gelöscht.")));
        lines
    }

    fn pages(&self) -> Option<String> {
        let (lang, totals) = (self.lang(), &self.sections.totals);
        let distinct = totals.distinct_pages;
        let pages = lang.count(distinct.fetched,
            "page was|distinct pages were", "Seite wurde|verschiedene Seiten wurden");
        let fetches = lang.count(totals.pages.fetched, "fetch|fetches", "Abruf|Abrufen");
        let [full, metadata] = [distinct.held_full, distinct.held_metadata].map(|it| lang.number(it));
        let held = say!(lang,
            "Pages held at the end of the period: {full} in full, and {metadata} with title and \
             description only.",
            "Am Ende des Zeitraums gespeicherte Seiten: {full} vollständig, {metadata} nur mit \
             Titel und Beschreibung.");
        match totals.pages.fetched {
            0 => (distinct.held_full + distinct.held_metadata > 0).then_some(held),
            _ => Some(say!(lang,
                "{pages} fetched, in {fetches}. {held}", "{pages} in {fetches} geladen. {held}")),
        }
    }

    fn reservation(&self, row: &Reservation) -> String {
        let (lang, calendar) = (self.lang(), &self.request.calendar);
        let uses = row.uses_text(lang);
        let pages = lang.count(row.pages, "page|pages", "Seite|Seiten");
        let place = match row.url.rsplit('/').next() {
            Some(file) if row.pages == 0 => format!("in {file}"),
            _ => say!(lang, "on {pages}", "auf {pages}"),
        };
        let first = calendar.time(row.first_present);
        let mut text = say!(lang, "A reservation of {uses} {place} was first seen on {first}",
            "Ein Vorbehalt für {uses} {place} wurde erstmals am {first} gesehen");
        if self.request.filter.until.is_some_and(|until| row.first_present > until) {
            text += lang.pick(", after the period", ", also nach dem Zeitraum");
        }
        text += &match row.last_absent.map(|time| calendar.time(time)) {
            Some(time) => say!(lang,
                ". It was last seen absent on {time}.", ". Am {time} fehlte er dort noch."),
            None => say!(lang,
                ". It was there at the crawler's first look.",
                ". Er war dort schon beim ersten Abruf vorhanden."),
        };
        if let Some(time) = row.withdrawn.map(|time| calendar.time(time)) {
            text += &say!(lang, " On {time} it was gone.", " Am {time} war er entfernt.");
        }
        text
    }

    /// "a, b, c and 7 more".
    fn name<'h>(&self, hosts: impl Iterator<Item = &'h String>) -> Option<String> {
        let (lang, hosts) = (self.lang(), BTreeSet::from_iter(hosts));
        let more = hosts.len().checked_sub(NAMED).filter(|more| *more > 0);
        let more = more.map(|more| lang.number(more as u64));
        let more = more.map(|more| say!(lang, "{more} more", "{more} weitere"));
        let names = hosts.iter().take(NAMED).map(|host| printable(host).into_owned()).chain(more);
        (!hosts.is_empty()).then(|| lang.list(names))
    }

    /// The most pressing comes first.
    fn attention(&self) -> Vec<Note> {
        let lang = self.lang();
        let Sections { log, totals, reservations, opt_outs, pauses, .. } = self.sections;
        let (filter, calendar) = (&self.request.filter, &self.request.calendar);
        let mut notes = Vec::new();
        let mut note = |urgent, see, text: Option<String>| {
            notes.extend(text.map(|text| Note { urgent, see, text }));
        };

        note(true, "log", (!log.intact).then(|| say!(lang,
            "Have the log exported again before you rely on this report.",
            "Lassen Sie das Protokoll neu exportieren, bevor Sie sich auf diesen Bericht \
             stützen.")));
        super::broken(lang, self.sections).for_each(|text| note(true, "breaches", Some(text)));
        let unpublished = self.sections.senders.unpublished();
        note(true, "senders", self.name(unpublished.iter()).map(|it| say!(lang,
            "Requests came from IP addresses that are not published: {it}.",
            "Anfragen kamen von nicht veröffentlichten IP-Adressen: {it}.")));
        log.upkeep.listed.iter().filter(|row| row.bears_on(filter)).take(NAMED)
            .for_each(|row| note(true, "log", Some(row.text.clone())));
        let hosts_in = |state| {
            let rows = opt_outs.0.all();
            let rows = rows.filter(|row| row.content.state == state || row.log.state == state);
            self.name(rows.map(|row| &row.host))
        };
        note(true, "opt_outs", hosts_in(Progress::Overdue).map(|hosts| say!(lang,
            "Erasure after an opt-out is overdue: {hosts}.",
            "Die Löschung nach einem Widerspruch ist überfällig: {hosts}.")));
        let duties = opt_outs.0.all().flat_map(|row| [&row.content, &row.log]);
        let due = duties.filter(|duty| duty.state == Progress::Open).map(|duty| duty.due).min();
        let due = due.map(|due| calendar.day(due));
        let what = match opt_outs.0.all().any(|row| row.content.state == Progress::Open) {
            true => lang.pick("Content and log entries", "Inhalte und Protokolleinträge"),
            false => lang.pick("Log entries", "Protokolleinträge"),
        };
        note(false, "opt_outs", hosts_in(Progress::Open).zip(due).map(|(hosts, due)| say!(lang,
            "{what} are still to be erased after an opt-out: {hosts}. The next deadline is {due}.",
            "Nach einem Widerspruch sind noch {what} zu löschen: {hosts}. Die nächste Frist endet \
             am {due}.")));
        note(false, "opt_outs", hosts_in(Progress::Held).map(|hosts| say!(lang,
            "Log entries are kept under a legal hold: {hosts}.",
            "Für Protokolleinträge gilt eine Löschsperre: {hosts}.")));
        let orders_in = |state| {
            self.name(self.sections.orders.0.all().filter(|it| it.state() == state).map(|it| &it.host))
        };
        note(true, "orders", orders_in(Progress::Overdue).map(|hosts| say!(lang,
            "The erasure of single pages is overdue: {hosts}.",
            "Die Löschung einzelner Seiten ist überfällig: {hosts}.")));
        note(false, "orders", orders_in(Progress::Held).map(|hosts| say!(lang,
            "A legal hold keeps the log entries of erased pages: {hosts}.",
            "Für die Protokolleinträge gelöschter Seiten gilt eine Löschsperre: {hosts}.")));
        let changes = &self.sections.settings.changes;
        let times = lang.count(changes.count, "time|times", "Mal|Mal");
        note(false, "profile", changes.all().last().map(|at| calendar.time(*at)).map(|last| {
            match changes.count {
                1 => say!(lang,
                    "The operator changed the profile on {last}.",
                    "Der Betreiber hat das Profil am {last} geändert."),
                _ => say!(lang,
                    "The operator changed the profile {times} in the period, last on {last}.",
                    "Der Betreiber hat das Profil im Zeitraum {times} geändert, zuletzt am {last}."),
            }
        }));
        let revoked = self.sections.revocations.0.all().map(|row| &row.host);
        note(false, "revocations", self.name(revoked).map(|hosts| say!(lang,
            "The operator has revoked an opt-out as a mistake: {hosts}.",
            "Der Betreiber hat einen Widerspruch als Versehen zurückgenommen: {hosts}.")));
        let appeared = reservations.table.all().filter(|row| row.last_absent.is_some());
        let appeared = appeared.filter(|_| filter.host.is_none());
        let appeared = appeared.filter(|row| filter.overlaps(row.first_present, row.first_present));
        note(false, "reservations", self.name(appeared.map(|row| &row.host)).map(|hosts| say!(lang,
            "A reservation appeared after the crawler's first visit: {hosts}.",
            "Nach dem ersten Besuch des Crawlers kam ein Vorbehalt hinzu: {hosts}.")));
        note(false, "signals", self.name(self.clues.hosts_with_terms.iter()).map(|hosts| say!(lang,
            "A licence, terms or a price is named, which the crawler cannot assess: {hosts}.",
            "Es wird auf eine Lizenz, Bedingungen oder einen Preis verwiesen, was der Crawler \
             nicht auswerten kann: {hosts}.")));
        let barred = pauses.0.all().filter(|pause| pause.reason.code() == Code::Challenge);
        note(false, "pauses", self.name(barred.map(|pause| &pause.host)).map(|hosts| say!(lang,
            "The crawler met a barrier against automated access: {hosts}.",
            "Der Crawler stieß auf eine Sperre gegen automatisierte Zugriffe: {hosts}.")));
        let unknown = lang.count(totals.unknown_outcomes, "request|requests", "Anfrage|Anfragen");
        note(false, "events", (totals.unknown_outcomes > 0).then(|| say!(lang,
            "No outcome is recorded for {unknown}.",
            "Zu {unknown} ist kein Ergebnis protokolliert.")));
        let excused = lang.count(totals.own_outages, "request|requests", "Anfrage|Anfragen");
        note(false, "events", (totals.own_outages > 0).then(|| say!(lang,
            "The crawler puts {excused} without an answer down to its own network, which the log \
             cannot prove. Such a request counts towards no visit.",
            "Der Crawler führt {excused} ohne Antwort auf sein eigenes Netz zurück, was das \
             Protokoll nicht belegen kann. Eine solche Anfrage zählt zu keinem Besuch.")));
        let ends_early = log.signed.filter(|signed| filter.until.max(filter.since) > Some(*signed));
        note(false, "log", ends_early.map(|signed| calendar.time(signed)).map(|signed| say!(lang,
            "The log ends on {signed}, and says nothing of the time after.",
            "Das Protokoll endet am {signed} und sagt über die Zeit danach nichts aus.")));
        note(false, "log", (!log.complete).then(|| say!(lang,
            "The log is an extract, and says nothing of the sites that it leaves out.",
            "Das Protokoll ist ein Auszug und sagt über die ausgelassenen Websites nichts aus.")));
        note(false, "log", super::unconfirmed(lang, log));
        note(false, "log", evidence::unchecked_stamps(lang, log));
        notes
    }
}
