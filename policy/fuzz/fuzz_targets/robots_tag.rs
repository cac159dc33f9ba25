//! Input: the value of an `X-Robots-Tag` line or of a robots meta tag.
#![no_main]

use knigge_policy::Reading;
use knigge_policy::signals::robots_tag::RobotsTag;
use knigge_policy_fuzz::TOKEN;

fn assert_no_looser(tag: RobotsTag, than: RobotsTag) {
    let rules = |t: RobotsTag| {
        [t.noindex(), t.nofollow(), t.noimageindex(), t.noarchive(), t.noai(), t.noimageai()]
    };
    assert!(rules(tag).into_iter().zip(rules(than)).all(|(one, other)| one >= other));
    assert!(
        than.max_snippet().is_none_or(|limit| tag.max_snippet().is_some_and(|own| own <= limit))
    );
    assert!(
        than.unavailable_after()
            .is_none_or(|end| tag.unavailable_after().is_some_and(|own| own <= end))
    );
}

libfuzzer_sys::fuzz_target!(|value: &str| {
    let header = |reading| RobotsTag::header(value, &TOKEN, reading);
    let meta = |reading| RobotsTag::meta("robots", value, &TOKEN, reading);
    assert_no_looser(header(Reading::Cautious), header(Reading::Standard));
    assert_no_looser(meta(Reading::Cautious), meta(Reading::Standard));
    assert_eq!(RobotsTag::meta("otherbot", value, &TOKEN, Reading::Cautious), RobotsTag::default());
    // No text before a rule for this crawler can hide it.
    assert!(
        RobotsTag::header(&format!("{value}, ExampleBot: noindex"), &TOKEN, Reading::Standard)
            .noindex()
    );
    assert!(
        RobotsTag::meta("robots", &format!("{value}, noindex"), &TOKEN, Reading::Standard)
            .noindex()
    );
});
