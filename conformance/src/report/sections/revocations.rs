//! Each opt-out that the operator has taken back.

use std::io;

use knigge_policy::Timestamp;
use serde::Serialize;

use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};

/// Oldest first.
#[derive(Default, Serialize)]
pub struct Revocations(pub Table<Revocation>);

#[derive(Debug, Serialize)]
pub struct Revocation {
    pub host: String,
    pub subdomains: bool,
    pub received: Timestamp,
    pub revoked: Timestamp,
}

impl Revocations {
    pub fn is_empty(&self) -> bool {
        self.0.count == 0
    }
}

impl Section for Revocations {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let rows = end.audit.conduct.revocations.iter().map(|it| Revocation {
            host: it.hostname().into(),
            subdomains: it.subdomains(),
            received: it.received(),
            revoked: it.revoked(),
        });
        self.0 = Table::new(rows.collect(), end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for it in sheet.listed("revocations", &self.0)? {
            row! { sheet, "opt_out",
                name = "revoked", host = it.host, time_utc = it.received, done_utc = it.revoked,
                text = it.subdomains.then_some("with subdomains"),
            }
        }
        Ok(())
    }

    template!(Template for Revocations, "report/sections/revocations.html");
}
