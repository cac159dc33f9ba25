//! Each opt-out, and how far its erasure has come.

use std::io;

use knigge_policy::{Code, Timestamp};
use serde::Serialize;

use crate::promises::Erasure;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};
use crate::verify::Change;
use crate::wording::{self, Label, Lang, labelled};

/// The most pressing comes first.
#[derive(Default, Serialize)]
pub struct OptOuts(pub Table<OptOut>);

labelled! {
    Progress {
        Overdue "overdue" "Overdue" "Überfällig";
        Late "late" "Done late" "Verspätet erledigt";
        Open "open" "Open" "Offen";
        Held "held" "Legal hold" "Löschsperre";
        Revoked "revoked" "Revoked" "Zurückgenommen";
        Done "done" "Done" "Erledigt";
    }
}

/// An erasure, as of the log's last signature.
#[derive(Debug, Serialize)]
pub struct Duty {
    pub state: Progress,
    pub due: Timestamp,
    pub done: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct OptOut {
    pub host: String,
    pub subdomains: bool,
    pub received: Timestamp,
    /// The log cannot show whether the search index acted.
    pub delist_by: Timestamp,
    pub content: Duty,
    pub log: Duty,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<Timestamp>,
}

impl Section for OptOuts {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let audit = end.audit;
        // After a correction of the clock, the latest entry may bear a time that never came.
        let is_corrected =
            audit.upkeep.iter().any(|upkeep| matches!(upkeep.change, Change::ClockSet(_)));
        let now = audit
            .integrity
            .signed
            .max(audit.period.map(|period| period.1).filter(|_| !is_corrected))
            .unwrap_or_default();
        let mut opt_outs: Vec<_> =
            audit.conduct.erasures.iter().map(|erasure| opt_out(erasure, now)).collect();
        opt_outs.sort_by_key(|opt_out| {
            (opt_out.content.state.min(opt_out.log.state), opt_out.received)
        });
        self.0 = Table::new(opt_outs, end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for opt_out in sheet.listed("opt_outs", &self.0)? {
            let (host, scope) = (&opt_out.host, opt_out.subdomains.then_some("with subdomains"));
            row! { sheet, "opt_out",
                name = "delist", host = host, text = scope, time_utc = opt_out.received,
                due_utc = opt_out.delist_by,
            }
            for (name, duty) in [("erase_content", &opt_out.content), ("erase_log", &opt_out.log)] {
                row! { sheet, "opt_out",
                    name = name, host = host, text = scope, time_utc = opt_out.received,
                    result = duty.state, due_utc = duty.due, done_utc = duty.done,
                }
            }
        }
        Ok(())
    }

    template!(OptOuts, "report/sections/opt_outs.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("opt_outs", lang.pick("Opt-outs", "Widersprüche")))
    }
}

fn opt_out(erasure: &Erasure, now: Timestamp) -> OptOut {
    let duty = |due: Timestamp, done: Option<Timestamp>, is_held: bool, end: Option<Timestamp>| {
        let state = match done {
            Some(done) if done <= due => Progress::Done,
            Some(_) => Progress::Late,
            None if end.is_some() => Progress::Revoked,
            None if is_held => Progress::Held,
            None if now > due => Progress::Overdue,
            None => Progress::Open,
        };
        Duty { state, due, done }
    };
    OptOut {
        host: erasure.opt_out.hostname().into(),
        subdomains: erasure.opt_out.subdomains(),
        received: erasure.opt_out.received(),
        delist_by: erasure.opt_out.removal().by(),
        content: duty(erasure.content_due, erasure.content_done(now), false, None),
        log: duty(erasure.log_due, erasure.log_erased, erasure.held, erasure.revoked),
        revoked: erasure.revoked,
    }
}
