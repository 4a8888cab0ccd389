//! Changing a robot's settings. A request stores what is desired, and the controllers see that it
//! arrives.

use retrace_domain::{
    RobotId,
    control::WorkingSet,
    robot::{ResetType, Robot, Settings},
};

use super::Robots;
use crate::{
    Context, Result, Versioned,
    command::{UnitOfWork, working_set::include},
};

impl Robots {
    /// Lays `changes` over what is desired, and sends the result. An offline robot gets it when it
    /// returns.
    pub async fn desire_settings(
        &self,
        context: &Context,
        id: &RobotId,
        changes: &Settings,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| self.send_settings(unit, id, changes))
            .await
    }

    pub async fn reset_settings(
        &self,
        context: &Context,
        id: &RobotId,
        reset_type: ResetType,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| self.send_reset(unit, id, reset_type))
            .await
    }

    async fn send_settings(
        &self,
        unit: UnitOfWork,
        id: &RobotId,
        changes: &Settings,
    ) -> Result<Versioned<Robot>> {
        let mut working_set = WorkingSet::default();
        let robot = include::<Robot>(&mut working_set, &unit, id).await?;
        let desired = settings_to_keep(robot).overlaid(changes);

        let mut transaction = self.rules.begin(&unit, working_set);
        transaction.desire_settings(id, desired)?;
        unit.record(transaction)?.get(id)
    }

    async fn send_reset(
        &self,
        unit: UnitOfWork,
        id: &RobotId,
        reset_type: ResetType,
    ) -> Result<Versioned<Robot>> {
        let mut working_set = WorkingSet::default();
        include::<Robot>(&mut working_set, &unit, id).await?;

        let mut transaction = self.rules.begin(&unit, working_set);
        transaction.reset_settings(id, reset_type)?;
        unit.record(transaction)?.get(id)
    }
}

/// The desired settings that a change builds on. What the robot has refused is not tried again with
/// every later change.
fn settings_to_keep(robot: Robot) -> Settings {
    let mut settings = robot.desired;
    if robot.rejection.is_some() {
        settings.limits = None;
        settings.motors = None;
        settings.io_config = None;
    }
    settings
}
