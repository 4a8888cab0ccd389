//! Reads the times and the lengths of time that flags are given.

use std::time::Duration;

use chrono::{Local, TimeDelta};
use retrace_eventlog::now;
use retrace_replay_tools::Moment;

/// A century. Adding a longer time to a date could overflow.
const MAX_DURATION_DAYS: i64 = 36_500;

/// Reads `90s`, `5m`, `30d`, or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<TimeDelta, String> {
    match read_duration(text) {
        Some(duration) if !duration.is_zero() && duration.num_days() <= MAX_DURATION_DAYS => {
            Ok(duration)
        }
        _ => Err("expected a length of time, such as 500ms, 10s, 5m or 30d".into()),
    }
}

fn read_duration(text: &str) -> Option<TimeDelta> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => humantime::parse_duration(text).ok()?,
    };
    TimeDelta::from_std(duration).ok()
}

/// A time with no offset is read in this machine's zone.
pub(crate) fn parse_moment(text: &str) -> Result<Moment, String> {
    Moment::parse(text, &Local, now())
}

/// Tells the user how a time that was given without a zone has been read.
pub(crate) fn warn_if_zone_assumed(moment: Moment) {
    if moment.zone_assumed {
        let local_time = moment.time.with_timezone(&Local);
        eprintln!(
            "no zone was given, so this machine's was assumed: {}",
            local_time.format("%F %T (UTC%:z)")
        );
    }
}
