//! Times as seconds in floating point, which is how routes and plans count them.

use std::cmp::Ordering;

use chrono::TimeDelta;

use crate::DateTime;

/// About 30 years. The limit keeps the date of an absurdly slow route from overflowing.
const MAX_SECONDS_AHEAD: f64 = 1e9;
const MILLIS_PER_SECOND: f64 = 1000.0;

/// A number of seconds with a total order, so that it can be the key of a queue or a sort.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Seconds(pub(crate) f64);

impl Eq for Seconds {}

impl Ord for Seconds {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Seconds {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The time so many seconds later, in whole milliseconds. A negative number counts as zero.
pub fn seconds_after(time: DateTime, seconds: f64) -> DateTime {
    let millis = seconds.clamp(0.0, MAX_SECONDS_AHEAD) * MILLIS_PER_SECOND;
    time + TimeDelta::milliseconds(millis as i64)
}
