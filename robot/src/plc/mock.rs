//! A simulated PLC, with the physics of an ideal robot and faults on demand.

use std::collections::HashSet;

use retrace_contracts::mission::Pose;

use super::{Inputs, Outputs, Plc};
use crate::{
    Config, Fault,
    config::QrAnchor,
    localization::{compose, relative},
};

const DRAIN_PCT_PER_METER: f64 = 0.01;
const CHARGE_PCT_PER_SECOND: f64 = 10.0;
const SCAN_RANGE_METERS: f64 = 0.15;

pub(crate) struct Mock {
    /// Where it really is, which odometry only estimates.
    pub(crate) true_pose: Pose,
    inputs: Inputs,
    faults: HashSet<Fault>,
    anchors: Vec<QrAnchor>,
    drift: f64,
}

impl Mock {
    pub(crate) fn new(config: &Config) -> Self {
        let inputs = Inputs {
            battery_pct: 100.0,
            ..Inputs::default()
        };
        Self {
            true_pose: config.start_pose,
            inputs,
            faults: HashSet::new(),
            anchors: config.qr_anchors.clone(),
            drift: config.odometry_drift,
        }
    }

    pub(crate) fn has(&self, fault: Fault) -> bool {
        !self.faults.is_empty() && self.faults.contains(&fault)
    }

    pub(crate) fn inject(&mut self, fault: Fault, active: bool) {
        if active {
            self.faults.insert(fault)
        } else {
            self.faults.remove(&fault)
        };
    }
}

impl Plc for Mock {
    fn exchange(&mut self, outputs: &Outputs, dt: f64) -> Result<Inputs, String> {
        for (motor, fault) in [(0, Fault::MotorError), (1, Fault::HoistError)] {
            if outputs.reset_errors[motor] {
                self.faults.remove(&fault);
            }
            self.inputs.motor_errors[motor] = u16::from(self.has(fault));
        }
        let (meters, turn) = (outputs.linear_mps * dt, outputs.angular_rps * dt);
        let advance = |pose, meters| {
            compose(
                compose(
                    pose,
                    Pose {
                        heading_rad: turn,
                        ..Pose::default()
                    },
                ),
                Pose {
                    x: meters,
                    ..Pose::default()
                },
            )
        };
        if meters != 0.0 || turn != 0.0 {
            (self.true_pose, self.inputs.odometry) = (
                advance(self.true_pose, meters),
                advance(self.inputs.odometry, meters * (1.0 + self.drift)),
            );
        }
        self.inputs
            .positions
            .iter_mut()
            .zip(outputs.actuator_speeds)
            .for_each(|(position, speed)| *position += speed * dt);
        let charge = if outputs.charge {
            CHARGE_PCT_PER_SECOND * dt
        } else {
            -DRAIN_PCT_PER_METER * meters.abs()
        };
        self.inputs.battery_pct = (self.inputs.battery_pct + charge).clamp(0.0, 100.0);
        let mut scans = self
            .anchors
            .iter()
            .map(|anchor| (anchor.code, relative(anchor.pose, self.true_pose)));
        Ok(Inputs {
            estop: self.has(Fault::Estop),
            lidar_meters: [self.has(Fault::Obstacle).then_some(0.1), None],
            battery_pct: if self.has(Fault::FlatBattery) {
                0.0
            } else {
                self.inputs.battery_pct
            },
            scan: scans.find(|(_, offset)| offset.x.hypot(offset.y) < SCAN_RANGE_METERS),
            ..self.inputs
        })
    }
}
