//! The `classic` dialect, on `robot.<robotId>.<kind>`.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mission::{
    ActuateMode, CamSide, GripState, RouteSegment, RuntimeMode, Step, TaskAction,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<P> {
    /// If given, it must be the id in the subject.
    #[serde(default)]
    pub robot_id: String,
    /// An ack repeats that of its command.
    #[serde(default)]
    pub correlation_id: String,
    #[serde(default, deserialize_with = "crate::json::optional_time")]
    pub timestamp: Option<DateTime<Utc>>,
    /// `backend` or `robot`.
    #[serde(default)]
    pub source: String,
    /// A robot must not obey the command after this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    pub payload: P,
}

impl<P> Envelope<P> {
    fn map<Q>(self, wrap: fn(P) -> Q) -> Envelope<Q> {
        let Self {
            robot_id,
            correlation_id,
            timestamp,
            source,
            expires_at,
            payload,
        } = self;
        Envelope {
            robot_id,
            correlation_id,
            timestamp,
            source,
            expires_at,
            payload: wrap(payload),
        }
    }
}

messages! {
    FromRobot {
        CommandAck(CommandAck) = "cmd_ack",
        Hello(Hello) = "presence.hello",
        Heartbeat(Heartbeat) = "presence.heartbeat",
        StateSnapshot(State) = "state.snapshot",
        StateEvent(StateEvent) = "state.event",
        TaskEvent(TaskEvent) = "task.event",
        RouteProgress(RouteProgress) = "route.progress",
        Battery(Battery) = "telemetry.battery",
        Health(Health) = "telemetry.health",
        Pose(Pose) = "telemetry.pose",
        Motion(Motion) = "telemetry.motion",
        Radar(Radar) = "telemetry.radar",
        Qr(Qr) = "telemetry.qr",
        Log(LogEvent) = "log.event",
    }
}

messages! {
    ToRobot {
        Grip(Grip) = "cmd.grip",
        Hoist(Actuate) = "cmd.hoist",
        Telescope(Actuate) = "cmd.telescope",
        Rotate(Actuate) = "cmd.rotate",
        CamToggle(CamToggle) = "cmd.cam_toggle",
        Mode(SetMode) = "cmd.mode",
        TaskAssign(TaskAssignment) = "task.assign",
        TaskControl(TaskControl) = "task.control",
        RouteAssign(RouteAssign) = "route.assign",
        RouteUpdate(RouteUpdate) = "route.update",
        MotionLimits(MotionLimits) = "cfg.motion_limits",
        RuntimeMode(RuntimeModeConfig) = "cfg.runtime_mode",
        Features(FeatureFlags) = "cfg.features",
        TrafficSchedule(TrafficSchedule) = "traffic.schedule",
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum AckStatus {
    #[default]
    #[serde(alias = "OK", alias = "ACCEPTED")]
    Ack,
    #[serde(alias = "ERROR", alias = "REJECTED")]
    Nak,
}

// From the robot.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandAck {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    pub status: AckStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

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
pub struct FeatureFlags {
    #[serde(default)]
    pub telescope_enabled: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    #[serde(default)]
    pub uptime_ms: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

/// In a `state.event`, whatever is left out stays as it was.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct State {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub robot_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_mode: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motion_state: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_linear_vel: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_linear_vel: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cam_side: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_stop_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_pct: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_qr_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub track_position: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_session_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_step_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actuators: Option<Actuators>,
}

/// Positions are in mm, and the rotation in degrees.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actuators {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist_position: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope_position: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_state: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate_position: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateEvent {
    #[serde(default)]
    pub changed_fields: Vec<String>,
    pub state: State,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskEvent {
    pub task_id: String,
    /// `ASSIGNED`, `RUNNING`, `PAUSED`, `COMPLETED`, `FAILED` or `CANCELED`.
    pub status: String,
    /// While a mission runs, the `stepId` of its step. For a failure, the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteProgress {
    pub route_id: String,
    pub segment_index: i64,
    pub distance_along: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eta: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Battery {
    pub battery_pct: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub voltage: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motor_faults: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

/// The heading is in radians.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Motion {
    pub current_linear_vel: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_linear_vel: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motion_state: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Radar {
    pub obstacle_detected: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distance: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Qr {
    pub qr_code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scanned_at: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogEvent {
    pub level: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

// To the robot.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grip {
    pub action: GripState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actuate {
    pub mode: ActuateMode,
    pub value: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CamToggle {
    pub cam_side: CamSide,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    /// `IDLE`, `MANUAL` or `PAUSED`.
    pub mode: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teach_session_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskAssignment {
    pub task_id: String,
    /// `GO_TO_POINT`, `PICK_DROP`, `CHARGE` or `RUN_MISSION`.
    pub task_type: String,
    pub parameters: TaskParameters,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskParameters {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_point_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_point_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskControl {
    pub task_id: String,
    pub action: TaskAction,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteAssign {
    pub route_id: String,
    pub map_version_id: String,
    pub segments: Vec<RouteSegment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteUpdate {
    pub route_id: String,
    pub segments: Vec<RouteSegment>,
}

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

/// A robot whose schedule runs out stops.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficSchedule {
    pub schedule_id: String,
    pub generated_at: DateTime<Utc>,
    pub horizon_ms: i64,
    pub points: Vec<SchedulePoint>,
    /// The route that this is for, and how many of its segments the robot may drive, counted from its start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted_segments: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulePoint {
    pub t_ms: i64,
    pub target_vel: f64,
}
