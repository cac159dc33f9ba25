//! Each code that the report uses, in words.

use std::collections::BTreeSet;
use std::io;

use knigge_policy::log::Event as Logged;
use knigge_policy::{Code, Reason};
use serde::Serialize;

use crate::report::facts::Sighting;
use crate::report::section::{End, Fact, Request, Section, Sheet, row, template};
use crate::wording;

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Reasons {
    pub rows: Vec<Explanation>,
    #[serde(skip)]
    codes: BTreeSet<Code>,
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub code: Code,
    pub text: &'static str,
    pub basis: String,
    pub law: Option<&'static str>,
}

impl Section for Reasons {
    fn gather(&mut self, fact: Fact<'_>, request: &Request) {
        let reasons = match fact {
            Fact::Event(event) => &event.reasons[..],
            Fact::Pause(pause) => std::slice::from_ref(&pause.reason),
            Fact::Sighting(Sighting { page: Some(page), .. }) => &page.reasons,
            Fact::Reservation(reservation) => &reservation.statements,
            Fact::OfHost(record) => {
                if let Logged::OptOut(opt_out) = record.event()
                    && request.filter.takes(opt_out.hostname(), record.at())
                {
                    self.codes.insert(Code::OptedOut);
                }
                return;
            }
            _ => return,
        };
        self.codes.extend(reasons.iter().map(Reason::code));
    }

    fn finish(&mut self, end: &End<'_>) {
        let lang = end.lang;
        let explain = |code| Explanation {
            code,
            text: wording::reason(lang, code),
            basis: wording::basis(lang, code.basis()),
            law: wording::law(lang, code),
        };
        self.rows = self.codes.iter().copied().map(explain).collect();
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for reason in &self.rows {
            row! { sheet, "reason",
                codes = reason.code, text = reason.text, basis = reason.basis, law = reason.law,
            }
        }
        Ok(())
    }

    template!(Template for Reasons, "report/sections/reasons.html");
}
