//! The one pass against html5ever's full tree.
#![allow(clippy::disallowed_methods)]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use scraper::{ElementRef, Html};

use crate::{PAGE, read_at, url};

#[derive(Debug, Default, PartialEq)]
struct Facts {
    title: String,
    robots: BTreeSet<String>,
    links: BTreeSet<String>,
    /// Without white space, since the tree knows nothing of blocks.
    text: String,
}

fn by_one_pass(html: &str) -> Facts {
    let page = read_at("rfc9309", PAGE, &[("content-type", "text/html; charset=utf-8")], html);
    let robots =
        page.statements().iter().filter(|tag| tag.name() == "robots").map(|tag| tag.value().into());
    let links = crate::stored(&page)["links"].take();
    Facts {
        title: page.title().unwrap_or_default().into(),
        robots: robots.collect(),
        links: serde_json::from_value(links).unwrap_or_default(),
        text: page.content().text().unwrap_or_default().replace(|c| c <= ' ', ""),
    }
}

fn by_tree(html: &str) -> Facts {
    // scraper parses as if scripts ran, which makes text of this element's content.
    let tree = Html::parse_document(&html.replace("noscript", "span"));
    let is_html = |element: &ElementRef<'_>| element.value().name.ns.ends_with("xhtml");
    let named = |name| {
        tree.root_element()
            .descendent_elements()
            .filter(move |element| element.value().name() == name)
    };
    let base = named("base").filter(is_html).find_map(|base| base.attr("href"));
    let base = url(PAGE).join(base.unwrap_or_default()).unwrap();
    let hrefs =
        named("a").chain(named("area")).filter_map(|anchor| anchor.attr("href")).map(str::trim);
    let links = hrefs
        .filter(|href| !href.is_empty() && !href.starts_with('#'))
        .filter_map(|href| base.join(href).ok());
    let links = links.filter(|link| link.scheme().starts_with("http"));
    let robots = named("meta")
        .filter(|meta| meta.attr("name").is_some_and(|name| name.eq_ignore_ascii_case("robots")));
    let title: String = named("title").find(is_html).iter().flat_map(ElementRef::text).collect();
    let hides = |element: ElementRef<'_>| {
        let unseen =
            ["script", "style", "title", "textarea", "iframe", "noframes", "desc", "metadata"];
        unseen.contains(&element.value().name()) || element.attr("hidden").is_some()
    };
    let seen = tree
        .root_element()
        .descendants()
        .filter(|node| !node.ancestors().filter_map(ElementRef::wrap).any(hides));
    let text: String = seen.filter_map(|node| Some(&**node.value().as_text()?)).collect();
    Facts {
        title: title.split_ascii_whitespace().collect::<Vec<_>>().join(" "),
        robots: robots.filter_map(|meta| Some(meta.attr("content")?.trim().into())).collect(),
        links: links.map(|link| link.as_str().split('#').next().unwrap().into()).collect(),
        text: text.replace(|c| c <= ' ', ""),
    }
}

fn assert_agreement(html: &str, name: &str) {
    let (mut ours, mut theirs) = (by_one_pass(html), by_tree(html));
    for facts in [&mut ours, &mut theirs] {
        facts.text = facts.text.replace("noscript", "span");
        if facts.robots.iter().any(|rules| rules.contains("noindex")) {
            *facts = Facts { robots: std::mem::take(&mut facts.robots), ..Facts::default() };
        }
    }
    assert_eq!(ours, theirs, "{name}");
}

/// Tables and templates are left out, since the tree moves their content. So is `<style/>`, which
/// we take as empty.
#[rustfmt::skip]
const PIECES: [&str; 38] = [
    "<p>", "<div>", "</div>", "<b>", "<br>", "<h1>", "<body>", "text &amp; &notit; é ", "\r\n", "<", ">", "'", "\"",
    "<!--", "-->", "<![CDATA[", "]]>", "<?x ", "<title>", "</title>", "<script>", "</script>", "<style>", "</STYLE >",
    "<textarea>", "</textarea>", "<iframe>", "</iframe>", "<svg><title>icon</title><path/></svg>",
    "<svg><style></style><a href=drawn><![CDATA[<b>]]></a></svg>", "<math><mi>x</mi></math>", "<base href=/base/>",
    "<a href=one#x>", "<A HREF='/two?a&amp;b&copy=1' href=no>", "<a href=\"", "</a>", "<meta name=robots content=a>",
    "<meta content='b' name=ROBOTS>",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, max_shrink_iters: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn tag_soup_reads_as_in_the_tree(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..14)) {
        assert_agreement(&pieces.concat(), &pieces.concat());
    }
}

fn html_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { html_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "html")).collect()
}

#[test]
#[ignore = "needs a folder of HTML files in KNIGGE_HTML"]
fn real_pages_read_as_in_the_tree() {
    let files = html_files(std::env::var("KNIGGE_HTML").unwrap().as_ref());
    assert!(!files.is_empty());
    for path in files {
        assert_agreement(
            &String::from_utf8_lossy(&std::fs::read(&path).unwrap()),
            &path.to_string_lossy(),
        );
    }
}
