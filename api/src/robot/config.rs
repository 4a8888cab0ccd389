//! A robot's config: its motion limits, runtime mode and feature flags. It is a smaller view of
//! its settings, in other words, and is stored as those.

use retrace_domain::{
    RobotId,
    robot::{FeatureFlags, Limits, MoveLimits, Robot, RuntimeMode, Settings, SettingsStatus},
    user::Role,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Reply, Result, Routes},
    resource,
};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .get("/robots/{id}/config", Role::Viewer, get)
        .operation(
            "getRobotConfig",
            "Its motion limits, runtime mode and feature flags",
        )
        .takes(&[Param::AS_OF]);
    routes
        .put("/robots/{id}/config", Role::Admin, set)
        .operation("setRobotConfig", "Set some of them. The rest stay");
}

async fn get(call: Call) -> Result<Reply<RobotConfig>> {
    let robot = resource::find::<Robot>(&call).await?;
    Ok(Reply::new(robot.entity.into()).with_etag(robot.sequence))
}

async fn set(call: Call, body: ConfigValues) -> Result<Reply<RobotConfig>> {
    let id = call.id()?;
    let changes = Settings::from(body);
    let robots = &call.fleet().robots;
    let robot = robots.desire_settings(&call.context, &id, &changes).await?;
    Ok(Reply::new(robot.value.into()).with_etag(robot.sequence))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RobotConfig {
    robot_id: RobotId,
    motion_limits: Option<MotionLimits>,
    runtime_mode: RuntimeMode,
    feature_flags: FeatureFlags,
    desired: ConfigValues,
    reported: ConfigValues,
    status: SettingsStatus,
    error: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ConfigValues {
    #[serde(skip_serializing_if = "Option::is_none")]
    motion_limits: Option<MotionLimits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runtime_mode: Option<RuntimeMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    feature_flags: Option<FeatureFlags>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MotionLimits {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_drive_speed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_acceleration: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_deceleration: Option<f64>,
}

impl From<Robot> for RobotConfig {
    fn from(robot: Robot) -> Self {
        let combined = robot.reported.overlaid(&robot.desired);
        Self {
            robot_id: robot.robot_id.clone(),
            motion_limits: ConfigValues::from(&combined).motion_limits,
            runtime_mode: robot.runtime_mode(),
            feature_flags: robot.feature_flags(),
            desired: ConfigValues::from(&robot.desired),
            reported: ConfigValues::from(&robot.reported),
            status: robot.settings_status(),
            error: robot.rejection,
        }
    }
}

impl From<&Settings> for ConfigValues {
    fn from(settings: &Settings) -> Self {
        let drive_limits = settings.limits.and_then(|limits| limits.r#move);
        let motion_limits = drive_limits.map(|drive| MotionLimits {
            max_drive_speed: drive.speed_limit_mps,
            max_acceleration: drive.accel_limit_mps2,
            max_deceleration: drive.decel_limit_mps2,
        });
        Self {
            motion_limits,
            runtime_mode: settings.runtime_mode,
            feature_flags: settings.feature_flags,
        }
    }
}

impl From<ConfigValues> for Settings {
    fn from(config: ConfigValues) -> Self {
        let limits = config.motion_limits.map(|motion| Limits {
            r#move: Some(MoveLimits {
                speed_limit_mps: motion.max_drive_speed,
                accel_limit_mps2: motion.max_acceleration,
                decel_limit_mps2: motion.max_deceleration,
            }),
            ..Limits::default()
        });
        Self {
            limits,
            runtime_mode: config.runtime_mode,
            feature_flags: config.feature_flags,
            ..Self::default()
        }
    }
}
