//! The state's backlog for the metrics. It reads each site with a resting host, so a thread of its
//! own does that, and seldom.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::gate::{Backlog, Gate};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

const INTERVAL: Duration = Duration::from_secs(60);

/// A large state is read less often, so that it takes no more than this part of the time.
const SHARE: u32 = 50;

pub struct Gauges {
    /// Dropped to end the thread.
    stop: Sender<()>,
    thread: JoinHandle<()>,
    /// `None` for a reading that failed.
    readings: Receiver<Option<Backlog>>,
}

impl Gauges {
    pub fn start(gate: Gate) -> std::io::Result<Self> {
        let ((stop, stopped), (send, readings)) = (bounded::<()>(0), unbounded());
        let read = move || {
            let started = Instant::now();
            let backlog = gate.backlog().inspect_err(|error| {
                tracing::warn!("the metrics lack the state's backlog: {error}");
            });
            // Nobody listens once the crawl has failed.
            let _ = send.send(backlog.ok());
            INTERVAL.max(started.elapsed() * SHARE)
        };
        let watch = move || {
            while stopped.recv_timeout(read()) == Err(RecvTimeoutError::Timeout) {}
            read();
        };
        let thread = std::thread::Builder::new().name("gauges".into()).spawn(watch)?;
        Ok(Self { stop, thread, readings })
    }

    /// The latest reading, if one has come since the last call.
    pub fn news(&self) -> Option<Option<Backlog>> {
        self.readings.try_iter().last()
    }

    /// The backlog that the crawl leaves.
    pub fn finish(self) -> Option<Backlog> {
        drop(self.stop);
        self.thread.join().ok()?;
        self.readings.try_iter().last().flatten()
    }
}
