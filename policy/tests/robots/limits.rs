//! The size limit, the work budget and the heap.

use allocation_counter::measure;
use knigge_policy::robots::MAX_BYTES;
use knigge_policy::{Code, Reading};

use crate::{READINGS, answer, expect, for_all, parse, url, utf16};

/// A file whose first `length` characters end with `kept`.
fn cut_at(length: usize, kept: &str, lost: &str) -> String {
    let start = "User-agent: *\nDisallow: /closed\n#";
    format!("{start}{}\n{kept}{lost}", "x".repeat(length - start.len() - 1 - kept.len()))
}

fn cut(kept: &str, lost: &str) -> String {
    cut_at(2 * 1024 * 1024, kept, lost)
}

fn rules(count: usize, rule: impl Fn(usize) -> String) -> String {
    for_all(&(0..count).map(|n| rule(n) + "\n").collect::<String>())
}

#[test]
fn two_mib_are_read_whole() {
    let file = cut("Allow: /closed/open", "");
    expect(&file, &["/closed/open"], &["/closed"]);
    assert!(!parse(&file, Reading::Standard).is_cut());
}

#[test]
fn past_the_limit_what_came_before_is_used() {
    for (kept, lost) in
        [("Allow: /closed/open\n", "Disallow: /late"), ("Allow: /closed/open", "\nDisallow: /late")]
    {
        let file = cut(kept, lost);
        expect(&file, &["/closed/open", "/late"], &["/closed"]);
        assert!(parse(&file, Reading::Standard).is_cut());
    }
}

#[test]
fn a_line_cut_short_never_permits_more_than_the_whole() {
    expect(cut("Allow: /closed/", "one-page"), &[], &["/closed/a"]);
    expect(cut("User-agent: ExampleBot", "-News\nAllow: /"), &[], &["/closed"]);
    expect(cut("Disallow: /priv", "ate"), &["/a"], &["/private"]);
    expect(cut("Disallow: /a%7", "Eb"), &["/b"], &["/a~b"]);
    expect(cut("Disallow: /a%", "7Eb"), &["/b"], &["/a~b"]);
    expect(cut("Disallow: /a$", "b"), &["/b"], &["/a$b"]);
    expect(cut("Allow: /closed/open # No", "te"), &["/closed/open"], &[]);
}

#[test]
fn utf16_is_cut_at_the_same_number_of_bytes() {
    let cut = |kept, lost| utf16(&cut_at(MAX_BYTES / 2 - 1, kept, lost), u16::to_le_bytes);
    expect(cut("Disallow: /a\nAllow: /closed/", "one-page"), &[], &["/a", "/closed/a"]);
    // The limit falls between the two halves of the last character.
    let file = utf16(&cut_at(MAX_BYTES / 2 - 2, "Disallow: /a", "🫖"), u16::to_le_bytes);
    expect(file, &["/b"], &["/a🫖"]);
}

#[test]
fn the_last_line_and_the_longest_pattern_that_fit_keep_their_values() {
    let file = for_all(&format!("{}Disallow: /a", "\n".repeat(MAX_BYTES - 26)));
    assert_eq!(answer(&parse(file, Reading::Standard), "/a").1, Some(MAX_BYTES as u32 - 24));
    // Each of these characters takes two bytes in the file and nine in the pattern.
    let path = format!("/{}", "ツ".repeat(MAX_BYTES / 2 - 50));
    let file = utf16(&for_all(&format!("Disallow: {path}\nDisallow: /b")), u16::to_le_bytes);
    assert_eq!(answer(&parse(file, Reading::Standard), "/b"), (Code::RobotsDisallow, Some(3)));
}

#[test]
fn a_long_rule_is_kept_whole() {
    let path = format!("/{}", "a".repeat(20_000));
    expect(for_all(&format!("Disallow: /\nAllow: {path}")), &[&path], &[&path[..20_000]]);
}

#[test]
fn urls_of_any_length_are_respelt() {
    let robots = parse(for_all("Disallow: /%2A*%2A%24$"), Reading::Standard);
    for length in (2..300).chain(8188..8196).chain([30_000]) {
        assert_eq!(answer(&robots, &format!("/{}$", "*".repeat(length))).1, Some(2), "{length}");
        // Without a slash of its own, this path grows by the most that one can.
        let opaque = format!("urn:{}$", "*".repeat(length)).parse().unwrap();
        assert_eq!(robots.check(&opaque).line(), Some(2), "{length}");
    }
}

#[test]
fn too_much_work_refuses_the_one_url_and_says_why() {
    let long = |start: &str| format!("{start:a<8192}");
    let costly = [
        // Many searches of the whole path, and few searches with a near miss at each place.
        (rules(20_000, |n| format!("Disallow: /*a*b{n}")), long("/b0123456789")),
        (rules(500, |n| format!("Disallow: /*ab{n}a")), long("/b0123456789")),
        (rules(20, |n| format!("Disallow: /*{0}b{0}", "a".repeat(1000 + n))), long("/b")),
        (rules(500, |n| format!("Disallow: /*a%2F{n}")), long("/?")),
        (rules(1, |_| format!("Disallow: /{}b", "*".repeat(1_000_000))), long("/b")),
    ];
    for (file, path) in costly {
        for reading in READINGS {
            let robots = parse(&file, reading);
            assert_eq!(answer(&robots, &path), (Code::RobotsTooComplex, None), "{}", &file[..40]);
            assert!(!robots.check(&url(&path)).is_allowed());
            assert_eq!(answer(&robots, "/news"), (Code::RobotsNoMatch, None));
        }
    }
}

#[test]
fn a_repeated_rule_costs_what_one_does() {
    let file = rules(20_000, |_| "Disallow: /*a*a*a*b".into()) + "Allow: /*a*a*a*b";
    let (robots, path) = (parse(file, Reading::Standard), format!("{:a<8192}", "/b"));
    assert_eq!(answer(&robots, &path), (Code::RobotsNoMatch, None));
    assert_eq!(answer(&robots, "/aaab"), (Code::RobotsAllow, Some(20_002)));
}

#[test]
fn a_full_url_is_dropped_only_if_no_host_can_have_its_name() {
    for (length, line) in [(253, Some(2)), (254, None)] {
        let address = format!("https://{:b<length$}/a", "a.".repeat(120));
        let robots = parse(for_all(&format!("Disallow: {address}")), Reading::Cautious);
        assert_eq!(robots.check(&address.parse().unwrap()).line(), line);
    }
}

#[test]
fn rules_that_only_the_cautious_reading_obeys_share_the_budget() {
    let (file, path) =
        (rules(500, |n| format!("Disallow: a*ab{n}a")), format!("{:a<8192}", "/a-b0123456789"));
    assert_eq!(answer(&parse(&file, Reading::Standard), &path).0, Code::RobotsNoMatch);
    assert_eq!(answer(&parse(&file, Reading::Cautious), &path).0, Code::RobotsTooComplex);
}

#[test]
fn large_honest_files_and_long_urls_stay_within_the_budget() {
    let file = rules(20_000, |n| format!("Disallow: /*/item{n}/*"));
    let path = format!("/shop/item19999/0123456789?{}", "colour=red&".repeat(20));
    assert_eq!(
        answer(&parse(file, Reading::Cautious), &path),
        (Code::RobotsDisallow, Some(20_001))
    );

    let file = rules(300, |n| format!("Disallow: /*&p{n}="));
    let path = format!("/?0123456789{}&p299=", "&colour=red".repeat(740));
    assert_eq!(answer(&parse(file, Reading::Cautious), &path), (Code::RobotsDisallow, Some(301)));

    let file = rules(50, |n| format!("Disallow: /*next=%2F{n}%2F"));
    let path = format!("/?{}next=/49/", "colour=red&".repeat(740));
    assert_eq!(answer(&parse(file, Reading::Cautious), &path), (Code::RobotsDisallow, Some(51)));
}

#[test]
fn a_check_does_not_allocate() {
    let odd = "Disallow: /*%2F\nAllow: /é$\nDisallow: b\nDisallow: https://example.com/c\nUser-agent: A,ExampleBot\nDisallow: /d";
    let urls = ["/", "/7/x", "/é", "/b", "/c", "/d", "/?a=%2f", &format!("/{}", "*".repeat(8191))]
        .map(url);
    for count in [10, 2000] {
        let file = rules(count, |n| format!("Disallow: /{n}/")) + odd;
        assert_ne!(
            measure(|| drop(parse(&file, Reading::Cautious))).count_total,
            0,
            "nothing is being counted"
        );
        let (robots, mut refused) = (parse(&file, Reading::Cautious), 0);
        let heap =
            measure(|| refused = urls.iter().filter(|url| !robots.check(url).is_allowed()).count());
        assert_eq!((refused, heap.count_total), (5, 0));
    }
}

#[test]
fn a_group_is_kept_once_and_that_of_another_crawler_not_at_all() {
    let kept = |file: String| {
        let mut robots = None;
        measure(|| robots = Some(parse(&file, Reading::Cautious))).bytes_current
    };
    let alone = kept(for_all("Disallow: /a\n"));
    assert_eq!(kept("User-agent: ExampleBot\n".repeat(1000) + "Disallow: /a\n"), alone);
    assert_eq!(
        kept(for_all("Disallow: /a\nUser-agent: Other\n") + &"Disallow: /b\n".repeat(1000)),
        alone
    );
    assert_eq!(
        kept(for_all(&"Disallow: /b\n".repeat(100)) + "User-agent: ExampleBot\nDisallow: /a\n"),
        alone
    );
}
