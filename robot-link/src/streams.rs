//! The JetStream streams: ours, or a customer's own where those already cover our subjects.

use std::{collections::BTreeSet, time::Duration};

use async_nats::jetstream::stream::{Config, Info, StorageType};
use futures::TryStreamExt;

use crate::{Error, Link, Result, nats};

const FACTS: &str = "RETRACE_FACTS";
const TELEMETRY: &str = "RETRACE_TELEMETRY";
const MOTION: &str = "RETRACE_MOTION";
const HOUR: Duration = Duration::from_secs(3600);
const MONTH: Duration = Duration::from_secs(30 * 86_400);

const STREAMS: [(&str, Duration, &[&str]); 5] = [
    (
        FACTS,
        MONTH,
        &[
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
    ),
    // `robots.task.*.*` holds both directions, so that one consumer filter gives a robot its assignments and
    // cancellations in order.
    (
        "RETRACE_TASKS",
        MONTH,
        &[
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
    ),
    (
        TELEMETRY,
        MONTH,
        &[
            "robots.telemetry.*",
            "robots.traffic.state.*",
            "robot.*.telemetry.*",
            "robot.*.presence.heartbeat",
            "robot.*.state.snapshot",
            "robot.*.route.progress",
        ],
    ),
    // Grants have a stream that is never purged, so that no purge holds one up.
    (
        "RETRACE_GRANTS",
        HOUR,
        &["robots.traffic.control.*", "robot.*.traffic.schedule"],
    ),
    (
        MOTION,
        Duration::from_secs(5),
        &["robots.cmd.*", "robots.teach.control.*", "robot.*.cmd.*"],
    ),
];

/// How many stored messages a stream keeps, if the others are to be purged. Facts can fill the gap after a restore, but
/// not a month of them: a `v1` robot's periodic status is among them.
pub(crate) fn kept_after_storing(stream: &str) -> Option<u64> {
    match stream {
        TELEMETRY => Some(0),
        FACTS => Some(1_000_000),
        _ => None,
    }
}

/// Whether the two patterns match some subject in common, and whether `outer` matches all that `inner` does.
fn relate(outer: &str, inner: &str) -> (bool, bool) {
    let (mut outer, mut inner, mut covers) = (outer.split('.'), inner.split('.'), true);
    loop {
        match (outer.next(), inner.next()) {
            (None, None) | (Some(">"), Some(_)) => return (true, covers),
            (Some(a), Some(b)) if a == b || a == "*" => {}
            (Some(_), Some("*")) => covers = false,
            _ => return (false, false),
        }
    }
}

fn is_covered_by(stream: &Info, subject: &str) -> bool {
    stream
        .config
        .subjects
        .iter()
        .any(|pattern| relate(pattern, subject).1)
}

impl Link {
    pub(crate) async fn list_streams(&self) -> Result<Vec<Info>> {
        let listed = self.jetstream.streams().try_collect().await;
        listed.map_err(|error| nats(format!("can't list streams; is JetStream on? {error}")))
    }

    /// Creates what is missing, and names the streams that hold what robots send.
    pub(crate) async fn streams(&self) -> Result<BTreeSet<String>> {
        self.complete(self.list_streams().await?).await
    }

    pub(crate) async fn complete(&self, existing: Vec<Info>) -> Result<BTreeSet<String>> {
        // A subject stays in the stream that already has it, even if that is another of ours.
        let others_than = |name: &'static str| {
            existing
                .iter()
                .filter(move |info| info.config.name != name)
                .flat_map(|info| {
                    info.config
                        .subjects
                        .iter()
                        .map(|subject| (&info.config.name, subject))
                })
        };
        let (mut inbound, mut clashes, mut wanted) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (name, max_age, subjects) in STREAMS {
            let mut own = Vec::new();
            for &subject in subjects {
                match others_than(name).find(|(_, theirs)| relate(theirs, subject).0) {
                    Some((stream, theirs)) if relate(theirs, subject).1 => {
                        inbound.extend((name != MOTION).then(|| stream.clone()))
                    }
                    Some((stream, theirs)) => clashes.push(format!(
                        "`{theirs}` of stream {stream} covers only a part of `{subject}`"
                    )),
                    None => own.push(subject.to_owned()),
                }
            }
            if !own.is_empty() {
                inbound.extend((name != MOTION).then(|| name.to_owned()));
                let storage = if name == MOTION {
                    StorageType::Memory
                } else {
                    StorageType::File
                };
                wanted.push(Config {
                    name: name.into(),
                    subjects: own,
                    max_age,
                    storage,
                    num_replicas: self.replicas,
                    ..Config::default()
                });
            }
        }
        if !clashes.is_empty() {
            return Err(Error::Clash(format!(
                "NATS streams clash with ours; widen or remove them: {}",
                clashes.join("; ")
            )));
        }
        for config in wanted {
            match existing.iter().find(|info| info.config.name == config.name) {
                Some(info)
                    if config
                        .subjects
                        .iter()
                        .all(|subject| is_covered_by(info, subject)) => {}
                // Limits that an operator has set stay as they are.
                Some(info) => drop(
                    self.jetstream
                        .update_stream(Config {
                            subjects: config.subjects,
                            ..info.config.clone()
                        })
                        .await
                        .map_err(nats)?,
                ),
                None => drop(self.jetstream.create_stream(config).await.map_err(nats)?),
            }
        }
        Ok(inbound)
    }
}

#[cfg(test)]
mod tests {
    use retrace_contracts::{Dialect, Subject, classic, v1};

    use super::*;

    #[test]
    fn every_subject_of_both_dialects_is_in_exactly_one_stream() {
        let kinds = [
            (Dialect::V1, v1::FromRobot::KINDS),
            (Dialect::V1, v1::ToRobot::KINDS),
            (Dialect::Classic, classic::FromRobot::KINDS),
            (Dialect::Classic, classic::ToRobot::KINDS),
        ];
        for subject in kinds.iter().flat_map(|&(dialect, kinds)| {
            kinds.iter().map(move |kind| {
                Subject {
                    dialect,
                    kind,
                    robot_id: "r1",
                }
                .to_string()
            })
        }) {
            let homes = STREAMS
                .iter()
                .flat_map(|(.., patterns)| *patterns)
                .filter(|pattern| relate(pattern, &subject).1);
            assert_eq!(homes.count(), 1, "{subject}");
        }
    }
}
