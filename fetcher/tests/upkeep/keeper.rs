//! A crawler on injected time whose state lies in either store, and can be backed up, restored and
//! tampered with.

use std::io::Cursor;
use std::ops::{ControlFlow, Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::time::Duration;

use knigge::gate::{Case, Gate, Order};
use knigge::policy::{Profile, Timestamp};
use knigge::{Clock, Filter, Receipt, RecoverOptions, Recovered, State};
use knigge_conformance::verify::{self, Audit, Promise};
use serde_json::Value;

use crate::bot::{Bot, json_lines, site};
use crate::database::Database;
use crate::support::{Reply, Request};

pub const NONE: &[&str] = &[];

pub enum Store {
    Folder,
    Postgres(Database),
}

pub enum Backup {
    File(Vec<u8>),
    Postgres(Database),
}

pub struct Keeper {
    bot: Bot,
    store: Store,
}

impl Deref for Keeper {
    type Target = Bot;

    fn deref(&self) -> &Bot {
        &self.bot
    }
}

impl DerefMut for Keeper {
    fn deref_mut(&mut self) -> &mut Bot {
        &mut self.bot
    }
}

/// Whatever a test has done to the state, its tallies must be those of its rows.
impl Drop for Keeper {
    fn drop(&mut self) {
        if std::thread::panicking() || self.sql("SELECT 1 FROM tallies").is_err() {
            return;
        }
        let recount = "CREATE TEMPORARY TABLE sums (difference BIGINT CHECK (difference = 0));
            INSERT INTO sums SELECT SUM(amount) FROM (
                SELECT name, reason, amount FROM tallies
                UNION ALL SELECT 'entries', '', -entries FROM sites
                UNION ALL SELECT 'pages', '', -1 FROM tasks WHERE expires IS NOT NULL
                UNION ALL SELECT phase, reason, -1 FROM tasks WHERE phase <> 'queued'
                UNION ALL SELECT phase, '', -1 FROM tasks WHERE phase = 'queued'
                UNION ALL SELECT 'hosts', '', -1 FROM tasks WHERE phase = 'queued' GROUP BY site, host
            ) parts GROUP BY name, reason";
        self.sql(recount).unwrap();
    }
}

/// Each host has a home page that links to `/a` and to a refused page. One named `rest` asks for 60
/// days at `/a`, and one named `many` has 400 pages.
fn web(request: &Request) -> Reply {
    match (request.host.split('.').next().unwrap(), request.path.as_str()) {
        ("rest", "/a") => Reply::status(429).header("Retry-After", "5184000"),
        ("many", "/") => Reply::links((0..400).map(|number| format!("/{number}"))),
        ("caret", "/") => Reply::links(["/a^b"]),
        (_, "/") => Reply::links(["/a", "/private"]),
        _ => Reply::page(),
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1").join(name)
}

pub fn urls(lines: &[Value]) -> Vec<String> {
    let mut urls: Vec<String> =
        lines.iter().map(|line| line["url"].as_str().unwrap().into()).collect();
    urls.sort();
    urls
}

pub fn audit(log: &[u8], against: Option<&[u8]>) -> Audit {
    let against = against.map(|earlier| Box::new(Cursor::new(earlier.to_vec())) as _);
    verify::audit(log, verify::Options { against, ..Default::default() }, |_| {}).unwrap()
}

#[track_caller]
pub fn verified(log: &[u8], against: Option<&[u8]>) -> Audit {
    let audit = audit(log, against);
    let broken: Vec<_> = audit.conduct.broken().map(|tally| &tally.breaches.listed[0]).collect();
    assert!(audit.passed(), "{:#?}\n{:#?}\n{broken:#?}", audit.integrity, audit.replay.differences);
    audit
}

pub fn broken(audit: &Audit) -> Vec<Promise> {
    audit.conduct.broken().map(|tally| tally.promise).collect()
}

impl Keeper {
    /// Under `search-index` with these changes.
    pub fn new(store: Store, changes: &str) -> Self {
        let mut bot =
            Bot::with("search-index", changes, site("User-agent: *\nDisallow: /private\n", web));
        std::fs::create_dir(bot.state_folder()).unwrap();
        std::fs::write(bot.state_folder().join("master.key"), "1".repeat(64)).unwrap();
        if let Store::Postgres(database) = &store {
            (bot.state, bot.options.key_file) =
                (database.url.as_str().into(), Some(bot.state_folder().join("master.key")));
        }
        Self { bot, store }
    }

    /// With a state that the first release left an hour ago, and its last export.
    pub fn released(store: Store, name: &str) -> (Self, Vec<u8>) {
        Self::stored_in(store, &fixture(name), "2026-12-27T13:40:00Z".parse().unwrap())
    }

    /// With the state and the last export that a folder of fixtures has.
    pub fn stored_in(store: Store, folder: &Path, now: Timestamp) -> (Self, Vec<u8>) {
        let mut keeper = Self::new(store, "");
        let read = |file: &str| std::fs::read(folder.join(file)).unwrap();
        keeper.options.profile = Some(Profile::parse(&read("profile.toml")).unwrap());
        keeper.clock.set(now);
        let log = match &keeper.store {
            Store::Folder => {
                std::fs::write(keeper.file(), read("state.sqlite")).map(|()| "log.jsonl").unwrap()
            }
            Store::Postgres(database) => {
                database.run(str::from_utf8(&read("postgres.sql")).unwrap());
                "postgres-log.jsonl"
            }
        };
        (keeper, read(log))
    }

    fn file(&self) -> PathBuf {
        self.state_folder().join("state.sqlite")
    }

    pub fn open(&self) -> State {
        self.try_open().unwrap()
    }

    pub fn pass(&self, time: Duration) {
        self.clock.sleep(time);
    }

    pub fn set_back(&self, time: Duration) {
        self.clock.set(Timestamp::from_micros(self.now().as_micros() - time.as_micros() as i64));
    }

    /// Crawls from the home pages of these hosts, without an audit. Returns the requests of that
    /// run.
    pub fn try_visit(&self, hosts: &[&str]) -> Result<Vec<Request>, knigge::Error> {
        let (before, seeds) = (
            self.web.requests().len(),
            hosts.iter().map(|it| format!("http://{it}/").parse().unwrap()),
        );
        self.try_open()?.crawl(seeds, &self.crawl, |_| ControlFlow::Continue(()))?;
        Ok(self.web.requests().split_off(before))
    }

    pub fn visit(&self, hosts: &[&str]) -> Vec<Request> {
        self.try_visit(hosts).unwrap()
    }

    pub fn opt_out(&self, host: &str, subdomains: bool) -> Receipt {
        self.open().opt_out(&[host], subdomains).unwrap().remove(0).unwrap()
    }

    /// For a case that came in this long ago.
    pub fn case(&self, id: &str, age: Duration) -> Gate {
        let received = Timestamp::from_micros(self.now().as_micros() - age.as_micros() as i64);
        self.open().gate().for_case(Case::new(Some(id), Some(received)).unwrap())
    }

    pub fn erase(&self, url: &str, is_prefix: bool) -> Order {
        self.open().gate().erase(&[url.parse().unwrap()], is_prefix).unwrap().remove(0)
    }

    pub fn try_recover(
        &self,
        from: Option<&[u8]>,
        clock: bool,
    ) -> Result<Recovered, knigge::Error> {
        let mut options = RecoverOptions::default();
        (options.from, options.clock) = (from.map(|log| Box::new(log) as _), clock);
        self.open().gate().recover(options)
    }

    /// What `export --site` writes.
    pub fn of(
        &self,
        host: &str,
        export: fn(&mut State, &Filter, &mut Vec<u8>) -> Result<u64, knigge::Error>,
    ) -> Vec<u8> {
        let (mut filter, mut out) = (Filter::default(), Vec::new());
        filter.host = Some(host.into());
        export(&mut self.open(), &filter, &mut out).unwrap();
        out
    }

    pub fn pages_of(&self, host: &str) -> Vec<String> {
        urls(&json_lines(&self.of(host, |state, filter, out| state.export_pages(filter, out))))
    }

    pub fn log_of(&self, host: &str) -> Vec<u8> {
        self.of(host, |state, filter, out| state.export_log(filter, out))
    }

    /// Runs a statement past the crawler. Returns the store's objection, if it has one.
    pub fn sql(&self, sql: &str) -> Result<(), String> {
        match &self.store {
            Store::Folder => rusqlite::Connection::open(self.file())
                .unwrap()
                .execute_batch(sql)
                .map_err(|it| it.to_string()),
            Store::Postgres(database) => database
                .connect()
                .batch_execute(&format!("SET search_path = knigge; {sql}"))
                .map_err(|it| format!("{it:?}")),
        }
    }

    /// The SQL for these hex digits as bytes.
    pub fn bytes(&self, digits: &str) -> String {
        match self.store {
            Store::Folder => format!("x'{digits}'"),
            Store::Postgres(_) => format!("decode('{digits}', 'hex')"),
        }
    }

    pub fn back_up(&self) -> Backup {
        match &self.store {
            Store::Folder => Backup::File(std::fs::read(self.file()).unwrap()),
            Store::Postgres(database) => Backup::Postgres(database.copy()),
        }
    }

    pub fn restore(&mut self, backup: &Backup) {
        match backup {
            Backup::File(bytes) => std::fs::write(self.file(), bytes).unwrap(),
            Backup::Postgres(database) => self.state = database.url.as_str().into(),
        }
    }
}
