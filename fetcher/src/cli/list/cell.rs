//! What the text of one cell is: an address, a word that looks like one, or neither.

use std::net::Ipv4Addr;

use crate::policy::{Url, host};

/// How much of a cell or a line a message repeats.
const QUOTED: usize = 100;

/// In the order in which they win a tie: the less likely inside a cell, the earlier.
pub const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];

/// No top-level domain is spelt like one of these.
const FILE_ENDINGS: [&str; 20] = [
    "asp", "aspx", "cfm", "csv", "doc", "docx", "eml", "htm", "html", "jpg", "json", "jsp", "msg",
    "pdf", "php", "png", "shtml", "txt", "xlsx", "xml",
];

const HEADINGS: [&str; 18] = [
    "address",
    "adresse",
    "domain",
    "domäne",
    "homepage",
    "host",
    "hostname",
    "internetadresse",
    "link",
    "page",
    "seed",
    "seite",
    "site",
    "uri",
    "url",
    "webadresse",
    "webseite",
    "website",
];

pub fn quote(text: &str) -> &str {
    // What stands before the `@` of a URL may be a password.
    let text = text.rsplit_once('@').filter(|it| it.0.contains("://")).map_or(text, |it| it.1);
    &text[..text.floor_char_boundary(QUOTED)]
}

/// Without the spaces, the bullet and the brackets that people put around an address.
pub fn bare(text: &str) -> &str {
    let is_blank = |it: char| it.is_whitespace() || matches!(it, '\u{feff}' | '\u{200b}');
    let text = text.trim_matches(is_blank);
    let text =
        ["- ", "* ", "• "].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text).trim();
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('<', '>'), ('"', '"')].into_iter().find_map(inside).unwrap_or(text).trim()
}

/// Stricter than a URL parser, for which `Notes` is a hostname and `3.3.2026` an IP address.
pub fn address(text: &str) -> Result<Url, String> {
    let quote = quote(text);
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
    // A URL parser drops tabs and line breaks, and would so join two cells.
    let is_one = !text.contains(['\t', '\n']);
    if is_one && (is_plausible || text.contains("://")) { Ok(url) } else { Err(implausible()) }
}

/// The address that a cell holds, unless it is more likely an abbreviation, a number or a file's
/// name, as `e.V.`, `10.30h` and `letter.pdf` are.
pub fn likely_address(text: &str) -> Option<Url> {
    let url = text.contains(['.', ':']).then(|| address(text).ok())??;
    let is_likely = text.contains("://")
        || url.domain().is_none_or(|_| {
            let ending = host::hostname(&url).rsplit('.').next().unwrap_or_default();
            ending.len() > 1
                && ending.starts_with(char::is_alphabetic)
                && !FILE_ENDINGS.contains(&ending)
        });
    is_likely.then_some(url)
}

/// Whether it is written as `Lfd.Nr.` and `J.Smith` are, and a hostname hardly ever is.
pub fn is_like_name(text: &str) -> bool {
    let Some((_, ending)) = text.trim_end_matches('.').rsplit_once('.') else { return false };
    let is_capitalised =
        ending.starts_with(char::is_uppercase) && ending.contains(char::is_lowercase);
    let is_number = ending.eq_ignore_ascii_case("nr")
        && (text.ends_with('.') || text.to_lowercase().starts_with("lfd."));
    !text.contains('/') && (is_capitalised || is_number)
}

/// Whether it could be an address, if a mistyped one.
pub fn has_trace_of_address(text: &str) -> bool {
    let has_inner_dot = text.split('.').skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
    has_inner_dot || text.contains("//") || likely_address(text).is_some()
}

/// Whether it is a usual heading for a column of addresses.
pub fn is_address_heading(text: &str) -> bool {
    let word = text.trim_start_matches('#').trim().to_lowercase();
    HEADINGS.iter().any(|it| word.strip_prefix(it).is_some_and(|rest| matches!(rest, "" | "s")))
}

/// Whether it is how a URL ends, as `Bericht.html` and `v=3` are, and no column of its own.
pub fn is_end_of_url(text: &str) -> bool {
    let ending = text.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
    !text.contains("://")
        && (text.contains('=') || ending.is_some_and(|it| FILE_ENDINGS.contains(&it.as_str())))
}

/// Whether it is an address of its own, of a host or a person, and so hardly part of a path.
pub fn is_foreign(text: &str) -> bool {
    text.contains('@') || likely_address(text).is_some()
}

/// Whether a whole line reads as one URL, with any separators inside its path.
pub fn is_one_url(line: &str) -> bool {
    let after_scheme = line.split_once("://").map_or(line, |(_, rest)| rest);
    !line.contains(|it: char| it.is_whitespace() || it == '"')
        && after_scheme.split_once('/').is_some_and(|(host, _)| !host.contains(SEPARATORS))
        && address(line).is_ok()
}

/// The words of a cell, for those that may be addresses.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace().map(|word| bare(word.trim_end_matches(SEPARATORS)));
    words.filter(|word| !word.is_empty())
}
