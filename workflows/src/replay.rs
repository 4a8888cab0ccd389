//! Replay sessions. Playing them back is up to whoever watches.

use retrace_domain::{
    DateTime, ReplaySessionId, RobotId,
    replay::{Command, ReplaySession},
    robot::Robot,
};

use crate::{Context, Fleet, Result, Versioned, new_id};

impl Fleet {
    pub async fn create_replay(
        &self,
        context: &Context,
        robot: &RobotId,
        from: DateTime,
        to: DateTime,
        speed: f64,
    ) -> Result<Versioned<ReplaySession>> {
        context
            .run(&self.log, |unit| async move {
                let (id, robot) = (new_id(), unit.get::<Robot>(robot).await?);
                unit.create(
                    &id,
                    ReplaySession::create(id, robot.robot_id, from, to, speed)?,
                )
                .await
            })
            .await
    }

    pub async fn control_replay(
        &self,
        context: &Context,
        id: ReplaySessionId,
        command: Command,
    ) -> Result<Versioned<ReplaySession>> {
        self.execute(context, &id, || command).await
    }
}
