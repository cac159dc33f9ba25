//! Input: a list of seeds or opt-outs, which also stands for `scope.exclude_file`.
#![no_main]

// The program's own reader, which is in no library.
#[allow(dead_code, unused_imports, reason = "the commands use the rest")]
#[path = "../../../fetcher/src/cli/list/mod.rs"]
mod list;

/// In place of the program's module, so that a list needs no file.
mod files {
    use std::cell::RefCell;

    thread_local!(pub static CONTENT: RefCell<Vec<u8>> = RefCell::default());

    pub fn read_whole(_: &std::path::Path, _: u64) -> std::io::Result<Vec<u8>> {
        Ok(CONTENT.with_borrow(Clone::clone))
    }
}

use std::sync::LazyLock;

use knigge_policy::{self as policy, Profile};
use list::{Line, List};

static PROFILE: LazyLock<Profile> =
    LazyLock::new(|| Profile::parse(b"scope.exclude_file = 'list'").unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    files::CONTENT.set(data.into());
    let Ok(list) = List::read("list".as_ref()) else { return };
    let list = if data.len().is_multiple_of(2) { Ok(list.of_hosts()) } else { list.unambiguous() };
    for line in list.into_iter().flatten() {
        if let Line::Addresses(urls) = line {
            assert!(urls.iter().all(|url| matches!(url.scheme(), "http" | "https")), "{urls:?}");
        }
    }
    if let Ok(profile) = PROFILE.clone().with_exclude_file(data) {
        assert_eq!(Profile::parse(profile.to_string().as_bytes()).as_ref(), Ok(&profile));
    }
});
