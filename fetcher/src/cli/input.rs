//! Reading the files that a user names. `-` is stdin.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// At most the first `limit` bytes.
pub fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().take(limit).read_to_end(&mut bytes),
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
