//! What a reader must know before relying on the summary.

use serde::Serialize;

use super::answers::Writer;
use crate::verify::Change;
use crate::wording::say;

#[derive(Debug, Serialize)]
pub struct Caveat {
    /// Its stable name in JSON and CSV.
    pub name: &'static str,
    /// Whether the summary should not be published as it is.
    pub urgent: bool,
    pub text: String,
}

#[rustfmt::skip]
impl Writer<'_> {
    pub fn caveats(&self) -> Vec<Caveat> {
        let (lang, audit, stock) = (self.lang(), self.audit, self.stock);
        let integrity = &audit.integrity;
        let broken = Vec::from_iter(audit.conduct.broken().map(|it| it.promise.label(lang)));
        let broken = Vec::from_iter(broken.iter().map(|it| it.trim_end_matches('.'))).join("; ");
        let differences = lang.list(self.differences());
        let lost = audit.upkeep.iter()
            .any(|it| matches!(&it.change, Change::Recovered(it) if it.lost > 0));
        let [breaches, erased, later] =
            [audit.conduct.breaches(), audit.erased, audit.later].map(|count| lang.number(count));
        let unmeasured = self.pages(stock.counted.unmeasured);
        let urgent = [
            ("unverified", !(integrity.passed() && audit.replay.passed()), say!(lang,
                "The log fails verification, so nothing below can be taken as proven. \
                 `knigge-audit verify` says why.",
                "Das Protokoll besteht die Prüfung nicht; keine der folgenden Angaben kann als \
                 belegt gelten. Die Gründe nennt `knigge-audit verify`.")),
            ("breaches", !audit.conduct.passed(), say!(lang,
                "The crawler did not always behave as described below. Breaches in the log: \
                 {breaches}. Promises that were broken: {broken}. `knigge-audit report` lists \
                 them.",
                "Der Crawler hat sich nicht immer wie unten beschrieben verhalten. Verstöße laut \
                 Protokoll: {breaches}. Verletzte Zusagen: {broken}. Einzelheiten nennt \
                 `knigge-audit report`.")),
            ("later_release", audit.later > 0, say!(lang,
                "A later release wrote entries that this one cannot read ({later} in all). Write \
                 the summary with that release.",
                "Eine neuere Programmversion hat Einträge geschrieben, die diese nicht lesen kann \
                 (insgesamt {later}). Erstellen Sie die Zusammenfassung mit jener Version.")),
            ("partial_export", !integrity.complete, say!(lang,
                "The file holds only a selection of the sites, so the ranking is not that of the \
                 whole crawl. Export the log without a selection.",
                "Die Datei enthält nur einen Teil der Websites; die Rangfolge gilt daher nicht für \
                 den ganzen Crawl. Exportieren Sie das Protokoll ohne Auswahl.")),
            ("nothing_stored", stock.counted.total.pages == 0, say!(lang,
                "The log shows no stored page that counts for this period.",
                "Das Protokoll zeigt für diesen Zeitraum keine gespeicherte Seite, die zählt.")),
        ];
        let others = [
            ("no_training", !self.conducts.trains() && !self.conducts.is_empty(), say!(lang,
                "No profile in force declared AI training (`ai-train`) as a purpose. The pages \
                 that are counted here may therefore include some that refuse training.",
                "Kein geltendes Profil nannte KI-Training (`ai-train`) als Zweck. Unter den hier \
                 gezählten Seiten können daher solche sein, die dem Training widersprechen.")),
            ("profiles_differ", !differences.is_empty(), say!(lang,
                "The settings differed over time or between hosts. Each version is given with its \
                 dates, under: {differences}.",
                "Die Einstellungen waren je nach Zeit oder Host verschieden. Jede Fassung steht \
                 mit ihren Daten unter: {differences}.")),
            ("erased", audit.erased > 0, say!(lang,
                "Entries of the log were erased ({erased} in all). What they showed is not \
                 counted.",
                "Einträge des Protokolls wurden gelöscht (insgesamt {erased}). Was sie zeigten, \
                 ist nicht mitgezählt.")),
            ("incomplete", !audit.expired.is_empty() || lost, say!(lang,
                "The log lacks entries that had expired or were lost in a restore. Collection may \
                 have begun earlier, and more may be stored, than it shows.",
                "Dem Protokoll fehlen Einträge, die abgelaufen sind oder bei einer \
                 Wiederherstellung verloren gingen. Die Erhebung kann früher begonnen haben und es \
                 kann mehr gespeichert sein, als es zeigt.")),
            ("unmeasured", stock.counted.unmeasured > 0, say!(lang,
                "For {unmeasured} the log lacks the response that gives the size, which counts as \
                 0.",
                "Für {unmeasured} fehlt im Protokoll die Antwort, aus der sich die Größe ergibt; \
                 sie zählt als 0.")),
            ("key_unconfirmed", self.request.key.is_none(), say!(lang,
                "No key was given (`--key`), so anyone could have signed the log.",
                "Es wurde kein Schlüssel angegeben (`--key`); das Protokoll könnte daher von \
                 jedem signiert sein.")),
        ];
        let all = urgent.map(|it| (true, it)).into_iter().chain(others.map(|it| (false, it)));
        let caveat = |(urgent, (name, applies, text)): (_, (_, bool, _))| {
            applies.then_some(Caveat { name, urgent, text })
        };
        all.filter_map(caveat).collect()
    }
}
