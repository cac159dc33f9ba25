//! The copies of robots.txt and tdmrep.json that a crawler held, rebuilt from the responses in the
//! log.

use std::collections::HashMap;
use std::time::Duration;

use knigge_policy::log::{Digest, FileCopy, Observation};
use knigge_policy::profile::Forbidden;
use knigge_policy::robots::{Match, Robots};
use knigge_policy::signals::tdmrep::TdmRep;
use knigge_policy::{Code, Kind, Timestamp, Url, host};

use super::carried::{File, Finding};
use super::{Measure, Promise, Step, earlier_rules};

/// An answer that settles what a control file says (RFC 9309 2.3.1.1 and 2.3.1.3).
#[derive(Clone, Copy)]
struct Settled {
    at: Timestamp,
    status: u16,
    file: Option<Digest>,
}

impl Settled {
    fn new(at: Timestamp, status: Option<u16>, file: Option<Digest>) -> Option<Self> {
        status
            .filter(|status| matches!(status, 200..300 | 400..=428 | 430..500))
            .map(|status| Self { at, status, file })
    }

    /// A tdmrep.json whose redirect robots.txt has barred counts as missing.
    fn unread(at: Timestamp) -> Option<Self> {
        Self::new(at, Some(404), None)
    }
}

/// A robots.txt, read for one profile.
struct Rules {
    own: Robots,
    /// The groups of the other bots that the profile heeds.
    heeded: Vec<Robots>,
}

impl Rules {
    fn parse(bytes: &[u8], step: &Step<'_>) -> Option<Self> {
        let (token, conduct) = (step.profile.identity().token()?.parse().ok()?, step.conduct);
        let group = |token| Robots::parse_named(bytes, token, conduct.reading());
        Some(Self {
            own: Robots::parse_with_groups(bytes, &token, conduct.reading(), conduct.groups()),
            heeded: conduct.also_heed().iter().map(group).collect(),
        })
    }
}

/// The last robots.txt that was read.
struct Parsed {
    file: Digest,
    profile: Digest,
    today: Rules,
    /// What the crawler may go by instead: the file as earlier rules read it, while the entries
    /// are theirs, or the file before it, while an observer cannot tell that it has arrived.
    earlier: Option<Rules>,
}

impl Parsed {
    /// `None` if only today's rules refuse, which the crawler did not have.
    fn allows(&self, test: impl Fn(&Rules) -> bool) -> Option<bool> {
        let is_allowed = test(&self.today);
        (is_allowed || !self.earlier.as_ref().is_some_and(test)).then_some(is_allowed)
    }

    fn crawl_delay(&self) -> Option<Duration> {
        let today = self.today.own.crawl_delay();
        self.earlier.as_ref().map_or(today, |earlier| earlier.own.crawl_delay().min(today))
    }
}

#[derive(Default)]
struct Origin {
    robots: Option<Settled>,
    tdmrep: Option<Settled>,
    /// Page requests on this copy of robots.txt.
    uses: u32,
    /// Whether a redirect has led from or to one of its control files, so that a copy may arrive
    /// without a request.
    is_in_redirect: bool,
    /// It stays through an outage, for its Crawl-delay.
    rules: Option<Parsed>,
    /// The last tdmrep.json that was needed, with its digest and the profile's.
    reservations: Option<(Digest, Digest, Option<TdmRep>)>,
}

impl Origin {
    fn take(&mut self, kind: Kind, copy: Option<Settled>, step: &Step<'_>) {
        if kind == Kind::Tdmrep {
            self.tdmrep = copy;
        } else {
            (self.robots, self.uses) = (copy, 0);
            self.parse(step);
        }
    }

    fn parse(&mut self, step: &Step<'_>) {
        let Some(copy) = self.robots else { return };
        let profile = step.digest;
        if self.rules.as_ref().is_some_and(|it| (Some(it.file), it.profile) == (copy.file, profile))
        {
            return;
        }
        self.rules = copy.file.and_then(|file| {
            let bytes = step.files.get(&file)?;
            let is_earlier = earlier_rules::decided(step.revision());
            let earlier = is_earlier.then(|| Rules::parse(&earlier_rules::robots_txt(bytes), step));
            Some(Parsed {
                file,
                profile,
                today: Rules::parse(bytes, step)?,
                earlier: earlier.flatten(),
            })
        });
    }

    /// Whether the copy of tdmrep.json reserves the step's address.
    fn is_reserved(&mut self, step: &Step<'_>) -> bool {
        let Some(digest) = self.tdmrep.and_then(|copy| copy.file) else { return false };
        let profile = step.digest;
        self.reservations.take_if(|known| (known.0, known.1) != (digest, profile));
        let parse = || {
            let bytes = step.files.get(&digest)?;
            let is_earlier = earlier_rules::decided(step.revision());
            TdmRep::parse(bytes, step.conduct.reading())
                .filter(|_| !(is_earlier && earlier_rules::misread_tdmrep(bytes)))
        };
        let (_, _, file) = self.reservations.get_or_insert_with(|| (digest, profile, parse()));
        file.as_ref().is_some_and(|file| file.check(step.url).is_reserved())
    }
}

/// The origins of one hostname, by whether they are `https` and by port.
#[derive(Default)]
pub(super) struct Controls {
    origins: HashMap<(bool, Option<u16>), Origin>,
    profile: Option<Digest>,
    crawl_delay: Option<Duration>,
    /// Whether the last request was made under today's rules.
    is_current: bool,
}

impl Controls {
    /// The longest that any origin of the hostname asks for.
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// The one that the origin of this address asks for itself.
    pub fn own_crawl_delay(&mut self, url: &Url) -> Option<Duration> {
        self.origin(url).rules.as_ref()?.crawl_delay()
    }

    /// Takes a permission. The promises on robots.txt bind sitemaps too, but only a page spends one
    /// of `robots.uses` or needs a tdmrep.json, which may be as old as `robots.max_age`. Of the
    /// groups in `robots.also_heed` only the rules count: usage lines and tags are left to the
    /// replay.
    pub fn measure(&mut self, step: &Step<'_>, out: &mut Vec<Measure>) {
        let &Step { at, conduct, .. } = step;
        let is_current = !earlier_rules::decided(step.revision());
        let is_upgraded = !std::mem::replace(&mut self.is_current, is_current)
            && is_current
            && step.record.is_some();
        if is_upgraded {
            for origin in self.origins.values_mut() {
                origin.rules.iter_mut().for_each(|rules| rules.earlier = None);
                origin.reservations = None;
            }
        }
        if self.profile.replace(step.digest) != self.profile || is_upgraded {
            self.origins.values_mut().for_each(|origin| origin.parse(step));
            self.find_crawl_delay();
        }
        let origin = self.origin(step.url);
        if step.kind.is_control() {
            let is_refetch = step.kind == Kind::Robots
                && step.owner.is_none()
                && conduct.robots_uses().is_none();
            let age = origin.robots.filter(|_| is_refetch).map(|copy| at.since(copy.at));
            out.extend(
                age.map(|age| Measure::new(Promise::RobotsRefetch, conduct.robots_max_age(), age)),
            );
            return;
        }
        out.push(Measure::rule(Promise::RobotsFirst, origin.robots.is_some()));
        let Some(robots) = origin.robots else { return };
        out.push(Measure::new(Promise::RobotsAge, conduct.robots_max_age(), at.since(robots.at)));
        let is_forbidden =
            matches!(robots.status, 401 | 403) && conduct.robots_forbidden() == Forbidden::Deny;
        let allows = |test: &dyn Fn(&Rules) -> bool| {
            origin.rules.as_ref().map_or(Some(true), |rules| rules.allows(test))
        };
        let is_open = |group: &Robots| group.check(step.url).is_allowed();
        let by_own = allows(&|rules| is_open(&rules.own));
        out.extend(by_own.map(|it| Measure::rule(Promise::RobotsRules, it && !is_forbidden)));
        if !conduct.also_heed().is_empty() {
            let by_others = allows(&|rules| rules.heeded.iter().all(is_open));
            out.extend(by_others.map(|it| Measure::rule(Promise::OtherGroups, it)));
        }
        if step.kind == Kind::Page {
            if conduct.skip_reserved() && conduct.tdmrep_file() {
                out.push(Measure::rule(Promise::SkipReserved, !origin.is_reserved(step)));
            }
            origin.uses = origin.uses.saturating_add(1);
            out.extend(
                conduct
                    .robots_uses()
                    .map(|limit| Measure::new(Promise::RobotsUses, limit, origin.uses)),
            );
            let is_current =
                origin.tdmrep.is_some_and(|copy| at.since(copy.at) <= conduct.robots_max_age());
            out.extend(
                conduct.tdmrep_file().then(|| Measure::rule(Promise::TdmrepFirst, is_current)),
            );
        }
    }

    /// Whether the copy of robots.txt allows an address. `None` without a copy.
    pub fn allows(&mut self, url: &Url, step: &Step<'_>) -> Option<bool> {
        let origin = self.origin(url);
        let is_forbidden = matches!(origin.robots?.status, 401 | 403)
            && step.conduct.robots_forbidden() == Forbidden::Deny;
        Some(
            !is_forbidden
                && origin.rules.as_ref().is_none_or(|it| it.today.own.check(url).is_allowed()),
        )
    }

    /// Takes the answer to a request. A redirect's end counts for the origin that it started from.
    pub fn on_response(&mut self, step: &Step<'_>, seen: &Observation) {
        if step.owner.is_some()
            && matches!(step.url.path(), "/robots.txt" | "/.well-known/tdmrep.json")
        {
            self.origin(step.url).is_in_redirect = true;
        }
        let owner =
            step.owner.map_or_else(|| Some(step.url.clone()), |owner| Url::parse(owner).ok());
        let Some(owner) =
            owner.filter(|owner| step.kind.is_control() && host::hostname(owner) == step.hostname)
        else {
            return;
        };
        let origin = self.origin(&owner);
        let is_redirect = matches!(seen.status(), Some(300..400));
        origin.is_in_redirect |= is_redirect;
        if is_redirect && step.owner.is_some() && step.first_code() == Some(Code::Redirect) {
            return;
        }
        // A 403 that reports a spent quota says nothing of the file, and is asked for again.
        let is_throttled = seen.status() == Some(403)
            && matches!(step.first_code(), Some(Code::RobotsUnreachable | Code::TdmrepUnreachable));
        let status = seen.status().filter(|_| seen.problem().is_none() && !is_throttled);
        origin.take(step.kind, Settled::new(step.at, status, seen.file()), step);
        self.find_crawl_delay();
    }

    /// Takes a file whose redirects ended on another host. That request may stand in another chain,
    /// so the entry's word is taken for it, provided that the log shows this origin in a redirect.
    pub fn deliver(
        &mut self,
        step: &Step<'_>,
        robots: Option<&FileCopy>,
        tdmrep: Option<&FileCopy>,
    ) {
        let (kind, origin) = (step.kind, self.origin(step.url));
        let Some(copy) =
            if kind == Kind::Robots { robots } else { tdmrep }.filter(|_| origin.is_in_redirect)
        else {
            return;
        };
        let copy = match step.first_code() {
            Some(Code::TdmrepAbsent) if copy.status().is_none() => Settled::unread(copy.fetched()),
            Some(
                Code::RobotsRead
                | Code::RobotsAbsent
                | Code::RobotsForbidden
                | Code::TdmrepRead
                | Code::TdmrepAbsent,
            ) => Settled::new(copy.fetched(), copy.status(), copy.digest()),
            Some(Code::RobotsUnreachable | Code::TdmrepUnreachable | Code::PrivateAddress) => None,
            _ => return,
        };
        origin.take(kind, copy, step);
        self.find_crawl_delay();
    }

    /// Takes a permission's word for the copies whose requests have expired from the log.
    pub fn assume(&mut self, step: &Step<'_>, copies: [Option<FileCopy>; 2], before: Timestamp) {
        let origin = self.origin(step.url);
        let known = [(Kind::Robots, origin.robots), (Kind::Tdmrep, origin.tdmrep)];
        for ((kind, known), copy) in known.into_iter().zip(copies) {
            if let Some(copy) = copy.filter(|copy| known.is_none() && copy.fetched() < before) {
                let settled = Settled::new(copy.fetched(), copy.status(), copy.digest());
                let is_unread = kind == Kind::Tdmrep && copy.status().is_none();
                let unread = || Settled::unread(copy.fetched()).filter(|_| is_unread);
                origin.take(kind, settled.or_else(unread), step);
            }
        }
        self.find_crawl_delay();
    }

    /// Says that a file may be delivered of whose redirects the log has no entry left.
    pub fn expect_delivery(&mut self, url: &Url) {
        self.origin(url).is_in_redirect = true;
    }

    /// Takes a copy that someone else has recorded, or that stands in for one. If `is_in_doubt`,
    /// the crawler may still act on the rules before it, until [`Self::end_doubt`].
    pub fn hold(&mut self, step: &Step<'_>, status: u16, file: Option<Digest>, is_in_doubt: bool) {
        let origin = self.origin(step.url);
        let is_new = step.kind == Kind::Robots && origin.rules.as_ref().map(|it| it.file) != file;
        let former = origin.rules.take_if(|_| is_new).map(|it| it.earlier.unwrap_or(it.today));
        origin.take(step.kind, Some(Settled { at: step.at, status, file }), step);
        if let Some(rules) = origin.rules.as_mut().filter(|_| is_new && is_in_doubt) {
            rules.earlier = former.or_else(|| Rules::parse(b"", step));
        }
        self.find_crawl_delay();
    }

    pub fn end_doubt(&mut self, url: &Url) {
        self.origin(url).rules.iter_mut().for_each(|rules| rules.earlier = None);
        self.find_crawl_delay();
    }

    /// The rule that decides an address for the crawler's own group.
    pub fn rule(&mut self, url: &Url) -> Option<Match<'_>> {
        Some(self.origin(url).rules.as_ref()?.today.own.check(url))
    }

    /// Takes a copy whose request stands in another chain.
    pub fn carry(&mut self, file: &File, step: &Step<'_>) {
        let (origin, fetched) = (self.origin(&file.origin), &file.copy.fetched);
        let copy = match fetched.finding {
            Finding::File(digest) => Settled::new(fetched.at, fetched.status, Some(digest)),
            Finding::Absent if fetched.status.is_none() => Settled::unread(fetched.at),
            Finding::Absent | Finding::Forbidden => Settled::new(fetched.at, fetched.status, None),
            Finding::Private | Finding::Unreachable(_) => None,
        };
        origin.take(file.kind, copy, step);
        // So may a redirect whose end is still on its way.
        origin.is_in_redirect = true;
        origin.uses = if file.kind == Kind::Robots { file.copy.uses } else { origin.uses };
        self.find_crawl_delay();
    }

    /// A copy that a wrong clock dated after `now` is of unknown age, so it no longer counts.
    pub fn rewind(&mut self, now: Timestamp) {
        for copy in
            self.origins.values_mut().flat_map(|origin| [&mut origin.robots, &mut origin.tdmrep])
        {
            copy.take_if(|copy| copy.at > now);
        }
    }

    fn origin(&mut self, url: &Url) -> &mut Origin {
        self.origins.entry((url.scheme() == "https", url.port())).or_default()
    }

    fn find_crawl_delay(&mut self) {
        self.crawl_delay =
            self.origins.values().filter_map(|origin| origin.rules.as_ref()?.crawl_delay()).max();
    }
}
