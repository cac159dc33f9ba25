//! Input: an archive or an access log, packed or not. Run it with `-close_fd_mask=3`, since it
//! prints its report.
#![no_main]

use std::ffi::OsString;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    let options = match data.len() % 3 {
        0 => "--format json",
        1 => "--format html --profile search-index",
        _ => "--host example.com --profile ai-search",
    };
    let command = format!("knigge-audit inspect --agent ExampleBot {options}");
    let words = command.split(' ').map(OsString::from);
    knigge_conformance::run(words.chain([file.path().into()]), None);
});
