//! The PLC: speeds go out, and positions and sensors come in.

mod mock;
mod modbus;
#[cfg(test)]
mod tests;

use retrace_contracts::mission::Pose;

use crate::Config;
pub(crate) use mock::Mock;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Actuator {
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

impl Actuator {
    pub(crate) const ALL: [Self; 4] = [Self::Hoist, Self::Telescope, Self::Rotate, Self::Grip];

    pub(crate) fn name(self) -> &'static str {
        ["hoist", "telescope", "rotate", "grip"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|actuator| actuator.name().eq_ignore_ascii_case(name))
    }

    /// The hoist and the telescope have their speed limits in m, and their positions in mm.
    pub(crate) fn speed_scale(self) -> f64 {
        if matches!(self, Self::Hoist | Self::Telescope) {
            1000.0
        } else {
            1.0
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Outputs {
    pub(crate) linear_mps: f64,
    pub(crate) angular_rps: f64,
    /// In mm or degrees a second.
    pub(crate) actuator_speeds: [f64; 4],
    /// For the drive and then each actuator.
    pub(crate) reset_errors: [bool; 5],
    pub(crate) charge: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Inputs {
    pub(crate) odometry: Pose,
    pub(crate) positions: [f64; 4],
    pub(crate) estop: bool,
    pub(crate) lidar_meters: [Option<f64>; 2],
    pub(crate) lidar_faults: [bool; 2],
    pub(crate) motor_errors: [u16; 5],
    pub(crate) battery_pct: f64,
    /// The code under the reader, and the robot's pose relative to it.
    pub(crate) scan: Option<(u32, Pose)>,
}

pub(crate) trait Plc: Send {
    /// Never blocks. An error says why the PLC is out of reach.
    fn exchange(&mut self, outputs: &Outputs, dt: f64) -> Result<Inputs, String>;
}

/// Chooses between the real PLC and the mock.
pub(crate) struct Router {
    real: Option<Box<dyn Plc>>,
    pub(crate) mock: Mock,
    falls_back: bool,
    pub(crate) on_mock: bool,
    pub(crate) last_error: Option<String>,
}

impl Router {
    /// With a real PLC, it must be called inside a Tokio runtime.
    pub(crate) fn new(config: &Config) -> Self {
        let real = config
            .plc
            .enabled
            .then(|| Box::new(modbus::Modbus::start(config.plc.clone())) as Box<dyn Plc>);
        Self {
            on_mock: real.is_none(),
            real,
            mock: Mock::new(config),
            falls_back: config.plc.use_mock_when_disconnected,
            last_error: None,
        }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.real.is_some() && self.last_error.is_none()
    }

    pub(crate) fn exchange(&mut self, outputs: &Outputs, dt: f64) -> Option<Inputs> {
        // What is meant for the mock must not move the real robot when its PLC returns.
        let real = self.real.as_mut().map(|real| {
            real.exchange(
                &if self.on_mock {
                    Outputs::default()
                } else {
                    *outputs
                },
                dt,
            )
        });
        self.last_error = real.clone().and_then(Result::err);
        self.on_mock = !self.is_connected() && (self.real.is_none() || self.falls_back);
        if self.on_mock {
            self.mock.exchange(outputs, dt).ok()
        } else {
            real?.ok()
        }
    }
}
