//! The steps of a mission, and the checks that follow them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::command::{CamSide, GripState};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Unique in the run.
    pub step_id: String,
    /// `moveToPoint`, `hoist`, `telescope`, `rotate`, `grip`, `wait` or `assert` in `v1`.
    /// `NAVIGATE`, `ACTUATE`, `WAIT` or `ASSERT` in `classic`.
    pub r#type: String,
    pub payload: StepPayload,
    // The step lasts at least this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_time_seconds: Option<f64>,
    /// The state that the robot must be in after the step, or the task fails there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

/// Each type of step uses the fields that apply to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepPayload {
    // The goal of a move, in meters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub x: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_mps: Option<f64>,
    // The goal of a move, as a point of the map.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<String>,
    /// For `ACTUATE`: `hoist`, `telescope`, `rotate`, `grip` or `cam`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub axis: Option<String>,
    // The target of the hoist, the telescope or the grip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_mm: Option<f64>,
    // The target of the rotate actuator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_deg: Option<f64>,
    // Opens or closes the grip fully.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<GripState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cam_side: Option<CamSide>,
    // How long to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    // What an assert step checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Expected>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<Tolerance>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    pub expected: Expected,
    #[serde(default)]
    pub tolerance: Tolerance,
}

// The state to check. Whatever is left out is not checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Expected {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<ExpectedPose>,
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
pub struct ExpectedPose {
    pub x: f64,
    pub y: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading_rad: Option<f64>,
}

// How far the robot may be from what is expected.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tolerance {
    // For the position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meters: Option<f64>,
    // For the heading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rad: Option<f64>,
    // For the hoist, the telescope and the grip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mm: Option<f64>,
    // For the rotate actuator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deg: Option<f64>,
}
