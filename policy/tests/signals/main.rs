//! Usage signals, pages and sitemaps, through the public API.

mod challenge;
mod channels;
mod contacts;
mod content_signal;
mod content_usage;
mod differential;
mod fields;
mod hostile;
mod html;
mod main_content;
mod outside;
mod parameters;
#[path = "../../benches/real_pages/mod.rs"]
#[allow(dead_code, reason = "the benchmark uses the rest")]
mod real_pages;
mod robots_tag;
mod sitemap;
mod tdmrep;
mod weighing;

use std::io::Read;

use knigge_policy::page::HtmlPage;
use knigge_policy::signals::Preferences;
use knigge_policy::usage::Permission;
use knigge_policy::{
    Code, Engine, Head, Inspection, Kind, Profile, Purpose, Reading, Reason, Site, Timestamp,
    Token, Url,
};
use serde_json::Value;

const READINGS: [Reading; 2] = [Reading::Standard, Reading::Cautious];
const PAGE: &str = "/dir/page.html";

type Headers<'a> = &'a [(&'a str, &'a str)];

fn token() -> Token {
    "ExampleBot".parse().unwrap()
}

fn now() -> Timestamp {
    "2026-03-03T12:00:00Z".parse().unwrap()
}

fn url(path: &str) -> Url {
    Url::parse("https://example.com").unwrap().join(path).unwrap()
}

fn head(headers: Headers<'_>) -> Head {
    Head::new(200, headers.iter().copied())
}

fn read_at(preset: &str, path: &str, headers: Headers<'_>, html: impl AsRef<[u8]>) -> HtmlPage {
    HtmlPage::read(
        html.as_ref(),
        &head(headers),
        &url(path),
        &token(),
        Profile::preset(preset).unwrap().general(),
        now(),
    )
}

/// Under `search-index` with these lines in the profile.
fn read_with(changes: &str, path: &str, headers: Headers<'_>, html: impl AsRef<[u8]>) -> HtmlPage {
    let profile = Profile::parse(changes.as_bytes()).unwrap();
    HtmlPage::read(html.as_ref(), &head(headers), &url(path), &token(), profile.general(), now())
}

fn read(preset: &str, html: impl AsRef<[u8]>) -> HtmlPage {
    read_at(preset, PAGE, &[], html)
}

/// The page's content as it is written to a store.
fn stored(page: &HtmlPage) -> Value {
    serde_json::to_value(page.content()).unwrap()
}

fn links(page: &HtmlPage) -> Vec<&str> {
    page.links()
        .iter()
        .map(|link| link.as_str().trim_start_matches("https://example.com"))
        .collect()
}

/// What `knigge check` does with saved files.
fn inspect(
    preset: &str,
    files: &[(Kind, &str)],
    path: &str,
    response: Option<(&Head, &[u8])>,
) -> Inspection {
    let engine =
        Engine::for_inspection(Profile::preset(preset).unwrap().with_token("ExampleBot").unwrap())
            .unwrap();
    let (mut site, url) = (Site::new("example.com"), url(path));
    for (kind, file) in [(Kind::Robots, ""), (Kind::Tdmrep, "[]")].iter().chain(files) {
        engine.dangerous_supply(&mut site, &url, *kind, file.as_bytes(), now());
    }
    engine.inspect(&mut site, &url, response, now())
}

/// A letter each for search, AI input and AI training: `y`, `n`, or `-` for unstated.
fn letters(permission: impl Fn(Purpose) -> Permission) -> String {
    let letter = |purpose| match permission(purpose) {
        Permission::Granted => 'y',
        Permission::Refused => 'n',
        Permission::Unstated => '-',
    };
    [Purpose::Search, Purpose::AiInput, Purpose::AiTrain].map(letter).iter().collect()
}

/// The [`letters`] of the standard reading, then those of the cautious one.
fn in_both_readings(read: impl Fn(Reading) -> Preferences) -> String {
    READINGS
        .map(read)
        .map(|preferences| letters(|purpose| preferences.permission(purpose)))
        .join(" ")
}

/// Each reason's code, and whether it stands.
fn codes(reasons: &[Reason]) -> Vec<(Code, bool)> {
    reasons.iter().map(|reason| (reason.code(), !reason.is_overruled())).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes.as_ref(), flate2::Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    packed
}
