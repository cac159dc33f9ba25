//! The summary as HTML, CSV and JSON.

use askama::Template;

use super::Summary;
use super::answers::{Answer, Part};
use super::tally::{Amount, Share};
use crate::output::{cell, inert, json};
use crate::wording::{Label, Lang, pieces};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// One self-contained page, to read and to print
    Html,
    /// For a spreadsheet, with every listed domain
    Csv,
    /// For programs
    Json,
}

#[derive(Template)]
#[template(path = "summary/page.html")]
struct Page<'a> {
    s: &'a Summary,
    lang: Lang,
}

impl Page<'_> {
    fn parts(&self) -> impl Iterator<Item = &[Answer]> {
        self.s.answers.chunk_by(|one, next| one.part == next.part)
    }

    fn has_table(&self, answers: &[Answer]) -> bool {
        answers[0].part == Part::Domains && self.s.domains.count > 0
    }

    fn percent(&self, amount: &Amount) -> String {
        let percent = 100.0 * amount.bytes as f64 / self.s.total.bytes.max(1) as f64;
        let percent = format!("{percent:.1}");
        self.lang.pick(format!("{percent}%"), percent.replace('.', ",") + "\u{a0}%")
    }
}

impl Summary {
    pub fn to_bytes(&self, format: Format) -> anyhow::Result<Vec<u8>> {
        Ok(match format {
            Format::Html => (Page { s: self, lang: self.lang }.render()? + "\n").into(),
            Format::Csv => self.csv()?,
            Format::Json => json::pretty(self)?.into(),
        })
    }

    fn csv(&self) -> anyhow::Result<Vec<u8>> {
        // Without a byte order mark, Excel misreads umlauts.
        let mut sheet = csv::Writer::from_writer(Vec::from("\u{feff}"));
        sheet.write_record(["section", "name", "pages", "bytes", "text"])?;
        let mut row = |section: &str, name: &str, amount: Option<Amount>, text: &str| {
            let (pages, bytes) = amount.map(|it| (it.pages, it.bytes)).unzip();
            let text = text.replace('`', "");
            sheet.write_record([section, name, &cell(&pages), &cell(&bytes), &text].map(inert))
        };
        row("format", &self.format.to_string(), None, "")?;
        for caveat in &self.caveats {
            row("caveat", caveat.name, None, &caveat.text)?;
        }
        for Answer { part, label, texts } in &self.answers {
            texts.iter().try_for_each(|text| row(&cell(part), label, None, text))?;
        }
        row("total", "", Some(self.total), "")?;
        let lists = [
            ("media_type", &self.media_types),
            ("language", &self.languages),
            ("domain", &self.domains.listed),
        ];
        for (section, shares) in lists {
            for Share { name, amount } in shares {
                row(section, name, Some(*amount), "")?;
            }
        }
        Ok(sheet.into_inner()?)
    }
}
