//! Times as people type them.

use std::str::FromStr;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};
use retrace_domain::DateTime;

const FORMS: &str =
    "expected a time like 2026-03-01T14:03:07+01:00, 2026-03-01 14:03, 2026-03-01 or 15m (ago)";

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moment {
    pub time: DateTime,
    /// The text named no zone, so one was assumed.
    pub zone_assumed: bool,
}

impl Moment {
    /// Reads a time without an offset in `zone`.
    pub fn parse(text: &str, zone: &impl TimeZone, now: DateTime) -> Result<Self, String> {
        let text = text.trim();
        let exact = |time| Self {
            time,
            zone_assumed: false,
        };
        let ago = text.to_lowercase();
        let moment = if ago == "now" {
            exact(now)
        } else if let Ok(span) =
            humantime::parse_duration(ago.trim_end_matches("ago").trim_start_matches('-').trim())
        {
            exact(
                TimeDelta::from_std(span)
                    .ok()
                    .and_then(|span| now.checked_sub_signed(span))
                    .ok_or("that is too long ago")?,
            )
        } else if let Some(time) = with_offset(text) {
            exact(time)
        } else {
            let local = without_offset(text).ok_or(FORMS)?;
            let time = zone
                .from_local_datetime(&local)
                .single()
                .ok_or("the clocks changed at that time; add an offset")?;
            Self {
                time: time.to_utc(),
                zone_assumed: true,
            }
        };
        if (1..=9999).contains(&moment.time.year()) {
            Ok(moment)
        } else {
            Err("the year must be from 1 to 9999".into())
        }
    }
}

fn normal(text: &str) -> String {
    text.to_uppercase().replacen(' ', "T", 1).replace('/', "-")
}

fn with_offset(text: &str) -> Option<DateTime> {
    // A plus that was not escaped in a URL arrives as a space.
    let text = if text
        .get(10..11)
        .is_some_and(|between| between.eq_ignore_ascii_case("T"))
    {
        text.to_uppercase()
    } else {
        normal(text)
    };
    let text = text
        .replace(" UTC", "Z")
        .replace('Z', "+00:00")
        .replace(" +", "+")
        .replace(" -", "-")
        .replace(' ', "+");
    ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z"]
        .iter()
        .find_map(|form| chrono::DateTime::parse_from_str(&text, form).ok())
        .map(|time| time.to_utc())
}

fn without_offset(text: &str) -> Option<NaiveDateTime> {
    let text = normal(text);
    // With the year first, the order of month and day is never in doubt.
    text.get(..4)
        .filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"]
        .iter()
        .find_map(|form| NaiveDateTime::parse_from_str(&text, form).ok())
        .or_else(|| Some(NaiveDate::from_str(&text).ok()?.and_time(NaiveTime::MIN)))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AsOf {
    Position(i64),
    Time(Moment),
}

impl AsOf {
    pub fn parse(text: &str, zone: &impl TimeZone, now: DateTime) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(position) if position >= 0 => Ok(Self::Position(position)),
            _ => Moment::parse(text, zone, now)
                .map(Self::Time)
                .map_err(|error| format!("{error}, or a log position")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(String, bool), String> {
        let (zone, now) = (
            chrono::FixedOffset::east_opt(3600).unwrap(),
            "2026-03-01T13:18:00Z".parse().unwrap(),
        );
        Moment::parse(text, &zone, now)
            .map(|moment| (moment.time.format("%F %R").to_string(), moment.zone_assumed))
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
