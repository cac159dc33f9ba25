//! The command line that `knigge-audit suite --parser` expects.
//!
//! `cargo build --release -p knigge-conformance --examples` builds the adapters. Give each as in
//! `target/release/examples/robotxt_adapter %robots% %user-agent% %url%`.

use std::process::ExitCode;

/// An error exits with 2, since 1 would be read as "disallowed".
pub fn main(is_allowed: fn(&str, &str, &str) -> anyhow::Result<bool>) -> ExitCode {
    let answer = match &std::env::args().collect::<Vec<_>>()[..] {
        [_, file, agent, url] => is_allowed(file, agent, url),
        _ => Err(anyhow::anyhow!("expected three arguments: FILE AGENT URL")),
    };
    answer
        .map(|allowed| u8::from(!allowed))
        .inspect_err(|error| eprintln!("{error:#}"))
        .unwrap_or(2)
        .into()
}
