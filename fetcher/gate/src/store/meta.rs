//! The table `meta`: single values that concern the whole state.

use knigge_policy::clock::Marks;
use knigge_policy::{Revision, Timestamp};

use super::migrations::FORMAT;
use super::{Db, json, params, row};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Key {
    Format,
    /// The revision of the rules in force. A state of the first release has none.
    Rules,
    Profile,
    /// Changes whenever the profile does.
    ProfileDigest,
    /// The public key that verifies the log.
    Signer,
    LastStep,
    LastCheckpoint,
    /// Set while waits, refusals and stored pages date from another profile or other rules.
    Reconsider,
    /// Set while rows may lie under a site or an id that the present rules would not give them.
    Relocate,
    /// The last checkpoint of the export that the state was last recovered from.
    RecoveredFrom,
    /// Drawn anew whenever entries or checkpoints are erased or dropped.
    Redaction,
    /// How the last crawl that named a route reached the network.
    Route,
    /// A random name for a move to PostgreSQL. Finding it in the target shows that an interrupted
    /// move had committed.
    #[cfg(feature = "postgres")]
    Move,
    /// The database to which this state is being copied, and the one to which it has been.
    MovingTo,
    MovedTo,
}

impl Key {
    fn name(self) -> &'static str {
        match self {
            Self::Format => "format",
            Self::Rules => "rules",
            Self::Profile => "profile",
            Self::ProfileDigest => "profile_digest",
            Self::Signer => "public_key",
            Self::LastStep => "last_step",
            Self::LastCheckpoint => "last_checkpoint",
            Self::Reconsider => "reconsider",
            Self::Relocate => "relocate",
            Self::RecoveredFrom => "recovered_from",
            Self::Redaction => "redaction",
            Self::Route => "route",
            #[cfg(feature = "postgres")]
            Self::Move => "move",
            Self::MovingTo => "moving_to",
            Self::MovedTo => "moved_to",
        }
    }
}

/// What each step must know before it writes.
#[derive(Debug)]
pub(crate) struct Vitals {
    pub revision: Revision,
    pub profile_digest: Option<String>,
    pub marks: Marks,
}

row! {
    struct Setting { name: String, value: String }
}

pub(crate) fn get(db: &mut Db, key: Key) -> Result<Option<String>> {
    db.value("SELECT value FROM meta WHERE name = $1", params![key.name()])
}

pub(crate) fn set(db: &mut Db, key: Key, value: &str) -> Result<()> {
    let sql = "INSERT INTO meta (name, value) VALUES ($1, $2)
        ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    db.execute(sql, params![key.name(), value]).map(drop)
}

/// Returns whether it was set.
pub(crate) fn unset(db: &mut Db, key: Key) -> Result<bool> {
    Ok(db.execute("DELETE FROM meta WHERE name = $1", params![key.name()])? > 0)
}

#[cfg(feature = "postgres")]
pub(super) fn clear(db: &mut Db) -> Result<()> {
    db.execute("DELETE FROM meta", &[]).map(drop)
}

pub(super) fn format(db: &mut Db) -> Result<u32> {
    read_format(get(db, Key::Format)?.as_deref())
}

fn read_format(text: Option<&str>) -> Result<u32> {
    match text.and_then(|text| text.parse().ok()) {
        Some(format @ 1..=FORMAT) => Ok(format),
        Some(format @ 1..) => Err(Error::later(format_args!(
            "it has format {format}, and this one reads up to {FORMAT}"
        ))),
        _ => Err(Error::damaged("it names no format")),
    }
}

/// Reads them in one statement.
///
/// # Errors
/// If a later release has written the state, whose rows this one must not write over.
pub(crate) fn vitals(db: &mut Db) -> Result<Vitals> {
    let keys = [Key::Format, Key::Rules, Key::ProfileDigest, Key::LastStep, Key::LastCheckpoint]
        .map(Key::name);
    let settings: Vec<Setting> = db.rows(
        "FROM meta WHERE name IN ($1, $2, $3, $4, $5)",
        params![keys[0], keys[1], keys[2], keys[3], keys[4]],
    )?;
    let [format, rules, profile_digest, last_step, last_checkpoint] = keys.map(|key| {
        settings.iter().find(|setting| setting.name == key).map(|setting| setting.value.as_str())
    });
    read_format(format)?;
    let revision =
        rules.map_or(Ok(Revision::FIRST), serde_json::from_str).map_err(Error::damaged)?;
    if revision.is_later() {
        let ours = Revision::current();
        return Err(Error::later(format_args!(
            "its rules have revision {revision}, and this one's have {ours}"
        )));
    }
    let time =
        |text: Option<&str>| text.map_or(Ok(Timestamp::MIN), str::parse).map_err(Error::damaged);
    let marks = Marks::new(time(last_step)?, time(last_checkpoint)?);
    Ok(Vitals { revision, profile_digest: profile_digest.map(Into::into), marks })
}

pub(crate) fn set_revision(db: &mut Db, revision: Revision) -> Result<()> {
    set(db, Key::Rules, &json(&revision)?)
}

pub(crate) fn note_redaction(db: &mut Db) -> Result<()> {
    set(db, Key::Redaction, &hex::encode(crate::keys::random::<8>()?))
}

pub(crate) fn set_marks(db: &mut Db, marks: Marks) -> Result<()> {
    set(db, Key::LastStep, &marks.last_step().to_string())?;
    set(db, Key::LastCheckpoint, &marks.last_checkpoint().to_string())
}

/// Does nothing while another process does the same, so that no step ever waits for this row.
pub(crate) fn note_step(db: &mut Db, now: Timestamp) -> Result<()> {
    let sql = "SELECT name FROM meta WHERE name = $1 FOR UPDATE SKIP LOCKED";
    match db.value::<String>(sql, params![Key::LastStep.name()])? {
        Some(_) => set(db, Key::LastStep, &now.to_string()),
        None => Ok(()),
    }
}
