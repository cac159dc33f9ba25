//! Durations and dates as people write them, in a profile or on a command line.
//!
//! ```
//! use knigge_policy::units::{format_duration, parse_duration};
//!
//! assert_eq!(format_duration(parse_duration("600 seconds")?), "10min");
//! # Ok::<(), knigge_policy::Error>(())
//! ```

use std::time::Duration;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::{Error, Timestamp};

const SECOND: u64 = 1000;
const DAY: u64 = 86_400 * SECOND;

/// Milliseconds in each unit, largest first. The first name is the one that we write.
const TIME_UNITS: [(u64, &[&str]); 5] = [
    (DAY, &["d", "day", "days"]),
    (3600 * SECOND, &["h", "hr", "hour", "hours"]),
    (60 * SECOND, &["min", "m", "mins", "minute", "minutes"]),
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (1, &["ms"]),
];

/// Read but never written. Twelve months make 365 days.
const LONG_TIME_UNITS: [(u64, &[&str]); 3] = [
    (365 * DAY, &["y", "year", "years"]),
    (365 * DAY / 12, &["mo", "month", "months"]),
    (7 * DAY, &["w", "week", "weeks"]),
];

const SIZE_UNITS: [(u64, &[&str]); 7] = [
    (1 << 30, &["GiB"]),
    (1_000_000_000, &["GB"]),
    (1 << 20, &["MiB"]),
    (1_000_000, &["MB"]),
    (1 << 10, &["KiB"]),
    (1000, &["kB"]),
    (1, &["B", "byte", "bytes"]),
];

/// Reads `2s`, `1.5 s`, `10min`, `24h`, `30 days` or `12 months`, in any letter case. Only zero
/// needs no unit.
///
/// # Errors
/// If the text is anything else, or over 100 years.
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    if text.trim().strip_suffix('M').is_some_and(|number| number.trim().parse::<f64>().is_ok()) {
        return Err(Error::new(format!(
            "{text:?} could mean minutes or months: write \"min\" or \"months\""
        )));
    }
    match quantity(text, TIME_UNITS.iter().chain(&LONG_TIME_UNITS)) {
        Some(millis) if millis <= 36_500 * DAY => Ok(Duration::from_millis(millis)),
        Some(_) => Err(Error::new(format!("{text:?} is longer than 100 years"))),
        None => Err(Error::new(format!(
            "{text:?} is not a duration such as \"1.5s\", \"10min\", \"24h\" or \"30d\""
        ))),
    }
}

/// Writes a duration in the largest unit that divides it, rounded down to milliseconds.
pub fn format_duration(duration: Duration) -> String {
    match u64::try_from(duration.as_millis()).unwrap_or(u64::MAX) {
        0 => "0s".into(),
        millis if millis > SECOND && millis % SECOND != 0 => format!("{}s", millis as f64 / 1000.0),
        millis => in_largest_unit(millis, &TIME_UNITS, ""),
    }
}

pub(crate) fn parse_size(text: &str) -> Result<u64, Error> {
    let invalid = || Error::new(format!("{text:?} is not a size such as \"500 KiB\" or \"2 MiB\""));
    quantity(text, SIZE_UNITS.iter()).ok_or_else(invalid)
}

pub(crate) fn format_size(bytes: u64) -> String {
    in_largest_unit(bytes, &SIZE_UNITS, " ")
}

fn quantity<'a>(
    text: &str,
    mut units: impl Iterator<Item = &'a (u64, &'a [&'a str])>,
) -> Option<u64> {
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let number: f64 = number.parse().ok()?;
    if number == 0.0 && unit.is_empty() {
        return Some(0);
    }
    let (factor, _) =
        units.find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(unit.trim())))?;
    Some((number * *factor as f64).round() as u64)
}

fn in_largest_unit(amount: u64, units: &[(u64, &[&str])], space: &str) -> String {
    let unit = units.iter().find(|(factor, _)| amount.is_multiple_of(*factor));
    unit.map_or_else(
        || amount.to_string(),
        |(factor, names)| format!("{}{space}{}", amount / factor, names[0]),
    )
}

/// Reads a date or time as people type it, and returns its first and last microsecond.
///
/// A day (`2026-03-03`, `3.3.2026`, `2026/03/03`) spans 24 hours. With a time after it
/// (`3.3.2026 14:05`), both ends are that instant. Text without an offset is read as UTC.
///
/// # Errors
/// If the text is no date, or an ambiguous one such as `03/04/2026`.
pub fn parse_period(text: &str) -> Result<(Timestamp, Timestamp), Error> {
    let text = text.trim();
    if let Ok(instant) = text.parse() {
        return Ok((instant, instant));
    }
    let invalid = || {
        Error::new(format!(
            "{text:?} is not a clear date: write 2026-03-31, 31.3.2026 or 2026-03-31 14:05"
        ))
    };
    let joined = text.replace(". ", ".");
    let (day, time) = joined
        .split_once(['T', 't', ' '])
        .map_or((&*joined, None), |(day, time)| (day, Some(time)));
    let day = ["%Y-%m-%d", "%d.%m.%Y", "%Y/%m/%d"]
        .iter()
        .find_map(|format| Date::strptime(format, day).ok().filter(|day| day.year() >= 1970))
        .ok_or_else(invalid)?;
    let utc = |time: DateTime| {
        TimeZone::UTC.to_timestamp(time).map(Timestamp::from_jiff).map_err(|_| invalid())
    };
    match time {
        None => Ok((utc(day.at(0, 0, 0, 0))?, utc(day.at(23, 59, 59, 999_999_000))?)),
        Some(time) => {
            let time = ["%H:%M:%S", "%H:%M"]
                .iter()
                .find_map(|format| jiff::civil::Time::strptime(format, time).ok());
            let instant = utc(day.to_datetime(time.ok_or_else(invalid)?))?;
            Ok((instant, instant))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for (text, millis) in
            [("2s", 2000), (" 1.5 S ", 1500), ("10min", 600_000), ("30 Days", 30 * DAY), ("0", 0)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        assert_eq!(parse_duration("12 months"), parse_duration("365d"));
        for text in ["2", "-1s", "1,5s", "s", "", "1e9d", "101y", "3M"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn what_is_written_reads_back() {
        for text in ["0s", "250ms", "2.5s", "90s", "5min", "72min", "36h", "30d"] {
            assert_eq!(format_duration(parse_duration(text).unwrap()), text);
        }
        assert_eq!(parse_size("2 mib"), Ok(2_097_152));
        assert_eq!(format_size(2_097_152), "2 MiB");
    }

    #[test]
    fn a_day_spans_its_24_hours_in_every_spelling() {
        let day = (
            "2026-03-03T00:00:00Z".parse().unwrap(),
            "2026-03-03T23:59:59.999999Z".parse().unwrap(),
        );
        for text in ["2026-03-03", "3.3.2026", "03.03.2026", "3. 3. 2026", "2026/3/3"] {
            assert_eq!(parse_period(text), Ok(day), "{text}");
        }
        assert_eq!(parse_period("3.3.2026 14:05").unwrap().0.to_string(), "2026-03-03T14:05:00Z");
        assert_eq!(
            parse_period("2026-03-03T14:05:00+01:00").unwrap().0.to_string(),
            "2026-03-03T13:05:00Z"
        );
        for text in ["03/04/2026", "3.3.26", "31.2.2026", "soon"] {
            assert!(parse_period(text).is_err(), "{text}");
        }
    }
}
