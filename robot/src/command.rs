//! What the backend can ask, in no dialect, and how the robot obeys or refuses.

use retrace_contracts::{
    mission::{CamSide, GripState, RuntimeMode, TaskAction},
    v1::{self, ResetType},
};

use crate::{
    Runtime,
    dialect::Notice,
    plc::Actuator,
    servo::Aim,
    settings::Settings,
    task::{Assignment, Route},
    teach::Teach,
};

/// How long a reset is held on the PLC, so that a slow poll still sees it.
const RESET_SECONDS: f64 = 0.3;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Goal {
    Target(f64),
    Delta(f64),
    Grip(GripState),
}

#[allow(clippy::large_enum_variant)]
pub(crate) enum Command {
    Teach(Teach),
    /// With whether to teach, and in which session.
    SetMode(String, Option<(bool, Option<String>)>),
    Actuate(Actuator, Goal),
    ToggleCam(CamSide),
    /// `None` is the drive.
    ResetMotor(Option<Actuator>),
    ApplySettings(v1::Settings),
    ResetSettings(ResetType),
    SetRuntimeMode(RuntimeMode),
    EnableTelescope(bool),
    Assign(Assignment),
    ControlTask(String, TaskAction),
    Route(Result<Route, String>),
    Grant(crate::traffic::Grant),
}

impl Command {
    pub(crate) fn is_stop(&self) -> bool {
        match self {
            Self::Teach(Teach::Halt | Teach::Stop(_)) => true,
            Self::SetMode(mode, _) => mode.eq_ignore_ascii_case("PAUSED"),
            _ => false,
        }
    }
}

impl Runtime {
    pub(crate) fn obey(&mut self, command: Command) -> Result<(), String> {
        match command {
            Command::Teach(teach) => self.teach(teach)?,
            Command::SetMode(mode, teaching) => self.set_mode(&mode, teaching)?,
            Command::Actuate(actuator, goal) => {
                self.require_free()?;
                self.actuate(actuator, goal).map_err(|(_, reason)| reason)?;
            }
            Command::ToggleCam(side) => self.cam_side = side,
            Command::ResetMotor(motor) => {
                self.resetting[motor.map_or(0, |actuator| actuator as usize + 1)] =
                    self.clock + RESET_SECONDS
            }
            Command::ApplySettings(changes) => {
                self.apply_settings(Settings(self.memory.applied.clone()).with(changes).0)?
            }
            Command::ResetSettings(ResetType::Motor) => self.apply_settings(v1::Settings {
                motors: None,
                ..self.memory.applied.clone()
            })?,
            Command::ResetSettings(ResetType::Io) => self.apply_settings(v1::Settings {
                io_config: None,
                ..self.memory.applied.clone()
            })?,
            Command::SetRuntimeMode(mode) => {
                self.memory.runtime_mode = mode;
                self.unsaved = true;
            }
            Command::EnableTelescope(enabled) => {
                self.memory.telescope_disabled = !enabled;
                self.unsaved = true;
            }
            Command::Assign(assignment) => self.take_task(assignment),
            Command::ControlTask(id, action) => self.control_task(&id, action),
            Command::Grant(grant) => self.take_grant(grant),
            Command::Route(route) => self.take_route(route),
        }
        Ok(())
    }

    /// Manual motion is refused during a task or a forced stop, and so never starts later, unasked.
    pub(crate) fn require_free(&self) -> Result<(), String> {
        if let Some(reason) = self.safety.forced_stop() {
            return Err(format!("a safety stop is active: {reason}"));
        }
        if self.run.is_some() {
            Err("the robot is running a task or a mission".into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn has(&self, actuator: Actuator) -> bool {
        let has = &self.config.capabilities;
        [
            has.has_hoist,
            has.has_telescope,
            has.has_rotate,
            has.has_grip,
        ][actuator as usize]
    }

    /// An error has a code and a reason.
    pub(crate) fn require_motor(
        &self,
        motor: Option<Actuator>,
    ) -> Result<(), (&'static str, String)> {
        let name = motor.map_or("move", Actuator::name);
        if motor.is_some_and(|actuator| {
            !self.has(actuator)
                || (actuator == Actuator::Telescope && self.memory.telescope_disabled)
        }) {
            return Err((
                "capability_missing",
                format!("the robot has no {name}, or it is switched off"),
            ));
        }
        match self.safety.motor_errors[motor.map_or(0, |actuator| actuator as usize + 1)] {
            0 => Ok(()),
            code => Err(("motor_error", format!("the {name} motor has error {code}"))),
        }
    }

    pub(crate) fn actuate(
        &mut self,
        actuator: Actuator,
        goal: Goal,
    ) -> Result<(), (&'static str, String)> {
        self.require_motor(Some(actuator))?;
        let servo = &mut self.servos[actuator as usize];
        let (min, max) = (servo.limits.min, servo.limits.max);
        let target = match goal {
            Goal::Target(target) => target,
            Goal::Delta(delta) => {
                delta
                    + if let Aim::Position(aim) = servo.aim {
                        aim
                    } else {
                        self.inputs.positions[actuator as usize]
                    }
            }
            Goal::Grip(GripState::Open) => max,
            Goal::Grip(GripState::Close) => min,
        };
        // A position that was reached by deltas is a hair off the round number.
        if !(min - 0.5..=max + 0.5).contains(&target) {
            return Err((
                "limit_exceeded",
                format!(
                    "the {} can't go to {target}: its travel is {min} to {max}",
                    actuator.name()
                ),
            ));
        }
        servo.aim = Aim::Position(target.clamp(min, max));
        Ok(())
    }

    fn apply_settings(&mut self, applied: v1::Settings) -> Result<(), String> {
        let settings = Settings::factory(&self.config).with(applied.clone());
        settings.check()?;
        (self.memory.applied, self.unsaved) = (applied, true);
        self.adopt(settings);
        self.notify(Notice::Settings);
        Ok(())
    }
}
