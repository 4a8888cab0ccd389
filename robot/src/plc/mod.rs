//! The PLC, which drives the motors and reads the sensors. It is a real one over Modbus, or a mock.

mod mock;
mod modbus;
mod registers;
mod signals;

use crate::config::Config;
pub(crate) use mock::MockPlc;
use modbus::ModbusPlc;
pub(crate) use signals::{Inputs, Outputs, QrScan};

/// Chooses between the real PLC and the mock.
pub(crate) struct Plc {
    real: Option<ModbusPlc>,
    pub(crate) mock: MockPlc,
    falls_back_to_mock: bool,
    /// The last exchange was with the mock.
    pub(crate) on_mock: bool,
    /// Why the real PLC is out of reach.
    pub(crate) last_error: Option<String>,
}

impl Plc {
    /// With a real PLC, it must be called inside a Tokio runtime.
    pub(crate) fn new(config: &Config) -> Self {
        let real = config
            .plc
            .enabled
            .then(|| ModbusPlc::start(config.plc.clone()));
        Self {
            on_mock: real.is_none(),
            real,
            mock: MockPlc::new(config),
            falls_back_to_mock: config.plc.use_mock_when_disconnected,
            last_error: None,
        }
    }

    /// Whether a real PLC answers.
    pub(crate) fn is_connected(&self) -> bool {
        self.real.is_some() && self.last_error.is_none()
    }

    /// Hands over the outputs and takes the latest inputs, without blocking. There are none while
    /// the real PLC is out of reach, unless the mock may stand in for it.
    pub(crate) fn exchange(&mut self, outputs: &Outputs, elapsed_seconds: f64) -> Option<Inputs> {
        if let Some(inputs) = self.exchange_with_real(outputs) {
            self.on_mock = false;
            return Some(inputs);
        }

        self.on_mock = self.real.is_none() || self.falls_back_to_mock;
        if !self.on_mock {
            return None;
        }
        Some(self.mock.exchange(outputs, elapsed_seconds))
    }

    fn exchange_with_real(&mut self, outputs: &Outputs) -> Option<Inputs> {
        let real = self.real.as_ref()?;

        // What is meant for the mock must not move the real robot when its PLC returns.
        let outputs = if self.on_mock {
            Outputs::default()
        } else {
            *outputs
        };
        match real.exchange(outputs) {
            Ok(inputs) => {
                self.last_error = None;
                Some(inputs)
            }
            Err(error) => {
                self.last_error = Some(error);
                None
            }
        }
    }
}
