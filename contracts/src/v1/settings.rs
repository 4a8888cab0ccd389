//! A robot's settings: the limits and the tuning of each motor.
//!
//! Names end in their unit, where `mps` is m/s and `mps2` is m/s².

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

// In an apply, whatever is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    #[serde(default)]
    pub schema_version: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motors: Option<MotorTuning>,
    // Free-form: its shape is the robot's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub io_config: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SettingsReset {
    pub reset_type: ResetType,
}

// Which part of the settings to reset.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ResetType {
    // `Settings::motors`.
    #[default]
    Motor,
    // `Settings::io_config`.
    Io,
}

// How fast and how far each motor may move.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<i64>,
    // The drive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#move: Option<MoveLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist: Option<LinearLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope: Option<LinearLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate: Option<RotateLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip: Option<GripLimits>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

// For the hoist and the telescope. The speed is in m/s, but the travel is in mm.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinearLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_deg_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_deg: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GripLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mm_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

// How hard each motor may accelerate and brake.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotorTuning {
    // The drive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#move: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate: Option<RotateTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip: Option<GripTuning>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinearTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_deg_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_deg_per_sec2: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GripTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mm_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mm_per_sec2: Option<f64>,
}
