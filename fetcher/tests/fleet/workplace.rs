//! A folder with a profile and a key, from which the program is run on one state.

use std::fs::{self, File};
use std::io::Cursor;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use knigge::policy::log::Record;
use knigge_conformance::verify::{self, Audit};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Reply, Request, Server};

pub const IDENTITY: &str = "identity = { token = 'ExampleBot', url = 'https://example.org/bot' }\n";
pub const QUICK: &str = "extends = 'rfc9309'\npace.gap = '10ms'\n";
pub const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

/// Three pages, and a link that robots.txt refuses.
pub fn small_site(request: &Request) -> Reply {
    match request.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private\n"),
        "/" => Reply::links(["/a", "/b", "/private"]),
        "/a" | "/b" => Reply::page(),
        _ => Reply::status(404),
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn json_lines(text: impl AsRef<[u8]>) -> Vec<Value> {
    serde_json::Deserializer::from_slice(text.as_ref()).into_iter().map(Result::unwrap).collect()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Returns the message.
#[track_caller]
pub fn fail(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &[][..]), "{command:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Panics unless the log is intact, replays and kept every promise.
#[track_caller]
pub fn audit(log: &[u8], against: Option<Vec<u8>>, mut visit: impl FnMut(&Record) + Send) -> Audit {
    let against = against.map(|earlier| Box::new(Cursor::new(earlier)) as _);
    let options = verify::Options { against, ..Default::default() };
    let audit =
        verify::audit(log, options, |seen| seen.record.into_iter().for_each(&mut visit)).unwrap();
    assert!(audit.passed(), "{audit:#?}");
    audit
}

pub struct Workplace {
    folder: TempDir,
    pub state: String,
}

impl Workplace {
    pub fn new(state: impl ToString, conduct: &str) -> Self {
        let place = Self { folder: tempfile::tempdir().unwrap(), state: state.to_string() };
        fs::write(place.path("profile"), [IDENTITY, conduct].concat()).unwrap();
        fs::write(place.path("key"), KEY).unwrap();
        place
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The program, out of reach of the user's own variables and password file.
    pub fn program(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_knigge"));
        command.current_dir(&self.folder).env_clear().env("HOME", self.folder.path());
        command
    }

    /// `words` are split at spaces.
    pub fn knigge(&self, words: &str) -> Command {
        let mut command = self.program();
        command.args(words.split_whitespace()).args(["--state", &self.state, "--key-file", "key"]);
        command
    }

    pub fn crawl(&self, proxy: &Server, words: &str) -> Command {
        self.knigge(&format!(
            "crawl --profile profile --allow-private --proxy {} {words}",
            proxy.url("")
        ))
    }

    pub fn status(&self) -> Value {
        json_lines(succeed(&mut self.knigge("status --json"))).remove(0)
    }

    pub fn export(&self, what: &str) -> Vec<u8> {
        succeed(&mut self.knigge(&format!("export {what}")))
    }

    /// `name` is the process's in `pg_stat_activity`.
    pub fn start(&self, name: &str, command: &mut Command) -> Worker {
        let log = self.path(&format!("{name}.log"));
        let command = command
            .env("PGAPPNAME", name)
            .stdout(Stdio::null())
            .stderr(File::create(&log).unwrap());
        Worker { child: command.spawn().unwrap(), name: name.into(), log }
    }
}

/// It is killed when it is dropped.
pub struct Worker {
    child: Child,
    pub name: String,
    log: PathBuf,
}

impl Worker {
    pub fn signal(&self, signal: &str) {
        succeed(Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.child.id())]));
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        until("the worker ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    /// Checks that it was still running, and ends well.
    pub fn stop(mut self) {
        assert!(
            self.child.try_wait().unwrap().is_none(),
            "{} ended early: {}",
            self.name,
            self.log()
        );
        self.signal("TERM");
        assert_eq!(self.exit_status(), Some(0), "{}", self.log());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.log()
                .lines()
                .filter(|line| !line.contains(" url="))
                .for_each(|line| println!("{}: {line}", self.name));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
