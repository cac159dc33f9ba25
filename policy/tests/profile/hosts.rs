//! Values that differ for listed hosts.

use knigge_policy::Engine;

use crate::{error, profile};

const LISTED: &str = "
    identity = { token = 'ExampleBot', url = 'https://example.org/bot' }
    [[hosts]]
    names = ['*.example.com', 'BÜCHER.example.', '*.amazonaws.com']
    pace.gap = '3s'
    [[hosts]]
    names = ['*.shop.example.com']
    partner = true
    [hosts.pace]
    gap = '4s'
    [[hosts]]
    names = ['a.shop.example.com']
    partner = true
    budget.pages_per_visit = 7
    [fetch]
    retries = 1
";

#[test]
fn a_host_s_own_entry_wins_then_its_nearest_parent_s() {
    let profile = profile(LISTED);
    for (hostname, gap, pages) in [
        ("example.com", 2, 50),
        ("notexample.com", 2, 50),
        ("www.example.com", 3, 50),
        ("shop.example.com", 3, 50),
        ("b.c.shop.example.com", 4, 200),
        ("a.shop.example.com", 2, 7),
        ("xn--bcher-kva.example", 3, 50),
        ("www.amazonaws.com", 3, 50),
        // Another owner's site, by the public suffix list.
        ("bucket.s3.amazonaws.com", 2, 50),
    ] {
        let conduct = profile.conduct(hostname);
        assert_eq!(
            (conduct.gap().as_secs(), conduct.pages_per_visit()),
            (gap, Some(pages)),
            "{hostname}"
        );
        assert_eq!(conduct.retries(), 1, "a general value counts wherever it stands in the file");
    }
}

#[test]
fn listed_hosts_read_back() {
    let listed = profile(LISTED);
    assert_eq!(profile(&listed.to_string()), listed);
    assert_eq!(profile(&listed.to_commented()), listed);
}

#[test]
fn no_site_s_log_names_another_site_s_hosts() {
    let engine = Engine::new(profile(LISTED)).unwrap();
    let named = |text: &str| {
        ["example.com", "bcher", "amazonaws"].iter().filter(|name| text.contains(**name)).count()
    };
    assert_eq!(engine.logged_profiles().map(named).collect::<Vec<_>>(), [1, 1, 1, 0]);
}

#[test]
fn a_list_that_cannot_be_meant_is_refused() {
    for (names, cause) in [
        ("['*.co.uk']", "many owners"),
        ("['a.example', 'A.example']", "second time"),
        ("['a example']", "not a URL or hostname"),
        ("['*']", "not a URL or hostname"),
        ("[]", "at least one"),
        ("'a.example'", "square brackets"),
    ] {
        let message = error(&format!("[[hosts]]\nnames = {names}"));
        assert!(message.starts_with("line 2: `names`") && message.contains(cause), "{message}");
    }
    assert!(error("[[hosts]]\npartner = true").contains("`names`"));
    assert!(error("[hosts]\nnames = ['a.example']").contains("[[hosts]]"));
}

/// `vibekit.page` was an ordinary domain until the list made a suffix of it.
#[test]
fn a_wildcard_outlasts_its_parent_becoming_a_suffix() {
    let listed = "identity = { token = 'ExampleBot', url = 'https://example.org/bot' }
        [[hosts]]\nnames = ['*.vibekit.page']\npace.gap = '9s'\n[[hosts]]\nnames = ['a.shop.vibekit.page']";
    let engine = Engine::new(profile(listed)).unwrap();
    for hostname in ["shop.vibekit.page", "www.blog.vibekit.page"] {
        assert_eq!(engine.profile().conduct(hostname).gap().as_secs(), 9);
        let site = knigge_policy::Site::new(knigge_policy::host::site(hostname));
        let named = engine.hold(&site, hostname, true, None, Default::default()).profile();
        let text = engine
            .logged_profiles()
            .find(|text| knigge_policy::log::Digest::of(text.as_bytes()) == named)
            .unwrap();
        assert!(text.contains("*.vibekit.page"), "{hostname}");
        assert_eq!(text.contains("a.shop"), hostname.starts_with("shop"));
    }
    let remembered = profile(listed).to_string().replace("*.vibekit.page", "*.co.uk");
    assert_eq!(
        knigge_policy::Profile::load(&remembered).unwrap().conduct("a.co.uk").gap().as_secs(),
        9
    );
}
