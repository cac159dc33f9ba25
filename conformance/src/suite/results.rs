//! What a run found. This is also the JSON output, version 1.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

use super::case::{Binds, Case, Class, Level, Requirement};
use super::load::Suite;
use crate::process::FileDigest;

/// How an answer departs from a case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    WrongAnswer,
    Crash,
    Hang,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub problem: Problem,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
}

impl Finding {
    pub fn new(problem: Problem, text: String) -> Self {
        Self { problem, text, stderr: String::new() }
    }
}

/// What a subject made of one case.
pub enum Trial {
    Ran(Vec<Finding>),
    /// With the reason.
    Untested(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pass,
    Fail,
    /// Only MAY is at stake, so no answer is wrong.
    Choice,
    Untested,
}

#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub id: String,
    pub file: String,
    pub level: Level,
    pub why: String,
    pub status: Status,
    /// For a MAY case, where the subject chose otherwise than the case lists.
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untested: Option<String>,
    pub input: String,
}

impl CaseResult {
    fn new(case: &Case, trial: Trial) -> Self {
        let (status, findings, untested) = match trial {
            Trial::Untested(reason) => (Status::Untested, Vec::new(), Some(reason)),
            Trial::Ran(findings) if case.level == Level::May => (Status::Choice, findings, None),
            Trial::Ran(findings) => {
                (if findings.is_empty() { Status::Pass } else { Status::Fail }, findings, None)
            }
        };
        let (id, file, why, input) =
            (case.id.clone(), case.file.clone(), case.why.clone(), case.source.clone());
        Self { id, file, level: case.level, why, status, findings, untested, input }
    }

    pub fn chose_otherwise(&self) -> bool {
        self.status == Status::Choice && !self.findings.is_empty()
    }

    /// JUnit tells an answer that is wrong from a run that gave none.
    pub fn is_error(&self) -> bool {
        self.status == Status::Fail
            && self.findings.iter().any(|finding| finding.problem != Problem::WrongAnswer)
    }

    pub fn junit_element(&self) -> &'static str {
        if self.is_error() { "error" } else { "failure" }
    }

    /// How the page marks the case.
    pub fn mark(&self) -> &'static str {
        if self.chose_otherwise() { "other" } else { self.status.into() }
    }
}

/// Of the cases of one level that ran, how many gave the listed result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counters {
    pub met: usize,
    pub tested: usize,
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tested == 0 { f.pad("-") } else { f.pad(&format!("{}/{}", self.met, self.tested)) }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Score {
    pub must: Counters,
    pub should: Counters,
    pub may: Counters,
    pub untested: usize,
}

impl Score {
    fn of<'a>(cases: impl IntoIterator<Item = &'a CaseResult>) -> Self {
        let mut score = Self::default();
        for case in cases {
            let counters = match case.level {
                _ if case.status == Status::Untested => {
                    score.untested += 1;
                    continue;
                }
                Level::Must => &mut score.must,
                Level::Should => &mut score.should,
                Level::May => &mut score.may,
            };
            counters.tested += 1;
            counters.met += usize::from(case.findings.is_empty());
        }
        score
    }

    pub fn tested(&self) -> usize {
        self.must.tested + self.should.tested + self.may.tested
    }

    pub fn failed(&self) -> usize {
        self.must.tested - self.must.met + self.should.tested - self.should.met
    }

    pub fn status(&self) -> Status {
        match (self.failed(), self.must.tested + self.should.tested, self.may.tested) {
            (1.., _, _) => Status::Fail,
            (_, 1.., _) => Status::Pass,
            (_, _, 1..) => Status::Choice,
            _ => Status::Untested,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct ClauseResult {
    #[serde(flatten)]
    pub requirement: Requirement,
    pub status: Status,
    pub score: Score,
    pub cases: Vec<CaseResult>,
}

#[derive(Debug, Serialize)]
pub struct ClassResult {
    pub class: Class,
    pub status: Status,
    pub score: Score,
    pub clauses: Vec<ClauseResult>,
}

impl ClassResult {
    pub fn cases(&self) -> impl Iterator<Item = (&ClauseResult, &CaseResult)> {
        self.clauses.iter().flat_map(|clause| clause.cases.iter().map(move |case| (clause, case)))
    }

    pub fn errors(&self) -> usize {
        self.cases().filter(|(_, case)| case.is_error()).count()
    }
}

/// What was tested.
#[derive(Debug, Serialize)]
pub struct Description {
    /// `parser` or `engine`.
    pub kind: &'static str,
    pub name: String,
    pub files: Vec<FileDigest>,
}

#[derive(Debug, Serialize)]
pub struct Release {
    pub version: &'static str,
    /// Absent if the program cannot read its own binary.
    pub sha256: Option<String>,
}

/// What was left untested for one reason.
#[derive(Debug, Default, Serialize)]
pub struct Omission {
    pub reason: String,
    pub cases: usize,
    pub clauses: Vec<String>,
}

impl Omission {
    pub fn sentence(&self) -> String {
        format!("Not tested, because {}.", self.reason)
    }

    pub fn extent(&self) -> String {
        let clauses = count(self.clauses.len(), "clause");
        if self.cases == 0 {
            clauses
        } else {
            format!("{} of {clauses}", count(self.cases, "case"))
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Results {
    pub format: u32,
    pub passed: bool,
    pub time: String,
    pub subject: Description,
    pub suite: Release,
    pub own_files: Vec<FileDigest>,
    pub auditor: Release,
    pub score: Score,
    pub classes: Vec<ClassResult>,
    pub untested: Vec<Omission>,
}

impl Results {
    /// `trials` has one entry for each of the suite's cases. The time and the auditor's digest are
    /// left to the caller.
    pub fn new(suite: &Suite, subject: Description, trials: Vec<Trial>) -> Self {
        let mut by_clause: BTreeMap<&str, Vec<CaseResult>> = BTreeMap::new();
        for (case, trial) in suite.cases.iter().zip(trials) {
            by_clause.entry(&case.clause).or_default().push(CaseResult::new(case, trial));
        }
        let mut classes = Vec::new();
        for &class in Class::VARIANTS {
            let mut clauses = Vec::new();
            for requirement in
                suite.requirements.iter().filter(|requirement| requirement.class == class)
            {
                let cases = by_clause.remove(requirement.id.as_str()).unwrap_or_default();
                let score = Score::of(&cases);
                clauses.push(ClauseResult {
                    requirement: requirement.clone(),
                    status: score.status(),
                    score,
                    cases,
                });
            }
            if !clauses.is_empty() {
                let score = Score::of(clauses.iter().flat_map(|clause| &clause.cases));
                classes.push(ClassResult { class, status: score.status(), score, clauses });
            }
        }
        let score = Score::of(classes.iter().flat_map(ClassResult::cases).map(|(_, case)| case));
        Self {
            format: 1,
            passed: score.failed() == 0,
            time: String::new(),
            subject,
            suite: Release {
                version: knigge_spec_tests::VERSION,
                sha256: Some(suite.sha256.clone()),
            },
            own_files: suite.own_files.clone(),
            auditor: Release { version: env!("CARGO_PKG_VERSION"), sha256: None },
            score,
            untested: omissions(&classes),
            classes,
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = (&ClauseResult, &CaseResult)> {
        self.classes.iter().flat_map(ClassResult::cases)
    }

    pub fn failures(&self) -> impl Iterator<Item = (&ClauseResult, &CaseResult)> {
        self.cases().filter(|(_, case)| case.status == Status::Fail)
    }

    pub fn other_choices(&self) -> impl Iterator<Item = (&ClauseResult, &CaseResult)> {
        self.cases().filter(|(_, case)| case.chose_otherwise())
    }

    /// The result in one sentence.
    pub fn verdict(&self) -> String {
        let Score { must, should, untested, .. } = self.score;
        let (musts, shoulds) = (must.tested, should.tested);
        let rest = if untested == 0 {
            String::new()
        } else {
            format!("; {} not tested", count(untested, "case"))
        };
        if self.passed {
            return format!("Passed all {musts} MUST and {shoulds} SHOULD cases that ran{rest}.");
        }
        format!(
            "Failed {} of {musts} MUST and {} of {shoulds} SHOULD cases{rest}.",
            musts - must.met,
            shoulds - should.met
        )
    }

    /// What identifies the run, as labels and values.
    pub fn provenance(&self) -> Vec<(&'static str, String, &str)> {
        fn file<'a>(
            label: &'static str,
        ) -> impl Fn(&'a FileDigest) -> (&'static str, String, &'a str) {
            move |file| (label, file.name.clone(), &file.sha256)
        }
        let mut rows: Vec<_> = self.subject.files.iter().map(file("Subject's file")).collect();
        for (label, name, release) in [
            ("Suite", "knigge-spec-tests", &self.suite),
            ("Auditor", "knigge-audit", &self.auditor),
        ] {
            rows.push((
                label,
                format!("{name} {}", release.version),
                release.sha256.as_deref().unwrap_or("unknown"),
            ));
        }
        rows.extend(self.own_files.iter().map(file("Own cases")));
        rows
    }
}

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn omissions(classes: &[ClassResult]) -> Vec<Omission> {
    let mut by_reason: BTreeMap<&str, Omission> = BTreeMap::new();
    for ClauseResult { requirement, cases, .. } in classes.iter().flat_map(|class| &class.clauses) {
        let without_cases = cases.is_empty().then_some(match requirement.binds {
            Binds::Servers => ("only servers are bound, not crawlers", 0),
            Binds::Crawlers => ("there is no case", 0),
        });
        for (reason, cases) in cases
            .iter()
            .filter_map(|case| Some((case.untested.as_deref()?, 1)))
            .chain(without_cases)
        {
            let omission = by_reason
                .entry(reason)
                .or_insert_with(|| Omission { reason: reason.into(), ..Omission::default() });
            omission.cases += cases;
            if omission.clauses.last() != Some(&requirement.id) {
                omission.clauses.push(requirement.id.clone());
            }
        }
    }
    by_reason.into_values().collect()
}
