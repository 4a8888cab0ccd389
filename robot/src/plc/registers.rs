//! The Modbus register map, which `docs/runtime.md` gives as tables.

use retrace_contracts::mission::Pose;

use super::signals::{Inputs, LidarReading, Outputs, QrScan};
use crate::{
    config::WordOrder,
    motor::{Motor, PerActuator, PerMotor},
};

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
    word_order: WordOrder,
}

impl InputRegisters {
    /// `None` unless there are exactly [`INPUT_COUNT`] values.
    pub(super) fn new(values: Vec<u16>, word_order: WordOrder) -> Option<Self> {
        let values = values.try_into().ok()?;
        Some(Self { values, word_order })
    }

    pub(super) fn decode(&self, odometry: &mut Odometry) -> Inputs {
        Inputs {
            estop: self.has_flag(ESTOP_BIT),
            battery_pct: f64::from(self.values[BATTERY]) / BATTERY_SCALE,
            lidars: [
                self.lidar(FIRST_LIDAR, FIRST_LIDAR_FAULT_BIT),
                self.lidar(SECOND_LIDAR, SECOND_LIDAR_FAULT_BIT),
            ],
            motor_errors: self.motor_errors(),
            odometry: odometry.follow(self),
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

    fn unsigned_32(&self, address: usize) -> u32 {
        let first = u32::from(self.values[address]);
        let second = u32::from(self.values[address + 1]);
        match self.word_order {
            WordOrder::HighFirst => (first << 16) | second,
            WordOrder::LowFirst => (second << 16) | first,
        }
    }
}

/// The PLC's odometry, followed past the ends of its registers. The heading reaches one after 342
/// turns in the same direction, and the jump from there would be no whole number of turns.
#[derive(Default)]
pub(super) struct Odometry {
    x: Counter,
    y: Counter,
    heading: Counter,
}

impl Odometry {
    fn follow(&mut self, registers: &InputRegisters) -> Pose {
        let x = self.x.follow(registers.unsigned_32(ODOMETRY_X));
        let y = self.y.follow(registers.unsigned_32(ODOMETRY_Y));
        let heading = self.heading.follow(registers.unsigned_32(ODOMETRY_HEADING));
        Pose {
            x: x / ODOMETRY_POSITION_SCALE,
            y: y / ODOMETRY_POSITION_SCALE,
            heading_rad: heading / ODOMETRY_HEADING_SCALE,
        }
    }
}

/// A number of which a register has the lowest 32 bits.
#[derive(Default)]
struct Counter {
    total: i64,
}

impl Counter {
    fn follow(&mut self, register: u32) -> f64 {
        let change = register.wrapping_sub(self.total as u32).cast_signed();
        self.total += i64::from(change);
        self.total as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heading_in(words: [u16; 2], word_order: WordOrder, odometry: &mut Odometry) -> f64 {
        let mut values = [0; INPUT_COUNT as usize];
        values[ODOMETRY_HEADING..][..2].copy_from_slice(&words);
        let registers = InputRegisters { values, word_order };
        registers.decode(odometry).odometry.heading_rad
    }

    #[test]
    fn a_heading_that_overflows_its_register_goes_on_smoothly() {
        let mut odometry = Odometry::default();

        let before = heading_in([0x7fff, 0xffff], WordOrder::HighFirst, &mut odometry);
        let after = heading_in([0x8000, 0x0009], WordOrder::HighFirst, &mut odometry);

        assert!((after - before - 10e-6).abs() < 1e-9, "{before} {after}");
    }

    #[test]
    fn either_word_may_come_first() {
        let minus_one_radian = [0xfff0, 0xbdc0];
        let swapped = [0xbdc0, 0xfff0];

        let high_first = heading_in(
            minus_one_radian,
            WordOrder::HighFirst,
            &mut Odometry::default(),
        );
        let low_first = heading_in(swapped, WordOrder::LowFirst, &mut Odometry::default());

        assert_eq!(high_first, -1.0);
        assert_eq!(low_first, -1.0);
    }
}
