//! Driving a robot by hand during a session, and stopping it whatever else is down.

use std::time::Duration;

use retrace_domain::{
    DateTime, Entity, MissionId, Refusal, Root, TeachSessionId,
    map::MapName,
    mission::{Mission, Pin},
    robot::{self, Robot, RobotCommand, TeachMode},
    teach::*,
};
use retrace_eventlog::{Fact, now};
use retrace_robot_link::fact_of;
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
    Drive(RobotCommand),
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
        expires_at: Option<DateTime>,
    ) -> Result<CommandAck> {
        match control {
            Control::Stop => return self.halt(context, id, expires_at).await,
            Control::Snapshot => {
                let (robot, _) = self.observe(context, id).await?;
                return Ok(CommandAck::new(
                    robot.robot_id,
                    context.correlation_id.clone(),
                    now(),
                ));
            }
            Control::SetMode(_) | Control::Drive(_) | Control::Replay { .. } => {}
        }
        let sent = context
            .run(&self.log, |unit| async move {
                let robot = recording_robot(&unit, id).await?;
                let order = match *control {
                    Control::SetMode(mode) => RobotCommand::SetTeachMode(mode, id),
                    Control::Drive(ref order) => order.clone(),
                    Control::Replay {
                        mission_id,
                        version,
                    } => {
                        let mission = unit.get::<Mission>(&mission_id).await?;
                        mission.require_active()?;
                        let version = version
                            .unwrap_or(mission.published().unwrap_or(mission.newest()).version);
                        let plan = self
                            .plan(
                                &unit,
                                Pin {
                                    mission_id,
                                    version,
                                },
                            )
                            .await?;
                        plan.fits(&robot)?;
                        let session_map = unit.get::<TeachSession>(&id).await?.map_version_id;
                        let map = unit.map_name(robot.map().or(session_map)).await?;
                        plan.runs_on(map.as_deref().map(MapName::new).as_ref())?;
                        RobotCommand::Replay(plan)
                    }
                    Control::Snapshot => RobotCommand::RequestSnapshot,
                    Control::Stop => RobotCommand::Halt,
                };
                // No command may follow a stop that was decided in the meantime.
                unit.rely_on::<TeachSession>(&id).await?;
                self.issue(&unit, &robot, &order, expires_at).await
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

    /// The one command that is sent first and stored after. It is obeyed however late it comes.
    async fn halt(
        &self,
        context: &Context,
        id: TeachSessionId,
        expires_at: Option<DateTime>,
    ) -> Result<CommandAck> {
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
        let halt = self.message(&robot, &RobotCommand::Halt, now(), None)?;
        let sent = Sent::of(&halt, context.correlation_id.clone());
        let fact = Fact {
            request_id: Some(sent.correlation_id.clone()),
            about: Some(id.to_string()),
            ..fact_of(halt)
        };
        self.link.send_stop(fact).await?;

        let answer = async {
            self.void_earlier_motion(context, &sent, expires_at).await?;
            self.acknowledgement(sent).await
        };
        answer.await.map_err(|error| match error {
            Error::Unavailable(code, _) => Error::Unavailable(
                code,
                "the stop was sent, but its answer can't be read while the database is away".into(),
            ),
            other => other,
        })
    }

    /// Records the stop, so that no node takes motion that was asked for before it. What was taken already, and may
    /// still be on its way, is followed by a second stop.
    async fn void_earlier_motion(
        &self,
        context: &Context,
        stop: &Sent,
        expires_at: Option<DateTime>,
    ) -> Result<()> {
        let context = Context {
            if_match: None,
            ..context.preparatory()
        };
        let robot = self
            .execute::<Robot>(&context, &stop.robot_id, || robot::Command::Stop {
                expires_at,
            })
            .await?
            .value;
        let since = stop.at - self.settings.ack_timeout;
        if self
            .link
            .has_motion_in_flight(robot.robot_id.as_str(), since, stop.at)
            .await?
        {
            let halt = &self.message(&robot, &RobotCommand::Halt, now(), None)?;
            context
                .run(&self.log, |unit| async move {
                    unit.send(halt.clone());
                    Ok(())
                })
                .await?;
        }
        Ok(())
    }
}
