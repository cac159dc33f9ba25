//! Opening a state: its store, the profile that it remembers, and its master key.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use knigge_policy::log::{Digest, PROFILE_CHAIN, PublicKey};
use knigge_policy::{Engine, Profile, Revision, Timestamp};

use crate::Clock;
use crate::error::{Error, Result};
use crate::step::{Cache, OnDoubt, OpenSite, Step, Tally, believed_time};
use crate::store::meta::{self, Key};
use crate::store::{Approve, Db, Location, Mode, profiles};
use crate::vault::Vault;

/// How to open a [`State`]. The default opens one that exists, under the profile that it remembers.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The profile. Without one, a state keeps its own, and a new state takes the default preset.
    pub profile: Option<Profile>,
    /// The product token, in place of the profile's.
    pub token: Option<String>,
    /// The URL of the bot's page, in place of the profile's.
    pub contact: Option<String>,
    /// Lets the profile differ from the one that the state remembers. The change is logged.
    pub change_profile: bool,
    /// The file with the master key, by default `master.key` in the state folder. A state without a
    /// key creates it.
    pub key_file: Option<PathBuf>,
    /// Leaves a state of an earlier release as it is, and fails, if the clock is in doubt. For a
    /// caller that is about to write, and would be stopped then.
    pub needs_clock: bool,
    /// Replaces time, for tests. Real servers then see gaps other than those promised.
    pub dangerous_clock: Option<Arc<dyn Clock>>,
}

impl Options {
    /// The engine that these options make of the remembered profile. A preset takes over the
    /// remembered identity.
    fn engine(&self, remembered: Option<&Profile>) -> Result<Engine> {
        let mut profile = match self.profile.as_ref().or(remembered) {
            Some(profile) => profile.clone(),
            None => Profile::preset(Profile::presets().next().unwrap_or_default())?,
        };
        let known =
            remembered.map(Profile::identity).filter(|_| profile.identity().token().is_none());
        if let Some(token) = self.token.as_deref().or(known.and_then(|known| known.token())) {
            profile = profile.with_token(token)?;
        }
        if let Some(url) = self.contact.as_deref().or(known.and_then(|known| known.url())) {
            profile = profile.with_url(url)?;
        }
        Engine::new(profile).map_err(|error| {
            Error::new(format!("{error}: give --agent and --contact, or state it in a profile"))
        })
    }
}

/// A crawl's queue, log and pages, in a folder or in PostgreSQL. Any number of processes may share
/// one.
pub struct State {
    pub(crate) db: Db,
    pub(crate) engine: Engine,
    pub(crate) vault: Option<Vault>,
    /// Stands for the profile that was in force when the state was opened.
    pub(crate) profile_digest: Option<String>,
    /// The rules that were in force then.
    revision: Revision,
    location: Location,
    key_file: Option<PathBuf>,
    cache: Cache,
}

impl std::fmt::Debug for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "State({})", self.location)
    }
}

impl State {
    /// Opens the state in a folder or at a `postgres://` URL. It is created if `options` name a
    /// profile or an identity.
    ///
    /// One of an earlier release is brought to this one's format. Its upgrade is logged, and its
    /// pages are judged again, by the first call that writes or exports.
    ///
    /// # Errors
    /// If there is no such state, a later release has written it, its profile differs, or the given
    /// key is not its key.
    pub fn open(location: impl AsRef<OsStr>, options: &Options) -> Result<Self> {
        let location = Location::parse(location.as_ref())?;
        let first = options.engine(None);
        let missing = |first: Result<Engine>| match first {
            Err(error)
                if options.profile.is_some()
                    || options.token.is_some()
                    || options.contact.is_some() =>
            {
                error
            }
            _ => Error::new(format!(
                "there is no state at {location}: check --state, or start one with --agent and \
                 --contact"
            )),
        };
        let approve: Approve =
            if options.needs_clock { |db| believed_time(db).map(drop) } else { |_| Ok(()) };
        let Some(mut db) =
            Db::open(&location, first.is_ok(), options.dangerous_clock.clone(), approve)?
        else {
            return Err(missing(first));
        };
        let (revision, remembered) = db.transaction(Mode::Read, |db| {
            Ok((meta::vitals(db)?.revision, remembered_profile(db)?))
        })?;
        let engine = options.engine(remembered.as_ref())?;
        let key_file = options.key_file.clone();
        let mut state = Self {
            db,
            engine,
            vault: None,
            profile_digest: None,
            revision,
            location,
            key_file,
            cache: Cache::default(),
        };
        // A wrong or missing key must change nothing, and that includes the profile.
        if (state.key_file.is_some() || options.change_profile)
            && state.public_key_text()?.is_some()
        {
            state.unlock()?;
        }
        // To open a state is no step, unless it changes the profile.
        let is_change = remembered.is_some_and(|remembered| remembered != *state.profile());
        let on_doubt = if is_change { OnDoubt::Stop } else { OnDoubt::UseLastStep };
        let (digest, _) = state.transaction(Mode::Global, on_doubt, |step| {
            adopt_profile(step, options.change_profile)?;
            meta::get(step.db, Key::ProfileDigest)
        })?;
        state.profile_digest = digest;
        Ok(state)
    }

    /// The profile in force.
    pub fn profile(&self) -> &Profile {
        self.engine.profile()
    }

    /// The key that verifies this state's log. Publish it, or give it to the auditor.
    ///
    /// # Errors
    /// If the state has no master key yet and none can be created.
    pub fn public_key(&mut self) -> Result<PublicKey> {
        match self.public_key_text()? {
            Some(text) => Ok(text.parse()?),
            None => Ok(self.unlock()?.1.signing_key.public_key()),
        }
    }

    fn public_key_text(&mut self) -> Result<Option<String>> {
        self.db.transaction(Mode::Read, |db| meta::get(db, Key::Signer))
    }

    /// Whether there is a master key to [unlock](Self::unlock) with.
    pub(crate) fn has_key(&self) -> bool {
        self.key_file
            .clone()
            .or_else(|| self.location.default_key_file().ok())
            .is_some_and(|path| path.exists())
    }

    /// Reads the master key and checks it against the state. Only a state that never had a key gets
    /// a new one.
    pub(crate) fn unlock(&mut self) -> Result<(&mut Db, &Vault)> {
        let vault = match self.vault.take() {
            Some(vault) => vault,
            None => {
                let path =
                    self.key_file.clone().map_or_else(|| self.location.default_key_file(), Ok)?;
                self.db.transaction(Mode::Global, |db| {
                    let expected = meta::get(db, Key::Signer)?;
                    if expected.is_none() {
                        Vault::create(&path)?;
                    }
                    let vault = Vault::read(&path)?;
                    let found = vault.signing_key.public_key().to_string();
                    match expected {
                        None => meta::set(db, Key::Signer, &found).map(|()| vault),
                        Some(expected) if expected == found => Ok(vault),
                        Some(_) => Err(Error::new(format!(
                            "{} is not this state's master key",
                            path.display()
                        ))),
                    }
                })?
            }
        };
        Ok((&mut self.db, self.vault.insert(vault)))
    }

    /// Runs one write transaction.
    pub(crate) fn step<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Step<'_>) -> Result<T>,
    ) -> Result<T> {
        self.step_on_doubt(mode, OnDoubt::Stop, work)
    }

    pub(crate) fn step_on_doubt<T>(
        &mut self,
        mode: Mode,
        on_doubt: OnDoubt,
        work: impl FnOnce(&mut Step<'_>) -> Result<T>,
    ) -> Result<T> {
        self.transaction(mode, on_doubt, noting_time(work)).map(|(value, _)| value)
    }

    /// Changes many sites, a few to a transaction, so that other processes get their turn.
    pub(crate) fn on_sites(
        &mut self,
        mut names: Vec<String>,
        mut work: impl FnMut(&mut Step<'_>, &mut OpenSite) -> Result<()>,
    ) -> Result<()> {
        names.sort_unstable();
        names.chunks(100).try_for_each(|names| {
            self.step(Mode::Write, |step| {
                names.iter().try_for_each(|name| step.on_site(name, &mut work))
            })
        })
    }

    pub(crate) fn counted_step<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Step<'_>) -> Result<T>,
    ) -> Result<(T, Tally)> {
        self.transaction(mode, OnDoubt::Stop, noting_time(work))
    }

    fn transaction<T>(
        &mut self,
        mode: Mode,
        on_doubt: OnDoubt,
        work: impl FnOnce(&mut Step<'_>) -> Result<T>,
    ) -> Result<(T, Tally)> {
        let (engine, vault, cache, known) =
            (&self.engine, self.vault.as_ref(), &mut self.cache, &mut self.revision);
        self.db.transaction(mode, |db| {
            let vitals = meta::vitals(db)?;
            if ![*known, Revision::current()].contains(&vitals.revision) {
                return Err(Error::new(
                    "a build with another suffix list has taken over this state, so this one stops",
                ));
            }
            *known = vitals.revision;
            let (tally, now, read_at) = (Tally::default(), Timestamp::MIN, Instant::now());
            let mut step = Step {
                db,
                engine,
                vault,
                cache,
                tally,
                vitals,
                on_doubt,
                now,
                reading: now,
                read_at,
            };
            work(&mut step).map(|value| (value, step.tally))
        })
    }
}

fn noting_time<T>(
    work: impl FnOnce(&mut Step<'_>) -> Result<T>,
) -> impl FnOnce(&mut Step<'_>) -> Result<T> {
    |step| work(step).and_then(|value| step.note_time().map(|()| value))
}

fn remembered_profile(db: &mut Db) -> Result<Option<Profile>> {
    Ok(meta::get(db, Key::Profile)?.map(|text| Profile::load(&text)).transpose()?)
}

/// Makes the engine's profile the state's.
fn adopt_profile(step: &mut Step<'_>, may_change: bool) -> Result<()> {
    let (profile, earlier) = (step.engine.profile(), remembered_profile(step.db)?);
    if let Some(earlier) = earlier.as_ref().filter(|earlier| *earlier != profile) {
        if !may_change {
            return Err(Error::new(format!(
                "this state runs under another profile ({}); leave out --profile, --agent and \
                 --contact to keep it, or add --change-profile to replace it",
                first_difference(earlier, profile)
            )));
        }
        step.on_site(PROFILE_CHAIN, |step, chain| {
            step.log(chain, &step.engine.profile_changed(earlier, step.now))
        })?;
        meta::set(step.db, Key::Reconsider, "yes")?;
    }
    let text = profile.to_string();
    if earlier.as_ref() != Some(profile) {
        meta::set(step.db, Key::ProfileDigest, &Digest::of(text.as_bytes()).to_string())?;
    }
    // A later release may spell the same profile with more keys, whose values must then no longer
    // follow its preset.
    if meta::get(step.db, Key::Profile)?.as_ref() != Some(&text) {
        meta::set(step.db, Key::Profile, &text)?;
    }
    step.engine.logged_profiles().try_for_each(|text| profiles::add(step.db, text))
}

fn first_difference(earlier: &Profile, given: &Profile) -> String {
    let (earlier, given) = (earlier.to_string(), given.to_string());
    match earlier.lines().zip(given.lines()).find(|(earlier, given)| earlier != given) {
        Some((earlier, given)) => format!("it has `{earlier}` where this one has `{given}`"),
        None => "it lists other hosts".into(),
    }
}
