//! Each promise, and whether it was kept.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use crate::promises::{Amount, Counters, Needs, Promise};
use crate::report::section::{
    End, Fact, Page, Request, Section, Sheet, number, row, template, unit,
};
use crate::wording::{Label, Lang, labelled};

#[derive(Default, Serialize)]
pub struct Promises(pub Vec<PromiseResult>);

labelled! {
    Standing {
        Broken "broken" "Broken" "Verletzt";
        Kept "kept" "Kept" "Eingehalten";
        Unproven "unproven" "Unproven" "Nicht belegt";
        NotObservable "not_observable" "Not observable" "Nicht feststellbar";
        NoOccasion "no_occasion" "Did not arise" "Nicht vorgekommen";
        NotPromised "not_promised" "Not promised" "Nicht zugesagt";
    }
}

#[derive(Debug, Serialize)]
pub struct PromiseResult {
    pub promise: Promise,
    pub title: &'static str,
    pub result: Standing,
    /// Whether it was judged by a setting that is weaker than the preset or an earlier profile.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub weakened: bool,
    pub limit: Option<Amount>,
    pub worst: Option<Amount>,
    pub checked: u64,
    pub breaches: u64,
    pub basis: String,
    /// Why the source cannot show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
    /// For how many requests it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_observable: Option<u64>,
}

impl PromiseResult {
    fn new(counters: &Counters, end: &End<'_>) -> Self {
        let (lang, is_intact, settings) =
            (end.lang, end.audit.integrity.is_intact(), &end.audit.settings);
        let mut weaker = settings.weaker.listed.iter().filter(|_| settings.promised.is_none());
        let result = match counters.checked {
            _ if !counters.is_kept() => Standing::Broken,
            _ if counters.undecided > 0 => Standing::NotObservable,
            0 if counters.unpromised => Standing::NotPromised,
            0 => Standing::NoOccasion,
            _ if is_intact => Standing::Kept,
            _ => Standing::Unproven,
        };
        Self {
            promise: counters.promise,
            title: counters.promise.label(lang),
            result,
            weakened: weaker.any(|row| counters.promise.depends_on(row.key)),
            limit: counters.limit,
            worst: counters.worst.as_ref().map(|worst| worst.measure.observed),
            checked: counters.checked,
            breaches: counters.breaches.count,
            basis: counters.promise.basis_text(lang),
            needs: counters.needs,
            not_observable: Some(counters.undecided).filter(|count| *count > 0),
        }
    }

    /// Its class in the style sheet, and its words.
    fn tag(&self, lang: Lang) -> (String, &'static str) {
        match self.result {
            Standing::Kept if self.weakened => {
                ("qualified".into(), lang.pick("Kept as weakened", "Gelockert erfüllt"))
            }
            result => (crate::output::cell(&result), result.label(lang)),
        }
    }

    fn limit_text(&self, lang: Lang) -> String {
        self.limit.map(|limit| self.promise.limit_text(lang, limit)).unwrap_or_default()
    }

    fn worst_text(&self, lang: Lang) -> String {
        match self.worst.filter(|_| !self.promise.is_rule()) {
            Some(worst) => self.promise.observed_text(lang, worst, self.limit),
            None if self.breaches == 0 => lang.pick("no exception", "keine Ausnahme").into(),
            None => lang.count(self.breaches, "exception|exceptions", "Ausnahme|Ausnahmen"),
        }
    }
}

impl Promises {
    pub fn with(&self, result: Standing) -> impl Iterator<Item = &PromiseResult> {
        self.0.iter().filter(move |row| row.result == result)
    }

    /// Broken promises come first.
    fn tested(&self) -> Vec<&PromiseResult> {
        let mut tested: Vec<_> =
            self.0.iter().filter(|row| row.result < Standing::NotObservable).collect();
        tested.sort_by_key(|row| row.result);
        tested
    }

    /// Those that the source cannot show, by what it lacks.
    fn unseen(&self) -> BTreeMap<Needs, Vec<&PromiseResult>> {
        let mut unseen = BTreeMap::<_, Vec<_>>::new();
        for row in self.with(Standing::NotObservable) {
            row.needs.into_iter().for_each(|needs| unseen.entry(needs).or_default().push(row));
        }
        unseen
    }

    fn untested(&self) -> Vec<&PromiseResult> {
        self.with(Standing::NoOccasion).collect()
    }

    fn is_weakened(&self) -> bool {
        self.with(Standing::Kept).any(|row| row.weakened)
    }

    fn unpromised(&self) -> Vec<&PromiseResult> {
        self.with(Standing::NotPromised).collect()
    }
}

impl Section for Promises {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let result = |&promise| PromiseResult::new(end.audit.conduct.of(promise), end);
        self.0 = end.promises.iter().map(result).collect();
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for row in &self.0 {
            row! { sheet, "promise",
                name = row.promise, result = row.result, text = row.title, basis = row.basis,
                limit = row.limit.map(number), observed = row.worst.map(number),
                unit = row.limit.map(unit), count = row.checked, breaches = row.breaches,
                not_checked = row.needs,
            }
        }
        Ok(())
    }

    template!(Template for Promises, "report/sections/promises.html");

    fn text(&self, page: &Page<'_>) -> Vec<String> {
        let lang = page.lang;
        let line = |row: &PromiseResult, detail: String| {
            format!("{:18} {}{detail}", row.tag(lang).1, row.title)
        };
        let tested = self.tested().into_iter().map(|row| match row.promise.is_rule() {
            true => line(row, format!(": {}", row.worst_text(lang))),
            false => line(row, format!(": {} ({})", row.worst_text(lang), row.limit_text(lang))),
        });
        let unseen = self.with(Standing::NotObservable).map(|row| line(row, String::new()));
        tested.chain(unseen).collect()
    }

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("promises", lang.pick("Promises", "Zusagen")))
    }
}
