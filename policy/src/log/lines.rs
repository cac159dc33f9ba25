//! The lines of a log file, in any Unicode encoding and with any line ends.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// A control file of 2 MiB takes under 3 MiB. The rest is room for a large site's snapshot or
/// erasure record.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Splits a log as people pass it on, for a [`Reader`](super::Reader): UTF-8, or UTF-16 with a byte
/// order mark.
pub struct Lines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    number: u64,
    follows_cr: bool,
}

impl<R: Read> Lines<R> {
    /// It buffers by itself.
    pub fn new(input: R) -> Self {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self {
            input: BufReader::with_capacity(1 << 16, decoded),
            line: Vec::new(),
            number: 0,
            follows_cr: false,
        }
    }

    /// The next line. A byte that is not UTF-8 is replaced, and so shows as damage to its line.
    ///
    /// # Errors
    /// If the input fails, or a line is longer than 16 MiB.
    pub fn read(&mut self) -> io::Result<Option<Cow<'_, str>>> {
        self.line.clear();
        self.number += 1;
        if std::mem::take(&mut self.follows_cr) && self.input.fill_buf()?.starts_with(b"\n") {
            self.input.consume(1);
        }
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() && self.line.is_empty() {
                return Ok(None);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            if self.line.len() + length > MAX_LINE_BYTES {
                let message = format!(
                    "line {} is longer than 16 MiB, the most that a line of a log may have",
                    self.number
                );
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
            self.line.extend_from_slice(&buffer[..length]);
            self.follows_cr = buffer.get(length) == Some(&b'\r');
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() || length == 0 {
                return Ok(Some(
                    str::from_utf8(&self.line)
                        .map_or_else(|_| String::from_utf8_lossy(&self.line), Cow::from),
                ));
            }
        }
    }
}
