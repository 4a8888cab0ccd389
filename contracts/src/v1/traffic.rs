//! Traffic control: where a robot is on its route, and how far it may go.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::Pose;

// What a robot reports while it follows a route.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficState {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
    pub pose: Pose,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub velocity_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_node_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_path_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub braking_distance_meters: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action_time_seconds_remaining: Option<f64>,
}

// A grant: permission to drive a part of the route.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficControl {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow_enter_node_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow_enter_path_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_speed_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_speed_mps: Option<f64>,
    // The robot must stop at this node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold_at_node_id: Option<String>,
    // The grant lapses at the end of this window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation_window: Option<Window>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action_window: Option<Window>,
    /// The route that this is for, and how many of its segments the robot may drive, counted from
    /// its start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_segments: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    pub start_at: DateTime<Utc>,
    pub end_at: DateTime<Utc>,
}
