//! Teach sessions. A request only asks the robot; the controllers carry on from there, so a crash loses nothing.

mod control;
mod point;
mod save;

use chrono::TimeDelta;
use retrace_domain::{
    Entity, MapVersionId, MissionId, Reason, Refusal, RefusalKind, RobotId, TeachSessionId,
    mission::Mission, robot::Robot, teach::*,
};
use tokio::time::timeout;

use crate::{Context, Error, Fleet, Result, Versioned, duration, new_id, unit_of_work::UnitOfWork};

pub use control::Control;

impl Fleet {
    pub async fn create_session(
        &self,
        context: &Context,
        robot_id: &RobotId,
        map_version_id: Option<MapVersionId>,
        draft_mission_id: Option<MissionId>,
    ) -> Result<Versioned<TeachSession>> {
        context
            .run(&self.log, |unit| async move {
                let (teach_session_id, robot) = (new_id(), unit.get::<Robot>(robot_id).await?);
                robot.require_in_fleet()?;
                let mut draft_mission_version_id = None;
                if let Some(id) = draft_mission_id {
                    let mission = unit.get::<Mission>(&id).await?;
                    mission.require_active()?;
                    draft_mission_version_id =
                        mission.draft().map(|draft| draft.mission_version_id);
                }
                let map_version_id = map_version_id.or(robot.map());
                unit.create(
                    &teach_session_id,
                    Event::TeachSessionCreated {
                        teach_session_id,
                        robot_id: robot.robot_id,
                        map_version_id,
                        draft_mission_id,
                        draft_mission_version_id,
                    },
                )
                .await
            })
            .await
    }

    pub async fn start_session(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<Versioned<TeachSession>> {
        let asked_after = context
            .run(&self.log, |unit| async move {
                let session = unit.get::<TeachSession>(&id).await?;
                unit.get::<Robot>(&session.robot_id)
                    .await?
                    .require_online()?;
                self.link.require_connected()?;
                let fleet = unit.gather_session(id).await?;
                self.decide(&unit, fleet, |transaction| {
                    transaction.start_session(id, unit.correlation_id())
                })?;
                Ok(unit.versioned::<TeachSession>(&id).await?.sequence)
            })
            .await?;
        self.outcome(context, id, asked_after).await
    }

    pub async fn stop_session(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<Versioned<TeachSession>> {
        let asked_after = context
            .run(&self.log, |unit| async move {
                let fleet = unit.gather_session(id).await?;
                self.decide(&unit, fleet, |transaction| {
                    transaction.stop_session(id, unit.correlation_id())
                })?;
                Ok(unit.versioned::<TeachSession>(&id).await?.sequence)
            })
            .await?;
        self.outcome(context, id, asked_after).await
    }

    /// Waits until the session waits for nothing. A failure since `asked_after` is the answer.
    async fn outcome(
        &self,
        context: &Context,
        id: TeachSessionId,
        asked_after: i64,
    ) -> Result<Versioned<TeachSession>> {
        let mut news = self.log.subscribe(&[TeachSession::TYPE]);
        let settled = timeout(
            duration(self.settings.ack_timeout * 2 + TimeDelta::seconds(6)),
            async {
                loop {
                    let session = UnitOfWork::new(&self.log, &Context::system())
                        .versioned::<TeachSession>(&id)
                        .await?;
                    if matches!(session.value.ask(), None | Some(Ask::Release)) {
                        return Ok::<_, Error>(session);
                    }
                    news.wait().await;
                }
            },
        )
        .await;
        let session = settled.map_err(|_| {
            Refusal::new(
                RefusalKind::RobotSilent,
                "robot_no_response",
                "the robot has not answered yet",
            )
        })??;
        context.position.fetch_max(
            self.log.head().await?.event_position,
            std::sync::atomic::Ordering::Relaxed,
        );
        match session.value.failure.clone().filter(|_| {
            session.value.status == TeachStatus::Failed && session.sequence > asked_after + 1
        }) {
            Some(Reason { code, message }) if code == "robot_refused" => {
                Err(Refusal::new(RefusalKind::RobotRefused, "robot_refused", message).into())
            }
            Some(Reason { message, .. }) => {
                Err(Refusal::new(RefusalKind::RobotSilent, "robot_no_response", message).into())
            }
            None => Ok(session),
        }
    }
}

async fn recording_robot(unit: &UnitOfWork, id: TeachSessionId) -> Result<Robot> {
    let session = unit.get::<TeachSession>(&id).await?;
    session.require_recording()?;
    unit.get(&session.robot_id).await
}
