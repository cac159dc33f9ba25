//! The subcommands of `knigge-audit`, one a file, each with `Args` and `run`.

pub mod botpage;
pub mod inspect;
pub mod probe;
pub(crate) mod program;
mod promised;
pub mod reconcile;
pub mod report;
pub mod suite;
pub mod summary;
pub mod verify;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use knigge_policy::{Profile, printable};

use crate::wording::Lang;

/// Reads the value of `--lang`.
fn lang() -> impl TypedValueParser<Value = Lang> {
    PossibleValuesParser::new(["en", "de"]).try_map(|tag| tag.parse())
}

/// No more of a file than this, so that a wrong one does not fill the memory.
fn first_bytes(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the value of `--profile`: a preset's name, or else a file.
pub(crate) fn profile(name: &str) -> anyhow::Result<Profile> {
    Profile::preset(name).or_else(|_| {
        let presets = Profile::presets().collect::<Vec<_>>().join(", ");
        // Enough for the parser to see that a file is over its limit.
        let bytes = first_bytes(Path::new(name), 2 << 20).with_context(|| {
            format!("{name:?} is neither a preset ({presets}) nor a file that can be read")
        })?;
        Profile::parse(&bytes).with_context(|| name.to_owned())
    })
}

/// Writes a result to stdout. A closed pipe is no error, so that the exit status still tells a pass
/// from a finding.
pub fn print(output: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Reports an error on stderr and gives the exit status for it. A closed pipe ends the program
/// quietly.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let mut stderr = io::stderr().lock();
    for line in format!("knigge-audit: {error:#}").lines() {
        // With stderr closed too, only the exit status is left to speak.
        let _ = writeln!(stderr, "{}", printable(line));
    }
    ExitCode::from(2)
}
