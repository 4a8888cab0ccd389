//! A robot's state, pieced together from its messages.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Actuator;
use crate::DateTime;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    #[serde(default)]
    pub heading_rad: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MotorStatus {
    pub motor: String,
    pub state: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

/// A robot's pose and axes at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Snapshot {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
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
    pub grip_state: Option<super::GripState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
}

impl Pose {
    pub fn distance(self, other: Self) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }
}

/// The smaller angle between two headings.
pub fn turn_rad(from: f64, to: f64) -> f64 {
    let turn = (to - from).rem_euclid(std::f64::consts::TAU);
    turn.min(std::f64::consts::TAU - turn)
}

impl Snapshot {
    pub fn position(&self, actuator: Actuator) -> Option<f64> {
        match actuator {
            Actuator::Hoist => self.hoist_mm,
            Actuator::Telescope => self.telescope_mm,
            Actuator::Rotate => self.rotate_deg,
            Actuator::Grip => self.grip_mm,
        }
    }
}

macro_rules! readings {
    ($($field:ident: $type:ty),* $(,)?) => {
        /// What one message says, or all that is known. An empty text clears a value.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct Reading { $(#[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>),* }

        /// The newest value of each field, with the time that NATS received it. Readings can so be added in any
        /// order, and a late one never overwrites a newer.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct RobotState {
            pub at: Option<DateTime>,
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<(DateTime, $type)>),*
        }

        impl RobotState {
            pub fn observe(&mut self, at: DateTime, reading: Reading) {
                self.merge(Self { at: Some(at), $($field: reading.$field.map(|value| (at, value))),* });
            }

            pub fn merge(&mut self, other: Self) {
                self.at = self.at.max(other.at);
                $(if other.$field.as_ref().map(|(at, _)| at) >= self.$field.as_ref().map(|(at, _)| at) {
                    self.$field = other.$field;
                })*
            }

            pub fn reading(&self) -> Reading {
                Reading { $($field: self.$field.clone().map(|(_, value)| value)),* }
            }
        }
    };
}

readings! {
    pose: Pose,
    linear_mps: f64,
    target_linear_mps: f64,
    angular_rps: f64,
    mode: String,
    status: String,
    motion_state: String,
    estop: bool,
    safety_stop_reason: String,
    obstacle_detected: bool,
    obstacle_meters: f64,
    motors: Vec<MotorStatus>,
    error_code: String,
    error_message: String,
    mock_plc: bool,
    plc_error: String,
    battery_pct: f64,
    voltage: f64,
    temperature: f64,
    uptime_ms: i64,
    localized: bool,
    localization_confidence: f64,
    map_version_id: String,
    qr_code: String,
    track_position: Value,
    route_id: String,
    node_id: String,
    path_id: String,
    segment_index: i64,
    distance_along: f64,
    cam_side: String,
    teach_enabled: bool,
    teach_session_id: String,
    teach_step_id: String,
    hoist_mm: f64,
    telescope_mm: f64,
    rotate_deg: f64,
    grip_mm: f64,
    grip_state: String,
}

impl Reading {
    pub fn safety_stop(&self) -> Option<&str> {
        self.safety_stop_reason
            .as_deref()
            .filter(|reason| !["", "NONE"].contains(reason))
    }

    pub fn motor_faults(&self) -> Vec<String> {
        self.motors
            .iter()
            .flatten()
            .filter(|motor| motor.state == "ERROR")
            .map(|motor| motor.motor.clone())
            .collect()
    }

    /// The robot's own word for its status, or one derived in the same way if it gives none.
    pub fn health(&self) -> &str {
        match &self.status {
            Some(status) => status,
            None if self.mode.as_deref() == Some("ERROR") => "ERROR",
            None if self.safety_stop().is_some() || self.mode.as_deref() == Some("PAUSED") => {
                "PAUSED"
            }
            None if !self.motor_faults().is_empty() => "WARNING",
            None => "RUNNING",
        }
    }

    /// Keeps only the axes that the robot has.
    pub fn snapshot(&self, has: super::Capabilities) -> Snapshot {
        Snapshot {
            pose: self.pose,
            hoist_mm: self.hoist_mm.filter(|_| has.has_hoist),
            telescope_mm: self.telescope_mm.filter(|_| has.has_telescope),
            rotate_deg: self.rotate_deg.filter(|_| has.has_rotate),
            grip_mm: self.grip_mm.filter(|_| has.has_grip),
            grip_state: self
                .grip_state
                .as_ref()
                .filter(|_| has.has_grip)
                .and_then(|state| state.parse().ok()),
            status: Some(self.health().to_owned()),
            faults: self.motor_faults(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_reading_fills_gaps_and_overwrites_nothing_newer() {
        let (early, late) = (
            DateTime::UNIX_EPOCH,
            DateTime::UNIX_EPOCH + chrono::TimeDelta::seconds(1),
        );
        let mut known = RobotState::default();
        known.observe(
            late,
            Reading {
                battery_pct: Some(40.0),
                ..Reading::default()
            },
        );
        known.observe(
            early,
            Reading {
                battery_pct: Some(50.0),
                estop: Some(true),
                ..Reading::default()
            },
        );
        assert_eq!(
            known.reading(),
            Reading {
                battery_pct: Some(40.0),
                estop: Some(true),
                ..Reading::default()
            }
        );
        assert_eq!(known.at, Some(late));
    }
}
