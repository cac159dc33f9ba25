//! Lets `knigge-audit suite --parser` test the crate `robotxt`: `FILE AGENT URL`, exit 0 if
//! allowed, 1 if not.

mod adapter;

use std::process::ExitCode;

fn is_allowed(file: &str, agent: &str, url: &str) -> anyhow::Result<bool> {
    Ok(robotxt::Robots::parse(&std::fs::read(file)?, agent).is_url_allowed(&url.parse()?))
}

fn main() -> ExitCode {
    adapter::main(is_allowed)
}
