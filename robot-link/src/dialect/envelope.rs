//! What a message for a robot has in either dialect: its id, its lane, its expiry, and what it is about.

use retrace_contracts::{Dialect, Subject};
use retrace_domain::{
    DateTime,
    control::{Delivery, Message, Sending},
    robot::RobotCommand,
    task::TaskAction,
};
use retrace_eventlog::Fact;
use serde::Serialize;
use uuid::Uuid;

use crate::outbox::{DURABLE, MOTION};

pub(super) struct Heading {
    pub(super) message_id: String,
    pub(super) correlation_id: String,
    pub(super) expires_at: Option<DateTime>,
    dialect: Dialect,
    kind: &'static str,
    about: Option<Uuid>,
}

impl Heading {
    pub(super) fn new(
        dialect: Dialect,
        kind: &'static str,
        order: &RobotCommand,
        sending: &mut Sending<'_>,
    ) -> Self {
        let about = subject_matter(order);
        let own_id = match order {
            // A task is assigned and cancelled once, however often it has to be said.
            RobotCommand::Assign(..) | RobotCommand::ControlTask(_, TaskAction::Cancel) => {
                Uuid::new_v5(&about.unwrap_or_default(), kind.as_bytes())
            }
            _ => sending.ids.next(sending.now),
        };
        let message_id = sending
            .repeats
            .map_or_else(|| own_id.to_string(), str::to_owned);
        let correlation_id = match order {
            RobotCommand::AnswerRoute {
                answers: Some(request),
                ..
            } => request.clone(),
            _ => message_id.clone(),
        };
        let is_motion = ["cmd", "teach", "traffic"]
            .iter()
            .any(|prefix| kind.starts_with(prefix));
        let expires_at = is_motion.then(|| sending.now + sending.lifetime);
        Self {
            message_id,
            correlation_id,
            expires_at,
            dialect,
            kind,
            about,
        }
    }

    pub(super) fn seal(&self, sending: &Sending<'_>, envelope: &impl Serialize) -> Message {
        let robot_id = sending.robot.robot_id.clone();
        Message {
            subject: Subject {
                dialect: self.dialect,
                kind: self.kind,
                robot_id: robot_id.as_str(),
            }
            .to_string(),
            robot_id,
            kind: self.kind,
            message_id: self.message_id.clone(),
            correlation_id: self.correlation_id.clone(),
            about: self.about.map(|id| id.to_string()),
            delivery: if self.expires_at.is_some() {
                Delivery::Motion
            } else {
                Delivery::Durable
            },
            sent_at: sending.now,
            expires_at: self.expires_at,
            body: serde_json::to_vec(envelope).expect("wire types are JSON"),
            settings: None,
        }
    }
}

/// The task or the session that an order concerns.
fn subject_matter(order: &RobotCommand) -> Option<Uuid> {
    match order {
        RobotCommand::StartTeaching(id)
        | RobotCommand::StopTeaching(id)
        | RobotCommand::SetTeachMode(_, id) => Some(id.0),
        RobotCommand::Assign(task, _) => Some(task.task_id.0),
        RobotCommand::ControlTask(id, _) => Some(id.0),
        RobotCommand::AnswerRoute {
            route: Ok(route), ..
        }
        | RobotCommand::AssignRoute(route)
        | RobotCommand::UpdateRoute(route) => route.task_id.map(|id| id.0),
        _ => None,
    }
}

/// A message as a row of the log, from which an outbox sends it.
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
