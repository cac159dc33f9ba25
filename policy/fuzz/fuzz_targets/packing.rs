//! Input: a record's JSON, or its packed form.
#![no_main]

// The store's own module, which is private.
#[path = "../../../fetcher/gate/src/store/log/packing.rs"]
mod packing;

use knigge_policy_fuzz::now;
use packing::{Beside, pack, unpack};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let beside = Beside { at: now(), host: "example.com" };
    let Some(text) = unpack(data, beside) else { return };
    assert_eq!(pack(&text, beside).and_then(|packed| unpack(&packed, beside)), Some(text));
});
