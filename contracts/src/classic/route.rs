//! Routes, a robot's progress along them, and the schedule that lets it drive.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mission::RouteSegment;

// The first route for a move.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteAssign {
    pub route_id: String,
    pub map_version_id: String,
    pub segments: Vec<RouteSegment>,
}

// A route that replaces the one that the robot has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteUpdate {
    pub route_id: String,
    pub segments: Vec<RouteSegment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteProgress {
    pub route_id: String,
    pub segment_index: i64,
    // From the start of that segment, in meters.
    pub distance_along: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eta: Option<String>,
}

/// A robot whose schedule runs out stops.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficSchedule {
    pub schedule_id: String,
    pub generated_at: DateTime<Utc>,
    // It runs out this long after `generated_at`.
    pub horizon_ms: i64,
    pub points: Vec<SchedulePoint>,
    /// The route that this is for, and how many of its segments the robot may drive, counted from
    /// its start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_segments: Option<usize>,
}

// A speed that holds from its time on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulePoint {
    // Counted from the schedule's `generated_at`.
    pub t_ms: i64,
    // In m/s.
    pub target_vel: f64,
}
