//! Opening a state: its store, the profile that it remembers, and its master key.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use knigge_policy::log::{Digest, PROFILE_CHAIN, PublicKey};
use knigge_policy::{Engine, OutageWatch, Profile, Revision, Timestamp};

use super::round::Opening;
use super::{Answered, Demand, Served};
use super::{Cache, Events, LockedSite, OnDoubt, Options, SourceWatch, Transaction, believed_time};
use crate::error::{Error, ErrorKind, Result};
use crate::keys::{Keyring, random};
use crate::store::meta::{self, Key};
use crate::store::tallies::{self, Tally};
use crate::store::{Approve, Db, Location, Mode, profiles};

/// A crawl's queue, log and pages, in a folder or in PostgreSQL. Any number of processes may share
/// one.
pub(crate) struct State {
    pub db: Db,
    pub engine: Engine,
    pub keyring: Option<Arc<Keyring>>,
    /// Stands for the engine's profile, once that is the state's. When the state's digest differs,
    /// another process has changed the profile.
    pub profile_digest: Option<String>,
    /// Whether opening the state has changed its profile.
    pub has_changed_profile: bool,
    allows_private: bool,
    /// The rules that were in force at the last step.
    revision: Revision,
    pub location: Location,
    key_file: Option<PathBuf>,
    cache: Cache,
    stores_pages: bool,
    /// When a question to the gate last set off the upkeep.
    pub last_upkeep: Option<Timestamp>,
    /// It is not stored, since each process may have a route of its own.
    pub watch: OutageWatch,
    sources: SourceWatch,
    /// Which rows of the tallies it adds to.
    shard: u8,
}

impl State {
    pub fn open(location: &OsStr, options: &Options) -> Result<Self> {
        let location = Location::parse(location)?;
        let first = options.engine(None);
        let missing = |first: Result<Engine>| match first {
            Err(error) if options.names_profile() => error,
            _ => location.no_state(),
        };
        let approve: Approve =
            if options.needs_clock { |db| believed_time(db).map(drop) } else { |_| Ok(()) };
        let Some(mut db) =
            Db::open(&location, first.is_ok(), options.dangerous_clock.clone(), approve)?
        else {
            return Err(missing(first));
        };
        let (vitals, remembered) =
            db.transaction(Mode::Read, |db| Ok((meta::vitals(db)?, remembered_profile(db)?)))?;
        let engine = options.engine(remembered.as_ref())?;
        let key_file = options.key_file.clone();
        let mut state = Self {
            db,
            engine,
            keyring: None,
            // Whoever names no profile means the state's, even if that changes just now.
            profile_digest: vitals.profile_digest.clone().filter(|_| !options.names_profile()),
            has_changed_profile: false,
            allows_private: false,
            revision: vitals.revision,
            location,
            key_file,
            cache: Cache::default(),
            stores_pages: !options.discard_pages,
            last_upkeep: None,
            watch: OutageWatch::default(),
            sources: SourceWatch::default(),
            shard: random::<1>()?[0] % tallies::SHARDS,
        };
        // A wrong or missing key must change nothing, and that includes the profile.
        if (state.key_file.is_some() || options.change_profile)
            && state.public_key_text()?.is_some()
        {
            state.unlock()?;
        }
        // To open a state is no step, unless it changes the profile.
        let is_change = remembered.as_ref().is_some_and(|remembered| remembered != state.profile());
        let on_doubt = if is_change { OnDoubt::Stop } else { OnDoubt::UseLastStep };
        // No step that began under the old profile may commit after the change.
        let mode = if is_change && options.change_profile { Mode::Exclusive } else { Mode::Global };
        let (digest, _) = state.transaction(mode, on_doubt, |tx| {
            // A long list of exclusions is not read twice.
            let earlier = match tx.vitals.profile_digest == vitals.profile_digest {
                true => remembered,
                false => remembered_profile(tx.db)?,
            };
            adopt_profile(tx, earlier, options.change_profile)?;
            meta::get(tx.db, Key::ProfileDigest)
        })?;
        (state.profile_digest, state.has_changed_profile) = (digest, is_change);
        Ok(state)
    }

    /// The same state on another connection.
    pub fn reconnect(&self) -> Result<Self> {
        Ok(Self {
            db: self.db.reconnect(&self.location)?,
            engine: self.engine.clone(),
            keyring: self.keyring.clone(),
            profile_digest: self.profile_digest.clone(),
            location: self.location.clone(),
            key_file: self.key_file.clone(),
            cache: Cache::default(),
            watch: OutageWatch::default(),
            sources: SourceWatch::default(),
            ..*self
        })
    }

    /// The time, unless the clock is in doubt.
    pub fn check_clock(&mut self) -> Result<Timestamp> {
        self.db.transaction(Mode::Read, believed_time)
    }

    pub fn profile(&self) -> &Profile {
        self.engine.profile()
    }

    pub fn allow_private(&mut self, allows: bool) -> Result<()> {
        if allows != self.allows_private {
            self.engine = engine_of(self.profile().clone(), allows, self.keyring.as_deref())?;
            self.allows_private = allows;
        }
        Ok(())
    }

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
    pub fn has_key(&self) -> bool {
        self.key_file
            .clone()
            .or_else(|| self.location.default_key_file().ok())
            .is_some_and(|path| path.exists())
    }

    /// Reads the master key and checks it against the state. Only a state that never had a key gets
    /// a new one.
    pub fn unlock(&mut self) -> Result<(&mut Db, &Keyring)> {
        let keyring = match self.keyring.take() {
            Some(keyring) => keyring,
            None => {
                let path =
                    self.key_file.clone().map_or_else(|| self.location.default_key_file(), Ok)?;
                let keyring = self.db.transaction(Mode::Global, |db| {
                    let expected = meta::get(db, Key::Signer)?;
                    if expected.is_none() {
                        Keyring::create(&path)?;
                    }
                    let keyring = Arc::new(Keyring::read(&path)?);
                    let found = keyring.signing_key.public_key().to_string();
                    match expected {
                        None => meta::set(db, Key::Signer, &found).map(|()| keyring),
                        Some(expected) if expected == found => Ok(keyring),
                        Some(_) => Err(Error::new(
                            ErrorKind::MasterKey,
                            format!("{} is not this state's master key", path.display()),
                        )),
                    }
                })?;
                self.engine = signing(self.engine.clone(), Some(&keyring));
                keyring
            }
        };
        Ok((&mut self.db, self.keyring.insert(keyring)))
    }

    /// Runs one transaction that locks and saves nothing.
    pub fn read<T>(&mut self, work: impl FnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        self.transaction(Mode::Read, OnDoubt::Stop, work).map(|(value, _)| value)
    }

    /// Runs one write transaction.
    pub fn write<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.write_on_doubt(mode, OnDoubt::Stop, work)
    }

    pub fn write_on_doubt<T>(
        &mut self,
        mode: Mode,
        on_doubt: OnDoubt,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.transaction(mode, on_doubt, noting_time(work)).map(|(value, _)| value)
    }

    /// Changes many sites, a few to a transaction, so that other processes get their turn.
    pub fn on_sites(
        &mut self,
        mut names: Vec<String>,
        mut work: impl FnMut(&mut Transaction<'_>, &mut LockedSite) -> Result<()>,
    ) -> Result<()> {
        names.sort_unstable();
        names.chunks(100).try_for_each(|names| {
            self.write(Mode::Write, |tx| {
                names.iter().try_for_each(|name| tx.on_site(name, &mut work))
            })
        })
    }

    /// Delivers these sites' mail, for a caller that may never ask about them.
    pub fn deliver_mail(&mut self, sites: Vec<String>) -> Result<()> {
        self.on_sites(sites, |tx, site| tx.read_mail(site).map(drop))
    }

    pub fn write_counted<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<(T, Events)> {
        self.transaction(mode, OnDoubt::Stop, noting_time(work))
    }

    /// Commits answers, which are in the order of their sites, together with the next permits.
    pub fn round(&mut self, answers: &[Answered], demand: Demand) -> Result<(Served, Events)> {
        self.transaction_after(
            Mode::Write,
            OnDoubt::Stop,
            |db, cache| Opening::send(db, cache, answers, demand.wanted),
            |tx, opening| noting_time(|tx| tx.round(opening, answers, demand))(tx),
        )
    }

    fn transaction<T>(
        &mut self,
        mode: Mode,
        on_doubt: OnDoubt,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<(T, Events)> {
        self.transaction_after(mode, on_doubt, |_, _| Ok(()), |tx, ()| work(tx))
    }

    /// `ask` may send queries, which then share a trip with the checks that start each transaction.
    fn transaction_after<Q, T>(
        &mut self,
        mode: Mode,
        on_doubt: OnDoubt,
        ask: impl FnOnce(&mut Db, &Cache) -> Result<Q>,
        work: impl FnOnce(&mut Transaction<'_>, Q) -> Result<T>,
    ) -> Result<(T, Events)> {
        let (engine, keyring, cache, known) =
            (&mut self.engine, self.keyring.as_deref(), &mut self.cache, &mut self.revision);
        let (digest, allows_private, stores_pages) =
            (&mut self.profile_digest, self.allows_private, self.stores_pages);
        let (watch, sources, shard) = (&mut self.watch, &mut self.sources, self.shard);
        self.db.transaction(mode, |db| {
            let (asked, vitals) = (ask(db, cache)?, meta::vitals(db)?);
            if ![*known, Revision::current()].contains(&vitals.revision) {
                return Err(Error::new(
                    ErrorKind::Superseded,
                    "a build with another suffix list has taken over this state, so this one stops",
                ));
            }
            *known = vitals.revision;
            if digest.is_some() && *digest != vitals.profile_digest {
                let profile =
                    remembered_profile(db)?.ok_or_else(|| Error::damaged("no profile"))?;
                *engine = engine_of(profile, allows_private, keyring)?;
                digest.clone_from(&vitals.profile_digest);
                tracing::warn!("the state's profile has been changed, and is in force from now on");
            }
            let (events, now, read_at) = (Events::default(), Timestamp::MIN, Instant::now());
            let mut tx = Transaction {
                db,
                engine,
                keyring,
                cache,
                watch,
                sources,
                events,
                tally: Tally::default(),
                vitals,
                on_doubt,
                stores_pages,
                is_asked: false,
                has_mailed_wait: false,
                now,
                reading: now,
                read_at,
            };
            let value = work(&mut tx, asked)?;
            tallies::add(tx.db, shard, &tx.tally).map(|()| (value, tx.events))
        })
    }
}

fn engine_of(profile: Profile, allows_private: bool, keyring: Option<&Keyring>) -> Result<Engine> {
    let engine = signing(Engine::new(profile)?, keyring);
    Ok(if allows_private { engine.dangerous_allow_private() } else { engine })
}

fn signing(engine: Engine, keyring: Option<&Keyring>) -> Engine {
    match keyring.zip(engine.profile().identity().signature_keys().first()) {
        Some((keyring, name)) => engine.signing_with(keyring.request_key(name)),
        None => engine,
    }
}

fn noting_time<T>(
    work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
) -> impl FnOnce(&mut Transaction<'_>) -> Result<T> {
    |tx| work(tx).and_then(|value| tx.note_time().map(|()| value))
}

fn remembered_profile(db: &mut Db) -> Result<Option<Profile>> {
    Ok(meta::get(db, Key::Profile)?.map(|text| Profile::load(&text)).transpose()?)
}

/// Makes the engine's profile the state's.
fn adopt_profile(
    tx: &mut Transaction<'_>,
    earlier: Option<Profile>,
    may_change: bool,
) -> Result<()> {
    let profile = tx.engine.profile();
    if let Some(earlier) = earlier.as_ref().filter(|earlier| *earlier != profile) {
        if !may_change {
            return Err(Error::new(
                ErrorKind::ProfileDiffers,
                format!(
                    "this state runs under another profile ({})",
                    first_difference(earlier, profile)
                ),
            ));
        }
        tx.on_site(PROFILE_CHAIN, |tx, chain| {
            tx.log(chain, &tx.engine.profile_changed(earlier, tx.now))
        })?;
        meta::set(tx.db, Key::Reconsider, "yes")?;
    }
    let text = profile.to_string();
    if earlier.as_ref() != Some(profile) {
        meta::set(tx.db, Key::ProfileDigest, &Digest::of(text.as_bytes()).to_string())?;
    }
    // A later release may spell the same profile with more keys, whose values must then no longer
    // follow its preset.
    if meta::get(tx.db, Key::Profile)?.as_ref() != Some(&text) {
        meta::set(tx.db, Key::Profile, &text)?;
    }
    tx.engine.shared_profiles().try_for_each(|text| profiles::add(tx.db, text))
}

fn first_difference(earlier: &Profile, given: &Profile) -> String {
    let (earlier, given) = (earlier.to_string(), given.to_string());
    match earlier.lines().zip(given.lines()).find(|(earlier, given)| earlier != given) {
        Some((earlier, given)) if earlier.contains(" = ") && given.contains(" = ") => {
            format!("it has `{earlier}` where this one has `{given}`")
        }
        _ => "it lists other hosts, or has another scope".into(),
    }
}
