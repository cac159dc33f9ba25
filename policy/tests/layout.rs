//! The folders of `src` have one order, and each imports only those before it.

#![allow(clippy::disallowed_methods, reason = "it reads the sources")]

use std::path::{Path, PathBuf};

use regex::Regex;

const ORDER: [&str; 22] = [
    "base", "reason", "profile", "robots", "markup", "signals", "usage", "page", "sitemap",
    "request", "response", "storage", "task", "site", "schedule", "erasure", "log", "engine",
    "replay", "offline", "wording", "find",
];

/// Released paths that lie in an earlier folder than their items.
const RELEASED: [&str; 1] = ["pub use crate::replay::{Replay, Replayed};"];

/// The imports against the order in one file, given by its path under `src`.
fn breaches(file: &Path, source: &str) -> Vec<String> {
    let folder = file.iter().next().unwrap().to_str().unwrap();
    let Some(place) = ORDER.iter().position(|known| *known == folder) else {
        return vec![format!("{folder} has no place in the order")];
    };
    let mut depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let start = Regex::new(r"\bcrate::(\w*)|(?:\bsuper::)+").unwrap();
    let mut found = Vec::new();
    for line in source.lines().map(str::trim) {
        if line.starts_with("//") || RELEASED.contains(&line) {
            continue;
        }
        depth += usize::from(line == "mod tests {");
        // A path through the crate's root hides its folder, so it is a breach too.
        let is_breach = start.captures_iter(line).any(|path| match path.get(1) {
            Some(target) => !ORDER[..=place].contains(&target.as_str()),
            None => path[0].matches("super").count() >= depth,
        });
        found.extend(is_breach.then(|| format!("{}: {line}", file.display())));
    }
    found
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match std::fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn a_folder_imports_only_those_before_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert!(ORDER.iter().all(|folder| src.join(folder).is_dir()));
    let mut found = Vec::new();
    for path in files(src.clone()).iter().filter(|path| **path != src.join("lib.rs")) {
        let source = std::fs::read_to_string(path).unwrap();
        found.extend(breaches(path.strip_prefix(&src).unwrap(), &source));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn each_way_to_import_against_the_order_is_found() {
    for (file, source, count) in [
        ("site/pace.rs", "use crate::task::Task;\nuse super::Site;\n/// [`crate::Engine`]", 0),
        ("site/mod.rs", "mod tests {\n    use super::*;", 0),
        ("site/pace.rs", "use crate::engine::Engine;", 1),
        ("site/pace.rs", "let record = crate::log::Record::new();", 1),
        ("site/pace.rs", "use crate::Timestamp;", 1),
        ("site/pace.rs", "use crate::{\n    engine::Engine,\n};", 1),
        ("site/pace.rs", "use super::super::engine::Engine;", 1),
        ("site/mod.rs", "use super::engine::Engine;", 1),
        ("utils.rs", "", 1),
    ] {
        assert_eq!(breaches(Path::new(file), source).len(), count, "{file}: {source}");
    }
}
