//! Leave to send one request.

use std::sync::Arc;
use std::time::Instant;

use knigge_policy::{Response, Ticket};

use crate::commit::{Answered, Grant, Shared};

/// Leave to send one request, which the log has on record already.
#[must_use]
pub struct Permit {
    grant: Grant,
    shared: Arc<Shared>,
}

impl Permit {
    pub(crate) fn new(grant: Grant, shared: &Arc<Shared>) -> Self {
        Self { grant, shared: shared.clone() }
    }

    /// What to request.
    pub fn ticket(&self) -> &Ticket {
        &self.grant.ticket
    }

    /// After this instant nothing may be sent, and the connection must be closed.
    pub fn timeout(&self) -> std::time::Duration {
        self.grant.deadline.saturating_duration_since(Instant::now())
    }

    /// Leaves the answer for the next round to commit.
    pub fn finish_later(self, response: Response) {
        self.shared
            .park(Answered { answer: self.grant.ticket.finish(&response), id: self.grant.id });
    }
}

impl std::fmt::Debug for Permit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Permit({})", self.grant.ticket.url())
    }
}
