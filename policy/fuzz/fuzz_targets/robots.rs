//! Input: a path, then a robots.txt.
#![no_main]

use knigge_policy::Reading;
use knigge_policy::profile::Groups;
use knigge_policy::robots::{Robots, diagnose};
use knigge_policy_fuzz::{TOKEN, url_and_file};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (url, file) = url_and_file(data);
    let allows = |reading, groups| {
        let robots = Robots::parse_with_groups(file, &TOKEN, reading, groups);
        let found = robots.check(&url);
        assert!(found.line().is_none_or(|line| (1..=file.len()).contains(&(line as usize))));
        assert!(robots.sitemaps().all(|sitemap| !sitemap.is_empty()));
        assert_eq!(robots.crawl_delay().is_some(), robots.crawl_delay_line().is_some());
        found.is_allowed()
    };
    let standard = allows(Reading::Standard, Groups::OwnElseAny);
    assert!(
        standard >= allows(Reading::Cautious, Groups::OwnElseAny),
        "the cautious reading permits more"
    );
    assert!(
        standard >= allows(Reading::Cautious, Groups::OwnAndAny),
        "obeying two groups permits more"
    );
    assert!(diagnose(file).iter().all(|fault| !fault.to_string().contains(char::is_control)));
});
