//! Turns messages into rows of the log, and answers questions about stored rows that need their
//! dialect.

use retrace_contracts::{Dialect, Subject, classic, decode, mission::TaskAction, v1};
use retrace_domain::{
    control::{self, Delivery, Message, Received},
    robot::{Report, TaskUpdate, Undelivered},
};
use retrace_eventlog::{Fact, Sample, now};

use super::{clean, read, vda5050};
use crate::{
    SentGrant,
    outbox::{DURABLE, MOTION},
};

/// The kind of a task's assignment, in both dialects.
pub(crate) const ASSIGN: &str = "task.assign";

/// The kind of our own note that NATS refused a message.
const UNDELIVERED: &str = "undelivered";

/// A message for a robot as a row of the log, from which an outbox sends it.
pub fn fact_of(message: Message) -> Fact {
    let lane = match message.delivery {
        Delivery::Motion => MOTION,
        Delivery::Durable => DURABLE,
    };
    Fact {
        robot_id: message.robot_id.to_string(),
        subject: message.subject,
        kind: message.kind.into(),
        outgoing: true,
        lane: Some(lane.into()),
        message_id: Some(message.message_id),
        correlation_id: Some(message.correlation_id),
        about: message.about,
        received_at: message.sent_at,
        expires_at: message.expires_at,
        body: message.body,
        ..Fact::default()
    }
}

/// The dead letter which says that NATS refused a message of ours. It counts as outgoing, which no
/// robot can bring about.
pub(crate) fn undelivered(message: &Fact, cause: String) -> Fact {
    Fact {
        robot_id: message.robot_id.clone(),
        subject: message.subject.clone(),
        kind: UNDELIVERED.into(),
        outgoing: true,
        correlation_id: message.message_id.clone(),
        about: message.about.clone(),
        request_id: message.request_id.clone(),
        received_at: now(),
        fault: Some(cause),
        ..Fact::default()
    }
}

/// Fills in what a robot's message itself tells of its row: its ids, what it is about, and the
/// robot's time.
pub(crate) fn describe(fact: &mut Fact, received: &Received) {
    fact.message_id = stored_id(&received.message_id);
    fact.correlation_id = received.correlation_id.as_deref().and_then(stored_id);
    fact.robot_time = received.robot_time;

    match &received.report {
        Report::Ack { command_id, .. } => fact.correlation_id = stored_id(command_id),
        Report::Task { task_id, .. } => fact.about = stored_id(&task_id.to_lowercase()),
        Report::RouteRequest(request) => {
            // The answer echoes the correlation id.
            if fact.correlation_id.is_none() {
                fact.correlation_id = fact.message_id.clone();
            }
            fact.about = request.task_id.as_deref().and_then(stored_id);
        }
        Report::Identity(..)
        | Report::State(_)
        | Report::Settings(_)
        | Report::Alarm(_)
        | Report::Presence(_)
        | Report::Factsheet(_)
        | Report::Undelivered(_) => {}
    }
}

fn stored_id(id: &str) -> Option<String> {
    if id.is_empty() { None } else { Some(clean(id)) }
}

/// A stored fact as the vehicle controllers take it, unless it has no effect.
pub fn controller_fact(fact: &Fact) -> Option<control::Fact> {
    let report = report_in(fact)?;

    let own_id = fact.correlation_id.as_ref().or(fact.message_id.as_ref());
    let correlation_id = match own_id {
        Some(id) => id.clone(),
        None => format!("fact-{}", fact.position),
    };
    Some(control::Fact {
        position: fact.position,
        robot_id: fact.robot_id.parse().ok()?,
        received_at: fact.received_at,
        correlation_id,
        report,
        sender: vda5050::sender_of(&fact.subject, &fact.body),
    })
}

fn report_in(fact: &Fact) -> Option<Report> {
    if fact.takes_effect() {
        return read(&fact.subject, &fact.body);
    }
    if !fact.outgoing || fact.kind != UNDELIVERED {
        return None;
    }
    Some(Report::Undelivered(Undelivered {
        message_id: fact.correlation_id.clone()?,
        about: fact.about.clone(),
        cause: fact.fault.clone()?,
    }))
}

/// Whether the fact is a command of ours that sets something in motion by hand.
pub(crate) fn is_manual_motion(fact: &Fact) -> bool {
    let Some(subject) = Subject::parse(&fact.subject) else {
        return false;
    };
    match subject.dialect {
        Dialect::V1 => {
            use v1::ToRobot::{Actuate, GoToPose, Jog, ReplayMission};
            let command = v1::ToRobot::decode(&fact.kind, &fact.body);
            command.is_ok_and(|sent| {
                matches!(
                    sent.payload,
                    Jog(_) | GoToPose(_) | ReplayMission(_) | Actuate(_)
                )
            })
        }
        Dialect::Classic => {
            use classic::ToRobot::{Grip, Hoist, Rotate, Telescope};
            let command = classic::ToRobot::decode(&fact.kind, &fact.body);
            command.is_ok_and(|sent| {
                matches!(sent.payload, Grip(_) | Hoist(_) | Telescope(_) | Rotate(_))
            })
        }
    }
}

/// Whether the fact is a cancellation of ours, or a robot's report that a task is over.
pub(crate) fn ends_task(fact: &Fact) -> bool {
    match fact.kind.as_str() {
        "task.cancel" if fact.outgoing => true,
        "task.control" if fact.outgoing => is_cancellation(&fact.body),
        _ => reports_end_of_task(fact),
    }
}

/// Only `classic` cancels through `task.control`.
fn is_cancellation(task_control: &[u8]) -> bool {
    let control = decode::<classic::Envelope<classic::TaskControl>>(task_control);
    control.is_ok_and(|control| control.payload.action == TaskAction::Cancel)
}

fn reports_end_of_task(fact: &Fact) -> bool {
    if !fact.takes_effect() || fact.about.is_none() {
        return false;
    }
    let Some(Report::Task { update, .. }) = read(&fact.subject, &fact.body) else {
        return false;
    };
    match update {
        TaskUpdate::Done | TaskUpdate::Failed(_) | TaskUpdate::Canceled => true,
        TaskUpdate::Running { .. } | TaskUpdate::Paused | TaskUpdate::Delayed(_) => false,
    }
}

/// The subject on which the robot of this fact gets its assignments.
pub(crate) fn assignment_subject(fact: &Fact) -> Option<String> {
    let mut subject = Subject::parse(&fact.subject)?;
    subject.kind = ASSIGN;
    Some(subject.to_string())
}

/// `None` if the sample is no grant.
pub(crate) fn sent_grant(sample: &Sample) -> Option<SentGrant> {
    let subject = Subject::parse(&sample.subject)?;
    match subject.kind {
        "traffic.schedule" => super::classic::read_grant(sample),
        "traffic.control" => super::v1::read_grant(sample),
        _ => None,
    }
}
