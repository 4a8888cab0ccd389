//! Driving a robot by hand during a session, and stopping it whatever else is down.

use std::time::Duration;

use retrace_domain::{
    Entity, MissionId, Refusal, Root, TeachSessionId,
    mission::{Mission, Pin},
    robot::{Order, Robot, TeachMode},
    teach::*,
};
use retrace_eventlog::{Fact, now};
use retrace_robot_link::Outgoing;
use tokio::time::timeout;

use super::recording_robot;
use crate::{
    Context, Error, Fleet, Result,
    robot::{CommandAck, Sent},
};

/// How long a stop waits for Postgres before it goes by what this node remembers.
const STOP_PATIENCE: Duration = Duration::from_millis(300);

pub enum Control {
    SetMode(TeachMode),
    /// A jog or a move to a pose.
    Drive(Order),
    Snapshot,
    Replay {
        mission_id: MissionId,
        version: Option<u32>,
    },
    Stop,
}

impl Fleet {
    pub async fn control_session(
        &self,
        context: &Context,
        id: TeachSessionId,
        control: &Control,
    ) -> Result<CommandAck> {
        match control {
            Control::Stop => return self.halt(context, id).await,
            Control::Snapshot => {
                let (robot, _) = self.observe(context, id).await?;
                return Ok(CommandAck::new(robot.robot_id, context.correlation_id.clone(), now()));
            }
            Control::SetMode(_) | Control::Drive(_) | Control::Replay { .. } => {}
        }
        let sent = context
            .run(&self.log, |unit| async move {
                let robot = recording_robot(&unit, id).await?;
                let order = match *control {
                    Control::SetMode(mode) => Order::SetTeachMode(mode, id),
                    Control::Drive(ref order) => order.clone(),
                    Control::Replay { mission_id, version } => {
                        let mission = unit.get::<Mission>(&mission_id).await?;
                        mission.require_active()?;
                        let version = version.unwrap_or(mission.published().unwrap_or(mission.newest()).version);
                        let plan = self.plan(&unit, Pin { mission_id, version }).await?;
                        plan.fits(&robot)?;
                        Order::Replay(plan)
                    }
                    Control::Snapshot => Order::RequestSnapshot,
                    Control::Stop => Order::Halt,
                };
                // No command may follow a stop that was decided in the meantime.
                unit.rely_on::<TeachSession>(&id).await?;
                self.issue(&unit, &robot, &order).await
            })
            .await?;
        self.acknowledgement(sent).await
    }

    /// An aggregate as it stands, or as this node last saw it if Postgres does not answer at once.
    pub async fn recall<E: Entity>(&self, id: &E::Id) -> Result<Option<E>> {
        let id = id.to_string();
        let Some(remembered) = self.log.cached::<Root<E>>(&id) else {
            return Ok(self.log.load::<Root<E>>(&id).await?.aggregate.0);
        };
        Ok(timeout(STOP_PATIENCE, self.log.load::<Root<E>>(&id))
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or(remembered)
            .aggregate
            .0)
    }

    /// The one command that is sent first and stored after.
    async fn halt(&self, context: &Context, id: TeachSessionId) -> Result<CommandAck> {
        let session = self
            .recall::<TeachSession>(&id)
            .await?
            .filter(|session| context.scope.admits(session))
            .ok_or_else(|| Refusal::not_found(TeachSession::TYPE, id))?;
        if !session.holds_robot() {
            session.require_recording()?;
        }
        let robot = self
            .recall::<Robot>(&session.robot_id)
            .await?
            .ok_or_else(|| Refusal::not_found(Robot::TYPE, &session.robot_id))?;
        let Outgoing { message_id, fact, .. } = self.message(&robot, &Order::Halt)?;
        let correlation_id = context.correlation_id.clone();
        self.link
            .send_first(Fact { request_id: Some(correlation_id.clone()), about: Some(id.to_string()), ..fact })
            .await?;
        match self
            .acknowledgement(Sent {
                robot_id: robot.robot_id,
                message_id,
                correlation_id,
                at: now(),
                wants_state: false,
            })
            .await
        {
            Err(Error::Unavailable(code, _)) => Err(Error::Unavailable(
                code,
                "the stop was sent, but its answer can't be read while the database is away".into(),
            )),
            outcome => outcome,
        }
    }
}
