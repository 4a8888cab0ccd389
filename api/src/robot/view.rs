//! How a robot and its state look to a frontend.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, MapVersionId, RobotId,
    control::WorkingSet,
    records,
    robot::*,
    task::{Task, TaskStatus},
};
use retrace_eventlog::now;
use retrace_projections::{Query, Row, Scope};
use retrace_workflows::Fleet;
use serde_json::Value;

use crate::http::Result;

/// The fleet summary counts the alarms of this long.
const INCIDENT_WINDOW: TimeDelta = TimeDelta::hours(24);

records! {
    #[schema(as = Robot)]
    pub(crate) struct RobotView {
        robot_id: RobotId,
        name: String,
        ip: Option<String>,
        site_id: Option<String>,
        map_version_id: Option<MapVersionId>,
        x: Option<f64>,
        y: Option<f64>,
        heading_rad: Option<f64>,
        /// `RUNNING`, `WARNING`, `PAUSED`, `ERROR` or `OFFLINE`.
        state: String,
        mode: Option<String>,
        activity: Activity,
        service: Service,
        /// It was carried away while it was silent.
        is_off_floor: bool,
        retired_at: Option<DateTime>,
        battery: Option<f64>,
        connected: bool,
        last_active: DateTime,
        dialect: Option<String>,
        vendor: Option<String>,
        model: Option<String>,
        capabilities: RobotCapabilities,
    }

    /// Each capability is there under both of its names.
    pub(crate) struct RobotCapabilities {
        supports_cam_toggle: bool,
        supports_radar: bool,
        supports_qr_reader: bool,
        supports_hoist: bool,
        supports_telescope: bool,
        supports_grip: bool,
        supports_rotate: bool,
        has_hoist: bool,
        has_telescope: bool,
        has_grip: bool,
        has_rotate: bool,
    }

    pub(crate) struct RobotSession {
        robot_id: RobotId,
        connected: bool,
        last_seen: DateTime,
        runtime_mode: RuntimeMode,
        software_version: Option<String>,
        dialect: Option<String>,
        capabilities: RobotCapabilities,
        feature_flags: FeatureFlags,
    }

    pub(crate) struct RobotState {
        robot_id: RobotId,
        timestamp: DateTime,
        runtime_mode: RuntimeMode,
        mode: String,
        status: String,
        motion_state: String,
        pose: Option<Pose>,
        current_linear_vel: f64,
        target_linear_vel: f64,
        cam_side: Option<String>,
        estop: bool,
        safety_stop_reason: String,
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
    }
    /// In mm, and the rotation in degrees.
    pub(crate) struct Actuators {
        hoist_position: Option<f64>,
        telescope_position: Option<f64>,
        rotate_position: Option<f64>,
        grip_position: Option<f64>,
        grip_state: Option<String>,
    }

    pub(crate) struct RobotTelemetry {
        robot_id: RobotId,
        timestamp: DateTime,
        battery: Option<BatteryTelemetry>,
        health: Option<HealthTelemetry>,
        pose: Option<PoseTelemetry>,
        motion: Option<MotionTelemetry>,
        radar: Option<RadarTelemetry>,
        qr: Option<QrTelemetry>,
        route: Option<RouteTelemetry>,
        actuators: Actuators,
    }
    pub(crate) struct BatteryTelemetry { battery_pct: f64, voltage: Option<f64> }
    pub(crate) struct HealthTelemetry { temperature: Option<f64>, motor_faults: Vec<String>, last_error: Option<String>, uptime_ms: Option<i64> }
    /// `heading` and `headingRad` are the same.
    pub(crate) struct PoseTelemetry { x: f64, y: f64, heading: f64, heading_rad: f64 }
    pub(crate) struct MotionTelemetry { current_linear_vel: f64, target_linear_vel: Option<f64>, angular_rps: Option<f64>, motion_state: String }
    pub(crate) struct RadarTelemetry { obstacle_detected: bool, distance: Option<f64> }
    pub(crate) struct QrTelemetry { qr_code: String, scanned_at: DateTime }
    pub(crate) struct RouteTelemetry { route_id: String, segment_index?: i64, distance_along?: f64, node_id?: String, path_id?: String }

    pub(crate) struct FleetSummary {
        updated_at: DateTime,
        robot_count: usize,
        online_count: usize,
        /// A robot that is not connected counts as `OFFLINE`.
        robot_counts_by_mode: BTreeMap<String, usize>,
        /// Tasks that a robot has.
        active_task_count: i64,
        queued_task_count: i64,
        /// Alarms of the last 24 hours.
        incident_count_by_severity: BTreeMap<String, i64>,
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn last_seen(robot: &Robot, known: &Known) -> DateTime {
    known.at.unwrap_or(robot.since)
}

fn motion_state(state: &Reading) -> String {
    let moving = [state.linear_mps, state.angular_rps]
        .into_iter()
        .flatten()
        .any(|speed| speed.abs() > 0.001);
    state
        .motion_state
        .clone()
        .unwrap_or_else(|| if moving { "MOVING" } else { "STOPPED" }.into())
}

impl RobotCapabilities {
    fn of(robot: &Robot) -> Self {
        let Identity {
            capabilities:
                Capabilities {
                    has_hoist,
                    has_telescope,
                    has_rotate,
                    has_grip,
                    has_cam_toggle,
                },
            has_radar,
            has_qr_reader,
            ..
        } = robot.identity.clone().unwrap_or_default();
        Self {
            supports_cam_toggle: has_cam_toggle,
            supports_radar: has_radar,
            supports_qr_reader: has_qr_reader,
            supports_hoist: has_hoist,
            supports_telescope: has_telescope,
            supports_grip: has_grip,
            supports_rotate: has_rotate,
            has_hoist,
            has_telescope,
            has_grip,
            has_rotate,
        }
    }
}

impl RobotView {
    pub(crate) fn new(robot: Robot, known: &Known, work: &WorkingSet) -> Self {
        let state = known.reading();
        let identity = robot.identity.clone().unwrap_or_default();
        let task = work.active_task_of(&robot.robot_id);
        Self {
            activity: Condition {
                robot: &robot,
                state: known,
            }
            .activity(task, work.is_in_teach_session(&robot.robot_id)),
            service: robot.service,
            is_off_floor: robot.is_off_floor,
            retired_at: robot.retired_at,
            name: robot.name().to_owned(),
            map_version_id: robot.map(),
            x: state.pose.map(|pose| pose.x),
            y: state.pose.map(|pose| pose.y),
            heading_rad: state.pose.map(|pose| pose.heading_rad),
            state: if robot.connected {
                state.health()
            } else {
                "OFFLINE"
            }
            .to_owned(),
            mode: state.mode,
            battery: state.battery_pct,
            connected: robot.connected,
            last_active: last_seen(&robot, known),
            dialect: filled(Some(identity.dialect)),
            vendor: identity.vendor,
            model: identity.model,
            capabilities: RobotCapabilities::of(&robot),
            ip: robot.registration.ip,
            site_id: robot.registration.site_id,
            robot_id: robot.robot_id,
        }
    }
}

impl From<Robot> for RobotView {
    fn from(robot: Robot) -> Self {
        let known = robot.last_state.clone();
        Self::new(robot, &known, &WorkingSet::default())
    }
}

impl RobotSession {
    pub(crate) fn new(robot: &Robot, known: &Known) -> Self {
        Self {
            robot_id: robot.robot_id.clone(),
            connected: robot.connected,
            last_seen: last_seen(robot, known),
            runtime_mode: robot.runtime_mode(),
            software_version: robot
                .identity
                .as_ref()
                .and_then(|identity| identity.software_version.clone()),
            dialect: robot
                .identity
                .as_ref()
                .map(|identity| identity.dialect.clone()),
            capabilities: RobotCapabilities::of(robot),
            feature_flags: robot.feature_flags(),
        }
    }
}

impl Actuators {
    fn of(state: &Reading) -> Self {
        Self {
            hoist_position: state.hoist_mm,
            telescope_position: state.telescope_mm,
            rotate_position: state.rotate_deg,
            grip_position: state.grip_mm,
            grip_state: state.grip_state.clone(),
        }
    }
}

impl RobotState {
    pub(crate) fn of(robot: &Robot, known: &Known) -> Self {
        Self::new(
            robot.robot_id.clone(),
            robot.runtime_mode(),
            last_seen(robot, known),
            known.reading(),
        )
    }

    pub(crate) fn new(
        robot_id: RobotId,
        runtime_mode: RuntimeMode,
        timestamp: DateTime,
        state: Reading,
    ) -> Self {
        let safety_stop_reason = state.safety_stop().unwrap_or("NONE").to_owned();
        Self {
            status: state.health().to_owned(),
            motion_state: motion_state(&state),
            actuators: Actuators::of(&state),
            estop: state.estop.unwrap_or(safety_stop_reason == "ESTOP"),
            mode: state.mode.unwrap_or_else(|| "UNKNOWN".into()),
            pose: state.pose,
            current_linear_vel: state.linear_mps.unwrap_or(0.0),
            target_linear_vel: state.target_linear_mps.or(state.linear_mps).unwrap_or(0.0),
            cam_side: state.cam_side,
            obstacle_detected: state.obstacle_detected,
            battery_pct: state.battery_pct,
            last_qr_code: state.qr_code,
            track_position: state.track_position,
            teach_enabled: state.teach_enabled.unwrap_or(false),
            teach_session_id: filled(state.teach_session_id),
            teach_step_id: filled(state.teach_step_id),
            motors: state.motors.unwrap_or_default(),
            error_code: filled(state.error_code),
            error_message: filled(state.error_message),
            localized: state.localized,
            mock_plc: state.mock_plc,
            robot_id,
            timestamp,
            runtime_mode,
            safety_stop_reason,
        }
    }
}

impl RobotTelemetry {
    pub(crate) fn of(robot: &Robot, known: &Known) -> Self {
        let state = known.reading();
        let has_health = state.motors.is_some() || state.uptime_ms.is_some();
        Self {
            robot_id: robot.robot_id.clone(),
            timestamp: last_seen(robot, known),
            battery: state.battery_pct.map(|battery_pct| BatteryTelemetry {
                battery_pct,
                voltage: state.voltage,
            }),
            health: has_health.then(|| HealthTelemetry {
                temperature: state.temperature,
                motor_faults: state.motor_faults(),
                last_error: filled(state.error_message.clone()),
                uptime_ms: state.uptime_ms,
            }),
            pose: state.pose.map(|Pose { x, y, heading_rad }| PoseTelemetry {
                x,
                y,
                heading: heading_rad,
                heading_rad,
            }),
            motion: state.linear_mps.map(|current_linear_vel| MotionTelemetry {
                current_linear_vel,
                target_linear_vel: state.target_linear_mps,
                angular_rps: state.angular_rps,
                motion_state: motion_state(&state),
            }),
            radar: state
                .obstacle_detected
                .map(|obstacle_detected| RadarTelemetry {
                    obstacle_detected,
                    distance: state.obstacle_meters,
                }),
            qr: known
                .qr_code
                .clone()
                .map(|(scanned_at, qr_code)| QrTelemetry {
                    qr_code,
                    scanned_at,
                }),
            actuators: Actuators::of(&state),
            route: filled(state.route_id).map(|route_id| RouteTelemetry {
                route_id,
                segment_index: state.segment_index,
                distance_along: state.distance_along,
                node_id: filled(state.node_id),
                path_id: filled(state.path_id),
            }),
        }
    }
}

impl FleetSummary {
    /// Simulated robots, their tasks and their alarms don't count.
    pub(crate) async fn of(fleet: &Fleet, scope: &Scope, robots: &[Row<Robot>]) -> Result<Self> {
        let (live, simulated): (Vec<&Robot>, Vec<&Robot>) = robots
            .iter()
            .map(|row| &row.entity)
            .partition(|robot| robot.simulation.is_none());
        let online: Vec<&Robot> = live
            .iter()
            .copied()
            .filter(|robot| robot.connected)
            .collect();
        let states = fleet.views.states(&online, None).await?;
        let modes = states
            .into_iter()
            .map(|known| known.mode.map_or("UNKNOWN".into(), |(_, mode)| mode));
        let mut robot_counts_by_mode = BTreeMap::new();
        for mode in modes.chain(std::iter::repeat_n(
            "OFFLINE".to_owned(),
            live.len() - online.len(),
        )) {
            *robot_counts_by_mode.entry(mode).or_default() += 1;
        }

        let active = Query::within(scope).with(
            "status",
            [
                TaskStatus::Assigned,
                TaskStatus::Running,
                TaskStatus::Paused,
            ],
        );
        let active_tasks = fleet.views.all::<Task>(active).await?;
        let is_simulated = |task: &Task| {
            simulated
                .iter()
                .any(|robot| task.robot_id.as_ref() == Some(&robot.robot_id))
        };
        let queued = Query::within(scope).with("status", [TaskStatus::Queued]);
        let live_ids: Vec<String> = live
            .iter()
            .map(|robot| robot.robot_id.to_string())
            .collect();
        Ok(Self {
            updated_at: now(),
            robot_count: live.len(),
            online_count: online.len(),
            robot_counts_by_mode,
            active_task_count: active_tasks
                .iter()
                .filter(|row| !is_simulated(&row.entity))
                .count() as i64,
            queued_task_count: fleet.views.count::<Task>(queued).await?,
            incident_count_by_severity: fleet
                .views
                .alarm_counts(&live_ids, now() - INCIDENT_WINDOW)
                .await?,
        })
    }
}
