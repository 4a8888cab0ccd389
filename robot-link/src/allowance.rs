//! How many facts one subject may bring. Every follower of the log reads every fact, so a flood would delay all robots.

use std::collections::HashMap;

use chrono::TimeDelta;
use retrace_domain::DateTime;

/// A robot that was cut off may have this many to tell at once.
const BURST: i32 = 10_000;
/// And after that, one in this time.
const PACE: TimeDelta = TimeDelta::milliseconds(10);

pub(crate) const FLOOD: &str = "a flood: after 10,000 facts at once, all but 100 a second on this subject are stored \
    as telemetry, until it calms down";

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Within,
    FirstBeyond,
    Beyond,
}

/// Goes by the time that NATS received each message, so that a backlog is no flood.
#[derive(Default)]
pub(crate) struct Allowance {
    /// For each subject, when its whole burst will be restored, and whether it has been beyond since it last was.
    subjects: HashMap<String, (DateTime, bool)>,
    latest: DateTime,
}

impl Allowance {
    pub(crate) fn spend(&mut self, subject: &str, at: DateTime) -> Verdict {
        let (restored_at, flooded) = self
            .subjects
            .entry(subject.to_owned())
            .or_insert((at, false));
        self.latest = at;
        if *restored_at - at < PACE * BURST {
            *restored_at = at.max(*restored_at) + PACE;
            Verdict::Within
        } else if std::mem::replace(flooded, true) {
            Verdict::Beyond
        } else {
            Verdict::FirstBeyond
        }
    }

    pub(crate) fn forget_restored(&mut self) {
        self.subjects
            .retain(|_, (restored_at, _)| *restored_at > self.latest);
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    #[test]
    fn a_flood_is_cut_to_the_pace_and_costs_no_other_subject_anything() {
        let (mut allowance, start) = (Allowance::default(), DateTime::UNIX_EPOCH);
        assert!((0..BURST).all(|_| allowance.spend("loud", start) == Within));
        assert_eq!(
            ["loud", "loud", "calm"].map(|subject| allowance.spend(subject, start)),
            [FirstBeyond, Beyond, Within]
        );
        let second_later = start + TimeDelta::seconds(1);
        assert_eq!(
            (0..1000)
                .filter(|_| allowance.spend("loud", second_later) == Within)
                .count(),
            100
        );
    }

    #[test]
    fn a_long_backlog_at_an_ordinary_pace_is_no_flood() {
        let mut allowance = Allowance::default();
        assert!(
            (0..BURST * 5)
                .all(|nth| allowance.spend("busy", DateTime::UNIX_EPOCH + PACE * nth) == Within)
        );
        allowance.spend("other", DateTime::UNIX_EPOCH + PACE * BURST * 5);
        allowance.forget_restored();
        assert_eq!(allowance.subjects.len(), 1);
    }
}
