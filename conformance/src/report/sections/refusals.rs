//! What the crawler did not request, counted by the reason that decided.

use std::cmp::Reverse;
use std::io;

use knigge_policy::{Code, Reason};
use serde::Serialize;

use crate::report::facts::{Action, Event, Fact};
use crate::report::section::{End, Request, Section, Sheet, row, template};
use crate::wording::{self, Lang};

/// The most frequent comes first.
#[derive(Default, Serialize)]
pub struct Refusals(pub Vec<Refusal>);

#[derive(Serialize)]
pub struct Refusal {
    code: Code,
    count: u64,
}

impl Refusals {
    /// The bar of a count among the refusals, out of 100.
    fn share(&self, count: &u64) -> u64 {
        (count * 100).div_ceil(self.0.first().map_or(1, |most| most.count))
    }
}

impl Section for Refusals {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        let Fact::Event(event @ Event { action: Action::Refusal, .. }) = fact else { return };
        let Some(code) = event.reasons.first().map(Reason::code) else { return };
        match self.0.iter_mut().find(|refusal| refusal.code == code) {
            Some(refusal) => refusal.count += 1,
            None => self.0.push(Refusal { code, count: 1 }),
        }
    }

    fn finish(&mut self, _: &End<'_>) {
        self.0.sort_by_key(|refusal| (Reverse(refusal.count), refusal.code));
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let lang = sheet.lang;
        for refusal in &self.0 {
            row! { sheet, "refusals",
                codes = refusal.code, text = wording::reason(lang, refusal.code),
                count = refusal.count,
            }
        }
        Ok(())
    }

    template!(Template for Refusals, "report/sections/refusals.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("refusals", lang.pick("Refusals", "Unterlassene Abrufe")))
    }
}
