//! The forms in which the suite and the probe give their results.

use knigge_policy::printable;

/// How results are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// Every case, for programs
    Json,
    /// JUnit XML, for CI systems
    Junit,
    /// One self-contained page
    Html,
}

/// What an audited program sent and an auditor's cases can hold anything. XML has no way to write
/// control characters or the last two code points of the first plane, and a terminal would act on
/// the former.
pub fn printable_lines(output: &str) -> String {
    output
        .lines()
        .map(|line| printable(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}") + "\n")
        .collect()
}
