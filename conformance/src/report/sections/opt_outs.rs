//! Each opt-out, and how far its erasure has come.

use std::io;

use knigge_policy::{Code, Timestamp};
use serde::Serialize;

use crate::promises::Erasure;
use crate::report::duty::Duty;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};
use crate::wording::{self, Label, Lang};

/// The most pressing comes first.
#[derive(Default, Serialize)]
pub struct OptOuts(pub Table<OptOut>);

#[derive(Debug, Serialize)]
pub struct OptOut {
    pub host: String,
    pub subdomains: bool,
    pub received: Timestamp,
    /// When the block began.
    pub entered: Timestamp,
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
        let erasures = end.audit.conduct.erasures.iter();
        let mut opt_outs = Vec::from_iter(erasures.map(|erasure| opt_out(erasure, end.now())));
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
            if opt_out.entered != opt_out.received {
                row! { sheet, "opt_out",
                    name = "block", host = host, text = scope, time_utc = opt_out.received,
                    done_utc = opt_out.entered,
                }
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

    template!(Template for OptOuts, "report/sections/opt_outs.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("opt_outs", lang.pick("Opt-outs", "Widersprüche")))
    }
}

fn opt_out(erasure: &Erasure, now: Timestamp) -> OptOut {
    let [content, log] = Duty::of_opt_out(erasure, now);
    OptOut {
        host: erasure.opt_out.hostname().into(),
        subdomains: erasure.opt_out.subdomains(),
        received: erasure.opt_out.received(),
        entered: erasure.opt_out.entered(),
        delist_by: erasure.opt_out.removal().by(),
        content,
        log,
        revoked: erasure.revoked,
    }
}
