//! Signals and fields under each preset, beside html5gum's tokenising of the same pages.
//!
//! The pages are the `.html` files under the folder in `KNIGGE_HTML`, or else generated. The last
//! two lines are the cost of the slowest preset over that of html5gum: as it yields tokens, and as
//! it lends them to an idle callback.

#![allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod race;

use std::hint::black_box;
use std::path::Path;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{DefaultEmitter, Span, Tokenizer};
use knigge_policy::page::HtmlPage;
use knigge_policy::signals::challenge;
use knigge_policy::{Head, Profile, Timestamp};
use race::{Pass, race};

/// Larger pages are refused unread under the default preset.
const MAX_BODY: usize = 2 << 20;

fn saved(path: &Path) -> Vec<Vec<u8>> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| saved(&entry.unwrap().path())).collect();
    }
    let page = path
        .extension()
        .is_some_and(|extension| extension == "html")
        .then(|| std::fs::read(path).unwrap());
    page.into_iter().filter(|page| page.len() <= MAX_BODY).collect()
}

/// A shop's page of about 50 KB, with a menu, scripts, images and prose.
fn generated(page: usize) -> Vec<u8> {
    let menu = (0..60).map(|n| {
        format!(r#"<li class="menu-item"><a class="nav-link" href="/tea/{n}/">Tea {n}</a></li>"#)
    });
    let article = (0..50).map(|n| {
        let prose = "Green tea is steamed or roasted soon after picking, which keeps the leaf from oxidising. ".repeat(5);
        format!(
            r#"<div class="card col-md-4" data-id="{n}"><h2>Harvest {n}</h2><p>{prose}<em>Gr&uuml;n</em>, 12,50 €.</p>
            <img src="/img/{page}-{n}.jpg" alt="A cup" width="320"><a href="harvest-{n}?from={page}#top">More</a></div>"#
        )
    });
    let script = "window.items.push({id: 1, show: function (a) { return a < 2; }});\n".repeat(150);
    format!(
        r#"<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Tea {page} | Example</title>
        <meta name="description" content="Teas"><meta name="robots" content="index, follow, max-snippet:200">
        <script type="application/ld+json">{{"@type": "Product", "name": "Tea"}}</script><script>{script}</script></head>
        <body><ul>{}</ul>{}<footer><a href="/imprint">Imprint</a> info@example.com, +49 30 1234567</footer></body></html>"#,
        menu.collect::<String>(),
        article.collect::<String>(),
    )
    .into()
}

fn pass<'a>(name: &'static str, pages: &'a [Vec<u8>], read: impl Fn(&[u8]) + 'a) -> Pass<'a> {
    (name, Box::new(move || pages.iter().for_each(|page| read(black_box(page)))))
}

fn main() {
    // `cargo test` runs benchmarks too, without this argument.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let mut criterion = race::criterion();
    let pages = match std::env::var_os("KNIGGE_HTML") {
        Some(folder) => saved(folder.as_ref()),
        None => (0..100).map(generated).collect(),
    };
    assert!(!pages.is_empty(), "KNIGGE_HTML holds no .html file");
    let megabytes = pages.iter().map(Vec::len).sum::<usize>() as f64 / 1e6;

    let bare = pass("html5gum", &pages, |page| {
        // Without this it would read scripts as markup.
        let mut emitter = DefaultEmitter::default();
        emitter.naively_switch_states(true);
        Tokenizer::new_with_emitter(page, emitter).for_each(|token| drop(black_box(token)));
    });
    let borrowing = pass("html5gum-callback", &pages, |page| {
        let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
            black_box(event);
            None::<()>
        });
        emitter.naively_switch_states(true);
        black_box(Tokenizer::new_with_emitter(page, emitter).count());
    });
    let (head, now) =
        (Head::new(200, [("content-type", "text/html; charset=utf-8")]), Timestamp::from_micros(0));
    let (url, token) =
        ("https://example.com/docs/page.html".parse().unwrap(), "ExampleBot".parse().unwrap());
    let (head, url, token) = (&head, &url, &token);
    let ours = Profile::presets().map(|preset| {
        let profile = Profile::preset(preset).unwrap();
        pass(preset, &pages, move |page| {
            black_box((
                challenge::detect(head, page),
                HtmlPage::read(page, head, url, token, profile.general(), now),
            ));
        })
    });
    let passes: Vec<_> = [bare, borrowing].into_iter().chain(ours).collect();
    let seconds = race(&mut criterion, "html", &passes);

    println!("\n{} pages, {megabytes:.1} MB", pages.len());
    for ((name, _), seconds) in passes.iter().zip(&seconds) {
        println!("{name}: {:.0} MB/s", megabytes / seconds);
    }
    let slowest = seconds[2..].iter().copied().fold(f64::NAN, f64::max);
    println!(
        "\nhtml_ratio {:.2}\nhtml_callback_ratio {:.2}",
        slowest / seconds[0],
        slowest / seconds[1]
    );
}
