//! The limits and tuning that are in force.
//!
//! They come in three layers, each laid over the one before: the built-in values, the config file,
//! and what the backend has applied.

mod built_in;
mod overlay;

use retrace_contracts::v1;

use crate::{
    motor::{Actuator, Motor},
    servo::Limits,
};
pub(crate) use overlay::Overlay;

/// Every limit has a value here, because the built-in layer gives each one.
pub(crate) struct Settings {
    values: v1::Settings,
}

impl Settings {
    pub(crate) fn built_in() -> Self {
        Self {
            values: built_in::settings(),
        }
    }

    pub(crate) fn with(self, changes: v1::Settings) -> Self {
        Self {
            values: self.values.overlay(changes),
        }
    }

    pub(crate) fn values(&self) -> &v1::Settings {
        &self.values
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        for actuator in Actuator::ALL {
            check_limits(Motor::Actuator(actuator), self.actuator_limits(actuator))?;
        }
        check_limits(Motor::Drive, self.drive_limits())
    }

    /// In meters.
    pub(crate) fn drive_limits(&self) -> Limits {
        let limits = self.limits().r#move.unwrap_or_default();
        let tuning = self.tuning().r#move.unwrap_or_default();

        // Tuning can make the drive gentler than its limits, but not harsher.
        let lower_of = |limit: Option<f64>, tuned: Option<f64>| {
            limit.unwrap_or(0.0).min(tuned.unwrap_or(f64::MAX))
        };
        Limits {
            min_position: f64::MIN,
            max_position: f64::MAX,
            speed: limits.speed_limit_mps.unwrap_or(0.0),
            accel: lower_of(limits.accel_limit_mps2, tuning.accel_limit_mps2),
            decel: lower_of(limits.decel_limit_mps2, tuning.decel_limit_mps2),
            ..Limits::default()
        }
    }

    /// In mm or degrees.
    pub(crate) fn actuator_limits(&self, actuator: Actuator) -> Limits {
        let limits = self.limits();
        let tuning = self.tuning();
        let unscaled = match actuator {
            Actuator::Hoist => linear_limits(limits.hoist, tuning.hoist),
            Actuator::Telescope => linear_limits(limits.telescope, tuning.telescope),
            Actuator::Rotate => rotate_limits(limits.rotate, tuning.rotate),
            Actuator::Grip => grip_limits(limits.grip, tuning.grip),
        };

        let scale = actuator.speed_scale();
        Limits {
            speed: unscaled.speed * scale,
            accel: unscaled.accel * scale,
            decel: unscaled.decel * scale,
            ..unscaled
        }
    }

    fn limits(&self) -> v1::Limits {
        self.values.limits.clone().unwrap_or_default()
    }

    fn tuning(&self) -> v1::MotorTuning {
        self.values.motors.clone().unwrap_or_default()
    }
}

fn check_limits(motor: Motor, limits: Limits) -> Result<(), String> {
    let lowest_rate = limits.speed.min(limits.accel).min(limits.decel);
    if limits.min_position > limits.max_position || lowest_rate <= 0.0 {
        let name = motor.name();
        return Err(format!(
            "the {name} limits must be above 0, with the minimum below the maximum"
        ));
    }
    Ok(())
}

fn linear_limits(limits: Option<v1::LinearLimits>, tuning: Option<v1::LinearTuning>) -> Limits {
    let limits = limits.unwrap_or_default();
    let tuning = tuning.unwrap_or_default();
    Limits {
        min_position: limits.min_mm.unwrap_or(0.0),
        max_position: limits.max_mm.unwrap_or(0.0),
        speed: limits.speed_limit_mps.unwrap_or(0.0),
        accel: tuning.accel_limit_mps2.unwrap_or(0.0),
        decel: tuning.decel_limit_mps2.unwrap_or(0.0),
        ..Limits::default()
    }
}

fn rotate_limits(limits: Option<v1::RotateLimits>, tuning: Option<v1::RotateTuning>) -> Limits {
    let limits = limits.unwrap_or_default();
    let tuning = tuning.unwrap_or_default();
    Limits {
        min_position: limits.min_deg.unwrap_or(0.0),
        max_position: limits.max_deg.unwrap_or(0.0),
        speed: limits.speed_limit_deg_per_sec.unwrap_or(0.0),
        accel: tuning.accel_limit_deg_per_sec2.unwrap_or(0.0),
        decel: tuning.decel_limit_deg_per_sec2.unwrap_or(0.0),
        ..Limits::default()
    }
}

fn grip_limits(limits: Option<v1::GripLimits>, tuning: Option<v1::GripTuning>) -> Limits {
    let limits = limits.unwrap_or_default();
    let tuning = tuning.unwrap_or_default();
    Limits {
        min_position: limits.min_mm.unwrap_or(0.0),
        max_position: limits.max_mm.unwrap_or(0.0),
        speed: limits.speed_limit_mm_per_sec.unwrap_or(0.0),
        accel: tuning.accel_limit_mm_per_sec2.unwrap_or(0.0),
        decel: tuning.decel_limit_mm_per_sec2.unwrap_or(0.0),
        ..Limits::default()
    }
}
