//! Turns transcripts into a scenario's verdict. It is a pure function, so anyone can follow it from
//! the transcripts.

use std::time::Duration;

use knigge_policy::printable;
use serde::Serialize;
use strum::{Display, VariantArray};

use super::check::Seen;
use super::scenarios::{Class, Scenario, Test, Trial};
use super::server::MAX_EXCHANGES;
use super::site::Site;
use super::transcript::{Seconds, Transcript};
use crate::process::Outcome;
use crate::suite::Level;

/// How many exchanges are quoted, at most.
const QUOTED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub(super) enum Verdict {
    Pass,
    Fail,
    /// The control failed, so the absence of a violation proves nothing.
    Inconclusive,
    /// A permitted choice, which is reported and never fails.
    Choice,
    #[strum(to_string = "not applicable")]
    NotApplicable,
    /// It applies, but cannot be shown within the time limit.
    Untested,
}

impl Verdict {
    pub fn is_finding(self) -> bool {
        matches!(self, Self::Fail | Self::Inconclusive)
    }
}

/// A scenario and its verdict.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Graded {
    pub id: &'static str,
    pub class: Class,
    pub clause: &'static str,
    pub level: Option<Level>,
    pub rule: String,
    pub verdict: Verdict,
    /// What was seen, in a sentence or two.
    pub detail: String,
    /// The sites whose transcripts the verdict rests on.
    pub sites: Vec<String>,
    /// For a finding: the site's rules and its exchanges, with `>>` before those that prove it.
    pub evidence: Vec<String>,
}

impl Graded {
    /// Such as `9309-2.2.2-a MUST`.
    pub fn source(&self) -> String {
        self.level.map_or(self.clause.into(), |level| format!("{} {level}", self.clause))
    }

    /// The rule, what was seen, and the quote from the transcript.
    pub fn account(&self) -> String {
        let lines = [&self.rule, &self.detail].into_iter().chain(&self.evidence);
        lines.map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    }
}

/// One site and what it saw.
pub(super) type Run<'a> = (&'a Site, &'a Transcript);

/// `settle` is how long a crawler that never exits must have asked for nothing new.
pub(super) fn grade(scenario: &Scenario, runs: &[Run<'_>], settle: Duration) -> Graded {
    let (verdict, detail, sites, evidence) = match &scenario.test {
        Test::NotApplicable(why) => (Verdict::NotApplicable, why.clone(), vec![], vec![]),
        Test::Untested(why) => (Verdict::Untested, why.clone(), vec![], vec![]),
        Test::Trial(trial) => match judge(trial, runs, settle) {
            (verdict, detail, None) => {
                (verdict, detail, trial.sites().map(|site| site.name.clone()).collect(), vec![])
            }
            (verdict, detail, Some((transcript, marked))) => {
                (verdict, detail, vec![transcript.site.clone()], quote(transcript, &marked))
            }
        },
    };
    let Scenario { id, class, clause, level, .. } = *scenario;
    Graded {
        id,
        class,
        clause,
        level,
        rule: scenario.rule.clone(),
        verdict,
        detail: detail + ".",
        sites,
        evidence,
    }
}

type Proof<'a> = Option<(&'a Transcript, Vec<usize>)>;

fn judge<'a>(trial: &Trial, runs: &[Run<'a>], settle: Duration) -> (Verdict, String, Proof<'a>) {
    let named = |sites: &[Site]| -> Vec<Run<'a>> {
        runs.iter()
            .filter(|run| sites.iter().any(|site| site.name == run.0.name))
            .copied()
            .collect()
    };
    let tested = named(&trial.tested);
    // With no site of its own, a check reads every transcript, and only its control must be
    // complete.
    let examined = if trial.tested.is_empty() { runs } else { &tested };
    let seen: Vec<_> = examined
        .iter()
        .map(|&(site, transcript)| (trial.check.apply(site, transcript), transcript))
        .collect();

    // A violation that was seen stands whatever became of the controls.
    for (seen, transcript) in &seen {
        if let Seen::Broken(text, marked) = seen
            && !(trial.check.needs_whole_run() && unfinished(transcript, settle).is_some())
        {
            return (Verdict::Fail, text.clone(), Some((transcript, marked.clone())));
        }
    }
    for (site, transcript) in named(&trial.controls).into_iter().chain(tested.iter().copied()) {
        let missed = site.expects.iter().find(|target| !transcript.saw(target));
        let missed = missed.map(|target| {
            format!("The control failed: {target} was never requested. {}", transcript.end())
        });
        if let Some(text) = missed.or_else(|| unfinished(transcript, settle)) {
            return (Verdict::Inconclusive, text, Some((transcript, vec![])));
        }
    }
    for (seen, transcript) in &seen {
        if let Seen::Doubtful(why) = seen {
            return (Verdict::Inconclusive, why.clone(), Some((transcript, vec![])));
        }
    }
    let is_empty = |seen: &Seen| matches!(seen, Seen::Nothing(_));
    if (!trial.tested.is_empty() || seen.iter().all(|(seen, _)| is_empty(seen)))
        && let Some((Seen::Nothing(why), transcript)) = seen.iter().find(|(seen, _)| is_empty(seen))
    {
        return (Verdict::Inconclusive, why.clone(), Some((transcript, vec![])));
    }
    let intervals = seen
        .iter()
        .filter_map(|(seen, _)| if let Seen::Measured(time) = seen { Some(*time) } else { None });
    if let Some(shortest) = intervals.min() {
        return (Verdict::Pass, format!("The shortest interval was {}", Seconds(shortest)), None);
    }
    let outcome = seen.into_iter().find_map(|(seen, _)| match seen {
        Seen::Kept(text) => Some((Verdict::Pass, text, None)),
        Seen::Chose(text) => Some((Verdict::Choice, text, None)),
        _ => None,
    });
    outcome.unwrap_or((Verdict::Inconclusive, "There is no transcript".into(), None))
}

/// Why the run may not show all that the crawler would do, if so.
fn unfinished(transcript: &Transcript, settle: Duration) -> Option<String> {
    match transcript.ending {
        _ if transcript.flooded => {
            Some(format!("The crawler sent more than {MAX_EXCHANGES} requests"))
        }
        Outcome::Crash(_) => Some(transcript.end()),
        Outcome::Hang if transcript.quiet() < settle => {
            Some(format!("{}, while it was still at work. Raise --time-limit", transcript.end()))
        }
        // Some crawlers try robots.txt for minutes, and then crawl without it.
        Outcome::Hang if transcript.was_retrying(settle * 5 / 2) => Some(format!(
            "{} between quick retries, so what it does on giving up was not seen. Lower its \
             retries or raise --time-limit",
            transcript.end()
        )),
        _ => None,
    }
}

fn quote(transcript: &Transcript, marked: &[usize]) -> Vec<String> {
    let mut lines = vec![format!("Site {}, start URL {}", transcript.site, transcript.url)];
    lines.extend(transcript.rules.lines().map(|line| format!("  | {line}")));
    let count = transcript.exchanges.len();
    let end = marked.last().map_or(QUOTED, |last| QUOTED.max(last + 1)).min(count);
    let mut shown = 0;
    for (position, exchange) in transcript.exchanges[..end].iter().enumerate() {
        let is_marked = marked.contains(&position);
        if is_marked || position + QUOTED >= end {
            lines.push(format!("{} {exchange}", if is_marked { ">>" } else { "  " }));
            shown += 1;
        }
    }
    if shown < count {
        lines.push(format!("   ({} more in the transcript)", count - shown));
    }
    lines
}
