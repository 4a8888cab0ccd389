//! The `classic` dialect, on `robot.<robotId>.<kind>`.

use chrono::{DateTime, Utc};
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

words! {
    AckStatus as "UPPERCASE" {
        #[serde(alias = "OK", alias = "ACCEPTED")]
        Ack,
        #[serde(alias = "ERROR", alias = "REJECTED")]
        Nak,
    }
}

// From the robot.
records! {
    CommandAck { correlation_id?: String, status: AckStatus, reason?: String }
    Hello { software_version?: String, runtime_mode?: RuntimeMode, capabilities: Capabilities, feature_flags?: FeatureFlags }
    #[serde(default)]
    Capabilities {
        supports_cam_toggle: bool,
        supports_radar: bool,
        supports_qr_reader: bool,
        supports_hoist: bool,
        supports_telescope: bool,
        supports_grip: bool,
        supports_rotate: bool,
    }
    FeatureFlags { #[serde(default)] telescope_enabled: bool }
    Heartbeat { #[serde(default)] uptime_ms: i64, last_error?: String }
    /// In a `state.event`, whatever is left out stays as it was.
    State {
        robot_id?: String,
        timestamp?: String,
        runtime_mode?: String,
        mode?: String,
        motion_state?: String,
        current_linear_vel?: f64,
        target_linear_vel?: f64,
        cam_side?: String,
        safety_stop_reason?: String,
        battery_pct?: f64,
        last_qr_code?: String,
        track_position?: Value,
        teach_enabled?: bool,
        teach_session_id?: String,
        teach_step_id?: String,
        actuators?: Actuators,
    }
    /// Positions are in mm, and the rotation in degrees.
    Actuators { hoist_position?: f64, telescope_position?: f64, grip_state?: String, rotate_position?: f64 }
    StateEvent { #[serde(default)] changed_fields: Vec<String>, state: State }
    TaskEvent {
        task_id: String,
        /// `ASSIGNED`, `RUNNING`, `PAUSED`, `COMPLETED`, `FAILED` or `CANCELED`.
        status: String,
        /// While a mission runs, the `stepId` of its step. For a failure, the reason.
        detail?: String,
    }
    RouteProgress { route_id: String, segment_index: i64, distance_along: f64, eta?: String }
    Battery { battery_pct: f64, voltage?: f64 }
    Health { temperature?: f64, motor_faults?: Vec<String>, last_error?: String }
    /// The heading is in radians.
    Pose { x: f64, y: f64, heading?: f64 }
    Motion { current_linear_vel: f64, target_linear_vel?: f64, motion_state?: String }
    Radar { obstacle_detected: bool, distance?: f64 }
    Qr { qr_code: String, scanned_at?: String }
    LogEvent { level: String, message: String, detail?: String }
}

// To the robot.
records! {
    Grip { action: GripState }
    Actuate { mode: ActuateMode, value: f64 }
    CamToggle { cam_side: CamSide }
    SetMode {
        /// `IDLE`, `MANUAL` or `PAUSED`.
        mode: String,
        teach_enabled?: bool,
        teach_session_id?: String,
    }
    TaskAssignment {
        task_id: String,
        /// `GO_TO_POINT`, `PICK_DROP`, `CHARGE` or `RUN_MISSION`.
        task_type: String,
        parameters: TaskParameters,
        mission_id?: String,
        map_version_id?: String,
    }
    TaskParameters { point_id?: String, from_point_id?: String, to_point_id?: String, mission_id?: String, steps?: Vec<Step> }
    TaskControl { task_id: String, action: TaskAction }
    RouteAssign { route_id: String, map_version_id: String, segments: Vec<RouteSegment> }
    RouteUpdate { route_id: String, segments: Vec<RouteSegment> }
    MotionLimits { max_drive_speed: f64, max_acceleration: f64, max_deceleration: f64 }
    RuntimeModeConfig { runtime_mode: RuntimeMode }
    /// A robot whose schedule runs out stops.
    TrafficSchedule {
        schedule_id: String,
        generated_at: DateTime<Utc>,
        horizon_ms: i64,
        points: Vec<SchedulePoint>,
        /// The route that this is for, and how many of its segments the robot may drive, counted from its start.
        route_id?: String,
        granted_segments?: usize,
    }
    SchedulePoint { t_ms: i64, target_vel: f64 }
}
