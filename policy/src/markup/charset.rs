//! The encodings that documents declare. Nothing is guessed.

use encoding_rs::Encoding;

/// The encoding that a `Content-Type` names.
pub(crate) fn in_content_type(content_type: &str) -> Option<&'static Encoding> {
    assigned(content_type, "charset")
}

/// The encoding that an XML declaration at the start names. One that can be read as ASCII is not
/// UTF-16.
pub(crate) fn xml_encoding(body: &[u8]) -> Option<&'static Encoding> {
    let declaration = body.trim_ascii_start().strip_prefix(b"<?xml")?;
    let end = declaration.iter().take(200).position(|&byte| byte == b'?')?;
    assigned(str::from_utf8(&declaration[..end]).ok()?, "encoding").map(Encoding::output_encoding)
}

fn assigned(text: &str, key: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label =
        value.trim_start_matches([' ', '"', '\'']).split([';', ',', ' ', '"', '\'']).next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
