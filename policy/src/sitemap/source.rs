//! A sitemap's bytes as text, bit by bit and within its limit.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::MAX_BYTES;
use crate::base::compression::End;
use crate::markup::charset::xml_encoding;

/// The bytes that tell the encoding and the format.
const START: u64 = 64 << 10;

/// Lends `read` the body in UTF-8, and says whether it is XML. If `end` is whole, it becomes where
/// the body stops.
pub(super) fn with_text<T>(
    body: impl Read,
    end: &Cell<End>,
    read: impl FnOnce(&mut dyn BufRead, bool) -> T,
) -> T {
    let (mut body, mut start) = (Bounded { body: Some(body), left: MAX_BYTES, end }, Vec::new());
    let _ = body.by_ref().take(START).read_to_end(&mut start);
    let encoding = xml_encoding(&start).unwrap_or(encoding_rs::UTF_8);
    let is_xml = matches!(encoding.decode(&start).0.trim_start().chars().next(), None | Some('<'));
    let mut builder = DecodeReaderBytesBuilder::new();
    let text = builder.encoding(Some(encoding)).bom_override(true).build(start.chain(&mut body));
    let result = read(&mut BufReader::new(text), is_xml);
    // The checksum and the limit lie behind the last entry.
    let _ = io::copy(&mut body, &mut io::sink());
    result
}

/// Never fails: it ends at the limit or at damage, and notes which.
struct Bounded<'a, R> {
    body: Option<R>,
    left: usize,
    end: &'a Cell<End>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(body) = &mut self.body else { return Ok(0) };
        // One byte past the limit shows the cut.
        let room = buffer.len().min(self.left.max(1));
        let end = match body.read(&mut buffer[..room]) {
            Ok(count) if count <= self.left => {
                self.left -= count;
                return Ok(count);
            }
            Ok(_) => End::Cut,
            Err(_) => End::Broken,
        };
        if self.end.get() == End::Whole {
            self.end.set(end);
        }
        self.body = None;
        Ok(0)
    }
}
