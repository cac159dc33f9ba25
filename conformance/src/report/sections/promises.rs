//! Each promise, and whether it was kept.

use std::io;

use serde::Serialize;

use crate::promises::{Amount, Counters, Promise};
use crate::report::section::{End, Fact, Request, Section, Sheet, number, row, template, unit};
use crate::wording::{Label, Lang, labelled};

#[derive(Default, Serialize)]
pub struct Promises(pub Vec<PromiseResult>);

labelled! {
    Standing {
        Broken "broken" "Broken" "Verletzt";
        Kept "kept" "Kept" "Eingehalten";
        Unproven "unproven" "Unproven" "Nicht belegt";
        NoOccasion "no_occasion" "Did not arise" "Nicht vorgekommen";
    }
}

#[derive(Debug, Serialize)]
pub struct PromiseResult {
    pub promise: Promise,
    pub title: &'static str,
    pub result: Standing,
    pub limit: Option<Amount>,
    pub worst: Option<Amount>,
    pub checked: u64,
    pub breaches: u64,
    pub basis: String,
}

impl PromiseResult {
    fn new(counters: &Counters, is_intact: bool, lang: Lang) -> Self {
        let result = match counters.checked {
            0 => Standing::NoOccasion,
            _ if !counters.is_kept() => Standing::Broken,
            _ if is_intact => Standing::Kept,
            _ => Standing::Unproven,
        };
        Self {
            promise: counters.promise,
            title: counters.promise.label(lang),
            result,
            limit: counters.limit,
            worst: counters.worst.as_ref().map(|worst| worst.measure.observed),
            checked: counters.checked,
            breaches: counters.breaches.count,
            basis: counters.promise.basis_text(lang),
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
            self.0.iter().filter(|row| row.result != Standing::NoOccasion).collect();
        tested.sort_by_key(|row| row.result);
        tested
    }

    fn untested(&self) -> Vec<&PromiseResult> {
        self.with(Standing::NoOccasion).collect()
    }
}

impl Section for Promises {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let result =
            |counters| PromiseResult::new(counters, end.audit.integrity.is_intact(), end.lang);
        self.0 = end.audit.conduct.promises.iter().map(result).collect();
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for row in &self.0 {
            row! { sheet, "promise",
                name = row.promise, result = row.result, text = row.title, basis = row.basis,
                limit = row.limit.map(number), observed = row.worst.map(number),
                unit = row.limit.map(unit), count = row.checked, breaches = row.breaches,
            }
        }
        Ok(())
    }

    template!(Promises, "report/sections/promises.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("promises", lang.pick("Promises", "Zusagen")))
    }
}
