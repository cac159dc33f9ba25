//! What a queued task has turned out to be, which says in which part of its lane it waits.

use crate::base::Timestamp;
use crate::task::Task;

/// The parts of a lane, by their index.
pub(super) const REST: usize = 0;
pub(super) const START: usize = 1;
/// Distinct pages that have not changed on their last revisits.
pub(super) const STEADY: usize = 2;
/// Copies, and new addresses of a known shape.
pub(super) const VARIANTS: usize = 3;
pub(super) const NEW: usize = 4;
pub(super) const CHANGED: usize = 5;
pub(super) const OFTEN: usize = 6;
pub(super) const SOMETIMES: usize = 7;
pub(super) const PARTS: usize = 8;

/// What a queued task has turned out to be. Keep its [number](Self::number) beside the task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Standing(pub(super) u8);

impl Standing {
    /// It has been neither answered nor refused.
    pub(super) const WAITING: Self = Self(0);
    pub(super) const START: Self = Self(1);
    pub(super) const STEADY: Self = Self(2);
    pub(super) const COPY: Self = Self(3);
    pub(super) const REFUSED: Self = Self(4);
    /// An error, a redirect or a sitemap.
    pub(super) const OTHER: Self = Self(5);
    /// It is waiting too, and another task has its shape.
    pub(super) const VARIANT: Self = Self(6);
    /// It is waiting too, and is likely to be a start page.
    pub(super) const FIRST: Self = Self(7);
    /// It is waiting too, and is said to be new.
    pub(super) const NEW: Self = Self(8);
    /// It is said to have changed since its last answer.
    pub(super) const CHANGED: Self = Self(9);
    pub(super) const OFTEN: Self = Self(10);
    pub(super) const SOMETIMES: Self = Self(11);

    /// How many there are beside the first.
    pub(super) const COUNTED: usize = Self::SOMETIMES.0 as usize;
    pub(super) const ORIGINALS: [Self; 5] =
        [Self::START, Self::STEADY, Self::CHANGED, Self::OFTEN, Self::SOMETIMES];
    /// Those that are waiting, apart from variants.
    pub(super) const PLAIN: [Self; 3] = [Self::WAITING, Self::FIRST, Self::NEW];

    /// The standing that [`number`](Self::number) stands for. A new task has 0.
    pub fn from_number(number: u8) -> Self {
        Self(number.min(Self::SOMETIMES.0))
    }

    /// Stands for it in a store.
    pub fn number(self) -> u8 {
        self.0
    }

    /// Whether later pages with the task's [fingerprint](Task::fingerprint) are copies of it.
    pub fn is_original(self) -> bool {
        Self::ORIGINALS.contains(&self)
    }

    /// The time under which to queue a task that is `due` then. For a new page it is one long past,
    /// and the earlier the newer the page is, so that the latest news go first.
    pub fn rank(self, task: &Task, due: Timestamp) -> Timestamp {
        let is_ranked = self == Self::NEW && task.history.is_new() && due > Timestamp::MIN;
        let news = task.history.freshness.news.filter(|_| is_ranked);
        let seconds_left = |date| Timestamp::MAX.since(date).as_secs().cast_signed();
        news.map_or(due, |date| Timestamp::from_micros(1 + seconds_left(date)))
    }

    /// That of a distinct page.
    pub(super) fn of_page(task: &Task) -> Self {
        match task.history.freshness {
            it if it.changes_often() => Self::OFTEN,
            it if it.has_changed() => Self::SOMETIMES,
            _ => Self::STEADY,
        }
    }

    pub(super) fn is_waiting(self) -> bool {
        self == Self::VARIANT || Self::PLAIN.contains(&self)
    }

    pub(super) fn is_news(self) -> bool {
        matches!(self, Self::NEW | Self::CHANGED)
    }

    pub(super) fn part(self) -> usize {
        match self {
            Self::START | Self::FIRST => START,
            Self::STEADY => STEADY,
            Self::COPY | Self::VARIANT => VARIANTS,
            Self::NEW => NEW,
            Self::CHANGED => CHANGED,
            Self::OFTEN => OFTEN,
            Self::SOMETIMES => SOMETIMES,
            _ => REST,
        }
    }
}
