//! Which queue of a site is due, so that one 429 is one delay and not one for each URL.
//!
//! The tasks that share a [`Task::lane`] form several queues. The caller's store keeps them,
//! each under its queue's number and in the order of their due times, and the [`Schedule`] says
//! which queue to ask the engine about, and which addresses to take in.

mod queue;
mod recheck;
mod standing;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

pub use self::queue::Finding;
use self::queue::{NotBefore, OriginQueue};
pub(crate) use self::recheck::Recheck;
pub use self::standing::Standing;
use crate::base::{Timestamp, host};
use crate::profile::Conduct;
use crate::reason::{Code, Reason};
use crate::request::Kind;
use crate::site::{Reach, Site, Wait};
use crate::task::Task;

/// Room for every origin that a site may have, and an end to those that wildcard DNS invents.
const MAX_LANES: usize = 4000;

/// The longest that a visit waits for its start page and its sitemaps to fall due.
const PATIENCE: Duration = Duration::from_secs(86_400);

/// The queues of one site. Keep it through serde, beside the site.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    #[serde(rename = "hold")]
    not_before: NotBefore,
    lanes: BTreeMap<String, OriginQueue>,
    lanes_made: u64,
    last_place: Timestamp,
    /// The host and number of each lane that an opt-out has closed, until its tasks are all
    /// deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    closed: Vec<(String, u64)>,
}

impl Schedule {
    /// Whether any task of the host has ever been queued here.
    pub fn knows(&self, hostname: &str) -> bool {
        self.lanes.values().any(|lane| lane.host == hostname)
    }

    /// The same for a task's host, without a pass over the lanes of a large site for each link.
    pub fn knows_host_of(&self, task: &Task) -> bool {
        self.lanes.contains_key(&task.lane()) || self.knows(task.hostname())
    }

    /// The numbers of the host's lanes.
    pub fn lanes_of(&self, hostname: &str) -> Vec<u64> {
        let lanes = self.lanes.values().filter(|lane| lane.host == hostname);
        lanes.flat_map(OriginQueue::numbers).collect()
    }

    /// The hosts that the suffix list no longer gives to the site.
    pub fn strangers(&self, site: &str) -> BTreeSet<String> {
        self.lanes
            .values()
            .filter(|lane| host::site(&lane.host) != site)
            .map(|lane| lane.host.clone())
            .collect()
    }

    /// When the first lane opens.
    pub fn due(&self) -> Timestamp {
        self.first_of(self.lanes.values().map(OriginQueue::due))
    }

    /// When a control file may have to be [read again](crate::Engine::recheck).
    pub fn recheck_due(&self) -> Timestamp {
        self.first_of(self.lanes.values().filter_map(|lane| Some(lane.recheck?.due)))
    }

    fn first_of(&self, times: impl Iterator<Item = Timestamp>) -> Timestamp {
        times.min().unwrap_or(Timestamp::MAX).max(self.not_before.until)
    }

    /// The numbers of the queues of the task's lane.
    pub fn queues_of(&self, task: &Task) -> Vec<u64> {
        self.lanes.get(&task.lane()).into_iter().flat_map(OriginQueue::numbers).collect()
    }

    /// When the host's first lane opens, and the wait that keeps it shut if one does.
    pub fn wait_of(&self, hostname: &str) -> (Timestamp, Option<Code>) {
        let lanes = self.lanes.values().filter(|lane| lane.host == hostname);
        let lane = lanes.min_by_key(|lane| lane.due());
        let own = lane.map(|lane| {
            let reason = match lane.not_before {
                it if lane.next_visit > it.until.max(lane.first()) => Some(Code::VisitBudget),
                it => it.reason.filter(|_| it.until >= lane.first()),
            };
            NotBefore { until: lane.due(), reason }
        });
        let waits = own.into_iter().chain([self.not_before]);
        let NotBefore { until, reason } = waits.max_by_key(|it| it.until).unwrap_or_default();
        (until, reason)
    }

    /// The queue to serve: of control files, else of start pages, else of the lane whose task has
    /// waited longest. A host's sitemaps go before its other pages, of which they name the new ones.
    pub fn open_lane(&self, now: Timestamp) -> Option<u64> {
        let is_open = |lane: &&OriginQueue| lane.due().max(self.not_before.until) <= now;
        let rank = |(name, lane): &(&String, &OriginQueue)| {
            let goes_first =
                lane.is_urgent() || is_of(name, Kind::Page) && lane.first_start() <= now;
            (!lane.is_control, !goes_first, lane.first())
        };
        let first = self.lanes.iter().filter(|it| is_open(&it.1)).min_by_key(rank)?;
        let yields = is_of(first.0, Kind::Page) && rank(&first).1;
        let sitemaps = yields.then(|| self.of_host(&first.1.host, Kind::Sitemap).find(is_open));
        Some(sitemaps.flatten().unwrap_or(first.1).next(now))
    }

    /// Holds the site back until its next answer if it has its share of the caller's workers: as
    /// many as are `free`, or one once three quarters are `busy`. So sites that never answer cannot
    /// take them all.
    pub fn keep_to_share(&mut self, site: &Site, free: usize, busy: usize, now: Timestamp) {
        let share = if free.saturating_mul(3) <= busy { 1 } else { free };
        if let Some(wait) = site.crowd_wait(share, now).and_then(|reason| reason.until()) {
            let wait = NotBefore { until: wait, reason: Some(Code::DomainInFlight) };
            self.not_before = std::cmp::max_by_key(self.not_before, wait, |it| it.until);
        }
    }

    /// Notes that a task is about to be deleted or put off. Returns the number of its lane's first
    /// queue.
    pub fn touch(&mut self, task: &Task) -> u64 {
        let lane = self.lane(task);
        lane.touch();
        lane.number
    }

    /// Takes in that a task of this standing is deleted for good.
    pub fn remove(&mut self, task: &Task, standing: Standing) {
        self.lane(task).remove(standing);
    }

    /// The standing of a new task, with the number of the queue that it joins. It `is_variant` if
    /// another task has its [shape](Task::shape).
    pub fn entrance(
        &mut self,
        task: &Task,
        is_variant: bool,
        conduct: &Conduct,
    ) -> (Standing, u64) {
        self.lane(task).entrance(task, is_variant && task.hops() == 0, conduct)
    }

    /// Counts a task that its lane did not have.
    pub fn count_new(&mut self, task: &Task, standing: Standing) {
        self.lane(task).count_new(task, standing);
    }

    /// Why a new address that a link or a sitemap has named may not join the queue, if it may not.
    pub fn refusal(
        &self,
        task: &Task,
        is_from_sitemap: bool,
        is_variant: bool,
        conduct: &Conduct,
    ) -> Option<Reason> {
        // Some sites have a feed for each page, and those would crowd out their sitemaps.
        let is_crowded = |lane: &OriginQueue| lane.tasks > conduct.sitemaps_per_visit() / 5;
        if task.is_side_feed && self.lanes.get(&task.lane()).is_some_and(is_crowded) {
            return Some(Reason::new(Code::QueueFull));
        }
        let most = conduct.max_queued()?;
        let all = || self.lanes.values().map(|lane| u64::from(lane.waiting())).sum::<u64>();
        let is_full = match self.lanes.get(&task.lane()) {
            None => self.lanes.len() >= MAX_LANES,
            // Neither its neighbours nor a trap of its own can shut a host's new pages out.
            Some(lane) if lane.waiting_like(is_variant) < most.div_ceil(100) => false,
            Some(lane) => {
                let is_long = match lane.repeats_itself() {
                    true if is_variant => lane.waiting_like(true) >= most.div_ceil(10),
                    true => lane.waiting_like(false) >= most,
                    false => lane.waiting() >= most,
                };
                !is_from_sitemap && is_long || all() >= 10 * u64::from(most)
            }
        };
        is_full.then(|| Reason::new(Code::QueueFull))
    }

    /// Takes in a queued task that has changed. Returns its new standing with the number of its
    /// queue, or `None` if it is to be deleted.
    pub fn place(
        &mut self,
        task: &Task,
        before: Standing,
        finding: Finding,
        conduct: &Conduct,
    ) -> Option<(Standing, u64)> {
        self.lane(task).place(task, before, finding, conduct)
    }

    /// What to pass to [`Task::set_known_pages`]: the pages that differ from each other and, while
    /// hardly any has been a copy, the addresses that wait.
    pub fn known_pages(&self, hostname: &str) -> u32 {
        self.of_host(hostname, Kind::Page)
            .fold(0, |sum, lane| lane.distinct_pages().saturating_add(sum))
    }

    /// A due time that has just passed and lies behind every earlier one, so that new tasks keep
    /// their order.
    pub fn next_place(&mut self, now: Timestamp) -> Timestamp {
        let place =
            (self.last_place.as_micros() + 1).clamp(now.as_micros() - 1_000_000, now.as_micros());
        self.last_place = Timestamp::from_micros(place);
        self.last_place
    }

    /// Brings the due time of each touched lane up to date. `first` looks one up by the lane's
    /// number.
    pub fn refresh<E>(
        &mut self,
        mut first: impl FnMut(u64) -> Result<Option<Timestamp>, E>,
    ) -> Result<(), E> {
        self.lanes.values_mut().try_for_each(|lane| lane.refresh(self.last_place, &mut first))
    }

    /// The numbers that the next [`refresh`](Self::refresh) will look up.
    pub fn stale_queues(&self) -> impl Iterator<Item = u64> {
        self.lanes.values().flat_map(OriginQueue::stale_numbers)
    }

    /// Takes in a permission. Its task keeps its place, so that it comes up again if the process
    /// dies.
    pub fn on_request(&mut self, hostname: &str, deadline: Timestamp) {
        self.delay_host(hostname, NotBefore { until: deadline, reason: Some(Code::InFlight) });
    }

    /// Takes in the end of a request or the delivery of a control file, with the
    /// [wait](crate::Outcome::wait) that follows.
    pub fn on_response(&mut self, hostname: &str, wait: Option<&Reason>) {
        let wait =
            wait.and_then(|it| Some(NotBefore { until: it.until()?, reason: Some(it.code()) }));
        let wait = wait.unwrap_or_default();
        self.delay_host(hostname, wait);
        let lanes = self.lanes.values_mut().filter(|lane| lane.host == hostname);
        lanes.filter_map(|lane| lane.recheck.as_mut()).for_each(|it| it.on_response(wait.until));
    }

    /// Takes in a delay that shuts the task's lane, or its whole site.
    pub fn on_delay(
        &mut self,
        task: &Task,
        wait: Wait,
        reason: Option<Code>,
        conduct: &Conduct,
        now: Timestamp,
    ) {
        let not_before = NotBefore { until: wait.until(), reason };
        match wait.reach() {
            Reach::Site => self.not_before = not_before,
            Reach::Lane | Reach::Task => self.lane(task).not_before = not_before,
        }
        if reason == Some(Code::VisitBudget) && task.kind() == Kind::Page {
            self.plan_visit(task.hostname(), wait.until(), conduct, now);
        }
    }

    /// Sets when the visit opens that follows one whose pages are spent, and which ends at `end`.
    ///
    /// What was fetched in that one falls due a little after its end. Whatever else is waiting would
    /// spend the next visit before it. The sitemaps wait too, since they are of most use then.
    fn plan_visit(&mut self, hostname: &str, end: Timestamp, conduct: &Conduct, now: Timestamp) {
        let revisit = conduct.revisit();
        let lanes = self.lanes.values().filter(|lane| lane.host == hostname);
        let starts = lanes.map(OriginQueue::first_start);
        let starts = starts.filter(|due| *due <= end + PATIENCE.min(revisit / 2));
        let last_page = Some(now + revisit).filter(|due| *due <= end + revisit / 48);
        let awaited = starts.chain(last_page).filter(|_| turns::most_starts(conduct) > 0);
        let opens = awaited.fold(end, Timestamp::max);
        for lane in self.lanes.values_mut().filter(|it| it.host == hostname && !it.is_control) {
            // A sitemap that has yet to be read is not kept waiting.
            if lane.not_before.reason == Some(Code::VisitBudget) || lane.waiting() == 0 {
                lane.next_visit = opens;
            }
        }
    }

    /// The origin whose control files are most overdue, with the numbers of its pages' queues.
    pub(crate) fn due_recheck(&self, now: Timestamp) -> Option<(Url, Vec<u64>)> {
        let is_due = |it: &Recheck| it.due.max(self.not_before.until) <= now;
        let due = self.lanes.iter().filter_map(|it| Some((it.1.recheck.filter(is_due)?, it)));
        let (_, (name, lane)) = due.min_by_key(|(recheck, _)| recheck.expires)?;
        Some((origin_of(name)?, lane.numbers().collect()))
    }

    /// For the lane that has this queue.
    pub(crate) fn set_recheck(&mut self, queue: u64, recheck: Option<Recheck>) {
        let lane = self.lanes.values_mut().find(|lane| lane.number == queue);
        lane.into_iter().for_each(|lane| lane.recheck = recheck);
    }

    /// Whether the task's lane is known to be shut for as long as this wait lasts, or by a request
    /// under way. To record the delay again would then add nothing.
    pub fn has_noted(&self, task: &Task, wait: Wait, reason: Option<Code>) -> bool {
        let lane = self.lanes.get(&task.lane()).map(|lane| lane.not_before.until);
        matches!(reason, Some(Code::InFlight | Code::DomainInFlight))
            || lane.max(Some(self.not_before.until)) >= Some(wait.until())
    }

    /// Replaces whatever held back the host or its site.
    fn delay_host(&mut self, hostname: &str, not_before: NotBefore) {
        self.not_before = NotBefore::default();
        self.lanes
            .values_mut()
            .filter(|lane| lane.host == hostname)
            .for_each(|lane| lane.not_before = not_before);
    }

    /// Lets every site go first that is due by `now`.
    pub fn yield_turn(&mut self, now: Timestamp) {
        if self.not_before.until < now {
            self.not_before = NotBefore { until: now, reason: None };
        }
    }

    /// Has the engine asked again about the task's lane.
    pub fn reopen_lane(&mut self, task: &Task) {
        let lane = self.lane(task);
        (lane.not_before, lane.next_visit) = Default::default();
    }

    /// Has the engine asked again about every lane.
    pub fn reopen(&mut self) {
        self.not_before = NotBefore::default();
        for (name, lane) in &mut self.lanes {
            (lane.not_before, lane.next_visit) = Default::default();
            lane.recheck =
                origin_of(name).filter(|_| is_of(name, Kind::Page)).map(|_| Recheck::default());
            lane.touch();
        }
    }

    /// Drops the lanes of a host whose tasks have gone to another site.
    pub fn forget(&mut self, hostname: &str) {
        self.lanes.retain(|_, lane| lane.host != hostname);
    }

    /// Hands out no more tasks of these hosts. Returns their names.
    pub fn close(&mut self, is_blocked: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let closed = Vec::from_iter(
            self.lanes.extract_if(.., |_, lane| is_blocked(&lane.host)).map(|(_, lane)| lane),
        );
        for lane in &closed {
            self.closed.extend(lane.numbers().map(|number| (lane.host.clone(), number)));
        }
        closed.into_iter().map(|lane| lane.host).collect()
    }

    /// The host and number of a closed lane that still has tasks to delete.
    pub fn closed_lane(&self, is_wanted: impl Fn(&str) -> bool) -> Option<(String, u64)> {
        self.closed.iter().find(|(hostname, _)| is_wanted(hostname)).cloned()
    }

    /// Forgets a closed lane that is empty. Returns whether it was its host's last.
    pub fn drop_closed(&mut self, lane: u64, hostname: &str) -> bool {
        self.closed.retain(|(_, number)| *number != lane);
        self.closed_lane(|other| other == hostname).is_none()
    }

    fn of_host(&self, hostname: &str, kind: Kind) -> impl Iterator<Item = &OriginQueue> {
        let lanes = self.lanes.iter().filter(move |it| it.1.host == hostname && is_of(it.0, kind));
        lanes.map(|(_, lane)| lane)
    }

    fn lane(&mut self, task: &Task) -> &mut OriginQueue {
        self.lanes.entry(task.lane()).or_insert_with(|| {
            self.lanes_made += 1;
            OriginQueue::new(self.lanes_made, task)
        })
    }
}

fn is_of(lane: &str, kind: Kind) -> bool {
    lane.starts_with(kind.as_str())
}

/// `None` for the lane of a seed that is no web address.
fn origin_of(lane: &str) -> Option<Url> {
    lane.split_once(' ')?.1.parse().ok()
}
