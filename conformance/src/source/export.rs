//! An exported log, item by item. It may be larger than memory, so only one chain is kept.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex};

use anyhow::ensure;
use knigge_policy::log::{Digest, Item, Lines, Reader, Replayed};

use super::ahead::{Line, each_line, locked};

/// A chain's control files stay in memory while it is read.
const MAX_FILE_BYTES: usize = 1 << 30;

/// The control files of the chain that is being read.
pub type Files = HashMap<Digest, Arc<[u8]>>;

/// Shows each line to `judge`, with what `replay` has made of it, and with the reader that has checked
/// it. Returns that reader with the faults that only the end reveals.
pub fn read(
    log: impl Read,
    replay: impl FnMut(&Item) -> Replayed + Send,
    mut judge: impl FnMut(&Line, &Mutex<Reader>) -> anyhow::Result<()> + Send,
) -> anyhow::Result<Reader> {
    let shared = Mutex::default();
    each_line(Lines::new(log), &shared, replay, |line| judge(line, &shared))?;
    let mut reader = std::mem::take(&mut *locked(&shared));
    reader.finish()?;
    Ok(reader)
}

/// Whether a file that starts so is an exported log.
pub fn is_export(start: &[u8]) -> bool {
    memchr::memmem::find(start, br#"{"knigge_log""#).is_some()
}

/// The chain that is being read.
#[derive(Default)]
pub struct Chain {
    pub site: String,
    pub files: Files,
    file_bytes: usize,
}

impl Chain {
    pub fn new(site: String) -> Self {
        Self { site, ..Self::default() }
    }

    pub fn add_file(&mut self, digest: Digest, bytes: Arc<[u8]>) -> anyhow::Result<()> {
        self.file_bytes += bytes.len();
        ensure!(
            self.file_bytes <= MAX_FILE_BYTES,
            "the control files of {} exceed 1 GiB",
            self.site
        );
        self.files.insert(digest, bytes);
        Ok(())
    }
}
