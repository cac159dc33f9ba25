//! The versions of each robots.txt and tdmrep.json, and what each version reserved.
//!
//! A decision cites a file only when it bears on a page. To say when a reservation was still
//! absent, every copy in the log is read again here for the same addresses.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use knigge_policy::log::{Digest, Event, Record};
use knigge_policy::{Code, Engine, Kind, Profile, Reason, Site, Source, Timestamp, Url, host};
use serde::Serialize;

use super::event::refused;
use super::reservations::{Ledger, Look, Use, Watch, grounds, statements};
use crate::source::first_code;

/// For how many addresses a file's reservations are followed.
const MAX_PROBES: usize = 100;
/// The most bytes that are quoted of one file.
const MAX_TEXT: usize = 16 << 10;

/// A file, as long as each read gave the same bytes.
#[derive(Debug, Clone, Serialize)]
pub struct Version {
    pub url: Url,
    pub first_read: Timestamp,
    pub last_read: Timestamp,
    /// When another version was first read.
    pub replaced: Option<Timestamp>,
    /// `None` if the site had no such file.
    pub sha256: Option<Digest>,
    pub text: Option<String>,
    pub is_cut: bool,
    #[serde(skip)]
    pub is_change: bool,
    #[serde(skip)]
    bytes: Option<Arc<[u8]>>,
}

impl Version {
    /// Adds one read to the versions of an address.
    pub fn note(
        versions: &mut Vec<Self>,
        url: Url,
        at: Timestamp,
        file: Option<(Digest, Arc<[u8]>)>,
    ) {
        let (sha256, bytes) = file.unzip();
        let is_change = !versions.is_empty();
        match versions.last_mut() {
            Some(last) if last.sha256 == sha256 => return last.last_read = last.last_read.max(at),
            Some(last) => last.replaced = Some(at),
            None => {}
        }
        let (first_read, last_read) = (at, at);
        versions.push(Self {
            url,
            first_read,
            last_read,
            replaced: None,
            sha256,
            text: None,
            is_cut: false,
            is_change,
            bytes,
        });
    }

    pub fn with_text(mut self) -> Self {
        if let Some(bytes) = self.bytes.take() {
            self.is_cut = bytes.len() > MAX_TEXT;
            self.text = Some(excerpt(&bytes));
        }
        self
    }
}

/// As much of a file as a report quotes.
pub fn excerpt(file: &[u8]) -> String {
    encoding_rs::UTF_8.decode(&file[..file.len().min(MAX_TEXT)]).0.into_owned()
}

struct History {
    kind: Kind,
    profile: (Digest, Arc<Profile>),
    versions: Vec<Version>,
    /// An address for each line of the file that a decision cited.
    cited: BTreeMap<Option<u32>, Url>,
}

/// An engine for each profile, to read files as the crawler did.
#[derive(Default)]
pub struct Judges(HashMap<Digest, Option<Engine>>);

/// The control files of one site, by their address.
#[derive(Default)]
pub struct Files(BTreeMap<Url, History>);

impl Files {
    pub fn see(
        &mut self,
        record: &Record,
        profile: &Arc<Profile>,
        contents: &HashMap<Digest, Arc<[u8]>>,
    ) {
        let Some(task) = record.task() else { return };
        for reason in statements(record.reasons(), &[Source::RobotsTxt, Source::TdmrepJson]) {
            let kind = if reason.source() == Some(Source::RobotsTxt) {
                Kind::Robots
            } else {
                Kind::Tdmrep
            };
            let history = address(task.url(), kind).and_then(|file| self.0.get_mut(&file));
            if let Some(history) = history.filter(|history| history.cited.len() < MAX_PROBES) {
                history.cited.entry(reason.line()).or_insert_with(|| task.url().clone());
            }
        }

        let code = first_code(record);
        if !matches!(
            code,
            Some(Code::RobotsRead | Code::RobotsAbsent | Code::TdmrepRead | Code::TdmrepAbsent)
        ) {
            return;
        }
        let (at, status, sha256) = match (record.event(), task.kind()) {
            (Event::Response { observed, .. }, _) => {
                (record.at(), observed.status(), observed.file())
            }
            // A file that arrives from another host, at the end of its redirects.
            (Event::Decision { robots: Some(copy), .. }, Kind::Robots)
            | (Event::Decision { tdmrep: Some(copy), .. }, Kind::Tdmrep) => {
                (copy.fetched(), copy.status(), copy.digest())
            }
            _ => return,
        };
        let bytes = sha256.and_then(|digest| contents.get(&digest)).cloned();
        let origin = task.owner().map_or(Some(task.url().clone()), |owner| Url::parse(owner).ok());
        let origin = origin.filter(|origin| host::hostname(origin) == task.hostname());
        // A file that is withheld, or missing from the log, is not known to be empty.
        let is_known = !matches!(status, Some(401 | 403)) && bytes.is_some() == sha256.is_some();
        let Some(url) =
            origin.filter(|_| is_known).and_then(|origin| address(&origin, task.kind()))
        else {
            return;
        };
        let profile = (record.profile(), profile.clone());
        let new =
            || History { kind: task.kind(), profile, versions: Vec::new(), cited: BTreeMap::new() };
        let versions = &mut self.0.entry(url.clone()).or_insert_with(new).versions;
        Version::note(versions, url, at, sha256.zip(bytes));
    }

    /// Enters each file's reservations in the ledger, and returns every version.
    pub fn finish(self, judges: &mut Judges, ledger: &mut Ledger) -> Vec<Version> {
        let mut all = Vec::new();
        for (file, history) in self.0 {
            let (digest, profile) = &history.profile;
            if let Some(engine) =
                judges.0.entry(*digest).or_insert_with(|| Engine::new((**profile).clone()).ok())
            {
                history.enter(&file, engine, ledger);
            }
            all.extend(history.versions);
        }
        all
    }
}

impl History {
    fn enter(&self, file: &Url, engine: &Engine, ledger: &mut Ledger) {
        let mut probes: Vec<Url> =
            file.join("/").into_iter().chain(self.cited.values().cloned()).collect();
        let contents = self.versions.iter().filter_map(|version| version.bytes.as_deref());
        let named = contents.filter(|_| self.kind == Kind::Tdmrep).flat_map(locations);
        probes.extend(
            named
                .filter_map(|path| file.join(&path).ok())
                .filter(|url| url.origin() == file.origin())
                .take(MAX_PROBES),
        );
        probes.sort_unstable();
        probes.dedup();
        let mut watches: Vec<(Url, Watch)> =
            probes.into_iter().map(|url| (url, Watch::default())).collect();
        for version in &self.versions {
            let mut site = Site::new(host::site(host::hostname(file)));
            if let Some(bytes) = &version.bytes {
                engine.dangerous_supply(&mut site, file, self.kind, bytes, version.first_read);
            }
            for (probe, watch) in &mut watches {
                let inspection = engine.inspect(&mut site, probe, None, version.first_read);
                let usage = inspection.usage();
                let reasons: Vec<Reason> =
                    statements(usage.reasons(), &[Source::RobotsTxt, Source::TdmrepJson])
                        .cloned()
                        .collect();
                let uses: Vec<Use> = if usage.tdm_reserved() {
                    vec![Use::Mining]
                } else {
                    refused(usage).map(Use::from).collect()
                };
                let found = uses
                    .into_iter()
                    .map(|reserved| (reserved, grounds(&reasons, reserved)))
                    .collect();
                for at in [version.first_read, version.last_read] {
                    ledger.look(
                        watch,
                        &Look { url: file, is_page: false, at, found: &found, is_complete: true },
                    );
                }
            }
        }
    }
}

fn address(within: &Url, kind: Kind) -> Option<Url> {
    within.join(if kind == Kind::Robots { "/robots.txt" } else { "/.well-known/tdmrep.json" }).ok()
}

/// A path that each rule of a tdmrep.json matches, so that a reservation shows even if no page
/// under it was met.
fn locations(bytes: &[u8]) -> Vec<String> {
    let rules: Vec<serde_json::Value> =
        serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).unwrap_or_default();
    rules
        .iter()
        .filter_map(|rule| Some(rule.get("location")?.as_str()?.replace(['*', '$'], "")))
        .collect()
}
