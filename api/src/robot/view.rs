//! How a robot and its state look to a frontend.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, MapVersionId, RobotId,
    control::WorkingSet,
    robot::*,
    task::{Task, TaskStatus},
};
use retrace_eventlog::now;
use retrace_projections::{Query, Row, Scope};
use retrace_workflows::Fleet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::http::Result;

/// The fleet summary counts the alarms of this long.
const INCIDENT_WINDOW: TimeDelta = TimeDelta::hours(24);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Robot)]
pub(crate) struct RobotView {
    pub(crate) robot_id: RobotId,
    pub(crate) name: String,
    pub(crate) ip: Option<String>,
    pub(crate) site_id: Option<String>,
    pub(crate) map_version_id: Option<MapVersionId>,
    pub(crate) x: Option<f64>,
    pub(crate) y: Option<f64>,
    pub(crate) heading_rad: Option<f64>,
    /// `RUNNING`, `WARNING`, `PAUSED`, `ERROR` or `OFFLINE`.
    pub(crate) state: String,
    pub(crate) mode: Option<String>,
    pub(crate) activity: Activity,
    pub(crate) service: Service,
    /// It was carried away while it was silent.
    pub(crate) is_off_floor: bool,
    pub(crate) retired_at: Option<DateTime>,
    pub(crate) battery: Option<f64>,
    pub(crate) connected: bool,
    pub(crate) last_active: DateTime,
    pub(crate) dialect: Option<String>,
    pub(crate) vendor: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) capabilities: RobotCapabilities,
}

/// Each capability is there under both of its names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RobotCapabilities {
    pub(crate) supports_cam_toggle: bool,
    pub(crate) supports_radar: bool,
    pub(crate) supports_qr_reader: bool,
    pub(crate) supports_hoist: bool,
    pub(crate) supports_telescope: bool,
    pub(crate) supports_grip: bool,
    pub(crate) supports_rotate: bool,
    pub(crate) has_hoist: bool,
    pub(crate) has_telescope: bool,
    pub(crate) has_grip: bool,
    pub(crate) has_rotate: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RobotSession {
    pub(crate) robot_id: RobotId,
    pub(crate) connected: bool,
    pub(crate) last_seen: DateTime,
    pub(crate) runtime_mode: RuntimeMode,
    pub(crate) software_version: Option<String>,
    pub(crate) dialect: Option<String>,
    pub(crate) capabilities: RobotCapabilities,
    pub(crate) feature_flags: FeatureFlags,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = RobotState)]
pub(crate) struct RobotStateView {
    pub(crate) robot_id: RobotId,
    pub(crate) timestamp: DateTime,
    pub(crate) runtime_mode: RuntimeMode,
    pub(crate) mode: String,
    pub(crate) status: String,
    pub(crate) motion_state: String,
    pub(crate) pose: Option<Pose>,
    pub(crate) current_linear_vel: f64,
    pub(crate) target_linear_vel: f64,
    pub(crate) cam_side: Option<String>,
    pub(crate) estop: bool,
    pub(crate) safety_stop_reason: String,
    pub(crate) obstacle_detected: Option<bool>,
    pub(crate) battery_pct: Option<f64>,
    pub(crate) last_qr_code: Option<String>,
    pub(crate) track_position: Option<Value>,
    pub(crate) teach_enabled: bool,
    pub(crate) teach_session_id: Option<String>,
    pub(crate) teach_step_id: Option<String>,
    pub(crate) actuators: Actuators,
    pub(crate) motors: Vec<MotorStatus>,
    pub(crate) error_code: Option<String>,
    pub(crate) error_message: Option<String>,
    pub(crate) localized: Option<bool>,
    /// The robot runs on a simulated PLC.
    pub(crate) mock_plc: Option<bool>,
}

/// In mm, and the rotation in degrees.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Actuators {
    pub(crate) hoist_position: Option<f64>,
    pub(crate) telescope_position: Option<f64>,
    pub(crate) rotate_position: Option<f64>,
    pub(crate) grip_position: Option<f64>,
    pub(crate) grip_state: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RobotTelemetry {
    pub(crate) robot_id: RobotId,
    pub(crate) timestamp: DateTime,
    pub(crate) battery: Option<BatteryTelemetry>,
    pub(crate) health: Option<HealthTelemetry>,
    pub(crate) pose: Option<PoseTelemetry>,
    pub(crate) motion: Option<MotionTelemetry>,
    pub(crate) radar: Option<RadarTelemetry>,
    pub(crate) qr: Option<QrTelemetry>,
    pub(crate) route: Option<RouteTelemetry>,
    pub(crate) actuators: Actuators,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BatteryTelemetry {
    pub(crate) battery_pct: f64,
    pub(crate) voltage: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct HealthTelemetry {
    pub(crate) temperature: Option<f64>,
    pub(crate) motor_faults: Vec<String>,
    pub(crate) last_error: Option<String>,
    pub(crate) uptime_ms: Option<i64>,
}

/// `heading` and `headingRad` are the same.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PoseTelemetry {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) heading: f64,
    pub(crate) heading_rad: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct MotionTelemetry {
    pub(crate) current_linear_vel: f64,
    pub(crate) target_linear_vel: Option<f64>,
    pub(crate) angular_rps: Option<f64>,
    pub(crate) motion_state: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RadarTelemetry {
    pub(crate) obstacle_detected: bool,
    pub(crate) distance: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct QrTelemetry {
    pub(crate) qr_code: String,
    pub(crate) scanned_at: DateTime,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RouteTelemetry {
    pub(crate) route_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) segment_index: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) distance_along: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) node_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) path_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct FleetSummary {
    pub(crate) updated_at: DateTime,
    pub(crate) robot_count: usize,
    pub(crate) online_count: usize,
    /// A robot that is not connected counts as `OFFLINE`.
    pub(crate) robot_counts_by_mode: BTreeMap<String, usize>,
    /// Tasks that a robot has.
    pub(crate) active_task_count: i64,
    pub(crate) queued_task_count: i64,
    /// Alarms of the last 24 hours.
    pub(crate) incident_count_by_severity: BTreeMap<String, i64>,
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn last_seen(robot: &Robot, known: &RobotState) -> DateTime {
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
    pub(crate) fn new(robot: Robot, known: &RobotState, work: &WorkingSet) -> Self {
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
    pub(crate) fn new(robot: &Robot, known: &RobotState) -> Self {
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

impl RobotStateView {
    pub(crate) fn of(robot: &Robot, known: &RobotState) -> Self {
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
    pub(crate) fn of(robot: &Robot, known: &RobotState) -> Self {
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
