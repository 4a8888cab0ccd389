//! Encodes notices as `v1` messages: which ones each notice becomes, and their envelope.

use retrace_contracts::{
    Dialect,
    v1::{self, AckStatus, FromRobot},
};

use super::reports;
use crate::{
    command::CommandResult,
    dialect::publish::{self, Delivery},
    notice::{AckKind, Notice},
    outgoing::Outgoing,
    runtime::Runtime,
};

const SCHEMA_VERSION: i64 = 1;

pub(in crate::dialect) fn encode(robot: &Runtime, notice: Notice) -> Vec<Outgoing> {
    let mut batch = Batch {
        robot,
        messages: Vec::new(),
    };
    match notice {
        Notice::Identity => batch.fact(reports::identity(robot)),
        Notice::Settings => batch.fact(FromRobot::SettingsReport(robot.settings.values().clone())),
        Notice::StatusChanged => batch.fact(reports::status(robot)),
        Notice::Heartbeat => batch.periodic(reports::status(robot)),
        Notice::Telemetry => {
            batch.periodic(reports::telemetry(robot));
            if let Some(traffic_state) = reports::traffic_state(robot) {
                batch.periodic(traffic_state);
            }
        }
        Notice::Positions => batch.fact(reports::teach_state(robot)),
        Notice::Snapshot { correlation_id } => {
            batch.push(
                reports::teach_state(robot),
                Delivery::Fact,
                Some(correlation_id),
            );
        }
        Notice::Alarm(alarm) => batch.fact(reports::alarm(alarm)),
        Notice::Ack {
            command_id,
            kind,
            result,
        } => {
            let ack = ack(command_id.clone(), kind, result);
            batch.push(ack, Delivery::Fact, Some(command_id));
        }
        Notice::Progress => {
            if let Some(progress) = reports::progress(robot) {
                batch.fact(progress);
            }
        }
        Notice::TaskEnded { task_id, outcome } => batch.fact(reports::task_end(task_id, outcome)),
        Notice::RouteWanted => {
            if let Some(request) = reports::route_request(robot) {
                batch.push(request, Delivery::Fact, reports::route_request_id(robot));
            }
        }
    }
    batch.messages
}

fn ack(command_id: String, kind: AckKind, result: CommandResult) -> FromRobot {
    let status = match result {
        Ok(()) => AckStatus::Ok,
        Err(_) => AckStatus::Error,
    };
    let ack = v1::Ack {
        command_id,
        status,
        error: result.err(),
    };
    match kind {
        AckKind::Command => FromRobot::CommandAck(ack),
        AckKind::Settings => FromRobot::SettingsAck(ack),
    }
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

    fn push(&mut self, payload: FromRobot, delivery: Delivery, correlation_id: Option<String>) {
        let subject = publish::subject(&self.robot.config, Dialect::V1, payload.kind());
        let message_id = publish::new_message_id();
        let envelope = v1::Envelope {
            schema_version: SCHEMA_VERSION,
            r#type: payload.message_type().to_owned(),
            robot_id: self.robot.config.robot_id.clone(),
            message_id: message_id.clone(),
            ts: Some(self.robot.now),
            correlation_id,
            expires_at: None,
            payload,
        };
        self.messages
            .push(publish::outgoing(subject, message_id, &envelope, delivery));
    }
}
