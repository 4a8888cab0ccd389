//! Stretches of time, and how a long one is made up of whole months, days and hours.

use chrono::{Datelike, Days, DurationRound, Months, TimeDelta};
use strum::Display;

use crate::DateTime;

/// It includes `from`, and not `to`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    pub from: DateTime,
    pub to: DateTime,
}

/// A length of period for which tallies are kept. They begin by UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Grain {
    Month,
    Day,
    Hour,
}

impl Grain {
    /// The start of the one that a time lies in.
    pub fn floor(self, time: DateTime) -> DateTime {
        let truncated = |length| time.duration_trunc(length).unwrap_or(time);
        match self {
            Self::Hour => truncated(TimeDelta::hours(1)),
            Self::Day => truncated(TimeDelta::days(1)),
            Self::Month => Self::Day.floor(time) - Days::new(time.day0().into()),
        }
    }

    /// The start of the next one.
    pub(super) fn after(self, time: DateTime) -> DateTime {
        let start = self.floor(time);
        match self {
            Self::Hour => start + TimeDelta::hours(1),
            Self::Day => start + Days::new(1),
            Self::Month => start + Months::new(1),
        }
    }

    fn ceil(self, time: DateTime) -> DateTime {
        if self.floor(time) == time {
            time
        } else {
            self.after(time)
        }
    }
}

impl Period {
    pub fn length(self) -> TimeDelta {
        self.to - self.from
    }

    /// Cuts it into the fewest pieces that are each made of one grain, given from coarse to fine.
    /// What is left at the edges has no grain.
    pub fn pieces(self, grains: &[Grain]) -> Vec<(Option<Grain>, Self)> {
        if self.from >= self.to {
            return Vec::new();
        }
        let Some((&grain, finer)) = grains.split_first() else {
            return vec![(None, self)];
        };
        let from = grain.ceil(self.from);
        let to = grain.floor(self.to);
        if from >= to {
            return self.pieces(finer);
        }

        let mut pieces = Self { to: from, ..self }.pieces(finer);
        pieces.push((Some(grain), Self { from, to }));
        pieces.extend(Self { from: to, ..self }.pieces(finer));
        pieces
    }
}
