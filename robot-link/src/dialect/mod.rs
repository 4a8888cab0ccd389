//! Pure mappings between the two wire dialects and the one robot model.

mod classic;
mod grant;
mod send;
mod v1;

use std::borrow::Cow;

use retrace_contracts::{Dialect, Subject, classic as wire_classic, is_robot_id, mission::TaskAction, v1 as wire_v1};
use retrace_domain::{
    DateTime,
    robot::{HUGE, Reading, Report, TaskUpdate},
};
use retrace_eventlog::Fact;
use serde::{Serialize, de::DeserializeOwned};

pub use send::{Outgoing, Sender};

pub(crate) const ASSIGN: &str = "task.assign";
/// The most of a robot's text that is carried into events and indexes. The stored message has it all.
const MAX_TEXT: usize = 500;

/// What is to be done with a message from NATS.
pub(crate) enum Class {
    /// One of ours, which was stored before it was sent.
    Own,
    OwnTelemetry,
    Telemetry,
    /// A fact, unless it differs from the robot's last status only in the battery.
    Status(Box<Reading>, Box<Fact>),
    /// Has what the message itself tells of the row: ids, the robot's time, or a fault.
    Fact(Box<Fact>),
}

struct Decoded {
    robot_id: String,
    message_id: String,
    correlation_id: Option<String>,
    robot_time: Option<DateTime>,
    report: Report,
}

/// Makes a robot's text safe to index and to store in Postgres.
pub(crate) fn clean(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_TEXT)];
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text.to_owned() }
}

fn word(text: &str) -> String {
    clean(text.trim()).to_uppercase()
}

/// Converts between a wire type and a domain type that are written alike.
fn alike<T: DeserializeOwned + Default>(value: impl Serialize) -> T {
    serde_json::to_value(value).and_then(serde_json::from_value).unwrap_or_default()
}

fn decode(subject: Subject<'_>, body: &[u8]) -> Result<Decoded, String> {
    if !is_robot_id(subject.robot_id) {
        return Err("the subject has no valid robot id".into());
    }
    // Postgres can't hold NUL in text or query it in JSON.
    let body = match std::str::from_utf8(body) {
        Ok(text) if text.contains("\\u0000") => Cow::Owned(text.replace("\\u0000", "\\ufffd").into_bytes()),
        _ => Cow::Borrowed(body),
    };
    let decoded = match subject.dialect {
        Dialect::V1 => v1::decode(subject.kind, &body),
        Dialect::Classic => classic::decode(subject.kind, &body),
    }?;
    if !decoded.robot_id.is_empty() && decoded.robot_id != subject.robot_id {
        return Err(format!("the envelope names robot {}, and the subject {}", decoded.robot_id, subject.robot_id));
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
        if numbers.into_iter().flatten().any(|number| number.abs() > HUGE) {
            return Err(format!("a position or speed is beyond {HUGE}"));
        }
    }
    Ok(decoded)
}

/// What a robot's message says, or `None` if it is a dead letter or one of ours.
pub fn read(subject: &str, body: &[u8]) -> Option<Report> {
    decode(Subject::parse(subject)?, body).ok().map(|decoded| decoded.report)
}

pub(crate) fn classify(subject: Subject<'_>, body: &[u8]) -> Class {
    let (kind, ours) = (
        subject.kind,
        match subject.dialect {
            Dialect::V1 => wire_v1::ToRobot::KINDS,
            Dialect::Classic => wire_classic::ToRobot::KINDS,
        },
    );
    let periodic = kind.starts_with("telemetry")
        || kind.starts_with("traffic.")
        || ["presence.heartbeat", "state.snapshot", "route.progress"].contains(&kind);
    if ours.contains(&kind) {
        return if periodic { Class::OwnTelemetry } else { Class::Own };
    }
    let Decoded { message_id, correlation_id, robot_time, report, .. } = match decode(subject, body) {
        Ok(_) if periodic => return Class::Telemetry,
        Ok(decoded) => decoded,
        Err(fault) => return Class::Fact(Box::new(Fact { fault: Some(clean(&fault)), ..Fact::default() })),
    };
    let id = |id: &str| (!id.is_empty()).then(|| clean(id));
    let mut fact = Box::new(Fact {
        message_id: id(&message_id),
        correlation_id: correlation_id.as_deref().and_then(id),
        robot_time,
        ..Fact::default()
    });
    match report {
        Report::State(reading) if kind == "status" => {
            return Class::Status(Box::new(Reading { battery_pct: None, ..reading }), fact);
        }
        Report::Ack { command_id, .. } => fact.correlation_id = id(&command_id),
        Report::Task { task_id, .. } => fact.about = id(&task_id.to_lowercase()),
        // The answer echoes this.
        Report::RouteRequest(ask) => {
            (fact.correlation_id, fact.about) =
                (fact.correlation_id.take().or(fact.message_id.clone()), ask.task_id.as_deref().and_then(id))
        }
        Report::Identity(..) | Report::State(_) | Report::Settings(_) | Report::Alarm(_) => {}
    }
    Class::Fact(fact)
}

/// Whether the fact is a cancellation of ours, or a robot's word that a task is over.
pub(crate) fn ends_task(fact: &Fact) -> bool {
    match (fact.outgoing, fact.kind.as_str()) {
        (true, "task.cancel") => true,
        (true, "task.control") => {
            retrace_contracts::decode::<wire_classic::Envelope<wire_classic::TaskControl>>(&fact.body)
                .is_ok_and(|control| control.payload.action == TaskAction::Cancel)
        }
        _ => {
            fact.is_news()
                && fact.about.is_some()
                && matches!(
                    read(&fact.subject, &fact.body),
                    Some(Report::Task { update: TaskUpdate::Done | TaskUpdate::Failed(_) | TaskUpdate::Canceled, .. })
                )
        }
    }
}

pub(crate) fn assignment_subject(fact: &Fact) -> Option<String> {
    Some(Subject { kind: ASSIGN, ..Subject::parse(&fact.subject)? }.to_string())
}

/// A task's status, in any of the words that robots use for it.
fn task_update(status: &str, detail: Option<&str>, running: TaskUpdate) -> TaskUpdate {
    let reason = |code| retrace_domain::Reason::new(code, clean(detail.unwrap_or("the robot gave no reason")));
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
