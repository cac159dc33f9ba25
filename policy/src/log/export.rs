//! The lines of an exported log, and writing them.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Anchor, Chain, Checkpoint, Expiry, FORMAT, Heads, Link, PublicKey, SigningKey, Stamp};
use crate::base::{Digest, Hex, json};

/// Each line is an object with one key, which names its kind. An unknown field would be text that
/// nothing signs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Line<'a> {
    KniggeLog {
        format: u32,
        public_key: PublicKey,
        complete: bool,
    },
    Checkpoint(Cow<'a, Checkpoint>),
    Stamp {
        checkpoint: u64,
        digest: Digest,
        token: String,
    },
    Profile {
        digest: Digest,
        text: Cow<'a, str>,
    },
    Site {
        name: Cow<'a, str>,
        entries: u64,
        head: Digest,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        proof: Option<Proof>,
    },
    Expired(Expiry),
    File {
        digest: Digest,
        base64: String,
    },
    Entry {
        seq: u64,
        #[serde(borrow)]
        record: &'a RawValue,
        salt: Hex<16>,
        hash: Digest,
    },
    Erased {
        seq: u64,
        commitment: Digest,
        hash: Digest,
    },
    Anchor {
        checkpoint: u64,
        entries: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        head: Option<Digest>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        proof: Option<Proof>,
    },
    End {
        sites: u64,
        signature: Hex<64>,
    },
}

/// What the first line has in every format.
#[derive(Deserialize)]
pub(super) struct Preamble {
    pub knigge_log: Version,
}

#[derive(Deserialize)]
pub(super) struct Version {
    pub format: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Proof {
    pub index: u64,
    pub path: Vec<Digest>,
}

/// What the last line signs: the checkpoint, and which tokens and chains this export shows.
#[derive(Debug)]
pub(super) struct Selection {
    pub digest: Digest,
    pub sites: u64,
}

impl Selection {
    pub fn new(checkpoint: &Checkpoint, is_complete: bool) -> Self {
        let digest = Digest::of_parts(&[
            b"knigge-export-1\0",
            checkpoint.digest().as_bytes(),
            &[is_complete.into()],
        ]);
        Self { digest, sites: 0 }
    }

    pub fn add_token(&mut self, token: &[u8]) {
        self.digest = Digest::of_parts(&[b"knigge-stamp-1\0", self.digest.as_bytes(), token]);
    }

    pub fn add(&mut self, leaf: Digest) {
        self.digest = Digest::of_parts(&[self.digest.as_bytes(), leaf.as_bytes()]);
        self.sites += 1;
    }
}

/// Produces the lines of an exported log, without their line ends. Write them in this order:
///
/// 1. [`header`](Self::header), then every [`checkpoint`](Self::checkpoint), then every
///    [`stamp`](Self::stamp), each oldest first.
/// 2. For each chain, in the order of the [`Heads`]: [`site`](Self::site), each of its
///    [`file`](Self::file)s, each [`entry`](Self::entry). A [`profile`](Self::profile) stands
///    anywhere before the first entry that names it, and an [`anchor`](Self::anchor) right after
///    the last entry that it covers.
/// 3. [`end`](Self::end).
///
/// Write only the control files that an unerased entry of the chain names. In an export of one
/// site, write only the profiles that its entries name, since another site's profile names that
/// site.
#[derive(Debug)]
pub struct Export<'a> {
    key: &'a SigningKey,
    heads: &'a Heads,
    is_complete: bool,
    selection: Selection,
    /// Through which entry the open chain has expired.
    expired: u64,
}

impl<'a> Export<'a> {
    /// `last` is the checkpoint that covers `heads`. An export that leaves out chains is not
    /// complete.
    pub fn new(
        key: &'a SigningKey,
        heads: &'a Heads,
        last: &Checkpoint,
        is_complete: bool,
    ) -> Self {
        Self { key, heads, is_complete, selection: Selection::new(last, is_complete), expired: 0 }
    }

    /// The first line.
    pub fn header(&self) -> String {
        json::write(&Line::KniggeLog {
            format: FORMAT,
            public_key: self.key.public_key(),
            complete: self.is_complete,
        })
    }

    /// The line for a checkpoint.
    pub fn checkpoint(&self, checkpoint: &Checkpoint) -> String {
        json::write(&Line::Checkpoint(Cow::Borrowed(checkpoint)))
    }

    /// The line for an outside timestamp. Each chain then needs its [`Anchor`]s.
    pub fn stamp(&mut self, stamp: &Stamp) -> String {
        self.selection.add_token(stamp.token());
        json::write(&Line::Stamp {
            checkpoint: stamp.checkpoint().number(),
            digest: stamp.checkpoint().digest(),
            token: BASE64_STANDARD.encode(stamp.token()),
        })
    }

    /// The line for an anchor of the open chain.
    pub fn anchor(&self, anchor: &Anchor) -> String {
        json::write(&Line::Anchor {
            checkpoint: anchor.checkpoint(),
            entries: anchor.chain().entries(),
            head: Some(anchor.chain().head()).filter(|_| anchor.chain().entries() < self.expired),
            proof: anchor.proof.clone(),
        })
    }

    /// The line for one of [`Engine::logged_profiles`](crate::Engine::logged_profiles).
    pub fn profile(&self, text: &str) -> String {
        json::write(&Line::Profile { digest: Digest::of(text.as_bytes()), text: text.into() })
    }

    /// The line that opens a chain. `index` is its place among the heads.
    pub fn site(&mut self, index: usize, chain: &Chain) -> String {
        self.selection.add(chain.leaf());
        self.expired = 0;
        let proof = (!self.is_complete)
            .then(|| Proof { index: index as u64, path: self.heads.proof(index) });
        json::write(&Line::Site {
            name: chain.site().into(),
            entries: chain.entries(),
            head: chain.head(),
            proof,
        })
    }

    /// The line for the start of the open chain, if that has expired. It stands before any entry,
    /// and the anchors that fall within it come next.
    pub fn expiry(&mut self, expiry: &Expiry) -> String {
        self.expired = expiry.through();
        json::write(&Line::Expired(*expiry))
    }

    /// The line for a control file of the open chain.
    pub fn file(&self, bytes: &[u8]) -> String {
        json::write(&Line::File {
            digest: Digest::of(bytes),
            base64: BASE64_STANDARD.encode(bytes),
        })
    }

    /// The line for an entry of the open chain.
    pub fn entry(&self, link: &Link) -> String {
        let &Link { seq, commitment, hash, .. } = link;
        match link.content() {
            // The payload goes out byte for byte, since those bytes are what is hashed.
            Some((salt, record)) => {
                format!(
                    r#"{{"entry":{{"seq":{seq},"record":{record},"salt":"{}","hash":"{hash}"}}}}"#,
                    Hex(*salt)
                )
            }
            None => json::write(&Line::Erased { seq, commitment, hash }),
        }
    }

    /// The last line.
    pub fn end(self) -> String {
        json::write(&Line::End {
            sites: self.selection.sites,
            signature: self.key.sign(self.selection.digest),
        })
    }
}
