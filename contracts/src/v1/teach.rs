//! Teach mode: the commands that move a robot by hand, and the state that it reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{command::Axis, task::Mission};
use crate::mission::Pose;

// The payload of `teach.start` and `teach.stop`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRef {
    pub session_id: String,
}

// Moves one axis at a steady speed for a short time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Jog {
    pub axis: Axis,
    /// 1 or -1.
    pub direction: i8,
    /// In the unit of the axis's speed limit. For `turn`, in degrees a second.
    pub speed: f64,
    pub duration_ms: u32,
}

// Runs a mission within the teach session, and not as a task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayMission {
    pub mission_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_version: Option<u32>,
    pub mission: Mission,
}

// The payload of `teach.halt` and `teach.requestSnapshot`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Empty {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TeachState {
    pub mode: String,
    #[serde(default)]
    pub actuator: ActuatorState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
}

// The position of each actuator that the robot has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActuatorState {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_mm: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayState {
    pub mission_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_version: Option<u32>,
    // The step that is running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    // `RUNNING`, `DONE`, `CANCELED` or `FAILED`.
    pub status: String,
}
