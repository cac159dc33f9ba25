//! When each lane of a site is worth asking about, so that one 429 is one delay and not one for
//! each URL.

use std::collections::{BTreeMap, BTreeSet};

use knigge_policy::{Code, Kind, Task, Timestamp, host};
use serde::{Deserialize, Serialize};

use crate::error;
use crate::store::{Db, from_json, sites};

/// A wait that the engine has named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NotBefore {
    pub until: Timestamp,
    pub reason: Option<Code>,
}

/// The tasks that share a [`Task::lane`]. They leave it in the order of their due times.
#[derive(Debug, Serialize, Deserialize)]
struct OriginQueue {
    /// Stands for the lane in the table of tasks.
    number: u64,
    host: String,
    is_control: bool,
    /// How many pages it has ever taken in.
    pages: u32,
    #[serde(rename = "hold")]
    not_before: NotBefore,
    /// The due time of its first task.
    first: Timestamp,
    /// Whether `first` must be looked up again.
    #[serde(skip)]
    is_stale: bool,
}

impl OriginQueue {
    fn due(&self) -> Timestamp {
        self.first.max(self.not_before.until)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Schedule {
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
    /// A site's, without its lock.
    pub fn load(db: &mut Db, site: &str) -> error::Result<Self> {
        sites::schedule(db, site)?.map_or_else(|| Ok(Self::default()), |text| from_json(&text))
    }

    /// Whether any task of the host has ever been queued here.
    pub fn knows(&self, hostname: &str) -> bool {
        self.lanes.values().any(|lane| lane.host == hostname)
    }

    /// The same for a task's host, without a pass over the lanes of a large site for each link.
    pub fn knows_host_of(&self, task: &Task) -> bool {
        self.lanes.contains_key(&task.lane()) || self.knows(task.hostname())
    }

    pub fn lanes_of(&self, hostname: &str) -> Vec<u64> {
        self.lanes.values().filter(|lane| lane.host == hostname).map(|lane| lane.number).collect()
    }

    /// The hosts that the suffix list no longer gives to the site.
    pub fn strangers(&self, site: &str) -> BTreeSet<String> {
        self.lanes
            .values()
            .filter(|lane| host::site(&lane.host) != site)
            .map(|lane| lane.host.clone())
            .collect()
    }

    pub fn due(&self) -> Timestamp {
        self.lanes
            .values()
            .map(OriginQueue::due)
            .min()
            .unwrap_or(Timestamp::MAX)
            .max(self.not_before.until)
    }

    /// What holds back the host's lane that opens first.
    pub fn wait_of(&self, hostname: &str) -> NotBefore {
        let lanes = self.lanes.values().filter(|lane| lane.host == hostname);
        let Some(lane) = lanes.min_by_key(|lane| lane.due()) else { return self.not_before };
        let own = NotBefore { until: lane.first, reason: None };
        [own, lane.not_before, self.not_before]
            .into_iter()
            .max_by_key(|not_before| not_before.until)
            .unwrap_or(own)
    }

    /// Of the open lanes, the one to serve: control files first, then the task that has waited
    /// longest.
    pub fn open_lane(&self, now: Timestamp) -> Option<u64> {
        let open = self.lanes.values().filter(|lane| lane.due().max(self.not_before.until) <= now);
        open.min_by_key(|lane| (!lane.is_control, lane.first)).map(|lane| lane.number)
    }

    /// The number of the task's lane, which is about to change.
    pub fn touch(&mut self, task: &Task) -> u64 {
        let lane = self.lane(task);
        lane.is_stale = true;
        lane.number
    }

    pub fn count_new(&mut self, task: &Task) {
        let lane = self.lane(task);
        lane.pages = lane.pages.saturating_add((task.kind() == Kind::Page).into());
    }

    pub fn known_pages(&self, hostname: &str) -> u32 {
        self.lanes
            .values()
            .filter(|lane| lane.host == hostname)
            .fold(0, |sum, lane| lane.pages.saturating_add(sum))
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
        for lane in self.lanes.values_mut().filter(|lane| lane.is_stale) {
            (lane.first, lane.is_stale) = (first(lane.number)?.unwrap_or(Timestamp::MAX), false);
        }
        Ok(())
    }

    pub fn delay_site(&mut self, not_before: NotBefore) {
        self.not_before = not_before;
    }

    pub fn delay_lane(&mut self, task: &Task, not_before: NotBefore) {
        self.lane(task).not_before = not_before;
    }

    /// Replaces whatever held back the host or its site.
    pub fn delay_host(&mut self, hostname: &str, not_before: NotBefore) {
        self.not_before = NotBefore::default();
        self.lanes
            .values_mut()
            .filter(|lane| lane.host == hostname)
            .for_each(|lane| lane.not_before = not_before);
    }

    /// Has the engine asked again about every lane.
    pub fn reopen(&mut self) {
        self.not_before = NotBefore::default();
        self.lanes
            .values_mut()
            .for_each(|lane| (lane.not_before, lane.is_stale) = (NotBefore::default(), true));
    }

    pub fn forget(&mut self, hostname: &str) {
        self.lanes.retain(|_, lane| lane.host != hostname);
    }

    /// Hands out no more tasks of these hosts. Returns their names.
    pub fn close(&mut self, is_blocked: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let closed = Vec::from_iter(
            self.lanes.extract_if(.., |_, lane| is_blocked(&lane.host)).map(|(_, lane)| lane),
        );
        self.closed.extend(closed.iter().map(|lane| (lane.host.clone(), lane.number)));
        closed.into_iter().map(|lane| lane.host).collect()
    }

    pub fn closed_lane(&self, is_wanted: impl Fn(&str) -> bool) -> Option<(String, u64)> {
        self.closed.iter().find(|(hostname, _)| is_wanted(hostname)).cloned()
    }

    /// Forgets a closed lane that is empty. Returns whether it was its host's last.
    pub fn drop_closed(&mut self, lane: u64, hostname: &str) -> bool {
        self.closed.retain(|(_, number)| *number != lane);
        self.closed_lane(|other| other == hostname).is_none()
    }

    fn lane(&mut self, task: &Task) -> &mut OriginQueue {
        self.lanes.entry(task.lane()).or_insert_with(|| {
            self.lanes_made += 1;
            OriginQueue {
                number: self.lanes_made,
                host: task.hostname().into(),
                is_control: task.kind().is_control(),
                pages: 0,
                not_before: NotBefore::default(),
                first: Timestamp::MAX,
                is_stale: false,
            }
        })
    }
}
