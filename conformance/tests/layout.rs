//! The order of the folders in `src`, which the compiler does not enforce.

use std::fs;
use std::path::Path;

/// A folder imports only those before it.
const ORDER: [&str; 13] = [
    "output",
    "wording",
    "process",
    "source",
    "promises",
    "verify",
    "reconcile",
    "suite",
    "probe",
    "report",
    "summary",
    "botpage",
    "cli",
];

/// The ways into the engine. `promises`, and so all that it may import, must not take them.
const ENGINE: [&str; 3] = ["Engine", "Replay", "Offline"];

fn rank(folder: &str) -> Option<usize> {
    ORDER.iter().position(|name| *name == folder)
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | ':')
}

/// What is wrong with a file, given its path within `src`.
fn faults(file: &str, text: &str) -> Vec<String> {
    let Some(own) = file.split('/').next().and_then(rank) else {
        return vec![format!("{file} is in no folder of the order")];
    };
    // So many `super`s lead from this file to the crate's root.
    let to_root = "super::".repeat(file.trim_end_matches("/mod.rs").split('/').count());
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with("//"));
    let mut faults = Vec::new();
    for (number, line) in lines {
        for path in line.split(|c| !is_in_path(c)) {
            let from_root = path.strip_prefix("crate::").or(path.strip_prefix(&to_root));
            let folder = from_root.and_then(|rest| rest.split("::").next());
            if path == "crate::" {
                faults.push(format!("{file}:{number} must name one folder after `crate::`"));
            } else if let Some(folder) = folder.filter(|folder| rank(folder) > Some(own)) {
                faults.push(format!("{file}:{number} imports {folder}, which comes later"));
            }
            if Some(own) <= rank("promises") && path.split("::").any(|it| ENGINE.contains(&it)) {
                faults.push(format!("{file}:{number} names the engine"));
            }
        }
    }
    faults
}

fn faults_under(folder: &Path, prefix: &str) -> Vec<String> {
    let of_entry = |entry: fs::DirEntry| {
        let file = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            faults_under(&entry.path(), &format!("{file}/"))
        } else if file.ends_with(".rs") && file != "lib.rs" && file != "main.rs" {
            faults(&file, &fs::read_to_string(entry.path()).unwrap())
        } else {
            Vec::new()
        }
    };
    fs::read_dir(folder).unwrap().map(Result::unwrap).flat_map(of_entry).collect()
}

#[test]
fn a_folder_imports_only_earlier_ones_and_promises_never_names_the_engine() {
    let faults = faults_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_kind_of_fault_is_found() {
    for (file, text, fault) in [
        ("wording/lang.rs", "use crate::promises::Amount;", "imports promises"),
        ("source/mod.rs", "let _ = super::verify::audit();", "imports verify"),
        ("source/export.rs", "use super::super::cli;", "imports cli"),
        ("output/mod.rs", "use crate::{cli, output};", "must name one folder"),
        ("promises/check/pace.rs", "use knigge_policy::{Code, Engine};", "names the engine"),
        ("utils.rs", "", "no folder"),
    ] {
        assert!(matches!(&faults(file, text)[..], [found] if found.contains(fault)), "{file}");
    }
    assert!(faults("probe/mod.rs", "use crate::suite::Level; // Engine").is_empty());
    assert!(faults("suite/load.rs", "use super::report::Row;").is_empty());
}
