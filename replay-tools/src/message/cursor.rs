//! A place in a robot's messages, which puts its facts and its telemetry in one order.

use std::{fmt, str::FromStr};

use retrace_domain::DateTime;

/// Added to the ordinals of telemetry, so that it comes after the facts of the same microsecond.
const TELEMETRY_OFFSET: i64 = 1 << 62;

/// A place in a robot's messages. As text it is `MICROSECONDS_ORDINAL`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    time: DateTime,
    /// Orders the messages of the same time.
    ordinal: i64,
}

impl Cursor {
    /// The place before every message of this time.
    pub(super) fn before(time: DateTime) -> Self {
        Self { time, ordinal: 0 }
    }

    pub(super) fn of_fact(time: DateTime, position: i64) -> Self {
        Self {
            time,
            ordinal: position,
        }
    }

    pub(super) fn of_sample(time: DateTime, ordinal: i64) -> Self {
        Self {
            time,
            ordinal: TELEMETRY_OFFSET + ordinal,
        }
    }

    /// This place as a time and a position in the log of facts.
    pub(super) fn among_facts(self) -> (DateTime, i64) {
        (self.time, self.ordinal)
    }

    /// This place as a time and an ordinal in the telemetry.
    pub(super) fn among_samples(self) -> (DateTime, i64) {
        (self.time, self.ordinal - TELEMETRY_OFFSET)
    }

    fn parse(text: &str) -> Option<Self> {
        let (micros, ordinal) = text.split_once('_')?;
        // No message is from before 1970, so a negative time is refused.
        let micros: u64 = micros.parse().ok()?;
        let micros = i64::try_from(micros).ok()?;
        let ordinal: i64 = ordinal.parse().ok()?;
        Some(Self {
            time: DateTime::from_timestamp_micros(micros)?,
            ordinal: ordinal.max(0),
        })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.time.timestamp_micros();
        write!(formatter, "{micros}_{}", self.ordinal)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or("not a cursor of this list")
    }
}
