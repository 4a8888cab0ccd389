//! The exchange with a robot that starts and stops a teach session.
//!
//! Each message is encoded first, because the session records the id whose answer it waits for.

use super::{Message, Transaction};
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
        let message = self.encode_for_session(id, &RobotCommand::StartTeaching(id))?;
        let start = Command::Start {
            message_id: message.message_id.clone(),
            correlation_id,
        };
        self.change_session_and_send(id, start, message)
    }

    pub fn stop_session(
        &mut self,
        id: TeachSessionId,
        correlation_id: String,
    ) -> Result<(), Refusal> {
        let message = self.encode_for_session(id, &RobotCommand::StopTeaching(id))?;
        let stop = Command::Stop {
            message_id: message.message_id.clone(),
            correlation_id,
        };
        self.change_session_and_send(id, stop, message)
    }

    /// Fails a session, and tells its robot to leave teach mode.
    pub fn fail_session(&mut self, id: TeachSessionId, reason: Reason) -> Result<(), Refusal> {
        let message = self.encode_for_session(id, &RobotCommand::StopTeaching(id))?;
        let fail = Command::Fail {
            reason,
            release: message.message_id.clone(),
        };
        self.change_session_and_send(id, fail, message)
    }

    fn ask_for_teach_mode(&mut self, id: TeachSessionId) -> Result<(), Refusal> {
        let set_mode = RobotCommand::SetTeachMode(TeachMode::Teach, id);
        let message = self.encode_for_session(id, &set_mode)?;
        let ask_mode = Command::AskMode {
            message_id: message.message_id.clone(),
        };
        self.change_session_and_send(id, ask_mode, message)
    }

    /// Moves a session on after its robot has answered what it was waiting for.
    pub(super) fn take_session_answer(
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
            (Ask::Start, None) if self.abilities(&robot).sets_teach_mode_apart => {
                self.ask_for_teach_mode(id)
            }
            (Ask::Start | Ask::Mode | Ask::Stop, None) | (Ask::Release, _) => {
                self.confirm_session(id)
            }
        }
    }

    /// Takes what the session waits for as answered.
    pub fn confirm_session(&mut self, id: TeachSessionId) -> Result<(), Refusal> {
        let Some(awaited) = self.load::<TeachSession>(&id)?.awaited else {
            return Ok(());
        };
        let message_id = awaited.message_id;
        self.change_session(id, Command::Confirm { message_id })
    }

    fn encode_for_session(
        &mut self,
        id: TeachSessionId,
        command: &RobotCommand,
    ) -> Result<Message, Refusal> {
        let session = self.fleet.require::<TeachSession>(&id)?;
        let robot = self.load::<Robot>(&session.robot_id)?;
        self.encode_one(&robot, command)
    }

    /// The message is sent only if the command changes the session.
    fn change_session_and_send(
        &mut self,
        id: TeachSessionId,
        command: Command,
        message: Message,
    ) -> Result<(), Refusal> {
        let sequence_before = self.fleet.sequence::<TeachSession>(&id);
        self.change_session(id, command)?;
        if self.fleet.sequence::<TeachSession>(&id) > sequence_before {
            self.send(message);
        }
        Ok(())
    }

    fn change_session(&mut self, id: TeachSessionId, command: Command) -> Result<(), Refusal> {
        let before = self.load::<TeachSession>(&id)?;
        self.correlate_with(&before.correlation_id);
        let after = self.execute::<TeachSession>(&id, command)?;

        let has_just_ended = after.finished_at.is_some() && after.finished_at != before.finished_at;
        if has_just_ended {
            self.note_end_of_teaching(&after)?;
        }
        Ok(())
    }

    /// Notes on the robot when it was taught, so that the modes it showed then no longer count.
    fn note_end_of_teaching(&mut self, session: &TeachSession) -> Result<(), Refusal> {
        let robot = self.fleet.get::<Robot>(&session.robot_id);
        if robot.is_none_or(|robot| robot.retired_at.is_some()) {
            return Ok(());
        }

        let recorded_since = match session.spans.last() {
            Some(&(from, _until)) => from,
            None => self.now(),
        };
        // A robot may show its mode as soon as it is asked to start. Recording begins at most two
        // acknowledgements later.
        let since = recorded_since - self.settings.ack_timeout * 2;
        self.execute::<Robot>(&session.robot_id, robot::Command::LeaveTeaching { since })?;
        Ok(())
    }
}
