//! Dates in the reader's time zone and language.

use anyhow::{Context, anyhow};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use knigge_policy::Timestamp;
use knigge_policy::units::parse_period;

use crate::wording::Lang;

#[derive(Debug, Clone)]
pub(crate) struct Calendar {
    pub lang: Lang,
    zone: TimeZone,
}

impl Calendar {
    pub fn new(lang: Lang, zone: &str) -> anyhow::Result<Self> {
        let unknown = |_| {
            anyhow!("{zone:?} is not a time zone such as Europe/Berlin, America/New_York or UTC")
        };
        Ok(Self { lang, zone: TimeZone::get(zone.trim()).map_err(unknown)? })
    }

    /// The first and the last instant of a date or time. Without an offset of its own, it is one of
    /// this zone.
    pub fn period(&self, text: &str) -> anyhow::Result<(Timestamp, Timestamp)> {
        let (first, last) = parse_period(text)?;
        if text.trim().parse::<Timestamp>().is_ok() {
            return Ok((first, last));
        }
        // Where clocks go back, an hour occurs twice. The period then takes in both.
        let readings =
            |time| self.zone.to_ambiguous_timestamp(TimeZone::UTC.to_datetime(instant(time)));
        let is_day = first < last;
        let start = readings(first).compatible();
        // A day ends where the next starts, which is not always at midnight.
        let end = match is_day {
            true => readings(Timestamp::from_micros(last.as_micros() + 1)).compatible(),
            false => readings(last).later(),
        };
        let micros = |time: Result<jiff::Timestamp, _>| {
            time.map(|time| time.as_microsecond()).context("no such date")
        };
        Ok((
            Timestamp::from_micros(micros(start)?),
            Timestamp::from_micros(micros(end)? - i64::from(is_day)),
        ))
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub(super) fn is_utc(&self) -> bool {
        self.zone_name() == "UTC"
    }

    pub(super) fn zoned(&self, time: Timestamp) -> ZonedDateTime {
        instant(time).to_zoned_datetime(self.zone.clone())
    }

    fn format(&self, time: Timestamp, english: &str, german: &str) -> String {
        self.zoned(time).strftime(self.lang.pick(english, german)).to_string()
    }

    /// As `MM/YYYY`.
    pub fn month(&self, time: Timestamp) -> String {
        self.zoned(time).strftime("%m/%Y").to_string()
    }

    pub fn day(&self, time: Timestamp) -> String {
        self.format(time, "%-d\u{a0}%b\u{a0}%Y", "%d.%m.%Y")
    }

    /// The time of day, with the zone's abbreviation.
    pub(super) fn clock(&self, time: Timestamp) -> String {
        let clock = self.zoned(time).strftime("%H:%M:%S\u{a0}%Z").to_string();
        if self.lang == Lang::De {
            clock.replace("CEST", "MESZ").replace("CET", "MEZ")
        } else {
            clock
        }
    }

    pub(super) fn time(&self, time: Timestamp) -> String {
        format!("{}, {}", self.day(time), self.clock(time))
    }

    /// A limit of the selection: the day alone if it is the first or the last instant of one.
    pub(super) fn bound(&self, time: Timestamp) -> String {
        let [before, after] =
            [-1, 1].map(|step| self.day(Timestamp::from_micros(time.as_micros() + step)));
        if before == after { self.time(time) } else { self.day(time) }
    }

    /// RFC 3339 with the zone's offset.
    pub(super) fn local(&self, time: Timestamp) -> String {
        self.zoned(time).strftime("%Y-%m-%dT%H:%M:%S%.f%:z").to_string()
    }
}

fn instant(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(time.as_micros()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_the_whole_day_of_the_chosen_zone() {
        for (zone, text, first, last) in [
            ("UTC", "2026-03-03", "2026-03-03T00:00:00Z", "2026-03-03T23:59:59.999999Z"),
            ("europe/berlin", "3.3.2026", "2026-03-02T23:00:00Z", "2026-03-03T22:59:59.999999Z"),
            // 23 and 25 hours.
            ("Europe/Berlin", "29.3.2026", "2026-03-28T23:00:00Z", "2026-03-29T21:59:59.999999Z"),
            ("Europe/Berlin", "25.10.2026", "2026-10-24T22:00:00Z", "2026-10-25T22:59:59.999999Z"),
            ("Europe/Berlin", "25.10.2026 02:30", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"),
            (
                "Europe/Berlin",
                "2026-03-03T12:00:00Z",
                "2026-03-03T12:00:00Z",
                "2026-03-03T12:00:00Z",
            ),
        ] {
            let period = Calendar::new(Lang::En, zone).unwrap().period(text).unwrap();
            assert_eq!(
                [period.0.to_string(), period.1.to_string()],
                [first, last],
                "{zone} {text}"
            );
        }
        assert!(
            Calendar::new(Lang::En, "Berlin").unwrap_err().to_string().contains("Europe/Berlin")
        );
    }
}
