//! Challenge pages, and pages that only look like one.

use knigge_policy::signals::challenge::detect;
use knigge_policy::{Code, Head, Store};

use crate::{Headers, head, inspect};

const PAGES: [(u16, &str); 7] = [
    (
        200,
        r#"<meta name="robots" content="noindex"><script id="anubis_challenge" type="application/json">{}</script>"#,
    ),
    (
        200,
        r#"<title>Oh noes!</title><img src="/.within.website/x/cmd/anubis/static/img/reject.webp">"#,
    ),
    (
        200,
        r#"<html><iframe src="/_Incapsula_Resource?CWUDNSAI=1">Incapsula incident ID: 1-2</iframe>"#,
    ),
    (
        200,
        "<title>Just a moment...</title><script>(function(){window._cf_chl_opt={cvId: '3'}})()</script>",
    ),
    (
        202,
        r#"<script>window.awsWafCookieDomainList = ["example.com"]; window.gokuProps = {}</script>"#,
    ),
    (403, r#"<p>Please enable JS</p><script src="https://ct.captcha-delivery.com/c.js"></script>"#),
    (
        403,
        "<TITLE>Access Denied</TITLE><P>https&#58;&#47;&#47;errors&#46;edgesuite&#46;net&#47;18</P>",
    ),
];

fn is_challenge(status: u16, headers: Headers<'_>, body: &str) -> bool {
    detect(&Head::new(status, headers.iter().copied()), body.as_bytes()).is_some()
}

#[test]
fn a_vendors_header_is_enough_under_any_status() {
    for header in [
        ("CF-Mitigated", "challenge"),
        ("x-amzn-waf-action", "challenge"),
        ("x-amzn-waf-action", "CAPTCHA"),
        ("x-vercel-mitigated", "deny"),
    ] {
        assert!(
            [200, 202, 405, 429].iter().all(|&status| is_challenge(status, &[header], "")),
            "{header:?}"
        );
    }
    assert!(is_challenge(403, &[("X-DD-B", "1")], ""));
}

#[test]
fn what_ordinary_pages_carry_proves_nothing() {
    let headers = [
        ("cf-ray", "1"),
        ("x-iinfo", "1"),
        ("x-datadome", "protected"),
        ("x-anubis-status", "PASS"),
    ];
    let body = r#"<script src="/_Incapsula_Resource?SWJIYLWA=1"></script><script src="https://js.datadome.co/tags.js">"#;
    assert!(!is_challenge(200, &headers, body) && !is_challenge(403, &headers, body));
}

#[test]
fn each_vendors_page_is_found_and_never_stored() {
    for (status, body) in PAGES {
        assert!(is_challenge(status, &[], body), "{body}");
        let inspection = inspect(
            "search-index",
            &[],
            "/",
            Some((&Head::new(status, [("a", "b")]), body.as_bytes())),
        );
        assert_eq!(inspection.store(), Some(Store::None));
        let codes: Vec<_> = inspection.reasons().iter().map(|reason| reason.code()).collect();
        assert!(codes.contains(&Code::Challenge) && !codes.contains(&Code::Noindex), "{codes:?}");
    }
}

#[test]
fn an_article_that_quotes_one_is_none() {
    for (_, page) in PAGES {
        let in_a_string = serde_json::to_string(page).unwrap().replace('<', r"\u003c");
        for article in [
            format!("<h1>Bot walls</h1><pre>{}</pre>", page.replace('<', "&lt;")),
            format!("<p>Hello<!-- {page} -->"),
            format!("<textarea>{page}</textarea>"),
            format!(
                r#"<div id=app></div><script type="application/json">{{"body": {in_a_string}}}</script>"#
            ),
            format!("<div id=app></div><script>self.push([1, {in_a_string}])</script>"),
        ] {
            assert!(!is_challenge(200, &[], &article), "{article}");
        }
    }
    assert!(!is_challenge(
        200,
        &[],
        "<title>Access Denied: what errors.edgesuite.net means</title>"
    ));
    assert!(!is_challenge(200, &[], "User-agent: *\nDisallow: /.within.website/x/cmd/anubis/"));
}

#[test]
fn a_long_page_that_embeds_a_vendors_resource_is_none() {
    let picture = r#"<img src="/.within.website/x/cmd/anubis/static/img/happy.webp">"#;
    for filler in
        ["<p>An article.".repeat(200), format!("<style>{}</style><p>Text", " ".repeat(70_000))]
    {
        assert_eq!(detect(&head(&[]), format!("{picture}{filler}").as_bytes()), None);
    }
}
