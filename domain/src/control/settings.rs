//! Sending a robot its settings.

use super::Transaction;
use crate::{
    Refusal, RobotId,
    robot::{Command, Pending, ResetType, Robot, RobotCommand, Settings},
};

impl Transaction {
    /// Sends a robot all the settings that are desired. An offline one gets them when it returns.
    pub fn desire_settings(&mut self, id: &RobotId, settings: Settings) -> Result<Robot, Refusal> {
        let robot = self.load::<Robot>(id)?;
        let outgoing = self.encode(
            &robot,
            &RobotCommand::ApplySettings(Box::new(settings.clone())),
            None,
        )?;
        let pending = outgoing.iter().map(|message| Pending {
            message_id: message.message_id.clone(),
            settings: message.settings.clone(),
            reset: None,
        });
        let changed = self.execute(
            id,
            Command::Desire {
                settings,
                messages: pending.collect(),
            },
        )?;
        for message in outgoing {
            self.send(message);
        }
        Ok(changed)
    }

    pub fn reset_settings(
        &mut self,
        id: &RobotId,
        reset_type: ResetType,
    ) -> Result<Robot, Refusal> {
        let robot = self.load::<Robot>(id)?;
        let message = self.encode_one(&robot, &RobotCommand::ResetSettings(reset_type))?;
        let changed = self.execute(
            id,
            Command::Reset {
                reset_type,
                message_id: message.message_id.clone(),
            },
        )?;
        self.send(message);
        Ok(changed)
    }

    pub(super) fn repeat_pending_settings(&mut self, robot: &Robot) {
        for Pending {
            message_id,
            settings,
            reset,
        } in &robot.pending
        {
            let order = match reset {
                Some(reset_type) => RobotCommand::ResetSettings(*reset_type),
                None => RobotCommand::ApplySettings(Box::new(settings.clone().unwrap_or_default())),
            };
            // What was pending in another dialect may have no words in this one, and is then left out.
            let _ = self.tell_again(robot, &order, Some(message_id));
        }
    }
}
