//! What the cautious reading refuses beyond the standard one, and what obeying two groups does.

use knigge_policy::profile::Groups;
use knigge_policy::robots::Robots;
use knigge_policy::{Code, Reading, Url};

use crate::{AGENT, READINGS, answer, expect, for_all, parse, url};

const MANAGED: &str = "# BEGIN Cloudflare Managed content\nUser-agent: *\nContent-Signal: search=yes\n# Note\nAllow: /\n\
    User-agent: Other\nDisallow: /\n# END Cloudflare Managed Content\n";

#[track_caller]
fn only_cautious_refuses(file: &str, path: &str, code: Code, line: u32) {
    assert!(parse(file, Reading::Standard).check(&url(path)).is_allowed(), "{file}");
    assert_eq!(answer(&parse(file, Reading::Cautious), path), (code, Some(line)), "{file}");
    assert!(!parse(file, Reading::Cautious).check(&url(path)).is_allowed());
}

fn with_both_groups(file: &str, reading: Reading) -> Robots {
    Robots::parse_with_groups(file.as_bytes(), &AGENT.parse().unwrap(), reading, Groups::OwnAndAny)
}

#[test]
fn cloudflares_allow_does_not_win_a_tie_against_the_owner() {
    let file = format!("{MANAGED}User-agent: *\nDisallow: /\nAllow: /open");
    only_cautious_refuses(&file, "/a", Code::RobotsManagedTie, 10);
    only_cautious_refuses(&file.to_uppercase(), "/a", Code::RobotsManagedTie, 10);
    expect(&file, &["/open"], &[]);
    expect(format!("{MANAGED}User-agent: *\nDisallow: /a"), &["/b"], &["/a"]);
}

#[test]
fn the_owners_allow_still_wins_a_tie() {
    expect(format!("{MANAGED}User-agent: *\nDisallow: /\nAllow: /"), &["/a"], &[]);
    expect(format!("User-agent: *\nAllow: /\nDisallow: /\n{MANAGED}"), &["/a"], &[]);
}

#[test]
fn a_disallow_without_its_slash_counts() {
    let file = for_all("Disallow: private # x\nDisallow: ?sort=\nAllow: /private/open");
    only_cautious_refuses(&file, "/private/a", Code::RobotsRepairedRule, 2);
    only_cautious_refuses(&file, "/?sort=up", Code::RobotsRepairedRule, 3);
    expect(&file, &["/", "/a/private", "/private/open"], &[]);
}

#[test]
fn a_full_url_counts_for_its_origin_alone() {
    for rule in
        ["https://example.com/a*z$", "HTTPS://Example.COM:443/a*z$", "https://example.com./a*z$"]
    {
        let file = for_all(&format!("Disallow: {rule}"));
        only_cautious_refuses(&file, "/abz", Code::RobotsRepairedRule, 2);
        expect(&file, &["/abza"], &[]);
        let robots = parse(&file, Reading::Cautious);
        assert_eq!(robots.check(&url("/az")).pattern(), Some("/a*z$"));
        for other in
            ["http://example.com/az", "https://www.example.com/az", "https://example.com:8443/az"]
        {
            assert!(robots.check(&Url::parse(other).unwrap()).is_allowed(), "{other}");
        }
    }
    only_cautious_refuses(
        &for_all("Disallow: https://example.com"),
        "/a",
        Code::RobotsRepairedRule,
        2,
    );
    only_cautious_refuses(
        &for_all("Disallow https://example.com?a"),
        "/?a",
        Code::RobotsRepairedRule,
        2,
    );
    let robots = parse(
        for_all("Disallow: http://bücher.example:8080/a\nDisallow: http://[/"),
        Reading::Cautious,
    );
    assert_eq!(
        robots.check(&Url::parse("http://xn--bcher-kva.example:8080/a").unwrap()).line(),
        Some(2)
    );
}

#[test]
fn a_malformed_allow_is_not_repaired() {
    expect(
        for_all("Disallow: /a\nAllow: a/b\nAllow: https://example.com/a/c\nAllow: d"),
        &["/d"],
        &["/a/b", "/a/c"],
    );
}

#[test]
fn a_list_that_names_us_counts_beside_the_star_group() {
    let file = "User-agent: Other, examplebot/2 ,Third\nDisallow: /a\nAllow: /a/b\nAllow: /c\nUser-agent: *\nDisallow: /c";
    only_cautious_refuses(file, "/a", Code::RobotsAgentList, 2);
    expect(file, &["/a/b"], &["/c"]);
    expect("User-agent: Other, ExampleBots\nDisallow: /", &["/a"], &[]);
    expect("User-agent: ExampleBot, Other\nDisallow: /a", &["/b"], &["/a"]);
}

#[test]
fn our_own_group_can_open_what_a_list_closes() {
    let file = "User-agent: Other, ExampleBot\nDisallow: /\nUser-agent: ExampleBot\nAllow: /a";
    expect(file, &["/a"], &[]);
    only_cautious_refuses(file, "/b", Code::RobotsAgentList, 2);
}

#[test]
fn where_both_groups_bind_both_must_allow() {
    let file = "User-agent: ExampleBot\nAllow: /a/b\nDisallow: /c\nUser-agent: *\nDisallow: /a\nAllow: /c/d";
    for reading in READINGS {
        let robots = with_both_groups(file, reading);
        assert_eq!(answer(&robots, "/a/b"), (Code::RobotsAnyGroup, Some(5)));
        assert_eq!(answer(&robots, "/c/d"), (Code::RobotsDisallow, Some(3)));
        assert_eq!(answer(&robots, "/e"), (Code::RobotsNoMatch, None));
        assert_eq!(
            answer(&with_both_groups(&for_all("Disallow: /a"), reading), "/a"),
            (Code::RobotsDisallow, Some(2))
        );
    }
}

#[test]
fn the_second_group_is_read_cautiously_too() {
    for (rule, code) in
        [("Disallow: /", Code::RobotsManagedTie), ("Disallow: a", Code::RobotsRepairedRule)]
    {
        let file = format!("{MANAGED}User-agent: *\n{rule}\nUser-agent: ExampleBot\nAllow: /");
        assert_eq!(answer(&with_both_groups(&file, Reading::Cautious), "/a"), (code, Some(10)));
        assert_eq!(
            answer(&with_both_groups(&file, Reading::Standard), "/a"),
            (Code::RobotsAllow, Some(12))
        );
    }
}
