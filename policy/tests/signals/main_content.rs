//! The main content of a page, its day, and the other fields that a search result shows.

use knigge_policy::page::Content;

use crate::{PAGE, read, read_at, read_with, stored};

const FIELDS: &str = "store.fields = ['title', 'text', 'snippet', 'main_text', 'published']";

const LEAD: &str = "Green tea is steamed or roasted soon after picking, which keeps the leaf from oxidising at all.";
const BODY: &str = "Black tea is left to wither and is rolled, so that the air reaches the juices \
                    of the leaf and turns them brown within a few hours.";
const OTHER: &str = "This is a long sentence of another kind, which stands somewhere else on the \
                     page and has nothing to do with its subject.";

fn content(html: &str) -> Content {
    let html = html.replace("LEAD", LEAD).replace("BODY", BODY).replace("OTHER", OTHER);
    read_with(FIELDS, PAGE, &[], html).content().clone()
}

#[test]
fn what_surrounds_the_text_is_left_out() {
    let teaser = "<div><h3><a href=/more>The headline of another page</a></h3><p>OTHER</div>";
    for clutter in [
        "<nav><p>OTHER</nav>",
        "<div><a href=/>Home</a> | <a href=/shop>Shop</a></div>",
        "<ul><li><a href=/a>About us</a><li><a href=/b>Blog</a></ul>",
        "<footer>OTHER</footer>",
        "<aside><p>OTHER</aside>",
        "<div role=dialog>OTHER</div>",
        "<div class='cookieBanner'><p>OTHER<p>OTHER<p>OTHER<p>OTHER</div>",
        "<ol id=comments><li><p>OTHER<li><p>OTHER<li><p>OTHER<li><p>OTHER</ol>",
        "<div style='color: red; display: none'>OTHER</div>",
        "<div hidden><p>OTHER<p>OTHER<p>OTHER</div>",
        &format!("<section>{}</section>", teaser.repeat(3)),
    ] {
        for page in [
            format!("{clutter}<div><p>LEAD<p>BODY</div>{clutter}"),
            format!("<main>{clutter}<article><p>LEAD</p>{clutter}<p>BODY</article></main>"),
            format!("<table><tr><td>{clutter}<td>LEAD<br><br>BODY</table>"),
        ] {
            let content = content(&page);
            assert_eq!(content.main_text(), Some(&*format!("{LEAD}\n{BODY}")), "{page}");
            assert_eq!(content.snippet(), Some(&*format!("{LEAD} {BODY}")), "{page}");
        }
    }
}

#[test]
fn the_headline_and_the_lead_belong_to_the_text_and_the_snippet_starts_with_prose() {
    let content = content(
        "<title>On the making of tea | Example</title><h1><a href=/>Example</a></h1><nav>Menu</nav>
         <header><h2>On the making of tea</h2><span>By Kim</span><p>LEAD</header>
         <div class=entry-content><p>BODY<h3>More</h3><p>BODY<ul><li>Green<li>Black</ul><p>BODY
         <p>BODY<p>BODY<p><a href=/x>Read also: On coffee</a><h3>Share this</h3></div>",
    );
    let expected =
        ["On the making of tea", LEAD, BODY, "More", BODY, "Green", "Black", BODY, BODY, BODY];
    assert_eq!(content.main_text(), Some(&*expected.join("\n")));
    assert!(content.snippet().unwrap().starts_with(LEAD));
}

#[test]
fn a_wrapper_is_no_clutter_whatever_it_is_called() {
    for (open, close) in [
        ("<form>", "</form>"),
        ("<div class='page has-sidebar'>", "</div>"),
        ("<div class='content-sidebar-wrap'>", "</div>"),
        ("<div id=above-footer>", "</div>"),
        ("<article class='post tag-social-media comments-open'>", "</article>"),
    ] {
        let page =
            format!("<p>Hello</p>{open}<h1>Tea</h1><p>LEAD<p>BODY<aside>OTHER</aside>{close}");
        assert_eq!(content(&page).main_text(), Some(&*format!("Tea\n{LEAD}\n{BODY}")), "{open}");
    }
}

#[test]
fn a_text_in_several_parts_is_whole_and_a_page_of_links_is_its_links() {
    let parts =
        content("<div><div><p>LEAD</div><div class=ad>OTHER</div><div><p>BODY<p>BODY</div>");
    assert_eq!(parts.main_text(), Some(&*format!("{LEAD}\n{BODY}\n{BODY}")));
    let links = content("<nav>Menu</nav><ul><li><a href=/a>Green</a><li><a href=/b>Black</a></ul>");
    assert_eq!(links.main_text(), Some("Green\nBlack"));
    let short = content("<ul><li><a href=/>Home</a><li><a href=/b>Shop</a></ul><p>Open on Monday.");
    assert_eq!(short.snippet(), Some("Open on Monday."));
}

#[test]
fn a_short_page_is_not_outweighed_by_its_clutter() {
    let own = "<h1>Hours</h1><p>Monday to Friday, 8 to 6.</p>";
    for page in [
        format!("<div class=cookie-notice>OTHER OTHER</div><main>{own}</main>"),
        format!("<main>{own}</main><aside><p>OTHER<p>OTHER<p>OTHER</aside>"),
        format!("<div>OTHER</div><main>{own}</main>"),
        format!("{own}<footer>{}</footer>", "<p>OTHER".repeat(10)),
        format!("<a href=/>Home</a> <a href=/b>Shop</a> Menu{own}"),
        format!("<a href=/><img src=logo.png><div>{own}</div>"),
    ] {
        assert_eq!(content(&page).snippet(), Some("Hours Monday to Friday, 8 to 6."), "{page}");
    }
}

#[test]
fn a_line_is_kept_whole_and_so_is_a_text_whose_class_only_sounds_like_clutter() {
    let line =
        content("<p>LEAD <span class=author>Kim</span> says: <a class=tooltip href=/t>BODY</a>");
    assert!(line.main_text().unwrap().contains("Kim says: Black"));
    let recipe = content("<main><h1>Tea</h1><div class=chocolate-cookies><p>LEAD<p>BODY</div>");
    assert_eq!(recipe.main_text(), Some(&*format!("Tea\n{LEAD}\n{BODY}")));
}

#[test]
fn a_contact_is_masked_in_each_field_even_where_its_label_is_left_out() {
    for contact in [
        "<span class=sr-only>Telefon</span> 2345678",
        "<div class=sr-only>Telefon:</div>2345678",
        "<span data-nosnippet>Tel.</span> 2345678",
        "kim2345678<span style=display:none>nospam</span>@gmail.com",
    ] {
        let html = format!("<p>{LEAD}</p><div>{contact}</div><p>{BODY} In 1999.");
        let page = stored(&read_with("store.fields = ['snippet', 'main_text']", PAGE, &[], html));
        assert!(!page.to_string().contains("2345678") && page["text"].is_null(), "{page}");
        assert!(page["main_text"].as_str().unwrap().ends_with("In 1999."));
    }
}

#[test]
fn the_snippet_keeps_to_the_page_s_rules_and_the_main_text_to_the_profile_s() {
    let marked = content("<nav>Menu</nav><article><p data-nosnippet>LEAD<p>BODY</p></article>");
    assert!(marked.snippet().is_none_or(|snippet| !snippet.contains("Green")));
    let marked = content("<nav>Menu</nav><article><p data-nosnippet>LEAD</p><p>BODY</article>");
    assert_eq!((marked.snippet(), marked.main_text().unwrap().lines().count()), (Some(BODY), 2));
    assert_eq!(content("<nav>Menu</nav><main data-nosnippet>LEAD</main>").snippet(), None);
    let short = content("<meta name=robots content=max-snippet:10><nav>Menu</nav><p>LEAD");
    assert_eq!(short.snippet(), Some("Green tea"));

    let html =
        "<meta name=date content=2026-01-02><p>Write to kim@gmail.com, session 9f8e7d6c5b4a.";
    let cookie = ("Set-Cookie", "id=9f8e7d6c5b4a");
    let masked = read_with(FIELDS, PAGE, &[cookie], html);
    assert_eq!(masked.content().main_text(), Some("Write to [email], session […]."));
    let reserved = read_with(FIELDS, PAGE, &[("tdm-reservation", "1")], html);
    for page in [reserved, read("search-index", html)] {
        assert_eq!((page.content().main_text(), page.content().published()), (None, None));
    }
}

#[test]
fn the_day_is_the_one_that_the_page_states_for_itself() {
    let json = r#"<script type=application/ld+json>{"dateModified": "2026-02-01",
                  "datePublished" : "2025-03-04T23:30:00-08:00"}</script>"#;
    let (today, later) =
        ("<nav>1 March 2026<br>OTHER OTHER</nav>", "<footer>OTHER OTHER<br>2.3.2026");
    for (statement, expected) in [
        ("<meta property=article:published_time content=2025-03-04T00:10:00+01:00>", true),
        ("<meta name=date content=2026-01-01><meta name=DC.issued content=2025/3/4>", true),
        ("<meta itemprop=datePublished content='Tue, 04 Mar 2025 10:00:00 GMT'>", true),
        (json, true),
        ("<time datetime='2025-03-04 10:00'>Yesterday</time>", true),
        ("<p>Von Kim, 4.&nbsp;März 2025", true),
        ("<p>04.03.2025, 10:00 Uhr", true),
        ("<p>Posted on March 4th, 2025", true),
        ("<p>4 de marzo de 2025", true),
        ("<time class=updated datetime=2026-01-01></time><time datetime=2025-03-04></time>", true),
        ("<p>4 Mar 2025, updated 5 Mar 2025", true),
        ("<p>Last updated: 4 March 2025", false),
        ("<p>Room for 4 markets 2025", false),
        ("<p>03/04/2025", false),
        ("<meta property=article:modified_time content=2025-03-04>", false),
        ("<meta name=date content=2025-02-30><meta name=pubdate content=1970-01-01>", false),
    ] {
        let page =
            format!("{today}<article><h1>Tea</h1>{statement}<p>LEAD<p>BODY</article>{later}");
        assert_eq!(content(&page).published(), expected.then_some("2025-03-04"), "{statement}");
    }
    let teaser = "Tea <aside><time itemprop=datePublished datetime=2026-01-01>";
    let dated = read_with(FIELDS, "/2025/03/04/tea", &[], teaser);
    assert_eq!(dated.content().published(), Some("2025-03-04"));
}

#[test]
fn title_and_description_fall_back_on_open_graph_and_lose_their_soft_hyphens() {
    let graph = "<meta property=og:title content='Grün&shy;tee'>\
                 <meta name=OG:description content=' Ask  kim@gmail.com '>";
    let shown = |html: &str| {
        let page = stored(&read("search-index", html));
        ["title", "description"].map(|field| page[field].as_str().unwrap_or_default().to_owned())
    };
    assert_eq!(shown(&format!("<title> </title>{graph}")), ["Grüntee", "Ask [email]"]);
    let own = "<title>Schwarz&shy;tee</title><meta name=description content=Own>";
    assert_eq!(shown(&format!("{graph}{own}")), ["Schwarztee", "Own"]);
    assert_eq!(shown(&format!("<template>{graph}</template>")), ["", ""]);
    assert_eq!(content("Grün&shy;tee").text(), Some("Grün\u{ad}tee"));
}

/// RFC 4647 3.3.1.
#[test]
fn only_the_listed_languages_are_stored_and_the_others_links_are_followed() {
    for (listed, declared, header, is_stored) in [
        ("'de'", "de-AT", "en", true),
        ("'DE', 'fr'", " de_DE ", "", true),
        ("'de'", "", "de, en", true),
        ("'de'", "del", "", false),
        ("'de-AT'", "de", "", false),
        ("'de'", "en", "de", false),
        ("'de'", "", "", false),
        ("'de', 'und'", "{{ lang }}", "", true),
    ] {
        let html = format!("<html lang='{declared}'><a href=/de/>Tee</a>");
        let changes = format!("store.languages = [{listed}]");
        let page = read_with(&changes, PAGE, &[("Content-Language", header)], &html);
        assert_eq!((page.content().text().is_some(), page.links().len()), (is_stored, 1), "{html}");
    }
    assert!(read_at("search-index", PAGE, &[], "<html lang=tlh>Tee").content().text().is_some());
}

/// Each would take minutes if its cost were quadratic, or overflow the stack if it recursed.
#[test]
fn the_text_is_found_after_2_mib_of_nested_tags() {
    for unit in ["<div>", "<div>a", "<b></i>", "<h1>a<div class=nav>", "<time datetime=1>"] {
        let html = unit.repeat((2 << 20) / unit.len()) + "<article><p>LEAD<p>BODY";
        assert!(content(&html).main_text().unwrap().contains(BODY), "{unit}");
    }
}
