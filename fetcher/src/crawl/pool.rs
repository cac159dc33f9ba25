//! Threads that send the requests, and threads that parse the answers. They never touch the store.
//!
//! Only as many parse as there are cores. All workers at once would crowd out the one thread that
//! commits, and then wait for it together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Scope;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use knigge_gate::{Error, ErrorKind, Permit};
use knigge_policy::Response;

use super::relay::Relay;
use crate::Result;
use crate::http::Client;

type Channel<T> = (Sender<T>, Receiver<T>);

pub(super) struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    client: &'env Client,
    /// Threads are started as they are needed, and end when the pool is dropped.
    started: usize,
    cores: usize,
    pub busy: usize,
    permits: Relay<Permit>,
    responses: Channel<(Permit, Response)>,
    /// For each request that has ended, whether its thread panicked.
    ended: Channel<bool>,
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, client: &'env Client) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (permits, responses, ended) = (Relay::new(), unbounded(), unbounded());
        Self { scope, client, started: 0, cores, busy: 0, permits, responses, ended }
    }

    pub fn send(&mut self, permits: Vec<Permit>) -> Result<()> {
        self.busy += permits.len();
        while self.started < self.busy {
            if self.started < self.cores {
                self.start(
                    "parser",
                    self.responses.1.clone().into_iter(),
                    |(permit, response)| {
                        permit.finish_later(response);
                        true
                    },
                )?;
            }
            let (client, responses) = (self.client, self.responses.0.clone());
            self.start("worker", self.permits.jobs(), move |permit| {
                let response = client.send(&permit);
                responses.send((permit, response)).is_err()
            })?;
            self.started += 1;
        }
        self.permits.send(permits);
        Ok(())
    }

    /// `work` returns whether the request has ended with it.
    fn start<T>(
        &self,
        name: &str,
        jobs: impl Iterator<Item = T> + Send + 'scope,
        work: impl Fn(T) -> bool + Send + 'scope,
    ) -> Result<()> {
        let ended = self.ended.0.clone();
        let run = move || {
            for job in jobs {
                let result = catch_unwind(AssertUnwindSafe(|| work(job)));
                if !matches!(result, Ok(false)) {
                    // Nobody listens once the crawl has failed.
                    let _ = ended.send(result.is_err());
                }
            }
        };
        let thread = std::thread::Builder::new().name(format!("{name} {}", self.started));
        thread
            .spawn_scoped(self.scope, run)
            .map(drop)
            .map_err(|it| Error::io("cannot start a worker", it))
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
