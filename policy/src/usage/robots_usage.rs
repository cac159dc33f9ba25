//! What a robots.txt says about usage, beside its rules.

use crate::base::Token;
use crate::profile::Reading;
use crate::reason::Reason;
use crate::robots::{self, Key, Record};
use crate::signals::lines::Lines;
use crate::signals::training_group::{self, TrainingGroup};
use crate::signals::{content_signal, content_usage, terms};

/// The usage signals of one robots.txt, for one crawler. Most files have none, and then it is one
/// word wide.
#[derive(Debug)]
pub(crate) struct RobotsUsage(pub(super) Option<Box<Signals>>);

#[derive(Debug)]
pub(super) struct Signals {
    pub(super) content_signal: Lines,
    pub(super) content_usage: Lines,
    pub(super) training: Option<TrainingGroup>,
    pub(super) licenses: Vec<Reason>,
}

impl RobotsUsage {
    /// Whether two addresses can get different answers.
    pub(crate) fn varies_by_path(&self) -> bool {
        self.0.as_ref().is_some_and(|signals| {
            signals.training.is_some()
                || signals.content_signal.names_a_path()
                || signals.content_usage.names_a_path()
        })
    }

    pub(crate) fn parse(body: &[u8], token: &Token, reading: Reading) -> Self {
        let [mut signal, mut usage, mut training, mut license] = [false; 4];
        robots::for_each_record(body, |record: Record<'_>| match record.key {
            Key::ContentSignal => signal = true,
            Key::ContentUsage => usage = true,
            Key::License => license = true,
            _ => training |= training_group::opens_group(&record),
        });
        let lines = |found, dialect| {
            if found {
                Lines::parse(body, token, reading, dialect)
            } else {
                Lines::none(dialect, reading)
            }
        };
        Self((signal || usage || training || license).then(|| {
            Box::new(Signals {
                content_signal: lines(signal, &content_signal::DIALECT),
                content_usage: lines(usage, &content_usage::DIALECT),
                training: training.then(|| TrainingGroup::parse(body, reading)).flatten(),
                licenses: if license { terms::in_robots(body) } else { Vec::new() },
            })
        }))
    }
}
