//! The sitemaps.org protocol.

use knigge_policy::Code;
use knigge_policy::sitemap::Sitemap;

use crate::{gzip, utf16};

const TWO: [&str; 2] = ["https://example.com/?a=1&b=2", "https://example.com/caf%C3%A9"];

fn pages(body: impl AsRef<[u8]>) -> (Vec<String>, Code) {
    let sitemap = Sitemap::parse(body.as_ref());
    (sitemap.pages().iter().map(ToString::to_string).collect(), sitemap.reason().code())
}

fn urlset(first: &str) -> String {
    format!(
        "<urlset>\n<url><loc>{first}</loc></url>\n<url><loc>https://example.com/café</loc></url>\n</urlset>"
    )
}

#[test]
fn every_form_lists_the_same_pages_however_it_is_saved() {
    let plain = urlset("https://example.com/?a=1&amp;b=2");
    for text in [
        format!("\n<?xml version='1.0' encoding='UTF-8'?><?xml-stylesheet href='s.xsl'?><!-- <loc>x</loc> -->{plain}"),
        urlset("\n  <![CDATA[https://example.com/?a=1&b=2]]>\n"),
        urlset("https://example.com/?a=1&#38;b=&#x32;#top"),
        urlset("https://example.com/?a=1&b=2"),
        plain.replace("</loc>", "</loc><image:image><image:loc>https://example.com/i.png</image:loc></image:image>"),
        plain.replace('<', "<sm:").replace("<sm:/", "</sm:"),
        plain.replace("loc>", "LOC>"),
        plain
            .replace("urlset>", "x>")
            .replace("<x>", "<rss><channel><link>https://example.com/</link>")
            .replace("</x>", "</channel></rss>")
            .replace("url>", "item>")
            .replace("loc>", "link>"),
        "<feed><entry><link rel='edit' href='https://example.com/e'/><link href='https://example.com/?a=1&amp;b=2'/>\
            </entry><entry><link rel='alternate' href='https://example.com/café'/></entry></feed>"
            .into(),
        "Our pages\n\n https://example.com/?a=1&b=2 \nftp://example.com/\nhttps://example.com/café".into(),
        "\"https://example.com/?a=1&b=2\"\nhttps://example.com/café\t2026-01-01\n".into(),
    ] {
        let saved = [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}")];
        for bytes in saved.map(String::into_bytes).into_iter().chain([utf16(&text), gzip(&text), gzip(utf16(&text))]) {
            assert_eq!(pages(bytes), (TWO.map(String::from).into(), Code::SitemapRead), "{text}");
        }
    }
}

#[test]
fn a_declared_encoding_is_heeded_and_none_is_guessed() {
    let body = b"<urlset><url><loc>https://example.com/caf\xE9</loc></url></urlset>";
    assert_eq!(
        pages([b"<?xml version='1.0' encoding='ISO-8859-1'?>", &body[..]].concat()).0,
        TWO[1..]
    );
    assert_eq!(pages(body), (vec![], Code::SitemapInvalid));
}

#[test]
fn an_index_lists_sitemaps_and_no_pages() {
    let index = Sitemap::parse(
        b"<sitemapindex><sitemap><loc>https://example.com/a.xml.gz</loc></sitemap></sitemapindex>",
    );
    assert_eq!((index.pages(), index.sitemaps()), (&[][..], &[crate::url("/a.xml.gz")][..]));
}

#[test]
fn anything_else_is_called_invalid() {
    let misshapen = "<urlset><sitemap><loc>https://example.com/</loc></sitemap></urlset>";
    for text in [
        "",
        "Not found",
        "<!doctype html><html><a href='https://example.com/'>",
        "</urlset>",
        misshapen,
    ] {
        assert_eq!(pages(text), (vec![], Code::SitemapInvalid), "{text}");
    }
    assert_eq!(pages("<urlset/>"), (vec![], Code::SitemapRead));
}

#[test]
fn what_came_before_damage_is_kept_but_never_half_an_address() {
    let xml = urlset("https://example.com/?a=1&amp;b=2");
    assert_eq!(
        pages(&xml[..xml.find("caf").unwrap()]),
        (vec![TWO[0].into()], Code::SitemapInvalid)
    );
    let mut packed = gzip(format!("{}\nhttps://example.com/ca", TWO[0]));
    packed.extend(&gzip("fé")[..11]);
    assert_eq!(pages(packed), (vec![TWO[0].into()], Code::SitemapInvalid));
}

#[test]
fn fifty_thousand_addresses_are_read() {
    for (count, code) in [(50_000, Code::SitemapRead), (50_001, Code::SitemapCut)] {
        let (pages, outcome) = pages("http://a.example\n".repeat(count));
        assert_eq!((pages.len(), outcome), (50_000, code));
    }
}

#[test]
fn a_gzip_bomb_is_cut_at_50_mib() {
    // 10 GiB, as members of one file.
    let bomb = [gzip(format!("{}\n", TWO[0])), gzip("x".repeat(1 << 20)).repeat(10 << 10)].concat();
    assert_eq!(pages(bomb), (vec![TWO[0].into()], Code::SitemapCut));
}

#[test]
fn no_entity_is_expanded_and_nesting_is_bounded() {
    let laughs: String = (1..10)
        .map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10)))
        .collect();
    let doctype = format!(
        "<!DOCTYPE urlset [<!ENTITY e0 \"lol\">{laughs}<!ENTITY x SYSTEM \"secret.txt\">]>"
    );
    assert_eq!(
        pages(doctype + &urlset("https://example.com/&e9;&x;")).0,
        ["https://example.com/&e9;&x;", TWO[1]]
    );
    assert_eq!(
        pages(format!("<urlset>{}", "<url>".repeat(400_000))),
        (vec![], Code::SitemapInvalid)
    );
}

#[test]
fn an_address_is_measured_as_it_would_be_sent() {
    let counts = [338, 339]
        .map(|letters| pages(format!("https://example.com/{}", "é".repeat(letters))).0.len());
    assert_eq!(counts, [1, 0]);
}

#[test]
fn an_entry_has_the_latest_of_its_own_dates() {
    let link = "https://example.com/";
    for (list, is_dated) in [
        (
            "<urlset><url><lastmod> 2026-03-03T13:00:00&#43;01:00 </lastmod><loc>@</loc></url></urlset>",
            true,
        ),
        (
            "<urlset><url><loc>@</loc><news:news><news:publication_date>2026-03-03T12:00Z</news:publication_date></news:news></url></urlset>",
            true,
        ),
        (
            "<sitemapindex><sitemap><loc>@</loc><lastmod><![CDATA[2026-03-03T12:00:00Z]]></lastmod></sitemap></sitemapindex>",
            true,
        ),
        (
            "<rss><channel><item><guid>@</guid><pubDate>Tue, 03\u{a0}Mar 2026 07:00:00 EST</pubDate></item></channel></rss>",
            true,
        ),
        (
            "<rdf:RDF><item rdf:about='@'><dc:date>2026-03-03T12:00:00Z</dc:date></item></rdf:RDF>",
            true,
        ),
        (
            "<feed><entry><updated>2026-03-03T12:00:00Z</updated><published>2020-01-01T00:00:00Z</published><link href='@'/></entry></feed>",
            true,
        ),
        (
            "<feed><updated>2026-03-03T12:00:00Z</updated><entry><link href='@'/><source><updated>2026-03-03T12:00:00Z</updated></source></entry></feed>",
            false,
        ),
        (
            "<urlset><url><lastmod>2026-03-03T12:00:00Z</lastmod></url><url><loc>@</loc><lastmod>soon</lastmod></url></urlset>",
            false,
        ),
    ] {
        let sitemap = Sitemap::parse(list.replace('@', link).as_bytes());
        let entries = Vec::from_iter(sitemap.entries().map(|(url, date)| (url.as_str(), date)));
        assert_eq!(entries, [(link, is_dated.then(crate::now))], "{list}");
    }
}

#[test]
fn a_small_file_that_inflates_is_never_held_whole() {
    let (first, mebibyte) = ("<urlset><url><loc>https://example.com/</loc></url>", 1 << 20);
    let padding = format!("<!--{}-->", " ".repeat(mebibyte - 7));
    let long = format!("<url><loc>https://example.com/{}</loc></url>", "a".repeat(2028));
    for (start, unit, count, addresses, code) in [
        (first.into(), padding.clone().into_bytes(), 49, 1, Code::SitemapRead),
        (first.into(), padding.into_bytes(), 50, 1, Code::SitemapCut),
        (format!("{first}<url><loc>"), vec![0xff; mebibyte], 49, 1, Code::SitemapCut),
        (format!("{first}<a b='"), vec![b'a'; mebibyte], 49, 1, Code::SitemapCut),
        ("https://example.com/\n".into(), vec![b'a'; mebibyte], 49, 1, Code::SitemapCut),
        // 16 MiB hold 8,192 addresses of 2,048 bytes.
        ("<urlset>".into(), long.repeat(500).into_bytes(), 40, 8192, Code::SitemapCut),
    ] {
        let file = [gzip(&start), gzip(unit).repeat(count), gzip("</urlset>")].concat();
        let heap = allocation_counter::measure(|| {
            let sitemap = Sitemap::parse(&file);
            assert_eq!(
                (sitemap.pages().len(), sitemap.reason().code()),
                (addresses, code),
                "{start}"
            );
        });
        assert!(heap.bytes_max < 24 << 20, "{start}: {heap:?}");
    }
}
