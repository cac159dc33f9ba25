//! Undoing a body's Content-Encoding (RFC 9110 8.4), within a limit.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::base::Head;
use crate::reason::{Code, Reason, Source};

/// Each layer multiplies what a small body can expand to.
const MAX_LAYERS: usize = 2;

/// Decodes at most `limit` bytes. A body that `is_prefix` of a longer one may end in the middle of
/// its coding.
pub(crate) fn decode<'a>(
    head: &Head,
    wire: &'a [u8],
    limit: u64,
    is_prefix: bool,
) -> Result<Cow<'a, [u8]>, Reason> {
    let codings = head.all("content-encoding").flat_map(|line| line.split(',')).map(str::trim);
    let mut body = Cow::Borrowed(wire);
    for (layer, coding) in codings
        .filter(|coding| !coding.is_empty() && !coding.eq_ignore_ascii_case("identity"))
        .enumerate()
    {
        let undecodable = || {
            Reason::new(Code::Undecodable)
                .quoting(Source::Header, format!("Content-Encoding: {coding}"))
        };
        if layer >= MAX_LAYERS || !is_gzip(coding) {
            return Err(undecodable());
        }
        if body.is_empty() {
            break;
        }
        let mut decoded = Vec::new();
        if MultiGzDecoder::new(&*body).take(limit).read_to_end(&mut decoded).is_err() && !is_prefix
        {
            return Err(undecodable());
        }
        body = Cow::Owned(decoded);
    }
    Ok(body)
}

/// Whether a body that its client calls decoded is not. Many clients decode only what they asked
/// for themselves, and a compressed robots.txt would read as one without rules.
pub(crate) fn is_compressed(head: &Head, body: &[u8]) -> bool {
    if head.all("content-encoding").all(is_gzip) {
        return body.starts_with(&[0x1f, 0x8b]);
    }
    // Brotli has no signature.
    is_binary(body)
}

/// WHATWG MIME Sniffing 7.1.
pub(crate) fn is_binary(body: &[u8]) -> bool {
    let is_binary = |byte: &u8| matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f);
    encoding_rs::Encoding::for_bom(body).is_none() && body.iter().take(1445).any(is_binary)
}

fn is_gzip(coding: &str) -> bool {
    ["gzip", "x-gzip"].iter().any(|name| coding.eq_ignore_ascii_case(name))
}
