//! One pass over a list's rows, in which each comes to its addresses or to a message.

use std::rc::Rc;

use crate::policy::{Url, host};

use super::cell::{self, SEPARATORS, address, likely_address, quote};
use super::layout::{self, ASK, Doubt, Layout, Wanted};
use super::rows::{Row, Rows};

pub enum Found {
    Addresses(Vec<Url>),
    Heading,
    /// It holds no address.
    Invalid(String),
    /// It may hold one, but another reading would give another.
    Unclear(String),
}

pub struct Reading {
    rows: Rows,
    wanted: Wanted,
    layout: Layout,
    /// Whether the titles and the header are over.
    is_under_way: bool,
}

impl Reading {
    pub fn new(text: &Rc<[u8]>, wanted: &Wanted) -> Result<Self, Doubt> {
        let layout = Layout::of(text, wanted)?;
        let rows = Rows::new(text, layout.separator);
        Ok(Self { rows, wanted: wanted.clone(), layout, is_under_way: false })
    }

    pub fn has_columns(&self) -> bool {
        self.layout.separator.is_some()
    }

    /// `None` for a comment.
    fn judge(&mut self, row: Row) -> Option<Found> {
        let Layout { column, header, .. } = self.layout;
        if header == Some(row.line) {
            self.is_under_way = true;
            return Some(Found::Heading);
        }
        let is_given = self.wanted.column.is_some();
        let has_address = column > 0 && cell::has_trace_of_address(row.cell(column));
        let is_comment = layout::is_comment(&row);
        let may_be_comment = row.cell(0).starts_with('#') && self.layout.is_numbered && !is_given;
        if has_address && (is_comment || may_be_comment) {
            return Some(Found::Unclear(format!(
                "it is unclear whether the row with {:?} is a comment: delete the row or its `#`{}",
                quote(row.cell(column)),
                if is_comment { "" } else { ", or give --column to read each such row" }
            )));
        }
        if is_comment {
            return None;
        }
        let is_first = !self.is_under_way;
        // Without a header, `Case 17;a example` is more likely an opt-out with a typing error.
        let may_be_case = self.wanted.is_of_hosts
            && header.is_none()
            && row.cells.iter().filter(|it| !it.is_empty()).count() > 1
            && row.text.contains(char::is_numeric);
        let may_be_host = may_be_case || cell::is_like_name(row.cell(column));
        if is_first && layout::is_title(&row) && !may_be_host {
            return Some(Found::Heading);
        }
        self.is_under_way = header.is_none_or(|header| row.line > header);
        let row = if column == 0 { layout::without_remark(row) } else { row };
        let found = self.split(row).and_then(|row| self.read(&row, is_first));
        Some(found.map_or_else(|problem| problem, Found::Addresses))
    }

    /// A comma or a semicolon is also legal in a path, so in a line that may be one URL it
    /// separates only where the list shows that it does.
    fn split(&self, row: Row) -> Result<Row, Found> {
        let Layout { width, is_regular, header, .. } = self.layout;
        let [first, others @ ..] = &row.cells[..] else { return Ok(row) };
        let fits = width == Some(row.cells.len()) && (is_regular || header.is_some());
        if others.is_empty() || fits || !cell::is_one_url(&row.text) {
            return Ok(row);
        }
        if row.is_plainly_one_url() {
            return Ok(row.whole());
        }
        let is_padded = is_regular && others.iter().all(String::is_empty);
        if is_padded || self.wanted.is_of_hosts || self.wanted.column.is_some() {
            return Ok(row);
        }
        let has_foreign = others.iter().any(|it| cell::is_foreign(it));
        if is_regular || width.is_some() || first.ends_with('/') || has_foreign {
            return Err(Found::Unclear(format!(
                "it is unclear whether {:?} is one URL or has columns: put a URL in quotation \
                 marks, or {ASK}",
                quote(&row.text)
            )));
        }
        Ok(row.whole())
    }

    fn read(&self, row: &Row, is_first: bool) -> Result<Vec<Url>, Found> {
        let Layout { column, width, is_named, .. } = self.layout;
        let text = row.cell(column);
        let text = text.split_once(" #").map_or(text, |(start, _)| cell::bare(start));
        if text.is_empty() {
            return Err(Found::Invalid(format!("column {} is empty", column + 1)));
        }
        let surplus = width.and_then(|width| row.cells.get(width..)).unwrap_or_default();
        if column > 0 && surplus.iter().any(|it| !it.is_empty()) {
            return Err(Found::Unclear(format!(
                "the row has more cells than the first, so {:?} may belong to another --column: \
                 put quotation marks around a cell that holds the separator",
                quote(text)
            )));
        }
        if is_first && cell::is_like_name(text) && (self.wanted.is_of_hosts || self.has_columns()) {
            return Err(Found::Unclear(format!(
                "it is unclear whether {:?} is a heading or a host: write a host in lower case, or \
                 {ASK}",
                quote(text)
            )));
        }
        let urls = self.read_cell(row, text)?;
        if !self.wanted.is_of_hosts || is_named {
            return Ok(urls);
        }
        // Without a heading, a host in a note may be the one that is meant, or be meant as well.
        let notes = row.cells.iter().enumerate().filter(|(index, _)| *index != column);
        let mut words = notes.flat_map(|(_, it)| it.split(SEPARATORS)).flat_map(cell::words);
        let is_other = |word: &&str| match likely_address(word.trim_start_matches("*.")) {
            Some(url) => word.starts_with('*') || host::hostname(&url) != host::hostname(&urls[0]),
            None => word.contains("://"),
        };
        match words.find(is_other) {
            Some(word) => Err(other_host(word)),
            None => Ok(urls),
        }
    }

    /// One address, or among seeds several that only spaces part.
    fn read_cell(&self, row: &Row, text: &str) -> Result<Vec<Url>, Found> {
        if text.starts_with("*.") && self.wanted.is_of_hosts {
            let advice = format!("write {:?} without `*.`, and give --subdomains", quote(text));
            return Err(Found::Invalid(advice));
        }
        let one = || address(text).map(|url| vec![url]).map_err(Found::Invalid);
        if !text.contains(char::is_whitespace) {
            return one();
        }
        let all: Option<Vec<Url>> = cell::words(text).map(likely_address).collect();
        let other = cell::words(text).skip(1).find(|word| likely_address(word).is_some());
        match (all, other) {
            (Some(urls), _) if !self.wanted.is_of_hosts && row.cells.len() == 1 => Ok(urls),
            (Some(urls), _) if self.layout.is_series => Ok(urls),
            (_, Some(word)) if self.wanted.is_of_hosts => Err(other_host(word)),
            _ => {
                // In `https://a.example/our team.html`, the space is part of the path.
                let is_path = cell::words(text).last().is_some_and(cell::is_end_of_url);
                let is_delimited = row.text.contains(&format!("\"{text}\"")) || row.cells.len() > 1;
                let urls = one()?;
                let is_clear =
                    (is_delimited || is_path && !text.contains(SEPARATORS)) && other.is_none();
                if is_clear || self.wanted.is_of_hosts {
                    return Ok(urls);
                }
                Err(Found::Unclear(format!(
                    "it is unclear where the URL in {:?} ends: write a space in it as %20, or part \
                     the cells with one separator and {ASK}",
                    quote(text)
                )))
            }
        }
    }
}

fn other_host(word: &str) -> Found {
    Found::Unclear(format!(
        "it is unclear whether {:?} is meant too: put each host on a line of its own, or {ASK}",
        quote(word)
    ))
}

impl Iterator for Reading {
    /// With the number of its line, and its text.
    type Item = (u64, String, Found);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let row = self.rows.next()?;
            let (line, text) = (row.line, row.text.clone());
            if let Some(found) = self.judge(row) {
                return Some((line, text, found));
            }
        }
    }
}
