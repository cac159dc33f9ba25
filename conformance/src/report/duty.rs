//! Something that was owed by a deadline, and how far it has come.

use knigge_policy::Timestamp;
use serde::Serialize;

use crate::promises::{Erasure, Ordered};
use crate::wording::labelled;

labelled! {
    /// The most pressing comes first.
    Progress {
        Overdue "overdue" "Overdue" "Überfällig";
        Late "late" "Done late" "Verspätet erledigt";
        Unproven "unproven" "No longer shown" "Nicht mehr belegt";
        Open "open" "Open" "Offen";
        Held "held" "Legal hold" "Löschsperre";
        Revoked "revoked" "Revoked" "Zurückgenommen";
        Done "done" "Done" "Erledigt";
    }
}

/// As of the log's last signature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Duty {
    pub state: Progress,
    pub due: Timestamp,
    pub done: Option<Timestamp>,
}

impl Duty {
    pub fn new(due: Timestamp, done: Option<Timestamp>, now: Timestamp) -> Self {
        let state = match done {
            Some(done) if done <= due => Progress::Done,
            Some(_) => Progress::Late,
            None if now > due => Progress::Overdue,
            None => Progress::Open,
        };
        Self { state, due, done }
    }

    /// The same, with the reason for which it is not owed.
    pub fn unless(self, applies: bool, state: Progress) -> Self {
        if applies && self.done.is_none() { Self { state, ..self } } else { self }
    }

    /// The erasure of the content, and that of the log entries.
    pub fn of_opt_out(it: &Erasure, now: Timestamp) -> [Self; 2] {
        let log = Self::new(it.log_due, it.log_erased, now).unless(it.held, Progress::Held);
        let log = log.unless(it.revoked.is_some(), Progress::Revoked);
        [Self::new(it.content_due, it.content_done(now), now), log]
    }

    /// The same for an order to erase pages.
    pub fn of_order(it: &Ordered, now: Timestamp) -> [Self; 2] {
        let log = Self::new(it.log_due, it.order.log_erased, now).unless(it.held, Progress::Held);
        [Self::new(it.content_due, it.content_done(now), now), log]
    }
}
