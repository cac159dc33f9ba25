//! The value of `--promised`.

use std::path::Path;

use anyhow::Context;

use crate::verify::Promised;

/// Reads a preset or a file, and the list of exclusions beside it.
pub(super) fn read(name: &str) -> anyhow::Result<Promised> {
    let (mut profile, path) = (super::profile(name).context("--promised")?, Path::new(name));
    if let Some(list) = profile.exclude_file().map(|list| path.with_file_name("").join(list)) {
        let context = || format!("--promised: its `scope.exclude_file`, {}", list.display());
        let bytes = std::fs::read(&list).with_context(context)?;
        profile = profile.with_exclude_file(&bytes).with_context(context)?;
    }
    // A report is sent on, and the auditor's folders are no part of it.
    Ok(Promised::new(&path.file_name().unwrap_or_default().to_string_lossy(), profile))
}
