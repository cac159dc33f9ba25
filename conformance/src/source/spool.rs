//! Sorting on disk, since evidence comes in any order and may be larger than memory.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::File;

use anyhow::Context;
use grenad::{CompressionType, MergeFunction, Reader, ReaderCursor, Sorter, WriterBuilder};
use knigge_policy::Timestamp;

const MEMORY: usize = 24 << 20;
const FULL: &str = "the temporary folder (TMPDIR) cannot hold the sorted requests";

pub(super) type Sorted = ReaderCursor<File>;

pub(super) struct Spool {
    sorter: Sorter<Distinct>,
    count: u64,
}

/// Every key ends in its own number, so nothing is ever merged.
struct Distinct;

impl MergeFunction for Distinct {
    type Error = Infallible;

    fn merge<'a>(&self, _: &[u8], values: &[Cow<'a, [u8]>]) -> Result<Cow<'a, [u8]>, Infallible> {
        Ok(values[0].clone())
    }
}

/// Sorts by name, and then by time. No name holds a zero byte.
pub(super) fn key(name: &[u8], at: Timestamp) -> Vec<u8> {
    [name, &[0], &at.as_micros().to_be_bytes()].concat()
}

impl Spool {
    pub fn new() -> Self {
        let mut builder = Sorter::builder(Distinct);
        builder.dump_threshold(MEMORY).allow_realloc(false).max_nb_chunks(200).index_levels(2);
        builder.chunk_compression_type(CompressionType::Snappy);
        Self { sorter: builder.build(), count: 0 }
    }

    /// Values of one key stay in the order in which they came.
    pub fn add(&mut self, mut key: Vec<u8>, value: &[u8]) -> anyhow::Result<()> {
        self.count += 1;
        key.extend(self.count.to_be_bytes());
        self.sorter.insert(key, value).context(FULL)
    }

    pub fn finish(self) -> anyhow::Result<Sorted> {
        let mut builder = WriterBuilder::new();
        builder.compression_type(CompressionType::Snappy).index_levels(2);
        let mut writer = builder.build(tempfile::tempfile().context(FULL)?);
        self.sorter.write_into_stream_writer(&mut writer).context(FULL)?;
        Ok(Reader::new(writer.into_inner().context(FULL)?)?.into_cursor()?)
    }
}
