//! What RFC 9309 asks of a parser, clause by clause. Its clauses on fetching are in `fetching`.

use knigge_policy::{Code, Reading, Token};

use crate::{answer, expect, for_all, parse, url};

#[test]
fn s2_1_a_last_group_without_rules_allows_everything() {
    expect("User-agent: *\nDisallow: /\n\nUser-agent: ExampleBot\n", &["/", "/a"], &[]);
}

#[test]
fn s2_1_only_an_agent_after_a_rule_starts_a_group() {
    expect(
        "User-agent: ExampleBot\n\n# Note\n\nUser-agent: Other\n\nDisallow: /a\n\nDisallow: /b",
        &[],
        &["/a", "/b"],
    );
    for rule in ["Disallow: /a", "Allow: /a", "Disallow:", "Allow:"] {
        expect(
            format!("User-agent: ExampleBot\n{rule}\nUser-agent: Other\nDisallow: /b"),
            &["/b"],
            &[],
        );
    }
}

#[test]
fn s2_2_lines_end_in_cr_lf_or_both() {
    for end in ["\n", "\r", "\r\n"] {
        let robots = parse(
            ["User-agent: *", "", "Disallow: /a", "Disallow: /b"].join(end),
            Reading::Standard,
        );
        assert_eq!(
            [answer(&robots, "/a").1, answer(&robots, "/b").1],
            [Some(3), Some(4)],
            "{end:?}"
        );
    }
    assert_eq!(
        answer(&parse("User-agent: *\n\r\r\nDisallow: /a", Reading::Standard), "/a").1,
        Some(4)
    );
}

#[test]
fn s2_2_keys_ignore_case_and_space() {
    expect(" \tUSER-AGENT \t: \t* \t\n\tdisallow\t:\t/a\t\n aLLow :/a/b ", &["/a/b"], &["/a"]);
    expect("user-agent:*\nDISALLOW:/a\nallow:/a/b", &["/a/b"], &["/a"]);
    expect("User-Agent: *\n  Disallow: /a", &["/b"], &["/a"]);
}

#[test]
fn s2_2_an_empty_pattern_matches_nothing() {
    expect(for_all("Disallow:\nDisallow: \t\nDisallow: # /a"), &["/", "/a"], &[]);
    expect(for_all("Allow:\nDisallow: /"), &[], &["/", "/a"]);
}

#[test]
fn s2_2_1_a_token_has_only_letters_underscores_and_hyphens() {
    assert!("Example_Bot-news".parse::<Token>().is_ok());
    for token in ["", "*", "Bot2", "Bot/1.0", "Example Bot", "Bücherwurm"] {
        assert!(token.parse::<Token>().is_err(), "{token}");
    }
}

#[test]
fn s2_2_1_tokens_match_whole_and_in_any_case() {
    for agent in ["ExampleBot", "examplebot", "EXAMPLEBOT"] {
        expect(format!("User-agent: {agent}\nDisallow: /a"), &["/b"], &["/a"]);
    }
    for agent in [
        "",
        "Example",
        "ExampleBots",
        "ExampleBot-News",
        "ExampleBot_x",
        "MyExampleBot",
        "Example*",
        "*Bot",
    ] {
        expect(format!("User-agent: {agent}\nDisallow: /a"), &["/a"], &[]);
    }
}

#[test]
fn s2_2_1_matching_groups_are_merged() {
    for agent in ["ExampleBot", "*"] {
        let other = "User-agent: Other\nDisallow: /c";
        let file = format!(
            "User-agent: {agent}\nDisallow: /a\n{other}\nUser-agent: {agent}\nDisallow: /b\nAllow: /a/b"
        );
        expect(file, &["/a/b", "/c"], &["/a", "/b"]);
    }
}

#[test]
fn s2_2_1_the_star_group_binds_only_a_crawler_without_its_own() {
    let (any, own) = ("User-agent: *\nDisallow: /a\n", "User-agent: ExampleBot\nDisallow: /b\n");
    expect(format!("User-agent: Other\nDisallow: /b\n{any}"), &["/b"], &["/a"]);
    expect(format!("{any}{own}"), &["/a"], &["/b"]);
    expect(format!("{own}{any}"), &["/a"], &["/b"]);
    expect("User-agent: *\nUser-agent: Other\nDisallow: /a", &[], &["/a"]);
}

#[test]
fn s2_2_1_without_a_group_nothing_is_restricted() {
    expect("", &["/"], &[]);
    expect("User-agent: Other\nDisallow: /", &["/"], &[]);
}

#[test]
fn s2_2_2_a_rule_is_a_prefix_of_path_and_query_that_respects_case() {
    expect(
        for_all("Disallow: /ab"),
        &["/", "/a", "/AB", "/x/ab", "/?/ab"],
        &["/ab", "/about", "/ab/c", "/ab?c"],
    );
    expect(
        for_all("Disallow: /a?b=c"),
        &["/a", "/a?", "/a?b=C", "/a#?b=c"],
        &["/a?b=c", "/a?b=cd#e"],
    );
    expect(for_all("Disallow: /a?"), &["/a"], &["/a?"]);
}

#[test]
fn s2_2_2_the_most_octets_win_in_any_order() {
    expect(for_all("Allow: /a\nDisallow: /a/b\nAllow: /a/b/c"), &["/a", "/a/b/c"], &["/a/b"]);
    expect(for_all("Allow: /a/b/c\nDisallow: /a/b\nAllow: /a"), &["/a", "/a/b/c"], &["/a/b"]);
    expect(for_all("Allow: /docs\nDisallow: /*.pdf"), &["/docs/a"], &["/docs/a.pdf"]);
    expect(for_all("Allow: /$\nDisallow: /"), &["/"], &["/a", "/?a"]);
    // An escape adds no weight to a character that needs none.
    expect(for_all("Allow: /%61\nDisallow: /ab"), &["/a"], &["/ab"]);
}

#[test]
fn s2_2_2_allow_wins_a_tie() {
    expect(for_all("Allow: /a\nDisallow: /a"), &["/a"], &[]);
    expect(for_all("Disallow: /a\nAllow: /a"), &["/a"], &[]);
    expect(for_all("Allow: /docs/\nDisallow: /*.pdf"), &["/docs/a.pdf"], &["/a.pdf"]);
}

#[test]
fn s2_2_2_of_duplicate_rules_the_first_is_quoted() {
    let robots = parse(for_all("Disallow: /a\nDisallow: /a"), Reading::Standard);
    assert_eq!(answer(&robots, "/a"), (Code::RobotsDisallow, Some(2)));
}

#[test]
fn s2_2_2_both_sides_are_encoded_alike() {
    for rule in ["/ツ", "/%E3%83%84", "/%e3%83%84"] {
        let file = for_all(&format!("Disallow: {rule}"));
        expect(&file, &["/シ"], &["/ツ", "/%E3%83%84", "/%e3%83%84"]);
        assert_eq!(
            parse(&file, Reading::Standard).check(&url("/ツ")).pattern(),
            Some("/%E3%83%84")
        );
    }
    let spellings = ["/foo/bar?baz=https://foo.bar", "/foo/bar?baz=https%3A%2F%2Ffoo.bar"];
    for rule in spellings {
        expect(for_all(&format!("Disallow: {rule}")), &["/foo/bar?baz=quz"], &spellings);
    }
}

#[test]
fn s2_2_2_only_unreserved_characters_are_decoded() {
    expect(for_all("Disallow: /foo/bar/baz"), &["/foo%2Fbar/baz"], &["/foo/bar/%62%61%7A"]);
    expect(for_all("Disallow: /%7ekim%2D%5F%2E%31"), &[], &["/~kim-_.1", "/%7Ekim-_.1"]);
    for reserved in ":/?[]@!&'()+,;=".chars() {
        let (bare, escaped) = (format!("/a{reserved}"), format!("/a%{:02X}", reserved as u8));
        expect(for_all(&format!("Disallow: {bare}")), &[&escaped], &[&bare]);
        expect(for_all(&format!("Disallow: {escaped}")), &[&bare], &[&escaped]);
    }
}

#[test]
fn s2_2_2_rules_outside_a_group_are_ignored() {
    expect("Disallow: /a\nUser-agent: *\nDisallow: /b", &["/a"], &["/b"]);
}

#[test]
fn s2_2_2_a_file_that_is_not_utf8_is_read_as_octets() {
    expect(
        b"# Gr\xFC\xDFe\nUser-agent: *\nDisallow: /caf\xE9\nDisallow: /b",
        &["/cafe"],
        &["/caf%E9", "/b"],
    );
}

#[test]
fn s2_2_2_no_match_allows_and_differs_from_an_allow() {
    let robots = parse(for_all("Allow: /a"), Reading::Standard);
    assert_eq!(answer(&robots, "/a"), (Code::RobotsAllow, Some(2)));
    assert_eq!(answer(&robots, "/b"), (Code::RobotsNoMatch, None));
    assert_eq!(robots.check(&url("/b")).pattern(), None);
}

#[test]
fn s2_2_2_the_file_itself_is_always_allowed() {
    let file = for_all("Disallow: /\nDisallow: /robots.txt");
    expect(
        &file,
        &["/robots.txt", "/%72obots.txt"],
        &["/robots.txt.bak", "/a/robots.txt", "/ROBOTS.TXT"],
    );
    assert_eq!(answer(&parse(file, Reading::Standard), "/robots.txt"), (Code::RobotsItself, None));
}

#[test]
fn s2_2_3_a_hash_opens_a_comment() {
    expect(
        "User-agent: *# all\n#Disallow: /c\nDisallow: /a#x\nDisallow: /b$ # x",
        &["/c", "/bb"],
        &["/a", "/b"],
    );
}

#[test]
fn s2_2_3_a_dollar_ends_the_pattern() {
    expect(for_all("Disallow: /a$"), &["/ab", "/a/", "/a?"], &["/a", "/a#b"]);
    expect(
        for_all("Disallow: /*.zip$"),
        &["/a.zip?v=2", "/a.zip.sig"],
        &["/a.zip", "/a.zip.zip", "/?f=a.zip"],
    );
    expect(for_all("Disallow: /ab*b$"), &["/ab"], &["/abb"]);
    expect(for_all("Disallow: /a*$"), &["/b"], &["/a", "/ab"]);
    expect(for_all("Disallow: /a$b"), &["/a", "/ab"], &["/a$b"]);
}

#[test]
fn s2_2_3_a_star_matches_any_run() {
    expect(for_all("Disallow: /a*b*c"), &["/acb", "/xabc"], &["/abc", "/a/x/b?y=c", "/acbc"]);
    expect(for_all("Disallow: /**aa**aa"), &["/aaa"], &["/aaaa"]);
    expect(for_all("Disallow: *"), &[], &["/", "/a"]);
}

#[test]
fn s2_2_3_an_escape_matches_a_special_character() {
    expect(
        for_all("Disallow: /file-%2A.html"),
        &["/file-a.html"],
        &["/file-*.html", "/file-%2a.html"],
    );
    expect(for_all("Disallow: /foo-%24"), &["/foo-"], &["/foo-$", "/foo-%24x"]);
    expect(for_all("Disallow: /a%23b"), &["/a#b"], &["/a%23b"]);
}

#[test]
fn s2_2_4_other_records_neither_end_nor_disturb_a_group() {
    for other in [
        "Sitemap: https://example.com/s.xml",
        "Crawl-delay: 5",
        "Host: example.com",
        "Content-Usage: a=n",
    ] {
        let file = format!(
            "User-agent: ExampleBot\n{other}\nUser-agent: Other\nDisallow: /a\n{other}\nDisallow: /b"
        );
        expect(file, &["/c"], &["/a", "/b"]);
    }
}

#[test]
fn s2_3_1_5_a_bad_line_spoils_no_other() {
    expect(
        b"<html>\n\0\xFF\xFE\nUser-agent: *\n:\n: /c\nDisallow\nNo: /c\nDisallow: /a\n</html>",
        &["/c"],
        &["/a"],
    );
}

#[test]
fn s2_5_at_least_500_kib_are_parsed() {
    expect(for_all(&format!("#{}\nDisallow: /a", "x".repeat(512_000))), &["/b"], &["/a"]);
}

#[test]
fn s3_a_control_character_does_not_shorten_a_rule() {
    expect(b"User-agent: *\nDisallow: /\nAllow: /a\0b\x7F", &["/a%00b%7F"], &["/a", "/ab"]);
}

#[test]
fn s5_1_a_pattern_may_start_with_a_star() {
    let file = for_all("Disallow: *.gif$\nDisallow: /example/\nAllow: /publications/");
    expect(file, &["/", "/publications/a.gif"], &["/a.gif", "/example/a"]);
}

#[test]
fn s5_2_the_longer_disallow_beats_the_shorter_allow() {
    let file = for_all("Allow: /example/page/\nDisallow: /example/page/disallowed.gif");
    expect(file, &["/example/page/disallow.gif"], &["/example/page/disallowed.gif"]);
}
