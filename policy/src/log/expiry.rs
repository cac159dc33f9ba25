//! Dropping the start of a chain once it is older than `erasure.log`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Event, Link, Record, Ruling};
use crate::base::{Digest, Error, Timestamp};
use crate::profile::Store;
use crate::task::Task;

/// What stands in place of the start of a chain. The chain's last record of it signs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expiry {
    through: u64,
    pub(super) hash: Digest,
    before: Timestamp,
    pub(super) kept: Digest,
}

impl Expiry {
    /// The number of the last entry that it stands for. Those up to it that are still needed stay,
    /// although they are no longer linked to each other.
    pub fn through(&self) -> u64 {
        self.through
    }

    /// The head of the chain after that entry.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// Each entry that was dropped is older than this.
    pub fn before(&self) -> Timestamp {
        self.before
    }
}

/// The digest of no kept entry.
pub(super) fn none_kept() -> Digest {
    Digest::of(b"knigge-kept-1\0")
}

/// The digest of the kept entries so far, and of one more.
pub(super) fn add_kept(kept: Digest, seq: u64, commitment: Digest, hash: Digest) -> Digest {
    Digest::of_parts(&[kept.as_bytes(), &seq.to_be_bytes(), commitment.as_bytes(), hash.as_bytes()])
}

/// An old entry that may have to stay.
#[derive(Debug, Clone)]
struct Spared {
    seq: u64,
    commitment: Digest,
    hash: Digest,
    files: Vec<Digest>,
}

/// A snapshot before which the chain can be cut, so that all that remains can be replayed.
#[derive(Debug)]
struct Bookmark {
    /// The number and hash of the entry before it.
    after: (u64, Digest),
    files: Vec<Digest>,
    /// The first entry since then that is worth dropping.
    next: Option<(u64, Timestamp)>,
}

/// Finds where to cut one chain, and what stays. See [`Engine::cut`](crate::Engine::cut).
#[derive(Debug)]
pub struct Cut {
    before: Timestamp,
    /// How much longer an entry may stay, so that the cut can fall before a snapshot.
    slack: Duration,
    earlier: Option<Expiry>,
    /// The number and hash of the last old entry.
    last: Option<(u64, Digest)>,
    bookmark: Option<Bookmark>,
    has_young: bool,
    /// The files that the young entries need, and whether a snapshot has ended that list.
    young_files: (BTreeSet<Digest>, bool),
    lasting: Vec<Spared>,
    permissions: BTreeMap<u64, Spared>,
    /// What each stored page rests on: its last full response with its permission, and the reviews
    /// since.
    pages: BTreeMap<Url, Vec<Spared>>,
    /// The last entry of each host that came with each control file.
    files: BTreeMap<(String, Digest), Spared>,
}

impl Cut {
    pub(crate) fn new(before: Timestamp, slack: Duration, earlier: Option<Expiry>) -> Self {
        let (young_files, lasting, permissions, pages, files) = Default::default();
        Self {
            before,
            slack,
            earlier,
            last: earlier.map(|it| (it.through, it.hash)),
            bookmark: None,
            has_young: false,
            young_files,
            lasting,
            permissions,
            pages,
            files,
        }
    }

    /// Takes a task of the site, before any entry. If its page is stored, the entries stay that show
    /// on which terms.
    pub fn spare(&mut self, task: &Task) {
        if task.expires().is_some() && task.history.fetched < self.before {
            self.pages.entry(task.url().clone()).or_default();
        }
    }

    /// Takes the chain's next entry, with its time. Returns whether it needs more.
    ///
    /// # Errors
    /// If the entry cannot be read.
    pub fn see(&mut self, link: &Link, at: Timestamp) -> Result<bool, Error> {
        let read = |(_, payload)| serde_json::from_str::<Record>(payload);
        let record = link.content().map(read).transpose().map_err(|error| {
            Error::damaged(format!("entry {} of the log cannot be read: {error}", link.seq))
        })?;
        let snapshot = record.as_ref().and_then(|record| match record.event() {
            Event::Snapshot(snapshot) => Some(Vec::from_iter(snapshot.site()?.file_digests())),
            _ => None,
        });
        let is_linked = self.earlier.is_none_or(|earlier| link.seq > earlier.through);
        self.has_young |= is_linked && at >= self.before;

        let is_ballast = |record: &Record| {
            record.expires() && !matches!(record.event(), Event::Snapshot(_) | Event::LogExpired(_))
        };
        if let Some(bookmark) = &mut self.bookmark
            && record.as_ref().is_none_or(is_ballast)
        {
            bookmark.next.get_or_insert((link.seq, at));
        }
        if self.has_young {
            let (files, has_ended) = &mut self.young_files;
            files.extend(record.iter().flat_map(Record::files_named));
            *has_ended = snapshot.is_some();
            files.extend(snapshot.into_iter().flatten());
            return Ok(!*has_ended);
        }
        if is_linked {
            if let Some((files, after)) = snapshot.zip(self.last) {
                self.bookmark = Some(Bookmark { after, files, next: None });
            }
            self.last = Some((link.seq, link.hash));
        }
        record.iter().for_each(|record| self.note(link, record));
        Ok(true)
    }

    fn note(&mut self, link: &Link, record: &Record) {
        let &Link { seq, commitment, hash, .. } = link;
        let spared = Spared { seq, commitment, hash, files: Vec::from_iter(record.files_named()) };
        if let Some(digest) = record.file_digest() {
            self.files.insert((record.hostname().into(), digest), spared.clone());
        }
        match (record.event(), record.page().and_then(|url| self.pages.get_mut(url))) {
            _ if !record.expires() => self.lasting.push(spared),
            (Event::Decision { verdict: Ruling::Allow { ticket, .. }, .. }, Some(_)) => {
                self.permissions.insert(*ticket, spared);
            }
            (Event::Response { ticket, observed, kept, .. }, Some(entries)) => {
                let permission = self.permissions.remove(ticket);
                // One that was only confirmed, or has failed since, rests on the answer before.
                let is_full = matches!(observed.status(), Some(200..300)) || entries.is_empty();
                if is_full && *kept != Store::None {
                    *entries = permission.into_iter().chain([spared]).collect();
                }
            }
            (Event::Review { .. }, Some(entries)) => entries.push(spared),
            _ => {}
        }
    }

    /// The bookmark, if what follows it may stay a little longer.
    fn bookmark(&self) -> Option<&Bookmark> {
        let may_stay = |(_, at): (u64, Timestamp)| at + self.slack >= self.before;
        self.bookmark.as_ref().filter(|bookmark| bookmark.next.is_none_or(may_stay))
    }

    /// Whether nothing that remains could be replayed without a new snapshot.
    pub(crate) fn needs_snapshot(&self) -> bool {
        self.bookmark().is_none() && !self.young_files.1
    }

    /// The number of the first entry that a later cut has a reason to drop, if there is one yet.
    pub(crate) fn next(&self) -> Option<u64> {
        match self.bookmark() {
            Some(bookmark) => bookmark.next.map(|(seq, _)| seq),
            None => self.has_young.then(|| self.last.map_or(1, |(seq, _)| seq + 1)),
        }
    }

    /// The new start of the chain, and the numbers of the entries within it that stay. `None` if it
    /// is the old one. `in_use` are the control files of the site's present state.
    pub(crate) fn finish(self, in_use: impl Iterator<Item = Digest>) -> Option<(Expiry, Vec<u64>)> {
        let (through, hash) = self.bookmark().map(|bookmark| bookmark.after).or(self.last)?;
        if self.earlier.is_some_and(|earlier| earlier.through >= through) {
            return None;
        }
        let spared = self.lasting.iter().chain(self.pages.values().flatten());
        let mut kept = BTreeMap::from_iter(spared.map(|it| (it.seq, it)));
        let mut needed = BTreeSet::from_iter(in_use);
        needed.extend(self.bookmark().iter().flat_map(|bookmark| &bookmark.files));
        needed.extend(kept.values().flat_map(|it| &it.files).chain(&self.young_files.0));
        // The delivery of one control file may name our copy of the other.
        while let more @ [_, ..] = &Vec::from_iter(
            (self.files.iter())
                .filter(|((_, digest), it)| needed.contains(digest) && !kept.contains_key(&it.seq)),
        )[..]
        {
            needed.extend(more.iter().flat_map(|(_, it)| &it.files));
            kept.extend(more.iter().map(|(_, it)| (it.seq, *it)));
        }
        kept.retain(|seq, _| *seq <= through);
        let digest = |all, it: &&Spared| add_kept(all, it.seq, it.commitment, it.hash);
        let before = self.earlier.map_or(self.before, |earlier| earlier.before.max(self.before));
        let expiry =
            Expiry { through, hash, before, kept: kept.values().fold(none_kept(), digest) };
        Some((expiry, Vec::from_iter(kept.into_keys())))
    }
}
