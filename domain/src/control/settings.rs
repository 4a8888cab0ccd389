//! Sending a robot its settings. Each message stays pending on the robot until it is answered.

use super::Transaction;
use crate::{
    Refusal, RobotId,
    robot::{Command, Pending, ResetType, Robot, RobotCommand, Settings},
};

impl Transaction {
    /// Sends a robot all the settings that are desired. An offline one gets them when it returns.
    pub fn desire_settings(&mut self, id: &RobotId, settings: Settings) -> Result<Robot, Refusal> {
        let robot = self.load::<Robot>(id)?;
        let apply = RobotCommand::ApplySettings(Box::new(settings.clone()));
        let messages = self.encode(&robot, &apply, None)?;

        let pending = messages.iter().map(|message| Pending {
            message_id: message.message_id.clone(),
            settings: message.settings.clone(),
            reset: None,
        });
        let desire = Command::Desire {
            settings,
            messages: pending.collect(),
        };
        let changed = self.execute(id, desire)?;
        self.send_all(messages);
        Ok(changed)
    }

    pub fn reset_settings(
        &mut self,
        id: &RobotId,
        reset_type: ResetType,
    ) -> Result<Robot, Refusal> {
        let robot = self.load::<Robot>(id)?;
        let message = self.encode_one(&robot, &RobotCommand::ResetSettings(reset_type))?;

        let reset = Command::Reset {
            reset_type,
            message_id: message.message_id.clone(),
        };
        let changed = self.execute(id, reset)?;
        self.send(message);
        Ok(changed)
    }

    /// Sends again what the robot has not answered.
    pub(super) fn repeat_pending_settings(&mut self, robot: &Robot) {
        for pending in &robot.pending {
            let command = match pending.reset {
                Some(reset_type) => RobotCommand::ResetSettings(reset_type),
                None => {
                    let settings = pending.settings.clone().unwrap_or_default();
                    RobotCommand::ApplySettings(Box::new(settings))
                }
            };
            // What was sent in another dialect is left out if this one can't express it.
            let _ = self.tell_again(robot, &command, &pending.message_id);
        }
    }
}
