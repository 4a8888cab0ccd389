//! A robot's settings, and its config, which is a smaller view of the same thing.

use retrace_domain::{RobotId, records, robot::*, user::Role::*};
use retrace_workflows::Versioned;
use serde_json::Value;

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

records! {
    /// At the top are the reported settings with the desired ones laid over them.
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
    struct SettingsChanges { schema_version?: i64, limits?: Limits, motors?: MotorTuning, io_config?: Value }
    struct SettingsReset { reset_type: ResetType }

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
    struct ConfigValues { motion_limits?: MotionLimits, runtime_mode?: RuntimeMode, feature_flags?: FeatureFlags }
    struct MotionLimits { max_drive_speed?: f64, max_acceleration?: f64, max_deceleration?: f64 }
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
