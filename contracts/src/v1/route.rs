//! A robot's request for a route, and the backend's answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task::Destination;
use crate::mission::{Pose, RouteSegment};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteRequest {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(default)]
    pub map_id: String,
    pub map_version_id: String,
    pub start: Pose,
    pub destination: Destination,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actions_at_destination_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constraints: Option<RouteConstraints>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteConstraints {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_speed_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub avoid_node_ids: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub avoid_path_ids: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteResponse {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    pub route_id: String,
    pub eta_seconds_total: f64,
    pub segments: Vec<RouteSegment>,
    pub steps: Vec<RouteStep>,
    /// Why there is no route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

// A node on the route, and when the robot is expected there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteStep {
    pub node_id: String,
    pub x: f64,
    pub y: f64,
    pub eta_seconds: f64,
}
