//! Our requests to one publisher, from the log.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::ensure;
use knigge_policy::log::{Digest, Event, Ruling};
use knigge_policy::profile::Addresses;
use knigge_policy::{Connection, Timestamp, Url, host};
use url::Position;

use super::Entry;
use super::addresses::{History, seen_at_site};
use crate::source::{Agent, Observed, Selection};
use crate::verify::Seen;

/// They stay in memory, at about 300 bytes each.
const MAX_REQUESTS: usize = 2_000_000;
/// Our requests for one address that a line is tried against.
const MAX_NEAR: usize = 64;
/// `fetch.timeout` is at most an hour.
const LONGEST: i64 = 3_600_000_000;

/// Times are in microseconds, by our clock.
pub(super) struct Sent {
    pub url: Url,
    pub start: i64,
    /// That of the answer, or else the deadline.
    pub end: i64,
    pub status: Option<u16>,
    seq: u64,
    connection: Option<Connection>,
    key_id: Option<Arc<str>>,
    /// Whether it went to the host that is asked about, as opposed to one beside it.
    pub is_to_host: bool,
}

impl Sent {
    pub fn entry(&self) -> Entry {
        let (time, url) = (Timestamp::from_micros(self.start), self.url.to_string());
        let (connection, key_id) = (self.connection, self.key_id.clone());
        Entry { time, url, status: self.status, entry: self.seq, connection, key_id }
    }

    /// Whether the line is from another of our addresses than the one that this left from.
    pub fn is_from_other(&self, line: &Observed) -> bool {
        let source = self.connection.and_then(seen_at_site);
        source.zip(line.from.logged).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// The least and the most by which the line's clock is ahead, if it is this request. A server
    /// stamps some moment between our permission and our record of the answer.
    pub fn offsets(&self, line: &Observed) -> (i64, i64) {
        (line.time.at().as_micros() - self.end, line.time.latest_start().as_micros() - self.start)
    }

    pub fn distance(&self, line: &Observed, offset: i64) -> i64 {
        let (least, most) = self.offsets(line);
        (least - offset).max(offset - most).max(0)
    }
}

pub struct Ours {
    origin: Url,
    /// They replace the published ones.
    given: Option<Addresses>,
    addresses: History,
    tokens: BTreeSet<String>,
    profiles: BTreeSet<Digest>,
    sent: Vec<Sent>,
    /// The requests without an answer yet, by their site and ticket.
    open: HashMap<(String, u64), usize>,
}

impl Ours {
    pub fn new(origin: Url, given: Option<Addresses>) -> Self {
        let (addresses, tokens, profiles, sent, open) = Default::default();
        Self { origin, given, addresses, tokens, profiles, sent, open }
    }

    /// The crawler's names in the log.
    pub fn name(&self) -> String {
        Vec::from_iter(self.tokens.iter().map(String::as_str)).join(", ")
    }

    pub fn see(&mut self, seen: &Seen<'_>) {
        let Some(record) = seen.record else { return };
        if let Some(identity) = seen.profile.map(|profile| profile.identity()) {
            if self.profiles.insert(record.profile()) {
                self.tokens.extend(identity.token().map(String::from));
            }
            self.addresses.on_profile(identity.addresses().unwrap_or_default(), record.at());
        }
        // Any machine of the crawl could have sent a request that the log lacks.
        if let Event::Response { observed, .. } = record.event() {
            self.addresses
                .on_request(observed.connection().and_then(|it| it.source()), record.at());
        }
        // A log without hosts may serve the name with and without `www`, and those under it.
        let hostname = host::hostname(&self.origin);
        if !host::is_within(record.hostname(), hostname.strip_prefix("www.").unwrap_or(hostname)) {
            return;
        }
        match record.event() {
            Event::Decision {
                task,
                verdict: Ruling::Allow { ticket, deadline, .. },
                key_id,
                ..
            } if self.sent.len() <= MAX_REQUESTS => {
                self.open.insert((seen.site.into(), *ticket), self.sent.len());
                self.sent.push(Sent {
                    url: task.url().clone(),
                    start: record.at().as_micros(),
                    end: deadline.as_micros(),
                    status: None,
                    seq: seen.seq,
                    connection: None,
                    key_id: key_id.clone(),
                    is_to_host: record.hostname() == hostname,
                });
            }
            Event::Response { ticket, observed, .. } => {
                if let Some(number) = self.open.remove(&(seen.site.into(), *ticket)) {
                    let sent = &mut self.sent[number];
                    sent.end = record.at().as_micros().max(sent.start);
                    (sent.status, sent.connection) = (observed.status(), observed.connection());
                    self.addresses.on_request(sent.connection.and_then(seen_at_site), record.at());
                }
            }
            _ => {}
        }
    }

    pub(super) fn finish(mut self) -> anyhow::Result<(Selection, Index)> {
        ensure!(!self.tokens.is_empty(), "the log names no crawler");
        ensure!(
            self.sent.len() <= MAX_REQUESTS,
            "the log has more than {MAX_REQUESTS} requests to this host"
        );
        self.sent.sort_by_key(|sent| sent.start);
        let mut by_target = HashMap::<_, Vec<usize>>::new();
        for (number, sent) in self.sent.iter().enumerate() {
            by_target.entry(target(&sent.url)).or_default().push(number);
        }
        // A line without a host is shown under the scheme and port that we used.
        let used = self.sent.iter().rfind(|sent| sent.is_to_host);
        let selection = Selection {
            agents: self.tokens.iter().filter_map(|token| Agent::new(token).ok()).collect(),
            origin: Some(used.map_or(self.origin, |sent| sent.url.clone())),
            addresses: self.addresses.finish(self.given),
            is_by_site: true,
        };
        let longest = self.sent.iter().map(|it| it.end - it.start).max().unwrap_or(0).min(LONGEST);
        Ok((selection, Index { sent: self.sent, by_target, longest }))
    }
}

pub(super) struct Index {
    /// In the order of time.
    pub sent: Vec<Sent>,
    by_target: HashMap<Vec<u8>, Vec<usize>>,
    longest: i64,
}

impl Index {
    /// Our requests that a line may be, if its clock is ahead by `offset`, give or take `within`.
    pub fn near<'a>(
        &'a self,
        line: &'a Observed,
        offset: i64,
        within: i64,
    ) -> impl Iterator<Item = (usize, &'a Sent)> {
        let numbers = self.by_target.get(&target(&line.url)).map_or(&[][..], Vec::as_slice);
        let at = line.time.latest_start().as_micros() - offset;
        let position = |time| numbers.partition_point(|number| self.sent[*number].start <= time);
        let (first, middle) = (position(at - within - self.longest - 1_000_000), position(at));
        let (first, end) = (first.max(middle.saturating_sub(MAX_NEAR)), position(at + within));
        let near =
            numbers[first..end.min(middle + MAX_NEAR)].iter().map(|it| (*it, &self.sent[*it]));
        near.filter(move |(_, sent)| {
            // Knigge sends no other method.
            line.is_get
                && sent.distance(line, offset) <= within
                && (!line.names_host || host::hostname(&sent.url) == line.hostname())
        })
    }
}

/// The path and query without their escapes, which logs write in their own ways. IIS has `+` for a
/// space.
fn target(url: &Url) -> Vec<u8> {
    let plain =
        percent_encoding::percent_decode_str(&url[Position::BeforePath..Position::AfterQuery]);
    plain.map(|byte| if byte == b'+' { b' ' } else { byte }).collect()
}
