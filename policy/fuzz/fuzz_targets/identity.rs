//! Input: `identity.addresses` on the first line, header lines, an empty line, then a key directory.
//! The headers stand for those of the directory, and for those of a signed request.
#![no_main]

use std::sync::LazyLock;

use knigge_policy::Profile;
use knigge_policy::profile::Addresses;
use knigge_policy::signature::{Directory, Key};
use knigge_policy_fuzz::{first_line, head_and_body, now};

static DIRECTORY: LazyLock<Directory> = LazyLock::new(|| {
    let profile = Profile::parse(b"identity.signature_agent = 'https://example.org'").unwrap();
    Directory::new(profile.identity(), vec![Key::from_seed(&[5; 32])]).unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (text, rest) = first_line(data);
    let ranges = Vec::from_iter(Addresses::read(&text).ranges());
    assert_eq!(Vec::from_iter(Addresses::read(&ranges.join(", ")).ranges()), ranges);

    let (head, body) = head_and_body(200, rest);
    assert!(DIRECTORY.check(&head, body, now()).ok().is_none_or(|expires| expires > now()));
    let lines = String::from_utf8_lossy(&rest[..rest.len() - body.len()]);
    let (request, at) = (format!("GET / HTTP/1.1\n{lines}"), now().as_micros() / 1_000_000);
    if knigge_conformance::accepts_signature(body, &request, at) {
        assert!(lines.contains("web-bot-auth"));
    }
});
