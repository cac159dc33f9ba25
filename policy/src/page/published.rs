//! The day on which a page says that it was published.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use url::Url;

use crate::markup::tokens::{Attribute, Tag};

/// The names of tags that state the day, without their prefix and marks, the surest first.
const NAMES: [&str; 13] = [
    "publishedtime",
    "datepublished",
    "publicationdate",
    "publishdate",
    "publisheddate",
    "pubdate",
    "parselypubdate",
    "published",
    "issued",
    "datecreated",
    "created",
    "citationpublicationdate",
    "date",
];
/// Each month in English, German, French, Spanish and Italian. A name may be cut short.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio",
    "february februar février febrero febbraio",
    "march märz mrz mars marzo",
    "april avril abril aprile",
    "may mai mayo maggio",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august août agosto",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember décembre diciembre dicembre",
];
/// Parts of the words that call a date one of modification, in the same languages.
const CHANGED: [&str; 8] =
    ["modif", "updat", "edited", "aktualis", "änder", "à jour", "actualiz", "aggiorn"];
const MAX_TIMES: usize = 1000;

/// The days that a page's tags state.
#[derive(Debug, Default)]
pub(super) struct Dates {
    /// With the place of its tag's name in [`NAMES`].
    stated: Option<(usize, Date)>,
    /// Each `time` element and `itemprop`, with whether it speaks of publication, and its place in the
    /// text. It may be a comment's or a teaser's.
    times: Vec<(bool, usize, Date)>,
}

impl Dates {
    /// Takes in a tag at this place in the text.
    pub(super) fn note(&mut self, tag: &Tag, place: usize) {
        let value = tag.get(Attribute::Content).or_else(|| tag.get(Attribute::Datetime));
        let Some(value) = value else { return };
        let ranked = |name| rank(tag.get(name)?);
        let item = ranked(Attribute::Itemprop);
        let ranks =
            [ranked(Attribute::Property), ranked(Attribute::Name), item.filter(|_| place == 0)];
        if let Some(rank) = ranks.into_iter().flatten().min() {
            let stated = day_in(value).map(|day| (rank, day));
            self.stated = self.stated.into_iter().chain(stated).min_by_key(|it| it.0);
        } else if (item.is_some() || tag.name() == b"time") && self.times.len() < MAX_TIMES {
            let hints = [Attribute::Itemprop, Attribute::Class].map(|it| tag.get(it).unwrap_or(""));
            let hints = hints.join(" ").to_lowercase();
            let is_named = item.is_some() || hints.contains("publish");
            let day = day_in(value).filter(|_| is_named || before_change(&hints) == hints);
            self.times.extend(day.map(|day| (is_named, place, day)));
        }
    }

    /// As `2026-03-03`. `main` is where the main content lies in the text, and `byline` the words
    /// around its headline. A date anywhere else is today's, or another page's.
    pub(super) fn day(
        &self,
        json_ld: &[Vec<u8>],
        url: &Url,
        main: Range<usize>,
        byline: &str,
    ) -> Option<String> {
        let stated = |ranks: Range<usize>| Some(self.stated.filter(|it| ranks.contains(&it.0))?.1);
        let in_json = |json: &Vec<u8>| {
            let json = str::from_utf8(json).ok()?;
            day_in(json.split_once("\"datePublished\"")?.1.split('"').nth(1)?)
        };
        let own = |is_named| {
            Some(self.times.iter().find(|it| it.0 == is_named && main.contains(&it.1))?.2)
        };
        let day = stated(0..1)
            .or_else(|| json_ld.iter().find_map(in_json))
            .or_else(|| stated(1..NAMES.len()))
            .or_else(|| day_in(url.path()))
            .or_else(|| own(true))
            .or_else(|| own(false))
            .or_else(|| {
                byline.lines().find_map(|line| day_in(before_change(&line.to_lowercase())))
            });
        day.map(|day| day.to_string())
    }
}

/// What a text in lower case says before it speaks of a modification.
fn before_change(text: &str) -> &str {
    &text[..CHANGED.iter().filter_map(|word| text.find(word)).min().unwrap_or(text.len())]
}

fn rank(name: &str) -> Option<usize> {
    let letters = name.rsplit([':', '.']).next()?.bytes().filter(u8::is_ascii_alphabetic);
    NAMES.iter().position(|it| it.bytes().eq(letters.clone().map(|it| it.to_ascii_lowercase())))
}

/// The first day that reads only one way, in the page's own time zone. So `01/02/2026` is none.
fn day_in(text: &str) -> Option<Date> {
    static FORMS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        let (year, day) = ("(?<y>(?:19|20)[0-9][0-9])", "(?<d>[0-9][0-9]?)");
        let (month, name) = ("(?<m>[0-9][0-9]?)", "(?<m>[A-Za-zäéû]{3,10})");
        [
            format!("{year}[-/.年]{month}[-/.月]{day}"),
            format!(r"{day}\. ?{month}\. ?{year}"),
            format!(r"{day}(?:\.|st|nd|rd|th|er)? (?:de |of )?{name}\.?,? (?:de )?{year}"),
            format!(r"{name}\.? {day}(?:st|nd|rd|th)?,? {year}"),
        ]
        .map(|form| Regex::new(&format!("(?:^|[^0-9]){form}(?:$|[^0-9])")).expect("it is valid"))
    });
    let text = &text.replace('\u{a0}', " ");
    let read = |found: regex::Captures<'_>| {
        let name = found["m"].to_lowercase();
        let named = || MONTHS.iter().position(|it| it.split(' ').any(|it| it.starts_with(&name)));
        let month = name.parse().ok().or_else(|| Some(named()? as i8 + 1))?;
        let day = Date::new(found["y"].parse().ok()?, month, found["d"].parse().ok()?).ok()?;
        // An unset clock reads 1970.
        Some((found.get(0)?.start(), day)).filter(|_| day.year() != 1970)
    };
    Some(FORMS.iter().filter_map(|form| form.captures_iter(text).find_map(read)).min()?.1)
}
