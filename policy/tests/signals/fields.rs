//! What each preset stores.

use knigge_policy::Profile;
use knigge_policy::page::Content;
use serde_json::json;

use crate::{PAGE, links, read, read_at, stored};

const HEADERS: [(&str, &str); 3] = [
    ("Set-Cookie", "sid=9f8e7d6c5b4a; Domain=.Example.com; Secure; HttpOnly; SameSite=Lax"),
    ("Set-Cookie", "seen=1; Max-Age=60; Partitioned"),
    ("Content-Language", "en"),
];

const HTML: &str = r#"<!doctype html><html lang="de"><title>Tee</title>
<meta name="description" content="Grüner  Tee"><meta name="keywords" content="tee, grün">
<meta name="robots" content="index, follow"><meta name="geo.region" content="DE-BE"><meta name="ICBM" content="52.5, 13.4">
<link rel="canonical" href="/tee"><script type="application/ld+json"> {"@type": "Product"} </script>
<h1>Unser <i>Tee</i></h1><p>Frisch. <img src="tee.jpg" alt="Eine Tasse"><img src="data:," data-src="/lazy.jpg">
<p><a href="/recht">Impressum</a> <a href="https://shop.example.com/privacy-policy.html">Daten</a>
<a href="https://example.org/" rel="nofollow">Partner</a>"#;

const TEXT: &str = "Unser Tee\nFrisch.\nImpressum Daten Partner";
const LINKS: [&str; 3] = [
    "https://example.com/recht",
    "https://shop.example.com/privacy-policy.html",
    "https://example.org/",
];

#[test]
fn search_index_stores_its_fields_and_no_others() {
    let expected = json!({
        "title": "Tee", "description": "Grüner Tee", "text": TEXT, "snippet": TEXT.replace('\n', " "), "links": LINKS,
        "images": [{"url": "https://example.com/dir/tee.jpg", "alt": "Eine Tasse"}, {"url": "https://example.com/lazy.jpg"}],
        "structured_data": [r#"{"@type": "Product"}"#],
    });
    assert_eq!(stored(&read_at("search-index", PAGE, &HEADERS, HTML)), expected);
}

#[test]
fn single_visit_stores_its_fields_and_no_others() {
    let expected = json!({
        "html": HTML, "title": "Tee", "description": "Grüner Tee", "keywords": "tee, grün", "robots_meta": "index, follow",
        "heading": "Unser Tee", "canonical": "https://example.com/tee", "language": "de",
        "geo": {"geo.region": "DE-BE", "icbm": "52.5, 13.4"}, "imprint_link": LINKS[0], "privacy_link": LINKS[1],
        "internal_links": LINKS[..2], "external_links": LINKS[2..],
        "cookies": [
            {"name": "sid", "domain": "example.com", "secure": true, "http_only": true, "partitioned": false, "persistent": false, "same_site": "lax"},
            {"name": "seen", "domain": "example.com", "secure": false, "http_only": false, "partitioned": true, "persistent": true},
        ],
    });
    assert_eq!(stored(&read_at("single-visit", PAGE, &HEADERS, HTML)), expected);
}

#[test]
fn ai_search_and_rfc9309_store_their_fields_and_no_others() {
    let expected = json!({
        "title": "Tee", "description": "Grüner Tee", "text": TEXT, "snippet": TEXT.replace('\n', " "), "links": LINKS,
        "language": "de", "canonical": "https://example.com/tee",
    });
    for preset in ["ai-search", "rfc9309"] {
        assert_eq!(stored(&read_at(preset, PAGE, &HEADERS, HTML)), expected);
        assert_eq!(stored(&read_at(preset, PAGE, &HEADERS, "<p>"))["language"], "en");
    }
}

#[test]
fn a_reservation_or_noindex_leaves_only_what_is_promised() {
    let under = |preset, header| stored(&read_at(preset, PAGE, &[header], HTML));
    for preset in ["search-index", "single-visit"] {
        assert_eq!(
            under(preset, ("tdm-reservation", "1")),
            json!({"title": "Tee", "description": "Grüner Tee"})
        );
        assert_eq!(under(preset, ("x-robots-tag", "noindex")), json!({}));
    }
    assert_eq!(under("ai-search", ("tdm-reservation", "1")), json!({}));
}

#[test]
fn a_page_rule_removes_its_field_at_once_or_later() {
    for (preset, rule, field) in [
        ("search-index", "noimageindex", "images"),
        ("search-index", "nosnippet", "snippet"),
        ("single-visit", "noarchive", "html"),
    ] {
        let (free, restricted) =
            (read(preset, HTML), read_at(preset, PAGE, &[("x-robots-tag", rule)], HTML));
        let mut expected = stored(&free);
        expected.as_object_mut().unwrap().remove(field).unwrap();
        assert_eq!(stored(&restricted), expected);
        let mut held: Content = serde_json::from_value(stored(&free)).unwrap();
        held.restrict(restricted.usage());
        assert_eq!(&held, restricted.content());
    }
}

#[test]
fn a_snippet_is_counted_in_characters_and_ends_with_a_word() {
    let snippet = |rule: &str, text: &str| {
        read_at("rfc9309", PAGE, &[("x-robots-tag", rule)], text)
            .content()
            .snippet()
            .unwrap()
            .to_owned()
    };
    assert_eq!(snippet("max-snippet:9", "äöü äöü äöü"), "äöü äöü");
    assert_eq!(snippet("max-snippet:3", "茶茶茶茶"), "茶茶茶");
    assert_eq!(snippet("max-snippet:-1", &"x".repeat(400)).len(), 300);
}

#[test]
fn a_snippet_starts_at_the_main_content_if_that_has_text() {
    for (html, expected) in [
        ("<main>Tea</main>", "Tea"),
        ("<div role=main>Tea <main>time</main></div>", "Tea time"),
        ("<main hidden>Old</main><template><main></template> <main>Tea</main>", "Tea"),
    ] {
        assert_eq!(
            read("search-index", format!("<nav>Menu</nav>{html}")).content().snippet(),
            Some(expected),
            "{html}"
        );
    }
}

#[test]
fn data_nosnippet_keeps_an_element_out_of_the_snippet_but_not_the_text() {
    for marked in [
        "<span data-nosnippet>secret</span>",
        "<DIV DATA-NOSNIPPET=false><div>secret</div>secret</DIV>",
        "<section data-nosnippet><span data-nosnippet>secret</span><p>secret</section>",
        "<div data-nosnippet/>secret</div>",
        "<div data-nosnippet><!-- </div> --><script>'</div>'</script>secret</div>",
    ] {
        let page = read("search-index", format!("<img data-nosnippet>One {marked} two"));
        assert_eq!(page.content().snippet(), Some("One two"), "{marked}");
        assert!(page.content().text().unwrap().contains("secret"));
    }
    assert_eq!(
        read("search-index", "One <div data-nosnippet>never closed<p>two").content().snippet(),
        Some("One")
    );
}

#[test]
fn imprint_and_privacy_links_are_found_by_text_or_address() {
    let found = |html: &str| {
        let content = stored(&read("single-visit", html));
        ["imprint_link", "privacy_link"]
            .map(|field| content[field].as_str().unwrap_or("").replace("https://example.com", ""))
    };
    assert_eq!(
        found("<a href=/1>IMPRESSUM</a><a href=/2><b>Datenschutz&shy;erklärung</b></a>"),
        ["/1", "/2"]
    );
    assert_eq!(found("<a href=/1>Legal notice</a><a href=/2>Privacy Policy</a>"), ["/1", "/2"]);
    assert_eq!(found("<a href=/1>Impressum &amp; Datenschutz</a>"), ["/1", "/1"]);
    assert_eq!(
        found("<a href=/imprint/><img></a><a href=/datenschutz.php?a>§</a>"),
        ["/imprint/", "/datenschutz.php?a"]
    );
    assert_eq!(found("<a href=/books/imprint>Books</a><a href=/1>Imprint</a>"), ["/1", ""]);
    assert_eq!(found("<a href=/1>Privacy is dead</a><a href=#>Impressum</a>"), ["", ""]);
}

#[test]
fn a_cookies_value_is_in_no_field_and_no_followed_link() {
    let html = "<title>9f8e7d6c5b4a</title><input value=9f8e7d6c5b4a><a href='/a?sid=9f8e7d6c5b4a'></a><a href=/b></a>";
    for preset in ["single-visit", "search-index"] {
        let page = read_at(preset, PAGE, &HEADERS, html);
        assert!(!format!("{page:?}").contains("9f8e7d6c5b4a"), "{preset}");
        assert_eq!(links(&page), ["/a", "/b"]);
    }
    assert!(
        !stored(&read_at("single-visit", PAGE, &[("set-cookie", "nameless")], ""))
            .to_string()
            .contains("nameless")
    );
}

#[test]
fn session_id_is_dropped_from_a_link_with_its_parameter() {
    let id = "5F0C1A2B3C4D";
    for (cookie, href, expected) in [
        ("JSESSIONID=*", "/news;jsessionid=*", Some("/news")),
        ("JSESSIONID=*.node1", "/news;jsessionid=*.node1?p=2#top", Some("/news?p=2")),
        ("a=*", "/x;v=1;s=*;w=2/y;*/", Some("/x;v=1;w=2/y/")),
        ("PHPSESSID=*", "/news?PHPSESSID=*", Some("/news")),
        ("PHPSESSID=*", "/news?PHPSESSID=*&amp;", Some("/news")),
        ("a=\"*\"", "/news?x=%7e+1&amp;b=*&amp;y&amp;c=*", Some("/news?x=%7e+1&y")),
        ("a=*", "/forum?topic=1;s=*;all", Some("/forum?topic=1;all")),
        ("a=*", "/news?*", Some("/news")),
        ("a=*", "/login?back=%2Fnews%3Bs%3D*&amp;x=1", Some("/login?x=1")),
        ("a=*+/==", "/news?s=*%2B%2f%3D%3D", Some("/news")),
        ("a=s%3A*", "/news?s=s:*", Some("/news")),
        ("a=s%3A*", "/news?s=s%253a*", Some("/news")),
        ("a=*", "/news?s=%35F0C1A2B3C4%44", Some("/news")),
        ("a=*", "/news;jsessionid=*.node1?s=*!123", Some("/news")),
        ("a=*", "/news?s=x*0", Some("/news")),
        // Without the value, these would be other pages.
        ("a=*", "/(S(*))/news", None),
        ("a=*", "/%35F0C1A2B3C4D/news?s=*", None),
        ("a=*&b=1", "/news?a=*&amp;b=1", None),
        // A short value is in many a link by chance.
        ("seen=1", "/news?page=1", Some("/news?page=1")),
        ("a=*", "/news;v=2?", Some("/news;v=2?")),
    ] {
        let (cookie, href) = (cookie.replace('*', id), href.replace('*', id));
        let html = format!(
            "<link rel=canonical href='{href}'><img src='{href}'><a href='{href}'>Imprint</a>\
             <frame src='{href}'><meta http-equiv=refresh content='0;{href}'>"
        );
        for preset in Profile::presets() {
            let page = read_at(preset, PAGE, &[("set-cookie", &cookie)], &html);
            assert_eq!(links(&page), Vec::from_iter(expected), "{preset} {href}");
            let is_kept = format!("{page:?}").contains(&id[1..11]);
            assert!(!is_kept, "{preset} {href}: {}", stored(&page));
        }
    }
}

#[test]
fn session_id_leaves_one_link_where_it_made_two() {
    let html = "<a href=/a;s=9f8e7d6c5b4a></a><a href=/a></a><a href=/b></a>\
                <a href='/b?s=9f8e7d6c5b4a' rel=nofollow></a>";
    let page = read_at("search-index", PAGE, &HEADERS, html);
    assert_eq!(links(&page), ["/a"]);
    assert_eq!(stored(&page)["links"], json!(["https://example.com/a", "https://example.com/b"]));
}

#[test]
fn session_id_is_struck_from_a_licence_and_never_from_a_rule() {
    let html = "<meta name=tdm-policy content='/policy;s=9f8e7d6c5b4a'>\
                <link rel=license type=application/rsl+xml href='/rsl?s=9f8e7d6c5b4a'>";
    let page = read_at("search-index", PAGE, &HEADERS, html);
    let values: Vec<_> = page.statements().iter().map(|statement| statement.value()).collect();
    assert_eq!(values, ["/policy;s=[…]", "/rsl?s=[…]"]);
    let html = "<meta name=robots content=noindex>";
    assert!(!read_at("single-visit", PAGE, &[("set-cookie", "a=noindex")], html).usage().index());
}

#[test]
fn session_id_is_not_seen_in_a_word_or_in_the_page_s_own_address() {
    let headers = [
        ("set-cookie", "country=Germany"),
        ("set-cookie", "city=%D0%9C%D0%BE%D1%81%D0%BA%D0%B2%D0%B0"),
        ("set-cookie", "last=%2Fnews%2F2024%2F"),
    ];
    let html = "Москва, Germany<a href=/search?q=Germany></a><a href=one></a>";
    let page = read_at("search-index", "/news/2024/", &headers, html);
    assert_eq!(links(&page), ["/search?q=Germany", "/news/2024/one"]);
    assert_eq!(page.content().text(), Some("Москва, Germany"));
}

#[test]
fn session_id_is_struck_whole_where_values_overlap() {
    let values = ["5F0C1A2B3C4D", "5F0C1A2B3C4D.77", "88.5F0C1A2B3C4D", "x-123456", "123456"];
    let headers = values.map(|value| ("set-cookie", value));
    let html = r"88.5F0C1A2B3C4D.77, 88.5F0C1A2B3C4%44, ax-123456, \n123456, 1234567";
    let page = read_at("ai-search", PAGE, &headers, html);
    assert_eq!(page.content().text(), Some(r"[…], […], ax-[…], \n[…], 1234567"));
}
