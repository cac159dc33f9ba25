//! Reads the embedded case files and an auditor's own.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::case::{Case, Level, Requirement, check_id};
use crate::process::FileDigest;

const FORMAT: i64 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    #[serde(rename = "format")]
    _format: i64,
    /// For the cases that name none.
    #[serde(default)]
    presets: Vec<String>,
    #[serde(default)]
    requirement: Vec<Spanned<Requirement>>,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
}

/// Requirements and the cases that test them.
#[derive(Default)]
pub struct Suite {
    pub requirements: Vec<Requirement>,
    pub cases: Vec<Case>,
    /// The digest of what `sha256sum` prints for the embedded files.
    pub sha256: String,
    pub own_files: Vec<FileDigest>,
}

impl Suite {
    /// The embedded suite, with the cases of `own_files` added.
    pub fn load(own_files: &[impl AsRef<Path>]) -> anyhow::Result<Self> {
        let mut suite = Self::default();
        let mut listing = String::new();
        for (name, text) in knigge_spec_tests::files() {
            listing += &format!("{}  {name}\n", FileDigest::new(name, text.as_bytes()).sha256);
            suite.add(name, text.as_bytes())?;
        }
        suite.sha256 = FileDigest::new("", listing.as_bytes()).sha256;
        for path in own_files {
            let name = path.as_ref().to_string_lossy();
            let mut bytes = Vec::new();
            let read = std::fs::File::open(path)
                .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
            ensure!(
                read.with_context(|| format!("cannot read {name}"))? as u64 <= MAX_FILE_BYTES,
                "{name} is over 16 MiB"
            );
            suite.add(&name, &bytes).with_context(|| name.to_string())?;
            suite.own_files.push(FileDigest::new(&name, &bytes));
        }
        suite.check_references()?;
        Ok(suite)
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        ensure!(
            !is_malformed,
            "this is not UTF-8; save it as UTF-8, and write other bytes as {{ hex = \"ff\" }}"
        );
        // A case must mean the same however its file was saved. It writes a CR as `\r`.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        match text.parse::<toml::Table>()?.get("format").and_then(toml::Value::as_integer) {
            Some(FORMAT) => {}
            Some(other) => {
                bail!("this is format {other}, and this knigge-audit reads format {FORMAT}")
            }
            None => bail!("a case file starts with `format = {FORMAT}`, without quotes"),
        }
        let file: CaseFile = toml::from_str(&text)?;
        ensure!(
            !file.case.is_empty() || !file.requirement.is_empty(),
            "there is no [[case]] in this file"
        );

        let line = |offset: usize| text[..offset].matches('\n').count() + 1;
        let starts =
            file.case.iter().map(Spanned::span).chain(file.requirement.iter().map(Spanned::span));
        let starts: BTreeSet<usize> = starts.map(|span| span.start).collect();
        for requirement in file.requirement {
            let start = requirement.span().start;
            check_id(&requirement.get_ref().id).with_context(|| format!("line {}", line(start)))?;
            self.requirements.push(requirement.into_inner());
        }
        for case in file.case {
            let start = case.span().start;
            let end = starts.range(start + 1..).next().copied().unwrap_or(text.len());
            let mut case = Case {
                file: name.into(),
                source: text[start..end].trim_end().into(),
                ..case.into_inner()
            };
            if case.presets.is_empty() {
                case.presets.clone_from(&file.presets);
            }
            case.validate().with_context(|| format!("line {}: case {:?}", line(start), case.id))?;
            self.cases.push(case);
        }
        Ok(())
    }

    fn check_references(&self) -> anyhow::Result<()> {
        let mut levels: BTreeMap<&str, Level> = BTreeMap::new();
        for Requirement { id, level, .. } in &self.requirements {
            ensure!(levels.insert(id, *level).is_none(), "the requirement {id} is defined twice");
        }
        let mut files = BTreeMap::new();
        for Case { id, clause, level, file, .. } in &self.cases {
            if let Some(other) = files.insert(id, file) {
                bail!("{file}: the case id {id} is already used in {other}");
            }
            let Some(highest) = levels.get(clause.as_str()) else {
                bail!(
                    "{file}: case {id}: no clause is called {clause:?}; use an id such as \
                     9309-2.2.2-d, or add a [[requirement]]"
                );
            };
            ensure!(
                level <= highest,
                "{file}: case {id} says {level}, but its clause {clause} is only a {highest}"
            );
        }
        Ok(())
    }
}
