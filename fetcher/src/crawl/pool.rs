//! Worker threads, which send the requests and parse the answers. They never touch the store.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Scope;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use knigge_gate::{Error, ErrorKind, Permit};

use crate::Result;
use crate::http::Client;

pub(super) struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    client: &'env Client,
    /// Threads are started as they are needed, and end when `permits` is dropped.
    started: usize,
    pub busy: usize,
    permits: (Sender<Permit>, Receiver<Permit>),
    /// For each request that has ended, whether its worker panicked.
    ended: (Sender<bool>, Receiver<bool>),
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, client: &'env Client) -> Self {
        Self { scope, client, started: 0, busy: 0, permits: unbounded(), ended: unbounded() }
    }

    pub fn send(&mut self, permit: Permit) -> Result<()> {
        if self.busy == self.started {
            let (client, permits, ended) =
                (self.client, self.permits.1.clone(), self.ended.0.clone());
            let work = move || {
                for permit in permits {
                    let result = catch_unwind(AssertUnwindSafe(|| {
                        let response = client.send(&permit);
                        permit.finish_later(response);
                    }));
                    // Nobody listens once the crawl has failed.
                    let _ = ended.send(result.is_err());
                }
            };
            let thread = std::thread::Builder::new().name(format!("worker {}", self.started));
            thread
                .spawn_scoped(self.scope, work)
                .map_err(|it| Error::io("cannot start a worker", it))?;
            self.started += 1;
        }
        self.busy += usize::from(self.permits.0.send(permit).is_ok());
        Ok(())
    }

    /// Counts the requests that have ended, waiting up to `patience` for the first.
    pub fn collect(&mut self, patience: Duration) -> Result<()> {
        let ended = &self.ended.1;
        for has_panicked in ended.recv_timeout(patience).into_iter().chain(ended.try_iter()) {
            self.busy -= 1;
            if has_panicked {
                return Err(Error::new(ErrorKind::Io, "a worker panicked"));
            }
        }
        Ok(())
    }
}
