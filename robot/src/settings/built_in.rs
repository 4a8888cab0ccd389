//! The settings of a robot whose config gives none.

use retrace_contracts::v1;

pub(super) fn settings() -> v1::Settings {
    v1::Settings {
        schema_version: 1,
        limits: Some(limits()),
        motors: Some(tuning()),
        io_config: None,
    }
}

fn limits() -> v1::Limits {
    v1::Limits {
        schema_version: Some(1),
        r#move: Some(v1::MoveLimits {
            speed_limit_mps: Some(1.5),
            accel_limit_mps2: Some(1.5),
            decel_limit_mps2: Some(1.5),
        }),
        hoist: Some(v1::LinearLimits {
            speed_limit_mps: Some(0.3),
            min_mm: Some(0.0),
            max_mm: Some(1000.0),
        }),
        telescope: Some(v1::LinearLimits {
            speed_limit_mps: Some(0.3),
            min_mm: Some(0.0),
            max_mm: Some(800.0),
        }),
        rotate: Some(v1::RotateLimits {
            speed_limit_deg_per_sec: Some(90.0),
            min_deg: Some(-180.0),
            max_deg: Some(180.0),
        }),
        grip: Some(v1::GripLimits {
            speed_limit_mm_per_sec: Some(100.0),
            min_mm: Some(0.0),
            max_mm: Some(100.0),
        }),
    }
}

fn tuning() -> v1::MotorTuning {
    let linear = v1::LinearTuning {
        accel_limit_mps2: Some(1.0),
        decel_limit_mps2: Some(1.0),
    };
    v1::MotorTuning {
        r#move: None,
        hoist: Some(linear.clone()),
        telescope: Some(linear),
        rotate: Some(v1::RotateTuning {
            accel_limit_deg_per_sec2: Some(360.0),
            decel_limit_deg_per_sec2: Some(360.0),
        }),
        grip: Some(v1::GripTuning {
            accel_limit_mm_per_sec2: Some(500.0),
            decel_limit_mm_per_sec2: Some(500.0),
        }),
    }
}
