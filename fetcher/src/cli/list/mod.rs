//! Lists of URLs or hostnames, as people type them and as spreadsheets save them.
//!
//! A seed with two readings, such as `https://a.example/;Alpha`, stops `crawl` before any request.
//! `optout` and `check` name a row that they cannot read, go on, and exit with 2. If two columns
//! hold addresses or a quotation mark is not closed, no row of a file is used.

mod cell;
mod layout;
mod reading;
mod rows;
#[cfg(test)]
mod tests;

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use crate::policy::Url;
use anyhow::{Context, Result, bail, ensure};
pub use cell::address;
use encoding_rs_io::DecodeReaderBytes;
use layout::{Column, Wanted};
use reading::{Found, Reading};

const MAX_MEBIBYTES: u64 = 512;

/// How many lines of stdin an open quotation mark may hold back.
const MAX_QUOTED_LINES: usize = 100;

#[derive(clap::Args)]
pub struct ColumnArg {
    /// The list's column that holds the addresses, by its number from 1 or its heading [default:
    /// the only one that does]
    #[arg(long, value_name = "COLUMN")]
    column: Option<Column>,
}

#[derive(Debug, PartialEq)]
pub enum Line {
    Addresses(Vec<Url>),
    /// A title or a header row, above the first address.
    Heading(String),
    Bad {
        text: String,
        message: String,
    },
}

/// Yields what each row holds, apart from blank ones and comments. If it is unclear how to read the
/// whole list, that is its one bad line. Messages name the file and the line.
pub struct List {
    name: String,
    text: Rc<[u8]>,
    wanted: Wanted,
    /// What to add to the number of a line of `text`.
    skipped: u64,
    /// `Some(None)` after a doubt about the whole list.
    reading: Option<Option<Reading>>,
}

impl List {
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path == Path::new("-") { "stdin".into() } else { path.display().to_string() };
        Self::new(name, crate::files::read_whole(path, MAX_MEBIBYTES)?)
    }

    fn new(name: String, bytes: Vec<u8>) -> Result<Self> {
        let text = text(&name, &bytes)?.as_bytes().into();
        Ok(Self { name, text, wanted: Wanted::default(), skipped: 0, reading: None })
    }

    pub fn column(mut self, arg: &ColumnArg) -> Self {
        self.wanted.column.clone_from(&arg.column);
        self
    }

    /// Reads the list for its hosts alone, with care to lose none and to add none.
    pub fn of_hosts(mut self) -> Self {
        self.wanted.is_of_hosts = true;
        self
    }

    /// Fails if any row could be read in two ways, before any address has been used.
    pub fn unambiguous(self) -> Result<Self> {
        // Only a separator, a space or a quotation mark makes a second reading possible.
        if self.wanted.column.is_none() && !self.text.iter().any(|it| b"\t;,| \"".contains(it)) {
            return Ok(self);
        }
        let unclear = |(line, _, found)| match found {
            Found::Unclear(cause) => Some((line, cause)),
            _ => None,
        };
        let reading = Reading::new(&self.text, &self.wanted);
        if let Some((line, cause)) = reading.map_or_else(Some, |mut rows| rows.find_map(unclear)) {
            bail!("{}: {cause}", self.place(line));
        }
        Ok(self)
    }

    /// Visits each row of stdin as soon as it arrives, so that a program or a person can ask and
    /// wait for the answer. Until a row has shown columns, a line that is one full URL is taken as
    /// it stands.
    pub fn follow_stdin(arg: &ColumnArg, visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
        Self::follow(BufReader::new(DecodeReaderBytes::new(std::io::stdin())), arg, visit)
    }

    /// Each row is read as the last of a list that has the header and the first row of addresses.
    fn follow(
        mut input: impl BufRead,
        arg: &ColumnArg,
        mut visit: impl FnMut(Line) -> Result<()>,
    ) -> Result<()> {
        let (mut header, mut first, mut has_columns) = (String::new(), String::new(), false);
        let mut lines_read = 0;
        while let Some(row) = next_row(&mut input)? {
            let (skipped, is_exact) = (lines_read, !has_columns && arg.column.is_none());
            lines_read += row.matches('\n').count() as u64;
            let text = row.trim();
            if let Some(url) = (is_exact && text.contains("://") && cell::is_one_url(text))
                .then(|| address(text).ok())
                .flatten()
            {
                if first.is_empty() {
                    first = format!("\"{text}\"\n");
                }
                visit(Line::Addresses(vec![url]))?;
                continue;
            }
            let known = (header.matches('\n').count() + first.matches('\n').count()) as u64;
            let mut list = Self::new("stdin".into(), format!("{header}{first}{row}").into())?;
            (list.skipped, list.wanted.column) =
                (skipped.saturating_sub(known), arg.column.clone());
            let mut reading = match Reading::new(&list.text, &list.wanted) {
                Ok(reading) => reading,
                Err((_, cause)) => {
                    let is_above = header.is_empty() && !cell::has_trace_of_address(text);
                    let is_title = is_above && first.is_empty();
                    let found = if is_title { Found::Heading } else { Found::Unclear(cause) };
                    visit(list.line(known + 1, text.into(), found))?;
                    continue;
                }
            };
            has_columns |= reading.has_columns();
            for (line, text, found) in reading.by_ref().filter(|(line, ..)| *line > known) {
                match found {
                    Found::Heading if first.is_empty() => header = format!("{text}\n"),
                    Found::Addresses(_) if first.is_empty() => first = format!("{text}\n"),
                    _ => {}
                }
                visit(list.line(line, text, found))?;
            }
        }
        Ok(())
    }

    /// Reports the rows without an address on stderr, and calls `on_bad` for each that is no
    /// heading.
    pub fn addresses(self, mut on_bad: impl FnMut()) -> impl Iterator<Item = Url> {
        self.flat_map(move |line| {
            if matches!(line, Line::Bad { .. }) {
                on_bad();
            }
            match line {
                Line::Addresses(urls) => urls,
                Line::Heading(message) | Line::Bad { message, .. } => {
                    tracing::warn!("{message}");
                    Vec::new()
                }
            }
        })
    }

    fn place(&self, line: u64) -> String {
        format!("{} line {}", self.name, self.skipped + line)
    }

    fn line(&self, line: u64, text: String, found: Found) -> Line {
        match found {
            Found::Addresses(urls) => Line::Addresses(urls),
            Found::Heading => Line::Heading(format!(
                "{}: {:?} is no address, so it is read as a heading",
                self.place(line),
                cell::quote(&text)
            )),
            Found::Invalid(cause) | Found::Unclear(cause) => {
                Line::Bad { text, message: format!("{}: {cause}", self.place(line)) }
            }
        }
    }
}

impl Iterator for List {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        if self.reading.is_none() {
            match Reading::new(&self.text, &self.wanted) {
                Ok(reading) => self.reading = Some(Some(reading)),
                Err((line, cause)) => {
                    self.reading = Some(None);
                    return Some(self.line(line, String::new(), Found::Unclear(cause)));
                }
            }
        }
        let (line, text, found) = self.reading.as_mut()?.as_mut()?.next()?;
        Some(self.line(line, text, found))
    }
}

/// With a line feed at the end of each line but the last.
fn text(name: &str, bytes: &[u8]) -> Result<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    ensure!(!text.contains('\0'), "{name} is not text: save the list as CSV, or as text in UTF-8");
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// A line, and those after it that a quoted cell runs over.
fn next_row(input: &mut impl BufRead) -> Result<Option<String>> {
    let mut row = String::new();
    for _ in 0..MAX_QUOTED_LINES {
        let mut bytes = Vec::new();
        let limit = (MAX_MEBIBYTES << 20).saturating_sub(row.len() as u64);
        let length =
            input.take(limit).read_until(b'\n', &mut bytes).context("cannot read stdin")?;
        ensure!((length as u64) < limit, "a line of stdin is longer than {MAX_MEBIBYTES} MiB");
        row += &text("stdin", &bytes)?;
        if length == 0 || !rows::ends_in_quotes(&row) {
            break;
        }
    }
    Ok(Some(row).filter(|row| !row.is_empty()))
}
