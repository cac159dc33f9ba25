//! Puts a case to another program, by Google's convention: exit 0 is "allowed" and exit 1 is
//! "disallowed".

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::case::{Case, Level};
use super::results::{Description, Finding, Problem, Trial};
use super::{Subject, wrong_answer};
use crate::process::{FileDigest, Outcome, Template};

const PLACEHOLDERS: [&str; 3] = ["%robots%", "%user-agent%", "%url%"];

/// After so many failed cases that hung, the rest are left untested: a parser that always hangs
/// would take hours.
const MAX_HANGS: usize = 10;

/// How many characters from the end of a parser's stderr a finding quotes.
const MAX_QUOTE: usize = 400;

/// A parser that is run as a program.
pub struct Parser {
    command: Template,
    timeout: Duration,
    folder: PathBuf,
    _scratch: Option<TempDir>,
    hangs: AtomicUsize,
}

impl Parser {
    /// With `keep`, the robots.txt files are written to that folder and stay there.
    pub fn new(command: &str, timeout: Duration, keep: Option<&Path>) -> anyhow::Result<Self> {
        let command = Template::parse(command)?;
        for placeholder in PLACEHOLDERS {
            let example = PLACEHOLDERS.join(" ");
            ensure!(
                command.uses(placeholder),
                "--parser lacks {placeholder}; write it as in 'my-parser {example}'"
            );
        }
        let (folder, scratch) = match keep {
            Some(folder) => (std::path::absolute(folder)?, None),
            None => TempDir::new()
                .map(|dir| (dir.path().to_owned(), Some(dir)))
                .context("cannot make a folder")?,
        };
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        Ok(Self { command, timeout, folder, _scratch: scratch, hangs: AtomicUsize::new(0) })
    }
}

impl Subject for Parser {
    /// Every word of the command that names a file is digested, so that a script counts as well as
    /// its interpreter.
    fn describe(&self) -> Description {
        let program = self.command.program();
        let folders = env::var_os("PATH")
            .filter(|_| !program.contains(std::path::is_separator))
            .unwrap_or_default();
        let mut candidates =
            env::split_paths(&folders).map(|folder| folder.join(program)).chain([program.into()]);
        let program = candidates.find_map(|path| FileDigest::of_path(&path));
        let words = self.command.arguments(&[]);
        let arguments = words[1..].iter().filter_map(|word| FileDigest::of_path(Path::new(word)));
        Description {
            kind: "parser",
            name: self.command.to_string(),
            files: program.into_iter().chain(arguments).collect(),
        }
    }

    fn try_case(&self, case: &Case) -> anyhow::Result<Trial> {
        let Some(robots) = case.robots.as_ref().filter(|_| case.is_for_parsers()) else {
            return Ok(Trial::Untested(
                "a whole crawler is needed, and a parser only answers for one file".into(),
            ));
        };
        if self.hangs.load(Ordering::Relaxed) >= MAX_HANGS {
            return Ok(Trial::Untested(format!(
                "the parser had already hung in {MAX_HANGS} cases"
            )));
        }
        let file = self.folder.join(format!("{}.txt", case.id));
        fs::write(&file, robots.bytes())
            .with_context(|| format!("cannot write {}", file.display()))?;
        let file = file
            .to_str()
            .context("the folder for robots.txt files has a name that is not UTF-8")?;

        let mut findings = Vec::new();
        for (address, expected) in case.questions() {
            let values: Vec<_> =
                PLACEHOLDERS.into_iter().zip([file, &case.agent, &address.written]).collect();
            let run = self.command.run(&values, None, self.timeout)?;
            let mut finding = match run.outcome {
                Outcome::Exit(status @ (0 | 1)) if (status == 0) == expected => continue,
                Outcome::Exit(0 | 1) => wrong_answer(address, expected),
                Outcome::Hang => {
                    Finding::new(Problem::Hang, format!("{address}: the parser {}", run.outcome))
                }
                _ => Finding::new(Problem::Crash, format!("{address}: the parser {}", run.outcome)),
            };
            let stderr = run.stderr.trim();
            let start =
                stderr.char_indices().rev().nth(MAX_QUOTE - 1).map_or(0, |(start, _)| start);
            finding.stderr = stderr[start..].into();
            findings.push(finding);
            if run.outcome == Outcome::Hang {
                self.hangs.fetch_add(usize::from(case.level != Level::May), Ordering::Relaxed);
                break;
            }
        }
        Ok(Trial::Ran(findings))
    }
}
