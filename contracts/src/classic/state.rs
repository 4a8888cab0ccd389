//! A robot's state, as a whole or as a change, and its log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// In a `state.event`, whatever is left out stays as it was.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct State {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub robot_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<String>,
    // `LIVE` or `SIM`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_mode: Option<String>,
    // Such as `IDLE`, `AUTO`, `MANUAL`, `PAUSED` or `ERROR`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    // Such as `MOVING` or `STOPPED`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motion_state: Option<String>,
    // In m/s, as is the target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_linear_vel: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_linear_vel: Option<f64>,
    // `CENTER`, `LEFT` or `RIGHT`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cam_side: Option<String>,
    // `NONE`, or a reason such as `ESTOP` or `OBSTACLE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_stop_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_pct: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_qr_code: Option<String>,
    // Free-form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track_position: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_session_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_step_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actuators: Option<Actuators>,
}

/// Positions are in mm, and the rotation in degrees.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actuators {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist_position: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope_position: Option<f64>,
    // `OPEN` or `CLOSE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_state: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate_position: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateEvent {
    // A 0 or a `false` in the state counts only if this names its field or is empty, because
    // .NET writes them for members that were never set.
    #[serde(default)]
    pub changed_fields: Vec<String>,
    pub state: State,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogEvent {
    // Such as `WARN` or `ERROR`.
    pub level: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}
