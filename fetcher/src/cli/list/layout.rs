//! Which separator a list has and which column is meant. Only the whole list shows that, and where
//! it does not, the user is asked.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::str::FromStr;

use crate::policy::host;

use super::cell::{self, SEPARATORS, likely_address, quote};
use super::rows::{Row, Rows};

pub const ASK: &str = "name the column with --column, by its number or its heading";

/// The column that the user has named.
#[derive(Debug, Clone)]
pub enum Column {
    /// From 0.
    Index(usize),
    Heading(String),
}

impl FromStr for Column {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.trim(), text.trim().parse::<usize>()) {
            ("", _) | (_, Ok(0)) => Err("give a heading, or a number from 1 on"),
            (_, Ok(number)) => Ok(Self::Index(number - 1)),
            (heading, Err(_)) => Ok(Self::Heading(heading.to_lowercase())),
        }
    }
}

/// What the caller knows of a list.
#[derive(Clone, Default)]
pub struct Wanted {
    pub column: Option<Column>,
    /// Whether only the host of an address counts.
    pub is_of_hosts: bool,
}

/// Why a whole list cannot be read, with the line that shows it.
pub type Doubt = (u64, String);

#[derive(Default)]
pub struct Layout {
    pub separator: Option<char>,
    /// Whether the whole list is one line of addresses, all of which are meant.
    pub is_series: bool,
    pub column: usize,
    /// Whether the user or a heading has named that column.
    pub is_named: bool,
    /// The line of the header row.
    pub header: Option<u64>,
    /// How many cells a row has, if the header or a plain row shows that.
    pub width: Option<usize>,
    /// Whether each row with an address has the separator, as in all that a spreadsheet saves.
    pub is_regular: bool,
    /// Whether the first column has numbers, so that `#17` may be one of them in a comment.
    pub is_numbered: bool,
}

/// Whether a row starts as a comment does, and not with a reference such as `#17`.
pub fn is_comment(row: &Row) -> bool {
    let Some(rest) = row.cell(0).strip_prefix('#').map(str::trim) else { return false };
    let is_reference = !rest.contains(' ')
        && !cell::has_trace_of_address(rest)
        && (rest.contains(char::is_numeric) || !row.cell(0).contains(' '));
    !is_reference || !row.cells[1..].iter().any(|it| cell::has_trace_of_address(it))
}

/// Drops a comment after the address that starts a row.
pub fn without_remark(mut row: Row) -> Row {
    let start = row.cell(0).split_once(" #").map(|(start, _)| cell::bare(start).to_owned());
    if let Some(start) = start.filter(|start| likely_address(start).is_some()) {
        (row.text, row.cells) = (start.clone(), vec![start]);
    }
    row
}

/// Whether a row can be a title or a header: it has words, and nothing that could be an address.
pub fn is_title(row: &Row) -> bool {
    let is_plain = |it: &&String| !cell::has_trace_of_address(it);
    row.cells.iter().all(|it| is_plain(&it) || cell::is_like_name(it))
        && row.cells.iter().filter(is_plain).any(|it| it.contains(char::is_alphabetic))
}

impl Layout {
    pub fn of(text: &Rc<[u8]>, wanted: &Wanted) -> Result<Self, Doubt> {
        let is_series = wanted.column.is_none() && is_typed_series(text, wanted);
        let separator = separator(text, wanted, is_series);
        let mut layout = Self { separator, is_series, is_regular: true, ..Self::default() };
        let is_plain = separator.is_none() && wanted.column.is_none();
        if is_plain && !text.contains(&b'"') {
            return Ok(layout);
        }
        // The first address of each column that has one, and the columns that the header names.
        let (mut filled, mut headed) = (BTreeMap::<usize, (u64, String)>::new(), Vec::new());
        for row in Rows::new(text, separator) {
            if row.is_torn {
                let cause = "a quotation mark is not closed, or does not stand right after its \
                             separator, so it is unclear where the row ends";
                return Err((row.line, cause.into()));
            }
            if filled.is_empty() {
                // A title such as `Domains` may stand above the header, so the last one counts.
                let named = headings(&row, wanted);
                if !named.is_empty() {
                    (layout.header, headed) = (Some(row.line), named);
                    layout.width = Some(row.cells.len()).filter(|width| *width > 1);
                    continue;
                }
                if layout.header.is_none() && is_title(&row) {
                    continue;
                }
            }
            if !is_comment(&row) {
                layout.survey(without_remark(row), wanted, &mut filled);
            }
        }
        layout.choose(wanted, &filled, &headed).map(|()| layout)
    }

    fn survey(&mut self, row: Row, wanted: &Wanted, filled: &mut BTreeMap<usize, (u64, String)>) {
        let is_one_url = cell::is_one_url(&row.text);
        let is_whole = row.is_plainly_one_url();
        let cells = row.cells.iter().take(if is_whole { 1 } else { usize::MAX }).enumerate();
        let mut first = None;
        for (index, (url, text)) in cells.filter_map(|(i, it)| Some((i, (likely_address(it)?, it))))
        {
            let hostname = host::hostname(&url).to_owned();
            if !(wanted.is_of_hosts && first.as_ref() == Some(&hostname)) {
                filled.entry(index).or_insert_with(|| (row.line, quote(text).into()));
            }
            first.get_or_insert(hostname);
        }
        if first.is_some() {
            self.is_regular &= row.cells.len() > 1;
            self.is_numbered |= row.cell(0).starts_with(char::is_numeric);
            if row.cells.len() > 1 && !is_one_url {
                self.width.get_or_insert(row.cells.len());
            }
        }
    }

    fn choose(
        &mut self,
        wanted: &Wanted,
        filled: &BTreeMap<usize, (u64, String)>,
        headed: &[usize],
    ) -> Result<(), Doubt> {
        let header = self.header.unwrap_or(1);
        let mut found = filled.iter();
        (self.column, self.is_named) = match (&wanted.column, headed, found.next(), found.next()) {
            (Some(Column::Index(index)), ..) | (Some(_), [index], ..) => (*index, true),
            (Some(Column::Heading(heading)), ..) => {
                let columns = if headed.is_empty() { "no column has" } else { "several have" };
                let cause = format!("{columns} the heading {heading:?}: give --column a number");
                return Err((header, cause));
            }
            (None, _, Some((one, (_, first))), Some((other, (line, second)))) => {
                let (one, other) = (one + 1, other + 1);
                let cause = format!(
                    "column {one} ({first:?}) and column {other} ({second:?}) both hold addresses, \
                     so it is unclear which is meant: {ASK}"
                );
                return Err((*line, cause));
            }
            (None, [named, ..], Some((index, (line, first))), _) if !headed.contains(index) => {
                let (named, index) = (named + 1, index + 1);
                let cause = format!(
                    "the heading points to column {named}, but only column {index} holds \
                     addresses ({first:?}): {ASK}"
                );
                return Err((*line, cause));
            }
            (None, _, Some((index, _)), _) => (*index, !headed.is_empty()),
            (None, _, None, _) => (headed.first().copied().unwrap_or(0), !headed.is_empty()),
        };
        Ok(())
    }
}

/// The columns of addresses that a row names, if it is a header.
fn headings(row: &Row, wanted: &Wanted) -> Vec<usize> {
    let is_meant = |text: &str| match &wanted.column {
        Some(Column::Heading(heading)) => text.to_lowercase() == *heading,
        _ => cell::is_address_heading(text),
    };
    let is_address = |it: &String| likely_address(it).is_some() && !cell::is_like_name(it);
    let is_given = matches!(wanted.column, Some(Column::Heading(_)));
    let is_remark = row.cells.len() == 1 && row.text.starts_with('#');
    if is_remark || !is_given && row.cells.iter().any(is_address) {
        return Vec::new();
    }
    row.cells.iter().enumerate().filter(|(_, it)| is_meant(it)).map(|(index, _)| index).collect()
}

/// The one that parts an address from other cells in most rows. A line that may be one URL counts
/// only if no other decides.
fn separator(text: &Rc<[u8]>, wanted: &Wanted, is_series: bool) -> Option<char> {
    if let [b's', b'e', b'p', b'=', stated, b'\n', ..] = **text {
        return Some(stated.into()).filter(char::is_ascii);
    }
    if is_series {
        return None;
    }
    let votes = |separator: char| {
        let (mut plain, mut possible) = (0_u64, 0_u64);
        for row in Rows::new(text, Some(separator)).filter(|row| !is_comment(row)) {
            let row = without_remark(row);
            if row.cells.len() < 2 {
                continue;
            }
            let has_address = row.cells.iter().any(|it| likely_address(it).is_some());
            match has_address && !cell::is_one_url(&row.text) {
                true => plain += 1,
                false => possible += u64::from(has_address || !headings(&row, wanted).is_empty()),
            }
        }
        (plain, possible)
    };
    let present = SEPARATORS.into_iter().rev().filter(|it| text.contains(&(*it as u8)));
    let best = present.map(|it| (votes(it), it)).max_by_key(|(votes, _)| *votes);
    best.filter(|(votes, _)| *votes > (0, 0)).map(|(_, separator)| separator)
}

/// Whether it is one line such as `a.example, b.example`, which no spreadsheet writes.
fn is_typed_series(text: &[u8], wanted: &Wanted) -> bool {
    let line = str::from_utf8(text).unwrap_or_default().trim();
    // To block a stranger is worse than to fetch from one, so hosts need the plainest form.
    let is_plain = line.split(", ").all(|word| !word.contains([' ', '/', ';', '|', ',']));
    !line.contains(['\n', '\t'])
        && (is_plain || !wanted.is_of_hosts)
        && cell::words(line).nth(1).is_some()
        && cell::words(line).all(|word| likely_address(word).is_some())
}
