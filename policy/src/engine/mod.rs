//! The engine: a state machine that says what may be requested, when, and what may be kept.

mod access;
mod admit;
mod budget;
mod carry;
mod coding;
mod control;
mod decide;
mod erasure;
mod holding;
mod hosts;
mod inspect;
mod observation;
mod pace;
mod replay;
mod retain;
mod retry_after;
mod settle;
mod settle_control;
mod site;
mod task;
mod ticket;
mod upkeep;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use carry::Carry;
pub use decide::{Decision, Reach, Verdict, Wait};
pub use holding::{Amendment, Change, Page, Removal};
pub use inspect::Inspection;
pub use observation::Observation;
pub use replay::{Replay, Replayed};
pub use settle::Outcome;
pub use site::Site;
pub use task::{Kind, Scope, Task};
pub use ticket::{Answer, Ticket};

use crate::base::{Digest, Error, Timestamp, Token, host};
use crate::log::{Context, Event, Record};
use crate::profile::Profile;

/// Enforces one profile. It holds no state of its own, and is cheap to clone and share between
/// threads.
///
/// ```text
///              Deny            Delay: ask again later
///                ^              ^
///  Task --> Engine::decide -----+--> FetchFirst: ask about the control file, then again
///   ^            |
///   |            v  Allow                        (commit the records before the socket opens)
///   |          Ticket --GET--> body_limit(head) --> answered / failed
///   |                                                   |
///   |                                                   v
///   +---- found tasks <-- Outcome <-- Engine::settle <-- Answer
///                            |
///                            v  Put, Amend or Remove the page
/// ```
///
/// The caller owns the queue, the client, the clock and one [`Site`] for each registrable domain.
#[derive(Debug, Clone)]
pub struct Engine {
    shared: Arc<Shared>,
    allows_private: bool,
}

#[derive(Debug)]
struct Shared {
    profile: Profile,
    token: Token,
    user_agent: String,
    general: Stamp,
    /// Sites with listed hosts see a profile of their own, so that no chain names another site's
    /// partners.
    listed: BTreeMap<String, Stamp>,
}

/// What each record of a site says about its author.
#[derive(Debug)]
struct Stamp {
    context: Arc<Context>,
    profile: Profile,
    text: String,
    memory: budget::Memory,
}

/// What a step leaves for the caller to commit.
#[derive(Debug, Clone, Default)]
pub struct Effects {
    records: Vec<Record>,
    found: Vec<Task>,
    rules_changed: bool,
}

impl Effects {
    /// The entries for the site's [chain](crate::log::Chain), in order.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// New work, for any site: links, sitemaps, redirect targets, and control files on their way
    /// back.
    pub fn found(&self) -> &[Task] {
        &self.found
    }

    /// Whether a control file of the task's hostname has changed, so that its stored pages need a
    /// [review](Engine::review).
    pub fn rules_changed(&self) -> bool {
        self.rules_changed
    }
}

impl Engine {
    /// An engine for a profile with an identity.
    ///
    /// # Errors
    /// If the profile lacks the product token or the URL of the bot's page.
    pub fn new(profile: Profile) -> Result<Self, Error> {
        let user_agent = profile.identity().user_agent();
        Self::with_user_agent(profile, user_agent)
    }

    /// An engine for a person who [inspects](Self::inspect) a few URLs. It needs the token alone:
    /// without a URL, its User-Agent says that this is a one-off check.
    ///
    /// # Errors
    /// If the profile lacks the product token.
    pub fn for_inspection(profile: Profile) -> Result<Self, Error> {
        let identity = profile.identity();
        let one_off = |token: &str| {
            identity.fill("{token}/{version} (one-off check of crawl rules)", token, "")
        };
        let user_agent = identity.user_agent().or_else(|| identity.token().map(one_off));
        Self::with_user_agent(profile, user_agent)
    }

    fn with_user_agent(profile: Profile, user_agent: Option<String>) -> Result<Self, Error> {
        let missing = |key: &str| {
            Error::new(format!("nothing is fetched without an identity, and `{key}` is missing"))
        };
        let token = profile.identity().token().ok_or_else(|| missing("identity.token"))?.parse()?;
        let user_agent = user_agent.ok_or_else(|| missing("identity.url"))?;
        let stamp = |profile: Profile| {
            let conducts = profile.hosts().map(|(_, conduct)| conduct).chain([profile.general()]);
            let memory = conducts.fold(budget::Memory::default(), budget::Memory::with);
            let text = profile.to_string();
            Stamp {
                context: Arc::new(Context::new(&user_agent, Digest::of(text.as_bytes()))),
                profile,
                text,
                memory,
            }
        };
        let (listed, general) = profile.by_site();
        let listed = listed.into_iter().map(|(site, profile)| (site, stamp(profile))).collect();
        let general = stamp(general);
        Ok(Self {
            shared: Arc::new(Shared { profile, token, user_agent, general, listed }),
            allows_private: false,
        })
    }

    /// Says that the client connects to private addresses too, so that its earlier
    /// [refusals](Ticket::refused_private) no longer stand. Each decision records it.
    #[must_use]
    pub fn dangerous_allow_private(self) -> Self {
        Self { allows_private: true, ..self }
    }

    /// The profile in force.
    pub fn profile(&self) -> &Profile {
        &self.shared.profile
    }

    /// The text of each profile that records may [name](Record::profile). An exported log needs
    /// them.
    pub fn logged_profiles(&self) -> impl Iterator<Item = &str> {
        self.shared.listed.values().chain([&self.shared.general]).map(|stamp| stamp.text.as_str())
    }

    /// Records that this engine's profile replaces an earlier one. It belongs in the chain
    /// [`PROFILE_CHAIN`](crate::log::PROFILE_CHAIN).
    pub fn profile_changed(&self, earlier: &Profile, now: Timestamp) -> Record {
        let digest = |profile: &Profile| Digest::of(profile.to_string().as_bytes());
        let event = Event::ProfileChanged { from: digest(earlier), to: digest(self.profile()) };
        Record::new(now, "", self.shared.general.context.clone(), event)
    }

    fn stamp(&self, site: &Site) -> &Stamp {
        let listed = |name: &str| self.shared.listed.get(name);
        let of_suffix = || {
            host::parents(site.name())
                .find_map(|it| listed(it).filter(|_| host::is_public_suffix(it)))
        };
        listed(site.name()).or_else(of_suffix).unwrap_or(&self.shared.general)
    }

    fn record(&self, site: &Site, hostname: &str, event: Event, now: Timestamp) -> Record {
        Record::new(now, hostname, self.stamp(site).context.clone(), event)
    }

    fn advance(&self, site: &mut Site, hostname: &str, now: Timestamp) {
        site.clock = now;
        self.parse_files(site, hostname);
    }

    /// A host that was just loaded, or last used under another profile, has its control files read
    /// for this one.
    fn parse_files(&self, site: &mut Site, hostname: &str) {
        let profile = Some(self.stamp(site).context.profile);
        if let Some(host) = site.hosts.get_mut(hostname).filter(|host| host.parsed_under != profile)
        {
            host.parsed_under = profile;
            for origin in &mut host.origins {
                origin.parse(Kind::Robots, &self.shared.token, self.profile().conduct(hostname));
                origin.parse(Kind::Tdmrep, &self.shared.token, self.profile().conduct(hostname));
            }
        }
    }
}
