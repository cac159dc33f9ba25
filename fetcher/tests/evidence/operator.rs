//! A state folder and a server, worked through the library on injected time or through the program
//! on real time.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use knigge::policy::log::Record;
use knigge::policy::{Profile, Timestamp, units};
use knigge::{Clock, CrawlOptions, Filter, Options, State};
use knigge_conformance::verify::{self, Audit};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Reply, Server, TestClock};

pub const KNIGGE: &str = env!("CARGO_BIN_EXE_knigge");

/// A site of three pages. Each word that starts with `zq` marks what it is and whose, as in
/// `zqtext-news.example`.
pub fn marked_site(host: &str, path: &str) -> Reply {
    if path == "/robots.txt" {
        return Reply::text(format!("User-agent: *\nDisallow: /zqrule-{host}\n"));
    }
    if path.ends_with(".json") {
        return Reply::status(404);
    }
    let text = format!("zqtext-{host} ").repeat(400);
    let links = format!(
        "<a href=/zqpath-{host}/1>1</a><a href=/zqpath-{host}/2>2</a><a href=/zqrule-{host}>3</a>"
    );
    let head = format!("<title>zqtext-{host}</title><meta name=description content=zqtext-{host}>");
    Reply::html(format!(
        "<!doctype html>{head}<h1>zqtext-{host}</h1><p>{text}</p><video src={path}></video>{links}"
    ))
    .header("Set-Cookie", &format!("id=zqcookie-{host}"))
    .header("ETag", &format!("\"zqetag-{host}\""))
}

pub struct Operator {
    pub server: Server,
    pub folder: TempDir,
    clock: Arc<TestClock>,
    profile: String,
}

/// A process that is killed when the test ends, however it ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Operator {
    /// `profile` is TOML without an identity.
    pub fn new(
        profile: &str,
        respond: impl Fn(&str, &str) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let profile = format!(
            "identity = {{ token = 'ExampleBot', url = 'https://example.org/bot' }}\n{profile}"
        );
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("profile.toml"), &profile).unwrap();
        // Far enough back for the program, on real time, to come later than the library, and not so
        // far that it doubts the clock.
        let start = SystemTime::now() - Duration::from_secs(170 * 86_400);
        Self {
            server: Server::start(move |request| respond(&request.host, &request.path)),
            folder,
            clock: TestClock::at(start.into()),
            profile,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Opens the state on injected time. While it is open, its write-ahead log stays in the folder.
    pub fn open(&self) -> State {
        let mut options = Options::default();
        options.profile = Some(Profile::parse(self.profile.as_bytes()).unwrap());
        options.dangerous_clock = Some(self.clock.clone());
        State::open(self.path("knigge-state"), &options).unwrap()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn pass(&self, time: &str) {
        self.clock.sleep(units::parse_duration(time).unwrap());
    }

    pub fn crawl(&self, state: &mut State, hosts: &[&str]) {
        let mut options = CrawlOptions::default();
        (options.network.proxy, options.network.dangerous_allow_private) =
            (Some(self.server.url("")), true);
        let seeds = hosts.iter().map(|host| format!("http://{host}/").parse().unwrap());
        state.crawl(seeds, &options, |_| ControlFlow::Continue(())).unwrap();
    }

    /// Runs the program. Returns its exit status, stdout and stderr.
    pub fn knigge(&self, arguments: &[&str]) -> (i32, String, String) {
        let output =
            Command::new(KNIGGE).current_dir(&self.folder).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> String {
        let (status, output, error) = self.knigge(arguments);
        assert_eq!(status, 0, "{arguments:?}: {error}");
        output
    }

    /// The arguments of a crawl through the server.
    pub fn crawl_arguments(&self, hosts: &[impl AsRef<str>]) -> Vec<String> {
        let fixed = [
            "crawl",
            "--profile",
            "profile.toml",
            "--allow-private",
            "--proxy",
            &self.server.url(""),
        ];
        fixed
            .into_iter()
            .map(Into::into)
            .chain(hosts.iter().map(|host| format!("http://{}/", host.as_ref())))
            .collect()
    }

    pub fn spawn(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Running {
        Running(
            Command::new(KNIGGE)
                .current_dir(&self.folder)
                .args(arguments)
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// Every file of the state folder, by name.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let read = |path: &Path| {
            (path.file_name().unwrap().to_str().unwrap().into(), fs::read(path).unwrap())
        };
        fs::read_dir(self.path("knigge-state"))
            .unwrap()
            .map(|entry| read(&entry.unwrap().path()))
            .collect()
    }

    /// Whether any file of the state folder holds these bytes.
    pub fn holds(&self, needle: impl AsRef<[u8]>) -> bool {
        self.files().values().any(|bytes| memchr::memmem::find(bytes, needle.as_ref()).is_some())
    }
}

/// Fills a small file system but for this many bytes, until the file is dropped.
pub fn fill(disk: &TempDir, free_bytes: u64) -> fs::File {
    let mut ballast = tempfile::tempfile_in(disk).unwrap();
    assert!((0..=1 << 14).any(|_| ballast.write_all(&[1; 4096]).is_err()), "the disk is not small");
    ballast.set_len(ballast.metadata().unwrap().len() - free_bytes).unwrap();
    ballast
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn urls(lines: &[Value]) -> Vec<&str> {
    let mut urls: Vec<&str> = lines.iter().map(|line| line["url"].as_str().unwrap()).collect();
    urls.sort_unstable();
    urls
}

fn exported(export: impl FnOnce(&mut Vec<u8>) -> Result<u64, knigge::Error>) -> String {
    let mut bytes = Vec::new();
    export(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn pages(state: &mut State) -> Vec<Value> {
    json_lines(&exported(|out| state.export_pages(&Filter::default(), out)))
}

pub fn removals(state: &mut State) -> Vec<Value> {
    json_lines(&exported(|out| state.export_removals(&Filter::default(), out)))
}

pub fn log(state: &mut State, host: Option<&str>) -> String {
    let mut filter = Filter::default();
    filter.host = host.map(Into::into);
    exported(|out| state.export_log(&filter, out))
}

/// Audits a log, and returns its records too.
pub fn audit(log: &str, earlier: Option<&str>) -> (Audit, Vec<Record>) {
    let against = earlier.map(|earlier| Box::new(std::io::Cursor::new(earlier.to_owned())) as _);
    let (options, mut records) = (verify::Options { against, ..Default::default() }, Vec::new());
    (
        verify::audit(log.as_bytes(), options, |seen| records.extend(seen.record.cloned()))
            .unwrap(),
        records,
    )
}

/// Asserts that a log passes all three checks.
#[track_caller]
pub fn verified(log: &str, earlier: Option<&str>) -> (Audit, Vec<Record>) {
    let (audit, records) = audit(log, earlier);
    let broken: Vec<_> = audit.conduct.broken().map(|tally| &tally.breaches.listed[0]).collect();
    assert!(
        audit.passed(),
        "{:#?}\n{:#?}\n{broken:#?}",
        audit.integrity.faults,
        audit.replay.differences
    );
    (audit, records)
}
