//! Replay sessions. Playing them back is up to whoever watches.

use retrace_domain::{
    DateTime, ReplaySessionId, RobotId,
    replay::{Command, ReplaySession},
    robot::Robot,
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

/// The stretch of a robot's history to play back.
pub struct ReplayRequest {
    pub robot_id: RobotId,
    pub from: DateTime,
    pub to: DateTime,
    pub playback_speed: f64,
}

#[derive(Clone)]
pub struct Replays {
    pub(crate) log: Log,
}

impl Replays {
    pub async fn create(
        &self,
        context: &Context,
        request: &ReplayRequest,
    ) -> Result<Versioned<ReplaySession>> {
        context
            .run(&self.log, |unit| create_session(unit, request))
            .await
    }

    pub async fn control(
        &self,
        context: &Context,
        id: ReplaySessionId,
        command: Command,
    ) -> Result<Versioned<ReplaySession>> {
        context.execute(&self.log, &id, &|| command).await
    }
}

async fn create_session(
    unit: UnitOfWork,
    request: &ReplayRequest,
) -> Result<Versioned<ReplaySession>> {
    let id = new_id();
    let robot = unit.get::<Robot>(&request.robot_id).await?;
    let created = ReplaySession::create(
        id,
        robot.robot_id,
        request.from,
        request.to,
        request.playback_speed,
    )?;
    unit.create(&id, created).await
}
