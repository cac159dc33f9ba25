//! The finding on one case.

use std::collections::BTreeSet;

use super::{Finding, Note, Verdict, evidence};
use crate::report::calendar::Calendar;
use crate::report::duty::Progress;
use crate::report::sections::Sections;
use crate::report::sections::case::{Act, Story};
use crate::wording::{Label, Lang, say};

#[rustfmt::skip]
pub fn judge(calendar: &Calendar, sections: &Sections) -> (Finding, Vec<Note>) {
    let (lang, story, log) = (calendar.lang, &*sections.case, &sections.log);
    let doubts = evidence::doubts(lang, log);
    let requests: u64 = story.steps.all().filter_map(|step| step.requests_since).sum();
    let result = match story.tasks().map(|task| task.duty.state).min() {
        _ if !doubts.is_empty() => Verdict::NotEnoughEvidence,
        _ if requests > 0 => Verdict::Breach,
        Some(Progress::Overdue | Progress::Late) => Verdict::Breach,
        Some(Progress::Unproven) => Verdict::NotEnoughEvidence,
        Some(Progress::Open | Progress::Held) => Verdict::Open,
        _ => Verdict::CarriedOut,
    };
    let mut grounds = doubts;
    let count = lang.count(requests, "request|requests", "Anfrage|Anfragen");
    grounds.extend((requests > 0).then(|| say!(lang,
        "In spite of the block, the crawler sent {count}.",
        "Trotz der Sperre hat der Crawler {count} gesendet.")));
    grounds.extend(progress(calendar, story));
    let anchors = log.rests_on.iter().filter(|_| log.intact);
    let first = story.steps.all().next().map(|step| step.time);
    grounds.extend(anchors.map(|anchor| anchor.sentence(calendar, first)));

    let notes = [super::unconfirmed(lang, log), evidence::unchecked_stamps(lang, log)];
    let notes = notes.into_iter().flatten().map(|text| Note { urgent: false, see: "log", text });
    let (headline, facts) = (result.label(lang), limits(lang, story));
    (Finding { result, headline, grounds, facts }, notes.collect())
}

/// A sentence for each state that a task is in.
#[rustfmt::skip]
fn progress(calendar: &Calendar, story: &Story) -> Vec<String> {
    let lang = calendar.lang;
    let states = BTreeSet::from_iter(story.tasks().map(|task| task.duty.state));
    let sentence = |state| {
        let tasks = || story.tasks().filter(move |task| task.duty.state == state);
        let names = BTreeSet::from_iter(tasks().map(|task| task.name));
        let names = lang.list(names.into_iter().map(|name| name.label(lang)));
        let due = calendar.day(tasks().map(|task| task.duty.due).min().unwrap_or_default());
        match state {
            Progress::Done => say!(lang, "Done in time: {names}.", "Fristgerecht erledigt: {names}."),
            Progress::Open => say!(lang,
                "Still to come, by {due}: {names}.", "Noch ausstehend, bis zum {due}: {names}."),
            Progress::Overdue => say!(lang,
                "Overdue since {due}: {names}.", "Überfällig seit dem {due}: {names}."),
            Progress::Held => say!(lang,
                "Put off by a legal hold: {names}.", "Wegen einer Löschsperre aufgeschoben: {names}."),
            Progress::Unproven => say!(lang,
                "The entries that could show this have been erased or have expired: {names}.",
                "Die Einträge, die dies belegen könnten, sind gelöscht oder abgelaufen: {names}."),
            _ => format!("{}: {names}.", state.label(lang)),
        }
    };
    states.into_iter().map(sentence).collect()
}

/// What a reader might take the log to show, although it does not.
#[rustfmt::skip]
fn limits(lang: Lang, story: &Story) -> Vec<String> {
    let has = |acts: &[Act]| story.steps.all().any(|step| acts.contains(&step.act));
    let limits = [
        (has(&[Act::Access]), say!(lang,
            "The log shows that the stored pages were searched, but neither for what nor that the \
             answer was sent.",
            "Das Protokoll zeigt, dass die gespeicherten Seiten durchsucht wurden, aber weder wonach \
             noch, dass die Auskunft versandt wurde.")),
        (has(&[Act::Erase, Act::Restrict, Act::OptOut]), say!(lang,
            "The log covers the crawler’s own store. It does not show what became of copies in a \
             search index, in earlier exports or in backups.",
            "Das Protokoll erfasst den Speicher des Crawlers. Was aus Kopien in einem Suchindex, in \
             früheren Exporten oder in Sicherungen wurde, zeigt es nicht.")),
        (has(&[Act::Erase]), say!(lang,
            "So that an erased page is never fetched again, the crawler keeps a fingerprint of its \
             address. The address itself stays on the list from which a search index learns what \
             to remove, until shortly before the deadline.",
            "Damit eine gelöschte Seite nie wieder abgerufen wird, behält der Crawler eine \
             Prüfsumme ihrer Adresse. Die Adresse selbst bleibt bis kurz vor Fristende auf der \
             Liste, der ein Suchindex entnimmt, was er entfernen muss.")),
        (true, say!(lang,
            "The day of receipt is the operator’s own statement.",
            "Der Tag des Eingangs ist eine Angabe des Betreibers.")),
    ];
    limits.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}
