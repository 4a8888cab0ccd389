//! The commands on the `cmd.*` subjects, and the ack that answers them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::{ActuateMode, CamSide, GripState};

// The payload of `cmd.hoist`, `cmd.telescope` and `cmd.rotate`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actuate {
    pub mode: ActuateMode,
    // In mm, or in degrees for `cmd.rotate`.
    pub value: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grip {
    pub action: GripState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CamToggle {
    pub cam_side: CamSide,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    /// `IDLE`, `MANUAL` or `PAUSED`.
    pub mode: String,
    // Starts or ends a teach session. Without it, the session stays as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_session_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandAck {
    // That of the command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    pub status: AckStatus,
    // Why the command was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum AckStatus {
    #[default]
    #[serde(alias = "OK", alias = "ACCEPTED")]
    Ack,
    #[serde(alias = "ERROR", alias = "REJECTED")]
    Nak,
}
