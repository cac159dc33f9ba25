//! Where RFC 9309 is silent, and both readings agree.

use knigge_policy::{Code, Reading, Url};

use crate::{answer, expect, for_all, parse, utf16};

#[test]
fn a_byte_order_mark_or_its_start_is_skipped() {
    for mark in [&b"\xEF\xBB\xBF"[..], b"\xEF\xBB", b"\xEF"] {
        expect([mark, b"User-agent: *\nDisallow: /a"].concat(), &["/b"], &["/a"]);
    }
    expect(b"\xEF\xBB\xBFUser-agent: *\nDisallow: /\xE9", &["/b"], &["/%E9"]);
}

#[test]
fn utf16_is_read_as_the_text_it_is() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let file = utf16("User-agent: *\r\nDisallow: /café\r\nAllow: /café/🫖", order);
        expect(&file, &["/cafe", "/café/🫖"], &["/caf%C3%A9"]);
        assert_eq!(
            answer(&parse(file, Reading::Standard), "/café/🫖"),
            (Code::RobotsAllow, Some(3))
        );
    }
}

#[test]
fn known_misspellings_count_but_none_of_allow() {
    for key in ["Dissallow", "dissalow", "Disalow", "diasllow", "disallaw", "Disallowed"] {
        expect(for_all(&format!("{key}: /a")), &["/b"], &["/a"]);
    }
    for key in ["Useragent", "User agent", "user-agents"] {
        expect(format!("{key}: *\nDisallow: /a"), &["/b"], &["/a"]);
    }
    expect(for_all("Disallow: /\nAlow: /a\nallaw: /a"), &[], &["/a"]);
}

#[test]
fn two_words_need_no_colon() {
    expect(
        "User-agent *\nDisallow\t/a\nDisallow  /b:c # x\nAllow /a/b",
        &["/a/b", "/b"],
        &["/a", "/b:c"],
    );
    expect(for_all("Disallow /a /b\nDisallow /c:d e"), &["/a", "/a%20/b", "/b", "/c:d%20e"], &[]);
    expect(
        "User agent:*\nDisallow :/a\ndisallow: /b\ndisallow:/c /d",
        &["/c", "/d"],
        &["/a", "/b", "/c%20/d"],
    );
}

#[test]
fn an_agents_name_ends_where_a_token_would() {
    for agent in [
        "ExampleBot/2.1",
        "ExampleBot (news)",
        "ExampleBot2",
        "ExampleBot*",
        "* ExampleBot",
        "*\tx",
    ] {
        expect(format!("User-agent: {agent}\nDisallow: /a"), &["/b"], &["/a"]);
    }
}

#[test]
fn an_index_page_does_not_open_its_directory() {
    expect(for_all("Disallow: /\nAllow: /d/index.html"), &["/d/index.html"], &["/d/"]);
}

#[test]
fn what_a_uri_cannot_hold_equals_its_escape() {
    for character in " \"<>^`{|}".chars() {
        let (bare, escaped) = (format!("/a{character}b"), format!("/a%{:02X}b", character as u8));
        for rule in [&bare, &escaped] {
            expect(for_all(&format!("Disallow: {rule}")), &["/a", "/ab"], &[&bare, &escaped]);
        }
    }
}

#[test]
fn a_percent_sign_that_starts_no_escape_stays() {
    expect(for_all("Disallow: /100%zz\nDisallow: /5%$"), &["/100", "/5%25"], &["/100%zz", "/5%"]);
}

#[test]
fn an_escape_after_a_star_is_read_by_where_it_falls() {
    let refused = ["/a%2Fb", "/?x=a%2Fb", "/?x=a/b", "/a%2fb?x", "/@/a%2Fb"];
    expect(for_all("Disallow: /*a%2Fb"), &["/a/b", "/a/b?x", "/@/a/b", "/?x=a%3Ab"], &refused);
    expect(for_all("Disallow: /*%3A$"), &["/a:", "/?a:b"], &["/a%3A", "/?a:b:", "/?a%3A"]);
    expect(for_all("Disallow: /*%2F*%2F"), &["/?/", "/a/?/"], &["/%2F?/", "/?//"]);
    expect(for_all("Disallow: /*%3D"), &["/?a=b"], &["/?a%3Db"]);
    expect(for_all("Disallow: /?q=it's"), &[], &["/?q=it's", "/?q=it%27s"]);
}

#[test]
fn an_empty_path_is_the_root() {
    let robots = parse(for_all("Disallow: /$\nDisallow: /?a"), Reading::Standard);
    for (url, line) in
        [("https://example.com", 2), ("gemini://example.com", 2), ("gemini://example.com?a", 3)]
    {
        assert_eq!(robots.check(&Url::parse(url).unwrap()).line(), Some(line), "{url}");
    }
}
