//! Makes an envelope of either dialect into a message that is ready to be published.

use retrace_contracts::{Dialect, Subject};
use serde::Serialize;
use uuid::Uuid;

use crate::{config::Config, outgoing::Outgoing};

#[derive(Clone, Copy)]
pub(super) enum Delivery {
    /// It is said once, so it is held until NATS has it.
    Fact,
    /// The next report replaces it, so it may be dropped.
    Periodic,
}

/// The subject of this kind for this robot.
pub(super) fn subject(config: &Config, dialect: Dialect, kind: &str) -> String {
    let subject = Subject {
        dialect,
        kind,
        robot_id: &config.robot_id,
    };
    subject.to_string()
}

pub(super) fn new_message_id() -> String {
    Uuid::now_v7().to_string()
}

pub(super) fn outgoing(
    subject: String,
    message_id: String,
    envelope: &impl Serialize,
    delivery: Delivery,
) -> Outgoing {
    let fact_id = match delivery {
        Delivery::Fact => Some(message_id),
        Delivery::Periodic => None,
    };
    Outgoing {
        subject,
        body: serde_json::to_vec(envelope).unwrap_or_default(),
        fact_id,
    }
}
