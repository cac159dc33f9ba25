//! The times in which a host was to be left alone.

use std::io;

use knigge_policy::Timestamp;
use serde::Serialize;

use crate::report::facts::{Fact, Pause};
use crate::report::section::{End, Request, Section, Sheet, Table, quote, row, template};
use crate::wording;

#[derive(Default, Serialize)]
pub struct Pauses(pub Table<Pause>);

impl Section for Pauses {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        if let Fact::Pause(pause) = fact {
            self.0.listed.push(pause.clone());
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        self.0.listed.sort_by_key(|pause| pause.from);
        self.0.cut(end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let lang = sheet.lang;
        for pause in sheet.listed("pauses", &self.0)? {
            row! { sheet, "pause",
                host = pause.host, time_utc = pause.from, until_utc = end(pause),
                codes = pause.reason.code(), text = wording::reason(lang, pause.reason.code()),
                quotes = quote(&pause.reason),
            }
        }
        Ok(())
    }

    template!(Template for Pauses, "report/sections/pauses.html");
}

fn end(pause: &Pause) -> Option<Timestamp> {
    (pause.until < Timestamp::MAX).then_some(pause.until)
}
