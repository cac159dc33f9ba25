//! The statements that reserve or refuse a use, and when each was first seen.

use std::io;

use knigge_policy::{Code, Reason, Timestamp};
use serde::Serialize;

use crate::report::facts::{Fact, Reservation};
use crate::report::section::{End, Request, Section, Sheet, Table, quote, row, template};
use crate::wording::{self, Lang};

#[derive(Default, Serialize)]
pub struct Reservations {
    #[serde(rename = "reservations")]
    pub table: Table<Reservation>,
    /// How many of them the crawler knew of at some time in the period.
    #[serde(rename = "reservations_in_period")]
    pub in_period: u64,
}

impl Section for Reservations {
    fn gather(&mut self, fact: Fact<'_>, _: &Request) {
        if let Fact::Reservation(reservation) = fact {
            self.table.listed.push(reservation.clone());
        }
    }

    fn finish(&mut self, end: &End<'_>) {
        // What appeared during the crawl comes first, since that is where a complaint starts.
        self.table.listed.sort_by_key(|row| {
            (row.last_absent.is_none(), row.uses.first().copied(), row.first_present)
        });
        let is_known = |row: &&Reservation| {
            end.request.filter.overlaps(row.first_present, row.withdrawn.unwrap_or(Timestamp::MAX))
        };
        self.in_period = self.table.listed.iter().filter(is_known).count() as u64;
        self.table.cut(end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        row!(sheet, "total", name = "reservations_in_period", count = self.in_period);
        for found in sheet.listed("reservations", &self.table)? {
            row! { sheet, "reservation",
                host = found.host, url = found.url, uses = found.uses, count = found.pages,
                time_utc = found.first_present, last_absent_utc = found.last_absent,
                last_present_utc = found.last_present, until_utc = found.withdrawn,
                codes = Vec::from_iter(found.statements.iter().map(Reason::code)),
                quotes = Vec::from_iter(found.statements.iter().map(quote)),
            }
        }
        Ok(())
    }

    template!(Template for Reservations, "report/sections/reservations.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("reservations", lang.pick("Reservations", "Vorbehalte")))
    }
}

/// Whether a reservation's quote needs its sentence to be understood.
fn is_obscure(reason: &Reason) -> bool {
    !matches!(
        reason.code(),
        Code::TdmReserved | Code::ContentSignalNo | Code::ContentUsageNo | Code::Noai
    )
}
