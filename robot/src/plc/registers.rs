//! The Modbus register map, which `docs/runtime.md` gives as tables.

use retrace_contracts::mission::Pose;

use super::signals::{Inputs, LidarReading, Outputs, QrScan};
use crate::motor::{Motor, PerActuator, PerMotor};

pub(super) const INPUT_COUNT: u16 = 31;

// The addresses of the input registers.
const FLAGS: usize = 0;
const BATTERY: usize = 1;
const FIRST_LIDAR: usize = 2;
const SECOND_LIDAR: usize = 3;
const FIRST_MOTOR_ERROR: usize = 4;
const ODOMETRY_X: usize = 10;
const ODOMETRY_Y: usize = 12;
const ODOMETRY_HEADING: usize = 14;
const HOIST_POSITION: usize = 16;
const TELESCOPE_POSITION: usize = 18;
const ROTATE_POSITION: usize = 20;
const GRIP_POSITION: usize = 22;
const SCAN_CODE: usize = 26;
const SCAN_X: usize = 28;
const SCAN_Y: usize = 29;
const SCAN_HEADING: usize = 30;

// The bits of `FLAGS`.
const ESTOP_BIT: u16 = 0b001;
const FIRST_LIDAR_FAULT_BIT: u16 = 0b010;
const SECOND_LIDAR_FAULT_BIT: u16 = 0b100;

// The values that stand for "none".
const NO_OBSTACLE: u16 = u16::MAX;
const NO_ERROR: u16 = 0;
const NO_CODE: u32 = 0;

// A register holds a whole number of a small unit. These say how many of those make one of ours.
const DRIVE_SPEED_SCALE: f64 = 1000.0;
const ACTUATOR_SPEED_SCALE: f64 = 10.0;
const BATTERY_SCALE: f64 = 10.0;
const LIDAR_SCALE: f64 = 1000.0;
const ODOMETRY_POSITION_SCALE: f64 = 10_000.0;
const ODOMETRY_HEADING_SCALE: f64 = 1e6;
const ACTUATOR_POSITION_SCALE: f64 = 100.0;
const SCAN_OFFSET_SCALE: f64 = 10_000.0;

/// The holding registers from address 0 on. The PLC must stop if `heartbeat` no longer changes.
pub(super) fn encode_outputs(outputs: &Outputs, heartbeat: u16) -> [u16; 9] {
    let speeds = &outputs.actuator_speeds;
    [
        heartbeat,
        encode_signed(outputs.linear_mps, DRIVE_SPEED_SCALE),
        encode_signed(outputs.angular_rps, DRIVE_SPEED_SCALE),
        encode_signed(speeds.hoist, ACTUATOR_SPEED_SCALE),
        encode_signed(speeds.telescope, ACTUATOR_SPEED_SCALE),
        encode_signed(speeds.rotate, ACTUATOR_SPEED_SCALE),
        encode_signed(speeds.grip, ACTUATOR_SPEED_SCALE),
        encode_reset_bits(&outputs.reset_errors),
        if outputs.charge { 1 } else { 0 },
    ]
}

/// A value that does not fit becomes the nearest that does.
fn encode_signed(value: f64, scale: f64) -> u16 {
    let scaled = (value * scale).round() as i16;
    scaled.cast_unsigned()
}

fn encode_reset_bits(reset_errors: &PerMotor<bool>) -> u16 {
    let mut bits = 0;
    for (bit, motor) in Motor::ALL.into_iter().enumerate() {
        if reset_errors[motor] {
            bits |= 1 << bit;
        }
    }
    bits
}

/// The input registers from address 0 on.
pub(super) struct InputRegisters {
    values: [u16; INPUT_COUNT as usize],
}

impl InputRegisters {
    /// `None` unless there are exactly [`INPUT_COUNT`] values.
    pub(super) fn new(values: Vec<u16>) -> Option<Self> {
        let values = values.try_into().ok()?;
        Some(Self { values })
    }

    pub(super) fn decode(&self) -> Inputs {
        Inputs {
            estop: self.has_flag(ESTOP_BIT),
            battery_pct: f64::from(self.values[BATTERY]) / BATTERY_SCALE,
            lidars: [
                self.lidar(FIRST_LIDAR, FIRST_LIDAR_FAULT_BIT),
                self.lidar(SECOND_LIDAR, SECOND_LIDAR_FAULT_BIT),
            ],
            motor_errors: self.motor_errors(),
            odometry: Pose {
                x: self.signed_32(ODOMETRY_X) / ODOMETRY_POSITION_SCALE,
                y: self.signed_32(ODOMETRY_Y) / ODOMETRY_POSITION_SCALE,
                heading_rad: self.signed_32(ODOMETRY_HEADING) / ODOMETRY_HEADING_SCALE,
            },
            positions: PerActuator {
                hoist: self.signed_32(HOIST_POSITION) / ACTUATOR_POSITION_SCALE,
                telescope: self.signed_32(TELESCOPE_POSITION) / ACTUATOR_POSITION_SCALE,
                rotate: self.signed_32(ROTATE_POSITION) / ACTUATOR_POSITION_SCALE,
                grip: self.signed_32(GRIP_POSITION) / ACTUATOR_POSITION_SCALE,
            },
            scan: self.scan(),
        }
    }

    fn lidar(&self, address: usize, fault_bit: u16) -> LidarReading {
        let obstacle_meters = match self.values[address] {
            NO_OBSTACLE => None,
            distance => Some(f64::from(distance) / LIDAR_SCALE),
        };
        LidarReading {
            obstacle_meters,
            has_fault: self.has_flag(fault_bit),
        }
    }

    fn motor_errors(&self) -> PerMotor<Option<u16>> {
        let mut errors = PerMotor::default();
        for (offset, motor) in Motor::ALL.into_iter().enumerate() {
            let code = self.values[FIRST_MOTOR_ERROR + offset];
            if code != NO_ERROR {
                errors[motor] = Some(code);
            }
        }
        errors
    }

    fn scan(&self) -> Option<QrScan> {
        let code = self.unsigned_32(SCAN_CODE);
        if code == NO_CODE {
            return None;
        }

        let offset = Pose {
            x: self.signed_16(SCAN_X) / SCAN_OFFSET_SCALE,
            y: self.signed_16(SCAN_Y) / SCAN_OFFSET_SCALE,
            heading_rad: self.signed_16(SCAN_HEADING) / SCAN_OFFSET_SCALE,
        };
        Some(QrScan { code, offset })
    }

    fn has_flag(&self, bit: u16) -> bool {
        self.values[FLAGS] & bit != 0
    }

    fn signed_16(&self, address: usize) -> f64 {
        f64::from(self.values[address].cast_signed())
    }

    fn signed_32(&self, address: usize) -> f64 {
        f64::from(self.unsigned_32(address).cast_signed())
    }

    /// Two registers, with the high word first.
    fn unsigned_32(&self, address: usize) -> u32 {
        let high = u32::from(self.values[address]);
        let low = u32::from(self.values[address + 1]);
        (high << 16) | low
    }
}
