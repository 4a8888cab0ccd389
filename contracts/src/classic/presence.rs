//! How a robot introduces itself, and shows that it is still there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config::FeatureFlags;
use crate::mission::RuntimeMode;

// A robot registers itself with its first hello.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hello {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub software_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_mode: Option<RuntimeMode>,
    pub capabilities: Capabilities,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature_flags: Option<FeatureFlags>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Capabilities {
    pub supports_cam_toggle: bool,
    pub supports_radar: bool,
    pub supports_qr_reader: bool,
    pub supports_hoist: bool,
    pub supports_telescope: bool,
    pub supports_grip: bool,
    pub supports_rotate: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    #[serde(default)]
    pub uptime_ms: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}
