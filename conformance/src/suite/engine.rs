//! Puts a case to Knigge's own engine.
//!
//! There is no HTTP client and no store here, so of an opt-out it shows the block and the
//! deadlines, but not the erasure.

use std::panic::{AssertUnwindSafe, catch_unwind};

use knigge_policy::robots::Robots;
use knigge_policy::{Engine, Profile, Reading};
use toml::{Table, Value};

use super::case::{Case, PAGE};
use super::results::{Description, Finding, Problem, Trial};
use super::scenario::{self, Fetched, Step};
use super::{Subject, wrong_answer};

const CONTACT: &str = "https://bot.example/about";

#[derive(Default)]
pub struct OwnEngine {
    /// Profile settings that replace the presets' own. A case's `profile` replaces these in turn.
    pub(super) settings: Table,
}

impl Subject for OwnEngine {
    fn describe(&self) -> Description {
        Description { kind: "engine", name: "Knigge's engine".into(), files: Vec::new() }
    }

    fn try_case(&self, case: &Case) -> anyhow::Result<Trial> {
        let crash = |_| Ok(vec![Finding::new(Problem::Crash, "the engine panicked".into())]);
        catch_unwind(AssertUnwindSafe(|| self.findings(case))).unwrap_or_else(crash).map(Trial::Ran)
    }
}

impl OwnEngine {
    fn findings(&self, case: &Case) -> anyhow::Result<Vec<Finding>> {
        if let Some(robots) = case.robots.as_ref().filter(|_| case.is_for_parsers()) {
            let robots = Robots::parse(&robots.bytes(), &case.agent.parse()?, Reading::Standard);
            let wrong = case
                .questions()
                .filter(|(address, allowed)| robots.check(&address.url).is_allowed() != *allowed);
            return Ok(wrong.map(|(address, expected)| wrong_answer(address, expected)).collect());
        }
        let mut findings = Vec::new();
        for preset in case.presets() {
            let mut found = Vec::new();
            if let Some(token) = &case.invalid_token {
                let accepted = |_| {
                    Finding::new(Problem::WrongAnswer, format!("the token {token:?} was accepted"))
                };
                found.extend(self.start(preset, token, case).map(accepted));
            }
            let engine = self.start(preset, &case.agent, case)?;
            for steps in scenarios(case) {
                found.extend(scenario::play(&engine, case, &steps)?);
            }
            findings.extend(
                found.into_iter().map(|finding| Finding {
                    text: format!("{preset}: {}", finding.text),
                    ..finding
                }),
            );
        }
        Ok(findings)
    }

    /// An engine with the profile that `case` asks for.
    pub(super) fn start(&self, preset: &str, token: &str, case: &Case) -> anyhow::Result<Engine> {
        let mut profile = Table::new();
        let identity =
            Table::from_iter([("token".into(), token.into()), ("url".into(), CONTACT.into())]);
        profile.extend([
            ("extends".to_owned(), Value::from(preset)),
            ("identity".to_owned(), identity.into()),
        ]);
        merge(&mut profile, &self.settings);
        merge(&mut profile, &case.profile);
        Ok(Engine::new(Profile::parse(profile.to_string().as_bytes())?)?)
    }
}

/// Each starts afresh, so that one address of `allow` or `deny` uses up nothing for the next.
fn scenarios(case: &Case) -> Vec<Vec<Step>> {
    let questions = case.questions().map(|(address, allowed)| {
        vec![Step {
            fetched: Some(Fetched::Exactly(allowed.into())),
            ..Step::get(&address.written)
        }]
    });
    let page = case.page.clone().map(|page| vec![Step { page: Some(page), ..Step::get(PAGE) }]);
    questions.chain(page).chain([case.steps.clone()]).collect()
}

fn merge(base: &mut Table, changes: &Table) {
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => merge(base, changes),
            _ => drop(base.insert(key.clone(), change.clone())),
        }
    }
}
