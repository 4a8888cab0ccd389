//! Whether a motor may move, and how the motors are given goals and stopped.

use retrace_contracts::mission::GripState;

use super::Runtime;
use crate::{
    command::{CommandResult, Goal},
    failure::{Failure, FailureCode},
    motor::{Actuator, Motor},
    servo::{Servo, Setpoint},
};

/// How long a reset is held on the PLC, so that a slow poll still sees it.
const RESET_SECONDS: f64 = 0.3;
/// A target may be this many mm or degrees beyond the travel, because a position that was reached
/// by deltas is a hair off the round number.
const TRAVEL_SLACK: f64 = 0.5;

impl Runtime {
    pub(crate) fn has_actuator(&self, actuator: Actuator) -> bool {
        actuator.is_fitted(&self.config.capabilities)
    }

    /// Whether the actuator is fitted, and not switched off by the backend.
    pub(crate) fn can_use(&self, actuator: Actuator) -> bool {
        let is_switched_off = actuator == Actuator::Telescope && self.memory.telescope_disabled;
        self.has_actuator(actuator) && !is_switched_off
    }

    pub(super) fn require_working(&self, motor: Motor) -> Result<(), Failure> {
        let name = motor.name();
        if let Motor::Actuator(actuator) = motor
            && !self.can_use(actuator)
        {
            let message = format!("the robot has no {name}, or it is switched off");
            return Err(Failure::new(FailureCode::CapabilityMissing, message));
        }
        if let Some(code) = self.safety.motor_errors[motor] {
            let message = format!("the {name} motor has error {code}");
            return Err(Failure::new(FailureCode::MotorError, message));
        }
        Ok(())
    }

    /// Manual motion is refused during a run or a forced stop, and so never starts later, unasked.
    pub(super) fn require_free_to_move(&self) -> CommandResult {
        if let Some(reason) = self.safety.forced_stop() {
            return Err(format!("a safety stop is active: {}", reason.wire_name()));
        }
        if self.run.is_some() {
            return Err("the robot is running a task or a mission".into());
        }
        Ok(())
    }

    pub(super) fn actuate_by_hand(&mut self, actuator: Actuator, goal: Goal) -> CommandResult {
        self.require_free_to_move()?;
        self.actuate(actuator, goal)
            .map_err(|failure| failure.message)
    }

    pub(super) fn actuate(&mut self, actuator: Actuator, goal: Goal) -> Result<(), Failure> {
        self.require_working(Motor::Actuator(actuator))?;

        let limits = self.servos[actuator].limits;
        let min = limits.min_position;
        let max = limits.max_position;
        let target = match goal {
            Goal::Target(target) => target,
            Goal::Delta(delta) => delta + self.position_after_move(actuator),
            Goal::Grip(GripState::Open) => max,
            Goal::Grip(GripState::Close) => min,
        };

        if !(min - TRAVEL_SLACK..=max + TRAVEL_SLACK).contains(&target) {
            let name = actuator.name();
            let message = format!("the {name} can't go to {target}: its travel is {min} to {max}");
            return Err(Failure::new(FailureCode::LimitExceeded, message));
        }
        self.servos[actuator].setpoint = Setpoint::Position(target.clamp(min, max));
        Ok(())
    }

    /// Where the actuator is going, or else where it is.
    fn position_after_move(&self, actuator: Actuator) -> f64 {
        match self.servos[actuator].setpoint {
            Setpoint::Position(target) => target,
            Setpoint::Rest | Setpoint::Jog { .. } => self.inputs.positions[actuator],
        }
    }

    pub(super) fn reset_motor_error(&mut self, motor: Motor) {
        self.reset_until_seconds[motor] = Some(self.uptime_seconds + RESET_SECONDS);
    }

    /// Whether any motor turns, or still has a goal.
    pub(super) fn is_moving(&self) -> bool {
        self.drive.is_busy() || self.servos.any(Servo::is_busy)
    }

    /// Takes every motor's goal away. They still brake within their limits.
    pub(super) fn halt(&mut self) {
        self.drive.halt();
        for actuator in Actuator::ALL {
            self.servos[actuator].setpoint = Setpoint::Rest;
        }
    }
}
