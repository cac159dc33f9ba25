//! The files that a user names, and the profile among them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use knigge_policy::Profile;

use crate::{Error, ErrorKind, Result};

/// Enough for the parser to see that a file is over its limit.
const PROFILE_BYTES: u64 = 2 << 20;

const LIST_MEBIBYTES: u64 = 64;

/// Reads a preset by its name, or else a profile file with the [list](Profile::exclude_file) that
/// it names. `-` is stdin.
///
/// # Errors
/// If it is neither, or a file is not valid.
pub fn read_profile(name: impl AsRef<Path>) -> Result<Profile> {
    let name = name.as_ref();
    if let Some(preset) = name.to_str().and_then(|name| Profile::preset(name).ok()) {
        return Ok(preset);
    }
    let invalid = |message: String| Error::new(ErrorKind::Invalid, message);
    let bytes = read_start(name, PROFILE_BYTES).map_err(|error| {
        let presets = Profile::presets().collect::<Vec<_>>().join(", ");
        invalid(format!("{name:?} is neither a preset ({presets}) nor a profile file: {error}"))
    })?;
    let shown = name.display();
    let profile = Profile::parse(&bytes).map_err(|error| invalid(format!("{shown}: {error}")))?;
    let Some(list) = profile.exclude_file() else { return Ok(profile) };
    // The dot keeps a file named `-` from meaning stdin.
    let folder = name.parent().filter(|folder| *folder != Path::new(""));
    let path = folder.unwrap_or(Path::new(".")).join(list);
    let bytes = read_whole(&path, LIST_MEBIBYTES)
        .map_err(|error| invalid(format!("{shown}: `scope.exclude_file`: {error}")))?;
    let listed = profile.with_exclude_file(&bytes);
    listed.map_err(|error| invalid(format!("{}: {error}", path.display())))
}

/// At most the first `limit` bytes of a file, where `-` is stdin.
pub(crate) fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => io::stdin().take(limit).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    };
    read.map_err(|error| io::Error::other(format!("cannot read {}: {error}", path.display())))?;
    Ok(bytes)
}

pub(crate) fn read_whole(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let bytes = read_start(path, (mebibytes << 20) + 1)?;
    if bytes.len() as u64 > mebibytes << 20 {
        let path = path.display();
        return Err(io::Error::other(format!(
            "{path} is larger than the limit of {mebibytes} MiB"
        )));
    }
    Ok(bytes)
}
