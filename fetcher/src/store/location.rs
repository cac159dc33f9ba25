//! Where a state is kept.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::postgres::Address;
use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) enum Location {
    Folder(PathBuf),
    Postgres(Address),
}

impl Location {
    pub fn parse(given: &OsStr) -> Result<Self> {
        let text = given.to_string_lossy();
        match text.trim().split_once("://") {
            Some((scheme, rest))
                if ["postgres", "postgresql"].contains(&scheme.to_lowercase().as_str()) =>
            {
                Address::parse(rest, |name| std::env::var(name).ok()).map(Self::Postgres)
            }
            None if !resembles_database(&text) || Path::new(given).is_dir() => {
                Ok(Self::Folder(given.into()))
            }
            // It is not quoted, since it may hold a password.
            _ => Err(Error::new(
                "a state is a folder, or a URL that starts with postgres:// or postgresql://",
            )),
        }
    }

    pub fn default_key_file(&self) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Ok(folder.join("master.key")),
            Self::Postgres(_) => Err(Error::new(
                "a state in PostgreSQL needs --key-file, since the master key is never stored in \
                 the database",
            )),
        }
    }
}

/// Taken for a folder, a mistyped URL or a string of libpq's keywords would start a crawl outside
/// the fleet's limits.
fn resembles_database(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    ["postgres:", "postgresql:", "postgres//", "postgresql//"]
        .iter()
        .any(|start| text.starts_with(start))
        || text
            .split_whitespace()
            .any(|word| ["host=", "dbname=", "service="].iter().any(|key| word.starts_with(key)))
        || text.contains("password=")
        || text
            .split_once(':')
            .is_some_and(|(_, rest)| rest.contains('@') && !rest.starts_with('\\'))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Postgres(address) => address.fmt(f),
        }
    }
}
