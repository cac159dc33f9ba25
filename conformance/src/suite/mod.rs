//! Runs the conformance cases on Knigge's engine or on another parser.

mod case;
mod content;
mod engine;
mod load;
mod parser;
mod render;
mod results;
mod scenario;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::ensure;

pub use case::Level;
use case::{Address, Case};
pub use engine::OwnEngine;
pub use load::Suite;
pub use parser::Parser;
pub use render::render;
use results::{Description, Finding, Problem, Results, Trial};

/// What the cases are put to.
pub trait Subject: Sync {
    fn describe(&self) -> Description;

    /// An error means that the suite cannot go on. A subject that misbehaves is a finding instead.
    fn try_case(&self, case: &Case) -> anyhow::Result<Trial>;
}

/// Runs the cases that `only` selects, or all if it is empty, `jobs` at a time.
pub fn run(
    suite: &Suite,
    subject: &dyn Subject,
    only: &[String],
    jobs: NonZeroUsize,
) -> anyhow::Result<Results> {
    let selects = |start: &String, case: &Case| {
        [&case.id, &case.clause, &case.file].iter().any(|name| name.starts_with(start))
    };
    for start in only {
        ensure!(
            suite.cases.iter().any(|case| selects(start, case)),
            "no case, clause or file starts with {start:?}"
        );
    }
    let next = AtomicUsize::new(0);
    let work = || -> anyhow::Result<Vec<(usize, Trial)>> {
        let mut trials = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(case) = suite.cases.get(index) else { return Ok(trials) };
            let trial = if only.is_empty() || only.iter().any(|start| selects(start, case)) {
                subject
                    .try_case(case)
                    .inspect_err(|_| next.store(suite.cases.len(), Ordering::Relaxed))?
            } else {
                Trial::Untested("--only selected other cases".into())
            };
            trials.push((index, trial));
        }
    };
    let shares: anyhow::Result<Vec<_>> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut trials: Vec<_> = shares?.into_iter().flatten().collect();
    trials.sort_by_key(|(index, _)| *index);
    let results = Results::new(
        suite,
        subject.describe(),
        trials.into_iter().map(|(_, trial)| trial).collect(),
    );
    ensure!(results.score.tested() > 0, "none of the selected cases can be put to this subject");
    Ok(results)
}

fn wrong_answer(address: &Address, expected: bool) -> Finding {
    let word = |allowed| if allowed { "allowed" } else { "disallowed" };
    Finding::new(
        Problem::WrongAnswer,
        format!("{address}: expected {}, got {}", word(expected), word(!expected)),
    )
}
