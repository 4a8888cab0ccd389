//! The settings on the `cfg.*` subjects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::RuntimeMode;

// The limits of the drive, in m/s and m/s².
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotionLimits {
    pub max_drive_speed: f64,
    pub max_acceleration: f64,
    pub max_deceleration: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeModeConfig {
    pub runtime_mode: RuntimeMode,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeatureFlags {
    #[serde(default)]
    pub telescope_enabled: bool,
}
