//! Input: a sitemap.
#![no_main]

use std::io::Read;

use flate2::{Compression, read::GzEncoder};
use knigge_policy::sitemap::Sitemap;
use knigge_policy_fuzz::assert_fetchable;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let sitemap = Sitemap::parse(data);
    assert!(sitemap.pages().is_empty() || sitemap.sitemaps().is_empty());
    sitemap.pages().iter().chain(sitemap.sitemaps()).for_each(assert_fetchable);
    // Setting up the compressor costs more than the rest, so only some inputs get this check.
    if data.len().is_multiple_of(16) && !matches!(data, [0x1f, 0x8b, ..] | [0x28, 0xb5, ..]) {
        let mut packed = Vec::new();
        GzEncoder::new(data, Compression::none()).read_to_end(&mut packed).unwrap();
        assert_eq!(Sitemap::parse(&packed), sitemap);
    }
});
