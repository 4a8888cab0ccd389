//! The exchange with a robot that starts and stops a teach session.

use super::Transaction;
use crate::{
    Reason, Refusal, TeachSessionId,
    robot::{self, Robot, RobotCommand, TeachMode},
    teach::{Ask, Command, TeachSession},
};

impl Transaction {
    pub fn start_session(
        &mut self,
        id: TeachSessionId,
        correlation_id: String,
    ) -> Result<(), Refusal> {
        self.ask_robot(id, RobotCommand::StartTeaching(id), |message_id| {
            Command::Start {
                message_id,
                correlation_id,
            }
        })
    }

    pub fn stop_session(
        &mut self,
        id: TeachSessionId,
        correlation_id: String,
    ) -> Result<(), Refusal> {
        self.ask_robot(id, RobotCommand::StopTeaching(id), |message_id| {
            Command::Stop {
                message_id,
                correlation_id,
            }
        })
    }

    pub fn fail_session(&mut self, id: TeachSessionId, reason: Reason) -> Result<(), Refusal> {
        self.ask_robot(id, RobotCommand::StopTeaching(id), |release| {
            Command::Fail { reason, release }
        })
    }

    /// Records a command on the session together with the message that it sends, if it changes anything.
    fn ask_robot(
        &mut self,
        id: TeachSessionId,
        order: RobotCommand,
        command: impl FnOnce(String) -> Command,
    ) -> Result<(), Refusal> {
        let robot = self.load::<Robot>(&self.fleet.require::<TeachSession>(&id)?.robot_id)?;
        let message = self.encode_one(&robot, &order)?;
        let sequence_before = self.fleet.sequence::<TeachSession>(&id);
        self.change_session(id, command(message.message_id.clone()))?;
        if self.fleet.sequence::<TeachSession>(&id) > sequence_before {
            self.send(message);
        }
        Ok(())
    }

    /// Moves a session on after its robot has answered what it was waiting for.
    pub(super) fn session_answered(
        &mut self,
        id: TeachSessionId,
        refusal: Option<String>,
    ) -> Result<(), Refusal> {
        let session = self.load::<TeachSession>(&id)?;
        let Some(awaited) = session.awaited else {
            return Ok(());
        };
        let robot = self.load::<Robot>(&session.robot_id)?;
        match (awaited.ask, refusal) {
            (Ask::Start | Ask::Mode | Ask::Stop, Some(reason)) => {
                self.fail_session(id, Reason::new("robot_refused", reason))
            }
            (Ask::Start, None) if self.abilities(&robot).sets_teach_mode_apart => self.ask_robot(
                id,
                RobotCommand::SetTeachMode(TeachMode::Teach, id),
                |message_id| Command::AskMode { message_id },
            ),
            (Ask::Start | Ask::Mode | Ask::Stop | Ask::Release, _) => self.confirm_session(id),
        }
    }

    /// Takes what the session waits for as answered.
    pub fn confirm_session(&mut self, id: TeachSessionId) -> Result<(), Refusal> {
        match self.load::<TeachSession>(&id)?.awaited {
            Some(awaited) => self.change_session(
                id,
                Command::Confirm {
                    message_id: awaited.message_id,
                },
            ),
            None => Ok(()),
        }
    }

    fn change_session(&mut self, id: TeachSessionId, command: Command) -> Result<(), Refusal> {
        let before = self.load::<TeachSession>(&id)?;
        self.continuing(&before.correlation_id);
        let after = self.execute::<TeachSession>(&id, command)?;
        let has_ended = after.finished_at != before.finished_at && after.finished_at.is_some();
        let is_in_fleet = self
            .fleet
            .get::<Robot>(&after.robot_id)
            .is_some_and(|robot| robot.retired_at.is_none());
        if has_ended && is_in_fleet {
            // A robot may show its mode as soon as it is asked to start, which the ack timeout bounds.
            let recorded_since = after.spans.last().map_or(self.now(), |(from, _)| *from);
            let since = recorded_since - self.settings.ack_timeout * 2;
            self.execute::<Robot>(&after.robot_id, robot::Command::LeaveTeaching { since })?;
        }
        Ok(())
    }
}
