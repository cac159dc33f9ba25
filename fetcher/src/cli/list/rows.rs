//! The rows of a list, as the `csv` crate reads them under one separator.

use std::io::Cursor;
use std::rc::Rc;

use super::cell::{self, SEPARATORS};

#[derive(Clone)]
pub struct Row {
    /// The number of its first line.
    pub line: u64,
    /// As it was written.
    pub text: String,
    /// [Bare](cell::bare), and at least one.
    pub cells: Vec<String>,
    /// Whether a quotation mark leaves it unclear where the row ends.
    pub is_torn: bool,
}

impl Row {
    /// The same as one cell.
    pub fn whole(self) -> Self {
        Self { cells: vec![cell::bare(&self.text).into()], ..self }
    }

    /// Whether it is one URL whose separators are plainly its own, as in `/Kuhstall,,4229,,a.html`
    /// and `/a;v=3`.
    pub fn is_plainly_one_url(&self) -> bool {
        let [first, middle @ .., last] = &self.cells[..] else { return false };
        let is_parameter = |it: &String| it.contains('=') && !it.contains("://");
        let is_file = !self.text.contains(';')
            && !first.ends_with('/')
            && cell::is_end_of_url(last)
            && !middle.iter().any(|it| cell::is_foreign(it));
        (is_file || middle.iter().chain([last]).all(is_parameter)) && cell::is_one_url(&self.text)
    }

    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", String::as_str)
    }
}

/// Passes over the rows without any text.
pub struct Rows {
    text: Rc<[u8]>,
    reader: csv::Reader<Cursor<Rc<[u8]>>>,
    record: csv::StringRecord,
}

impl Rows {
    /// `text` is UTF-8 without a NUL, and its lines end in a line feed.
    pub fn new(text: &Rc<[u8]>, separator: Option<char>) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator.map_or(0, |it| it as u8))
            .terminator(csv::Terminator::Any(b'\n'))
            .from_reader(Cursor::new(text.clone()));
        Self { text: text.clone(), reader, record: csv::StringRecord::new() }
    }
}

impl Iterator for Rows {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        loop {
            let start = self.reader.position().clone();
            // Neither the source, nor its encoding, nor a row's length can fail.
            self.reader.read_record(&mut self.record).ok().filter(|has_read| *has_read)?;
            let bytes =
                self.text.get(start.byte() as usize..self.reader.position().byte() as usize)?;
            let blank_lines = bytes.iter().take_while(|byte| **byte == b'\n').count() as u64;
            let text = String::from_utf8_lossy(bytes).trim().to_owned();
            let cells = Vec::from_iter(self.record.iter().map(|it| cell::bare(it).to_owned()));
            let is_torn = is_torn(&text, &self.record);
            if is_torn || cells.iter().any(|cell| !cell.trim_matches(SEPARATORS).is_empty()) {
                return Some(Row { line: start.line() + blank_lines, text, cells, is_torn });
            }
        }
    }
}

/// The crate takes any quotation mark in its stride. But one that is never closed swallows the rows
/// below, and one after a space turns the lines of a note into rows.
fn is_torn(text: &str, record: &csv::StringRecord) -> bool {
    let is_quoted = |cell: &str| text.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    record.iter().any(|cell| cell.contains('\n') && !is_quoted(cell)) || ends_in_quotes(text)
}

/// Whether a cell has opened with a quotation mark that is not closed, under any separator.
pub fn ends_in_quotes(text: &str) -> bool {
    let opens_cell = |(at, _): (usize, &str)| {
        let before = text[..at].trim_end_matches(' ');
        before.is_empty() || before.ends_with(SEPARATORS)
    };
    !text.starts_with("# ")
        && text.matches('"').count() % 2 == 1
        && text
            .match_indices('"')
            .step_by(2)
            .last()
            .is_some_and(|last| opens_cell(last) || text[..last.0].ends_with('"'))
}
