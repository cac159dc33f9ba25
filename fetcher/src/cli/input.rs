//! What a user hands in: the files that they name, where `-` is stdin, and their answers.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// At most the first `limit` bytes.
pub fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => io::stdin().take(limit).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn read(path: &Path, mebibytes: u64) -> Result<Vec<u8>> {
    let bytes = read_start(path, (mebibytes << 20) + 1)?;
    ensure!(
        bytes.len() as u64 <= mebibytes << 20,
        "{} is larger than the limit of {mebibytes} MiB",
        path.display()
    );
    Ok(bytes)
}

/// Asks on a terminal, where anything but a yes is a no. A script is not asked, so it never hangs.
pub fn is_declined(question: &str) -> Result<bool> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(false);
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(!matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
