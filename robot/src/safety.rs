//! Forced stops, and the status and alarms that follow from them and from the motors.

use crate::{config::LidarConfig, motor::PerMotor, plc::Inputs};

/// All that can stop a robot, as of one reading of the PLC.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Safety {
    pub(crate) plc_offline: bool,
    pub(crate) estop: bool,
    /// Something is within the warning distance.
    pub(crate) obstacle_detected: bool,
    /// Something is within the stop distance.
    obstacle_stop: bool,
    lidar_fault: bool,
    pub(crate) battery_flat: bool,
    /// The robot stands, and waits for a grant.
    pub(crate) traffic_hold: bool,
    pub(crate) motor_errors: PerMotor<Option<u16>>,
}

impl Safety {
    pub(crate) fn without_plc() -> Self {
        Self {
            plc_offline: true,
            ..Self::default()
        }
    }

    /// What the sensors say. They know nothing of traffic, so `traffic_hold` is left unset.
    pub(crate) fn from_inputs(inputs: &Inputs, lidar: &LidarConfig) -> Self {
        let nearest = nearest_obstacle_meters(inputs, lidar);
        let obstacle_within = |limit: f64| nearest.is_some_and(|meters| meters <= limit);
        let warn_meters = lidar.warn_distance_meters.max(lidar.stop_distance_meters);
        let mut fitted_lidars = inputs.lidars.iter().take(lidar.lidar_count);

        Self {
            plc_offline: false,
            estop: inputs.estop,
            obstacle_detected: obstacle_within(warn_meters),
            obstacle_stop: obstacle_within(lidar.stop_distance_meters),
            lidar_fault: fitted_lidars.any(|reading| reading.has_fault),
            battery_flat: inputs.battery_pct <= 0.0,
            traffic_hold: false,
            motor_errors: inputs.motor_errors,
        }
    }

    /// Why every motor is stopped at once, with no braking ramp.
    pub(crate) fn forced_stop(&self) -> Option<StopReason> {
        if self.estop {
            Some(StopReason::Estop)
        } else if self.obstacle_stop {
            Some(StopReason::Obstacle)
        } else if self.plc_offline || self.lidar_fault || self.battery_flat {
            Some(StopReason::InternalFault)
        } else {
            None
        }
    }

    /// A forced stop, or else a wait for traffic.
    pub(crate) fn stop_reason(&self) -> Option<StopReason> {
        match self.forced_stop() {
            Some(reason) => Some(reason),
            None if self.traffic_hold => Some(StopReason::TrafficHold),
            None => None,
        }
    }

    pub(crate) fn status(&self) -> Status {
        if self.plc_offline {
            Status::Offline
        } else if self.motor_errors.drive.is_some() {
            Status::Error
        } else if self.stop_reason().is_some() {
            Status::Paused
        } else if self.has_actuator_error() {
            Status::Warning
        } else {
            Status::Running
        }
    }

    pub(crate) fn raises(&self, alarm: Alarm) -> bool {
        match alarm {
            Alarm::Estop => self.estop,
            Alarm::Obstacle => self.obstacle_stop,
            Alarm::LidarFault => self.lidar_fault,
            Alarm::BatteryFlat => self.battery_flat,
            Alarm::PlcOffline => self.plc_offline,
            Alarm::MotorError => self.motor_errors.drive.is_some() || self.has_actuator_error(),
        }
    }

    fn has_actuator_error(&self) -> bool {
        self.motor_errors.actuators.any(Option::is_some)
    }
}

/// The nearest thing that a fitted lidar sees within its range. What is too close to measure counts
/// as being at the minimum range.
pub(crate) fn nearest_obstacle_meters(inputs: &Inputs, lidar: &LidarConfig) -> Option<f64> {
    let fitted_lidars = inputs.lidars.iter().take(lidar.lidar_count);
    fitted_lidars
        .filter_map(|reading| reading.obstacle_meters)
        .filter(|&meters| meters <= lidar.max_range_meters)
        .map(|meters| meters.max(lidar.min_range_meters))
        .reduce(f64::min)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StopReason {
    Estop,
    Obstacle,
    /// The PLC is out of reach, a lidar has failed, or the battery is flat.
    InternalFault,
    TrafficHold,
}

impl StopReason {
    pub(crate) fn wire_name(self) -> &'static str {
        match self {
            Self::Estop => "ESTOP",
            Self::Obstacle => "OBSTACLE",
            Self::InternalFault => "INTERNAL_FAULT",
            Self::TrafficHold => "TRAFFIC_HOLD",
        }
    }
}

/// The health of the robot in one word.
#[derive(Clone, Copy)]
pub(crate) enum Status {
    Offline,
    Error,
    Paused,
    Warning,
    Running,
}

impl Status {
    pub(crate) fn wire_name(self) -> &'static str {
        match self {
            Self::Offline => "OFFLINE",
            Self::Error => "ERROR",
            Self::Paused => "PAUSED",
            Self::Warning => "WARNING",
            Self::Running => "RUNNING",
        }
    }
}

/// Trouble that is reported once, when it begins.
#[derive(Clone, Copy)]
pub(crate) enum Alarm {
    Estop,
    Obstacle,
    LidarFault,
    BatteryFlat,
    PlcOffline,
    MotorError,
}

#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Warning,
    Error,
    Critical,
}

impl Alarm {
    /// In the order in which they are reported.
    pub(crate) const ALL: [Self; 6] = [
        Self::Estop,
        Self::Obstacle,
        Self::LidarFault,
        Self::BatteryFlat,
        Self::PlcOffline,
        Self::MotorError,
    ];

    pub(crate) fn severity(self) -> Severity {
        match self {
            Self::Estop => Severity::Critical,
            Self::Obstacle => Severity::Warning,
            Self::LidarFault | Self::BatteryFlat | Self::PlcOffline | Self::MotorError => {
                Severity::Error
            }
        }
    }

    pub(crate) fn wire_name(self) -> &'static str {
        match self {
            Self::Estop => "ESTOP",
            Self::Obstacle => "OBSTACLE",
            Self::LidarFault => "LIDAR_FAULT",
            Self::BatteryFlat => "BATTERY_FLAT",
            Self::PlcOffline => "PLC_OFFLINE",
            Self::MotorError => "MOTOR_ERROR",
        }
    }
}
