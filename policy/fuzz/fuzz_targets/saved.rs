//! Input: a response as `curl -i` saves it, in any coding. It stands for a page and for both
//! control files.
#![no_main]

use std::sync::LazyLock;

use knigge_policy::{Fetched, Head, May, Offline, Response, Url};
use knigge_policy_fuzz::{ENGINES, PURPOSES};

static JUDGE: LazyLock<Offline> =
    LazyLock::new(|| Offline::new(ENGINES[0].profile().clone()).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = Head::parse(data);
    let url: Url = "https://example.com/page".parse().unwrap();
    let Ok(response) = Response::saved(&url, data) else { return };
    let file = || Fetched::from(response.clone()).requested_from(&url);
    let with_files = JUDGE.clone().robots(file()).tdmrep(file()).judge(&url, &response);
    let without = JUDGE.judge(&url, &response);
    for purpose in PURPOSES {
        assert_ne!(without.may(purpose), May::Yes, "it is allowed without a robots.txt");
        let is_refused = matches!(without.may(purpose), May::No(_));
        assert!(!is_refused || !with_files.may(purpose).is_yes(), "a file lifts a refusal");
    }
});
