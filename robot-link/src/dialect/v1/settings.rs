//! Reads and writes the settings of `v1` robots. Their limits and tuning have the same fields as
//! ours.

use retrace_contracts::v1 as wire;
use retrace_domain::robot::{
    GripLimits, GripTuning, Limits, LinearLimits, LinearTuning, MotorTuning, MoveLimits,
    RotateLimits, RotateTuning, Settings,
};

const SETTINGS_VERSION: i64 = 1;

pub(super) fn read_settings(settings: wire::Settings) -> Settings {
    Settings {
        limits: settings.limits.map(read_limits),
        motors: settings.motors.map(read_motor_tuning),
        io_config: settings.io_config,
        runtime_mode: None,
        feature_flags: None,
    }
}

/// `None` if there is nothing to send. The runtime mode and the feature flags stay with the
/// backend, which enforces them.
pub(super) fn write_settings(settings: &Settings) -> Option<wire::Settings> {
    if settings.limits.is_none() && settings.motors.is_none() && settings.io_config.is_none() {
        return None;
    }
    Some(wire::Settings {
        schema_version: SETTINGS_VERSION,
        limits: settings.limits.map(write_limits),
        motors: settings.motors.map(write_motor_tuning),
        io_config: settings.io_config.clone(),
    })
}

fn read_limits(limits: wire::Limits) -> Limits {
    Limits {
        schema_version: limits.schema_version,
        r#move: limits.r#move.map(read_move_limits),
        hoist: limits.hoist.map(read_linear_limits),
        telescope: limits.telescope.map(read_linear_limits),
        rotate: limits.rotate.map(read_rotate_limits),
        grip: limits.grip.map(read_grip_limits),
    }
}

fn read_move_limits(limits: wire::MoveLimits) -> MoveLimits {
    MoveLimits {
        speed_limit_mps: limits.speed_limit_mps,
        accel_limit_mps2: limits.accel_limit_mps2,
        decel_limit_mps2: limits.decel_limit_mps2,
    }
}

fn read_linear_limits(limits: wire::LinearLimits) -> LinearLimits {
    LinearLimits {
        speed_limit_mps: limits.speed_limit_mps,
        min_mm: limits.min_mm,
        max_mm: limits.max_mm,
    }
}

fn read_rotate_limits(limits: wire::RotateLimits) -> RotateLimits {
    RotateLimits {
        speed_limit_deg_per_sec: limits.speed_limit_deg_per_sec,
        min_deg: limits.min_deg,
        max_deg: limits.max_deg,
    }
}

fn read_grip_limits(limits: wire::GripLimits) -> GripLimits {
    GripLimits {
        speed_limit_mm_per_sec: limits.speed_limit_mm_per_sec,
        min_mm: limits.min_mm,
        max_mm: limits.max_mm,
    }
}

fn read_motor_tuning(tuning: wire::MotorTuning) -> MotorTuning {
    MotorTuning {
        r#move: tuning.r#move.map(read_linear_tuning),
        hoist: tuning.hoist.map(read_linear_tuning),
        telescope: tuning.telescope.map(read_linear_tuning),
        rotate: tuning.rotate.map(read_rotate_tuning),
        grip: tuning.grip.map(read_grip_tuning),
    }
}

fn read_linear_tuning(tuning: wire::LinearTuning) -> LinearTuning {
    LinearTuning {
        accel_limit_mps2: tuning.accel_limit_mps2,
        decel_limit_mps2: tuning.decel_limit_mps2,
    }
}

fn read_rotate_tuning(tuning: wire::RotateTuning) -> RotateTuning {
    RotateTuning {
        accel_limit_deg_per_sec2: tuning.accel_limit_deg_per_sec2,
        decel_limit_deg_per_sec2: tuning.decel_limit_deg_per_sec2,
    }
}

fn read_grip_tuning(tuning: wire::GripTuning) -> GripTuning {
    GripTuning {
        accel_limit_mm_per_sec2: tuning.accel_limit_mm_per_sec2,
        decel_limit_mm_per_sec2: tuning.decel_limit_mm_per_sec2,
    }
}

fn write_limits(limits: Limits) -> wire::Limits {
    wire::Limits {
        schema_version: limits.schema_version,
        r#move: limits.r#move.map(write_move_limits),
        hoist: limits.hoist.map(write_linear_limits),
        telescope: limits.telescope.map(write_linear_limits),
        rotate: limits.rotate.map(write_rotate_limits),
        grip: limits.grip.map(write_grip_limits),
    }
}

fn write_move_limits(limits: MoveLimits) -> wire::MoveLimits {
    wire::MoveLimits {
        speed_limit_mps: limits.speed_limit_mps,
        accel_limit_mps2: limits.accel_limit_mps2,
        decel_limit_mps2: limits.decel_limit_mps2,
    }
}

fn write_linear_limits(limits: LinearLimits) -> wire::LinearLimits {
    wire::LinearLimits {
        speed_limit_mps: limits.speed_limit_mps,
        min_mm: limits.min_mm,
        max_mm: limits.max_mm,
    }
}

fn write_rotate_limits(limits: RotateLimits) -> wire::RotateLimits {
    wire::RotateLimits {
        speed_limit_deg_per_sec: limits.speed_limit_deg_per_sec,
        min_deg: limits.min_deg,
        max_deg: limits.max_deg,
    }
}

fn write_grip_limits(limits: GripLimits) -> wire::GripLimits {
    wire::GripLimits {
        speed_limit_mm_per_sec: limits.speed_limit_mm_per_sec,
        min_mm: limits.min_mm,
        max_mm: limits.max_mm,
    }
}

fn write_motor_tuning(tuning: MotorTuning) -> wire::MotorTuning {
    wire::MotorTuning {
        r#move: tuning.r#move.map(write_linear_tuning),
        hoist: tuning.hoist.map(write_linear_tuning),
        telescope: tuning.telescope.map(write_linear_tuning),
        rotate: tuning.rotate.map(write_rotate_tuning),
        grip: tuning.grip.map(write_grip_tuning),
    }
}

fn write_linear_tuning(tuning: LinearTuning) -> wire::LinearTuning {
    wire::LinearTuning {
        accel_limit_mps2: tuning.accel_limit_mps2,
        decel_limit_mps2: tuning.decel_limit_mps2,
    }
}

fn write_rotate_tuning(tuning: RotateTuning) -> wire::RotateTuning {
    wire::RotateTuning {
        accel_limit_deg_per_sec2: tuning.accel_limit_deg_per_sec2,
        decel_limit_deg_per_sec2: tuning.decel_limit_deg_per_sec2,
    }
}

fn write_grip_tuning(tuning: GripTuning) -> wire::GripTuning {
    wire::GripTuning {
        accel_limit_mm_per_sec2: tuning.accel_limit_mm_per_sec2,
        decel_limit_mm_per_sec2: tuning.decel_limit_mm_per_sec2,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_limit_keeps_its_name_and_value_in_both_directions() {
        let limits = json!({
            "schemaVersion": 3,
            "move": {"speedLimitMps": 1.0, "accelLimitMps2": 2.0, "decelLimitMps2": 3.0},
            "hoist": {"speedLimitMps": 4.0, "minMm": 5.0, "maxMm": 6.0},
            "telescope": {"speedLimitMps": 7.0, "minMm": 8.0, "maxMm": 9.0},
            "rotate": {"speedLimitDegPerSec": 10.0, "minDeg": 11.0, "maxDeg": 12.0},
            "grip": {"speedLimitMmPerSec": 13.0, "minMm": 14.0, "maxMm": 15.0},
        });
        let motors = json!({
            "move": {"accelLimitMps2": 16.0, "decelLimitMps2": 17.0},
            "hoist": {"accelLimitMps2": 18.0, "decelLimitMps2": 19.0},
            "telescope": {"accelLimitMps2": 20.0, "decelLimitMps2": 21.0},
            "rotate": {"accelLimitDegPerSec2": 22.0, "decelLimitDegPerSec2": 23.0},
            "grip": {"accelLimitMmPerSec2": 24.0, "decelLimitMmPerSec2": 25.0},
        });
        let stored = json!({"limits": limits, "motors": motors});
        let settings: Settings = serde_json::from_value(stored).unwrap();

        let written = write_settings(&settings).unwrap();

        assert_eq!(json!(written.limits), limits);
        assert_eq!(json!(written.motors), motors);
        assert_eq!(read_settings(written), settings);
    }
}
