//! The QR anchors of a robot's map, which the backend sends in either dialect. They get no answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Dialect;

/// Anchors of one version of a map. Those of a large map come in several messages, which add up
/// until one names another version.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MapAnchors {
    pub map_version_id: String,
    pub anchors: Vec<MapAnchor>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MapAnchor {
    pub anchor_id: String,
    pub qr_code: String,
    pub x: f64,
    pub y: f64,
}

impl MapAnchors {
    /// The kind of this message, as its subject has it.
    pub const fn kind(dialect: Dialect) -> &'static str {
        match dialect {
            Dialect::V1 => "settings.anchors",
            Dialect::Classic => "cfg.anchors",
        }
    }
}
