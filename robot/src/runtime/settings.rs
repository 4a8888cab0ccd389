//! How a robot takes new settings from the backend.

use retrace_contracts::v1::{self, ResetType};

use super::Runtime;
use crate::{
    command::CommandResult, motor::Actuator, notice::Notice, servo::Limits, settings::Overlay,
};

impl Runtime {
    pub(super) fn apply_settings(&mut self, changes: v1::Settings) -> CommandResult {
        let applied = self.memory.applied.clone().overlay(changes);
        self.replace_applied_settings(applied)
    }

    /// Forgets one part of what the backend has applied, so that the factory values return.
    pub(super) fn reset_settings(&mut self, reset_type: ResetType) -> CommandResult {
        let mut applied = self.memory.applied.clone();
        match reset_type {
            ResetType::Motor => applied.motors = None,
            ResetType::Io => applied.io_config = None,
        }
        self.replace_applied_settings(applied)
    }

    /// Changes nothing unless the settings that result are valid.
    fn replace_applied_settings(&mut self, applied: v1::Settings) -> CommandResult {
        let settings = self.config.factory_settings().with(applied.clone());
        settings.check()?;

        self.memory.applied = applied;
        self.needs_saving = true;
        self.settings = settings;
        self.update_motor_limits();

        self.notify(Notice::Settings);
        Ok(())
    }

    pub(super) fn update_motor_limits(&mut self) {
        let lag_seconds = self.config.plc.lag_seconds();
        self.drive.limits = Limits {
            lag_seconds,
            ..self.settings.drive_limits()
        };
        for actuator in Actuator::ALL {
            self.servos[actuator].limits = Limits {
                lag_seconds,
                ..self.settings.actuator_limits(actuator)
            };
        }
    }
}
