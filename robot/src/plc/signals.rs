//! What passes between the runtime and a PLC: speeds go out, and positions and sensors come in.

use retrace_contracts::mission::Pose;

use crate::motor::{PerActuator, PerMotor};

/// The default stops every motor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outputs {
    pub(crate) linear_mps: f64,
    /// In radians a second.
    pub(crate) angular_rps: f64,
    /// In mm or degrees a second.
    pub(crate) actuator_speeds: PerActuator<f64>,
    pub(crate) reset_errors: PerMotor<bool>,
    pub(crate) charge: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Inputs {
    /// In the PLC's own frame, so only its changes have meaning.
    pub(crate) odometry: Pose,
    /// In mm or degrees.
    pub(crate) positions: PerActuator<f64>,
    pub(crate) estop: bool,
    pub(crate) lidars: [LidarReading; 2],
    /// The PLC's code for the error of each motor that has one.
    pub(crate) motor_errors: PerMotor<Option<u16>>,
    pub(crate) battery_pct: f64,
    pub(crate) scan: Option<QrScan>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LidarReading {
    /// The distance to the nearest thing that it sees.
    pub(crate) obstacle_meters: Option<f64>,
    pub(crate) has_fault: bool,
}

/// The QR code under the reader.
#[derive(Clone, Copy)]
pub(crate) struct QrScan {
    pub(crate) code: u32,
    /// The robot's pose relative to the code.
    pub(crate) offset: Pose,
}
