//! What a robots.txt says about usage, beside its rules.

use super::set::Set;
use crate::base::Token;
use crate::profile::Reading;
use crate::robots::{self, Record};
use crate::signals::lines::Lines;
use crate::signals::table::{InRobots, LineReader, Place, Signal};

/// The usage signals of one robots.txt, for one crawler. Most files have none, and then it
/// allocates nothing.
#[derive(Debug)]
pub(crate) struct RobotsUsage {
    pub(super) own: Box<[(Signal, InRobots)]>,
    /// The lines in the groups of other crawlers whose refusals it heeds.
    pub(super) heeded: Box<[(Token, Signal, Lines)]>,
}

impl RobotsUsage {
    pub(super) fn is_empty(&self) -> bool {
        self.own.is_empty() && self.heeded.is_empty()
    }

    /// Whether two addresses can get different answers.
    pub(crate) fn varies_by_path(&self) -> bool {
        self.heeded.iter().any(|(_, _, lines)| lines.names_a_path())
            || self.own.iter().any(|(_, found)| match found {
                InRobots::Preferences(lines) => lines.names_a_path(),
                InRobots::TrainingGroup(_) => true,
                InRobots::Terms(_) => false,
            })
    }

    pub(crate) fn parse(body: &[u8], token: &Token, others: &[&Token], reading: Reading) -> Self {
        let readers = || {
            Signal::ALL.iter().filter_map(|&signal| match signal.place() {
                Place::RobotsTxt(reader) => Some((signal, reader)),
                _ => None,
            })
        };
        // One pass tells which signals are worth a pass of their own.
        let mut wanted = Set::default();
        robots::for_each_record(body, |record: Record<'_>| {
            readers().for_each(|(signal, reader)| wanted.insert_if(reader.wants(&record), signal));
        });
        let found = readers()
            .filter(|(signal, _)| wanted.contains(*signal))
            .filter_map(|(signal, reader)| Some((signal, reader.read(body, token, reading)?)));
        let mut heeded = Vec::new();
        for (signal, reader) in readers().filter(|(signal, _)| wanted.contains(*signal)) {
            let LineReader::Preferences(dialect) = reader else { continue };
            for &other in others {
                let lines = Lines::parse_named(body, other, reading, dialect);
                heeded.extend((!lines.is_empty()).then(|| (other.clone(), signal, lines)));
            }
        }
        Self { own: found.collect(), heeded: heeded.into() }
    }
}
