//! The result of a probe, for people and for programs.

use std::fmt;
use std::time::Duration;

use askama::Template;
use knigge_policy::printable;
use serde::Serialize;
use strum::VariantArray;

use super::grade::{Graded, Verdict};
use super::scenarios::Class;
use super::transcript::{Transcript, seconds};
use crate::output::{Format, json, printable_lines};

/// What no server can see in one short visit.
const BEYOND_REACH: &str = "The probe cannot see what a crawler stores, shows or erases, nor \
    anything that takes a second visit: the 24 hours of a robots.txt copy, conditional requests \
    and the end of a long rest.";

/// Displays as the text output.
#[derive(Debug, Serialize)]
pub(crate) struct Report {
    pub(super) version: &'static str,
    /// Of this program.
    pub(super) sha256: Option<String>,
    pub(super) crawler: String,
    pub(super) agent: String,
    pub(super) profile: Option<String>,
    pub(super) time: String,
    #[serde(serialize_with = "seconds")]
    pub(super) duration: Duration,
    #[serde(serialize_with = "seconds")]
    pub(super) time_limit: Duration,
    pub(super) folder: String,
    /// How many scenarios `--only` left out.
    pub(super) left_out: usize,
    pub(super) scenarios: Vec<Graded>,
    pub(super) transcripts: Vec<Transcript>,
}

/// The scenarios of one class.
struct Section<'a> {
    title: String,
    scenarios: Vec<&'a Graded>,
}

impl Section<'_> {
    fn count(&self, verdict: Verdict) -> usize {
        self.scenarios.iter().filter(|scenario| scenario.verdict == verdict).count()
    }

    fn verdict(&self) -> Verdict {
        let worst = [Verdict::Fail, Verdict::Inconclusive, Verdict::Pass, Verdict::Choice]
            .into_iter()
            .find(|verdict| self.count(*verdict) > 0);
        match worst {
            Some(Verdict::Choice) => Verdict::Pass,
            worst => worst.unwrap_or(Verdict::Untested),
        }
    }

    /// Such as `12 pass, 1 fail`.
    fn score(&self) -> String {
        let counts = Verdict::VARIANTS.iter().copied().filter(|verdict| self.count(*verdict) > 0);
        counts
            .map(|verdict| format!("{} {verdict}", self.count(verdict)))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// What a crawler owes, or what it is only asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Duty,
    Courtesy,
}

/// One line of the headline.
struct Headline {
    /// The class by which the page colours it.
    tone: &'static str,
    text: String,
}

#[derive(Template)]
#[template(path = "probe.html")]
struct Page<'a> {
    report: &'a Report,
}

#[derive(Template)]
#[template(path = "probe.xml")]
struct Junit<'a> {
    report: &'a Report,
}

#[derive(Serialize)]
struct Json<'a> {
    format: u32,
    passed: bool,
    /// Of all scenarios, so courtesy alone can fail it, like `passed` and the exit status.
    verdict: Verdict,
    /// This and `courtesy` are each `pass`, `fail`, `inconclusive` or `untested`.
    duty: Verdict,
    courtesy: Verdict,
    notes: Vec<String>,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    /// Whether there is no finding, and something was tried.
    pub fn passed(&self) -> bool {
        self.verdict() == Verdict::Pass
    }

    fn verdict(&self) -> Verdict {
        let has = |verdict| self.scenarios.iter().any(|scenario| scenario.verdict == verdict);
        if has(Verdict::Fail) {
            Verdict::Fail
        } else if has(Verdict::Inconclusive) || self.transcripts.is_empty() {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let of = |class| self.scenarios.iter().filter(|scenario| scenario.class == class).collect();
        let sections = Class::VARIANTS
            .iter()
            .copied()
            .map(|class| Section { title: class.to_string(), scenarios: of(class) });
        sections.filter(|section| !section.scenarios.is_empty()).collect()
    }

    fn findings(&self) -> Vec<&Graded> {
        self.scenarios.iter().filter(|scenario| scenario.verdict.is_finding()).collect()
    }

    /// What a reader should know beside the verdicts.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let requests = || self.transcripts.iter().flat_map(|transcript| &transcript.exchanges);
        if !self.transcripts.is_empty() && requests().next().is_none() {
            notes.push(
                "No request reached any site. The crawler's own output is at the end of each \
                 transcript. It must accept 127.0.0.1, use no proxy, and stay in the foreground."
                    .into(),
            );
        } else if self.profile.is_none()
            && self.transcript("plain").is_some_and(|t| t.saw("/") && !t.saw("/a-open"))
        {
            notes.push(
                "The crawler followed no link. If it is meant not to, give it a --profile that \
                 says so, such as single-visit."
                    .into(),
            );
        }
        if self.left_out > 0 {
            notes.push(format!("--only left out {} scenarios.", self.left_out));
        }
        notes.push(BEYOND_REACH.into());
        notes
    }

    pub fn render(&self, format: Format) -> anyhow::Result<String> {
        let output = match format {
            Format::Json => {
                let json = Json {
                    format: 1,
                    passed: self.passed(),
                    verdict: self.verdict(),
                    duty: self.part(Standing::Duty).verdict(),
                    courtesy: self.part(Standing::Courtesy).verdict(),
                    notes: self.notes(),
                    report: self,
                };
                return Ok(json::pretty(&json)?);
            }
            Format::Text => self.to_string(),
            Format::Junit => Junit { report: self }.render()?,
            Format::Html => Page { report: self }.render()?,
        };
        Ok(printable_lines(&output))
    }

    fn transcript(&self, site: &str) -> Option<&Transcript> {
        self.transcripts.iter().find(|transcript| transcript.site == site)
    }

    /// A profile promises to heed the other signals, so with one they are duty too.
    fn standing(&self, scenario: &Graded) -> Standing {
        match (scenario.class, &self.profile) {
            (Class::Signals, None) => Standing::Courtesy,
            _ => Standing::Duty,
        }
    }

    fn part(&self, standing: Standing) -> Section<'_> {
        let title = match (standing, &self.profile) {
            (Standing::Courtesy, _) => "Courtesy (other signals)",
            (Standing::Duty, None) => "Duty (RFC 9309)",
            (Standing::Duty, Some(_)) => "Duty (RFC 9309 and the profile's promises)",
        };
        let scenarios = self.scenarios.iter().filter(|it| self.standing(it) == standing).collect();
        Section { title: title.into(), scenarios }
    }

    /// Only a duty is called failed, since a reader takes that word for a breach of the standard.
    fn headline(&self) -> impl Iterator<Item = Headline> {
        let courtesy = self.profile.is_none().then_some(Standing::Courtesy);
        [Standing::Duty].into_iter().chain(courtesy).map(|standing| {
            let part = self.part(standing);
            let (tone, word) = match (part.verdict(), standing) {
                (Verdict::Fail, Standing::Duty) => ("fail", "failed"),
                (Verdict::Fail, Standing::Courtesy) => ("partial", "falls short"),
                (Verdict::Inconclusive, _) => ("inconclusive", "inconclusive"),
                (Verdict::Pass, _) => ("pass", "passed"),
                _ => ("untested", "not tested"),
            };
            let score = match part.scenarios.len() {
                0 => String::new(),
                1 => format!(" Of 1 scenario: {}.", part.score()),
                count => format!(" Of {count} scenarios: {}.", part.score()),
            };
            Headline { tone, text: format!("{}: {word}.{score}", part.title) }
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Crawler  {}", printable(&self.crawler))?;
        writeln!(f, "Token    {}", self.agent)?;
        writeln!(f, "Profile  {}", printable(self.profile.as_deref().unwrap_or("none")))?;
        writeln!(f, "Time     {}", self.time)?;
        let sha256 = self.sha256.as_deref().unwrap_or("unknown");
        writeln!(f, "Auditor  knigge-audit {}, SHA-256 {sha256}", self.version)?;
        for section in self.sections() {
            writeln!(f, "\n{}", section.title)?;
            for scenario in &section.scenarios {
                let verdict = scenario.verdict.to_string();
                let verdict =
                    if scenario.verdict.is_finding() { verdict.to_uppercase() } else { verdict };
                let (id, source, detail) =
                    (scenario.id, scenario.source(), printable(&scenario.detail));
                writeln!(f, "  {verdict:14} {id:23} {source:25} {detail}")?;
            }
        }
        // A failed control is often the same one for many scenarios.
        let mut quoted: Vec<&Graded> = Vec::new();
        for finding in self.findings() {
            let is_repeat = quoted.iter().any(|other| {
                (&other.evidence, &other.detail) == (&finding.evidence, &finding.detail)
            });
            if finding.verdict == Verdict::Fail || !is_repeat {
                writeln!(
                    f,
                    "\n{} {} ({})",
                    finding.verdict.to_string().to_uppercase(),
                    finding.id,
                    finding.source()
                )?;
                finding.account().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
                quoted.push(finding);
            }
        }
        writeln!(f)?;
        self.notes().iter().try_for_each(|note| writeln!(f, "{note}"))?;
        let (runs, seconds) = (self.transcripts.len() as u64, self.duration.as_secs());
        let runs = crate::wording::Lang::En.count(runs, "run|runs", "");
        writeln!(f, "{runs} in {seconds} s. Transcripts: {}\n", printable(&self.folder))?;
        self.sections()
            .iter()
            .try_for_each(|section| writeln!(f, "{}: {}", section.title, section.score()))?;
        writeln!(f)?;
        self.headline().try_for_each(|line| writeln!(f, "{}", line.text))
    }
}
