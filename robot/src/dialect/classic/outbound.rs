//! Encodes notices as `classic` messages: which ones each notice becomes, and their envelope.

use retrace_contracts::{
    Dialect,
    classic::{self, AckStatus, FromRobot},
};

use super::reports;
use crate::{
    command::CommandResult,
    dialect::publish::{self, Delivery},
    notice::Notice,
    outgoing::Outgoing,
    runtime::Runtime,
};

pub(in crate::dialect) fn encode(robot: &Runtime, notice: Notice) -> Vec<Outgoing> {
    let mut batch = Batch {
        robot,
        messages: Vec::new(),
    };
    match notice {
        Notice::Identity => batch.fact(reports::hello(robot)),
        // `classic` has no report of settings.
        Notice::Settings => {}
        Notice::StatusChanged | Notice::Positions | Notice::Snapshot { .. } => {
            batch.fact(reports::state_event(robot));
        }
        Notice::Heartbeat => {
            batch.periodic(reports::heartbeat(robot));
            batch.periodic(reports::state_snapshot(robot));
            batch.periodic(reports::battery(robot));
            batch.periodic(reports::health(robot));
            batch.periodic(reports::radar(robot));
        }
        Notice::Telemetry => {
            batch.periodic(reports::pose(robot));
            batch.periodic(reports::motion(robot));
            if let Some(progress) = reports::route_progress(robot) {
                batch.periodic(progress);
            }
        }
        Notice::Alarm(alarm) => batch.fact(reports::alarm(alarm)),
        Notice::Ack {
            command_id, result, ..
        } => {
            let ack = ack(command_id.clone(), result);
            batch.push(ack, Delivery::Fact, Some(command_id));
        }
        // It can't ask for a route, so it says again which step it is at.
        Notice::Progress | Notice::RouteWanted => {
            if let Some(progress) = reports::task_progress(robot) {
                batch.fact(progress);
            }
        }
        Notice::TaskEnded { task_id, outcome } => batch.fact(reports::task_end(task_id, outcome)),
    }
    batch.messages
}

fn ack(command_id: String, result: CommandResult) -> FromRobot {
    let status = match result {
        Ok(()) => AckStatus::Ack,
        Err(_) => AckStatus::Nak,
    };
    FromRobot::CommandAck(classic::CommandAck {
        correlation_id: Some(command_id),
        status,
        reason: result.err(),
    })
}

/// The messages of one notice.
struct Batch<'a> {
    robot: &'a Runtime,
    messages: Vec<Outgoing>,
}

impl Batch<'_> {
    fn fact(&mut self, payload: FromRobot) {
        self.push(payload, Delivery::Fact, None);
    }

    fn periodic(&mut self, payload: FromRobot) {
        self.push(payload, Delivery::Periodic, None);
    }

    /// A message that answers no command has its own id as its correlation id.
    fn push(&mut self, payload: FromRobot, delivery: Delivery, correlation_id: Option<String>) {
        let subject = publish::subject(&self.robot.config, Dialect::Classic, payload.kind());
        let message_id = publish::new_message_id();
        let envelope = classic::Envelope {
            robot_id: self.robot.config.robot_id.clone(),
            correlation_id: correlation_id.unwrap_or_else(|| message_id.clone()),
            timestamp: Some(self.robot.now),
            source: "robot".into(),
            expires_at: None,
            payload,
        };
        self.messages
            .push(publish::outgoing(subject, message_id, &envelope, delivery));
    }
}
