//! Limits how many facts one subject may bring. Every follower of the log reads every fact, so a
//! flood would delay all robots.
//!
//! Each subject has a token bucket, kept as the time at which it will be full again. It goes by the
//! time that NATS received each message, so that a backlog is no flood.

use std::collections::HashMap;

use chrono::TimeDelta;
use retrace_domain::DateTime;

/// A robot that was cut off may have this many facts to tell at once.
const BURST: i32 = 10_000;
/// After the burst, a subject may bring one fact in this time.
const REFILL_INTERVAL: TimeDelta = TimeDelta::milliseconds(10);

/// The fault of the dead letter that marks the start of a flood.
pub(crate) const FLOOD_FAULT: &str = "a flood: after 10,000 facts at once, all but 100 a second on this subject are \
    stored as telemetry, until it calms down";

#[derive(Debug, PartialEq)]
pub(crate) enum Admission {
    Allowed,
    /// The first message over the limit since the subject's bucket was last full.
    FloodBegins,
    /// Any further message over the limit.
    Flooding,
}

#[derive(Default)]
pub(crate) struct RateLimiter {
    by_subject: HashMap<String, Bucket>,
    /// When the last message was received.
    now: DateTime,
}

struct Bucket {
    full_at: DateTime,
    has_flooded: bool,
}

impl RateLimiter {
    pub(crate) fn admit(&mut self, subject: &str, received_at: DateTime) -> Admission {
        self.now = received_at;
        let full_bucket = Bucket {
            full_at: received_at,
            has_flooded: false,
        };
        let bucket = self
            .by_subject
            .entry(subject.to_owned())
            .or_insert(full_bucket);

        let has_tokens = bucket.full_at - received_at < REFILL_INTERVAL * BURST;
        if has_tokens {
            bucket.full_at = bucket.full_at.max(received_at) + REFILL_INTERVAL;
            Admission::Allowed
        } else if bucket.has_flooded {
            Admission::Flooding
        } else {
            bucket.has_flooded = true;
            Admission::FloodBegins
        }
    }

    /// Keeps memory bounded, and ends the floods of those subjects.
    pub(crate) fn forget_full_buckets(&mut self) {
        self.by_subject
            .retain(|_, bucket| bucket.full_at > self.now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: DateTime = DateTime::UNIX_EPOCH;

    #[test]
    fn a_flood_is_cut_to_the_pace_and_costs_no_other_subject_anything() {
        let mut limiter = RateLimiter::default();
        for _ in 0..BURST {
            assert_eq!(limiter.admit("loud", START), Admission::Allowed);
        }

        assert_eq!(limiter.admit("loud", START), Admission::FloodBegins);
        assert_eq!(limiter.admit("loud", START), Admission::Flooding);
        assert_eq!(limiter.admit("calm", START), Admission::Allowed);

        let second_later = START + TimeDelta::seconds(1);
        let mut allowed = 0;
        for _ in 0..1000 {
            if limiter.admit("loud", second_later) == Admission::Allowed {
                allowed += 1;
            }
        }
        assert_eq!(allowed, 100);
    }

    #[test]
    fn a_long_backlog_at_an_ordinary_pace_is_no_flood() {
        let mut limiter = RateLimiter::default();
        let backlog = BURST * 5;
        for nth in 0..backlog {
            let received_at = START + REFILL_INTERVAL * nth;
            assert_eq!(limiter.admit("busy", received_at), Admission::Allowed);
        }

        limiter.admit("other", START + REFILL_INTERVAL * backlog);
        limiter.forget_full_buckets();

        assert_eq!(limiter.by_subject.len(), 1);
    }
}
