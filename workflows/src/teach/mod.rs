//! Teach sessions. A request only asks the robot; the supervisor carries on from there, so a crash loses nothing.

mod control;
mod point;
mod save;

use chrono::TimeDelta;
use retrace_domain::{
    Entity, MapVersionId, MissionId, Reason, Refusal, RefusalKind, RobotId, TeachSessionId,
    mission::Mission,
    robot::{Order, Robot, TeachMode},
    teach::*,
};
use retrace_robot_link::Outgoing;
use tokio::time::timeout;

use crate::{Context, Error, Fleet, Result, Versioned, duration, new_id, unit::Unit};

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
                let mut draft_mission_version_id = None;
                if let Some(id) = draft_mission_id {
                    let mission = unit.get::<Mission>(&id).await?;
                    mission.require_active()?;
                    draft_mission_version_id = mission.draft().map(|draft| draft.mission_version_id);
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

    /// Records a command on the session together with the message that it sends, if it changes anything.
    async fn ask(
        &self,
        unit: &Unit,
        id: TeachSessionId,
        order: Order,
        command: impl FnOnce(String) -> Command,
    ) -> Result<i64> {
        let before = unit.versioned::<TeachSession>(&id).await?;
        let Outgoing { message_id, fact, .. } = self.message(&unit.get(&before.value.robot_id).await?, &order)?;
        let after = unit.execute::<TeachSession>(&id, command(message_id)).await?;
        if after.sequence > before.sequence {
            unit.send(fact);
        }
        Ok(before.sequence)
    }

    pub async fn start_session(&self, context: &Context, id: TeachSessionId) -> Result<Versioned<TeachSession>> {
        let asked_after = context
            .run(&self.log, |unit| async move {
                let session = unit.get::<TeachSession>(&id).await?;
                unit.get::<Robot>(&session.robot_id).await?.require_online()?;
                self.link.require_connected()?;
                self.ask(&unit, id, Order::StartTeaching(id), |message_id| Command::Start {
                    message_id,
                    correlation_id: unit.correlation_id(),
                })
                .await
            })
            .await?;
        self.outcome(context, id, asked_after).await
    }

    pub async fn stop_session(&self, context: &Context, id: TeachSessionId) -> Result<Versioned<TeachSession>> {
        let asked_after = context
            .run(&self.log, |unit| async move {
                self.ask(&unit, id, Order::StopTeaching(id), |message_id| Command::Stop {
                    message_id,
                    correlation_id: unit.correlation_id(),
                })
                .await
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
        let settled = timeout(duration(self.timing.ack * 2 + TimeDelta::seconds(6)), async {
            loop {
                let session = Unit::new(&self.log, &Context::system()).versioned::<TeachSession>(&id).await?;
                if matches!(session.value.ask(), None | Some(Ask::Release)) {
                    return Ok::<_, Error>(session);
                }
                news.wait().await;
            }
        })
        .await;
        let session = settled.map_err(|_| {
            Refusal::new(RefusalKind::RobotSilent, "robot_no_response", "the robot has not answered yet")
        })??;
        context.position.fetch_max(self.log.head().await?.event_position, std::sync::atomic::Ordering::Relaxed);
        match session
            .value
            .failure
            .clone()
            .filter(|_| session.value.status == TeachStatus::Failed && session.sequence > asked_after + 1)
        {
            Some(Reason { code, message }) if code == "robot_refused" => {
                Err(Refusal::new(RefusalKind::RobotRefused, "robot_refused", message).into())
            }
            Some(Reason { message, .. }) => {
                Err(Refusal::new(RefusalKind::RobotSilent, "robot_no_response", message).into())
            }
            None => Ok(session),
        }
    }

    /// Moves a session on after its robot has answered what it was waiting for.
    pub(crate) async fn session_answered(
        &self,
        unit: &Unit,
        id: TeachSessionId,
        message_id: &str,
        refusal: Option<String>,
    ) -> Result<()> {
        let session = unit.get::<TeachSession>(&id).await?;
        let Some(awaited) = session.awaited.filter(|awaited| awaited.message_id == message_id) else { return Ok(()) };
        unit.continuing(&session.correlation_id);
        let robot = unit.get::<Robot>(&session.robot_id).await?;
        match (awaited.ask, refusal) {
            (Ask::Start | Ask::Mode | Ask::Stop, Some(reason)) => {
                self.fail_session(unit, id, Reason::new("robot_refused", reason)).await
            }
            (Ask::Start, None) if self.sender(&robot).sets_teach_mode_apart() => self
                .ask(unit, id, Order::SetTeachMode(TeachMode::Teach, id), |message_id| Command::AskMode { message_id })
                .await
                .map(drop),
            (Ask::Start | Ask::Mode | Ask::Stop | Ask::Release, _) => {
                unit.execute::<TeachSession>(&id, Command::Confirm { message_id: awaited.message_id }).await.map(drop)
            }
        }
    }

    pub(crate) async fn fail_session(&self, unit: &Unit, id: TeachSessionId, reason: Reason) -> Result<()> {
        self.ask(unit, id, Order::StopTeaching(id), |release| Command::Fail { reason, release }).await.map(drop)
    }
}

async fn recording_robot(unit: &Unit, id: TeachSessionId) -> Result<Robot> {
    let session = unit.get::<TeachSession>(&id).await?;
    session.require_recording()?;
    unit.get(&session.robot_id).await
}
