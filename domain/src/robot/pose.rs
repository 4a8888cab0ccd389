//! Where a robot and its actuators stand.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Actuator, GripState, ReportedStatus};

// `x` and `y` are in meters.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    #[serde(default)]
    #[schema(default = 0.0)]
    pub heading_rad: f64,
}

impl Pose {
    pub fn distance(self, other: Self) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }
}

/// The smaller angle between two headings.
pub fn turn_rad(from: f64, to: f64) -> f64 {
    let turn = (to - from).rem_euclid(TAU);
    turn.min(TAU - turn)
}

/// The same direction, between -π and π.
pub fn wrapped_rad(angle_rad: f64) -> f64 {
    if angle_rad.abs() <= PI {
        return angle_rad;
    }
    (angle_rad + PI).rem_euclid(TAU) - PI
}

/// A robot's pose and axes at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
    /// The level of the pose, on a map that has levels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_mm: Option<f64>,
    /// From robots that report only whether the grip is open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_state: Option<GripState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub status: Option<ReportedStatus>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
}

impl Snapshot {
    /// In mm, or in degrees for `rotate`.
    pub fn position(&self, actuator: Actuator) -> Option<f64> {
        match actuator {
            Actuator::Hoist => self.hoist_mm,
            Actuator::Telescope => self.telescope_mm,
            Actuator::Rotate => self.rotate_deg,
            Actuator::Grip => self.grip_mm,
        }
    }
}
