//! Puts a case to Knigge's own engine.

use knigge_policy::Reading;
use knigge_policy::robots::Robots;

use super::case::Case;
use super::results::{Description, Trial};
use super::{Subject, wrong_answer};

pub struct OwnEngine;

impl Subject for OwnEngine {
    fn describe(&self) -> Description {
        Description { kind: "engine", name: "Knigge's engine".into(), files: Vec::new() }
    }

    fn try_case(&self, case: &Case) -> anyhow::Result<Trial> {
        let robots =
            Robots::parse(&case.robots.clone().unwrap_or_default().bytes(), &case.agent.parse()?, Reading::Standard);
        let wrong = case.questions().filter(|(address, expected)| robots.check(&address.url).is_allowed() != *expected);
        Ok(Trial::Ran(wrong.map(|(address, expected)| wrong_answer(address, expected)).collect()))
    }
}
