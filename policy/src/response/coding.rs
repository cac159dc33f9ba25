//! Undoing a body's content and transfer codings (RFC 9110 8.4, RFC 9112 7), within a limit.

use std::borrow::Cow;

use crate::base::Head;
use crate::base::compression::{Compression, End};
use crate::reason::{Code, Reason, Source};

const HEADERS: [&str; 2] = ["content-encoding", "transfer-encoding"];

/// Each layer costs as much work as the limit allows.
const MAX_LAYERS: usize = 2;

/// Codings that change the bytes, and that nothing here undoes: the rest of IANA's registry, and
/// other compressors by name. Any further value, such as `none` or `utf-8`, leaves the body as it
/// is (Fetch, "handle content codings").
const UNSUPPORTED: [&str; 14] = [
    "aes128gcm",
    "base64",
    "bzip2",
    "compress",
    "dcb",
    "dcz",
    "exi",
    "lz4",
    "lzma",
    "pack200-gzip",
    "quoted-printable",
    "sdch",
    "snappy",
    "xz",
];

/// Enough to tell a compressed stream from text that happens to start like one.
const TRIAL_BYTES: usize = 2 << 20;

/// One coding that a head names.
struct Layer<'a> {
    header: &'static str,
    name: &'a str,
    /// `None` if it is unsupported.
    compression: Option<Compression>,
}

/// A body without its codings, as far as they could be undone.
pub(crate) struct Decoded<'a> {
    /// One byte more than the limit, at most.
    pub bytes: Cow<'a, [u8]>,
    pub end: End,
    /// The header line whose coding broke, if one named it.
    failed: Option<String>,
    /// The last layer, if the limit has cut it: its format, its bytes and where those stop.
    pub cut_layer: Option<(Compression, Cow<'a, [u8]>, End)>,
}

impl<'a> Decoded<'a> {
    /// Undoes what the head names. `wire_end` says whether `wire` is all that the server sent.
    pub fn declared(
        head: &Head,
        wire: impl Into<Cow<'a, [u8]>>,
        wire_end: End,
        limit: usize,
    ) -> Self {
        let mut body = Self { bytes: wire.into(), end: wire_end, failed: None, cut_layer: None };
        for (depth, layer) in layers(head).rev().enumerate() {
            body.undo(layer.compression.filter(|_| depth < MAX_LAYERS), limit);
            if body.end == End::Broken {
                body.failed.get_or_insert_with(|| format!("{}: {}", layer.header, layer.name));
            }
        }
        body
    }

    /// The same for what must be text, so that it is also freed of chunks that the client left in,
    /// and of compression that the head does not name.
    pub fn text(head: &Head, wire: &'a [u8], wire_end: End, limit: usize) -> Self {
        let is_chunked =
            head.list("transfer-encoding").any(|it| it.eq_ignore_ascii_case("chunked"));
        let mut body = match unchunk(wire).filter(|it| is_chunked || it.1 == End::Whole) {
            Some((joined, end)) => {
                let end = if wire_end == End::Whole { end } else { wire_end };
                Self::declared(head, joined, end, limit)
            }
            None => Self::declared(head, wire, wire_end, limit),
        };
        for depth in layers(head).count()..=MAX_LAYERS {
            let Some(compression) = Compression::by_signature(&body.bytes) else { break };
            body.undo(Some(compression).filter(|_| depth < MAX_LAYERS), limit);
        }
        body
    }

    /// Why it ends in damage.
    pub fn damage(&self) -> Reason {
        let reason = Reason::new(Code::Undecodable);
        match &self.failed {
            Some(line) => reason.quoting(Source::Header, line.clone()),
            None => reason,
        }
    }

    fn undo(&mut self, compression: Option<Compression>, limit: usize) {
        let Some(compression) = compression else {
            (self.bytes, self.end, self.cut_layer) = (Cow::default(), End::Broken, None);
            return;
        };
        let (bytes, end) = compression.undo(&self.bytes, limit);
        let packed = std::mem::replace(&mut self.bytes, bytes.into());
        self.cut_layer = (end == End::Cut).then_some((compression, packed, self.end));
        // The start of a stream cannot end well, and says nothing of the rest if it does.
        if self.end == End::Whole {
            self.end = end;
        }
    }
}

/// Whether the head names a coding that changes the bytes.
pub(crate) fn is_declared(head: &Head) -> bool {
    layers(head).next().is_some()
}

/// Whether it names zstd, whose decoder yields nothing of a stream's start.
pub(crate) fn is_zstd(head: &Head) -> bool {
    layers(head).any(|layer| layer.compression == Some(Compression::Zstd))
}

/// Whether a body that its client calls decoded is not. Many clients decode only what they asked
/// for themselves.
pub(crate) fn is_still_coded(head: &Head, body: &[u8]) -> bool {
    layers(head).next_back().is_some_and(|layer| match layer.compression {
        Some(signed @ (Compression::Gzip | Compression::Zstd)) => {
            Compression::by_signature(body) == Some(signed)
        }
        Some(unsigned) => unsigned.undo(body, TRIAL_BYTES).1 != End::Broken,
        None => true,
    })
}

/// The same head for a body whose codings are undone.
pub(crate) fn without_codings(head: &Head) -> Head {
    head.without(HEADERS[0]).without(HEADERS[1])
}

/// In the order in which they were applied.
fn layers(head: &Head) -> impl DoubleEndedIterator<Item = Layer<'_>> {
    let layer = |header, name| {
        let lower = str::to_ascii_lowercase(name);
        let compression = match lower.strip_prefix("x-").unwrap_or(&lower) {
            "gzip" => Some(Compression::Gzip),
            "deflate" => Some(Compression::Deflate),
            "br" => Some(Compression::Brotli),
            "zstd" => Some(Compression::Zstd),
            other if UNSUPPORTED.contains(&other) => None,
            _ => return None,
        };
        Some(Layer { header, name, compression })
    };
    let content = head.list(HEADERS[0]).filter_map(move |name| layer("Content-Encoding", name));
    content.chain(head.list(HEADERS[1]).filter_map(move |name| layer("Transfer-Encoding", name)))
}

/// The data of a body that is still in chunks (RFC 9112 7.1). Clients leave them in under HTTP/1.0,
/// and proxies that chunk twice or drop the header pass them on. `None` if no size line opens it.
fn unchunk(body: &[u8]) -> Option<(Vec<u8>, End)> {
    let (mut size, mut rest) = chunk_size(body)?;
    let mut joined = Vec::new();
    while size > 0 {
        let (data, after) = rest.split_at(size.min(rest.len()));
        joined.extend_from_slice(data);
        let next = after.strip_prefix(b"\r\n").or_else(|| after.strip_prefix(b"\n"));
        let Some(next) = next.and_then(chunk_size) else {
            // Such as a page below a stray number.
            let is_other_text = joined.len() == data.len() && after.len() > b"\r\nffff\r".len();
            return (!is_other_text).then_some((joined, End::Broken));
        };
        (size, rest) = next;
    }
    // Text that merely starts with a 0 must not pass for an empty body.
    (!joined.is_empty() || rest.trim_ascii().is_empty()).then_some((joined, End::Whole))
}

fn chunk_size(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().position(|it| !it.is_ascii_hexdigit())?);
    let size = usize::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
    let (extension, rest) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
    matches!(extension.trim_ascii(), [] | [b';', ..]).then_some((size, rest))
}
