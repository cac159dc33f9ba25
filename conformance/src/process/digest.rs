//! The digests by which a result names the files behind it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The file that holds this program, if another executable has loaded it.
pub static LIBRARY: OnceLock<Option<PathBuf>> = OnceLock::new();

/// A file's name and SHA-256.
#[derive(Debug, Clone, Serialize)]
pub struct FileDigest {
    pub name: String,
    pub sha256: String,
}

impl FileDigest {
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.into(), sha256: hex::encode(Sha256::digest(bytes)) }
    }

    /// `None` unless `path` is a regular file that can be read.
    pub fn of_path(path: &Path) -> Option<Self> {
        let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
        Some(Self::new(&path.to_string_lossy(), &bytes))
    }
}

/// The digest of this program, unless it cannot read its own binary.
pub fn own_sha256() -> Option<String> {
    let path = LIBRARY.get().cloned().flatten().or_else(|| std::env::current_exe().ok())?;
    Some(FileDigest::of_path(&path)?.sha256)
}
