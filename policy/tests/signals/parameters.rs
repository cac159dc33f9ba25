//! Tracking and session parameters.

use knigge_policy::Profile;

use crate::{PAGE, links, read_with, stored};

fn followed(changes: &str, href: &str) -> String {
    links(&read_with(changes, PAGE, &[], format!("<a href='{href}'>"))).join(" ")
}

#[test]
fn they_go_and_the_rest_keeps_its_order_and_spelling() {
    for (href, expected) in [
        ("/a?utm_source=x&UTM_Medium=y", "/a"),
        ("/a?b=%7e+1&fbclid=IwAR0&a&gclid=", "/a?b=%7e+1&a"),
        ("/a;jsessionid=1A2B;v=2/b?p=2;PHPSESSID=x", "/a;v=2/b?p=2"),
        ("/a?ASPSESSIONIDQQGG=ABC&sessionid=abc123", "/a"),
        ("/a?sid=0f9e8d7c6b5a4f3e2d1c&session=123e4567-e89b-12d3-a456-426614174000", "/a"),
    ] {
        assert_eq!(followed("", href), expected);
        assert_eq!(followed("discovery.drop_tracking = false", href), href);
    }
}

#[test]
fn what_may_name_a_page_stays() {
    for href in [
        "/a?sid=4711",
        "/a?session=opening-keynote-2026",
        "/a?SessionID=42",
        "/a?ref=main&source=rss&id=1",
        "/a?q=utm_source&xutm_a=1",
        "/utm_source=x/?",
    ] {
        assert_eq!(followed("", href), href);
    }
}

#[test]
fn a_profile_names_more_and_the_stored_links_stay_as_written() {
    let html = "<a href='/a?ref=1'></a><a href='/a?from_x=1&utm_id=1'></a><a href=/a></a>\
                <a href='/b?ref=1'></a><a href=/b rel=nofollow></a>";
    let page = read_with("discovery.drop_parameters = ['Ref', 'from_*']", PAGE, &[], html);
    assert_eq!(links(&page), ["/a"]);
    assert_eq!(stored(&page)["links"][0], "https://example.com/a?ref=1");
    for bad in ["discovery.drop_parameters = ['*']", "store.languages = ['German']"] {
        assert!(Profile::parse(bad.as_bytes()).unwrap_err().to_string().contains("must list"));
    }
}
