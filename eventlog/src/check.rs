//! The result of checking one thing that Retrace needs of a server.

use std::fmt;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

/// Commands and grants expire by the clock, and the shortest of them last a few seconds.
const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::seconds(1);

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    /// What was checked, such as `Postgres encoding`.
    pub name: &'static str,
    pub verdict: Verdict,
    /// What was found, and what to change if that is not right.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// A node can start, but some guarantee or feature is at risk.
    Warning,
    /// A node does not start.
    Problem,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self::new(name, Verdict::Ok, detail.into())
    }

    pub fn warning(name: &'static str, detail: impl Into<String>) -> Self {
        Self::new(name, Verdict::Warning, detail.into())
    }

    pub fn problem(name: &'static str, detail: impl Into<String>) -> Self {
        Self::new(name, Verdict::Problem, detail.into())
    }

    /// Compares a time that a server read from its clock with ours before and after it did.
    pub fn of_clock(
        name: &'static str,
        asked_at: DateTime<Utc>,
        server_time: DateTime<Utc>,
        answered_at: DateTime<Utc>,
    ) -> Self {
        let behind_by = asked_at - server_time;
        let ahead_by = server_time - answered_at;
        let (skew, direction) = if behind_by > ahead_by {
            (behind_by, "behind")
        } else {
            (ahead_by, "ahead of")
        };

        if skew <= MAX_CLOCK_SKEW {
            return Self::ok(name, "it is within a second of this machine's");
        }
        let seconds = skew.as_seconds_f64();
        let detail = format!("it is {seconds:.1} s {direction} this machine's; run NTP on both");
        Self::warning(name, detail)
    }

    fn new(name: &'static str, verdict: Verdict, detail: String) -> Self {
        Self {
            name,
            verdict,
            detail,
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.name, self.detail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_answer_is_no_skew_and_a_time_outside_it_is() {
        let at = |seconds| DateTime::UNIX_EPOCH + TimeDelta::seconds(seconds);
        let check = |server_time| Check::of_clock("clock", at(100), at(server_time), at(110));

        assert_eq!(check(105).verdict, Verdict::Ok);
        assert!(check(97).detail.starts_with("it is 3.0 s behind"));
        assert!(check(114).detail.starts_with("it is 4.0 s ahead"));
    }
}
