//! A robot's settings: its limits, its motor tuning and its I/O.

use retrace_domain::{
    RobotId,
    robot::{Limits, MotorTuning, ResetType, Robot, Settings, SettingsStatus},
    user::Role,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/robots/{id}/settings", Role::Viewer, get)
        .operation("getRobotSettings", "Its settings, desired and reported")
        .takes(&[Param::AS_OF]);
    routes
        .put("/robots/{id}/settings", Role::Admin, set)
        .operation("setRobotSettings", "Set some settings. The rest stay");
    routes
        .post("/robots/{id}/settings/reset", Role::Admin, reset)
        .operation("resetRobotSettings", "Reset its motor tuning or its I/O");
}

async fn get(call: Call) -> Result<Reply<RobotSettings>> {
    let robot = resource::find::<Robot>(&call).await?;
    Ok(Reply::new(robot.entity.into()).with_etag(robot.sequence))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SettingsChanges {
    #[expect(dead_code, reason = "clients may send it, and there is only one")]
    schema_version: Option<i64>,
    limits: Option<Limits>,
    motors: Option<MotorTuning>,
    io_config: Option<Value>,
}

async fn set(call: Call, body: SettingsChanges) -> Result<Reply<RobotSettings>> {
    let changes = Settings {
        limits: body.limits,
        motors: body.motors,
        io_config: body.io_config,
        ..Settings::default()
    };
    let id = call.id()?;
    let robots = &call.fleet().robots;
    let robot = robots.desire_settings(&call.context, &id, &changes).await?;
    Ok(Reply::new(robot.value.into()).with_etag(robot.sequence))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SettingsReset {
    reset_type: ResetType,
}

async fn reset(call: Call, body: SettingsReset) -> Result<Reply<RobotSettings>> {
    let robots = &call.fleet().robots;
    let robot = robots
        .reset_settings(&call.context, &call.id()?, body.reset_type)
        .await?;
    Ok(Reply::new(robot.value.into()).with_etag(robot.sequence))
}

/// At the top are the reported settings with the desired ones laid over them.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RobotSettings {
    robot_id: RobotId,
    limits: Option<Limits>,
    motors: Option<MotorTuning>,
    io_config: Option<Value>,
    desired: Settings,
    reported: Settings,
    status: SettingsStatus,
    /// Why the robot refused them.
    error: Option<String>,
}

impl From<Robot> for RobotSettings {
    fn from(robot: Robot) -> Self {
        let combined = robot.reported.overlaid(&robot.desired);
        let status = robot.settings_status();
        Self {
            robot_id: robot.robot_id,
            limits: combined.limits,
            motors: combined.motors,
            io_config: combined.io_config,
            desired: robot.desired,
            reported: robot.reported,
            status,
            error: robot.rejection,
        }
    }
}
