//! Lays a partial update of limits and tuning over what is known, value by value.

use super::{
    GripLimits, GripTuning, Limits, LinearLimits, LinearTuning, MotorTuning, MoveLimits,
    RotateLimits, RotateTuning,
};

/// A group of settings in which every value is optional.
pub(super) trait Overlay {
    /// Takes each value that `newer` gives, and keeps the others.
    fn overlaid(self, newer: Self) -> Self;
}

/// Overlays a group that either side may lack.
pub(super) fn overlay<T: Overlay>(older: Option<T>, newer: Option<T>) -> Option<T> {
    match (older, newer) {
        (Some(older), Some(newer)) => Some(older.overlaid(newer)),
        (older, None) => older,
        (None, newer) => newer,
    }
}

impl Overlay for Limits {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            schema_version: newer.schema_version.or(self.schema_version),
            r#move: overlay(self.r#move, newer.r#move),
            hoist: overlay(self.hoist, newer.hoist),
            telescope: overlay(self.telescope, newer.telescope),
            rotate: overlay(self.rotate, newer.rotate),
            grip: overlay(self.grip, newer.grip),
        }
    }
}

impl Overlay for MoveLimits {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            speed_limit_mps: newer.speed_limit_mps.or(self.speed_limit_mps),
            accel_limit_mps2: newer.accel_limit_mps2.or(self.accel_limit_mps2),
            decel_limit_mps2: newer.decel_limit_mps2.or(self.decel_limit_mps2),
        }
    }
}

impl Overlay for LinearLimits {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            speed_limit_mps: newer.speed_limit_mps.or(self.speed_limit_mps),
            min_mm: newer.min_mm.or(self.min_mm),
            max_mm: newer.max_mm.or(self.max_mm),
        }
    }
}

impl Overlay for RotateLimits {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            speed_limit_deg_per_sec: newer
                .speed_limit_deg_per_sec
                .or(self.speed_limit_deg_per_sec),
            min_deg: newer.min_deg.or(self.min_deg),
            max_deg: newer.max_deg.or(self.max_deg),
        }
    }
}

impl Overlay for GripLimits {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            speed_limit_mm_per_sec: newer.speed_limit_mm_per_sec.or(self.speed_limit_mm_per_sec),
            min_mm: newer.min_mm.or(self.min_mm),
            max_mm: newer.max_mm.or(self.max_mm),
        }
    }
}

impl Overlay for MotorTuning {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            r#move: overlay(self.r#move, newer.r#move),
            hoist: overlay(self.hoist, newer.hoist),
            telescope: overlay(self.telescope, newer.telescope),
            rotate: overlay(self.rotate, newer.rotate),
            grip: overlay(self.grip, newer.grip),
        }
    }
}

impl Overlay for LinearTuning {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            accel_limit_mps2: newer.accel_limit_mps2.or(self.accel_limit_mps2),
            decel_limit_mps2: newer.decel_limit_mps2.or(self.decel_limit_mps2),
        }
    }
}

impl Overlay for RotateTuning {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            accel_limit_deg_per_sec2: newer
                .accel_limit_deg_per_sec2
                .or(self.accel_limit_deg_per_sec2),
            decel_limit_deg_per_sec2: newer
                .decel_limit_deg_per_sec2
                .or(self.decel_limit_deg_per_sec2),
        }
    }
}

impl Overlay for GripTuning {
    fn overlaid(self, newer: Self) -> Self {
        Self {
            accel_limit_mm_per_sec2: newer
                .accel_limit_mm_per_sec2
                .or(self.accel_limit_mm_per_sec2),
            decel_limit_mm_per_sec2: newer
                .decel_limit_mm_per_sec2
                .or(self.decel_limit_mm_per_sec2),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::robot::Settings;

    fn settings(json: Value) -> Settings {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn an_update_changes_only_the_values_that_it_gives_but_replaces_the_io_config() {
        let known = settings(json!({
            "limits": {"hoist": {"minMm": 0.0, "maxMm": 900.0}, "grip": {"maxMm": 80.0}},
            "ioConfig": {"lamp": 1},
            "runtimeMode": "SIM",
        }));
        let update = settings(json!({
            "limits": {"hoist": {"maxMm": 500.0}},
            "motors": {"move": {"accelLimitMps2": 0.4}},
            "ioConfig": {"horn": 2},
        }));

        let expected = settings(json!({
            "limits": {"hoist": {"minMm": 0.0, "maxMm": 500.0}, "grip": {"maxMm": 80.0}},
            "motors": {"move": {"accelLimitMps2": 0.4}},
            "ioConfig": {"horn": 2},
            "runtimeMode": "SIM",
        }));
        assert_eq!(known.overlaid(&update), expected);
    }
}
