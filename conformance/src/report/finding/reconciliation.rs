//! The first page of a comparison with a publisher's log.

use std::time::Duration;

use super::{Finding, Note, Verdict};
use crate::reconcile::{Offset, Sender, Summary};
use crate::report::Calendar;
use crate::report::sections::Sections;
use crate::wording::{Label, Lang, say};

struct Case<'a> {
    lang: Lang,
    calendar: &'a Calendar,
    sections: &'a Sections,
    summary: &'a Summary,
}

pub fn judge(calendar: &Calendar, sections: &Sections) -> (Finding, Vec<Note>) {
    let lang = calendar.lang;
    let case = Case { lang, calendar, sections, summary: &sections.reconciliation.summary };
    let (differences, gaps) = (case.differences(), case.gaps());
    let result = match (differences.is_empty(), gaps.is_empty()) {
        (false, _) if sections.log.intact => Verdict::Differ,
        (true, true) => Verdict::Agree,
        _ => Verdict::NotEnoughEvidence,
    };
    let grounds = [vec![case.in_both()], differences, gaps].concat();
    let finding = Finding { result, headline: result.label(lang), grounds, facts: case.in_short() };
    (finding, case.attention())
}

#[rustfmt::skip]
impl Case<'_> {
    fn lines_of(&self, sender: Sender) -> Option<String> {
        self.summary.senders.get(&sender).map(|count| self.lang.number(*count))
    }

    fn in_both(&self) -> String {
        let (lang, compared) = (self.lang, &self.sections.reconciliation);
        let (agent, both) = (&self.sections.evidence.agent, compared.in_both.count);
        let lines = lang.count(both + compared.only_in_theirs.count, "line|lines", "Zeile|Zeilen");
        let both = lang.number(both);
        say!(lang,
            "The site's log has {lines} with the name {agent}. Found in the crawler's log too: \
             {both}.",
            "Das Protokoll der Website enthält {lines} mit dem Namen {agent}. Davon stehen auch im \
             Protokoll des Crawlers: {both}.")
    }

    fn differences(&self) -> Vec<String> {
        let (lang, mut lines) = (self.lang, Vec::new());
        lines.extend(self.lines_of(Sender::Impostor).map(|count| say!(lang,
            "Missing from the crawler's log, and from none of its addresses: {count}. \
             Someone else appears to have used its name.",
            "Nicht im Protokoll des Crawlers und nicht von einer seiner IP-Adressen gesendet: \
             {count}. Offenbar hat ein Dritter seinen Namen verwendet.")));
        lines.extend(self.lines_of(Sender::PastEngine).map(|count| say!(lang,
            "Missing from the crawler's log, but from one of its addresses: {count}. \
             Such a request was sent past its checks.",
            "Nicht im Protokoll des Crawlers, aber von einer seiner Adressen: \
             {count}. Eine solche Anfrage wurde an seinen Prüfungen vorbei gesendet.")));
        lines.extend(self.lines_of(Sender::Unknown).map(|count| say!(lang,
            "Missing from the crawler's log: {count}. No address tells whether someone else used \
             its name, or the operator sent such a request past its checks.",
            "Nicht im Protokoll des Crawlers: {count}. Ob ein Dritter seinen Namen verwendet oder \
             der Betreiber an den Prüfungen vorbei angefragt hat, zeigt keine Adresse.")));
        let ours = self.sections.reconciliation.only_in_ours.count;
        let answered = Some(ours - self.summary.only_in_ours_unanswered).filter(|it| *it > 0);
        lines.extend(answered.map(|count| lang.number(count)).map(|count| say!(lang,
            "Answered requests of the crawler that the site's log lacks: {count}.",
            "Beantwortete Anfragen des Crawlers, die im Protokoll der Website fehlen: {count}.")));
        let other = Some(self.summary.in_both_with_other_status).filter(|count| *count > 0);
        lines.extend(other.map(|count| lang.number(count)).map(|count| say!(lang,
            "Requests for which the two logs give different answers: {count}.",
            "Anfragen, zu denen die Protokolle verschiedene Antworten nennen: {count}.")));
        lines
    }

    /// Why the comparison is not complete.
    fn gaps(&self) -> Vec<String> {
        let (lang, Sections { log, evidence, reconciliation, .. }) = (self.lang, self.sections);
        let mut gaps = super::unread(lang, &evidence.inventory);
        gaps.extend((!log.intact).then(|| say!(lang,
            "The crawler's log is damaged, or does not bear the expected signature. Nothing here \
             can be taken as proven.",
            "Das Protokoll des Crawlers ist beschädigt oder trägt nicht die erwartete Signatur. \
             Keine Angabe kann als belegt gelten.")));
        let [first, signed] = [log.first_entry.max(log.expired_before), log.signed]
            .map(|time| time.map(|time| self.calendar.time(time)).unwrap_or_default());
        gaps.extend(self.lines_of(Sender::Uncovered).map(|count| match log.covered().is_some() {
            true => say!(lang,
                "Lines outside the time of the crawler's log, which runs from {first} to \
                 {signed}: {count}.",
                "Zeilen außerhalb des Zeitraums, den das Protokoll des Crawlers abdeckt ({first} \
                 bis {signed}): {count}."),
            false => say!(lang,
                "Lines that cannot be looked up, since the crawler's entries for this site are \
                 erased, lost or not in this export: {count}.",
                "Zeilen, die sich nicht nachprüfen lassen, weil Einträge des Crawlers zu dieser \
                 Website gelöscht, verloren oder nicht exportiert sind: {count}."),
        }));
        let lines = reconciliation.in_both.count + reconciliation.only_in_theirs.count;
        gaps.extend((lines == 0 && self.differences().is_empty()).then(|| say!(lang,
            "So there is nothing to compare.", "Es gibt daher nichts abzugleichen.")));
        gaps
    }

    fn clock(&self) -> String {
        let lang = self.lang;
        let Some(Offset { seconds, uncertainty, requests, .. }) = self.summary.clock_offset else {
            return say!(lang,
                "Too few requests are in both logs to compare the clocks. They are taken to agree.",
                "Für einen Vergleich der Uhren stehen zu wenige Anfragen in beiden Protokollen. \
                 Sie gelten als übereinstimmend.");
        };
        let exact = |seconds: f64|
            format!("{}\u{a0}s", seconds.abs()).replace('.', lang.pick(".", ","));
        let (mut by, within) = (exact(seconds), exact(uncertainty));
        if seconds.abs() >= 120.0 {
            let about = lang.span(Duration::from_secs((seconds.abs() / 60.0).round() as u64 * 60));
            by += &say!(lang, " (about {about})", " (etwa {about})");
        }
        let requests = lang.count(requests, "request|requests", "Anfrage|Anfragen");
        let (ahead, vor) = if seconds < 0.0 { ("behind", "nach") } else { ("ahead of", "vor") };
        match seconds == 0.0 {
            true => say!(lang,
                "The two clocks agree: their offset is 0 s, to within {within}, over {requests}.",
                "Die beiden Uhren stimmen überein: Ihr Versatz beträgt 0 s, auf {within} genau, \
                 gemessen an {requests}."),
            false => say!(lang,
                "The site's clock is {by} {ahead} the crawler's, to within {within}, over \
                 {requests}. That offset was allowed for.",
                "Die Uhr der Website geht gegenüber der des Crawlers um {by} {vor}, auf {within} \
                 genau, gemessen an {requests}. Dieser Versatz wurde berücksichtigt."),
        }
    }

    fn addresses(&self) -> Vec<String> {
        let (lang, summary, mut lines) = (self.lang, self.summary, Vec::new());
        let published = lang.list(&summary.published_addresses);
        lines.extend((!published.is_empty()).then(|| say!(lang,
            "The crawler's published addresses are {published}.",
            "Die veröffentlichten Adressen des Crawlers sind {published}.")));
        let logged = &summary.logged_addresses;
        let has_others = logged.count > logged.listed.len() as u64;
        let others = has_others.then(|| say!(lang, "others", "weiteren"));
        let used = lang.list(logged.listed.iter().map(ToString::to_string).chain(others));
        lines.extend((!used.is_empty()).then(|| say!(lang,
            "By its own log, the crawler has sent requests from {used}.",
            "Laut seinem Protokoll hat der Crawler von {used} aus angefragt.")));
        lines.extend((!summary.addresses_tell).then(|| match summary.in_both_from_elsewhere {
            _ if lines.is_empty() => say!(lang,
                "Neither the crawler's profile nor its log names an IP address that a site would \
                 see, so lines are matched by URL and time alone.",
                "Weder Profil noch Protokoll des Crawlers nennen eine IP-Adresse, die eine Website \
                 sähe; die Zeilen werden daher allein nach angefragter Adresse und Zeit zugeordnet."),
            0 => say!(lang,
                "No line with the crawler's name has an IP address to compare with these.",
                "Keine Zeile mit dem Namen des Crawlers nennt eine IP-Adresse, die sich damit \
                 vergleichen ließe."),
            _ => say!(lang,
                "Even the requests in both logs come from none of these. The site's log may record \
                 a proxy's, so its addresses are not used.",
                "Selbst die Anfragen in beiden Protokollen kommen von keiner davon. Das Protokoll \
                 der Website verzeichnet womöglich einen Proxy; seine Adressen werden daher nicht \
                 herangezogen."),
        }));
        lines
    }

    fn in_short(&self) -> Vec<String> {
        let (lang, summary) = (self.lang, self.summary);
        let mut lines = [vec![self.clock()], self.addresses()].concat();
        let some = |count: u64| (count > 0).then(|| lang.number(count));
        lines.extend(some(summary.only_in_ours_unanswered).map(|count| say!(lang,
            "Requests of the crawler that got no answer and are not in the site's log: {count}.",
            "Anfragen des Crawlers ohne Antwort, die im Protokoll der Website fehlen: {count}.")));
        lines.extend(some(summary.ours_outside_period).map(|count| say!(lang,
            "Requests of the crawler before or after the site's log, and so not compared: {count}.",
            "Anfragen des Crawlers vor oder nach dem Zeitraum des Protokolls der Website, daher \
             nicht abgeglichen: {count}.")));
        lines
    }

    fn attention(&self) -> Vec<Note> {
        let (lang, summary) = (self.lang, self.summary);
        let mut notes = Vec::from_iter(super::unreadable(lang, &self.sections.evidence.inventory));
        let mut note = |see, text: Option<String>| {
            notes.extend(text.map(|text| Note { urgent: false, see, text }));
        };
        let some = |count: u64| (count > 0).then(|| lang.number(count));
        let elsewhere = some(summary.in_both_from_elsewhere).filter(|_| summary.addresses_tell);
        note("requests", elsewhere.map(|count| say!(lang,
            "Requests in both logs that came from none of the crawler's addresses: {count}.",
            "Anfragen in beiden Protokollen, die von keiner Adresse des Crawlers kamen: \
             {count}.")));
        note("evidence", some(summary.other_names_from_our_addresses).map(|count| say!(lang,
            "Lines from the crawler's addresses under another name, which are only counted: \
             {count}.",
            "Zeilen von den Adressen des Crawlers unter anderem Namen, die nur gezählt werden: \
             {count}.")));
        note("log", super::unconfirmed(lang, &self.sections.log));
        notes
    }
}
