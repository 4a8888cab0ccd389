//! The commands on the `cmd` subject, and the ack that answers any command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::{AckStatus, ActuateMode, GripState};

/// `turn` is the body on the spot, and `rotate` is the actuator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    #[default]
    Move,
    Turn,
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

/// Has `mode` and `value`, or for the grip `state`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actuate {
    pub axis: Axis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<ActuateMode>,
    // In mm, or in degrees for `rotate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<GripState>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    // `IDLE`, `AUTO`, `MANUAL`, `TEACH` or `PAUSED`.
    pub mode: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResetMotorError {
    // `resetMotorError`.
    pub r#type: String,
    pub motor: Axis,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ack {
    /// The command's `messageId`.
    pub command_id: String,
    pub status: AckStatus,
    // Why the command was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
