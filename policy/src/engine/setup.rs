//! What an engine works out once from its profile, and the records that it writes with that.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::shares::{Share, Shares};
use crate::base::revision::RULES;
use crate::base::{Digest, Error, Timestamp, Token, host};
use crate::log::{Context, Event, Record, Snapshot};
use crate::profile::{Conduct, Profile, Retention};
use crate::site::{RobotsCheck, Site, WindowLimits};
use crate::task::Exclusions;

#[derive(Debug)]
pub(super) struct Setup {
    pub profile: Profile,
    pub token: Token,
    pub user_agent: String,
    pub exclusions: Exclusions,
    general: RecordContext,
    /// Sites with listed hosts see a profile of their own, so that no chain names another site's
    /// partners.
    listed: BTreeMap<String, RecordContext>,
    shares: Shares,
    /// The profile of every share, for a caller that asks for all at once.
    own_profiles: OnceLock<Vec<String>>,
}

/// What each record of a site says about its author.
#[derive(Debug)]
pub(super) struct RecordContext {
    context: Arc<Context>,
    pub profile: Profile,
    text: String,
    pub limits: WindowLimits,
    pub keep_log: Retention,
}

impl Setup {
    pub fn new(profile: Profile, user_agent: Option<String>) -> Result<Self, Error> {
        let missing = |key: &str| {
            Error::new(format!("nothing is fetched without an identity, and `{key}` is missing"))
        };
        let token = profile.identity().token().ok_or_else(|| missing("identity.token"))?.parse()?;
        let user_agent = user_agent.ok_or_else(|| missing("identity.url"))?;
        let context = |profile: Profile| {
            let limits = profile.conducts().fold(WindowLimits::default(), WindowLimits::with);
            let keep_log = profile.conducts().map(Conduct::keep_log).max().unwrap_or_default();
            let text = profile.to_string();
            RecordContext {
                context: Arc::new(Context::new(&user_agent, Digest::of(text.as_bytes()))),
                profile,
                text,
                limits,
                keep_log,
            }
        };
        let (listed, general) = profile.by_site();
        let shares = match profile.is_logged() {
            true => Shares::default(),
            false => Shares::new(profile.bounds(), listed.keys()),
        };
        let listed = listed.into_iter().map(|(site, profile)| (site, context(profile))).collect();
        let general = context(general);
        let (exclusions, own_profiles) = (Exclusions::new(&profile)?, OnceLock::new());
        Ok(Self { profile, token, user_agent, exclusions, general, listed, shares, own_profiles })
    }

    pub fn shared_profiles(&self) -> impl Iterator<Item = &str> {
        self.listed.values().chain([&self.general]).map(|context| context.text.as_str())
    }

    pub fn own_profiles(&self) -> impl Iterator<Item = &str> {
        let texts = || self.shares.iter().map(|(name, share)| self.text_of(name, share)).collect();
        self.own_profiles.get_or_init(texts).iter().map(String::as_str)
    }

    pub fn own_profile(&self, site: &Site) -> Option<String> {
        self.shares.of(site.name()).map(|(name, share)| self.text_of(name, share))
    }

    fn text_of(&self, name: &str, share: &Share) -> String {
        let bounds = share.cut(name, self.profile.bounds());
        self.context_of(name).profile.with_bounds(bounds).to_string()
    }

    /// What follows from `[[hosts]]`. No entry of `scope.exclude` changes a conduct.
    pub fn context(&self, site: &Site) -> &RecordContext {
        self.context_of(site.name())
    }

    fn context_of(&self, site: &str) -> &RecordContext {
        let listed = |name: &str| self.listed.get(name);
        let of_suffix =
            || host::parents(site).find_map(|it| listed(it).filter(|_| host::is_public_suffix(it)));
        listed(site).or_else(of_suffix).unwrap_or(&self.general)
    }

    pub fn record(&self, site: &Site, hostname: &str, event: Event, now: Timestamp) -> Record {
        let context = match self.shares.of(site.name()) {
            Some((name, share)) => share.context.get_or_init(|| {
                let digest = Digest::of(self.text_of(name, share).as_bytes());
                Arc::new(Context::new(&self.user_agent, digest))
            }),
            None => &self.context(site).context,
        };
        Record::new(now, hostname, context.clone(), event)
    }

    /// A record that concerns all sites.
    pub fn general_record(&self, event: Event, now: Timestamp) -> Record {
        Record::new(now, "", self.general.context.clone(), event)
    }

    /// The snapshot of a site that earlier rules wrote.
    pub fn adopt(&self, site: &mut Site, now: Timestamp) -> Option<Record> {
        (site.rules < RULES).then(|| self.snapshot(site, now))
    }

    pub fn snapshot(&self, site: &mut Site, now: Timestamp) -> Record {
        site.rules = RULES;
        let state = serde_json::to_value(site.without_files()).unwrap_or_default();
        self.record(site, "", Event::Snapshot(Snapshot(state)), now)
    }

    pub fn parse_files(&self, site: &mut Site, hostname: &str, check: RobotsCheck<'_>) {
        site.parse_files(hostname, self.context(site).context.profile, check);
    }
}
