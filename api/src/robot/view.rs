//! How a robot and its connection look in a response.

use retrace_domain::{
    DateTime, MapVersionId, RobotId,
    control::WorkingSet,
    map::Spot,
    robot::{
        Activity, Condition, FeatureFlags, Footprint, Load, ReportedMode, ReportedStatus, Robot,
        RobotDialect, RobotState, RuntimeMode, Service,
    },
    vehicle_order::Vehicle,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::state::last_seen;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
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
    /// The level of its map that it is on.
    level: Option<String>,
    /// The one that an Admin gave it, or else that of its factsheet.
    footprint: Option<Footprint>,
    loaded_footprint: Option<Footprint>,
    vehicle_type: Option<String>,
    /// `RUNNING`, `WARNING`, `PAUSED`, `ERROR` or `OFFLINE`.
    #[schema(value_type = String)]
    state: ReportedStatus,
    #[schema(value_type = Option<String>)]
    mode: Option<ReportedMode>,
    activity: Activity,
    #[serde(skip_serializing_if = "Option::is_none")]
    load: Option<Load>,
    service: Service,
    /// It was carried away while it was silent.
    is_off_floor: bool,
    retired_at: Option<DateTime>,
    battery: Option<f64>,
    connected: bool,
    last_active: DateTime,
    #[schema(value_type = Option<String>)]
    dialect: Option<RobotDialect>,
    vendor: Option<String>,
    model: Option<String>,
    /// Of a VDA 5050 vehicle: its topics, its version and its factsheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    vehicle: Option<Vehicle>,
    capabilities: RobotCapabilities,
}

impl RobotView {
    /// `work` holds the robot's task or teach session, if it has one.
    pub(super) fn new(robot: Robot, state: &RobotState, work: &WorkingSet) -> Self {
        let reading = state.reading();
        let status = if robot.connected {
            reading.health()
        } else {
            ReportedStatus::Offline
        };
        let condition = Condition {
            robot: &robot,
            state,
        };
        let task = work.work_of(&robot.robot_id);
        let is_being_taught = work.is_in_teach_session(&robot.robot_id);
        let identity = robot.identity.clone().unwrap_or_default();
        let has_dialect = identity.dialect != RobotDialect::Unknown;

        Self {
            robot_id: robot.robot_id.clone(),
            name: robot.name().to_owned(),
            ip: robot.registration.ip.clone(),
            site_id: robot.registration.site_id.clone(),
            map_version_id: robot.map(),
            x: reading.pose.map(|pose| pose.x),
            y: reading.pose.map(|pose| pose.y),
            heading_rad: reading.pose.map(|pose| pose.heading_rad),
            level: robot.level.as_ref().map(|level| level.name.clone()),
            footprint: robot.footprint(),
            loaded_footprint: robot.registration.loaded_footprint,
            vehicle_type: robot.registration.vehicle_type.clone(),
            state: status,
            mode: reading.mode,
            activity: condition.activity(task, is_being_taught),
            load: robot.load.clone(),
            service: robot.service,
            is_off_floor: robot.is_off_floor,
            retired_at: robot.retired_at,
            battery: reading.battery_pct,
            connected: robot.connected,
            last_active: last_seen(&robot, state),
            dialect: has_dialect.then_some(identity.dialect),
            vendor: identity.vendor,
            model: identity.model,
            vehicle: robot.vehicle().cloned(),
            capabilities: RobotCapabilities::of(&robot),
        }
    }

    pub(super) fn placed_at(mut self, spot: Option<Spot>) -> Self {
        if let Some(Spot { x, y, .. }) = spot {
            self.x = Some(x);
            self.y = Some(y);
        }
        self
    }
}

/// With only the state that the robot's own events hold, and no work.
impl From<Robot> for RobotView {
    fn from(robot: Robot) -> Self {
        let state = robot.last_state.clone();
        Self::new(robot, &state, &WorkingSet::default())
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RobotSession {
    robot_id: RobotId,
    connected: bool,
    last_seen: DateTime,
    runtime_mode: RuntimeMode,
    software_version: Option<String>,
    #[schema(value_type = Option<String>)]
    dialect: Option<RobotDialect>,
    capabilities: RobotCapabilities,
    feature_flags: FeatureFlags,
}

impl RobotSession {
    pub(crate) fn of(robot: &Robot, state: &RobotState) -> Self {
        let identity = robot.identity.as_ref();
        Self {
            robot_id: robot.robot_id.clone(),
            connected: robot.connected,
            last_seen: last_seen(robot, state),
            runtime_mode: robot.runtime_mode(),
            software_version: identity.and_then(|identity| identity.software_version.clone()),
            dialect: identity.map(|identity| identity.dialect.clone()),
            capabilities: RobotCapabilities::of(robot),
            feature_flags: robot.feature_flags(),
        }
    }
}

/// Each capability is there under both of its names.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RobotCapabilities {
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

impl RobotCapabilities {
    fn of(robot: &Robot) -> Self {
        let identity = robot.identity.clone().unwrap_or_default();
        let capabilities = identity.capabilities;
        Self {
            supports_cam_toggle: capabilities.has_cam_toggle,
            supports_radar: identity.has_radar,
            supports_qr_reader: identity.has_qr_reader,
            supports_hoist: capabilities.has_hoist,
            supports_telescope: capabilities.has_telescope,
            supports_grip: capabilities.has_grip,
            supports_rotate: capabilities.has_rotate,
            has_hoist: capabilities.has_hoist,
            has_telescope: capabilities.has_telescope,
            has_grip: capabilities.has_grip,
            has_rotate: capabilities.has_rotate,
        }
    }
}
