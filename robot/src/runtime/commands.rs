//! How a robot obeys or refuses a command, and how it answers one that comes again.

use chrono::{DateTime, Utc};

use super::{AnsweredCommand, Runtime};
use crate::{
    command::{Command, CommandResult},
    notice::{AckKind, Notice},
};

const REMEMBERED_COMMANDS: usize = 64;

impl Runtime {
    /// The answer that this command got when it came before. One with no id is never a repeat.
    pub(crate) fn earlier_result(&self, command_id: &str) -> Option<CommandResult> {
        if command_id.is_empty() {
            return None;
        }
        let earlier = self
            .answered
            .iter()
            .find(|answered| answered.command_id == command_id)?;
        Some(earlier.result.clone())
    }

    pub(crate) fn acknowledge(&mut self, command_id: String, kind: AckKind, result: CommandResult) {
        self.answered.push_front(AnsweredCommand {
            command_id: command_id.clone(),
            result: result.clone(),
        });
        self.answered.truncate(REMEMBERED_COMMANDS);

        self.notify(Notice::Ack {
            command_id,
            kind,
            result,
        });
    }

    /// Carries out a command, unless one that was sent later has overtaken it.
    pub(crate) fn obey(
        &mut self,
        command: Command,
        sent_at: Option<DateTime<Utc>>,
    ) -> CommandResult {
        if let Some(sent_at) = sent_at {
            self.order_guard.admit(&command, sent_at)?;
        }

        match command {
            Command::Teach(command) => self.teach(command)?,
            Command::SetMode { mode, session } => self.set_mode(mode, session)?,
            Command::Actuate { actuator, goal } => self.actuate_by_hand(actuator, goal)?,
            Command::ToggleCam(side) => self.cam_side = side,
            Command::ResetMotorError(motor) => self.reset_motor_error(motor),

            Command::ApplySettings(changes) => self.apply_settings(changes)?,
            Command::ResetSettings(reset_type) => self.reset_settings(reset_type)?,
            Command::SetRuntimeMode(runtime_mode) => {
                self.memory.runtime_mode = runtime_mode;
                self.needs_saving = true;
            }
            Command::SetFeatures { telescope_enabled } => {
                self.memory.telescope_disabled = !telescope_enabled;
                self.needs_saving = true;
            }

            Command::AssignTask(assignment) => self.assign_task(assignment),
            Command::ControlTask { task_id, action } => self.control_task(task_id, action),
            Command::Route(route) => self.accept_route(route),
            Command::NoRoute { reason } => self.fail_for_lack_of_route(reason),
            Command::Grant(grant) => self.accept_grant(grant),
        }
        Ok(())
    }
}
