//! Our streams, their subjects, and how those overlap with the patterns of other streams.

use std::time::Duration;

use async_nats::jetstream::stream::StorageType;
use retrace_contracts::device;
use retrace_vda5050::BridgedSubject;

const HOUR: Duration = Duration::from_secs(3600);
const MONTH: Duration = Duration::from_secs(30 * 86_400);

/// One of our streams, as it is created where no other stream has its subjects.
pub(crate) struct StreamSpec {
    pub(crate) name: &'static str,
    pub(super) max_age: Duration,
    pub(super) storage: StorageType,
    /// Its part of our storage, where each stream must be given a size.
    pub(super) percent_of_storage: i64,
    /// The subjects that ingestion stores.
    pub(super) ingested: &'static [&'static str],
    /// The subjects that only robots read.
    pub(super) for_robots: &'static [&'static str],
    /// How many stored messages it keeps, if the others are purged.
    pub(crate) kept: Option<u64>,
    /// How many it keeps while JetStream's store is short of room.
    pub(crate) kept_when_short: u64,
}

pub(super) const STREAMS: [StreamSpec; 5] = [
    StreamSpec {
        name: "RETRACE_FACTS",
        max_age: MONTH,
        storage: StorageType::File,
        percent_of_storage: 20,
        ingested: &[
            "robots.identity.*",
            "robots.status.*",
            "robots.alarm.*",
            "robots.cmd.ack.*",
            "robots.settings.report.*",
            "robots.settings.ack.*",
            "robots.route.request.*",
            "robots.teach.state.*",
            "robot.*.cmd_ack",
            "robot.*.presence.hello",
            "robot.*.state.event",
            "robot.*.task.event",
            "robot.*.log.event",
            device::STATE_SUBJECTS,
        ],
        for_robots: &[],
        // Facts that stay in their stream can fill the gap after a restore. A month of them would
        // be too many, because a `v1` robot's periodic status is among them.
        kept: Some(1_000_000),
        kept_when_short: 0,
    },
    StreamSpec {
        name: "RETRACE_TASKS",
        max_age: MONTH,
        storage: StorageType::File,
        percent_of_storage: 15,
        // It holds both directions, so that one consumer filter gives a robot its assignments and
        // cancellations in order.
        ingested: &["robots.task.*.*"],
        for_robots: &[
            "robots.settings.apply.*",
            "robots.settings.reset.*",
            "robots.settings.anchors.*",
            "robots.route.response.*",
            "robot.*.task.assign",
            "robot.*.task.control",
            "robot.*.cfg.*",
            "robot.*.route.assign",
            "robot.*.route.update",
        ],
        kept: None,
        // A robot may not have read the newest yet.
        kept_when_short: 1000,
    },
    StreamSpec {
        name: "RETRACE_TELEMETRY",
        max_age: MONTH,
        storage: StorageType::File,
        percent_of_storage: 55,
        ingested: &[
            "robots.telemetry.*",
            "robots.traffic.state.*",
            "robot.*.telemetry.*",
            "robot.*.presence.heartbeat",
            "robot.*.state.snapshot",
            "robot.*.route.progress",
        ],
        for_robots: &[],
        kept: Some(0),
        kept_when_short: 0,
    },
    // Grants have a stream that is not purged as a rule, so that no purge holds one up.
    StreamSpec {
        name: "RETRACE_GRANTS",
        max_age: HOUR,
        storage: StorageType::File,
        percent_of_storage: 8,
        ingested: &["robots.traffic.control.*", "robot.*.traffic.schedule"],
        for_robots: &[],
        kept: None,
        kept_when_short: 0,
    },
    StreamSpec {
        name: "RETRACE_MOTION",
        max_age: Duration::from_secs(5),
        storage: StorageType::Memory,
        percent_of_storage: 1,
        ingested: &[],
        for_robots: &["robots.cmd.*", "robots.teach.control.*", "robot.*.cmd.*"],
        kept: None,
        kept_when_short: 0,
    },
];

/// It is created only where there is an MQTT broker.
pub(crate) const VEHICLES: StreamSpec = StreamSpec {
    name: "RETRACE_VEHICLES",
    max_age: MONTH,
    storage: StorageType::File,
    percent_of_storage: 20,
    ingested: &BridgedSubject::INBOUND,
    for_robots: &[],
    kept: Some(200_000),
    kept_when_short: 0,
};

fn all_streams() -> impl Iterator<Item = &'static StreamSpec> {
    STREAMS.iter().chain([&VEHICLES])
}

impl StreamSpec {
    /// `None` if the stream is somebody else's.
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        all_streams().find(|spec| spec.name == name)
    }

    pub(super) fn subjects(&self) -> impl Iterator<Item = &'static str> {
        self.ingested.iter().chain(self.for_robots).copied()
    }
}

/// Whether a stream's pattern matches anything that we or the robots send.
pub(super) fn is_about_robots(pattern: &str) -> bool {
    let mut subjects = all_streams().flat_map(StreamSpec::subjects);
    subjects.any(|subject| coverage(pattern, subject) != Coverage::Disjoint)
}

/// How many of the subjects that one pattern matches are matched by another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    Disjoint,
    Partial,
    Full,
}

/// How much of `subject` is matched by `pattern`. Both may hold `*`, but only `pattern` may end in
/// `>`.
pub(super) fn coverage(pattern: &str, subject: &str) -> Coverage {
    let mut pattern_tokens = pattern.split('.');
    let mut subject_tokens = subject.split('.');
    let mut so_far = Coverage::Full;
    loop {
        match (pattern_tokens.next(), subject_tokens.next()) {
            (None, None) | (Some(">"), Some(_)) => return so_far,
            (Some("*"), Some(_)) => {}
            (Some(expected), Some(token)) if expected == token => {}
            (Some(_), Some("*")) => so_far = Coverage::Partial,
            _ => return Coverage::Disjoint,
        }
    }
}

#[cfg(test)]
mod tests {
    use retrace_contracts::{Dialect, Subject, classic, v1};

    use super::*;

    #[test]
    fn every_subject_of_both_dialects_is_in_exactly_one_stream() {
        let directions = [
            (Dialect::V1, v1::FromRobot::KINDS),
            (Dialect::V1, v1::ToRobot::KINDS),
            (Dialect::Classic, classic::FromRobot::KINDS),
            (Dialect::Classic, classic::ToRobot::KINDS),
        ];
        for (dialect, kinds) in directions {
            for kind in kinds {
                let subject = Subject {
                    dialect,
                    kind,
                    robot_id: "r1",
                };
                assert_eq!(
                    count_covering_patterns(&subject.to_string()),
                    1,
                    "{subject}"
                );
            }
        }
    }

    fn count_covering_patterns(subject: &str) -> usize {
        let patterns = STREAMS.iter().flat_map(StreamSpec::subjects);
        patterns
            .filter(|pattern| coverage(pattern, subject) == Coverage::Full)
            .count()
    }
}
