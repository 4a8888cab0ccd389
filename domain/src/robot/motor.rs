//! One motor's limits in a form that is the same for every axis, and how long a move takes under
//! them.

use super::{
    GripLimits, GripTuning, LinearLimits, LinearTuning, MoveLimits, RotateLimits, RotateTuning,
};

pub(super) const MM_PER_METER: f64 = 1000.0;

/// One motor's limits, in the unit of its position: m for the drive, mm or degrees for an actuator.
#[derive(Debug, Clone, Copy, Default)]
pub struct Motor {
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub speed: Option<f64>,
    pub accel: Option<f64>,
    pub decel: Option<f64>,
}

impl Motor {
    /// The time from rest to rest over a distance, if the speed limit is known. A ramp whose rate
    /// is unknown takes no time.
    pub fn seconds(&self, distance: f64) -> Option<f64> {
        let speed = self.speed.filter(|speed| *speed > 0.0)?;
        let distance = distance.abs();

        // Speeding up to a speed and braking again covers that speed squared, times this factor.
        let ramp_factor = ramp_factor(self.accel) + ramp_factor(self.decel);
        let reaches_full_speed = distance >= speed * speed * ramp_factor;
        if reaches_full_speed {
            Some(distance / speed + speed * ramp_factor)
        } else {
            Some(2.0 * (distance * ramp_factor).sqrt())
        }
    }

    /// The end of travel that `target` lies beyond.
    pub fn overrun(&self, target: f64) -> Option<f64> {
        if self.min.is_some_and(|min| target < min) {
            self.min
        } else if self.max.is_some_and(|max| target > max) {
            self.max
        } else {
            None
        }
    }

    /// The drive has rates in both its limits and its tuning, and the lower ones count.
    pub(super) fn drive(limits: Option<MoveLimits>, tuning: Option<LinearTuning>) -> Self {
        let limits = limits.unwrap_or_default();
        let tuning = tuning.unwrap_or_default();
        Self {
            min: None,
            max: None,
            speed: limits.speed_limit_mps,
            accel: lower_limit(limits.accel_limit_mps2, tuning.accel_limit_mps2),
            decel: lower_limit(limits.decel_limit_mps2, tuning.decel_limit_mps2),
        }
    }

    /// The hoist and the telescope have their positions in mm, but their rates in meters.
    pub(super) fn linear(limits: Option<LinearLimits>, tuning: Option<LinearTuning>) -> Self {
        let limits = limits.unwrap_or_default();
        let tuning = tuning.unwrap_or_default();
        let to_mm = |meters: f64| meters * MM_PER_METER;
        Self {
            min: limits.min_mm,
            max: limits.max_mm,
            speed: limits.speed_limit_mps.map(to_mm),
            accel: tuning.accel_limit_mps2.map(to_mm),
            decel: tuning.decel_limit_mps2.map(to_mm),
        }
    }

    pub(super) fn rotate(limits: Option<RotateLimits>, tuning: Option<RotateTuning>) -> Self {
        let limits = limits.unwrap_or_default();
        let tuning = tuning.unwrap_or_default();
        Self {
            min: limits.min_deg,
            max: limits.max_deg,
            speed: limits.speed_limit_deg_per_sec,
            accel: tuning.accel_limit_deg_per_sec2,
            decel: tuning.decel_limit_deg_per_sec2,
        }
    }

    pub(super) fn grip(limits: Option<GripLimits>, tuning: Option<GripTuning>) -> Self {
        let limits = limits.unwrap_or_default();
        let tuning = tuning.unwrap_or_default();
        Self {
            min: limits.min_mm,
            max: limits.max_mm,
            speed: limits.speed_limit_mm_per_sec,
            accel: tuning.accel_limit_mm_per_sec2,
            decel: tuning.decel_limit_mm_per_sec2,
        }
    }
}

/// The distance that a ramp between rest and some speed covers, divided by that speed squared.
fn ramp_factor(rate: Option<f64>) -> f64 {
    match rate {
        Some(rate) if rate > 0.0 => 0.5 / rate,
        Some(_) | None => 0.0,
    }
}

/// The stricter of two upper limits, either of which may be unset.
pub(super) fn lower_limit(first: Option<f64>, second: Option<f64>) -> Option<f64> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.min(second)),
        (limit, None) | (None, limit) => limit,
    }
}
