//! A database of its own for each test.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock};

use knigge_policy::Url;
use postgres::{Client, NoTls};

/// Written by a test that restarts the cluster or keeps a write open, which delays erasures in
/// every database.
static CLUSTER: RwLock<()> = RwLock::new(());

static MADE: AtomicU32 = AtomicU32::new(0);

pub struct Database {
    pub url: Url,
    pub name: String,
    admin: String,
    _turn: Box<dyn std::any::Any>,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run this under .ci/postgres"))
}

/// The folder of the cluster that `.ci/postgres` has started. Any other is not ours to restart.
pub fn cluster() -> PathBuf {
    variable("KNIGGE_TEST_POSTGRES_CLUSTER").into()
}

impl Database {
    pub fn new() -> Self {
        Self::create("", Box::new(CLUSTER.read().unwrap_or_else(PoisonError::into_inner)))
    }

    /// A backup, which must not outlive it. Nobody may be connected.
    #[allow(dead_code, reason = "not every test binary takes one")]
    pub fn copy(&self) -> Self {
        Self::create(&format!("TEMPLATE {}", self.name), Box::new(()))
    }

    /// While it lives, no other test uses the cluster.
    pub fn alone() -> Self {
        Self::create("", Box::new(CLUSTER.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn create(options: &str, turn: Box<dyn std::any::Any>) -> Self {
        let admin = variable("KNIGGE_TEST_POSTGRES");
        let name =
            format!("knigge_test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        Client::connect(&admin, NoTls)
            .unwrap()
            .batch_execute(&format!("CREATE DATABASE {name} {options}"))
            .unwrap();
        let mut url: Url = admin.parse().unwrap();
        url.set_path(&name);
        Self { url, name, admin, _turn: turn }
    }

    pub fn connect(&self) -> Client {
        Client::connect(self.url.as_str(), NoTls).unwrap()
    }

    pub fn run(&self, sql: &str) {
        self.connect().batch_execute(sql).unwrap();
    }

    /// `from` is what follows `SELECT count(*) FROM`.
    pub fn count(&self, from: &str) -> i64 {
        self.connect().query_one(&format!("SELECT count(*) FROM {from}"), &[]).unwrap().get(0)
    }

    /// Sets a default for the connections that follow.
    pub fn set(&self, setting: &str) {
        let sql = format!("ALTER DATABASE {} SET {setting}", self.name);
        Client::connect(&self.admin, NoTls).unwrap().batch_execute(&sql).unwrap();
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let _ =
            Client::connect(&self.admin, NoTls).and_then(|mut client| client.batch_execute(&sql));
    }
}
