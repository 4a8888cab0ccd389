//! The `v1` dialect, on `robots.<kind>.<robotId>`.

use chrono::{DateTime, Utc};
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

words! {
    /// `turn` is the body on the spot, and `rotate` is the actuator.
    Axis as "lowercase" { Move, Turn, Hoist, Telescope, Rotate, Grip }
    ResetType as "UPPERCASE" { Motor, Io }
}

// The robot and its state.
records! {
    IdentityReport {
        display_name?: String,
        vendor?: String,
        model?: String,
        firmware_version?: String,
        capabilities: Capabilities,
    }
    #[serde(default)]
    Capabilities { has_hoist: bool, has_telescope: bool, has_rotate: bool, has_grip: bool }
    StatusReport {
        mode: String,
        /// `RUNNING`, `WARNING`, `PAUSED`, `ERROR` or `OFFLINE`.
        status: String,
        #[serde(default)]
        estop: bool,
        safety_stop_active?: bool,
        safety_stop_reason?: String,
        obstacle_detected?: bool,
        motors?: Vec<MotorStatus>,
        error_code?: String,
        error_message?: String,
        battery_percent?: f64,
        localized?: bool,
        localization_confidence?: f64,
        current_map_id?: String,
        current_map_version_id?: String,
        plc?: PlcConnection,
    }
    MotorStatus {
        /// `MOVE`, `HOIST`, `TELESCOPE`, `ROTATE` or `GRIP`.
        motor: String,
        /// `OFF`, `RUNNING` or `ERROR`.
        state: String,
        error_code?: String,
        error_message?: String,
        updated_at?: String,
    }
    #[serde(default)]
    PlcConnection {
        connected: bool,
        /// The robot runs on a simulated PLC.
        mock: bool,
        last_seen_at?: String,
        last_error?: String,
    }
    TelemetryReport {
        pose: Pose,
        #[serde(default)]
        velocity: Velocity,
        lidar?: LidarStatus,
        qr?: QrScan,
        localization?: LocalizationStatus,
    }
    #[serde(default)]
    Velocity { linear_mps: f64, angular_rps: f64 }
    LidarStatus { obstacle_detected?: bool, nearest_obstacle_meters?: f64, detection_source?: String, fault_code?: String }
    QrScan {
        barcode_type?: String,
        code: String,
        map_id?: String,
        map_version_id?: String,
        anchor_id?: String,
        pose?: Pose,
        ts?: String,
    }
    LocalizationStatus { localized?: bool, method?: String, confidence?: f64, last_fix_at?: String }
    AlarmEvent { severity: String, code: String, message?: String }
}

// Commands.
records! {
    Ack {
        /// The command's `messageId`.
        command_id: String,
        status: AckStatus,
        error?: String,
    }
    ResetMotorError { r#type: String, motor: Axis }
    /// Has `mode` and `value`, or for the grip `state`.
    Actuate { axis: Axis, mode?: ActuateMode, value?: f64, state?: GripState }
    SetMode { mode: String }
}

// Settings. In an apply, whatever is left out stays as it is.
records! {
    Settings { #[serde(default)] schema_version: i64, limits?: Limits, motors?: MotorTuning, io_config?: Value }
    SettingsReset { reset_type: ResetType }
    Limits {
        schema_version?: i64,
        r#move?: MoveLimits,
        hoist?: LinearLimits,
        telescope?: LinearLimits,
        rotate?: RotateLimits,
        grip?: GripLimits,
    }
    MoveLimits { speed_limit_mps?: f64, accel_limit_mps2?: f64, decel_limit_mps2?: f64 }
    LinearLimits { speed_limit_mps?: f64, min_mm?: f64, max_mm?: f64 }
    RotateLimits { speed_limit_deg_per_sec?: f64, min_deg?: f64, max_deg?: f64 }
    GripLimits { speed_limit_mm_per_sec?: f64, min_mm?: f64, max_mm?: f64 }
    MotorTuning { r#move?: LinearTuning, hoist?: LinearTuning, telescope?: LinearTuning, rotate?: RotateTuning, grip?: GripTuning }
    LinearTuning { accel_limit_mps2?: f64, decel_limit_mps2?: f64 }
    RotateTuning { accel_limit_deg_per_sec2?: f64, decel_limit_deg_per_sec2?: f64 }
    GripTuning { accel_limit_mm_per_sec2?: f64, decel_limit_mm_per_sec2?: f64 }
}

// Tasks.
records! {
    TaskAssign {
        task_id: String,
        /// `MOVE_TO_POINT`, `MISSION` or `CUSTOM`.
        task_type: String,
        priority?: i32,
        deadline_at?: DateTime<Utc>,
        move_to_point?: MoveToPoint,
        mission?: Mission,
        /// The map that the moves of a mission are to follow.
        map_version_id?: String,
        /// Charge at the destination.
        charge?: bool,
    }
    MoveToPoint { map_id: String, map_version_id: String, destination: Destination }
    /// A node, a point, or `x` and `y`.
    Destination { node_id?: String, point_id?: String, x?: f64, y?: f64 }
    Mission { mission_id: String, version: u32, steps: Vec<Step> }
    TaskRef { task_id: String }
    TaskControl { task_id: String, action: TaskAction }
    TaskProgress {
        task_id: String,
        #[serde(default)]
        status: String,
        /// The `stepId` of the step that is running.
        step?: String,
        /// From 0 to 1.
        progress?: f64,
        eta_seconds_remaining?: f64,
    }
    TaskDelayed { task_id: String, reason_code: String, reason_message?: String }
    TaskFailed { task_id: String, error_code: String, error_message?: String }
}

// Routes and traffic.
records! {
    RouteRequest {
        task_id?: String,
        #[serde(default)]
        map_id: String,
        map_version_id: String,
        start: Pose,
        destination: Destination,
        actions_at_destination_seconds?: f64,
        constraints?: RouteConstraints,
    }
    RouteConstraints { max_speed_mps?: f64, avoid_node_ids?: Vec<String>, avoid_path_ids?: Vec<String> }
    RouteResponse {
        task_id?: String,
        route_id: String,
        eta_seconds_total: f64,
        segments: Vec<RouteSegment>,
        steps: Vec<RouteStep>,
        /// Why there is no route.
        error?: String,
    }
    RouteStep { node_id: String, x: f64, y: f64, eta_seconds: f64 }
    TrafficState {
        map_id?: String,
        map_version_id?: String,
        pose: Pose,
        velocity_mps?: f64,
        current_node_id?: String,
        current_path_id?: String,
        route_id?: String,
        braking_distance_meters?: f64,
        action_time_seconds_remaining?: f64,
    }
    TrafficControl {
        allow_enter_node_id?: String,
        allow_enter_path_id?: String,
        max_speed_mps?: f64,
        target_speed_mps?: f64,
        hold_at_node_id?: String,
        reservation_window?: Window,
        action_window?: Window,
        /// The route that this is for, and how many of its segments the robot may drive, counted from its start.
        route_id?: String,
        granted_segments?: usize,
    }
    Window { start_at: DateTime<Utc>, end_at: DateTime<Utc> }
}

// Teaching.
records! {
    Empty {}
    SessionRef { session_id: String }
    Jog {
        axis: Axis,
        /// 1 or -1.
        direction: i8,
        /// In the unit of the axis's speed limit. For `turn`, in degrees a second.
        speed: f64,
        duration_ms: u32,
    }
    ReplayMission { mission_id: String, mission_version?: u32, mission: Mission }
    TeachState { mode: String, #[serde(default)] actuator: ActuatorState, replay?: ReplayState, pose?: Pose }
    ActuatorState { hoist_mm?: f64, telescope_mm?: f64, rotate_deg?: f64, grip_mm?: f64 }
    ReplayState { mission_id: String, mission_version?: u32, step_id?: String, status: String }
}
