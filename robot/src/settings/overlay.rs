//! Lays one set of settings over another, value by value.

use retrace_contracts::v1;

const SCHEMA_VERSION: i64 = 1;

pub(crate) trait Overlay {
    /// Takes each value that `newer` has, and keeps the rest.
    fn overlay(self, newer: Self) -> Self;
}

impl<T: Overlay> Overlay for Option<T> {
    fn overlay(self, newer: Self) -> Self {
        match (self, newer) {
            (Some(older), Some(newer)) => Some(older.overlay(newer)),
            (older, None) => older,
            (None, newer) => newer,
        }
    }
}

impl Overlay for v1::Settings {
    fn overlay(self, newer: Self) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            limits: self.limits.overlay(newer.limits),
            motors: self.motors.overlay(newer.motors),
            // This is free-form, so it is replaced as a whole.
            io_config: newer.io_config.or(self.io_config),
        }
    }
}

impl Overlay for v1::Limits {
    fn overlay(self, newer: Self) -> Self {
        Self {
            schema_version: newer.schema_version.or(self.schema_version),
            r#move: self.r#move.overlay(newer.r#move),
            hoist: self.hoist.overlay(newer.hoist),
            telescope: self.telescope.overlay(newer.telescope),
            rotate: self.rotate.overlay(newer.rotate),
            grip: self.grip.overlay(newer.grip),
        }
    }
}

impl Overlay for v1::MoveLimits {
    fn overlay(self, newer: Self) -> Self {
        Self {
            speed_limit_mps: newer.speed_limit_mps.or(self.speed_limit_mps),
            accel_limit_mps2: newer.accel_limit_mps2.or(self.accel_limit_mps2),
            decel_limit_mps2: newer.decel_limit_mps2.or(self.decel_limit_mps2),
        }
    }
}

impl Overlay for v1::LinearLimits {
    fn overlay(self, newer: Self) -> Self {
        Self {
            speed_limit_mps: newer.speed_limit_mps.or(self.speed_limit_mps),
            min_mm: newer.min_mm.or(self.min_mm),
            max_mm: newer.max_mm.or(self.max_mm),
        }
    }
}

impl Overlay for v1::RotateLimits {
    fn overlay(self, newer: Self) -> Self {
        Self {
            speed_limit_deg_per_sec: newer
                .speed_limit_deg_per_sec
                .or(self.speed_limit_deg_per_sec),
            min_deg: newer.min_deg.or(self.min_deg),
            max_deg: newer.max_deg.or(self.max_deg),
        }
    }
}

impl Overlay for v1::GripLimits {
    fn overlay(self, newer: Self) -> Self {
        Self {
            speed_limit_mm_per_sec: newer.speed_limit_mm_per_sec.or(self.speed_limit_mm_per_sec),
            min_mm: newer.min_mm.or(self.min_mm),
            max_mm: newer.max_mm.or(self.max_mm),
        }
    }
}

impl Overlay for v1::MotorTuning {
    fn overlay(self, newer: Self) -> Self {
        Self {
            r#move: self.r#move.overlay(newer.r#move),
            hoist: self.hoist.overlay(newer.hoist),
            telescope: self.telescope.overlay(newer.telescope),
            rotate: self.rotate.overlay(newer.rotate),
            grip: self.grip.overlay(newer.grip),
        }
    }
}

impl Overlay for v1::LinearTuning {
    fn overlay(self, newer: Self) -> Self {
        Self {
            accel_limit_mps2: newer.accel_limit_mps2.or(self.accel_limit_mps2),
            decel_limit_mps2: newer.decel_limit_mps2.or(self.decel_limit_mps2),
        }
    }
}

impl Overlay for v1::RotateTuning {
    fn overlay(self, newer: Self) -> Self {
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

impl Overlay for v1::GripTuning {
    fn overlay(self, newer: Self) -> Self {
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
