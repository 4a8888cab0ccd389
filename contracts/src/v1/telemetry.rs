//! The periodic report of a robot's pose and sensors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::Pose;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TelemetryReport {
    pub pose: Pose,
    #[serde(default)]
    pub velocity: Velocity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lidar: Option<LidarStatus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub qr: Option<QrScan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localization: Option<LocalizationStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Velocity {
    pub linear_mps: f64,
    // In radians a second.
    pub angular_rps: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LidarStatus {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle_detected: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest_obstacle_meters: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detection_source: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault_code: Option<String>,
}

// The last code that the robot scanned.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QrScan {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barcode_type: Option<String>,
    pub code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ts: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalizationStatus {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localized: Option<bool>,
    // Such as `ODOMETRY` or `FUSION`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    // From 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_fix_at: Option<String>,
}
