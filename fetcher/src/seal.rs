//! Signing checkpoints over the heads of all chains.

use knigge_policy::log::{Chain, Checkpoint, Heads};

use crate::State;
use crate::error::{Error, Result};
use crate::store::{Db, Mode, json, params};

/// A checkpoint and the chains that it covers, in the order of their names.
pub(crate) struct Seal {
    pub checkpoint: Checkpoint,
    pub chains: Vec<Chain>,
    pub heads: Heads,
}

impl State {
    /// Signs the log as it stands, unless what the last checkpoint covered has been rewritten since.
    pub(crate) fn seal(&mut self) -> Result<Seal> {
        let (db, vault) = self.unlock()?;
        db.transaction(Mode::Global, |db| {
            let sql = "SELECT checkpoint FROM checkpoints ORDER BY number DESC LIMIT 1";
            let last: Option<Checkpoint> = db.query(sql, &[], |row| row.json(0))?.pop();
            if let Some(last) = &last {
                let then = Heads::from_iter(sealed_chains(db)?);
                if !last.covers(&then) || !last.is_signed_by(&vault.signing_key.public_key()) {
                    let number = last.number();
                    return Err(Error::damaged(format!(
                        "the log no longer matches checkpoint {number}, so it is not signed again"
                    )));
                }
            }
            db.execute(
                "INSERT INTO sealed SELECT site, entries FROM sites WHERE entries > 0
                 ON CONFLICT (site) DO UPDATE SET entries = excluded.entries WHERE sealed.entries < excluded.entries",
                &[],
            )?;
            let chains = sealed_chains(db)?;
            let heads = Heads::from_iter(&chains);
            let checkpoint = Checkpoint::sign(&heads, last.as_ref(), &vault.signing_key, db.now()?);
            db.execute("INSERT INTO checkpoints VALUES ($1, $2)", params![checkpoint.number(), json(&checkpoint)?])?;
            Ok(Seal { checkpoint, chains, heads })
        })
    }
}

fn sealed_chains(db: &mut Db) -> Result<Vec<Chain>> {
    let sql = "SELECT sealed.site, seq, hash FROM sealed JOIN log ON log.site = sealed.site AND seq = entries";
    let mut chains = db.query(sql, &[], |row| Ok(Chain::resume(row.get(0)?, row.get(1)?, row.get(2)?)))?;
    chains.sort_unstable_by(|a, b| a.site().cmp(b.site()));
    Ok(chains)
}
