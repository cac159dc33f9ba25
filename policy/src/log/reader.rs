//! Reading an exported log line by line, and checking that it is intact.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::anchor::Anchors;
use super::chain::commit;
use super::export::{Line, Preamble, Proof, Selection};
use super::open_chain::OpenChain;
use super::{
    Anchor, Chain, Checkpoint, Event, Expiry, FORMAT, Heads, Link, PublicKey, Record, Stamp,
};
use crate::base::{Digest, Error, ErrorKind, Hex, printable};
use crate::profile::Profile;

const MAX_MESSAGE: usize = 500;

/// What one line holds.
#[derive(Debug)]
#[non_exhaustive]
pub enum Item {
    /// A profile that later records name.
    Profile(Digest, Box<Profile>),
    /// The start of a site's chain.
    Site(String),
    /// What stands for the site's oldest entries.
    Expired(Expiry),
    /// A control file of the site.
    File(Digest, Arc<[u8]>),
    /// An entry of the site's chain.
    Entry(Box<Entry>),
    /// An entry that a later release wrote, or one that follows such an entry in its chain. Its
    /// bytes are checked, but it comes without a record, since this release could misread it.
    Later(Box<Entry>),
    /// That a stamped checkpoint covers the site's chain up to here, and no further.
    Anchor(Box<Anchor>),
    /// An empty line, or one that only serves the check.
    Other,
}

/// An entry of a chain.
#[derive(Debug)]
pub struct Entry {
    seq: u64,
    commitment: Digest,
    hash: Digest,
    link: Option<Link>,
    record: Option<Record>,
}

impl Entry {
    /// Its number in the chain, from 1.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The digest of its salt and its record, which outlasts both.
    pub fn commitment(&self) -> Digest {
        self.commitment
    }

    /// The head of the chain after it, which commits to every entry so far.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The entry as a store keeps it, when `knigge-gate` reads it for a recovery. Else `None`.
    #[doc(hidden)]
    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    /// What it says, unless it was erased.
    pub fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }
}

/// The part of reading a line that depends on no other, and takes half of the time. Any thread can do
/// it for [`Reader::read_prepared`].
#[derive(Debug)]
pub struct Prepared(Option<Box<Entry>>);

impl Prepared {
    /// Hashes and parses an entry that is spelt as [`Export`](super::Export) spells it. Any other line is
    /// left to the reader.
    pub fn new(text: &str) -> Self {
        let entry = || {
            let (seq, rest) = text.strip_prefix(r#"{"entry":{"seq":"#)?.split_once(',')?;
            let rest = rest.strip_prefix(r#""record":"#)?.strip_suffix(r#""}}"#)?;
            let (rest, hash) = rest.split_at_checked(rest.len().checked_sub(64)?)?;
            let rest = rest.strip_suffix(r#"","hash":""#)?;
            let (rest, salt) = rest.split_at_checked(rest.len().checked_sub(32)?)?;
            // White space around the record would not be hashed.
            let payload = rest.strip_suffix(r#","salt":""#);
            let payload = payload.filter(|it| it.starts_with('{') && it.ends_with('}'))?;
            Some(Box::new(Entry {
                seq: serde_json::from_str(seq).ok()?,
                commitment: commit(&salt.parse::<Hex<16>>().ok()?.0, payload),
                hash: hash.parse().ok()?,
                link: None,
                record: Some(serde_json::from_str(payload).ok()?),
            }))
        };
        Self(entry())
    }
}

/// Reads an exported log, and checks its chains and signatures as it goes.
///
/// A fault does not stop it: it goes on with what can still be read. Nothing that it returns is
/// trustworthy unless, after [`finish`](Self::finish), it has found no fault and its
/// [key](Self::public_key) is the operator's. An [`Item::Later`] is no fault, but leaves a part of
/// the log unread.
#[derive(Debug, Default)]
pub struct Reader {
    line: u32,
    faults: Vec<Error>,
    header: Option<(PublicKey, bool)>,
    checkpoints: Vec<Checkpoint>,
    /// The number before which a record says that they have expired.
    first_checkpoint: u64,
    anchors: Anchors,
    selection: Option<Selection>,
    profiles: BTreeSet<Digest>,
    later_profiles: BTreeSet<Digest>,
    keeps_links: bool,
    profile_texts: Vec<String>,
    sites: BTreeSet<String>,
    leaves: Vec<Digest>,
    open: Option<OpenChain>,
    has_ended: bool,
}

impl Reader {
    /// A reader whose entries come with their [links](Entry::link), and that keeps the
    /// [profiles](Self::profile_texts), to put them back into a store.
    #[doc(hidden)]
    pub fn keeping_links() -> Self {
        Self { keeps_links: true, ..Self::default() }
    }

    /// Reads the next line.
    ///
    /// # Errors
    /// If the file is no log, or of a later format. Damage to a log is a
    /// [fault](Self::take_faults), not an error.
    pub fn read(&mut self, text: &str) -> Result<Item, Error> {
        self.line = self.line.saturating_add(1);
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(Item::Other);
        }
        let line = serde_json::from_str::<Line<'_>>(text);
        if self.header.is_none() {
            // A later format may have other fields, so its number is read alone.
            if let Ok(Preamble { knigge_log }) = serde_json::from_str(text) {
                crate::base::json::check_format("log", knigge_log.format, FORMAT)?;
            }
            let Ok(Line::KniggeLog { public_key, complete, .. }) = line else {
                let message = "this is not a Knigge log, which is JSON Lines and starts with a \
                               whole {\"knigge_log\":…} line";
                return Err(Error::at_line(self.line, message));
            };
            self.header = Some((public_key, complete));
            return Ok(Item::Other);
        }
        let item = line
            .map_err(|error| format!("the line cannot be read: {error}"))
            .and_then(|line| self.take(line));
        Ok(self.or_fault(item))
    }

    /// The same for a line whose entry another thread may have read already.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    #[doc(hidden)]
    pub fn read_prepared(&mut self, text: &str, prepared: Prepared) -> Result<Item, Error> {
        match prepared.0 {
            Some(entry) if self.header.is_some() && !self.has_ended && !self.keeps_links => {
                self.line = self.line.saturating_add(1);
                let item = self.take_entry(entry);
                Ok(self.or_fault(item))
            }
            _ => self.read(text),
        }
    }

    fn or_fault(&mut self, item: Result<Item, String>) -> Item {
        item.unwrap_or_else(|fault| {
            self.fault(fault);
            Item::Other
        })
    }

    /// Says that there are no more lines.
    ///
    /// # Errors
    /// If there was none at all.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.header.ok_or_else(|| Error::new("this is not a Knigge log: it is empty"))?;
        if !std::mem::replace(&mut self.has_ended, true) {
            self.close_chain();
            self.fault("the log is cut off: its signed last line is missing");
        }
        Ok(())
    }

    /// The damage found since the last call, each with its line.
    #[must_use = "a log with a fault is not to be trusted"]
    pub fn take_faults(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.faults)
    }

    /// The key that the log names as its signer.
    pub fn public_key(&self) -> Option<PublicKey> {
        self.header.map(|header| header.0)
    }

    /// Whether the log holds every chain that its last checkpoint covers.
    pub fn is_complete(&self) -> bool {
        self.header.is_some_and(|header| header.1)
    }

    /// The checkpoints so far, oldest first.
    pub fn checkpoints(&self) -> &[Checkpoint] {
        &self.checkpoints
    }

    /// The outside timestamps so far, oldest first. Their signatures are not checked.
    pub fn stamps(&self) -> &[Stamp] {
        &self.anchors.stamps
    }

    /// The text of each profile so far, if the reader [keeps links](Self::keeping_links).
    #[doc(hidden)]
    pub fn profile_texts(&self) -> &[String] {
        &self.profile_texts
    }

    fn take(&mut self, line: Line<'_>) -> Result<Item, String> {
        match line {
            _ if self.has_ended => Err("a line follows the signed end of the log".into()),
            Line::KniggeLog { .. } => Err("a second header follows the first".into()),
            Line::Checkpoint(checkpoint) => {
                self.take_checkpoint(checkpoint.into_owned()).map(|()| Item::Other)
            }
            Line::Stamp { checkpoint, digest, token } => {
                self.take_stamp(checkpoint, digest, &token).map(|()| Item::Other)
            }
            Line::Anchor { checkpoint, entries, head, proof } => {
                let (chain, is_complete) = (self.open()?.at(entries, head), self.is_complete());
                let anchor = self.anchors.add(chain, (checkpoint, entries), proof, is_complete)?;
                Ok(Item::Anchor(Box::new(anchor)))
            }
            Line::Profile { digest, text } => {
                require(Digest::of(text.as_bytes()) == digest, "a profile was changed")?;
                self.profile_texts.extend(self.keeps_links.then(|| text.to_string()));
                let profile = Profile::parse_logged(&text).ok();
                if profile.is_some() { &mut self.profiles } else { &mut self.later_profiles }
                    .insert(digest);
                Ok(profile.map_or(Item::Other, |profile| Item::Profile(digest, Box::new(profile))))
            }
            Line::Site { name, entries, head, proof } => {
                self.close_chain();
                if let Err(fault) = self.open_chain(Chain::resume(&name, entries, head), proof) {
                    self.fault(fault);
                }
                Ok(Item::Site(name.into_owned()))
            }
            Line::Expired(expiry) => self.open()?.expire(expiry).map(|()| Item::Expired(expiry)),
            Line::File { digest, base64 } => {
                let bytes =
                    BASE64_STANDARD.decode(base64).ok().filter(|bytes| Digest::of(bytes) == digest);
                let bytes = bytes.ok_or("a control file was changed")?;
                self.open()?.add_file(digest)?;
                Ok(Item::File(digest, bytes.into()))
            }
            Line::Entry { seq, record, salt, hash } => {
                let (commitment, read) =
                    (commit(&salt.0, record.get()), serde_json::from_str(record.get()));
                let content = || Some((salt.0, record.get().into()));
                let link = self.keeps_links.then(|| Link::new(seq, commitment, hash, content()));
                self.take_entry(Box::new(Entry { seq, commitment, hash, link, record: read.ok() }))
            }
            Line::Erased { seq, commitment, hash } => {
                self.link(seq, commitment, hash)?;
                self.open()?.add_blank(seq);
                let link = self.keeps_links.then(|| Link::new(seq, commitment, hash, None));
                Ok(Item::Entry(Box::new(Entry { seq, commitment, hash, link, record: None })))
            }
            Line::End { sites, signature } => {
                self.close_chain();
                self.has_ended = true;
                let first = self.checkpoints.first().map_or(1, Checkpoint::number);
                if first > self.first_checkpoint.max(1) {
                    self.fault(format!(
                        "the log starts at checkpoint {first}, which no record of an expiry names"
                    ));
                }
                let heads = Heads::from_leaves(std::mem::take(&mut self.leaves));
                let is_covered = self.checkpoints.last().is_some_and(|last| last.covers(&heads));
                require(
                    is_covered || !self.is_complete(),
                    "the chains are not those that the last checkpoint signs",
                )?;
                let key = self.public_key();
                let selection = self.selection()?;
                let is_signed = key.is_some_and(|key| key.has_signed(selection.digest, &signature));
                require(
                    is_signed && selection.sites == sites,
                    "the signature on this export does not fit its chains",
                )?;
                if self.is_complete() {
                    self.anchors.check_roots()?;
                }
                Ok(Item::Other)
            }
        }
    }

    fn take_entry(&mut self, mut entry: Box<Entry>) -> Result<Item, String> {
        let seq = entry.seq;
        let is_linked = self.link(seq, entry.commitment, entry.hash)?;
        entry
            .record
            .take_if(|it| it.revision().is_later() || self.later_profiles.contains(&it.profile()));
        // What was changed is damage, and no sign of a later release.
        let open = self.open()?;
        open.is_later |= entry.record.is_none() && is_linked;
        if open.is_later {
            entry.record = None;
            return Ok(Item::Later(entry));
        }
        let Some(record) = &entry.record else { return Ok(Item::Other) };
        if self.profiles.insert(record.profile()) {
            self.fault(format!("the profile of entry {seq} is missing"));
        }
        if let Err(fault) = self.open()?.add_record(seq, record) {
            self.fault(fault);
        }
        if let Event::CheckpointsExpired { first } = record.event() {
            self.first_checkpoint = self.first_checkpoint.max(*first);
        }
        Ok(Item::Entry(entry))
    }

    fn take_checkpoint(&mut self, checkpoint: Checkpoint) -> Result<(), String> {
        let number = checkpoint.number();
        require(self.selection.is_none(), "a checkpoint stands after the first chain or stamp")?;
        let is_signed = self.public_key().is_some_and(|key| checkpoint.is_signed_by(&key));
        // Whether earlier ones may be missing shows only at the end.
        let is_start = self.checkpoints.is_empty() && number > 1;
        let follows = is_start || checkpoint.follows(self.checkpoints.last());
        self.checkpoints.push(checkpoint);
        require(is_signed, format!("the signature of checkpoint {number} is wrong"))?;
        require(follows, format!("checkpoint {number} does not follow the one before it"))
    }

    fn take_stamp(&mut self, number: u64, digest: Digest, base64: &str) -> Result<(), String> {
        let fault = |why: &str| format!("the stamp of checkpoint {number} is damaged: {why}");
        require(self.leaves.is_empty(), "a stamp stands after the first chain")?;
        let token = BASE64_STANDARD.decode(base64).map_err(|_| fault("it is not base64"))?;
        self.selection()?.add_token(&token);
        let found = self.checkpoints.binary_search_by_key(&number, Checkpoint::number).ok();
        let checkpoint = found.map(|at| &self.checkpoints[at]).filter(|it| it.digest() == digest);
        let checkpoint = checkpoint.ok_or_else(|| fault("the log has no such checkpoint"))?;
        let stamp = Stamp::new(checkpoint, token).map_err(|error| fault(&error.to_string()))?;
        self.anchors.add_stamp(stamp)
    }

    fn selection(&mut self) -> Result<&mut Selection, String> {
        let (last, is_complete) =
            (self.checkpoints.last().ok_or("the log has no checkpoint")?, self.is_complete());
        Ok(self.selection.get_or_insert_with(|| Selection::new(last, is_complete)))
    }

    fn open_chain(&mut self, claimed: Chain, proof: Option<Proof>) -> Result<(), String> {
        let (leaf, site) = (claimed.leaf(), claimed.site().to_owned());
        self.open = Some(OpenChain::new(claimed));
        self.leaves.push(leaf);
        self.selection()?.add(leaf);
        let is_proven = proof
            .zip(self.checkpoints.last())
            .map(|(proof, last)| last.includes(leaf, proof.index, &proof.path));
        require(
            is_proven.unwrap_or(self.is_complete()),
            format!("the last checkpoint does not sign the chain of {site}"),
        )?;
        require(self.sites.insert(site.clone()), format!("{site} has a second chain"))
    }

    /// Returns whether the entry fits its chain.
    fn link(&mut self, seq: u64, commitment: Digest, hash: Digest) -> Result<bool, String> {
        let linked = self.open()?.link(seq, commitment, hash);
        Ok(linked.map_err(|fault| self.fault(fault)).is_ok())
    }

    fn open(&mut self) -> Result<&mut OpenChain, String> {
        self.open.as_mut().ok_or_else(|| "the line stands outside any chain".into())
    }

    fn close_chain(&mut self) {
        let (site, is_complete) =
            (self.open.as_ref().map(|it| it.chain().site()), self.is_complete());
        if let Some(fault) = site.and_then(|site| self.anchors.close_chain(site, is_complete)) {
            self.fault(fault);
        }
        for fault in self.open.take().into_iter().flat_map(OpenChain::close) {
            self.fault(fault);
        }
    }

    fn fault(&mut self, message: impl AsRef<str>) {
        // A message may quote the line, which may have megabytes.
        let message = message.as_ref().replace(" at line 1 column ", " at column ");
        let start = &message[..message.floor_char_boundary(MAX_MESSAGE)];
        let dots = if start.len() < message.len() { "…" } else { "" };
        let fault = Error::at_line(self.line, format!("{}{dots}", printable(start)));
        self.faults.push(fault.with_kind(ErrorKind::Damaged));
    }
}

fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}
