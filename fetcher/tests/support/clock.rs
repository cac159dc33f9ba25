//! Time that passes only when the crawler sleeps or the test says so.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use knigge_gate::Clock;
use knigge_policy::Timestamp;

#[derive(Debug)]
pub struct TestClock(Mutex<Timestamp>);

impl TestClock {
    /// A clock at noon on Tuesday, 3 March 2026.
    pub fn new() -> Arc<Self> {
        Self::at("2026-03-03T12:00:00Z".parse().unwrap())
    }

    pub fn set(&self, now: Timestamp) {
        *self.0.lock().unwrap() = now;
    }

    pub fn at(start: Timestamp) -> Arc<Self> {
        Arc::new(Self(Mutex::new(start)))
    }
}

impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }

    fn sleep(&self, duration: Duration) {
        let mut now = self.0.lock().unwrap();
        *now = *now + duration;
    }
}
