//! What the operator has corrected by hand. An overview lists these even where it only counts the
//! other events.

use std::io;

use knigge_policy::{Reason, Timestamp};
use serde::Serialize;

use crate::report::facts::{Action, Fact};
use crate::report::section::{End, Request, Section, Sheet, Table, row, template};
use crate::wording::Label;

#[derive(Serialize)]
pub struct Correction {
    time: Timestamp,
    entry: u64,
    action: Action,
    host: String,
    url: Option<String>,
    /// The end that was set for a pause.
    until: Option<Timestamp>,
}

#[derive(Default, Serialize)]
pub struct Corrections(pub Table<Correction>);

impl Section for Corrections {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        if let Fact::Event(event) = fact
            && matches!(event.action, Action::Pause | Action::Resume | Action::Recrawl)
        {
            self.0.listed.push(Correction {
                time: event.time,
                entry: event.entry,
                action: event.action,
                host: event.host.clone(),
                url: event.url.clone(),
                until: event.reasons.first().and_then(Reason::until),
            });
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        self.0.listed.sort_by_key(|it| it.time);
        self.0.cut(end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        let lang = sheet.lang;
        for it in sheet.listed("corrections", &self.0)? {
            row! { sheet, "correction",
                name = it.action, time_utc = it.time, host = it.host, url = it.url,
                text = it.action.label(lang), until_utc = it.until, entry = it.entry,
            }
        }
        Ok(())
    }

    template!(Template for Corrections, "report/sections/corrections.html");
}
