//! Input: a profile.
#![no_main]

use knigge_policy::{Engine, Profile, printable};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    match Profile::parse(data) {
        Ok(profile) => {
            assert_eq!(Profile::parse(profile.to_string().as_bytes()).as_ref(), Ok(&profile));
            let _ = Engine::new(profile);
        }
        Err(error) => {
            assert!(error.to_string().lines().all(|line| printable(line) == line), "{error:?}")
        }
    }
});
