//! The `knigge` binary, run in a folder of its own.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use knigge::policy::log::Record;
use serde_json::Value;
use tempfile::TempDir;

use crate::bot::{audited, json_lines, profile_text};
use crate::support::authority_pem;

pub const BINARY: &str = env!("CARGO_BIN_EXE_knigge");

pub struct Program(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code().unwrap_or_else(|| panic!("{}: {stderr}", output.status)),
            stdout,
            stderr,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// Asserts bad usage or input, with a message that holds `cause` and no result.
    #[track_caller]
    pub fn fails_with(self, cause: &str) {
        assert!(
            self.status == 2 && self.stdout.is_empty() && self.stderr.contains(cause),
            "{cause}: {self:#?}"
        );
    }

    pub fn json(&self) -> Vec<Value> {
        json_lines(self.stdout.as_bytes())
    }
}

impl Program {
    /// The folder holds `ca.pem`, and `fast.toml`: the `rfc9309` preset with a gap of 10 ms.
    pub fn new() -> Self {
        let program = Self(TempDir::new().unwrap());
        program.write("ca.pem", authority_pem());
        program.write("fast.toml", profile_text("rfc9309", "pace.gap = '10ms'"));
        program
    }

    pub fn folder(&self) -> &std::path::Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder().join(name), content).unwrap();
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split_whitespace()).current_dir(self.folder());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    pub fn run_with(&self, line: &str, stdin: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.as_ref());
        std::thread::scope(|scope| {
            // The program may end without reading.
            scope.spawn(move || pipe.write_all(stdin).is_ok());
            child.wait_with_output().unwrap().into()
        })
    }

    pub fn records(&self) -> Vec<Record> {
        audited(self.run("export log").exits(0).stdout.as_bytes())
    }

    pub fn stored_urls(&self) -> Vec<String> {
        self.run("export pages")
            .exits(0)
            .json()
            .iter()
            .map(|page| page["url"].as_str().unwrap().into())
            .collect()
    }
}
