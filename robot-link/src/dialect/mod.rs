//! An adapter for each dialect: pure mappings between its wire format and the one robot model.

mod classic;
mod envelope;
mod grant;
mod v1;

use std::borrow::Cow;

use retrace_contracts::{
    Dialect, Subject, classic as wire_classic, is_robot_id, mission::TaskAction, v1 as wire_v1,
};
use retrace_domain::{
    control::{self, Adapter, Received},
    robot::{HUGE, Report, Robot, TaskUpdate},
};
use retrace_eventlog::Fact;
use serde::{Serialize, de::DeserializeOwned};

pub use envelope::fact_of;

pub(crate) const ASSIGN: &str = "task.assign";
/// The subjects on which robots say where they are and how they move.
pub(crate) const MOTION_REPORTS: [&str; 5] = [
    "robots.telemetry.*",
    "robots.traffic.state.*",
    "robot.*.telemetry.pose",
    "robot.*.telemetry.motion",
    "robot.*.route.progress",
];
/// The most of a robot's text that is carried into events and indexes. The stored message has it all.
const MAX_TEXT: usize = 500;

/// What a message from NATS is.
#[allow(clippy::large_enum_variant)]
pub(crate) enum Class {
    /// One of ours, which was stored before it was sent.
    Own,
    /// Stored as telemetry, and says nothing of a robot. Our grants are.
    Sample,
    Telemetry(Received),
    Fact(Received),
    /// With the reason.
    DeadLetter(String),
}

fn adapter_of(dialect: Dialect) -> &'static dyn Adapter {
    match dialect {
        Dialect::V1 => &v1::V1,
        Dialect::Classic => &classic::Classic,
    }
}

/// A robot's dialect is that of its latest identity. One that has never connected is spoken to in `v1`.
pub fn adapter_for(robot: &Robot) -> &'static dyn Adapter {
    let speaks_classic = robot
        .identity
        .as_ref()
        .is_some_and(|identity| identity.dialect == classic::NAME);
    adapter_of(if speaks_classic {
        Dialect::Classic
    } else {
        Dialect::V1
    })
}

/// Makes a robot's text safe to index and to store in Postgres.
pub(crate) fn clean(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_TEXT)];
    if text.contains('\0') {
        text.replace('\0', "\u{fffd}")
    } else {
        text.to_owned()
    }
}

fn word(text: &str) -> String {
    clean(text.trim()).to_uppercase()
}

/// Converts between a wire type and a domain type that are written alike.
fn alike<T: DeserializeOwned + Default>(value: impl Serialize) -> T {
    serde_json::to_value(value)
        .and_then(serde_json::from_value)
        .unwrap_or_default()
}

pub(crate) fn decode(subject: Subject<'_>, body: &[u8]) -> Result<Received, String> {
    if !is_robot_id(subject.robot_id) {
        return Err("the subject has no valid robot id".into());
    }
    // Postgres can't hold NUL in text or query it in JSON.
    let body = match std::str::from_utf8(body) {
        Ok(text) if text.contains("\\u0000") => {
            Cow::Owned(text.replace("\\u0000", "\\ufffd").into_bytes())
        }
        _ => Cow::Borrowed(body),
    };
    let decoded = adapter_of(subject.dialect).decode(subject.kind, &body)?;
    if !decoded.robot_id.is_empty() && decoded.robot_id != subject.robot_id {
        return Err(format!(
            "the envelope names robot {}, and the subject {}",
            decoded.robot_id, subject.robot_id
        ));
    }
    if let Report::State(state) = &decoded.report {
        let pose = state.pose.unwrap_or_default();
        let numbers = [
            Some(pose.x),
            Some(pose.y),
            Some(pose.heading_rad),
            state.linear_mps,
            state.hoist_mm,
            state.telescope_mm,
            state.rotate_deg,
            state.grip_mm,
        ];
        if numbers
            .into_iter()
            .flatten()
            .any(|number| number.abs() > HUGE)
        {
            return Err(format!("a position or speed is beyond {HUGE}"));
        }
    }
    Ok(decoded)
}

/// What a robot's message says, or `None` if it is a dead letter or one of ours.
pub fn read(subject: &str, body: &[u8]) -> Option<Report> {
    decode(Subject::parse(subject)?, body)
        .ok()
        .map(|decoded| decoded.report)
}

/// A stored fact as the vehicle controllers take it, unless it has no effect.
pub fn news_of(fact: &Fact) -> Option<control::Fact> {
    let report = read(&fact.subject, &fact.body).filter(|_| fact.is_news())?;
    let own_id = fact
        .correlation_id
        .clone()
        .or_else(|| fact.message_id.clone());
    Some(control::Fact {
        position: fact.position,
        robot_id: fact.robot_id.parse().ok()?,
        received_at: fact.received_at,
        correlation_id: own_id.unwrap_or_else(|| format!("fact-{}", fact.position)),
        report,
    })
}

pub(crate) fn classify(subject: Subject<'_>, body: &[u8]) -> Class {
    let kind = subject.kind;
    let our_kinds = match subject.dialect {
        Dialect::V1 => wire_v1::ToRobot::KINDS,
        Dialect::Classic => wire_classic::ToRobot::KINDS,
    };
    let is_periodic = kind.starts_with("telemetry")
        || kind.starts_with("traffic.")
        || ["presence.heartbeat", "state.snapshot", "route.progress"].contains(&kind);
    if our_kinds.contains(&kind) {
        return if is_periodic {
            Class::Sample
        } else {
            Class::Own
        };
    }
    match decode(subject, body) {
        Ok(received) if is_periodic => Class::Telemetry(received),
        Ok(received) => Class::Fact(received),
        Err(fault) => Class::DeadLetter(clean(&fault)),
    }
}

/// What a robot's message itself tells of its row: its ids, what it is about, and the robot's time.
pub(crate) fn described(received: &Received) -> Fact {
    let id = |id: &str| (!id.is_empty()).then(|| clean(id));
    let mut fact = Fact {
        message_id: id(&received.message_id),
        correlation_id: received.correlation_id.as_deref().and_then(id),
        robot_time: received.robot_time,
        ..Fact::default()
    };
    match &received.report {
        Report::Ack { command_id, .. } => fact.correlation_id = id(command_id),
        Report::Task { task_id, .. } => fact.about = id(&task_id.to_lowercase()),
        Report::RouteRequest(ask) => {
            // The answer echoes this.
            fact.correlation_id = fact.correlation_id.take().or(fact.message_id.clone());
            fact.about = ask.task_id.as_deref().and_then(id);
        }
        Report::Identity(..) | Report::State(_) | Report::Settings(_) | Report::Alarm(_) => {}
    }
    fact
}

/// Whether the fact is a command of ours that sets something in motion by hand.
pub(crate) fn is_manual_motion(fact: &Fact) -> bool {
    use wire_classic::ToRobot as Classic;
    use wire_v1::ToRobot as V1;
    match Subject::parse(&fact.subject).map(|subject| subject.dialect) {
        Some(Dialect::V1) => V1::decode(&fact.kind, &fact.body).is_ok_and(|sent| {
            matches!(
                sent.payload,
                V1::Jog(_) | V1::GoToPose(_) | V1::ReplayMission(_) | V1::Actuate(_)
            )
        }),
        Some(Dialect::Classic) => Classic::decode(&fact.kind, &fact.body).is_ok_and(|sent| {
            matches!(
                sent.payload,
                Classic::Grip(_) | Classic::Hoist(_) | Classic::Telescope(_) | Classic::Rotate(_)
            )
        }),
        None => false,
    }
}

/// Whether the fact is a cancellation of ours, or a robot's word that a task is over.
pub(crate) fn ends_task(fact: &Fact) -> bool {
    match (fact.outgoing, fact.kind.as_str()) {
        (true, "task.cancel") => true,
        (true, "task.control") => retrace_contracts::decode::<
            wire_classic::Envelope<wire_classic::TaskControl>,
        >(&fact.body)
        .is_ok_and(|control| control.payload.action == TaskAction::Cancel),
        _ => {
            fact.is_news()
                && fact.about.is_some()
                && matches!(
                    read(&fact.subject, &fact.body),
                    Some(Report::Task {
                        update: TaskUpdate::Done | TaskUpdate::Failed(_) | TaskUpdate::Canceled,
                        ..
                    })
                )
        }
    }
}

pub(crate) fn assignment_subject(fact: &Fact) -> Option<String> {
    Some(
        Subject {
            kind: ASSIGN,
            ..Subject::parse(&fact.subject)?
        }
        .to_string(),
    )
}

/// A task's status, in any of the words that robots use for it.
fn task_update(status: &str, detail: Option<&str>, running: TaskUpdate) -> TaskUpdate {
    let reason = |code| {
        retrace_domain::Reason::new(code, clean(detail.unwrap_or("the robot gave no reason")))
    };
    match word(status).as_str() {
        "COMPLETED" | "DONE" | "SUCCEEDED" => TaskUpdate::Done,
        "FAILED" | "ERROR" | "REJECTED" => TaskUpdate::Failed(reason("robot_failed")),
        "CANCELED" | "CANCELLED" => TaskUpdate::Canceled,
        "PAUSED" => TaskUpdate::Paused,
        "DELAYED" => TaskUpdate::Delayed(reason("robot_delayed")),
        _ => running,
    }
}

fn segments(route: &retrace_domain::map::Route) -> Vec<retrace_contracts::mission::RouteSegment> {
    route
        .segments
        .iter()
        .map(|segment| retrace_contracts::mission::RouteSegment {
            path_id: segment.path_id.to_string(),
            from_node_id: segment.from_node_id.to_string(),
            to_node_id: segment.to_node_id.to_string(),
            direction: alike(segment.direction),
            length_meters: segment.length_meters,
            speed_limit_mps: Some(segment.speed_mps),
            points: alike(&segment.checkpoints),
        })
        .collect()
}
