//! The `vda5050` dialect, on the vehicle's side. Its messages go by the subjects under which they
//! cross the bridge.

mod factsheet;
mod state;

use std::cell::Cell;

use retrace_contracts::decode;
use retrace_vda5050::{
    BridgedSubject, ConnectionMessage, Header, InstantActions, Kind, Message, Passage, Topic,
    Version,
};
use serde::Serialize;

use crate::{
    notice::Notice,
    order::{Rejection, RejectionKind},
    outgoing::Outgoing,
    runtime::Runtime,
};

pub(super) fn receive(robot: &mut Runtime, subject: &str, body: &[u8]) {
    let kind = BridgedSubject::parse(subject).map(|subject| subject.topic.kind);
    let outcome = match kind {
        Some(Kind::Order) => decode(body).map(|order| robot.take_order(order)),
        Some(Kind::InstantActions) => decode(body).map(|actions: InstantActions| {
            for action in actions.into_actions() {
                robot.take_instant_action(action);
            }
        }),
        Some(_) | None => Ok(()),
    };
    if let Err(error) = outcome {
        robot.orders.rejection = Some(Rejection {
            kind: RejectionKind::Invalid,
            description: error.to_string(),
            order: None,
        });
        robot.notify(Notice::StatusChanged);
    }
}

pub(super) fn encode(robot: &Runtime, notice: Notice) -> Vec<Outgoing> {
    let ids = &robot.orders.header_ids;
    let (kind, body) = match notice {
        Notice::Identity => (Kind::Connection, connection(robot, "ONLINE")),
        Notice::Settings => {
            let sheet = factsheet::write(robot);
            (Kind::Factsheet, with_header(robot, &ids.factsheet, sheet))
        }
        Notice::StatusChanged | Notice::Heartbeat => (
            Kind::State,
            with_header(robot, &ids.state, state::write(robot)),
        ),
        Notice::Telemetry => {
            let motion = state::write_visualization(robot);
            (
                Kind::Visualization,
                with_header(robot, &ids.visualization, motion),
            )
        }
        // The state has all that these would say.
        Notice::Positions
        | Notice::Snapshot { .. }
        | Notice::Alarm(_)
        | Notice::Ack { .. }
        | Notice::Progress
        | Notice::TaskEnded { .. }
        | Notice::RouteWanted => return Vec::new(),
    };

    let subject = BridgedSubject {
        passage: Passage::In,
        topic: robot.config.address().topic(kind),
    };
    vec![Outgoing {
        subject: subject.to_string(),
        body,
        fact_id: None,
    }]
}

/// What the broker is to publish when the robot's connection breaks.
pub(crate) fn last_will(robot: &Runtime) -> (Topic, Vec<u8>) {
    let state = match robot.config.vda5050.version() {
        Version::V2_0 | Version::V2_1 => "CONNECTIONBROKEN",
        Version::V3_0 => "CONNECTION_BROKEN",
    };
    let topic = robot.config.address().topic(Kind::Connection);
    (topic, connection(robot, state))
}

fn connection(robot: &Runtime, state: &str) -> Vec<u8> {
    let message = ConnectionMessage {
        connection_state: state.to_owned(),
    };
    with_header(robot, &robot.orders.header_ids.connection, message)
}

fn with_header(robot: &Runtime, last_id: &Cell<u32>, content: impl Serialize) -> Vec<u8> {
    last_id.set(last_id.get().wrapping_add(1));
    let version = robot.config.vda5050.version().number();
    let header = Header::new(&robot.config.address(), version, last_id.get(), robot.now);
    Message { header, content }.to_json()
}
