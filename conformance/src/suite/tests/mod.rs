//! Tests of the suite itself: that it covers what it lists, and that it fails what it should.

mod coverage;
mod expectations;
mod parsers;
mod promises;

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use super::results::Results;
use super::{Subject, Suite};

/// The clause of the cases that need several others at once.
const COMBINED: &str = "9309-combined";

static SUITE: LazyLock<Suite> = LazyLock::new(|| Suite::load(&[""; 0]).unwrap());

fn run(subject: &dyn Subject, only: &str) -> Results {
    super::run(&SUITE, subject, &[only.into()], NonZeroUsize::MIN).unwrap()
}

/// Each failed case with its findings.
fn failures(results: &Results) -> Vec<String> {
    let texts = |case: &super::results::CaseResult| {
        case.findings.iter().map(|it| it.text.clone()).collect::<Vec<_>>()
    };
    results.failures().map(|(_, case)| format!("{}: {}", case.id, texts(case).join("; "))).collect()
}
