//! The JetStream streams: ours, or a customer's own where those already cover our subjects.

use std::{collections::BTreeSet, time::Duration};

use async_nats::jetstream::stream::{Config, Info, StorageType};
use futures::TryStreamExt;

use crate::{Error, Link, Result, nats};

const FACTS: &str = "RETRACE_FACTS";
const TELEMETRY: &str = "RETRACE_TELEMETRY";
const HOUR: Duration = Duration::from_secs(3600);
const MONTH: Duration = Duration::from_secs(30 * 86_400);

/// Facts that stay in their stream can fill the gap after a restore. A month of them would be too
/// many, because a `v1` robot's periodic status is among them.
const KEPT_FACTS: u64 = 1_000_000;

/// One of our streams, as it is created where no other stream has its subjects.
struct StreamSpec {
    name: &'static str,
    max_age: Duration,
    storage: StorageType,
    /// Whether ingestion follows these subjects.
    is_ingested: bool,
    subjects: &'static [&'static str],
}

const STREAMS: [StreamSpec; 5] = [
    StreamSpec {
        name: FACTS,
        max_age: MONTH,
        storage: StorageType::File,
        is_ingested: true,
        subjects: &[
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
        ],
    },
    // `robots.task.*.*` holds both directions, so that one consumer filter gives a robot its
    // assignments and cancellations in order.
    StreamSpec {
        name: "RETRACE_TASKS",
        max_age: MONTH,
        storage: StorageType::File,
        is_ingested: true,
        subjects: &[
            "robots.task.*.*",
            "robots.settings.apply.*",
            "robots.settings.reset.*",
            "robots.route.response.*",
            "robot.*.task.assign",
            "robot.*.task.control",
            "robot.*.cfg.*",
            "robot.*.route.assign",
            "robot.*.route.update",
        ],
    },
    StreamSpec {
        name: TELEMETRY,
        max_age: MONTH,
        storage: StorageType::File,
        is_ingested: true,
        subjects: &[
            "robots.telemetry.*",
            "robots.traffic.state.*",
            "robot.*.telemetry.*",
            "robot.*.presence.heartbeat",
            "robot.*.state.snapshot",
            "robot.*.route.progress",
        ],
    },
    // Grants have a stream that is never purged, so that no purge holds one up.
    StreamSpec {
        name: "RETRACE_GRANTS",
        max_age: HOUR,
        storage: StorageType::File,
        is_ingested: true,
        subjects: &["robots.traffic.control.*", "robot.*.traffic.schedule"],
    },
    StreamSpec {
        name: "RETRACE_MOTION",
        max_age: Duration::from_secs(5),
        storage: StorageType::Memory,
        is_ingested: false,
        subjects: &["robots.cmd.*", "robots.teach.control.*", "robot.*.cmd.*"],
    },
];

/// How many stored messages a stream keeps, if the others are to be purged.
pub(crate) fn kept_after_storing(stream: &str) -> Option<u64> {
    match stream {
        TELEMETRY => Some(0),
        FACTS => Some(KEPT_FACTS),
        _ => None,
    }
}

impl Link {
    pub(crate) async fn list_streams(&self) -> Result<Vec<Info>> {
        let listed = self.jetstream.streams().try_collect().await;
        listed.map_err(|error| nats(format!("can't list streams; is JetStream on? {error}")))
    }

    /// Creates what is missing, and names the streams that ingestion must follow.
    pub(crate) async fn ensure_streams(&self) -> Result<BTreeSet<String>> {
        let existing = self.list_streams().await?;
        self.complete_streams(&existing).await
    }

    /// [`Self::ensure_streams`], for a caller that has listed the streams itself.
    pub(crate) async fn complete_streams(&self, existing: &[Info]) -> Result<BTreeSet<String>> {
        let mut plan = StreamPlan::default();
        for spec in &STREAMS {
            plan.add(spec, existing, self.replicas);
        }
        if !plan.clashes.is_empty() {
            let clashes = plan.clashes.join("; ");
            let message = format!("NATS streams clash with ours; widen or remove them: {clashes}");
            return Err(Error::Clash(message));
        }

        for wanted in plan.own_streams {
            self.create_or_widen(wanted, existing).await?;
        }
        Ok(plan.ingested)
    }

    async fn create_or_widen(&self, wanted: Config, existing: &[Info]) -> Result<()> {
        let Some(current) = existing.iter().find(|info| info.config.name == wanted.name) else {
            self.jetstream.create_stream(wanted).await.map_err(nats)?;
            return Ok(());
        };
        if wanted
            .subjects
            .iter()
            .all(|subject| holds_all_of(current, subject))
        {
            return Ok(());
        }

        // Limits that an operator has set stay as they are.
        let widened = Config {
            subjects: wanted.subjects,
            ..current.config.clone()
        };
        self.jetstream.update_stream(widened).await.map_err(nats)?;
        Ok(())
    }
}

/// Which stream is to hold each of our subjects.
#[derive(Default)]
struct StreamPlan {
    /// Our streams, each with the subjects that no other stream has.
    own_streams: Vec<Config>,
    /// The streams that ingestion must follow, whether ours or not.
    ingested: BTreeSet<String>,
    /// A description of each subject that another stream has only a part of.
    clashes: Vec<String>,
}

impl StreamPlan {
    /// A subject stays in the stream that already has it, even if that is another of ours.
    fn add(&mut self, spec: &StreamSpec, existing: &[Info], replicas: usize) {
        let mut own_subjects = Vec::new();
        for &subject in spec.subjects {
            let Some(Overlap { stream, pattern }) = find_overlap(subject, spec.name, existing)
            else {
                own_subjects.push(subject.to_owned());
                continue;
            };
            if coverage(pattern, subject) == Coverage::Partial {
                let clash =
                    format!("`{pattern}` of stream {stream} covers only a part of `{subject}`");
                self.clashes.push(clash);
            } else if spec.is_ingested {
                self.ingested.insert(stream.to_owned());
            }
        }
        if own_subjects.is_empty() {
            return;
        }

        if spec.is_ingested {
            self.ingested.insert(spec.name.to_owned());
        }
        self.own_streams.push(Config {
            name: spec.name.to_owned(),
            subjects: own_subjects,
            max_age: spec.max_age,
            storage: spec.storage,
            num_replicas: replicas,
            ..Config::default()
        });
    }
}

/// A pattern of an existing stream that matches some or all of what one of our subjects does.
struct Overlap<'a> {
    stream: &'a str,
    pattern: &'a str,
}

fn find_overlap<'a>(subject: &str, own_stream: &str, existing: &'a [Info]) -> Option<Overlap<'a>> {
    let other_streams = existing
        .iter()
        .filter(|info| info.config.name != own_stream);
    for info in other_streams {
        for pattern in &info.config.subjects {
            if coverage(pattern, subject) != Coverage::Disjoint {
                return Some(Overlap {
                    stream: &info.config.name,
                    pattern,
                });
            }
        }
    }
    None
}

fn holds_all_of(stream: &Info, subject: &str) -> bool {
    let patterns = &stream.config.subjects;
    patterns
        .iter()
        .any(|pattern| coverage(pattern, subject) == Coverage::Full)
}

/// How many of the subjects that one pattern matches are matched by another.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    Disjoint,
    Partial,
    Full,
}

/// How much of `subject` is matched by `pattern`. Both may hold `*`, but only `pattern` may end in
/// `>`.
fn coverage(pattern: &str, subject: &str) -> Coverage {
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
        let patterns = STREAMS.iter().flat_map(|spec| spec.subjects);
        patterns
            .filter(|pattern| coverage(pattern, subject) == Coverage::Full)
            .count()
    }
}
