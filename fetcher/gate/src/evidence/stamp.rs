//! Having a checkpoint stamped by an authority that the caller reaches.

use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::log::{Chain, Digest, StampQuery};
use serde::Serialize;

use crate::commit::State;
use crate::error::{Error, ErrorKind, Result};
use crate::keys;
use crate::store::{Mode, signed, stamps};

/// A signed checkpoint that awaits its timestamp. It holds no lock, and to drop it does no harm.
///
/// POST its [`body`](Self::body) to an RFC 3161 authority as `application/timestamp-query`, and
/// hand the body of the answer to [`finish`](Self::finish).
#[must_use = "nothing is stamped until the request is sent and finished"]
pub struct StampRequest {
    state: State,
    query: StampQuery,
    /// The chains that have grown since the stamp before.
    changed: Vec<Chain>,
}

impl std::fmt::Debug for StampRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StampRequest").field("query", &self.query).finish_non_exhaustive()
    }
}

/// A timestamp that has been stored, and that every later export of the log holds.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Stamped {
    /// The number of the checkpoint.
    pub checkpoint: u64,
    /// Its digest, which is what the authority has stamped.
    pub digest: Digest,
    /// When it was signed, by the state's clock.
    pub signed: Timestamp,
    /// The time that the authority states.
    pub time: Timestamp,
}

impl StampRequest {
    pub(crate) fn new(mut state: State) -> Result<Self> {
        state.check_clock()?;
        // Another process may store a stamp meanwhile. Chains only grow, so at worst an anchor
        // repeats one of that stamp.
        let (checkpoint, changed) = super::sign_and(&mut state, |db, checkpoint| {
            let stamped = stamps::last_number(db)?;
            Ok((checkpoint, signed::grown_since(db, stamped)?))
        })?;
        Ok(Self { state, query: StampQuery::new(&checkpoint, keys::random()?), changed })
    }

    /// What to send: the checkpoint's digest and a nonce, and nothing of any site.
    pub fn body(&self) -> Vec<u8> {
        self.query.to_der()
    }

    /// Checks the reply's status, digest, nonce and time, and stores its token. The signature is
    /// left to `knigge-audit verify --tsa-ca`.
    ///
    /// # Errors
    /// If the reply is no token for this request, is longer than [`StampQuery::MAX_REPLY`], or
    /// states a time that is over ten minutes from the checkpoint's. If the state cannot be
    /// written.
    pub fn finish(mut self, reply: &[u8]) -> Result<Stamped> {
        let stamp = self.query.accept(reply)?;
        let (checkpoint, time) = (stamp.checkpoint(), stamp.time());
        let (number, signed) = (checkpoint.number(), checkpoint.at());
        // Either clock may be the wrong one, and a stored token would fail every later audit.
        if !stamp.is_timely() {
            let message = format!(
                "the authority's clock reads {time:.0} and ours {signed:.0}, over ten minutes \
                 apart, so the token is not kept"
            );
            return Err(Error::new(ErrorKind::Clock, message));
        }
        self.state.write(Mode::Global, |tx| {
            stamps::add(tx.db, &stamp)?;
            self.changed.iter().try_for_each(|chain| stamps::add_anchor(tx.db, number, chain))
        })?;
        Ok(Stamped { checkpoint: number, digest: checkpoint.digest(), signed, time })
    }
}

pub(crate) fn until_stamp(state: &mut State, interval: Duration) -> Result<Duration> {
    state.db.transaction(Mode::Read, |db| {
        let now = db.now()?;
        let age = stamps::last_signed(db)?.filter(|last| *last <= now).map(|last| now.since(last));
        Ok(age.map_or(Duration::ZERO, |age| interval.saturating_sub(age)))
    })
}
