//! Lists of URLs or hostnames, as people type them and as spreadsheets save them.

use std::io::{BufRead, BufReader, Read};
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use knigge::policy::{Url, host};

const MAX_MEBIBYTES: u64 = 512;

/// How much of a bad line a message repeats.
const QUOTED: usize = 100;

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

/// Yields what each line holds, apart from blank lines and comments. Messages name the file and the
/// line.
#[derive(Default)]
pub struct List {
    name: String,
    text: String,
    /// Where the next line starts, and the number of the last.
    at: usize,
    number: u64,
    is_under_way: bool,
    /// The separator of a header row, which then splits URLs too.
    separator: Option<char>,
    has_exact_urls: bool,
    is_of_hosts: bool,
}

impl List {
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path == Path::new("-") { "stdin".into() } else { path.display().to_string() };
        Self::new(name, super::input::read(path, MAX_MEBIBYTES)?)
    }

    fn new(name: String, bytes: Vec<u8>) -> Result<Self> {
        Ok(Self { text: text(&name, &bytes)?, name, ..Self::default() })
    }

    /// Reads the list for its hosts alone, with care to lose none and to add none, since an opt-out
    /// is for good.
    pub fn of_hosts(self) -> Self {
        Self { is_of_hosts: true, ..self }
    }

    /// Visits each line of stdin as soon as it arrives, so that a program or a person can ask and
    /// wait for the answer. A line that is one full URL is taken as it stands, even if it ends like
    /// a row with empty cells.
    pub fn follow_stdin(mut visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
        let mut list = Self { has_exact_urls: true, ..Self::new("stdin".into(), Vec::new())? };
        let mut input = BufReader::new(DecodeReaderBytes::new(std::io::stdin()));
        loop {
            let mut bytes = Vec::new();
            let length = input.by_ref().take(MAX_MEBIBYTES << 20).read_until(b'\n', &mut bytes);
            match length.context("cannot read stdin")? as u64 {
                0 => return Ok(()),
                length => ensure!(
                    length < MAX_MEBIBYTES << 20,
                    "a line of stdin is longer than {MAX_MEBIBYTES} MiB"
                ),
            }
            (list.text, list.at) = (text(&list.name, &bytes)?, 0);
            list.by_ref().try_for_each(&mut visit)?;
        }
    }

    /// Reports the lines without an address on stderr, and calls `on_bad` for each that is no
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
}

impl Iterator for List {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        while self.at < self.text.len() {
            let rest = &self.text[self.at..];
            let (line, after) = rest.split_at(rest.find(['\n', '\r']).unwrap_or(rest.len()));
            self.at += line.len() + if after.starts_with("\r\n") { 2 } else { 1 };
            self.number += 1;
            let line = without_comment(line);
            let is_exact = self.has_exact_urls && self.separator.is_none() && is_one_url(line);
            let cells = if is_exact { vec![line] } else { cells(line, self.separator) };
            if cells.is_empty() {
                continue;
            }
            let place = || format!("{} line {}", self.name, self.number);
            let line = match if self.is_of_hosts { hosts(line, &cells) } else { addresses(&cells) }
            {
                Ok(urls) => Line::Addresses(urls),
                Err(_) if !self.is_under_way && is_heading(line) => {
                    self.separator =
                        [';', ','].into_iter().find(|separator| line.contains(*separator));
                    let quote = &line[..line.floor_char_boundary(QUOTED)];
                    return Some(Line::Heading(format!(
                        "{}: {quote:?} is no address, so it is read as a heading",
                        place()
                    )));
                }
                Err(cause) => {
                    Line::Bad { text: line.into(), message: format!("{}: {cause}", place()) }
                }
            };
            self.is_under_way = true;
            return Some(line);
        }
        None
    }
}

fn text(name: &str, bytes: &[u8]) -> Result<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    ensure!(!text.contains('\0'), "{name} is not text: save the list as CSV, or as text in UTF-8");
    Ok(text.into_owned())
}

/// A `#` inside a URL starts its fragment.
fn without_comment(line: &str) -> &str {
    let line = line.trim_start_matches(['\u{feff}', '\u{200b}']).trim();
    let starts_comment = |&(at, _): &(usize, &str)| {
        matches!(&line[..at], "" | "\"") || line[..at].ends_with(char::is_whitespace)
    };
    line.match_indices('#').find(starts_comment).map_or(line, |(at, _)| line[..at].trim_end())
}

fn is_one_url(line: &str) -> bool {
    let after_scheme = line.strip_prefix("https://").or(line.strip_prefix("http://"));
    let parts = after_scheme.and_then(|rest| rest.split_once('/'));
    parts.is_some_and(|(host, path)| {
        !host.contains([',', ';']) && !path.contains('\t') && !path.contains(" http")
    })
}

/// A comma or a semicolon is also legal in a path, so there it separates only where the line shows
/// that it does.
fn cells(line: &str, separator: Option<char>) -> Vec<&str> {
    let (mut cells, mut start, mut is_quoted, mut is_in_path) = (Vec::new(), 0, false, false);
    for (at, character) in line.char_indices() {
        let rest = &line[at + character.len_utf8()..];
        let ends_cell = match character {
            '\t' => true,
            ',' | ';' if !is_quoted => {
                let opens_url =
                    rest.get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http"));
                let is_at_gap = rest.is_empty() || rest.starts_with([' ', '"', ',', ';']);
                !is_in_path
                    || separator == Some(character)
                    || opens_url
                    || is_at_gap
                    || line[..at].ends_with('"')
            }
            _ => false,
        };
        is_quoted ^= character == '"';
        is_in_path |= character == '/' && !rest.starts_with('/') && !line[..at].ends_with('/');
        if ends_cell {
            cells.push(&line[start..at]);
            (start, is_in_path) = (at + 1, false);
        }
    }
    cells.push(&line[start..]);
    cells.into_iter().map(bare).filter(|cell| !cell.is_empty()).collect()
}

fn bare(text: &str) -> &str {
    text.trim().trim_matches(['"', '<', '>']).trim()
}

/// One address among other columns, or nothing but addresses.
fn addresses(cells: &[&str]) -> Result<Vec<Url>, String> {
    // In `https://a.example/our team.html`, the space is part of the path.
    let words = cells.iter().flat_map(|cell| {
        cell.splitn(if is_one_url(cell) { 1 } else { usize::MAX }, char::is_whitespace)
    });
    let words = words.map(bare).filter(|word| !["", "-", "*", "•"].contains(word));
    if let Some(urls) =
        words.map(address).collect::<Result<Vec<Url>, _>>().ok().filter(|urls| !urls.is_empty())
    {
        return Ok(urls);
    }
    let urls: Vec<Url> = cells.iter().filter_map(|cell| address(cell).ok()).collect();
    match urls.len() {
        0 => address(cells[0]).map(|url| vec![url]),
        1 => Ok(urls),
        _ => Err("several columns look like an address, so it is unclear which is meant".into()),
    }
}

/// As [`addresses`], unless another word of the line may be a host that would be lost, or a name
/// that would be blocked.
fn hosts(line: &str, cells: &[&str]) -> Result<Vec<Url>, String> {
    let urls = addresses(cells)?;
    let is_read = |url: &Url| urls.iter().any(|read| host::hostname(read) == host::hostname(url));
    for word in line.split([',', ';', ' ', '\t']).map(bare) {
        let Ok(url) = address(word.trim_start_matches("*.")) else { continue };
        if word.starts_with("*.") {
            return Err(format!("write {word:?} without `*.`, and give --subdomains"));
        }
        let is_like_name = urls.len() > 1 && !word.contains('/') && is_mixed_case(word);
        if !is_read(&url) || is_like_name {
            return Err(format!(
                "it is unclear whether {word:?} is a host to block: put each on a line of its own"
            ));
        }
    }
    Ok(urls)
}

fn is_mixed_case(word: &str) -> bool {
    word.contains(char::is_uppercase) && word.contains(char::is_lowercase)
}

/// Stricter than a URL parser, for which `Notes` is a hostname and `3.3.2026` an IP address.
pub fn address(text: &str) -> Result<Url, String> {
    let quote = &text[..text.floor_char_boundary(QUOTED)];
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!("{quote:?} has a letter in another encoding: save the list as UTF-8"));
    }
    let implausible = || format!("{quote:?} is not a URL or hostname");
    let is_prose = text.split('/').next().is_some_and(|start| start.contains(' '));
    let url = host::parse_url(text).map_err(|error| {
        if is_prose { implausible() } else { error.to_string().replace(text, quote) }
    })?;
    let hostname = host::hostname(&url);
    let is_plausible = match hostname.parse::<Ipv4Addr>() {
        Ok(_) => text.starts_with(hostname),
        Err(_) => hostname.contains(['.', ':']) || hostname == "localhost",
    };
    if is_plausible || text.contains("://") { Ok(url) } else { Err(implausible()) }
}

/// Anything that could be a mistyped address is reported as one.
fn is_heading(line: &str) -> bool {
    let has_inner_dot = line.split('.').skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    !has_inner_dot && !line.contains("//") && line.contains(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Vec<Line> {
        List::new("list".into(), bytes.as_ref().into()).unwrap().collect()
    }

    fn urls(bytes: impl AsRef<[u8]>) -> Vec<String> {
        let lines = read(bytes).into_iter();
        lines
            .flat_map(|line| match line {
                Line::Addresses(urls) => urls,
                Line::Heading(_) => Vec::new(),
                Line::Bad { message, .. } => panic!("{message}"),
            })
            .map(String::from)
            .collect()
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let clean = ["https://a.example/", "http://b.example/x"];
        for text in [
            "a.example\nhttp://b.example/x",
            "\u{feff}A.EXAMPLE\r\n\r\nHTTP://b.example/x\r\n",
            "# seeds\ra.example  # ours\r  http://b.example/x\t\r",
            "Our seeds, 3.3.2026\n\nurl\n\"a.example\"\n\"http://b.example/x\"\n",
            "a.example;;\n;;\nhttp://b.example/x;;\n",
            "no,url,note\n1,a.example,first\n2,http://b.example/x,second\n",
            "sep=;\nHost;Datum\na.example;3.3.2026\nhttp://b.example/x;4.3.2026\n",
            "a.example\tExample GmbH\nhttp://b.example/x\tinfo@b.example\n",
            "a.example, http://b.example/x",
            "- a.example\n- <http://b.example/x>\n",
        ] {
            assert_eq!(urls(text), clean, "{text:?}");
        }
        let utf16: Vec<u8> = "\u{feff}a.example\r\nhttp://b.example/x"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(urls(utf16), clean);
    }

    #[test]
    fn separators_and_hashes_inside_a_path_stay() {
        for url in
            ["http://a.example/1,2;v=3", "http://a.example/?a=b,c.html", "http://a.example/x#top"]
        {
            assert_eq!(urls(url), [url]);
        }
    }

    #[test]
    fn a_space_in_a_path_starts_no_other_host() {
        assert_eq!(urls("http://a.example/our team.html"), ["http://a.example/our%20team.html"]);
        assert_eq!(
            urls("http://a.example/ http://b.example/"),
            ["http://a.example/", "http://b.example/"]
        );
    }

    #[test]
    fn a_path_in_another_encoding_is_reported() {
        let lines = read(b"http://a.example/b\xfccher");
        assert!(
            matches!(&lines[..], [Line::Bad { message, .. }] if message.contains("UTF-8")),
            "{lines:?}"
        );
    }

    #[test]
    fn a_bad_line_is_named_by_its_number_and_spoils_no_other() {
        for bad in [
            "not a url",
            "ftp://b.example/",
            "http://",
            "3.3.2026",
            "kim@b.example",
            "b.example,c.example,x",
        ] {
            let lines = read(format!("a.example\r\n\r\n{bad}\r\nz.example"));
            let [Line::Addresses(_), Line::Bad { message, .. }, Line::Addresses(_)] = &lines[..]
            else {
                panic!("{lines:?}")
            };
            assert!(message.starts_with("list line 3: "), "{message}");
        }
    }

    #[test]
    fn a_list_of_hosts_neither_loses_nor_invents_one() {
        let read =
            |text: &str| List::new("list".into(), text.into()).unwrap().of_hosts().next().unwrap();
        for unclear in [
            "https://a.example/;www.a.example",
            "https://a.example/ www.a.example",
            "a.example;*.a.example",
            "a.example;J.Smith",
        ] {
            assert!(matches!(read(unclear), Line::Bad { .. }), "{unclear}");
        }
        for (clear, count) in
            [("A.example;3.3.2026;info@a.example", 1), ("a.example, b.example", 2)]
        {
            assert!(matches!(read(clear), Line::Addresses(urls) if urls.len() == count), "{clear}");
        }
    }

    #[test]
    fn a_mistyped_first_address_is_no_heading() {
        for bad in ["exam ple.com", "htp://example", "*.example.com"] {
            assert!(matches!(read(bad)[..], [Line::Bad { .. }]), "{bad}");
        }
    }
}
