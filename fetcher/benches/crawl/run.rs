//! Setting up a crawl, and running a crawler on it.

use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::server::{self, Seen, Sites};

const IDENTITY: &str = "extends = 'search-index'\nidentity = { token = 'ExampleBot', url = 'https://example.org/bot' }\n";

pub const UNPACED: &str = "pace.gap = '0s'\npace.slow_factor = 0
budget.pages_per_visit = 'unlimited'\nbudget.domain_requests = 'unlimited'\n";

pub struct Run {
    pub seen: Seen,
    mebibytes: f64,
}

impl Run {
    pub fn page_rate(&self) -> f64 {
        self.seen.pages as f64 / self.seen.seconds()
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.0} pages/s, {:.0} MiB", self.page_rate(), self.mebibytes)?;
        match self.seen.handshakes {
            0 => Ok(()),
            all => write!(f, ", {all} handshakes of which {} resumed", self.seen.resumed),
        }
    }
}

/// Sites that are being served, and a folder with the files `profile` and `seeds` for them.
pub struct Crawl {
    sites: Sites,
    pub folder: TempDir,
    /// What `knigge` needs to reach them.
    route: Vec<String>,
}

impl Crawl {
    /// Each host has an address of its own, and its start page is a seed.
    pub fn direct(sites: Sites, hosts: u8, scheme: &str) -> Result<Self> {
        let addresses = Vec::from_iter((1..=hosts).map(|host| Ipv4Addr::new(127, 0, 1, host)));
        let (config, authority) = server::tls(addresses.iter().map(Ipv4Addr::to_string).collect())?;
        let tls = (scheme == "https").then_some(&config);
        let seed = |address| sites.listen(address, 1, tls).map(|it| format!("{scheme}://{it}/0"));
        let seeds = addresses.into_iter().map(seed).collect::<Result<Vec<_>, _>>()?;
        let folder = prepare(UNPACED, seeds.into_iter())?;
        std::fs::write(folder.path().join("ca.pem"), authority)?;
        Ok(Self { sites, folder, route: vec!["--ca-file".into(), "ca.pem".into()] })
    }

    /// The hosts `host0.example` and so on stand behind a proxy, each with this many seeds.
    pub fn named(sites: Sites, conduct: &str, hosts: u64, seeds: u64) -> Result<Self> {
        let proxy = format!("http://{}", sites.listen(Ipv4Addr::LOCALHOST, 4, None)?);
        let of_page =
            |page| (0..hosts).map(move |host| format!("http://host{host}.example/{page}"));
        let folder = prepare(conduct, (0..seeds).flat_map(of_page))?;
        Ok(Self { sites, folder, route: vec!["--proxy".into(), proxy] })
    }

    /// A command of `knigge` on this crawl's key and a state. `KNIGGE_PROGRAM` names another build.
    pub fn knigge(&self, arguments: &[&str], state: &str) -> Command {
        let program = std::env::var_os("KNIGGE_PROGRAM");
        let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_knigge").into()));
        command.args(arguments).args(["--state", state, "--key-file", "key"]);
        command.current_dir(&self.folder);
        command
    }

    pub fn crawler(&self, state: &str) -> Command {
        let arguments = ["crawl", "--profile", "profile", "--seeds", "seeds", "--allow-private"];
        let mut command = self.knigge(&arguments, state);
        command.args(&self.route);
        command
    }

    /// Runs this many processes at once, which must fetch just so many pages between them.
    pub fn run(&self, command: &mut Command, processes: usize, pages: u64) -> Result<Run> {
        command.current_dir(&self.folder).stdout(Stdio::null());
        let children: Result<Vec<_>, _> = (0..processes).map(|_| command.spawn()).collect();
        let mut mebibytes = 0.0;
        for mut child in children? {
            while child.try_wait()?.is_none() {
                mebibytes = peak_mebibytes(child.id()).unwrap_or(mebibytes);
                std::thread::sleep(Duration::from_millis(20));
            }
            ensure!(child.wait()?.success(), "{command:?} failed");
        }
        let seen = self.sites.take_seen();
        ensure!(seen.pages == pages, "the servers saw {} pages, not {pages}", seen.pages);
        Ok(Run { seen, mebibytes })
    }
}

/// The folder lies under `target`, since a temporary folder may be in memory, where a commit costs
/// nothing.
fn prepare(conduct: &str, seeds: impl Iterator<Item = String>) -> Result<TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    std::fs::write(folder.path().join("profile"), [IDENTITY, conduct].concat())?;
    std::fs::write(folder.path().join("seeds"), seeds.map(|seed| seed + "\n").collect::<String>())?;
    Ok(folder)
}

fn peak_mebibytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}

/// The middle one of several measurements.
pub fn median(times: usize, mut measure: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    let mut values = (0..times).map(&mut measure).collect::<Result<Vec<_>>>()?;
    values.sort_by(f64::total_cmp);
    Ok(values[times / 2])
}
