//! Opening a state: its store, the profile that it remembers, and its master key.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use knigge_policy::log::{Digest, PROFILE_CHAIN, PublicKey};
use knigge_policy::{Engine, Profile, Timestamp};

use crate::Clock;
use crate::error::{Error, Result};
use crate::step::{Cache, OpenSite, Step, Tally};
use crate::store::{Db, Location, Mode, params};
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
    /// The file with the master key, by default `master.key` in the state folder. A state without a key creates it.
    pub key_file: Option<PathBuf>,
    /// Replaces time, for tests. Real servers then see gaps other than those promised.
    pub dangerous_clock: Option<Arc<dyn Clock>>,
}

impl Options {
    /// The engine that these options make of the remembered profile. A preset takes over the remembered identity.
    fn engine(&self, remembered: Option<&Profile>) -> Result<Engine> {
        let mut profile = match self.profile.as_ref().or(remembered) {
            Some(profile) => profile.clone(),
            None => Profile::preset(Profile::presets().next().unwrap_or_default())?,
        };
        let known = remembered.map(Profile::identity).filter(|_| profile.identity().token().is_none());
        if let Some(token) = self.token.as_deref().or(known.and_then(|known| known.token())) {
            profile = profile.with_token(token)?;
        }
        if let Some(url) = self.contact.as_deref().or(known.and_then(|known| known.url())) {
            profile = profile.with_url(url)?;
        }
        Engine::new(profile)
            .map_err(|error| Error::new(format!("{error}: give --agent and --contact, or state it in a profile")))
    }
}

/// A crawl's queue, log and pages, in a folder or in PostgreSQL. Any number of processes may share one.
pub struct State {
    pub(crate) db: Db,
    pub(crate) engine: Engine,
    pub(crate) vault: Option<Vault>,
    /// Stands for the profile that was in force when the state was opened.
    pub(crate) profile_digest: Option<String>,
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
    /// Opens the state in a folder or at a `postgres://` URL. It is created if `options` name a profile or an identity.
    ///
    /// # Errors
    /// If there is no such state, it is of a later format, its profile differs, or the given key is not its key.
    pub fn open(location: impl AsRef<OsStr>, options: &Options) -> Result<Self> {
        let location = Location::parse(location.as_ref())?;
        let first = options.engine(None);
        let missing = |first: Result<Engine>| match first {
            Err(error) if options.profile.is_some() || options.token.is_some() || options.contact.is_some() => error,
            _ => Error::new(format!(
                "there is no state at {location}: check --state, or start one with --agent and --contact"
            )),
        };
        let Some(mut db) = Db::open(&location, first.is_ok(), options.dangerous_clock.clone())? else {
            return Err(missing(first));
        };
        let remembered = db.transaction(Mode::Read, remembered_profile)?;
        let engine = options.engine(remembered.as_ref())?;
        let key_file = options.key_file.clone();
        let mut state =
            Self { db, engine, vault: None, profile_digest: None, location, key_file, cache: Cache::default() };
        // A wrong or missing key must change nothing, and that includes the profile.
        if (state.key_file.is_some() || options.change_profile) && state.public_key_text()?.is_some() {
            state.unlock()?;
        }
        state.profile_digest = state.step(Mode::Global, |step| {
            adopt_profile(step, options.change_profile)?;
            step.db.meta("profile_digest")
        })?;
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
        self.db.transaction(Mode::Read, |db| db.meta("public_key"))
    }

    /// Reads the master key and checks it against the state. Only a state that never had a key gets a new one.
    pub(crate) fn unlock(&mut self) -> Result<(&mut Db, &Vault)> {
        let vault = match self.vault.take() {
            Some(vault) => vault,
            None => {
                let path = self.key_file.clone().map_or_else(|| self.location.default_key_file(), Ok)?;
                self.db.transaction(Mode::Global, |db| {
                    let expected = db.meta("public_key")?;
                    if expected.is_none() {
                        Vault::create(&path)?;
                    }
                    let vault = Vault::read(&path)?;
                    let found = vault.signing_key.public_key().to_string();
                    match expected {
                        None => db.set_meta("public_key", &found).map(|()| vault),
                        Some(expected) if expected == found => Ok(vault),
                        Some(_) => Err(Error::new(format!("{} is not this state's master key", path.display()))),
                    }
                })?
            }
        };
        Ok((&mut self.db, self.vault.insert(vault)))
    }

    /// Runs one write transaction.
    pub(crate) fn step<T>(&mut self, mode: Mode, work: impl FnOnce(&mut Step<'_>) -> Result<T>) -> Result<T> {
        self.counted_step(mode, work).map(|(value, _)| value)
    }

    /// Changes many sites, a few to a transaction, so that other processes get their turn.
    pub(crate) fn on_sites(
        &mut self,
        mut names: Vec<String>,
        mut work: impl FnMut(&mut Step<'_>, &mut OpenSite) -> Result<()>,
    ) -> Result<()> {
        names.sort_unstable();
        names.chunks(100).try_for_each(|names| {
            self.step(Mode::Write, |step| names.iter().try_for_each(|name| step.on_site(name, &mut work)))
        })
    }

    pub(crate) fn counted_step<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Step<'_>) -> Result<T>,
    ) -> Result<(T, Tally)> {
        let (engine, vault, cache) = (&self.engine, self.vault.as_ref(), &mut self.cache);
        self.db.transaction(mode, |db| {
            let (tally, now, read_at) = (Tally::default(), Timestamp::MIN, Instant::now());
            let mut step = Step { db, engine, vault, cache, tally, now, read_at };
            work(&mut step).map(|value| (value, step.tally))
        })
    }
}

fn remembered_profile(db: &mut Db) -> Result<Option<Profile>> {
    Ok(db.meta("profile")?.map(|text| Profile::parse(text.as_bytes())).transpose()?)
}

/// Makes the engine's profile the state's.
fn adopt_profile(step: &mut Step<'_>, may_change: bool) -> Result<()> {
    let (profile, earlier) = (step.engine.profile(), remembered_profile(step.db)?);
    if let Some(earlier) = earlier.as_ref().filter(|earlier| *earlier != profile) {
        if !may_change {
            return Err(Error::new(format!(
                "this state runs under another profile ({}); leave out --profile, --agent and --contact to keep it, \
                 or add --change-profile to replace it",
                first_difference(earlier, profile)
            )));
        }
        step.on_site(PROFILE_CHAIN, |step, chain| step.log(chain, &step.engine.profile_changed(earlier, step.now)))?;
        step.db.set_meta("reconsider", "yes")?;
    }
    if earlier.as_ref() != Some(profile) {
        let text = profile.to_string();
        step.db.set_meta("profile", &text)?;
        step.db.set_meta("profile_digest", &Digest::of(text.as_bytes()).to_string())?;
    }
    // A later version may spell the same profile otherwise, so the texts are added at every start.
    step.engine.logged_profiles().try_for_each(|text| {
        let sql = "INSERT INTO profiles VALUES ($1, $2) ON CONFLICT DO NOTHING";
        step.db.execute(sql, params![Digest::of(text.as_bytes()), text]).map(drop)
    })
}

fn first_difference(earlier: &Profile, given: &Profile) -> String {
    let (earlier, given) = (earlier.to_string(), given.to_string());
    match earlier.lines().zip(given.lines()).find(|(earlier, given)| earlier != given) {
        Some((earlier, given)) => format!("it has `{earlier}` where this one has `{given}`"),
        None => "it lists other hosts".into(),
    }
}
