//! The `v1` dialect, on `robots.<kind>.<robotId>`.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::mission::AckStatus;
use crate::mission::{ActuateMode, GripState, Pose, RouteSegment, Step, TaskAction};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<P> {
    #[serde(default)]
    pub schema_version: i64,
    #[serde(default)]
    pub r#type: String,
    /// If given, it must be the id in the subject.
    #[serde(default)]
    pub robot_id: String,
    /// A fact that is sent again under the same id takes effect once.
    #[serde(default)]
    pub message_id: String,
    #[serde(default, deserialize_with = "crate::json::optional_time")]
    pub ts: Option<DateTime<Utc>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    /// A robot must not obey the command after this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    pub payload: P,
}

impl<P> Envelope<P> {
    fn map<Q>(self, wrap: fn(P) -> Q) -> Envelope<Q> {
        let Self {
            schema_version,
            r#type,
            robot_id,
            message_id,
            ts,
            correlation_id,
            expires_at,
            payload,
        } = self;
        Envelope {
            schema_version,
            r#type,
            robot_id,
            message_id,
            ts,
            correlation_id,
            expires_at,
            payload: wrap(payload),
        }
    }
}

messages! {
    /// The subject gives the message. The envelope's `type` is not checked.
    FromRobot {
        Identity(IdentityReport) = "identity",
        Status(StatusReport) = "status",
        Telemetry(TelemetryReport) = "telemetry",
        Alarm(AlarmEvent) = "alarm",
        CommandAck(Ack) = "cmd.ack",
        SettingsReport(Settings) = "settings.report",
        SettingsAck(Ack) = "settings.ack",
        TaskProgress(TaskProgress) = "task.progress",
        TaskDelayed(TaskDelayed) = "task.delayed",
        TaskFailed(TaskFailed) = "task.failed",
        TaskDone(TaskRef) = "task.done",
        RouteRequest(RouteRequest) = "route.request",
        TrafficState(TrafficState) = "traffic.state",
        TeachState(TeachState) = "teach.state",
    }
}

messages! {
    ToRobot {
        TeachStart(SessionRef) = "teach.control" as "teach.start",
        TeachStop(SessionRef) = "teach.control" as "teach.stop",
        TeachSetMode(SetMode) = "teach.control" as "teach.setMode",
        Jog(Jog) = "teach.control" as "teach.jog",
        GoToPose(Pose) = "teach.control" as "teach.goToPose",
        Halt(Empty) = "teach.control" as "teach.halt",
        RequestSnapshot(Empty) = "teach.control" as "teach.requestSnapshot",
        ReplayMission(ReplayMission) = "teach.control" as "teach.replayMission",
        ResetMotorError(ResetMotorError) = "cmd" as "cmd.resetMotorError",
        Actuate(Actuate) = "cmd" as "cmd.actuate",
        SetMode(SetMode) = "cmd" as "cmd.setMode",
        SettingsApply(Settings) = "settings.apply",
        SettingsReset(SettingsReset) = "settings.reset",
        TaskAssign(TaskAssign) = "task.assign",
        TaskCancel(TaskRef) = "task.cancel",
        TaskControl(TaskControl) = "task.control",
        RouteResponse(RouteResponse) = "route.response",
        TrafficControl(TrafficControl) = "traffic.control",
    }
}

/// `turn` is the body on the spot, and `rotate` is the actuator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    #[default]
    Move,
    Turn,
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ResetType {
    #[default]
    Motor,
    Io,
}

// The robot and its state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdentityReport {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub firmware_version: Option<String>,
    pub capabilities: Capabilities,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Capabilities {
    pub has_hoist: bool,
    pub has_telescope: bool,
    pub has_rotate: bool,
    pub has_grip: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusReport {
    pub mode: String,
    /// `RUNNING`, `WARNING`, `PAUSED`, `ERROR` or `OFFLINE`.
    pub status: String,
    #[serde(default)]
    pub estop: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_stop_active: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub safety_stop_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle_detected: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motors: Option<Vec<MotorStatus>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_percent: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localized: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localization_confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_map_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_map_version_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plc: Option<PlcConnection>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotorStatus {
    /// `MOVE`, `HOIST`, `TELESCOPE`, `ROTATE` or `GRIP`.
    pub motor: String,
    /// `OFF`, `RUNNING` or `ERROR`.
    pub state: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PlcConnection {
    pub connected: bool,
    /// The robot runs on a simulated PLC.
    pub mock: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_seen_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TelemetryReport {
    pub pose: Pose,
    #[serde(default)]
    pub velocity: Velocity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lidar: Option<LidarStatus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub qr: Option<QrScan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localization: Option<LocalizationStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Velocity {
    pub linear_mps: f64,
    pub angular_rps: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LidarStatus {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle_detected: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest_obstacle_meters: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detection_source: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault_code: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QrScan {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barcode_type: Option<String>,
    pub code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ts: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalizationStatus {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub localized: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_fix_at: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlarmEvent {
    pub severity: String,
    pub code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

// Commands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ack {
    /// The command's `messageId`.
    pub command_id: String,
    pub status: AckStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResetMotorError {
    pub r#type: String,
    pub motor: Axis,
}

/// Has `mode` and `value`, or for the grip `state`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actuate {
    pub axis: Axis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<ActuateMode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<GripState>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    pub mode: String,
}

// Settings. In an apply, whatever is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    #[serde(default)]
    pub schema_version: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub motors: Option<MotorTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub io_config: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SettingsReset {
    pub reset_type: ResetType,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#move: Option<MoveLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist: Option<LinearLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope: Option<LinearLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate: Option<RotateLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip: Option<GripLimits>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinearLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mps: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_deg_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_deg: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GripLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed_limit_mm_per_sec: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_mm: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MotorTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#move: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope: Option<LinearTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate: Option<RotateTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip: Option<GripTuning>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinearTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mps2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mps2: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RotateTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_deg_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_deg_per_sec2: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GripTuning {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_limit_mm_per_sec2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decel_limit_mm_per_sec2: Option<f64>,
}

// Tasks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskAssign {
    pub task_id: String,
    /// `MOVE_TO_POINT`, `MISSION` or `CUSTOM`.
    pub task_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_at: Option<DateTime<Utc>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub move_to_point: Option<MoveToPoint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission: Option<Mission>,
    /// The map that the moves of a mission are to follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_version_id: Option<String>,
    /// Charge at the destination.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charge: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveToPoint {
    pub map_id: String,
    pub map_version_id: String,
    pub destination: Destination,
}

/// A node, a point, or `x` and `y`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Destination {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub x: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Mission {
    pub mission_id: String,
    pub version: u32,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskRef {
    pub task_id: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskControl {
    pub task_id: String,
    pub action: TaskAction,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskProgress {
    pub task_id: String,
    #[serde(default)]
    pub status: String,
    /// The `stepId` of the step that is running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// From 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eta_seconds_remaining: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskDelayed {
    pub task_id: String,
    pub reason_code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_message: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskFailed {
    pub task_id: String,
    pub error_code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

// Routes and traffic.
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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteStep {
    pub node_id: String,
    pub x: f64,
    pub y: f64,
    pub eta_seconds: f64,
}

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold_at_node_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation_window: Option<Window>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action_window: Option<Window>,
    /// The route that this is for, and how many of its segments the robot may drive, counted from its start.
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

// Teaching.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Empty {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRef {
    pub session_id: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Jog {
    pub axis: Axis,
    /// 1 or -1.
    pub direction: i8,
    /// In the unit of the axis's speed limit. For `turn`, in degrees a second.
    pub speed: f64,
    pub duration_ms: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayMission {
    pub mission_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_version: Option<u32>,
    pub mission: Mission,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TeachState {
    pub mode: String,
    #[serde(default)]
    pub actuator: ActuatorState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pose: Option<Pose>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActuatorState {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hoist_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telescope_mm: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotate_deg: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grip_mm: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayState {
    pub mission_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mission_version: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
    pub status: String,
}
