//! What robots say, whatever their dialect.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Identity, Reading, Settings};
use crate::{
    MapVersionId, Reason,
    map::{Constraints, Place, Spot},
    vehicle_order::{Factsheet, Presence},
};

/// Reads a stored message from its subject and body. The robot link provides it.
pub type Reader = fn(&str, &[u8]) -> Option<Report>;

/// The content of one message from a robot.
#[derive(Debug, Clone, PartialEq)]
#[allow(clippy::large_enum_variant)]
pub enum Report {
    /// With whatever settings come in the same message.
    Identity(Identity, Settings),
    State(Reading),
    Settings(Settings),
    /// The answer to a command, with the reason if the robot refused it.
    Ack {
        command_id: String,
        refusal: Option<String>,
    },
    Alarm(Alarm),
    RouteRequest(RouteRequest),
    Task {
        task_id: String,
        update: TaskUpdate,
    },
    Presence(Presence),
    Factsheet(Factsheet),
    /// The broker says this in the robot's place.
    Undelivered(Undelivered),
}

/// A message for a robot that the broker has refused to carry.
#[derive(Debug, Clone, PartialEq)]
pub struct Undelivered {
    pub message_id: String,
    /// The task or session that it concerned.
    pub about: Option<String>,
    pub cause: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alarm {
    pub severity: String,
    pub code: String,
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// A robot's request for a route.
#[derive(Debug, Clone, PartialEq)]
pub struct RouteRequest {
    pub task_id: Option<String>,
    /// `None` where the robot named something that can't be ours.
    pub map_version_id: Option<MapVersionId>,
    /// The name of a map, for a robot that knows no version. It may be empty.
    pub map_id: String,
    pub goal: Option<Place>,
    pub start: Spot,
    pub constraints: Constraints,
    /// How long the robot will spend at the goal.
    pub action_seconds: f64,
}

/// What a robot says of a task that it was given.
#[derive(Debug, Clone, PartialEq)]
pub enum TaskUpdate {
    Running {
        step_id: Option<String>,
        progress: Option<f64>,
        eta_seconds: Option<f64>,
    },
    Paused,
    Delayed(Reason),
    Failed(Reason),
    Canceled,
    Done,
}
