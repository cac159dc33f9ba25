//! Input: an exported log.
#![no_main]

use knigge_policy::log::{Reader, Replay};
use knigge_policy::printable;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (mut reader, mut replay) = (Reader::default(), Replay::default());
    for line in String::from_utf8_lossy(data).lines() {
        let Ok(item) = reader.read(line) else { return };
        // A damaged record is still replayed, so this reaches the engine with states that it never
        // wrote.
        replay.step(&item);
    }
    if reader.finish().is_ok() {
        let faults = reader.take_faults();
        assert!(
            faults.iter().map(ToString::to_string).all(|text| printable(&text) == text),
            "{faults:?}"
        );
        assert!(
            !faults.is_empty() || !reader.checkpoints().is_empty(),
            "a log without a signature passes"
        );
    }
});
