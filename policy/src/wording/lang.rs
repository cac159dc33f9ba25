//! The two languages, and how each writes numbers, days, durations, sizes and lists.

use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;

use crate::base::{Error, Timestamp};

const DAY: u64 = 86_400;

/// The language of a text for people. It parses from its [tag](Self::tag).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Lang {
    /// English
    En,
    /// German
    De,
}

impl FromStr for Lang {
    type Err = Error;

    fn from_str(tag: &str) -> Result<Self, Error> {
        let found = [Self::En, Self::De].into_iter().find(|it| it.tag().eq_ignore_ascii_case(tag));
        found.ok_or_else(|| Error::new(format!("{tag:?} is neither en nor de")))
    }
}

impl Lang {
    /// The one of the two that is in this language.
    pub fn pick<T>(self, english: T, german: T) -> T {
        match self {
            Self::En => english,
            Self::De => german,
        }
    }

    /// `en` or `de`.
    pub fn tag(self) -> &'static str {
        self.pick("en", "de")
    }

    /// The day in UTC, as in "3 March 2026" or "03.03.2026".
    pub fn day(self, time: Timestamp) -> String {
        let time = jiff::Timestamp::from_microsecond(time.as_micros()).unwrap_or_default();
        time.strftime(self.pick("%-d %B %Y", "%d.%m.%Y")).to_string()
    }

    /// With its thousands set apart.
    pub fn number(self, number: u64) -> String {
        let digits = number.to_string();
        let groups: Vec<_> =
            digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        groups.join(self.pick(",", "."))
    }

    /// A number with its noun, which each language gives as `singular|plural`.
    pub fn count(self, number: u64, english: &str, german: &str) -> String {
        let forms = self.pick(english, german);
        let (one, many) = forms.split_once('|').unwrap_or((forms, forms));
        format!("{} {}", self.number(number), if number == 1 { one } else { many })
    }

    /// A value from a profile, exactly and in words.
    pub fn duration(self, duration: Duration) -> String {
        self.in_words(duration, "Tag|Tage")
    }

    /// The same after a German preposition that takes the dative, as in "nach 30 Tagen".
    pub fn duration_dative(self, duration: Duration) -> String {
        self.in_words(duration, "Tag|Tagen")
    }

    fn in_words(self, duration: Duration, days: &str) -> String {
        match duration.as_secs() {
            _ if duration.subsec_nanos() != 0 => {
                format!("{} {}", self.seconds(duration), self.pick("seconds", "Sekunden"))
            }
            // Deadlines of up to three days are promised in hours.
            seconds if seconds > 3 * DAY && seconds % DAY == 0 => {
                self.count(seconds / DAY, "day|days", days)
            }
            seconds @ 1.. if seconds % 3600 == 0 => {
                self.count(seconds / 3600, "hour|hours", "Stunde|Stunden")
            }
            seconds @ 1.. if seconds % 60 == 0 => {
                self.count(seconds / 60, "minute|minutes", "Minute|Minuten")
            }
            seconds => self.count(seconds, "second|seconds", "Sekunde|Sekunden"),
        }
    }

    /// A measured time, rounded down: to the millisecond below two minutes, and above that to its
    /// two largest units.
    pub fn span(self, duration: Duration) -> String {
        let seconds = duration.as_secs();
        let (large, small, unit) = match seconds {
            ..120 => return format!("{}\u{a0}s", self.seconds(duration)),
            120..3600 => (format!("{}\u{a0}min", seconds / 60), seconds % 60, "s"),
            3600..=259_200 => (format!("{}\u{a0}h", seconds / 3600), seconds % 3600 / 60, "min"),
            _ => (
                self.count(seconds / DAY, "days", "Tage").replace(' ', "\u{a0}"),
                seconds % DAY / 3600,
                "h",
            ),
        };
        if small == 0 { large } else { format!("{large} {small}\u{a0}{unit}") }
    }

    fn seconds(self, duration: Duration) -> String {
        let (whole, millis) =
            (self.number(duration.as_secs()), format!("{:03}", duration.subsec_millis()));
        match millis.trim_end_matches('0') {
            "" => whole,
            fraction => format!("{whole}{}{fraction}", self.pick(".", ",")),
        }
    }

    /// A size, exactly.
    pub fn size(self, bytes: u64) -> String {
        let units = [(1 << 20, "MiB"), (1_000_000, "MB"), (1 << 10, "KiB")];
        match units.into_iter().find(|(unit, _)| bytes > 0 && bytes.is_multiple_of(*unit)) {
            Some((unit, name)) => format!("{} {name}", self.number(bytes / unit)),
            None => self.count(bytes, "byte|bytes", "Byte"),
        }
    }

    /// "a, b and c".
    pub fn list(self, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().into()).collect();
        let last = items.pop().unwrap_or_default();
        if items.is_empty() {
            last
        } else {
            format!("{} {} {last}", items.join(", "), self.pick("and", "und"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::units::parse_duration;

    #[test]
    fn a_promised_duration_is_exact_in_both_languages() {
        for (text, english, german) in [
            ("0", "0 seconds", "0 Sekunden"),
            ("1s", "1 second", "1 Sekunde"),
            ("1.5s", "1.5 seconds", "1,5 Sekunden"),
            ("90s", "90 seconds", "90 Sekunden"),
            ("1h", "1 hour", "1 Stunde"),
            ("3d", "72 hours", "72 Stunden"),
            ("1000d", "1,000 days", "1.000 Tage"),
        ] {
            let duration = parse_duration(text).unwrap();
            assert_eq!(
                [Lang::En.duration(duration), Lang::De.duration(duration)],
                [english, german]
            );
        }
        assert_eq!(Lang::De.duration_dative(parse_duration("30d").unwrap()), "30 Tagen");
    }

    #[test]
    fn a_measured_time_is_never_rounded_up_to_its_limit() {
        for (micros, text) in
            [(1_999_999, "1.999 s"), (2_004_000, "2.004 s"), (86_399_999_999, "23 h 59 min")]
        {
            assert_eq!(Lang::En.span(Duration::from_micros(micros)).replace('\u{a0}', " "), text);
        }
    }

    #[test]
    fn a_size_is_exact() {
        assert_eq!(
            [2_097_152, 2_097_153].map(|bytes| Lang::De.size(bytes)),
            ["2 MiB", "2.097.153 Byte"]
        );
    }
}
