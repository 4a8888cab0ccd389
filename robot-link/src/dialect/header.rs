//! What a message for a robot has in either dialect: its id, its lane, its expiry, and what it is
//! about.

use retrace_contracts::{Dialect, Subject};
use retrace_domain::{
    DateTime,
    control::{Delivery, Message, SendContext},
    robot::RobotCommand,
    task::TaskAction,
};
use uuid::Uuid;

/// Messages whose kind starts with one of these move a robot, so they expire and are sent at most
/// once.
const MOTION_KINDS: [&str; 3] = ["cmd", "teach", "traffic"];

pub(super) struct Header {
    pub(super) message_id: String,
    pub(super) correlation_id: String,
    pub(super) expires_at: Option<DateTime>,
    dialect: Dialect,
    kind: &'static str,
    delivery: Delivery,
    about: Option<Uuid>,
}

impl Header {
    pub(super) fn new(
        dialect: Dialect,
        kind: &'static str,
        command: &RobotCommand,
        context: &mut SendContext<'_>,
    ) -> Self {
        let about = task_or_session(command);

        let new_id = if is_given_once_per_task(command) {
            Uuid::new_v5(&about.unwrap_or_default(), kind.as_bytes())
        } else {
            context.ids.next(context.now)
        };
        let message_id = match context.repeats {
            Some(repeated_id) => repeated_id.to_owned(),
            None => new_id.to_string(),
        };
        let correlation_id = if let RobotCommand::AnswerRoute {
            answers: Some(request_id),
            ..
        } = command
        {
            request_id.clone()
        } else {
            message_id.clone()
        };

        let delivery = delivery_of(kind);
        let expires_at = match delivery {
            Delivery::Motion => Some(context.now + context.lifetime),
            Delivery::Durable => None,
        };
        Self {
            message_id,
            correlation_id,
            expires_at,
            dialect,
            kind,
            delivery,
            about,
        }
    }

    /// Joins the header with the dialect's envelope, which is given as JSON.
    pub(super) fn into_message(self, body: Vec<u8>, context: &SendContext<'_>) -> Message {
        let robot_id = &context.robot.robot_id;
        let subject = Subject {
            dialect: self.dialect,
            kind: self.kind,
            robot_id: robot_id.as_str(),
        };
        Message {
            robot_id: robot_id.clone(),
            subject: subject.to_string(),
            kind: self.kind,
            message_id: self.message_id,
            correlation_id: self.correlation_id,
            about: self.about.map(|id| id.to_string()),
            delivery: self.delivery,
            sent_at: context.now,
            expires_at: self.expires_at,
            body,
            settings: None,
        }
    }
}

fn delivery_of(kind: &str) -> Delivery {
    if MOTION_KINDS.iter().any(|prefix| kind.starts_with(prefix)) {
        Delivery::Motion
    } else {
        Delivery::Durable
    }
}

/// A task is assigned and cancelled once, however often it has to be said. The ids of those
/// messages therefore follow from the task's.
fn is_given_once_per_task(command: &RobotCommand) -> bool {
    matches!(
        command,
        RobotCommand::Assign(..) | RobotCommand::ControlTask(_, TaskAction::Cancel)
    )
}

/// The task or the teach session that a command concerns.
fn task_or_session(command: &RobotCommand) -> Option<Uuid> {
    match command {
        RobotCommand::StartTeaching(session_id)
        | RobotCommand::StopTeaching(session_id)
        | RobotCommand::SetTeachMode(_, session_id) => Some(session_id.0),
        RobotCommand::Assign(task, _) => Some(task.task_id.0),
        RobotCommand::ControlTask(task_id, _) => Some(task_id.0),
        RobotCommand::AnswerRoute {
            route: Ok(route), ..
        }
        | RobotCommand::AssignRoute(route)
        | RobotCommand::UpdateRoute(route) => route.task_id.map(|task_id| task_id.0),
        RobotCommand::AnswerRoute { route: Err(_), .. }
        | RobotCommand::Jog { .. }
        | RobotCommand::GoToPose(_)
        | RobotCommand::Halt
        | RobotCommand::RequestSnapshot
        | RobotCommand::Replay(_)
        | RobotCommand::Actuate { .. }
        | RobotCommand::Grip(_)
        | RobotCommand::ToggleCam(_)
        | RobotCommand::SetMode { .. }
        | RobotCommand::ResetMotor(_)
        | RobotCommand::ApplySettings(_)
        | RobotCommand::ResetSettings(_)
        | RobotCommand::ListAnchors(..)
        | RobotCommand::Order(_)
        | RobotCommand::Instant(_)
        | RobotCommand::Grant(_) => None,
    }
}
