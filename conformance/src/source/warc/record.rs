//! The framing of WARC records (WARC 1.1, section 4), in any version since 0.17.

use std::io::{self, BufRead, ErrorKind, Read};

use crate::source::shortened;

const MAX_HEADER: u64 = 1 << 20;

/// The fields that anything here reads.
#[derive(Default)]
pub(super) struct Record {
    pub kind: String,
    pub id: String,
    pub target: String,
    pub date: String,
    pub concurrent: Vec<String>,
    pub refers_to_target: String,
    pub refers_to_date: String,
    /// Whether the crawler stored only a part of the block.
    pub is_truncated: bool,
    /// That of the whole block.
    pub length: u64,
    /// The start of an HTTP message or a `warcinfo`. Other blocks are passed over.
    pub block: Vec<u8>,
}

pub(super) struct Records<R> {
    bytes: R,
    /// Damage that was met behind a whole record.
    ahead: Option<io::Error>,
}

impl<R: BufRead> Records<R> {
    pub fn new(bytes: R) -> Self {
        Self { bytes, ahead: None }
    }

    /// The next record, with at most `limit` bytes of its block.
    pub fn next(&mut self, limit: u64) -> io::Result<Option<Record>> {
        self.ahead.take().map_or(Ok(()), Err)?;
        if !self.skip_blank()? {
            return Ok(None);
        }
        let mut record = self.header()?;
        let is_read = matches!(&*record.kind, "request" | "response" | "revisit" | "warcinfo");
        let wanted = if is_read { record.length.min(limit) } else { 0 };
        record.block.reserve_exact(wanted as usize);
        let kept = self.bytes.by_ref().take(wanted).read_to_end(&mut record.block)? as u64;
        let rest = io::copy(&mut self.bytes.by_ref().take(record.length - wanted), &mut io::sink());
        if kept + rest? < record.length {
            return Err(damage("the file ends within a record"));
        }
        // Only reading on checks the record's checksum.
        match self.skip_blank() {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            other => self.ahead = other.err(),
        }
        Ok(Some(record))
    }

    /// Returns whether anything follows.
    fn skip_blank(&mut self) -> io::Result<bool> {
        loop {
            let buffer = self.bytes.fill_buf()?;
            let (length, rest) = (buffer.len(), buffer.trim_ascii_start().len());
            self.bytes.consume(length - rest);
            if rest > 0 || length == 0 {
                return Ok(rest > 0);
            }
        }
    }

    fn header(&mut self) -> io::Result<Record> {
        let (mut header, mut line) = (self.bytes.by_ref().take(MAX_HEADER), Vec::new());
        header.read_until(b'\n', &mut line)?;
        if !super::is_start(&line) {
            return Err(damage("no record begins where the one before it ends"));
        }
        let (mut record, mut length) = (Record::default(), None);
        loop {
            line.clear();
            header.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                return Err(damage("a record's header is cut short, or longer than 1 MiB"));
            }
            if line.trim_ascii().is_empty() {
                record.length = length.ok_or_else(|| damage("a record has no valid length"))?;
                return Ok(record);
            }
            let line = String::from_utf8_lossy(&line);
            let Some((name, value)) = line.split_once(':') else { continue };
            // wget 1.21 puts addresses in brackets too.
            let value = value.trim();
            let value =
                value.strip_prefix('<').and_then(|it| it.strip_suffix('>')).unwrap_or(value);
            match &*name.to_ascii_lowercase() {
                "warc-type" => record.kind = value.to_ascii_lowercase(),
                "warc-record-id" => record.id = shortened(value),
                "warc-target-uri" => record.target = shortened(value),
                "warc-date" => record.date = shortened(value),
                "warc-concurrent-to" if record.concurrent.len() < 4 => {
                    record.concurrent.push(shortened(value))
                }
                "warc-refers-to-target-uri" => record.refers_to_target = shortened(value),
                "warc-refers-to-date" => record.refers_to_date = shortened(value),
                "warc-truncated" | "warc-segment-number" => record.is_truncated = true,
                "content-length" => length = value.parse().ok(),
                _ => {}
            }
        }
    }
}

fn damage(what: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what)
}
