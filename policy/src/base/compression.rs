//! The formats in which bodies come compressed, each undone within a limit.

use std::io::{self, Read};

use brotli_decompressor::{BrotliDecoderParameter, Decompressor};
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

const GZIP: &[u8] = &[0x1f, 0x8b];
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// RFC 9659 3. A decoder holds this much in memory, whatever the limit.
const MAX_ZSTD_WINDOW: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// Where some bytes stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Whole,
    /// At a limit of ours.
    Cut,
    /// At damage, or where the stream broke off.
    Broken,
}

impl Compression {
    /// The format whose signature the bytes start with. Brotli and deflate have none.
    pub fn by_signature(bytes: &[u8]) -> Option<Self> {
        let gzip = bytes.starts_with(GZIP).then_some(Self::Gzip);
        gzip.or(bytes.starts_with(ZSTD).then_some(Self::Zstd))
    }

    /// At most `limit` bytes and one more, which shows the cut. What follows a whole stream is
    /// dropped, as browsers do.
    pub fn undo(self, packed: &[u8], limit: usize) -> (Vec<u8>, End) {
        let mut bytes = Vec::new();
        let end = match self.reader(packed).take(limit as u64 + 1).read_to_end(&mut bytes) {
            _ if bytes.len() > limit => End::Cut,
            Ok(_) => End::Whole,
            Err(_) => End::Broken,
        };
        (bytes, end)
    }

    /// The same bit by bit, for what is too large to hold. Damage is an error.
    pub fn reader(self, packed: &[u8]) -> impl Read {
        Reader { stream: Stream::Before(self, packed), has_output: false }
    }
}

struct Reader<'a> {
    stream: Stream<'a>,
    has_output: bool,
}

enum Stream<'a> {
    Before(Compression, &'a [u8]),
    Gzip(GzDecoder<&'a [u8]>),
    Zlib(ZlibDecoder<&'a [u8]>),
    Deflate(DeflateDecoder<&'a [u8]>),
    Brotli(Box<Decompressor<&'a [u8]>>),
    Zstd(Box<StreamingDecoder<&'a [u8], FrameDecoder>>),
    Over,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match &mut self.stream {
                Stream::Before(..) => 0,
                Stream::Gzip(decoder) => decoder.read(buffer)?,
                Stream::Zlib(decoder) => decoder.read(buffer)?,
                Stream::Deflate(decoder) => decoder.read(buffer)?,
                Stream::Brotli(decoder) => decoder.read(buffer)?,
                Stream::Zstd(decoder) => decoder.read(buffer)?,
                Stream::Over => return Ok(0),
            };
            if count > 0 || buffer.is_empty() {
                self.has_output |= count > 0;
                return Ok(count);
            }
            self.stream = self.stream.next(self.has_output)?;
        }
    }
}

impl<'a> Stream<'a> {
    /// What follows once this one yields no more.
    fn next(&mut self, has_output: bool) -> io::Result<Self> {
        let damaged = Err(io::ErrorKind::InvalidData.into());
        match self {
            Self::Before(compression, packed) => Self::open(*compression, packed),
            Self::Gzip(decoder) => Ok(Self::after_member(Compression::Gzip, decoder.get_ref())),
            // The library computes the checksum, and leaves the comparison to its caller.
            Self::Zstd(frame) => match frame.decoder.get_checksum_from_data() {
                Some(stated) if Some(stated) != frame.decoder.get_calculated_checksum() => damaged,
                _ => Ok(Self::after_member(Compression::Zstd, frame.get_ref())),
            },
            // Without a checksum, the start of many a text passes for a stream.
            Self::Deflate(decoder) if !decoder.get_ref().trim_ascii().is_empty() => damaged,
            // One byte, such as `;`, is a whole empty stream, so any text could pass for one.
            Self::Brotli(decoder) if !has_output => decoder.read(&mut [0]).map(|_| Self::Over),
            _ => Ok(Self::Over),
        }
    }

    fn open(compression: Compression, packed: &'a [u8]) -> io::Result<Self> {
        let too_short = io::ErrorKind::UnexpectedEof;
        Ok(match compression {
            Compression::Gzip => Self::Gzip(GzDecoder::new(packed)),
            // Some servers leave out the zlib wrapper (RFC 9110 8.4.1.2), whose first byte names
            // method 8.
            Compression::Deflate => match packed.first().ok_or(too_short)? & 0x0f {
                8 => Self::Zlib(ZlibDecoder::new(packed)),
                _ => Self::Deflate(DeflateDecoder::new(packed)),
            },
            Compression::Brotli => {
                let mut decoder = Decompressor::new(packed, 8 << 10);
                // Beyond RFC 7932, a few bytes could claim a gibibyte.
                decoder.set_parameter(BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
                Self::Brotli(Box::new(decoder))
            }
            Compression::Zstd => match skippable(packed) {
                Some(length) => {
                    Self::after_member(compression, packed.get(length..).ok_or(too_short)?)
                }
                None => Self::Zstd(Box::new(
                    StreamingDecoder::new_with_max_window_size(packed, MAX_ZSTD_WINDOW)
                        .map_err(io::Error::other)?,
                )),
            },
        })
    }

    /// A gzip or zstd stream is one member or several in a row (RFC 1952 2.2, RFC 8878 3.1).
    fn after_member(compression: Compression, rest: &'a [u8]) -> Self {
        let is_zstd = compression == Compression::Zstd;
        let signature = if is_zstd { ZSTD } else { GZIP };
        // Half a signature is a member that broke off.
        let goes_on = !rest.is_empty() && rest.iter().zip(signature).all(|(a, b)| a == b);
        match goes_on || is_zstd && skippable(rest).is_some() {
            true => Self::Before(compression, rest),
            false => Self::Over,
        }
    }
}

/// The length of a frame that holds no content (RFC 8878 3.1.2).
fn skippable(frame: &[u8]) -> Option<usize> {
    let &[0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ..] = frame else { return None };
    Some((u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(8))
}
