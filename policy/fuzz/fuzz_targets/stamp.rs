//! Input: a timestamp token for the first stamp of the fixture's log, or an authority's reply.
#![no_main]

use std::sync::LazyLock;

use knigge_conformance::verify::Authority;
use knigge_policy::log::{Reader, Stamp, StampQuery};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fetcher/tests/format-2");

static TRUE: LazyLock<(Authority, Stamp)> = LazyLock::new(|| {
    let read = |name| std::fs::read_to_string(format!("{FIXTURE}/{name}")).unwrap();
    let mut reader = Reader::default();
    read("log.jsonl").lines().for_each(|line| drop(reader.read(line).unwrap()));
    let authority = Authority::parse(read("authority.pem").as_bytes()).unwrap();
    let stamp = reader.stamps()[0].clone();
    assert!(authority.has_signed(&stamp));
    (authority, stamp)
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (authority, genuine) = &*TRUE;
    let _ = StampQuery::new(genuine.checkpoint(), [0; 8]).accept(data);
    let Ok(stamp) = Stamp::new(genuine.checkpoint(), data.into()) else { return };
    assert!(!authority.has_signed(&stamp) || stamp.info() == genuine.info(), "a forgery holds");
});
