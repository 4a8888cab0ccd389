//! A robot's settings, and its config, which is a smaller view of the same thing.

use retrace_domain::{RobotId, robot::*, user::Role::*};
use retrace_workflows::Versioned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Reply, Result, Routes},
    resource::find_at,
};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/settings getRobotSettings Its settings, desired and reported",
            async |call| Ok(show(find_at(&call).await?.0, RobotSettings::of)),
        )
        .takes([Param::AS_OF]);
    routes.json(
        Admin,
        "PUT /robots/{id}/settings setRobotSettings Set some settings. The rest stay",
        set_settings,
    );
    routes.json(
        Admin,
        "POST /robots/{id}/settings/reset resetRobotSettings Reset its motor tuning or its I/O",
        reset,
    );
    routes
        .plain(
            Viewer,
            "GET /robots/{id}/config getRobotConfig Its motion limits, runtime mode and feature flags",
            async |call| Ok(show(find_at(&call).await?.0, RobotConfig::of)),
        )
        .takes([Param::AS_OF]);
    routes.json(
        Admin,
        "PUT /robots/{id}/config setRobotConfig Set some of them. The rest stay",
        set_config,
    );
}

/// At the top are the reported settings with the desired ones laid over them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SettingsChanges {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema_version: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    motors: Option<MotorTuning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    io_config: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SettingsReset {
    reset_type: ResetType,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ConfigValues {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    motion_limits: Option<MotionLimits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    runtime_mode: Option<RuntimeMode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    feature_flags: Option<FeatureFlags>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MotionLimits {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_drive_speed: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_acceleration: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_deceleration: Option<f64>,
}

impl RobotSettings {
    fn of(robot: Robot) -> Self {
        let (
            Settings {
                limits,
                motors,
                io_config,
                ..
            },
            status,
        ) = (
            robot.reported.overlaid(&robot.desired),
            robot.settings_status(),
        );
        Self {
            robot_id: robot.robot_id,
            limits,
            motors,
            io_config,
            desired: robot.desired,
            reported: robot.reported,
            status,
            error: robot.rejection,
        }
    }
}

impl ConfigValues {
    fn of(settings: &Settings) -> Self {
        let motion_limits = settings
            .limits
            .and_then(|limits| limits.r#move)
            .map(|drive| MotionLimits {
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

impl RobotConfig {
    fn of(robot: Robot) -> Self {
        Self {
            motion_limits: ConfigValues::of(&robot.reported.overlaid(&robot.desired)).motion_limits,
            runtime_mode: robot.runtime_mode(),
            feature_flags: robot.feature_flags(),
            desired: ConfigValues::of(&robot.desired),
            reported: ConfigValues::of(&robot.reported),
            status: robot.settings_status(),
            error: robot.rejection,
            robot_id: robot.robot_id,
        }
    }
}

fn show<T>(robot: Versioned<Robot>, view: fn(Robot) -> T) -> Reply<T> {
    Reply::new(view(robot.value)).tagged(robot.sequence)
}

async fn set_settings(
    call: Call,
    SettingsChanges {
        limits,
        motors,
        io_config,
        ..
    }: SettingsChanges,
) -> Result<Reply<RobotSettings>> {
    let changes = Settings {
        limits,
        motors,
        io_config,
        ..Settings::default()
    };
    Ok(show(
        call.fleet()
            .desire_settings(&call.context, &call.id()?, &changes)
            .await?,
        RobotSettings::of,
    ))
}

async fn reset(
    call: Call,
    SettingsReset { reset_type }: SettingsReset,
) -> Result<Reply<RobotSettings>> {
    Ok(show(
        call.fleet()
            .reset_settings(&call.context, &call.id()?, reset_type)
            .await?,
        RobotSettings::of,
    ))
}

async fn set_config(
    call: Call,
    ConfigValues {
        motion_limits,
        runtime_mode,
        feature_flags,
    }: ConfigValues,
) -> Result<Reply<RobotConfig>> {
    let drive = motion_limits.map(|limits| MoveLimits {
        speed_limit_mps: limits.max_drive_speed,
        accel_limit_mps2: limits.max_acceleration,
        decel_limit_mps2: limits.max_deceleration,
    });
    let changes = Settings {
        limits: drive.map(|drive| Limits {
            r#move: Some(drive),
            ..Limits::default()
        }),
        runtime_mode,
        feature_flags,
        ..Settings::default()
    };
    Ok(show(
        call.fleet()
            .desire_settings(&call.context, &call.id()?, &changes)
            .await?,
        RobotConfig::of,
    ))
}
