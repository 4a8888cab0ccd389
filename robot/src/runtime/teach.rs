//! Teach sessions, in which a person moves the robot by hand, and changes of mode.

use retrace_contracts::{mission::Pose, v1};

use super::Runtime;
use crate::{
    command::{CommandResult, Jog, JogAxis, SessionChange, TeachCommand},
    drive::Velocity,
    geometry::position_of,
    mode::Mode,
    motor::Motor,
    notice::Notice,
    servo::Setpoint,
    task::{Outcome, Replay, Run},
};

/// No jog lasts longer, so a client that is lost stops the robot.
const MAX_JOG_SECONDS: f64 = 0.5;

impl Runtime {
    pub(crate) fn is_teaching(&self) -> bool {
        self.teach_session_id.is_some()
    }

    pub(super) fn teach(&mut self, command: TeachCommand) -> CommandResult {
        match command {
            TeachCommand::Start { session_id } => self.start_session(session_id)?,
            TeachCommand::Stop { session_id } => {
                // The stop of an earlier session must not end a later one.
                if self.teach_session_id == Some(session_id) {
                    self.end_session();
                }
            }
            TeachCommand::Jog(jog) => self.jog(jog)?,
            TeachCommand::GoTo(pose) => self.go_to_by_hand(pose)?,
            TeachCommand::Halt => self.halt_unless_on_task(),
            TeachCommand::Replay(mission) => self.start_replay(mission)?,
        }
        Ok(())
    }

    pub(super) fn set_mode(&mut self, mode: Mode, session: SessionChange) -> CommandResult {
        match session {
            SessionChange::Start { session_id } => self.start_session(session_id)?,
            SessionChange::End if self.is_teaching() => self.end_session(),
            SessionChange::End | SessionChange::Keep => {
                if mode == Mode::Teach {
                    self.require_session()?;
                }
            }
        }
        if mode == Mode::Paused {
            self.halt_unless_on_task();
        }

        let was_held = self.is_run_held();
        // A robot with a task is not idle, and a backend would take it for one that has lost its
        // task.
        self.mode = if mode == Mode::Idle && self.has_task() {
            Mode::Auto
        } else {
            mode
        };
        if self.is_run_held() != was_held {
            self.notify(Notice::Progress);
        }
        Ok(())
    }

    fn start_session(&mut self, session_id: String) -> CommandResult {
        if self.has_task() {
            return Err("the robot is running a task".into());
        }
        self.teach_session_id = Some(session_id);
        Ok(())
    }

    fn end_session(&mut self) {
        self.halt_unless_on_task();
        self.teach_session_id = None;
        self.replay = None;
        self.mode = Mode::Idle;
        self.notify(Notice::Positions);
    }

    fn require_session(&self) -> CommandResult {
        if !self.is_teaching() {
            return Err("the robot is in no teach session".into());
        }
        Ok(())
    }

    fn require_ready_to_move(&self, motor: Motor) -> CommandResult {
        self.require_session()?;
        self.require_free_to_move()?;
        self.require_working(motor)
            .map_err(|failure| failure.message)
    }

    fn jog(&mut self, jog: Jog) -> CommandResult {
        self.require_ready_to_move(jog.axis.motor())?;

        let seconds = jog.seconds.min(MAX_JOG_SECONDS);
        match jog.axis {
            JogAxis::Move => {
                let velocity = Velocity {
                    linear_mps: jog.speed,
                    angular_rps: 0.0,
                };
                self.drive.jog(velocity, seconds);
            }
            JogAxis::Turn => {
                let velocity = Velocity {
                    linear_mps: 0.0,
                    angular_rps: jog.speed.to_radians(),
                };
                self.drive.jog(velocity, seconds);
            }
            JogAxis::Actuator(actuator) => {
                self.servos[actuator].setpoint = Setpoint::Jog {
                    speed: jog.speed * actuator.speed_scale(),
                    seconds_left: seconds,
                };
            }
        }
        Ok(())
    }

    fn go_to_by_hand(&mut self, pose: Pose) -> CommandResult {
        self.require_ready_to_move(Motor::Drive)?;
        self.drive
            .go_to(position_of(pose), Some(pose.heading_rad), None);
        Ok(())
    }

    fn start_replay(&mut self, mission: v1::Mission) -> CommandResult {
        self.require_session()?;
        self.require_free_to_move()?;

        self.replay = Some(Replay {
            mission_id: mission.mission_id,
            mission_version: mission.version,
            outcome: None,
        });
        self.run = Some(Run::of_replay(mission.steps));
        Ok(())
    }

    /// Stops a replay, and any motion by hand.
    fn halt_unless_on_task(&mut self) {
        if self.has_task() {
            return;
        }
        self.finish_run(Outcome::Canceled);
        self.halt();
    }
}
