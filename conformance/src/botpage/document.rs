//! The page as blocks of text, and its two forms. Nothing in a span can become markup.

use std::collections::BTreeSet;

use askama::Template;
use knigge_policy::{Url, printable};

use crate::wording::{Lang, pieces, say};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    /// One file that needs nothing else
    Html,
    /// CommonMark, for your own site's layout
    #[value(alias = "md")]
    Markdown,
}

#[derive(Template)]
#[template(path = "botpage.html")]
pub(crate) struct Document {
    pub(super) lang: Lang,
    pub(super) title: String,
    pub(super) lead: Vec<Span>,
    /// The sentence that dates the page.
    pub(super) dated: String,
    /// By this, `knigge identity check` knows that the page is current.
    pub(super) mark: String,
    pub(super) sections: Vec<Section>,
}

pub(super) struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

pub(super) enum Block {
    Heading(&'static str),
    Paragraph(Vec<Span>),
    Facts(Vec<(&'static str, Vec<Span>)>),
    Code(String),
}

#[derive(Clone)]
pub(super) enum Span {
    Text(String),
    Code(String),
    Link(String, Url),
    Break,
    /// The key of a detail that the profile lacks.
    Missing(&'static str),
}

/// One of our sentences, with code in backticks.
pub(super) fn prose(sentence: &str) -> Vec<Span> {
    let span = |(is_code, piece)| {
        let span = if is_code { Span::Code } else { Span::Text };
        span(printable(piece).into_owned())
    };
    pieces(sentence).map(span).collect()
}

/// A detail that the operator wrote. A web or email address becomes a link.
pub(super) fn detail(key: &'static str, text: Option<&str>) -> Vec<Span> {
    let Some(text) = text else { return vec![Span::Missing(key)] };
    let line = |line: &str| {
        let web = Url::parse(line).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let is_email =
            line.contains('@') && line.chars().all(|c| c.is_alphanumeric() || "@.-_+".contains(c));
        let target = if is_email { Url::parse(&format!("mailto:{line}")).ok() } else { web };
        let text = printable(line).into_owned();
        match target.filter(|_| !line.contains(' ')) {
            Some(target) => vec![Span::Link(text, target)],
            None => vec![Span::Text(text)],
        }
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(line)
        .collect::<Vec<_>>()
        .join(&Span::Break)
}

impl Document {
    /// The keys of the details that the page names as missing.
    pub fn missing(&self) -> BTreeSet<&'static str> {
        let spans =
            self.sections.iter().flat_map(|section| &section.blocks).flat_map(
                |block| match block {
                    Block::Paragraph(spans) => spans.iter().collect(),
                    Block::Facts(rows) => rows.iter().flat_map(|row| &row.1).collect(),
                    Block::Heading(_) | Block::Code(_) => Vec::new(),
                },
            );
        spans
            .filter_map(|span| if let Span::Missing(key) = span { Some(*key) } else { None })
            .collect()
    }

    pub fn to_text(&self, format: Format) -> anyhow::Result<String> {
        Ok(match format {
            Format::Html => self.render()? + "\n",
            Format::Markdown => self.markdown(),
        })
    }

    fn gap(&self, key: &str) -> String {
        say!(self.lang, "not stated: {key}", "nicht angegeben: {key}")
    }

    fn markdown(&self) -> String {
        let mut parts = vec![format!("# {}", escape(&self.title)), self.inline(&self.lead)];
        parts.push(self.dated.clone());
        for section in &self.sections {
            parts.push(format!("## {}", section.title));
            parts.extend(section.blocks.iter().map(|block| match block {
                Block::Heading(title) => format!("### {title}"),
                Block::Paragraph(spans) => self.inline(spans),
                Block::Facts(rows) => {
                    let row = |(label, spans): &(&str, Vec<Span>)| {
                        format!("- **{label}:** {}", self.inline(spans))
                    };
                    rows.iter().map(row).collect::<Vec<_>>().join("\n")
                }
                Block::Code(code) => format!("```\n{code}\n```"),
            }));
        }
        parts.push(format!("`{}`", self.mark));
        parts.join("\n\n") + "\n"
    }

    /// Always one line, so that no text can start a block.
    fn inline(&self, spans: &[Span]) -> String {
        let span = |span: &Span| match span {
            Span::Text(text) => escape(text),
            Span::Code(code) => {
                let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let (fence, space) =
                    ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
                format!("{fence}{space}{code}{space}{fence}")
            }
            Span::Link(text, target) => {
                format!("[{}](<{}>)", escape(text), target.as_str().replace('\\', "%5C"))
            }
            Span::Break => ", ".into(),
            Span::Missing(key) => format!("**\\[{}\\]**", self.gap(key)),
        };
        spans.iter().map(span).collect()
    }
}

fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|c| "\\`*_[]<>&~|#".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}
