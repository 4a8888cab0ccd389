//! Who drives in a session, and that they are still there.

use retrace_domain::{
    Claim, RobotId, TeachSessionId,
    teach::{Command, TeachSession},
};

use super::{Control, Teaching};
use crate::{
    Context, Error, Result, Versioned,
    command::{ControlRules, UnitOfWork},
};

impl Teaching {
    /// Makes the caller the owner. What the former owner has set in motion is then stopped.
    pub async fn take_over(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<Versioned<TeachSession>> {
        let former_owner = UnitOfWork::new(&self.log, context)
            .get::<TeachSession>(&id)
            .await?
            .owner();
        let take_over = || Command::TakeOver(context.user);
        let session = context
            .execute::<TeachSession>(&self.log, &id, &take_over)
            .await?;

        if former_owner != context.user && session.value.holds_robot() {
            let context = context.without_idempotency().without_if_match();
            // The session is the caller's, whatever the robot answers to the stop.
            if let Err(error @ (Error::Unavailable { .. } | Error::Broken(_))) =
                self.control(&context, id, &Control::Stop, None).await
            {
                return Err(error);
            }
        }
        Ok(session)
    }
}

/// Keeps a session from being taken for idle. It also makes the command depend on the session, so
/// that none follows a stop or a take-over that was decided in the meantime.
pub(super) async fn note_driving(
    unit: &UnitOfWork,
    rules: &ControlRules,
    id: TeachSessionId,
) -> Result<()> {
    let unless_within = rules.configured_settings().teach_touch_interval();
    unit.execute::<TeachSession>(&id, Command::Touch { unless_within })
        .await?;
    unit.rely_on::<TeachSession>(&id).await
}

/// For motion that is asked of a robot directly. If a session holds it, only the owner may.
pub(crate) async fn note_driving_of(
    unit: &UnitOfWork,
    rules: &ControlRules,
    robot_id: &RobotId,
) -> Result<()> {
    let holder = unit.claim_owner(Claim::Robot(robot_id.clone())).await?;
    let Some(id) = holder.and_then(|holder| holder.parse().ok()) else {
        return Ok(());
    };
    // A task may hold the robot instead.
    let Some(session) = unit.peek::<TeachSession>(&id).await? else {
        return Ok(());
    };
    session.require_owner(unit.context.user)?;
    note_driving(unit, rules, id).await
}
