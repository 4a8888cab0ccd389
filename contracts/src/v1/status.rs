//! What a robot says about itself: its identity, its status and its alarms.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// A robot registers itself with its first identity.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdentityReport {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub firmware_version: Option<String>,
    pub capabilities: Capabilities,
}

// The actuators that a robot has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Capabilities {
    pub has_hoist: bool,
    pub has_telescope: bool,
    pub has_rotate: bool,
    pub has_grip: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusReport {
    // `IDLE`, `AUTO`, `MANUAL`, `TEACH` or `PAUSED`.
    pub mode: String,
    /// `RUNNING`, `WARNING`, `PAUSED`, `ERROR` or `OFFLINE`.
    pub status: String,
    // The emergency stop is pressed.
    #[serde(default)]
    pub estop: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_stop_active: Option<bool>,
    // Such as `ESTOP`, `OBSTACLE` or `TRAFFIC_HOLD`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_stop_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle_detected: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motors: Option<Vec<MotorStatus>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_percent: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localized: Option<bool>,
    // From 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localization_confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_map_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_map_version_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plc: Option<PlcConnection>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotorStatus {
    /// `MOVE`, `HOIST`, `TELESCOPE`, `ROTATE` or `GRIP`.
    pub motor: String,
    /// `OFF`, `RUNNING` or `ERROR`.
    pub state: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
}

// The robot's connection to the PLC that drives its motors.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PlcConnection {
    pub connected: bool,
    /// The robot runs on a simulated PLC.
    pub mock: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_seen_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlarmEvent {
    // Such as `WARNING`, `ERROR` or `CRITICAL`.
    pub severity: String,
    pub code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}
