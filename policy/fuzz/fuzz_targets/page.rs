//! Input: a path, header lines, an empty line, then a page.
#![no_main]

use std::collections::BTreeSet;
use std::sync::LazyLock;

use knigge_policy::page::{Content, HtmlPage};
use knigge_policy::signals::challenge;
use knigge_policy::{Profile, Store, printable};
use knigge_policy_fuzz::{TOKEN, assert_fetchable, head_and_body, now, url_and_file};

/// They store every field between them.
static PROFILES: LazyLock<[Profile; 2]> = LazyLock::new(|| {
    let fields = "store.fields = ['title', 'description', 'text', 'snippet', 'links', 'images',
        'structured_data', 'main_text', 'published']";
    [fields, "extends = 'single-visit'"].map(|text| Profile::parse(text.as_bytes()).unwrap())
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (url, response) = url_and_file(data);
    let (head, body) = head_and_body(200, response);
    assert!(challenge::detect(&head, body).is_none_or(|reason| reason.quote().is_some()));
    let pages = PROFILES
        .each_ref()
        .map(|it| HtmlPage::read(body, &head, &url, &TOKEN, it.general(), now()));
    assert_eq!(
        pages[0].statements(),
        pages[1].statements(),
        "the signals depend on what is stored"
    );
    for page in &pages {
        let (usage, content) = (page.usage(), page.content());
        page.links().iter().for_each(assert_fetchable);
        assert_eq!(page.links().iter().collect::<BTreeSet<_>>().len(), page.links().len());
        assert!(usage.follow() || page.links().is_empty());
        assert!(usage.index() || usage.store() == Store::None);
        assert!(usage.store() != Store::None || *content == Content::default());
        assert!(usage.store() == Store::Full || content.text().or(content.html()).is_none());
        let snippet = content.snippet().unwrap_or_default().chars().count();
        assert!(snippet <= usage.max_snippet().unwrap_or(300) as usize);
        assert!(
            usage.reasons().iter().map(ToString::to_string).all(|text| printable(&text) == text)
        );
        assert_eq!(
            &serde_json::from_str::<Content>(&serde_json::to_string(content).unwrap()).unwrap(),
            content
        );
    }
});
