//! Compressing a page, which nothing can once it is encrypted.

use std::cell::RefCell;

use zstd::bulk::Compressor;

use crate::error::{Error, Result};

/// The fastest level of Zstandard that leaves a third of real pages.
const LEVEL: i32 = 2;

/// What a saved page is likely to end in, compressed by the thread that parsed it. That relieves
/// the one thread that commits. Frames in a row decode as one text.
pub(super) struct Ending {
    text: String,
    frame: Vec<u8>,
}

impl Ending {
    /// `content` is a JSON object whose fields would be the page's last.
    pub fn of(content: &str) -> Option<Self> {
        let text = content.strip_prefix('{')?;
        Some(Self { frame: frame(text).ok()?, text: text.into() })
    }
}

/// The ending is used only if the page does end in it.
pub(super) fn compress(saved: &str, ending: Option<&Ending>) -> Result<Vec<u8>> {
    match ending.and_then(|it| Some((saved.strip_suffix(&it.text)?, &it.frame[..]))) {
        Some((start, rest)) => Ok([&frame(start)?, rest].concat()),
        None => frame(saved),
    }
}

fn frame(text: &str) -> Result<Vec<u8>> {
    thread_local! {
        static COMPRESSOR: RefCell<Compressor<'static>> =
            RefCell::new(Compressor::new(LEVEL).unwrap_or_default());
    }
    let frame = COMPRESSOR.with_borrow_mut(|it| it.compress(text.as_bytes()));
    frame.map_err(|error| Error::io("cannot compress a page", error))
}

pub(super) fn decompress(mut bytes: Vec<u8>) -> Result<String> {
    // The first format stored the JSON as it is.
    if !bytes.starts_with(b"{") {
        bytes = zstd::decode_all(&bytes[..]).map_err(Error::damaged)?;
    }
    String::from_utf8(bytes).map_err(Error::damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_comes_back_as_it_was_saved_whatever_was_foreseen() {
        let saved = r#"{"format":1,"title":"Tea"}"#;
        for content in [r#"{"title":"Tea"}"#, r#"{"title":"Tea","text":"Withheld"}"#, "{}", ""] {
            let compressed = compress(saved, Ending::of(content).as_ref()).unwrap();
            assert_eq!(decompress(compressed).unwrap(), saved);
        }
        assert_eq!(decompress(saved.into()).unwrap(), saved);
    }
}
