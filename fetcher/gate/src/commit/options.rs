//! How to open a state.

use std::path::PathBuf;
use std::sync::Arc;

use knigge_policy::{Engine, Profile};

use crate::clock::Clock;
use crate::error::{Error, Result};

/// How to open a state. The default opens one that exists, under the profile that it remembers.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The profile. Without one, a state keeps its own, and a new state takes the default preset.
    pub profile: Option<Profile>,
    /// The product token, in place of the profile's.
    pub token: Option<String>,
    /// The URL of the bot's page, in place of the profile's.
    pub contact: Option<String>,
    /// Lets the profile differ from the one that the state remembers. The change is logged,
    /// refusals and stored pages are judged again, and every other gate on the state takes it up.
    /// [`Gate::preview`](crate::Gate::preview) tells beforehand what it deletes.
    pub change_profile: bool,
    /// The file with the master key, by default `master.key` in the state folder. A state without a
    /// key creates it.
    pub key_file: Option<PathBuf>,
    /// Leaves a state of an earlier release as it is, and fails, if the clock is in doubt. For a
    /// caller that is about to write, and would be stopped then.
    pub needs_clock: bool,
    /// Stores no page, for a crawler that has a store of its own. The gate still tracks the terms
    /// of each page that it let you keep, and puts what you must drop on the removals feed.
    /// Give it each time that you open the state. Receipts and the log speak only for the gate's
    /// own copies, and it never stores the bytes of a file of `fetch.media_types`.
    ///
    /// Revisits are conditional, so a page that you lose comes again only once it has changed, or
    /// within `fetch.full_after`.
    pub discard_pages: bool,
    /// Replaces time, for tests. Real servers then see gaps other than those promised.
    pub dangerous_clock: Option<Arc<dyn Clock>>,
}

impl Options {
    pub(super) fn names_profile(&self) -> bool {
        self.profile.is_some() || self.token.is_some() || self.contact.is_some()
    }

    /// The engine that these options make of the remembered profile. A preset takes over the
    /// remembered identity.
    pub(super) fn engine(&self, remembered: Option<&Profile>) -> Result<Engine> {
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
        let remedy = match profile.identity().user_agent() {
            Some(_) => "",
            None => ": give --agent and --contact, or state it in a profile",
        };
        Engine::new(profile).map_err(|error| Error::invalid(format!("{error}{remedy}")))
    }
}
