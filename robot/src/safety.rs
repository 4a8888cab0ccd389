//! Forced stops, and the status that follows from them and from the motors.

use crate::{config::LidarConfig, plc::Inputs};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Safety {
    pub(crate) plc_offline: bool,
    pub(crate) estop: bool,
    /// Something is within the warning distance.
    pub(crate) obstacle_detected: bool,
    pub(crate) obstacle_stop: bool,
    pub(crate) lidar_fault: bool,
    pub(crate) battery_flat: bool,
    pub(crate) traffic_hold: bool,
    /// The error code of the drive and then of each actuator. 0 is none.
    pub(crate) motor_errors: [u16; 5],
}

impl LidarConfig {
    /// What is too close to measure is as close as can be.
    pub(crate) fn nearest(&self, inputs: &Inputs) -> Option<f64> {
        let seen = inputs
            .lidar_meters
            .iter()
            .take(self.lidar_count)
            .flatten()
            .filter(|meters| **meters <= self.max_range_meters);
        seen.map(|meters| meters.max(self.min_range_meters))
            .reduce(f64::min)
    }
}

impl Safety {
    pub(crate) fn assess(inputs: Option<&Inputs>, lidar: &LidarConfig, traffic_hold: bool) -> Self {
        let Some(inputs) = inputs else {
            return Self {
                plc_offline: true,
                ..Self::default()
            };
        };
        let within = |limit: f64| lidar.nearest(inputs).is_some_and(|meters| meters <= limit);
        Self {
            plc_offline: false,
            estop: inputs.estop,
            obstacle_detected: within(lidar.warn_distance_meters.max(lidar.stop_distance_meters)),
            obstacle_stop: within(lidar.stop_distance_meters),
            lidar_fault: inputs
                .lidar_faults
                .iter()
                .take(lidar.lidar_count)
                .any(|fault| *fault),
            battery_flat: inputs.battery_pct <= 0.0,
            traffic_hold,
            motor_errors: inputs.motor_errors,
        }
    }

    /// Why every motor is stopped at once.
    pub(crate) fn forced_stop(&self) -> Option<&'static str> {
        let reasons = [
            (self.estop, "ESTOP"),
            (self.obstacle_stop, "OBSTACLE"),
            (
                self.plc_offline || self.lidar_fault || self.battery_flat,
                "INTERNAL_FAULT",
            ),
        ];
        reasons
            .into_iter()
            .find_map(|(active, reason)| active.then_some(reason))
    }

    pub(crate) fn stop_reason(&self) -> Option<&'static str> {
        self.forced_stop()
            .or(self.traffic_hold.then_some("TRAFFIC_HOLD"))
    }

    pub(crate) fn status(&self) -> &'static str {
        match self.motor_errors {
            _ if self.plc_offline => "OFFLINE",
            [1..=u16::MAX, ..] => "ERROR",
            _ if self.stop_reason().is_some() => "PAUSED",
            [0, 0, 0, 0, 0] => "RUNNING",
            _ => "WARNING",
        }
    }

    /// The severity and code of each alarm that has begun since `before`.
    pub(crate) fn alarms_since(
        &self,
        before: &Self,
    ) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let raised = |safety: &Self| {
            [
                (safety.estop, "CRITICAL", "ESTOP"),
                (safety.obstacle_stop, "WARNING", "OBSTACLE"),
                (safety.lidar_fault, "ERROR", "LIDAR_FAULT"),
                (safety.battery_flat, "ERROR", "BATTERY_FLAT"),
                (safety.plc_offline, "ERROR", "PLC_OFFLINE"),
                (safety.motor_errors != [0; 5], "ERROR", "MOTOR_ERROR"),
            ]
        };
        raised(self)
            .into_iter()
            .zip(raised(before))
            .filter(|(now, then)| now.0 && !then.0)
            .map(|((_, severity, code), _)| (severity, code))
    }
}
