//! Input: the text to find on the first line, then a page's text.
#![no_main]

use knigge_policy::find::Query;
use knigge_policy_fuzz::{first_line, now};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (wanted, rest) = first_line(data);
    let Ok(query) = Query::new(&wanted) else { return };
    let rest = String::from_utf8_lossy(rest);
    let page = |text: &str| {
        json!({"url": "https://example.com/", "fetched": now(), "text": text, "html": rest})
            .to_string()
    };
    query.find(&page(&rest)).unwrap();
    assert!(query.find(&page(&wanted)).unwrap().is_some(), "a text does not find itself");
});
