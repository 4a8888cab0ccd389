//! Reads and writes the settings of `classic` robots, which take the drive's limits, the runtime
//! mode and the feature flags in a message each.

use retrace_contracts::{
    classic::{self as wire, ToRobot},
    mission::RuntimeMode as WireRuntimeMode,
};
use retrace_domain::{
    Refusal,
    robot::{FeatureFlags, Motor, RuntimeMode, Settings},
};

/// One message's share of a change of settings.
pub(super) struct SettingsPart {
    pub(super) payload: ToRobot,
    /// What the robot has taken on once it acknowledges the message.
    pub(super) settings: Settings,
}

/// The settings that a robot reports when it connects.
pub(super) fn read_settings(hello: &wire::Hello) -> Settings {
    let feature_flags = hello.feature_flags.as_ref().map(|flags| FeatureFlags {
        telescope_enabled: flags.telescope_enabled,
    });
    Settings {
        runtime_mode: hello.runtime_mode.map(read_runtime_mode),
        feature_flags,
        ..Settings::default()
    }
}

pub(super) fn write_settings(
    desired: &Settings,
    reported: &Settings,
) -> Result<Vec<SettingsPart>, Refusal> {
    if has_unsupported_settings(desired) {
        return Err(Refusal::unsupported("settings beyond the drive's limits"));
    }

    let mut parts = Vec::new();
    if desired.limits.is_some_and(|limits| limits.r#move.is_some()) {
        parts.push(drive_limits_part(desired, reported)?);
    }
    if let Some(mode) = desired.runtime_mode {
        parts.push(runtime_mode_part(mode));
    }
    if let Some(flags) = desired.feature_flags {
        parts.push(feature_flags_part(flags));
    }
    Ok(parts)
}

fn has_unsupported_settings(settings: &Settings) -> bool {
    let limits = settings.limits.unwrap_or_default();
    let has_actuator_limits = limits.hoist.is_some()
        || limits.telescope.is_some()
        || limits.rotate.is_some()
        || limits.grip.is_some();
    has_actuator_limits || settings.motors.is_some() || settings.io_config.is_some()
}

/// The message has all three limits, so those that do not change are taken from what the robot has
/// reported.
fn drive_limits_part(desired: &Settings, reported: &Settings) -> Result<SettingsPart, Refusal> {
    let drive = reported.overlaid(desired).drive();
    let Some(motion_limits) = write_motion_limits(drive) else {
        let detail = "this robot needs speed, acceleration and deceleration together";
        return Err(Refusal::invalid("/limits/move", "missing_field", detail));
    };
    Ok(SettingsPart {
        payload: ToRobot::MotionLimits(motion_limits),
        settings: Settings {
            limits: desired.limits,
            ..Settings::default()
        },
    })
}

fn runtime_mode_part(mode: RuntimeMode) -> SettingsPart {
    SettingsPart {
        payload: ToRobot::RuntimeMode(wire::RuntimeModeConfig {
            runtime_mode: write_runtime_mode(mode),
        }),
        settings: Settings {
            runtime_mode: Some(mode),
            ..Settings::default()
        },
    }
}

fn feature_flags_part(flags: FeatureFlags) -> SettingsPart {
    SettingsPart {
        payload: ToRobot::Features(wire::FeatureFlags {
            telescope_enabled: flags.telescope_enabled,
        }),
        settings: Settings {
            feature_flags: Some(flags),
            ..Settings::default()
        },
    }
}

fn write_motion_limits(drive: Motor) -> Option<wire::MotionLimits> {
    Some(wire::MotionLimits {
        max_drive_speed: drive.speed?,
        max_acceleration: drive.accel?,
        max_deceleration: drive.decel?,
    })
}

fn read_runtime_mode(mode: WireRuntimeMode) -> RuntimeMode {
    match mode {
        WireRuntimeMode::Live => RuntimeMode::Live,
        WireRuntimeMode::Sim => RuntimeMode::Sim,
    }
}

fn write_runtime_mode(mode: RuntimeMode) -> WireRuntimeMode {
    match mode {
        RuntimeMode::Live => WireRuntimeMode::Live,
        RuntimeMode::Sim => WireRuntimeMode::Sim,
    }
}
