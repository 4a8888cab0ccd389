//! Frees a robot that is only charging or parking, so that it can be taught.

use retrace_domain::{
    Claim, RobotId, TeachSessionId,
    control::WorkingSet,
    robot::{Report, Robot, TaskUpdate},
    task::Task,
    teach::TeachSession,
};
use retrace_eventlog::{Fact, Follower};
use tokio::time::timeout;

use super::Teaching;
use crate::{
    Context, Result,
    command::{
        UnitOfWork,
        working_set::{include, include_related},
    },
    to_duration,
};

const FACTS_PER_READ: usize = 500;

impl Teaching {
    /// Waits until the robot has dropped its task. The start of a session takes a quicker way to
    /// the robot than a cancellation does, and would be refused.
    pub(super) async fn call_off_upkeep(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<()> {
        let before = self.log.head().await?.fact_position;
        let own_step = context.without_idempotency().without_if_match();
        let freed = own_step
            .run(&self.log, |unit| self.cancel_upkeep(unit, id))
            .await?;
        let Some(robot_id) = freed else {
            return Ok(());
        };

        // A robot need not confirm a cancellation, so the session is started without that too.
        let confirmation = self.wait_for_cancellation(&robot_id, before);
        let time_limit = to_duration(self.rules.ack_timeout());
        timeout(time_limit, confirmation).await.unwrap_or(Ok(()))
    }

    /// Returns the robot, if it had such a task.
    async fn cancel_upkeep(&self, unit: UnitOfWork, id: TeachSessionId) -> Result<Option<RobotId>> {
        let robot_id = unit.get::<TeachSession>(&id).await?.robot_id;
        let owner = unit.claim_owner(Claim::Robot(robot_id.clone())).await?;
        let Some(task_id) = owner.and_then(|owner| owner.parse().ok()) else {
            return Ok(None);
        };
        let mut working_set = WorkingSet::default();
        let task = include_related::<Task>(&mut working_set, &unit, &task_id).await?;
        if !task.is_some_and(|task| task.is_upkeep()) {
            return Ok(None);
        }

        include::<Robot>(&mut working_set, &unit, &robot_id)
            .await?
            .require_online()?;
        let mut transaction = self.rules.begin(&unit, working_set);
        transaction.end_upkeep(&robot_id)?;
        unit.record(transaction)?;
        Ok(Some(robot_id))
    }

    async fn wait_for_cancellation(&self, robot_id: &RobotId, after: i64) -> Result<()> {
        let confirms_it = |fact: &Fact| {
            let report = || retrace_robot_link::read(&fact.subject, &fact.body);
            fact.robot_id == robot_id.as_str()
                && matches!(
                    report(),
                    Some(Report::Task {
                        update: TaskUpdate::Canceled,
                        ..
                    })
                )
        };
        let mut facts = Follower::facts(&self.log, after);
        while !facts
            .wait_for_batch(FACTS_PER_READ)
            .await?
            .iter()
            .any(confirms_it)
        {}
        Ok(())
    }
}
