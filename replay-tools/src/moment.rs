//! Times, and places in the log, as people type them.

use std::{ops::RangeInclusive, str::FromStr, time::Duration};

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};
use retrace_domain::DateTime;

const EXPECTED_A_TIME: &str =
    "expected a time like 2026-03-01T14:03:07+01:00, 2026-03-01 14:03, 2026-03-01 or 15m (ago)";
const FORMATS_WITH_OFFSET: [&str; 2] = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z"];
const FORMATS_WITHOUT_OFFSET: [&str; 2] = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"];
const YEARS: RangeInclusive<i32> = 1..=9999;
const YEAR_LENGTH: usize = "YYYY".len();
const DATE_LENGTH: usize = "YYYY-MM-DD".len();

/// A point in the past, by its position in the log or by its time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AsOf {
    Position(i64),
    Time(Moment),
}

impl AsOf {
    /// Reads a whole number as a position, and anything else as [`Moment::parse`] does.
    pub fn parse(text: &str, zone: &impl TimeZone, now: DateTime) -> Result<Self, String> {
        if let Ok(position) = text.trim().parse::<i64>()
            && position >= 0
        {
            return Ok(Self::Position(position));
        }
        match Moment::parse(text, zone, now) {
            Ok(moment) => Ok(Self::Time(moment)),
            Err(error) => Err(format!("{error}, or a log position")),
        }
    }
}

/// A time that a person typed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moment {
    pub time: DateTime,
    /// The text named no zone, so one was assumed.
    pub zone_assumed: bool,
}

impl Moment {
    /// Reads `now`, a time ago, or a date with or without a time. With no offset, it is in `zone`.
    pub fn parse(text: &str, zone: &impl TimeZone, now: DateTime) -> Result<Self, String> {
        let text = text.trim();
        let moment = match parse_without_zone(text, now)? {
            Some(time) => Self {
                time,
                zone_assumed: false,
            },
            None => Self {
                time: parse_in_zone(text, zone)?,
                zone_assumed: true,
            },
        };

        if !YEARS.contains(&moment.time.year()) {
            return Err("the year must be from 1 to 9999".into());
        }
        Ok(moment)
    }
}

/// Reads the forms that mean the same in every zone. Returns `None` for any other text.
fn parse_without_zone(text: &str, now: DateTime) -> Result<Option<DateTime>, &'static str> {
    let lowercase = text.to_lowercase();
    if lowercase == "now" {
        return Ok(Some(now));
    }
    if let Some(duration) = parse_duration_ago(&lowercase) {
        let time = time_before(now, duration).ok_or("that is too long ago")?;
        return Ok(Some(time));
    }
    Ok(parse_with_offset(text))
}

/// Reads `15m`, `-15m` and `15 min ago` alike.
fn parse_duration_ago(text: &str) -> Option<Duration> {
    let duration = text.trim_end_matches("ago").trim_start_matches('-').trim();
    humantime::parse_duration(duration).ok()
}

fn time_before(now: DateTime, duration: Duration) -> Option<DateTime> {
    let duration = TimeDelta::from_std(duration).ok()?;
    now.checked_sub_signed(duration)
}

fn parse_with_offset(text: &str) -> Option<DateTime> {
    // If a `T` follows the date, the first space is part of the offset and must stay.
    let separator = text.get(DATE_LENGTH..=DATE_LENGTH);
    let text = match separator {
        Some("T" | "t") => text.to_uppercase(),
        _ => with_iso_separators(text),
    };
    let text = with_numeric_offset(&text);

    let time = FORMATS_WITH_OFFSET
        .iter()
        .find_map(|format| chrono::DateTime::parse_from_str(&text, format).ok())?;
    Some(time.to_utc())
}

fn parse_in_zone(text: &str, zone: &impl TimeZone) -> Result<DateTime, &'static str> {
    let local = parse_local(text).ok_or(EXPECTED_A_TIME)?;
    match zone.from_local_datetime(&local).single() {
        Some(time) => Ok(time.to_utc()),
        None => Err("the clocks changed at that time; add an offset"),
    }
}

/// A date without a time means its midnight.
fn parse_local(text: &str) -> Option<NaiveDateTime> {
    let text = with_iso_separators(text);

    // With the year first, the order of month and day is never in doubt.
    let year = text.get(..YEAR_LENGTH)?;
    if !year.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }

    for format in FORMATS_WITHOUT_OFFSET {
        if let Ok(time) = NaiveDateTime::parse_from_str(&text, format) {
            return Some(time);
        }
    }
    let date = NaiveDate::from_str(&text).ok()?;
    Some(date.and_time(NaiveTime::MIN))
}

/// Turns `2026/03/01 14:03` into `2026-03-01T14:03`.
fn with_iso_separators(text: &str) -> String {
    text.to_uppercase().replacen(' ', "T", 1).replace('/', "-")
}

/// Writes the offset as a number with its sign, straight after the time.
fn with_numeric_offset(text: &str) -> String {
    let numeric = text.replace(" UTC", "Z").replace('Z', "+00:00");
    let joined = numeric.replace(" +", "+").replace(" -", "-");
    // A plus that was not escaped in a URL arrives as a space.
    joined.replace(' ', "+")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time in UTC, and whether a zone was assumed. The local zone is an hour ahead of UTC.
    fn read(text: &str) -> Result<(String, bool), String> {
        let zone = chrono::FixedOffset::east_opt(3600).unwrap();
        let now = "2026-03-01T13:18:00Z".parse().unwrap();
        let moment = Moment::parse(text, &zone, now)?;
        Ok((moment.time.format("%F %R").to_string(), moment.zone_assumed))
    }

    #[test]
    fn every_spelling_of_a_time_reads_the_same() {
        for exact in [
            "2026-03-01T13:03:00Z",
            "2026-03-01t14:03:00.0000000+01:00",
            "2026-03-01T14:03:00 01:00",
            "2026-03-01 08:03 -05:00",
            "2026-03-01 13:03 UTC",
            "15m",
            "15 min ago",
        ] {
            assert_eq!(
                read(exact),
                Ok(("2026-03-01 13:03".into(), false)),
                "{exact}"
            );
        }
        for local in [
            "2026-03-01 14:03",
            "2026/03/01 14:03:00",
            "2026-03-01T14:03",
        ] {
            assert_eq!(
                read(local),
                Ok(("2026-03-01 13:03".into(), true)),
                "{local}"
            );
        }
        assert_eq!(read("2026-03-01"), Ok(("2026-02-28 23:00".into(), true)));
    }

    #[test]
    fn an_ambiguous_or_absurd_time_is_refused() {
        for text in [
            "01/02/2026",
            "01/02/26",
            "yesterday-ish",
            "",
            "999999999years",
            "2026-13-01",
        ] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
