//! `knigge-audit inspect` and `reconcile`, as a user runs them.

mod archives;
mod doubt;
mod files;
mod logs;
mod outside;
mod profiles;
mod reconcile;
#[path = "../simulator/mod.rs"]
mod simulator;
mod writers;

use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const ROBOTS: &str = "User-agent: *\nDisallow: /private/\nCrawl-delay: 2\n";
/// The options for a log of example.com, under that file.
const SITE: &str = "--agent ExampleBot --host example.com --robots robots.txt";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("robots.txt", ROBOTS);
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    fn run(&self, args: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_knigge-audit"));
        let Output { status, stdout, stderr } =
            command.args(args.split_whitespace()).current_dir(&self.0).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (status.code().unwrap(), stdout, stderr)
    }

    /// The report, whose finding must agree with the exit status.
    #[track_caller]
    fn json(&self, args: &str) -> Report {
        let (status, stdout, stderr) = self.run(&format!("{args} --format json"));
        let report = Report(serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{stderr}")));
        let is_pass = matches!(report.result(), "no_breach_found" | "logs_agree");
        assert_eq!(status, i32::from(!is_pass), "{stdout}");
        report
    }

    #[track_caller]
    fn fails_with(&self, args: &str, cause: &str) {
        let (status, stdout, stderr) = self.run(args);
        assert!(status == 2 && stdout.is_empty() && stderr.contains(cause), "{args}: {stderr}");
    }
}

/// The report on one file.
#[track_caller]
fn inspect(bytes: impl AsRef<[u8]>, options: &str) -> Report {
    Folder::new().write("file", bytes).json(&format!("inspect file {options}"))
}

struct Report(Value);

impl Report {
    fn result(&self) -> &str {
        self.0["finding"]["result"].as_str().unwrap()
    }

    #[track_caller]
    fn at(&self, path: &str) -> &Value {
        self.0.pointer(path).unwrap_or_else(|| panic!("no {path} in {}", self.0))
    }

    #[track_caller]
    fn promise(&self, name: &str) -> &str {
        let mut rows = self.0["promises"].as_array().unwrap().iter();
        rows.find(|row| row["promise"] == name).unwrap()["result"].as_str().unwrap()
    }

    /// These fields of each listed row, as one line a row, with each URL's path alone.
    fn rows(&self, table: &str, fields: &[&str]) -> Vec<String> {
        let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let line = |row: &Value| Vec::from_iter(fields.iter().map(|it| cell(&row[it]))).join(" ");
        let rows = self.at(table)["listed"].as_array().unwrap().iter();
        rows.map(|row| line(row).replace("https://example.com", "")).collect()
    }

    fn breaches(&self) -> Vec<String> {
        self.rows("/breaches", &["promise", "url"])
    }
}
