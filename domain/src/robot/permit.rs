//! Checks a manual or teach command against a robot's capabilities, feature flags and limits.

use super::{
    Actuator, Axis, MAX_MAGNITUDE, Pose, Reading, Robot, RobotCommand, Settings, TURN_DEG_PER_SEC,
    motor::MM_PER_METER,
};
use crate::{Fault, Faults, Refusal};

const MAX_JOG_MS: f64 = 500.0;

impl Robot {
    /// Refuses a command that this robot can't or may not carry out, with every fault that it has.
    pub fn permit(&self, command: &RobotCommand, state: &Reading) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        match *command {
            RobotCommand::Actuate {
                actuator,
                relative: false,
                value,
            } => {
                self.check_move_to(actuator, value, &mut faults);
            }
            RobotCommand::Actuate {
                actuator,
                relative: true,
                value,
            } => {
                self.check_move_by(actuator, value, state, &mut faults);
            }
            RobotCommand::Jog {
                axis,
                direction,
                speed,
                duration_ms,
            } => {
                if direction.unsigned_abs() != 1 {
                    faults.add("/direction", "invalid_value", "expected 1 or -1");
                }
                faults.check_range("/durationMs", f64::from(duration_ms), 1.0..=MAX_JOG_MS);
                self.check_jog_speed(axis, speed, &mut faults);
            }
            RobotCommand::GoToPose(pose) => check_pose(pose, &mut faults),
            RobotCommand::Grip(_) => {
                self.require(Actuator::Grip, "", &mut faults);
            }
            RobotCommand::ToggleCam(_) => {
                if !self.capabilities().has_cam_toggle {
                    faults.add("", "capability_missing", "the robot has no camera toggle");
                }
            }
            RobotCommand::ResetMotor(axis) => self.check_motor_reset(axis, &mut faults),
            RobotCommand::StartTeaching(_)
            | RobotCommand::StopTeaching(_)
            | RobotCommand::SetTeachMode(..)
            | RobotCommand::Halt
            | RobotCommand::RequestSnapshot
            | RobotCommand::Replay(_)
            | RobotCommand::SetMode { .. }
            | RobotCommand::ApplySettings(_)
            | RobotCommand::ResetSettings(_)
            | RobotCommand::Assign(..)
            | RobotCommand::ControlTask(..)
            | RobotCommand::AnswerRoute { .. }
            | RobotCommand::AssignRoute(_)
            | RobotCommand::UpdateRoute(_)
            | RobotCommand::ListAnchors(..)
            | RobotCommand::Order(_)
            | RobotCommand::Instant(_)
            | RobotCommand::Grant(_) => {}
        }
        faults.require_none()
    }

    /// Adds a fault, and returns it, if the robot lacks the actuator or may not use it.
    pub(crate) fn require<'a>(
        &self,
        actuator: Actuator,
        pointer: &str,
        faults: &'a mut Faults,
    ) -> Option<&'a mut Fault> {
        if !self.capabilities().has(actuator) {
            let detail = format!("the robot has no {actuator}");
            return Some(faults.add(pointer, self.code_for_what_it_lacks(), detail));
        }
        if actuator == Actuator::Telescope && !self.feature_flags().telescope_enabled {
            let detail = "the robot's telescope is switched off";
            return Some(faults.add(pointer, "feature_disabled", detail));
        }
        None
    }

    /// A vehicle may well have a hoist, and its protocol still has no way to move it.
    pub(crate) fn code_for_what_it_lacks(&self) -> &'static str {
        match self.vehicle() {
            Some(_) => "unsupported_by_robot",
            None => "capability_missing",
        }
    }

    fn check_move_to(&self, actuator: Actuator, target: f64, faults: &mut Faults) {
        self.require(actuator, "", faults);
        faults.check_range("/target", target, -MAX_MAGNITUDE..=MAX_MAGNITUDE);
        self.check_travel(actuator, target, "/target", faults);
    }

    /// The ends of travel can be checked only if the robot has reported where the actuator is.
    fn check_move_by(&self, actuator: Actuator, delta: f64, state: &Reading, faults: &mut Faults) {
        self.require(actuator, "", faults);
        faults.check_range("/delta", delta, -MAX_MAGNITUDE..=MAX_MAGNITUDE);

        let snapshot = state.snapshot(self.capabilities());
        if let Some(position) = snapshot.position(actuator) {
            self.check_travel(actuator, position + delta, "/delta", faults);
        }
    }

    fn check_travel(&self, actuator: Actuator, target: f64, pointer: &str, faults: &mut Faults) {
        let motor = self.settings().motor(actuator);
        if let Some(limit) = motor.overrun(target) {
            let what = format!("the {actuator} target");
            faults.add_over_limit(pointer, "limit_exceeded", &what, target, limit);
        }
    }

    fn check_jog_speed(&self, axis: Axis, speed: f64, faults: &mut Faults) {
        faults.check_range("/speed", speed, 0.0..=MAX_MAGNITUDE);
        if let Some(actuator) = axis.actuator() {
            self.require(actuator, "/axis", faults);
        }
        if let Some(limit) = jog_speed_limit(&self.settings(), axis)
            && speed > limit
        {
            faults.add_over_limit("/speed", "limit_exceeded", "the speed", speed, limit);
        }
    }

    fn check_motor_reset(&self, axis: Axis, faults: &mut Faults) {
        if axis == Axis::Turn {
            faults.add(
                "/motor",
                "invalid_value",
                "the `move` motor does the turning",
            );
        }
        if let Some(actuator) = axis.actuator() {
            self.require(actuator, "/motor", faults);
        }
    }
}

fn check_pose(pose: Pose, faults: &mut Faults) {
    faults.check_range("/x", pose.x, -MAX_MAGNITUDE..=MAX_MAGNITUDE);
    faults.check_range("/y", pose.y, -MAX_MAGNITUDE..=MAX_MAGNITUDE);
    faults.check_range(
        "/headingRad",
        pose.heading_rad,
        -MAX_MAGNITUDE..=MAX_MAGNITUDE,
    );
}

/// An axis's speed limit, in the unit that the robot reports it in.
fn jog_speed_limit(settings: &Settings, axis: Axis) -> Option<f64> {
    let to_meters = |mm: f64| mm / MM_PER_METER;
    match axis {
        Axis::Move => settings.drive().speed,
        Axis::Turn => Some(TURN_DEG_PER_SEC),
        Axis::Hoist => settings.motor(Actuator::Hoist).speed.map(to_meters),
        Axis::Telescope => settings.motor(Actuator::Telescope).speed.map(to_meters),
        Axis::Rotate => settings.motor(Actuator::Rotate).speed,
        Axis::Grip => settings.motor(Actuator::Grip).speed,
    }
}
