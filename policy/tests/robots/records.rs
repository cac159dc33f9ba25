//! Crawl-delay and Sitemap, the records from outside the protocol (RFC 9309 2.2.4).

use std::time::Duration;

use knigge_policy::Reading;
use knigge_policy::profile::Groups;
use knigge_policy::robots::Robots;

use crate::{AGENT, for_all, parse};

/// Seconds and line.
fn delay(file: &str, reading: Reading, groups: Groups) -> Option<(f64, u32)> {
    let robots =
        Robots::parse_with_groups(file.as_bytes(), &AGENT.parse().unwrap(), reading, groups);
    robots.crawl_delay().map(|delay| (delay.as_secs_f64(), robots.crawl_delay_line().unwrap()))
}

fn standard_delay(file: &str) -> Option<(f64, u32)> {
    delay(file, Reading::Standard, Groups::OwnElseAny)
}

#[test]
fn a_delay_is_a_number_of_seconds_with_no_cap() {
    for (value, seconds) in
        [("0", 0.0), ("2.5 # x", 2.5), (".5", 0.5), ("+3", 3.0), ("604800", 604_800.0)]
    {
        assert_eq!(
            standard_delay(&for_all(&format!("Crawl-delay: {value}"))),
            Some((seconds, 2)),
            "{value}"
        );
    }
    for value in ["", "-1", "-0", "inf", "NaN", "soon", "5s", "1,5", "."] {
        assert_eq!(standard_delay(&for_all(&format!("Crawl-delay: {value}"))), None, "{value}");
    }
    let endless = for_all(&format!("Crawl-delay: {}", "9".repeat(400)));
    assert_eq!(parse(endless, Reading::Standard).crawl_delay(), Some(Duration::MAX));
}

#[test]
fn the_key_of_a_delay_may_be_misspelt() {
    for line in
        ["crawl-DELAY: 4", "Crawldelay: 4", "Crawl delay: 4", "Crawl_delay: 4", "Crawl-delay 4"]
    {
        assert_eq!(standard_delay(&for_all(line)), Some((4.0, 2)), "{line}");
    }
}

#[test]
fn the_longest_delay_counts() {
    let file = for_all(
        "Crawl-delay: 2\nCrawl-delay: 7.5\nCrawl-delay: x\nCrawl-delay: 7.5\nCrawl-delay: 3",
    );
    assert_eq!(standard_delay(&file), Some((7.5, 3)));
}

#[test]
fn our_own_delay_replaces_that_for_all_unless_both_groups_bind() {
    let file =
        |own| format!("User-agent: *\nCrawl-delay: 9\nAllow: /\nUser-agent: ExampleBot\n{own}");
    assert_eq!(standard_delay(&file("Crawl-delay: 2")), Some((2.0, 5)));
    assert_eq!(standard_delay(&file("Allow: /")), Some((9.0, 2)));
    assert_eq!(
        delay(&file("Crawl-delay: 2"), Reading::Standard, Groups::OwnAndAny),
        Some((9.0, 2))
    );
    assert_eq!(
        delay(&file("Crawl-delay: 20"), Reading::Standard, Groups::OwnAndAny),
        Some((20.0, 5))
    );
}

#[test]
fn a_delay_binds_only_the_agents_above_it() {
    assert_eq!(
        standard_delay(
            "Crawl-delay: 9\nUser-agent: *\nAllow: /\nUser-agent: Other\nCrawl-delay: 9"
        ),
        None
    );
    assert_eq!(
        standard_delay("User-agent: Other\nCrawl-delay: 9\nUser-agent: *\nCrawl-delay: 1"),
        Some((1.0, 4))
    );
}

#[test]
fn a_list_can_only_lengthen_the_delay_and_only_when_cautious() {
    let file = |listed| {
        format!(
            "User-agent: A, ExampleBot\nCrawl-delay: {listed}\nAllow: /\nUser-agent: *\nCrawl-delay: 5"
        )
    };
    assert_eq!(standard_delay(&file(9)), Some((5.0, 5)));
    assert_eq!(delay(&file(9), Reading::Cautious, Groups::OwnElseAny), Some((9.0, 2)));
    assert_eq!(delay(&file(1), Reading::Cautious, Groups::OwnElseAny), Some((5.0, 5)));
}

#[test]
fn sitemaps_belong_to_no_group() {
    let file = b"Sitemap: https://example.com/a.xml # x\nUser-agent: Other\nsite-map:/b.xml\nSitemap:\nDisallow: /\n\
        SITEMAP https://example.com/c.xml\nSitemap: /\xFF\nSitemap: /\xC3\xA9";
    assert_eq!(
        parse(file, Reading::Standard).sitemaps().collect::<Vec<_>>(),
        ["https://example.com/a.xml", "/b.xml", "https://example.com/c.xml", "/\u{FFFD}", "/é"]
    );
    assert_eq!(parse("", Reading::Standard).sitemaps().count(), 0);
}
