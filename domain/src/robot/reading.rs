//! The values that a robot reports about itself, and what follows from them directly.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Capabilities, MotionState, MotorState, Pose, ReportedMode, ReportedStatus, Robot,
    SafetyStopReason, Snapshot,
};
use crate::{DateTime, vehicle_order::OrderStatus};

/// What one message says, or all that is known. `None` says nothing, and an empty text clears a
/// value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    // Where it is and how it moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linear_mps: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_linear_mps: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub angular_rps: Option<f64>,

    // Its mode, its safety and its faults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<ReportedMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ReportedStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub motion_state: Option<MotionState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estop: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safety_stop_reason: Option<SafetyStopReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle_detected: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle_meters: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub motors: Option<Vec<MotorStatus>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// It runs on a simulated PLC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mock_plc: Option<bool>,
    /// Why it can't reach its own PLC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plc_error: Option<String>,
    /// The code of a fault of its lidar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lidar_fault: Option<String>,
    /// Whether its own PLC answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plc_connected: Option<bool>,

    // Its battery and its controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub battery_pct: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voltage: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uptime_ms: Option<i64>,

    // Its place on the map and on its route.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub localized: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub localization_confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
    /// The name of its map, or the id of a version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qr_code: Option<String>,
    /// Free-form, and only passed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track_position: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub segment_index: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance_along: Option<f64>,
    /// How far it would travel if it braked now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub braking_meters: Option<f64>,
    /// How long the action that it is busy with will yet take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_seconds_left: Option<f64>,
    /// When it expects to reach the end of its route.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route_eta: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cam_side: Option<String>,

    // Teaching.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teach_enabled: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teach_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teach_step_id: Option<String>,

    // Its actuators.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hoist_mm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub telescope_mm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotate_deg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grip_mm: Option<f64>,
    /// In the robot's own word, such as `OPEN` or `CLOSED`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grip_state: Option<String>,

    /// From a robot that takes orders.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<OrderStatus>)]
    pub order: Option<Arc<OrderStatus>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotorStatus {
    pub motor: String,
    #[schema(value_type = String)]
    pub state: MotorState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

impl Reading {
    /// Why a safety stop holds the robot, if one does.
    pub fn safety_stop(&self) -> Option<&SafetyStopReason> {
        self.safety_stop_reason
            .as_ref()
            .filter(|reason| reason.is_stop())
    }

    /// The names of the motors that are in error.
    pub fn motor_faults(&self) -> Vec<String> {
        let motors = self.motors.iter().flatten();
        motors
            .filter(|motor| motor.state == MotorState::Error)
            .map(|motor| motor.motor.clone())
            .collect()
    }

    /// The status that the robot reports, or one derived in the same way if it reports none.
    pub fn health(&self) -> ReportedStatus {
        if let Some(status) = &self.status {
            return status.clone();
        }

        if self.mode == Some(ReportedMode::Error) {
            ReportedStatus::Error
        } else if self.safety_stop().is_some() || self.mode == Some(ReportedMode::Paused) {
            ReportedStatus::Paused
        } else if !self.motor_faults().is_empty() {
            ReportedStatus::Warning
        } else {
            ReportedStatus::Running
        }
    }

    /// Keeps only the axes that the robot has.
    pub fn snapshot_of(&self, robot: &Robot) -> Snapshot {
        Snapshot {
            level: robot.level.as_ref().map(|level| level.name.clone()),
            ..self.snapshot(robot.capabilities())
        }
    }

    /// The same for any robot with these axes, on no level.
    pub fn snapshot(&self, capabilities: Capabilities) -> Snapshot {
        let mut snapshot = Snapshot {
            pose: self.pose,
            status: Some(self.health()),
            faults: self.motor_faults(),
            ..Snapshot::default()
        };
        if capabilities.has_hoist {
            snapshot.hoist_mm = self.hoist_mm;
        }
        if capabilities.has_telescope {
            snapshot.telescope_mm = self.telescope_mm;
        }
        if capabilities.has_rotate {
            snapshot.rotate_deg = self.rotate_deg;
        }
        if capabilities.has_grip {
            snapshot.grip_mm = self.grip_mm;
            snapshot.grip_state = self.grip_state.as_ref().and_then(|word| word.parse().ok());
        }
        snapshot
    }
}
