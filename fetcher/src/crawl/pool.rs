//! Worker threads, which send the requests and parse the answers. They never touch the store.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::net::Client;
use crate::step::{Answered, Permit};

/// A worker's number, with its answer unless it panicked.
type Done = (usize, Option<Answered>);

pub(super) struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    client: &'env Client,
    size: usize,
    /// Threads are started as they are needed, and end when these are dropped.
    workers: Vec<Sender<Permit>>,
    idle: Vec<usize>,
    done: (Sender<Done>, Receiver<Done>),
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, client: &'env Client, size: usize) -> Self {
        Self { scope, client, size, workers: Vec::new(), idle: Vec::new(), done: channel() }
    }

    pub fn busy(&self) -> usize {
        self.workers.len() - self.idle.len()
    }

    pub fn free(&self) -> usize {
        self.size - self.busy()
    }

    pub fn send(&mut self, permit: Permit) -> Result<()> {
        let worker = self.idle.pop().map_or_else(|| self.start(), Ok)?;
        self.workers[worker].send(permit).map_err(|_| Error::new("a worker has ended"))
    }

    /// Adds the answers that have come in, waiting up to `patience` for the first.
    pub fn collect(&mut self, answers: &mut Vec<Answered>, patience: Duration) -> Result<()> {
        for (worker, answer) in
            self.done.1.recv_timeout(patience).into_iter().chain(self.done.1.try_iter())
        {
            self.idle.push(worker);
            answers.push(answer.ok_or_else(|| Error::new("a worker panicked"))?);
        }
        Ok(())
    }

    fn start(&mut self) -> Result<usize> {
        let (number, client, done) = (self.workers.len(), self.client, self.done.0.clone());
        let (sender, permits) = channel();
        let work = move || {
            for Permit { ticket, deadline, id } in permits {
                let answer =
                    catch_unwind(AssertUnwindSafe(|| client.get(&ticket, deadline).answer(ticket)));
                // If the crawl has failed meanwhile, the lease lapses.
                let _ = done.send((number, answer.ok().map(|answer| Answered { answer, id })));
            }
        };
        let thread = std::thread::Builder::new()
            .name(format!("worker {number}"))
            .spawn_scoped(self.scope, work);
        thread.map_err(|error| Error::io("cannot start a worker", error))?;
        self.workers.push(sender);
        Ok(number)
    }
}
