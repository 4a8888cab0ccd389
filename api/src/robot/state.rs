//! How a robot's state looks in a response. Where a robot does not report a field that every
//! state has, that is worked out from what it does report.

use retrace_domain::{
    DateTime, RobotId,
    robot::{
        MotionState, MotorStatus, Pose, Reading, ReportedStatus, Robot, RobotState, RuntimeMode,
        SafetyStopReason,
    },
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

/// What is shown as the mode of a robot that has reported none.
pub(crate) const UNKNOWN_MODE: &str = "UNKNOWN";
/// A lower speed, in m/s or rad/s, is a sensor's noise.
const LEAST_SPEED: f64 = 0.001;

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RobotState)]
pub(crate) struct RobotStateView {
    robot_id: RobotId,
    timestamp: DateTime,
    runtime_mode: RuntimeMode,
    mode: String,
    #[schema(value_type = String)]
    status: ReportedStatus,
    #[schema(value_type = String)]
    motion_state: MotionState,
    pub(crate) pose: Option<Pose>,
    current_linear_vel: f64,
    target_linear_vel: f64,
    cam_side: Option<String>,
    estop: bool,
    #[schema(value_type = String)]
    pub(crate) safety_stop_reason: SafetyStopReason,
    obstacle_detected: Option<bool>,
    battery_pct: Option<f64>,
    last_qr_code: Option<String>,
    track_position: Option<Value>,
    teach_enabled: bool,
    teach_session_id: Option<String>,
    teach_step_id: Option<String>,
    actuators: Actuators,
    motors: Vec<MotorStatus>,
    error_code: Option<String>,
    error_message: Option<String>,
    localized: Option<bool>,
    /// The robot runs on a simulated PLC.
    mock_plc: Option<bool>,
    /// Its own PLC answers.
    plc_connected: Option<bool>,
    lidar_fault_code: Option<String>,
}

impl RobotStateView {
    pub(crate) fn of(robot: &Robot, state: &RobotState) -> Self {
        Self::new(
            robot.robot_id.clone(),
            robot.runtime_mode(),
            last_seen(robot, state),
            state.reading(),
        )
    }

    pub(crate) fn new(
        robot_id: RobotId,
        runtime_mode: RuntimeMode,
        timestamp: DateTime,
        reading: Reading,
    ) -> Self {
        let mode = match &reading.mode {
            Some(mode) => mode.to_string(),
            None => UNKNOWN_MODE.to_owned(),
        };
        let safety_stop_reason = match reading.safety_stop() {
            Some(reason) => reason.clone(),
            None => SafetyStopReason::NotStopped,
        };
        let is_stopped_by_estop = safety_stop_reason == SafetyStopReason::Estop;
        let linear_mps = reading.linear_mps.unwrap_or(0.0);
        let actuators = Actuators::of(&reading);

        Self {
            robot_id,
            timestamp,
            runtime_mode,
            mode,
            status: reading.health(),
            motion_state: motion_state(&reading),
            pose: reading.pose,
            current_linear_vel: linear_mps,
            target_linear_vel: reading.target_linear_mps.unwrap_or(linear_mps),
            cam_side: reading.cam_side,
            estop: reading.estop.unwrap_or(is_stopped_by_estop),
            safety_stop_reason,
            obstacle_detected: reading.obstacle_detected,
            battery_pct: reading.battery_pct,
            last_qr_code: reading.qr_code,
            track_position: reading.track_position,
            teach_enabled: reading.teach_enabled.unwrap_or(false),
            teach_session_id: unless_cleared(reading.teach_session_id),
            teach_step_id: unless_cleared(reading.teach_step_id),
            actuators,
            motors: reading.motors.unwrap_or_default(),
            error_code: unless_cleared(reading.error_code),
            error_message: unless_cleared(reading.error_message),
            localized: reading.localized,
            mock_plc: reading.mock_plc,
            plc_connected: reading.plc_connected,
            lidar_fault_code: unless_cleared(reading.lidar_fault),
        }
    }
}

/// In mm, and the rotation in degrees.
#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Actuators {
    hoist_position: Option<f64>,
    telescope_position: Option<f64>,
    rotate_position: Option<f64>,
    grip_position: Option<f64>,
    grip_state: Option<String>,
}

impl Actuators {
    pub(super) fn of(reading: &Reading) -> Self {
        Self {
            hoist_position: reading.hoist_mm,
            telescope_position: reading.telescope_mm,
            rotate_position: reading.rotate_deg,
            grip_position: reading.grip_mm,
            grip_state: reading.grip_state.clone(),
        }
    }
}

/// In a reading, an empty text means that the robot has cleared the value.
pub(super) fn unless_cleared(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// A robot that has reported nothing counts as seen when its connection last changed.
pub(super) fn last_seen(robot: &Robot, state: &RobotState) -> DateTime {
    state.at.unwrap_or(robot.since)
}

pub(super) fn motion_state(reading: &Reading) -> MotionState {
    if let Some(reported) = &reading.motion_state {
        return reported.clone();
    }
    let is_noticeable = |speed: Option<f64>| speed.is_some_and(|speed| speed.abs() > LEAST_SPEED);
    if is_noticeable(reading.linear_mps) || is_noticeable(reading.angular_rps) {
        MotionState::Moving
    } else {
        MotionState::Stopped
    }
}
