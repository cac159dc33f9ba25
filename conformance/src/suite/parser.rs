//! Puts a case to another program, by Google's convention: exit 0 is "allowed" and exit 1 is
//! "disallowed".

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;

use super::case::{Case, HOME, Level};
use super::results::{Description, Finding, Problem, Trial};
use super::{Subject, wrong_answer};
use crate::process::{FileDigest, Outcome, Run, Template};

const PLACEHOLDERS: [&str; 3] = ["%robots%", "%user-agent%", "%url%"];

/// After so many failed cases that hung, the rest are left untested: a parser that always hangs
/// would take hours.
const MAX_HANGS: usize = 10;

/// How many characters from the end of a parser's stderr a finding quotes.
const MAX_QUOTE: usize = 400;

/// The same for a parser that does not start, whose message may stand above a long stack trace.
const MAX_START_QUOTE: usize = 2000;

/// The rules of files under which `/page` is asked for before any case. The last forbids it, so
/// that a parser with its answers the wrong way round is still scored.
const PLAIN_RULES: [&str; 3] = ["Disallow: /other", "Allow: /page", "Disallow: /page"];

/// A parser that is run as a program.
pub struct Parser {
    command: Template,
    timeout: Duration,
    folder: PathBuf,
    _scratch: Option<TempDir>,
    hangs: AtomicUsize,
}

impl Parser {
    /// With `keep`, the robots.txt files are written to that folder and stay there. It is an
    /// error if the parser does not start.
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
        let parser =
            Self { command, timeout, folder, _scratch: scratch, hangs: AtomicUsize::new(0) };
        parser.check_start()?;
        Ok(parser)
    }

    /// An interpreter that lacks a script or a module often exits 1, like a parser that disallows.
    /// So only an exit with 0 shows that a parser is at work.
    fn check_start(&self) -> anyhow::Result<()> {
        let mut first = None;
        for rule in PLAIN_RULES {
            // No case's id has a `+`.
            let file = self.write("start+check", format!("User-agent: *\n{rule}\n").as_bytes())?;
            let run = self.ask(&file, "ExampleBot", &format!("{HOME}/page"));
            fs::remove_file(&file).with_context(|| format!("cannot remove {file}"))?;
            match run? {
                Run { outcome: Outcome::Exit(0), .. } => return Ok(()),
                run => first.get_or_insert(run),
            };
        }
        let Run { outcome, stdout, stderr } = first.expect("there are plain rules");
        let output = match (tail(&stderr, MAX_START_QUOTE), tail(&stdout, MAX_START_QUOTE)) {
            ("", "") => "printed nothing.".into(),
            ("", stdout) => format!("wrote to stdout:\n{stdout}"),
            (stderr, _) => format!("wrote to stderr:\n{stderr}"),
        };
        bail!(
            "--parser does not seem to start, so nothing was scored: it exited with 0 (allowed) \
             for none of {} plain files.\nFor an address that no rule matches, it {outcome}, and \
             {output}",
            PLAIN_RULES.len()
        )
    }

    /// Writes a robots.txt file, and gives its path.
    fn write(&self, name: &str, bytes: &[u8]) -> anyhow::Result<String> {
        let file = self.folder.join(format!("{name}.txt"));
        let path = file
            .to_str()
            .context("the folder for robots.txt files has a name that is not UTF-8")?;
        fs::write(path, bytes).with_context(|| format!("cannot write {path}"))?;
        Ok(path.into())
    }

    fn ask(&self, file: &str, agent: &str, url: &str) -> anyhow::Result<Run> {
        let values: Vec<_> = PLACEHOLDERS.into_iter().zip([file, agent, url]).collect();
        self.command.run(&values, None, self.timeout)
    }
}

/// The last `chars` characters of a program's output.
fn tail(output: &str, chars: usize) -> &str {
    let output = output.trim();
    &output[output.char_indices().rev().nth(chars - 1).map_or(0, |(start, _)| start)..]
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
        let file = self.write(&case.id, &robots.bytes())?;

        let mut findings = Vec::new();
        for (address, expected) in case.questions() {
            let run = self.ask(&file, &case.agent, &address.written)?;
            let mut finding = match run.outcome {
                Outcome::Exit(status @ (0 | 1)) if (status == 0) == expected => continue,
                Outcome::Exit(0 | 1) => wrong_answer(address, expected),
                Outcome::Hang => {
                    Finding::new(Problem::Hang, format!("{address}: the parser {}", run.outcome))
                }
                _ => Finding::new(Problem::Crash, format!("{address}: the parser {}", run.outcome)),
            };
            finding.stderr = tail(&run.stderr, MAX_QUOTE).into();
            findings.push(finding);
            if run.outcome == Outcome::Hang {
                self.hangs.fetch_add(usize::from(case.level != Level::May), Ordering::Relaxed);
                break;
            }
        }
        Ok(Trial::Ran(findings))
    }
}
