//! Teach sessions. A request only asks the robot; the supervisor carries on from there, so a crash loses nothing.

use std::time::Duration;

use chrono::TimeDelta;
use retrace_domain::{
    Entity, Faults, MapVersionId, MissionId, Reason, Refusal, RefusalKind, RobotId, Root, TeachSessionId,
    mission::{self, Details, Mission, Pin},
    robot::{Order, Reading, Report, Robot, TeachMode},
    teach::*,
};
use retrace_eventlog::{Fact, FactFilter, now};
use retrace_robot_link::Outgoing;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{
    Context, Error, Fleet, Result, Versioned, duration, new_id,
    robot::{CommandAck, Sent},
    unit::Unit,
};

/// A state that is older than this says too little of where the robot is now.
const FRESH: TimeDelta = TimeDelta::seconds(2);
/// How long a stop waits for Postgres before it goes by what this node remembers.
const STOP_PATIENCE: Duration = Duration::from_millis(300);
const MAX_SETTLE_MS: f64 = 10_000.0;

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

    /// The robot's state now: asked for where the robot can be asked, else from what it has just reported.
    async fn observe(&self, context: &Context, id: TeachSessionId) -> Result<(Robot, Reading)> {
        let (robot, sent) = context
            .preparatory()
            .run(&self.log, |unit| async move {
                let robot = recording_robot(&unit, id).await?;
                let can_be_asked = !self.sender(&robot).messages(&Order::RequestSnapshot)?.is_empty();
                let sent =
                    if can_be_asked { Some(self.issue(&unit, &robot, &Order::RequestSnapshot).await?) } else { None };
                Ok((robot, sent))
            })
            .await?;
        let answered = match &sent {
            Some(sent) => match self.answer(sent).await?.1 {
                Report::State(reading) => Some(reading),
                _ => None,
            },
            None => None,
        };
        let asked_at = now();
        if answered.as_ref().is_none_or(|reading| reading.pose.is_none()) {
            self.link.settle(duration(FRESH)).await?;
        }
        let mut known = self.views.state(&robot, None).await?;
        let state_at = known.mode.as_ref().map(|(at, _)| *at).max(known.hoist_mm.as_ref().map(|(at, _)| *at));
        let is_stale = |at: Option<_>| at.is_none_or(|at| asked_at - at > FRESH);
        if answered.is_none() && is_stale(state_at) {
            return Err(Refusal::conflict("state_stale", "the robot has reported no state in the last 2 s").into());
        }
        if let Some(reading) = answered {
            // Axes that the answer leaves out are unknown, not as they once were.
            (known.hoist_mm, known.telescope_mm, known.rotate_deg, known.grip_mm) = (None, None, None, None);
            known.observe(known.at.unwrap_or(asked_at).max(asked_at), reading);
        }
        if is_stale(known.pose.map(|(at, _)| at)) {
            return Err(Refusal::conflict("pose_stale", "the robot has reported no pose in the last 2 s").into());
        }
        Ok((robot, known.reading()))
    }

    pub async fn record_point(
        &self,
        context: &Context,
        id: TeachSessionId,
        label: Option<&str>,
        command: Option<&str>,
    ) -> Result<Versioned<(TeachPoint, Option<Capture>)>> {
        if let Some(earlier) = context.replay(&self.log).await? {
            return Ok(earlier);
        }
        let (robot, state) = &self.observe(context, id).await?;
        context
            .run(&self.log, |unit| async move {
                let capture = command.map(|correlation_id| Capture {
                    correlation_id: correlation_id.into(),
                    settled_state: state.clone(),
                });
                let record = Command::Record {
                    id: new_id(),
                    label: label.map(str::to_owned),
                    snapshot: state.snapshot(robot.capabilities()),
                    capture,
                };
                let Versioned { value: mut session, sequence } = unit.execute::<TeachSession>(&id, record).await?;
                Ok(Versioned {
                    value: session.points.pop().ok_or_else(|| Error::Broken("no point was recorded".into()))?,
                    sequence,
                })
            })
            .await
    }

    /// Records the state in which a command leaves the robot, `settle_ms` after its ack.
    pub async fn capture_step(
        &self,
        context: &Context,
        id: TeachSessionId,
        name: &str,
        command: &str,
        settle_ms: u32,
    ) -> Result<Versioned<(TeachPoint, Option<Capture>)>> {
        if let Some(earlier) = context.replay(&self.log).await? {
            return Ok(earlier);
        }
        let mut faults = Faults::default();
        faults.within("/settleMs", f64::from(settle_ms), 0.0..=MAX_SETTLE_MS);
        faults.name("/stepName", name);
        faults.or(())?;
        let robot_id = recording_robot(&Unit::new(&self.log, context), id).await?.robot_id;
        let filter = FactFilter {
            mentioning: vec![command.into()],
            robots: Some(vec![robot_id.to_string()]),
            outgoing: Some(true),
            ..FactFilter::default()
        };
        let mut found = None;
        // A client may send the command and the capture side by side.
        for _ in 0..10 {
            found = self.log.facts(&filter, 1000).await?.pop();
            if found.is_some() {
                break;
            }
            sleep(Duration::from_millis(50)).await;
        }
        let Some(Fact { message_id: Some(message_id), received_at: at, .. }) = found else {
            return Err(Refusal::invalid(
                "/commandCorrelationId",
                "command_not_found",
                "the session's robot was sent no command with this id",
            )
            .into());
        };
        self.answer(&Sent { robot_id, message_id, correlation_id: command.into(), at, wants_state: false }).await?;
        sleep(Duration::from_millis(settle_ms.into())).await;
        self.record_point(context, id, Some(name), Some(command)).await
    }

    /// Adds to the draft that the session was opened for, or else makes a new mission, and says whether it did.
    /// A session that still records is stopped first.
    pub async fn save_mission(
        &self,
        context: &Context,
        id: TeachSessionId,
        name: Option<&str>,
        metadata: Option<&Value>,
    ) -> Result<(Versioned<Mission>, bool)> {
        if Unit::new(&self.log, context)
            .get::<TeachSession>(&id)
            .await
            .is_ok_and(|session| session.status == TeachStatus::Recording && !session.points.is_empty())
        {
            self.stop_session(&context.preparatory(), id).await?;
            return self.save_stopped(&Context { if_match: None, ..context.clone() }, id, name, metadata).await;
        }
        self.save_stopped(context, id, name, metadata).await
    }

    async fn save_stopped(
        &self,
        context: &Context,
        id: TeachSessionId,
        name: Option<&str>,
        metadata: Option<&Value>,
    ) -> Result<(Versioned<Mission>, bool)> {
        context
            .run(&self.log, |unit| async move {
                let session = unit.get::<TeachSession>(&id).await?;
                let (steps, version_id) = (session.steps()?, new_id());
                let mut faults = Faults::default();
                let name = name.map(|name| faults.name("/missionName", name));
                let saved = match (session.draft_mission_id, faults.or(name)?) {
                    (Some(mission_id), name) => {
                        let old = unit.get::<Mission>(&mission_id).await?.details;
                        let details = Details {
                            name: name.unwrap_or(old.name),
                            metadata: metadata.cloned().or(old.metadata),
                            description: old.description,
                        };
                        unit.execute::<Mission>(&mission_id, mission::Command::Describe(details)).await?;
                        unit.execute::<Mission>(
                            &mission_id,
                            mission::Command::AddTaught { id: version_id, steps, session: id },
                        )
                        .await?
                    }
                    (None, Some(name)) => {
                        let (mission_id, mut faults) = (new_id(), Faults::default());
                        let details =
                            Details { name, description: None, metadata: metadata.cloned() }.checked(&mut faults);
                        unit.create(
                            &mission_id,
                            faults.or(mission::Event::MissionCreated {
                                mission_id,
                                details,
                                version_id,
                                steps: steps.into(),
                                taught_in: Some(id),
                            })?,
                        )
                        .await?
                    }
                    (None, None) => {
                        return Err(
                            Refusal::invalid("/missionName", "missing_field", "a new mission needs a name").into()
                        );
                    }
                };
                unit.execute::<TeachSession>(
                    &id,
                    Command::Save {
                        mission_id: saved.value.mission_id,
                        version_id: saved.value.newest().mission_version_id,
                    },
                )
                .await?;
                Ok((saved, session.draft_mission_id.is_none()))
            })
            .await
    }
}

async fn recording_robot(unit: &Unit, id: TeachSessionId) -> Result<Robot> {
    let session = unit.get::<TeachSession>(&id).await?;
    session.require_recording()?;
    unit.get(&session.robot_id).await
}
