//! The first page of a report on archives or access logs.

use knigge_policy::printable;

use super::{Finding, Note, Verdict};
use crate::promises::{Needs, Promise};
use crate::report::sections::Sections;
use crate::report::sections::evidence::Judged;
use crate::report::sections::promises::Standing;
use crate::source::{Form, UNNAMED_HOST};
use crate::wording::{Label, Lang, say};

struct Case<'a> {
    lang: Lang,
    sections: &'a Sections,
    judged: &'a Judged,
    agent: &'a str,
}

pub fn judge(lang: Lang, sections: &Sections) -> (Finding, Vec<Note>) {
    let nothing = Judged::default();
    let judged = sections.evidence.judged.as_ref().unwrap_or(&nothing);
    let case = Case { lang, sections, judged, agent: &sections.evidence.agent };
    let gaps = case.gaps();
    // What was read stands, whatever else is missing.
    let (result, grounds) = match case.breaches() {
        Some(breaches) => (Verdict::Breach, [vec![breaches], gaps].concat()),
        None if gaps.is_empty() => (Verdict::NoBreach, vec![case.all_kept()]),
        None => (Verdict::NotEnoughEvidence, gaps),
    };
    let finding = Finding { result, headline: result.label(lang), grounds, facts: case.in_short() };
    (finding, case.attention())
}

#[rustfmt::skip]
impl Case<'_> {
    fn requests(&self) -> String {
        let (lang, Sections { totals, hosts, .. }) = (self.lang, self.sections);
        let requests = lang.count(totals.requests, "request|requests", "Anfrage|Anfragen");
        let hosts = lang.count(hosts.table.count, "host|hosts", "Host|Hosts");
        say!(lang, "{requests} to {hosts}", "{requests} an {hosts}")
    }

    fn all_kept(&self) -> String {
        let (lang, agent, requests) = (self.lang, self.agent, self.requests());
        say!(lang,
            "The files hold {requests} under the name {agent}, and show no breach.",
            "Die Dateien enthalten {requests} unter dem Namen {agent} und zeigen keinen Verstoß.")
    }

    fn breaches(&self) -> Option<String> {
        let (lang, agent, requests) = (self.lang, self.agent, self.requests());
        let count = self.sections.totals.breaches;
        let cases = lang.count(count, "case|cases", "Fall|Fällen");
        let broken = self.sections.promises.with(Standing::Broken).count() as u64;
        let promises = lang.count(broken, "promise|promises", "Zusage|Zusagen");
        (count > 0).then(|| say!(lang,
            "The files hold {requests} under the name {agent}. They break {promises}, in {cases}.",
            "Die Dateien enthalten {requests} unter dem Namen {agent}. Sie zeigen in {cases} einen \
             Verstoß gegen {promises}."))
    }

    /// Why the files cannot clear the crawler.
    fn gaps(&self) -> Vec<String> {
        let (lang, inventory) = (self.lang, &self.sections.evidence.inventory);
        let mut gaps = super::unread(lang, inventory);
        let rules = self.sections.promises.0.iter().find(|row| row.promise == Promise::RobotsRules);
        if let Some(count) = rules.and_then(|row| row.not_observable) {
            let pages = lang.count(count, "page|pages", "Seite|Seiten");
            let checked = lang.number(rules.map_or(0, |row| row.checked));
            let mut text = say!(lang,
                "For {pages}, the files do not show what robots.txt said at the time, or whether \
                 it applied. It was checked for {checked}.",
                "Für {pages} zeigen die Dateien nicht, was die robots.txt damals besagte oder ob \
                 sie galt. Geprüft wurde sie für {checked}.");
            text += match &self.judged.robots {
                robots if robots.without == 0 => "",
                robots if robots.given.is_some() => lang.pick(
                    " The supplied file governs only the host that --host names: www and other \
                     hosts under it have their own.",
                    " Die vorgelegte Datei gilt nur für den mit --host genannten Host; www und \
                     andere Hosts darunter haben eine eigene."),
                _ => lang.pick(
                    " Supply a host's file with --host and --robots.",
                    " Die Datei eines Hosts lässt sich mit --host und --robots vorlegen."),
            };
            gaps.push(text);
        }
        gaps.extend((self.sections.totals.requests == 0).then(|| self.nothing_found()));
        gaps
    }

    fn nothing_found(&self) -> String {
        let (lang, agent, inventory) = (self.lang, self.agent, &self.sections.evidence.inventory);
        let mut text = say!(lang,
            "The files hold no request by {agent} for this selection, so there is nothing to \
             check.",
            "Für diese Auswahl enthalten die Dateien keine Anfrage von {agent}; es gibt nichts zu \
             prüfen.");
        if inventory.left_out.other_hosts > 0 {
            text += lang.pick(
                " They have some to other hosts.", " Sie enthalten aber welche an andere Hosts.");
        } else if !inventory.records.is_empty() && inventory.period.is_none() {
            text += lang.pick(
                " Only records of the types request, response and revisit show a request.",
                " Eine Anfrage zeigen nur Einträge der Arten request, response und revisit.");
        } else if !inventory.other_user_agents.is_empty() {
            let names = lang.list(inventory.other_user_agents.iter().map(|it| printable(it)));
            text += &say!(lang, " The archives name: {names}.", " Die Archive nennen: {names}.");
        }
        text
    }

    fn in_short(&self) -> Vec<String> {
        let (lang, Sections { pages, promises, .. }) = (self.lang, self.sections);
        let mut lines = Vec::new();
        let [kept, unseen] =
            [Standing::Kept, Standing::NotObservable].map(|it| promises.with(it).count());
        if unseen > 0 {
            lines.push(say!(lang,
                "Promises kept: {kept}. Not observable from these files, and so neither kept nor \
                 broken: {unseen}.",
                "Eingehaltene Zusagen: {kept}. Anhand dieser Dateien nicht feststellbar, also \
                 weder eingehalten noch verletzt: {unseen}."));
        }
        if pages.is_on && pages.judged > 0 {
            let judged = lang.count(pages.judged, "captured page|captured pages",
                "archivierten Seite|archivierten Seiten");
            let [refused, reserved, unread] =
                [pages.refused, pages.tdm_reserved, pages.unread].map(|it| lang.number(it));
            lines.push(say!(lang,
                "Of {judged}, {refused} carried a refusal or a reservation ({reserved} of text and \
                 data mining), and {unread} could not be searched in full.",
                "Von {judged} trugen {refused} ein Verbot oder einen Vorbehalt ({reserved} für \
                 Text und Data Mining); {unread} ließen sich nicht vollständig prüfen."));
        }
        lines
    }

    /// The most pressing comes first.
    fn attention(&self) -> Vec<Note> {
        let (lang, agent, evidence) = (self.lang, self.agent, &self.sections.evidence);
        let (Judged { robots, unnamed, .. }, inventory) = (self.judged, &evidence.inventory);
        let urgent = |text| Note { urgent: true, see: "breaches", text };
        let mut notes = Vec::from_iter(super::broken(lang, self.sections).map(urgent));
        notes.extend(super::unreadable(lang, inventory));
        let mut note = |is_so: bool, text: String| {
            notes.extend(is_so.then_some(Note { urgent: false, see: "evidence", text }));
        };
        let has_requests = self.sections.totals.requests > 0;
        note(has_requests && robots.requests == 0, say!(lang,
            "The files show no request for robots.txt by {agent}. It may have had a copy, so that \
             alone is no breach.",
            "Die Dateien zeigen keine Anfrage von {agent} nach der robots.txt. Der Crawler kann \
             eine Kopie gehabt haben; das allein ist daher kein Verstoß."));
        let waits = self.sections.promises.0.iter().filter(|row| row.result != Standing::Broken);
        let waits = waits.filter(|row| matches!(row.promise, Promise::Gap | Promise::CrawlDelay));
        note({ waits }.any(|row| row.needs == Some(Needs::Durations)), say!(lang,
            "Some requests are logged closer together than the gap allows. Slow answers can \
             explain that, so it is no breach. A log with each request's duration would tell.",
            "Einige Anfragen sind dichter verzeichnet, als der Abstand erlaubt. Langsame Antworten \
             können das erklären; es ist daher kein Verstoß. Ein Protokoll mit der Dauer jeder \
             Anfrage gäbe Aufschluss."));
        note(robots.from_given_file > 0, say!(lang,
            "robots.txt was supplied as a file. The result holds only if the site served that \
             file at the time.",
            "Die robots.txt wurde als Datei vorgelegt. Das Ergebnis gilt nur, wenn die Website \
             damals diese Datei auslieferte."));
        let has_log = evidence.limits.keys().any(|form| *form != Form::Warc);
        note(has_log && has_requests && !inventory.is_by_address, say!(lang,
            "Lines count as {agent}'s by their User-Agent alone, which anyone can send.",
            "Die Zeilen werden {agent} allein anhand des User-Agent zugeordnet, den jeder senden \
             kann."));
        let count = lang.number(inventory.left_out.other_addresses);
        note(inventory.left_out.other_addresses > 0, say!(lang,
            "Lines with the name {agent} that come from none of its published addresses were left \
             out: {count}. Behind a proxy, a log may have the proxy's address instead.",
            "Zeilen mit dem Namen {agent}, die von keiner seiner veröffentlichten Adressen \
             stammen, wurden ausgelassen: {count}. Hinter einem Proxy kann ein Protokoll \
             stattdessen dessen Adresse nennen."));
        let count = lang.number(*unnamed);
        note(*unnamed > 0, say!(lang,
            "Captures without a User-Agent count as {agent}'s, since the archives name no other \
             crawler: {count}.",
            "Aufzeichnungen ohne User-Agent werden {agent} zugerechnet, da die Archive keinen \
             anderen Crawler nennen: {count}."));
        note(evidence.limits.len() > 1, say!(lang,
            "Each format is judged apart, since two may have recorded the same request. Such a \
             request is counted twice.",
            "Jedes Format wird für sich geprüft, da zwei dieselbe Anfrage verzeichnen können. Eine \
             solche Anfrage wird doppelt gezählt."));
        note(self.sections.hosts.table.all().any(|it| it.host == UNNAMED_HOST), say!(lang,
            "A log names no host, so {UNNAMED_HOST} stands for it. Name it with --host.",
            "Ein Protokoll nennt keinen Host; an seiner Stelle steht {UNNAMED_HOST}. Er lässt sich \
             mit --host angeben."));
        notes
    }
}
