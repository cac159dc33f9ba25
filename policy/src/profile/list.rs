//! The file that `scope.exclude_file` names, as an editor or a spreadsheet saves it.
//!
//! A line that cannot be read is an error, since to pass over it would crawl what it names.

use super::bounds::Entry;
use crate::base::Error;

const MAX_BYTES: usize = 64 << 20;

const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];

struct Row {
    line: u32,
    cells: Vec<String>,
    /// Whether an open quotation mark has swallowed the rows below.
    is_torn: bool,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    fn looks_like_comment(&self) -> bool {
        self.cell(0).starts_with('#')
    }

    /// Fails if an entry may be hiding outside the column.
    fn check(&self, column: usize) -> Result<(), Error> {
        let is_entry = |text: &str| Entry::parse(text.trim()).is_ok();
        let why = match self.cell(column) {
            "" if self.cells.iter().any(|cell| is_entry(cell)) => {
                format!("column {} is empty, but another holds a host or address", column + 1)
            }
            _ if self.is_torn => "a quotation mark is not closed".into(),
            _ => return Ok(()),
        };
        Err(Error::at_line(self.line, why))
    }

    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }
}

pub(super) fn read(file: &[u8]) -> Result<Vec<Entry>, Error> {
    if file.len() > MAX_BYTES {
        return Err(Error::new("a list may have at most 64 MiB"));
    }
    let text = match encoding_rs::UTF_8.decode(file) {
        (text, _, false) => text,
        // What a spreadsheet saves in Western Europe.
        _ => encoding_rs::WINDOWS_1252.decode(file).0,
    };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // A failed export must not lift every exclusion.
    if text.trim().is_empty() {
        return Err(Error::new("the list is empty; if that is meant, put a `#` comment in it"));
    }
    let (rows, column) = match SEPARATORS.iter().find_map(|it| table(&text, *it as u8)) {
        Some(rows) => column(&rows).map(|column| (rows, column))?,
        None => (lines(&text)?, 0),
    };
    rows.iter().try_for_each(|row| row.check(column))?;
    let (mut entries, mut is_first) = (Vec::new(), true);
    for row in rows.iter().filter(|row| !row.cell(column).is_empty()) {
        let cell = row.cell(column);
        match Entry::parse(cell) {
            // A row may start with a number such as `#17`.
            Ok(entry) => entries.push(entry),
            Err(_) if row.looks_like_comment() => continue,
            // A heading.
            Err(_) if is_first && !cell.contains(['.', '/', ',']) => {}
            Err(why) => return Err(Error::at_line(row.line, why)),
        }
        is_first = false;
    }
    Ok(entries)
}

fn lines(text: &str) -> Result<Vec<Row>, Error> {
    let row = |(line, text): (u32, &str)| {
        let end = [" #", "\t#"].iter().filter_map(|comment| text.find(comment)).min();
        let text = text[..end.unwrap_or(text.len())].trim();
        // As a comment or a path, it would leave out nothing of a site that is meant as a whole.
        let has_columns = match text.strip_prefix('#').and_then(|it| it.split_once(SEPARATORS)) {
            Some((number, rest)) => !number.contains(' ') && Entry::parse(rest.trim()).is_ok(),
            None => {
                !text.starts_with('"')
                    && SEPARATORS.iter().any(|it| text.contains(&format!("/{it}")))
            }
        };
        if has_columns {
            let why = "this line seems to have columns that others lack; give each the same, or \
                       put an address with a separator in quotation marks";
            return Err(Error::at_line(line, why));
        }
        Ok(Row { line, cells: vec![text.trim_matches('"').into()], is_torn: false })
    };
    (1..).zip(text.lines()).map(row).collect()
}

/// The rows, if each has this separator. An address may have one too, but hardly all of them.
fn table(text: &str, separator: u8) -> Option<Vec<Row>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    let (mut rows, mut has_columns) = (Vec::new(), false);
    for record in builder.from_reader(text.as_bytes()).into_records() {
        let record = record.ok()?;
        // A record's position is that of the blank lines above it.
        let start = record.position()?;
        let blank = text.bytes().skip(start.byte() as usize).take_while(|byte| *byte == b'\n');
        let line = start.line() as u32 + blank.count() as u32;
        let source = text.get(start.byte() as usize..).unwrap_or_default();
        let is_closed = |cell: &str| source.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let is_torn = record.iter().any(|cell| cell.contains('\n') && !is_closed(cell));
        let row = Row { line, cells: record.iter().map(Into::into).collect(), is_torn };
        if row.cells.len() > 1 {
            has_columns |= !row.looks_like_comment();
        } else if !row.is_blank() && !row.looks_like_comment() {
            return None;
        }
        rows.push(row);
    }
    has_columns.then_some(rows)
}

/// The one column that mostly holds entries.
fn column(rows: &[Row]) -> Result<usize, Error> {
    // For each column, its entries less its other cells. The first row may be a heading.
    let mut balance: Vec<Option<i64>> = Vec::new();
    let is_counted = |row: &&Row| !row.looks_like_comment() || Entry::parse(row.cell(1)).is_ok();
    let rows = Vec::from_iter(rows.iter().filter(|row| !row.is_blank()).filter(is_counted));
    for row in rows.iter().skip(usize::from(rows.len() > 1)) {
        balance.resize(balance.len().max(row.cells.len()), None);
        for (cell, sum) in row.cells.iter().zip(&mut balance) {
            if !cell.trim().is_empty() {
                *sum.get_or_insert(0) += if Entry::parse(cell).is_ok() { 1 } else { -1 };
            }
        }
    }
    match Vec::from_iter((0..balance.len()).filter(|column| balance[*column] >= Some(0)))[..] {
        [] => Err(Error::new("no column lists hosts or addresses")),
        [column] => Ok(column),
        [first, second, ..] => Err(Error::new(format!(
            "columns {} and {} both list hosts or addresses; keep only the one to leave out",
            first + 1,
            second + 1
        ))),
    }
}
