//! A simulated PLC, with the physics of an ideal robot and faults on demand.

use retrace_contracts::mission::Pose;

use super::signals::{Inputs, LidarReading, Outputs, QrScan};
use crate::{
    config::BatteryConfig,
    config::{Config, Fault, QrAnchor},
    geometry::{compose, relative},
    motor::{Actuator, PerActuator},
};

const FULL_BATTERY_PCT: f64 = 100.0;
const SCAN_RANGE_METERS: f64 = 0.15;
/// Where the first lidar sees an injected obstacle.
const OBSTACLE_METERS: f64 = 0.1;
/// The code of an injected motor error.
const MOTOR_ERROR_CODE: u16 = 1;

pub(crate) struct MockPlc {
    /// Where the robot really is, which odometry only estimates.
    pub(crate) true_pose: Pose,
    odometry: Pose,
    /// The share by which odometry overstates a distance.
    odometry_drift: f64,
    positions: PerActuator<f64>,
    battery: BatteryConfig,
    battery_pct: f64,
    anchors: Vec<QrAnchor>,
    faults: Vec<Fault>,
}

impl MockPlc {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            true_pose: config.start_pose,
            odometry: Pose::default(),
            odometry_drift: config.odometry_drift,
            positions: PerActuator::default(),
            battery: config.battery,
            battery_pct: config.battery.start_pct,
            anchors: config.qr_anchors.clone(),
            faults: Vec::new(),
        }
    }

    pub(crate) fn has_fault(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    pub(crate) fn raise_fault(&mut self, fault: Fault) {
        if !self.has_fault(fault) {
            self.faults.push(fault);
        }
    }

    pub(crate) fn clear_fault(&mut self, fault: Fault) {
        self.faults.retain(|&active| active != fault);
    }

    /// Follows the outputs for this long, and then reads the sensors.
    pub(crate) fn exchange(&mut self, outputs: &Outputs, seconds: f64) -> Inputs {
        if outputs.reset_errors.drive {
            self.clear_fault(Fault::MotorError);
        }
        if outputs.reset_errors.actuators.hoist {
            self.clear_fault(Fault::HoistError);
        }

        let meters = outputs.linear_mps * seconds;
        let turn_rad = outputs.angular_rps * seconds;
        self.move_body(turn_rad, meters);
        for actuator in Actuator::ALL {
            self.positions[actuator] += outputs.actuator_speeds[actuator] * seconds;
        }

        let battery_change_pct = if outputs.charge {
            self.battery.charge_pct_per_second * seconds
        } else {
            -self.battery.drain_pct_per_meter * meters.abs()
        };
        self.battery_pct = (self.battery_pct + battery_change_pct).clamp(0.0, FULL_BATTERY_PCT);

        self.read_sensors()
    }

    fn move_body(&mut self, turn_rad: f64, meters: f64) {
        if meters == 0.0 && turn_rad == 0.0 {
            return;
        }
        let measured_meters = meters * (1.0 + self.odometry_drift);
        self.true_pose = turn_and_advance(self.true_pose, turn_rad, meters);
        self.odometry = turn_and_advance(self.odometry, turn_rad, measured_meters);
    }

    fn read_sensors(&self) -> Inputs {
        let mut inputs = Inputs {
            odometry: self.odometry,
            positions: self.positions,
            battery_pct: self.battery_pct,
            scan: self.scan(),
            ..Inputs::default()
        };

        for fault in &self.faults {
            match fault {
                Fault::Estop => inputs.estop = true,
                Fault::Obstacle => {
                    inputs.lidars[0] = LidarReading {
                        obstacle_meters: Some(OBSTACLE_METERS),
                        has_fault: false,
                    };
                }
                Fault::MotorError => inputs.motor_errors.drive = Some(MOTOR_ERROR_CODE),
                Fault::HoistError => inputs.motor_errors.actuators.hoist = Some(MOTOR_ERROR_CODE),
                Fault::FlatBattery => inputs.battery_pct = 0.0,
                // No sensor shows this one. The link acts on it.
                Fault::LostLink => {}
            }
        }
        inputs
    }

    fn scan(&self) -> Option<QrScan> {
        for anchor in &self.anchors {
            let offset = relative(anchor.pose, self.true_pose);
            if offset.x.hypot(offset.y) < SCAN_RANGE_METERS {
                return Some(QrScan {
                    code: anchor.code,
                    offset,
                });
            }
        }
        None
    }
}

fn turn_and_advance(pose: Pose, turn_rad: f64, meters: f64) -> Pose {
    let turn = Pose {
        heading_rad: turn_rad,
        ..Pose::default()
    };
    let advance = Pose {
        x: meters,
        ..Pose::default()
    };
    compose(compose(pose, turn), advance)
}
