//! What an earlier export showed of each entry. It is kept on disk, and read again only for a chain
//! that has lost something since.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use knigge_policy::log::{Digest, Entry};
use knigge_policy::{Timestamp, Url};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Shown<'a> {
    pub seq: u64,
    pub commitment: Digest,
    /// `None` if it was erased already, or a later release wrote it.
    pub facts: Option<Facts<'a>>,
}

/// What decides whether an entry may go.
#[derive(Serialize, Deserialize)]
pub(super) struct Facts<'a> {
    pub at: Timestamp,
    pub expires: bool,
    pub erased_with: Option<Cow<'a, str>>,
    pub page: Option<Cow<'a, Url>>,
}

pub(super) struct Entries {
    file: BufWriter<File>,
    length: u64,
}

impl Entries {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile()?), length: 0 })
    }

    /// Where the next one will stand.
    pub fn end(&self) -> u64 {
        self.length
    }

    pub fn add(&mut self, entry: &Entry) -> io::Result<()> {
        let facts = entry.record().map(|record| Facts {
            at: record.at(),
            expires: record.expires(),
            erased_with: record.erased_with().map(Cow::Borrowed),
            page: record.page().map(Cow::Borrowed),
        });
        let shown = Shown { seq: entry.seq(), commitment: entry.commitment(), facts };
        let line = serde_json::to_string(&shown)? + "\n";
        self.length += line.len() as u64;
        self.file.write_all(line.as_bytes())
    }

    /// Nothing can be added afterwards.
    pub fn each(&mut self, part: &Range<u64>, mut visit: impl FnMut(Shown<'_>)) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(part.start))?;
        for line in BufReader::new(self.file.get_ref().take(part.end - part.start)).lines() {
            visit(serde_json::from_str(&line?)?);
        }
        Ok(())
    }
}
