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
/// The starts of each month's name in English, German, French, Spanish and Italian.
const MONTHS: [&str; 12] = [
    "jan jän ene gen",
    "feb fév",
    "mar mär mrz",
    "apr avr abr",
    "may mai mag",
    "jun juin giu",
    "jul juil lug",
    "aug aoû ago",
    "sep set",
    "oct okt ott",
    "nov",
    "dec dez déc dic",
];
const MAX_TIMES: usize = 1000;

/// The days that a page's tags state.
#[derive(Debug, Default)]
pub(super) struct Dates {
    /// With the place of its tag's name in [`NAMES`].
    stated: Option<(usize, Date)>,
    /// Each `time` element, with its place in the text.
    times: Vec<(usize, Date)>,
}

impl Dates {
    /// Takes in a tag at this place in the text.
    pub(super) fn note(&mut self, tag: &Tag, place: usize) {
        let value = tag.get(Attribute::Content).or_else(|| tag.get(Attribute::Datetime));
        let Some(value) = value else { return };
        let names = [Attribute::Property, Attribute::Name, Attribute::Itemprop];
        let rank = names.into_iter().filter_map(|name| rank(tag.get(name)?)).min();
        if let Some(rank) = rank.filter(|rank| self.stated.is_none_or(|best| *rank < best.0)) {
            self.stated = day_in(value).map(|day| (rank, day)).or(self.stated);
        } else if tag.name() == b"time" && self.times.len() < MAX_TIMES {
            self.times.extend(day_in(value).map(|day| (place, day)));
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
        let day = stated(0..1)
            .or_else(|| json_ld.iter().find_map(in_json))
            .or_else(|| stated(1..NAMES.len()))
            .or_else(|| day_in(url.path()))
            .or_else(|| Some(self.times.iter().find(|time| main.contains(&time.0))?.1))
            .or_else(|| day_in(byline));
        day.map(|day| day.to_string())
    }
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
    let read = |found: regex::Captures<'_>| {
        let name = found["m"].to_lowercase();
        let named = || MONTHS.iter().position(|it| it.split(' ').any(|it| name.starts_with(it)));
        let month = name.parse().ok().or_else(|| Some(named()? as i8 + 1))?;
        let day = Date::new(found["y"].parse().ok()?, month, found["d"].parse().ok()?).ok()?;
        // An unset clock reads 1970.
        Some((found.get(0)?.start(), day)).filter(|_| day.year() != 1970)
    };
    Some(FORMS.iter().filter_map(|form| form.captures_iter(text).find_map(read)).min()?.1)
}
