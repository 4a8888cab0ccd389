//! The limits and the tuning of each motor, in the units that robots report them in.
//!
//! Every value is optional, because a robot reports only what it has and an update gives only what
//! it changes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// No coordinate, position or limit is larger. It keeps arithmetic on them finite.
pub const MAX_MAGNITUDE: f64 = 1e9;
/// Robots report no limit for turning on the spot, so estimates and jogs assume this one.
pub const TURN_DEG_PER_SEC: f64 = 90.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<i64>,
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinearLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_deg_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_deg: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GripLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mm_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotorTuning {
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinearTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_deg_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_deg_per_sec2: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GripTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mm_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mm_per_sec2: Option<f64>,
}
