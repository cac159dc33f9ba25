//! Saved pages, each with passages that its main text has and lacks.

#![allow(clippy::disallowed_methods, reason = "it reads the pages")]

use std::fmt;
use std::path::Path;

use knigge_policy::page::{Content, HtmlPage};
use knigge_policy::{Head, Profile, Timestamp};
use serde::Deserialize;

/// A line of `gold.jsonl`.
#[derive(Deserialize)]
pub struct Page {
    pub file: String,
    with: Vec<String>,
    without: Vec<String>,
    #[serde(skip)]
    pub html: Vec<u8>,
}

pub fn load(folder: &Path) -> Vec<Page> {
    let lines = std::fs::read_to_string(folder.join("gold.jsonl")).unwrap();
    let page = |line| {
        let page: Page = serde_json::from_str(line).unwrap();
        Page { html: std::fs::read(folder.join(&page.file)).unwrap(), ..page }
    };
    lines.lines().map(page).collect()
}

/// One that stores these fields and does nothing else.
pub fn profile(fields: &str) -> Profile {
    let text = format!("extends = 'rfc9309'\nstore = {{ one_copy = false, fields = {fields} }}");
    Profile::parse(text.as_bytes()).unwrap()
}

/// A page that refuses to be stored gives nothing, and is scored so.
pub fn read(page: &Page, profile: &Profile) -> Content {
    let (url, token) = ("https://example.com/page".parse().unwrap(), "ExampleBot".parse().unwrap());
    let head = Head::new(200, [("content-type", "text/html")]);
    let page = HtmlPage::read(&page.html, &head, &url, &token, profile.general(), Timestamp::MIN);
    page.content().clone()
}

/// How many passages were rightly found, wrongly found and missed.
#[derive(Default)]
pub struct Score([f64; 3]);

impl Score {
    pub fn of<'a>(texts: impl Iterator<Item = (&'a Page, String)>) -> Self {
        let collapsed = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let mut score = Self::default();
        for (page, text) in texts {
            let text = collapsed(&text);
            let found = |passages: &[String]| {
                passages.iter().filter(|passage| text.contains(&collapsed(passage))).count() as f64
            };
            score.0[0] += found(&page.with);
            score.0[1] += found(&page.without);
            score.0[2] += page.with.len() as f64 - found(&page.with);
        }
        score
    }

    pub fn f1(&self) -> f64 {
        let [right, wrong, missed] = self.0;
        2.0 * right / (2.0 * right + wrong + missed)
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [right, wrong, missed] = self.0;
        let (precision, recall) = (right / (right + wrong), right / (right + missed));
        write!(f, "F1 {:.3} (precision {precision:.3}, recall {recall:.3})", self.f1())
    }
}
