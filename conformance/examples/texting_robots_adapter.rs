//! Lets `knigge-audit suite --parser` test the crate `texting_robots`: `FILE AGENT URL`, exit 0 if
//! allowed, 1 if not.

mod adapter;

use std::process::ExitCode;

fn is_allowed(file: &str, agent: &str, url: &str) -> anyhow::Result<bool> {
    Ok(texting_robots::Robot::new(agent, &std::fs::read(file)?)?.allowed(url))
}

fn main() -> ExitCode {
    adapter::main(is_allowed)
}
